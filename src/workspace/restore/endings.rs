//! Line endings, which git and editors convert behind everyone's back.

/// Whether most lines end with CRLF.
pub fn is_crlf(text: &[u8]) -> bool {
    let lines = text.iter().filter(|&&byte| byte == b'\n').count();
    2 * text.windows(2).filter(|pair| pair == b"\r\n").count() > lines
}

/// The text with one kind of ending throughout. A binary file has no lines, and stays as it is.
pub fn converted(text: &[u8], crlf: bool) -> Vec<u8> {
    if text.contains(&0) {
        return text.into();
    }
    let mut converted = Vec::with_capacity(text.len());
    for line in text.split_inclusive(|&byte| byte == b'\n') {
        match line.strip_suffix(b"\r\n").or_else(|| line.strip_suffix(b"\n")) {
            Some(words) => converted.extend(words.iter().chain(&b"\r\n"[usize::from(!crlf)..])),
            None => converted.extend(line),
        }
    }
    converted
}

pub fn are_alike(a: &[u8], b: &[u8]) -> bool {
    converted(a, false) == converted(b, false)
}
