//! Cutting text to size. Sizes are bytes inside a JSON string, which is what a reply is limited by.

use std::borrow::Cow;

/// A character in a JSON string, as `\u0000`.
pub const LONGEST_ESCAPE: usize = 6;
const ELLIPSIS: &str = "…";

/// `from_utf8_lossy`, but several times faster on valid text, for the paths that read megabytes.
pub fn lossy(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
}

fn escaped_size(character: char) -> usize {
    match character {
        '"' | '\\' | '\n' | '\r' | '\t' | '\u{8}' | '\u{c}' => 2,
        '\0'..='\u{1f}' => LONGEST_ESCAPE,
        _ => character.len_utf8(),
    }
}

fn bytes_that_fit(characters: impl Iterator<Item = char>, room: usize) -> usize {
    let mut used = 0;
    let fits = |&character: &char| {
        used += escaped_size(character);
        used <= room
    };
    characters.take_while(fits).map(char::len_utf8).sum()
}

/// The longest start of `text` that fits.
pub fn head(text: &str, room: usize) -> &str {
    &text[..bytes_that_fit(text.chars(), room)]
}

/// The longest end of `text` that fits.
pub fn tail(text: &str, room: usize) -> &str {
    &text[text.len() - bytes_that_fit(text.chars().rev(), room)..]
}

/// `text`, or its start with a mark that it was cut.
pub fn clip(text: &str, room: usize) -> String {
    if head(text, room).len() == text.len() {
        return text.into();
    }
    format!("{}{ELLIPSIS}", head(text, room.saturating_sub(ELLIPSIS.len())))
}

/// `clip` that neither scans nor copies a text too short to need it.
pub fn clipped(text: String, room: usize) -> String {
    if text.len() <= room / LONGEST_ESCAPE { text } else { clip(&text, room) }
}

/// The start of `text` on one line.
pub fn excerpt(text: &str, room: usize) -> String {
    let start = clip(text.trim(), room);
    start
        .split(|c: char| c.is_whitespace() || c.is_control())
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join(" ")
}

/// A number of bytes as a person reads it.
pub fn byte_size(bytes: u64) -> String {
    let (unit, name) =
        if bytes < 1_000_000_000 { (1_000_000, "MB") } else { (1_000_000_000, "GB") };
    let tenths = bytes.div_ceil(unit / 10);
    format!("{}.{} {name}", tenths / 10, tenths % 10)
}

pub const MOST_NAMED: usize = 8;

/// The first few names, and how many more there are.
pub fn some_of<T: AsRef<str>>(names: impl IntoIterator<Item = T>) -> String {
    let mut names = names.into_iter();
    let shown: Vec<_> =
        names.by_ref().take(MOST_NAMED).map(|name| clip(name.as_ref(), 300)).collect();
    match names.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// Keeps the end of a stream of text.
#[derive(Default)]
pub struct Tail(Vec<u8>);

impl Tail {
    const KEPT: usize = 16 * 1024;

    pub fn push(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(&bytes[bytes.len().saturating_sub(Self::KEPT)..]);
        if self.0.len() > 2 * Self::KEPT {
            self.0.drain(..self.0.len() - Self::KEPT);
        }
    }

    pub fn last(&self, room: usize) -> String {
        tail(String::from_utf8_lossy(&self.0).trim(), room).into()
    }
}
