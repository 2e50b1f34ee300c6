//! Replies that are long texts, printed to their end.

use super::{Rendered, items, mention_more, text, warnings};
use crate::cli::session::{Rows, Session};
use crate::cli::terminal::{Style, Terminal, inert};
use serde_json::Value;

pub fn diff(session: &Session, first: &Value) -> Rendered {
    let (out, mut unfinished_line, mut in_hunk) = (Terminal::stdout(), String::new(), false);
    warnings(first);
    session.pages(first, session.command.tool, &session.arguments, |page| {
        // In a pipe it must stay exact, for `git apply`.
        if out.columns.is_none() {
            return out.write(&text(&page["diff"]));
        }
        unfinished_line += &text(&page["diff"]);
        let lines: String =
            unfinished_line.drain(..unfinished_line.rfind('\n').map_or(0, |end| end + 1)).collect();
        let paint = |line: &str| {
            in_hunk = line.starts_with("@@") || (in_hunk && !line.starts_with(['d', '#']));
            let style = match line.chars().next() {
                _ if !in_hunk => Style::Bold,
                Some('+') => Style::Green,
                Some('-') => Style::Red,
                Some('@') => Style::Cyan,
                _ => Style::Plain,
            };
            out.paint(style, &inert(line)) + "\n"
        };
        out.write(&lines.lines().map(paint).collect::<String>());
    })
}

pub fn transcript(session: &Session, first: &Value) -> Rendered {
    if session.arguments.contains_key("limit") {
        let Rows { rows: steps, next_offset } = session.rows(first, "steps")?;
        steps.iter().for_each(step);
        mention_more(next_offset);
        return Ok(());
    }
    // Each call reads the whole log, so the pages are made as large as a reply allows.
    let mut arguments = session.arguments.clone();
    arguments.insert("limit".into(), 1000.into());
    let print = |page: &Value| items(&page["steps"]).for_each(step);
    session.pages(first, session.command.tool, &arguments, print)
}

fn step(step: &Value) {
    let out = Terminal::stdout();
    let role = text(&step["role"]);
    let style = match &*role {
        "user" => Style::Cyan,
        "assistant" => Style::Green,
        "error" => Style::Red,
        _ => Style::Dim,
    };
    let call = |call: &Value| {
        let args = call["args"]
            .as_object()
            .into_iter()
            .flatten()
            .map(|(name, value)| format!(" {name}={value}"));
        format!("> {}{}", text(&call["name"]), args.collect::<String>())
    };
    let thinking =
        step["thinking"].as_str().map(|thinking| format!("(thinking) {}", thinking.trim()));
    let cut = step["file"].as_str().map(|file| format!("(cut; the whole step is in {file})"));
    let parts = thinking
        .into_iter()
        .chain(step["text"].as_str().map(String::from))
        .chain(items(&step["tool_calls"]).map(call))
        .chain(cut);
    out.entry(&format!("{role:<10}"), style, &parts.collect::<Vec<_>>().join("\n"));
}
