//! agy's error text as a message may quote it: without keys, addresses and the prompt. An answer
//! never passes through here.

use super::log;
use super::phrases::{self, any_in};
use crate::util::text;
use std::env;

const HIDDEN: &str = "…";
const KEY_VARIABLES: [&str; 4] =
    ["GEMINI_API_KEY", "GOOGLE_API_KEY", "AGY_LLM_GATEWAY_API_KEY", "AGY_LLM_GATEWAY_HEADERS"];
/// A shorter value is no key, and would be found in ordinary words.
const SHORTEST_KEY: usize = 6;
const KEY_STARTS: [&str; 3] = ["AIza", "ya29.", "sk-"];
const KEY_LABELS: [&str; 6] = ["key=", "key:", "token=", "token:", "secret=", "password="];
const QUOTES: [char; 3] = ['"', '\'', '`'];

/// The start of what may be shown. It is cut last, since half a key would not be recognised.
pub fn quote(said: &str, room: usize) -> String {
    text::clip(&redacted(said, false), room)
}

/// `hide_links` is for a text in which any link could sign someone in.
pub fn redacted(said: &str, hide_links: bool) -> String {
    let said = without_own_keys(without_prompt(said));
    let (mut kept, mut follows_bearer) = (String::new(), false);
    let ends_word = |c: char| c.is_whitespace() || QUOTES.contains(&c);
    for piece in said.split_inclusive(ends_word) {
        let word = piece.trim_end_matches(ends_word);
        let hides = follows_bearer || is_private(word) || (hide_links && word.contains("://"));
        kept += if hides { HIDDEN } else { word };
        kept += &piece[word.len()..];
        follows_bearer = word.ends_with("Bearer");
    }
    kept.trim().into()
}

/// Log entries can reach stderr. Those that only inform go whole, and a prompt runs on to the next
/// line that is surely agy's.
fn without_prompt(said: &str) -> String {
    let (mut kept, mut in_prompt) = (String::new(), false);
    for line in said.lines() {
        let entry = log::entry(line);
        in_prompt &= entry.is_none() && !phrases::ALARMS.iter().any(|it| line.starts_with(it));
        // Outside the log, the looser labels are ordinary words.
        let labels = if entry.is_some() { phrases::PROMPT } else { &phrases::PROMPT[..1] };
        let start = labels.iter().find_map(|label| line.find(label));
        if !in_prompt && !matches!(entry, Some((true, _))) {
            kept += &line[..start.unwrap_or(line.len())];
            kept.push('\n');
        }
        in_prompt |= start.is_some();
    }
    kept
}

fn without_own_keys(mut said: String) -> String {
    for name in KEY_VARIABLES {
        let value = env::var(name).unwrap_or_default();
        // Of a list of headers, an error may repeat one value alone.
        let parts = value.split(|c: char| c.is_whitespace() || ",;:=\"".contains(c));
        for key in [value.trim()].into_iter().chain(parts) {
            if key.len() >= SHORTEST_KEY && key != "Bearer" {
                said = said.replace(key, HIDDEN);
            }
        }
    }
    said
}

fn is_private(word: &str) -> bool {
    let is_address = word.split_once('@').is_some_and(|(name, host)| {
        name.contains(':') || (name.ends_with(char::is_alphanumeric) && host.contains('.'))
    });
    let mut parts = word.split(|c: char| !c.is_alphanumeric() && !"-_.".contains(c));
    is_address
        || (word.contains("://") && word.contains('?'))
        || any_in(word.to_lowercase().trim_end_matches([':', '=']), &KEY_LABELS)
        || parts.any(|part| KEY_STARTS.iter().any(|start| part.starts_with(start)))
}
