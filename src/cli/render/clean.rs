//! What `clean` freed, and what it kept.

use super::{Rendered, items, text};
use crate::cli::session::Session;
use crate::cli::terminal::{Style, Terminal};
use crate::cli::wording::in_our_words;
use crate::util::text::byte_size;
use serde_json::Value;

pub fn cleaned(session: &Session, reply: &Value) -> Rendered {
    let (out, number) = (Terminal::stdout(), |name: &str| reply[name].as_u64().unwrap_or(0));
    let count = |name, one, many| match number(name) {
        1 => format!("1 {one}"),
        count => format!("{count} {many}"),
    };
    let freed = format!(
        "{}: {} and {}",
        byte_size(number("freed_bytes")),
        count("removed_jobs", "job", "jobs"),
        count("removed_copies", "idle copy", "idle copies")
    );
    out.entry("freed  ", Style::Green, &freed);
    let kept = |what: String| out.entry("kept   ", Style::Yellow, &what);
    for job in items(&reply["kept_jobs"]) {
        kept(format!("job {}. {}", text(&job["job_id"]), in_our_words(&text(&job["message"]))));
    }
    for copy in items(&reply["kept_copies"]) {
        kept(format!("copy {}. It is in use, or holds work that is not saved.", text(copy)));
    }
    if number("newer_jobs") > 0 {
        let jobs = count("newer_jobs", "newer job", "newer jobs");
        kept(match session.arguments.contains_key("older_than") {
            true => format!("{jobs}."),
            false => format!("{jobs}. --older-than DAYS removes jobs before they expire."),
        });
    }
    Ok(())
}
