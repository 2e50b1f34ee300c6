//! The replies of undo, apply and discard.

use super::{Rendered, items, text, warnings};
use crate::cli::session::Session;
use crate::cli::terminal::{Style, Terminal};
use crate::cli::wording::in_our_words;
use serde_json::Value;

pub fn restored(_: &Session, reply: &Value) -> Rendered {
    let out = Terminal::stdout();
    let is_among = |list: &str, file: &Value| items(&reply[list]).any(|listed| listed == file);
    for file in items(&reply["files"]).filter(|file| !is_among("conflicted", file)) {
        let label = if is_among("merged", file) { "merged   " } else { "changed  " };
        out.entry(label, Style::Green, &text(file));
    }
    let unlisted = reply["total_files"]
        .as_u64()
        .unwrap_or(0)
        .saturating_sub(items(&reply["files"]).count() as u64);
    if unlisted > 0 {
        out.line(&format!("and {unlisted} more"));
    }
    items(&reply["conflicted"]).for_each(|file| out.entry("CONFLICT ", Style::Red, &text(file)));
    remarks(reply)
}

pub fn discarded(_: &Session, reply: &Value) -> Rendered {
    for job in items(&reply["discarded"]) {
        Terminal::stdout().entry("discarded  ", Style::Yellow, &text(job));
    }
    remarks(reply)
}

fn remarks(reply: &Value) -> Rendered {
    Terminal::stderr().entry("", Style::Plain, &in_our_words(&text(&reply["message"])));
    warnings(reply);
    Ok(())
}
