//! Replies that are lists.

use super::{Rendered, items, mention_more, text};
use crate::cli::session::{Rows, Session};
use crate::cli::terminal::{Style, Terminal};
use crate::cli::wording::in_our_words;
use crate::util::clock;
use serde_json::Value;
use std::path::Path;

const MINUTE: u64 = 60;
const HOUR: u64 = 60 * MINUTE;
const DAY: u64 = clock::DAY.as_secs();

/// Lists are cut to fit a terminal, and whole in a pipe.
struct Cells {
    brief: bool,
}

impl Cells {
    fn new() -> Cells {
        Cells { brief: Terminal::stdout().columns.is_some() }
    }

    fn time(&self, time: &Value) -> String {
        let Some(then) = time.as_str().and_then(clock::parse).filter(|_| self.brief) else {
            return text(time);
        };
        let now = clock::now();
        let span = match now.abs_diff(then).as_secs() {
            seconds if seconds >= 2 * DAY => format!("{}d", seconds / DAY),
            seconds if seconds >= 2 * HOUR => format!("{}h", seconds / HOUR),
            seconds if seconds >= 2 * MINUTE => format!("{}m", seconds / MINUTE),
            seconds => format!("{seconds}s"),
        };
        if then > now { format!("in {span}") } else { format!("{span} ago") }
    }

    fn conversation(&self, id: &Value) -> String {
        if self.brief { text(id).chars().take(8).collect() } else { text(id) }
    }

    fn dir(&self, dir: &Value) -> String {
        let dir = text(dir);
        Path::new(&dir)
            .file_name()
            .filter(|_| self.brief)
            .map_or_else(|| dir.clone(), |name| name.to_string_lossy().into())
    }
}

fn table(header: &[&str], rows: impl Iterator<Item = Vec<String>>, elastic: usize, if_empty: &str) {
    let rows: Vec<_> = rows.collect();
    if rows.is_empty() {
        Terminal::stderr().line(if_empty)
    } else {
        Terminal::stdout().table(header, rows, elastic)
    }
}

pub fn jobs(session: &Session, reply: &Value) -> Rendered {
    let cells = Cells::new();
    let Rows { rows: jobs, next_offset } = session.rows(reply, "jobs")?;
    let row = |job: &Value| {
        vec![
            text(&job["job_id"]),
            text(&job["status"]),
            cells.time(&job["created_at"]),
            cells.dir(&job["cwd"]),
            text(&job["prompt"]),
        ]
    };
    table(&["JOB", "STATUS", "STARTED", "PROJECT", "PROMPT"], jobs.iter().map(row), 2, "No jobs.");
    mention_more(next_offset);
    Ok(())
}

pub fn sessions(session: &Session, reply: &Value) -> Rendered {
    let cells = Cells::new();
    let Rows { rows: sessions, next_offset } = session.rows(reply, "sessions")?;
    let row = |session: &Value| {
        vec![
            cells.conversation(&session["conversation_id"]),
            cells.time(&session["updated_at"]),
            text(&session["steps"]),
            cells.dir(&session["cwd"]),
            text(&session["title"]),
        ]
    };
    table(
        &["ID", "UPDATED", "STEPS", "PROJECT", "TITLE"],
        sessions.iter().map(row),
        2,
        "No conversations.",
    );
    mention_more(next_offset);
    Ok(())
}

pub fn models(_: &Session, reply: &Value) -> Rendered {
    table(
        &["MODEL", "LABEL"],
        items(&reply["models"]).map(|model| vec![text(&model["id"]), text(&model["label"])]),
        1,
        "No models.",
    );
    if reply["quota"].is_array() {
        let left = |quota: &Value| {
            format!("{:.0}%", quota["remaining_fraction"].as_f64().unwrap_or(0.0) * 100.0)
        };
        let row = |quota: &Value| {
            vec![
                text(&quota["group"]),
                text(&quota["window"]),
                left(quota),
                Cells::new().time(&quota["reset_time"]),
            ]
        };
        Terminal::stdout().line("");
        table(&["QUOTA", "WINDOW", "LEFT", "RESETS"], items(&reply["quota"]).map(row), 0, "");
    }
    Ok(())
}

pub fn doctor(_: &Session, reply: &Value) -> Rendered {
    let out = Terminal::stdout();
    for check in items(&reply["checks"]) {
        let (mark, style) =
            if check["ok"] == true { ("ok", Style::Green) } else { ("FAIL", Style::Red) };
        out.entry(
            &format!("{mark:<5}{:<14}", text(&check["name"])),
            style,
            &in_our_words(&text(&check["detail"])),
        );
        if let Some(fix) = check["fix"].as_str() {
            out.entry(&format!("{:>19}", "fix: "), Style::Bold, &in_our_words(fix));
        }
    }
    Ok(())
}
