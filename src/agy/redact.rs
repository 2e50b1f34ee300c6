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
/// How keys start, and the least length at which that is no ordinary name.
const KEY_STARTS: [(&str, usize); 3] = [("AIza", 0), ("ya29.", 0), ("sk-", 11)];
/// One of these is in the name of a header that holds a key.
const KEY_HEADERS: [&str; 5] = ["auth", "key", "token", "secret", "cookie"];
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
        let hides =
            follows_bearer || if word.contains("://") { hide_links } else { is_private(word) };
        kept += &if hides { HIDDEN.into() } else { bare_link(word) };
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
        // In an error, the looser labels are ordinary words.
        let is_info = matches!(entry, Some((true, _)));
        let labels = if is_info { phrases::PROMPT } else { &phrases::PROMPT[..1] };
        let start = labels.iter().find_map(|label| line.find(label));
        if !in_prompt && !is_info {
            kept += &line[..start.unwrap_or(line.len())];
            kept.push('\n');
        }
        // A quoted prompt has its line ends escaped.
        in_prompt |= start.is_some_and(|start| !line[start..].starts_with(phrases::QUOTED_PROMPT));
    }
    kept
}

fn without_own_keys(mut said: String) -> String {
    for name in KEY_VARIABLES {
        let value = env::var(name).unwrap_or_default();
        // Of a list of headers, an error may repeat one value alone.
        let headers =
            value.split([',', ';', '\n']).filter_map(|header| header.split_once([':', '=']));
        let secret = headers.filter(|(name, _)| any_in(&name.to_lowercase(), &KEY_HEADERS));
        let parts = secret.flat_map(|(_, value)| value.split([' ', '"', '}']));
        for key in [value.trim()].into_iter().chain(parts) {
            if key.len() >= SHORTEST_KEY && key != "Bearer" {
                said = said.replace(key, HIDDEN);
            }
        }
    }
    said
}

/// A link without its password and its query. Any other word stays as it is.
fn bare_link(word: &str) -> String {
    let Some((scheme, rest)) = word.split_once("://") else { return word.into() };
    let (place, query) = rest.split_once('?').map_or((rest, ""), |(place, _)| (place, "?…"));
    format!("{scheme}://{}{query}", place.rsplit('@').next().unwrap_or(place))
}

fn is_private(word: &str) -> bool {
    // As in `typescript@5.4.2` and `git@host.org:repo`, an `@` need not make an address.
    let is_address = word.split_once('@').is_some_and(|(name, host)| {
        let host = host.trim_end_matches(|c: char| !c.is_alphanumeric());
        let is_mail =
            host.contains('.') && host.ends_with(char::is_alphabetic) && !host.contains(['/', ':']);
        name.contains(':') || (name.ends_with(char::is_alphanumeric) && is_mail)
    });
    let lower = word.to_lowercase();
    let has_key = |label: &&str| {
        lower.split_once(label).is_some_and(|(_, value)| value.contains(char::is_alphabetic))
    };
    let is_key = |part: &str| {
        KEY_STARTS.iter().any(|&(start, least)| part.starts_with(start) && part.len() >= least)
    };
    is_address
        || KEY_LABELS.iter().any(has_key)
        || word.split(|c: char| !c.is_alphanumeric() && !"-_.".contains(c)).any(is_key)
}
