//! Replies and descriptions speak of tools and arguments; a person needs commands and flags.

use super::PROGRAM;
use super::commands::{COMMANDS, Command, flag};
use serde_json::Value;
use std::env;

/// Text in backticks or quotes, and file names, are the user's own and stay as they are.
pub fn in_our_words(mut text: &str) -> String {
    let in_word = |c: char| c.is_alphanumeric() || "_/\\.-".contains(c);
    let mut said = String::new();
    while let Some(first) = text.chars().next() {
        let length = match first {
            '`' | '"' => text[1..].find(first).map_or(1, |end| end + 2),
            _ => text[..text.find(|c| !in_word(c)).unwrap_or(text.len())]
                .trim_end_matches('.')
                .len()
                .max(first.len_utf8()),
        };
        let (word, rest) = text.split_at(length);
        let (ours, rest) = translate(word, rest).unwrap_or((word.into(), rest));
        said += &ours;
        text = rest;
    }
    said
}

/// Our form of a tool's name, or of an argument's with the value after it, and the text that is
/// left.
fn translate<'a>(word: &str, rest: &'a str) -> Option<(String, &'a str)> {
    if let Some(command) = COMMANDS.iter().find(|command| command.tool.name == word) {
        return Some((format!("`{PROGRAM} {}`", command.name), rest));
    }
    let flag = flag(COMMANDS.iter().flat_map(Command::args).find(|arg| arg.name == word)?.name);
    let value = rest.strip_prefix(": ").unwrap_or_default();
    if let Some(rest) = value.strip_prefix("true") {
        return Some((flag, rest));
    } else if let Some(rest) = value.strip_prefix("false") {
        return Some((format!("{flag}=false"), rest));
    }
    let mut json = serde_json::Deserializer::from_str(value).into_iter();
    let items = match json.next() {
        Some(Ok(Value::Array(items))) => items,
        Some(Ok(text @ Value::String(_))) => vec![text],
        _ => Vec::new(),
    };
    if !items.is_empty() {
        let flags: Vec<_> = items
            .iter()
            .filter_map(Value::as_str)
            .map(|item| format!("{flag} {}", quoted(item)))
            .collect();
        return Some((flags.join(" "), &value[json.byte_offset()..]));
    } else if value.starts_with(|c: char| c.is_ascii_digit()) {
        return Some((flag + " ", value));
    }
    (word.contains('_') && !word.ends_with("_id")).then_some((flag, rest))
}

/// One word for this system's shell.
pub fn quoted(word: &str) -> String {
    if env::consts::FAMILY == "windows" {
        format!("\"{word}\"")
    } else if word.chars().all(|c| c.is_alphanumeric() || "/._-+".contains(c)) {
        word.into()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}
