//! Replies as text. What was asked for goes to stdout, and remarks on it to stderr.

mod changes;
mod clean;
mod lists;
mod report;
mod texts;

pub(super) use changes::{discarded, restored};
pub(super) use clean::cleaned;
pub(super) use lists::{doctor, jobs, models, sessions};
pub(super) use report::{outcome, started, status};
pub(super) use texts::{diff, transcript};

use super::terminal::{Style, Terminal};
use super::wording::in_our_words;
use serde_json::Value;

/// The error is the refusal of a later page.
pub type Rendered = Result<(), Value>;

pub fn refusal(reply: &Value) {
    Terminal::stderr().entry(
        "error: ",
        Style::Red,
        &format!("{} ({})", in_our_words(&text(&reply["message"])), text(&reply["reason"])),
    );
}

pub fn warnings(reply: &Value) {
    items(&reply["warnings"]).for_each(|warning| {
        Terminal::stderr().entry("warning: ", Style::Yellow, &in_our_words(&text(warning)))
    });
}

fn mention_more(next_offset: Option<u64>) {
    if let Some(offset) = next_offset {
        Terminal::stderr().line(&format!("There are more: add --offset {offset}."));
    }
}

/// A string without its quotes, nothing for `null`, and JSON for the rest.
fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        _ => value.to_string(),
    }
}

pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
