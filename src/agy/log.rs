//! What a turn's log says of a failure. The log also holds the prompt, which is never evidence.

use super::causes::{self, Cause};
use super::phrases::{self, any_in};

/// The weightiest cause that agy logged, and its words. `started` says that agy got past its
/// sign-in, and `is_explained` that it stated an error, which other trouble must not replace.
pub fn cause(log: &str, started: bool, is_explained: bool) -> Option<(Cause, &str)> {
    let counts = |&(is_info, message): &(bool, &str)| {
        let is_retry = message.starts_with(phrases::RETRYING);
        if is_info && !is_retry {
            return false;
        }
        let said = causes::folded(message);
        any_in(&said, phrases::DURING_TURN)
            || (!is_explained
                && (is_retry || !any_in(&said, phrases::DIALLING))
                && (!started || causes::named_in(message) >= Some(Cause::Quota)))
    };
    causes::find(entries(log).filter(counts).map(|(_, message)| message))
}

/// agy's last word on MCP servers of its own that it was waiting for.
pub fn stuck_servers(log: &str) -> Option<&str> {
    let [start, rest] = phrases::MCP_STUCK;
    let mut messages = entries(log).map(|(_, message)| message);
    messages.rfind(|message| message.starts_with(start) && message.contains(rest))
}

fn entries(log: &str) -> impl DoubleEndedIterator<Item = (bool, &str)> {
    log.lines().filter_map(entry)
}

/// Whether an entry is mere information, and the first line of its message. An entry starts like
/// `E0102 15:04:05.000000 123 model.go:12] `.
pub fn entry(line: &str) -> Option<(bool, &str)> {
    let line = line.strip_prefix(phrases::LOG_PREFIX).unwrap_or(line);
    let (head, message) = line.split_once("] ")?;
    let is_entry = matches!(head.as_bytes(), [b'I' | b'W' | b'E' | b'F', b'0'..=b'9', ..]);
    is_entry.then_some((head.starts_with('I'), message))
}
