//! A job's report.

use super::{Rendered, items, lists, text};
use crate::cli::PROGRAM;
use crate::cli::session::Session;
use crate::cli::terminal::{Style, Terminal, inert, style_of};
use crate::cli::wording::in_our_words;
use crate::tools::table;
use serde_json::{Map, Value, json};

/// The answer on stdout, all of it, and the rest of the report on stderr.
pub fn outcome(session: &Session, report: &Value) -> Rendered {
    if report["jobs"].is_array() {
        items(&report["jobs"]).try_for_each(|report| outcome(session, report))?;
        for id in items(&report["more"]) {
            outcome(session, &session.report(&table::RESULT, id)?)?;
        }
        for id in items(&report["pending"]) {
            entry(Terminal::stderr(), "pending", Style::Bold, &text(id));
        }
        return Ok(());
    }
    let has_value =
        !(report["structured_output"].is_null() && report["structured_output_paged"].is_null());
    let asked = session
        .arguments
        .get("part")
        .and_then(Value::as_str)
        .map(|part| part.trim().to_lowercase());
    let part = asked
        .clone()
        .unwrap_or_else(|| if has_value { "structured_output" } else { "answer" }.into());
    let again = Map::from_iter([
        ("job_id".into(), report["job_id"].clone()),
        ("part".into(), part.clone().into()),
    ]);
    let (out, mut at_line_start) = (Terminal::stdout(), true);
    // The schema's value is printed in place of the answer, and has pages of its own.
    let first = if asked.is_none() && has_value { &json!({"next_offset": 0}) } else { report };
    session.pages(first, &table::RESULT, &again, |page| {
        let piece = match &*part {
            "changes" => return changed_files(out, &page["changes"]),
            "structured_output" => text(&page["structured_output"]),
            _ => text(&page["answer"]) + &text(&page["stdout"]),
        };
        at_line_start = piece.chars().next_back().map_or(at_line_start, |last| last == '\n');
        out.write(&inert(&piece));
    })?;
    if !at_line_start {
        out.line("");
    }
    if asked.is_none_or(|part| part == "answer") {
        facts(Terminal::stderr(), report);
    }
    Ok(())
}

/// The id alone on stdout, for a script to keep.
pub fn started(_: &Session, report: &Value) -> Rendered {
    let id = text(&report["job_id"]);
    Terminal::stdout().line(&id);
    Terminal::stderr().entry(
        "",
        Style::Plain,
        &format!("The job is {}. `{PROGRAM} result {id}` waits for it.", status_of(report)),
    );
    super::warnings(report);
    Ok(())
}

pub fn status(session: &Session, report: &Value) -> Rendered {
    if report["jobs"].is_array() {
        return lists::jobs(session, report);
    }
    facts(Terminal::stdout(), report);
    Ok(())
}

fn status_of(report: &Value) -> String {
    report["reason"]
        .as_str()
        .map_or(text(&report["status"]), |reason| format!("{} ({reason})", text(&report["status"])))
}

/// A labelled line of a report, unless there is nothing to say.
fn entry(out: Terminal, label: &str, style: Style, said: &str) {
    if !said.is_empty() {
        out.entry(&format!("{label:<10}"), style, said);
    }
}

/// A line that goes on from the one above it.
fn detail(out: Terminal, said: &str) {
    entry(out, "", Style::Plain, said);
}

fn facts(out: Terminal, report: &Value) {
    let status = text(&report["status"]);
    entry(out, &status, style_of(&status), &headline(report));
    if let Some(id) = report["conversation_id"].as_str() {
        detail(out, &format!("conversation {id}"));
    }
    detail(out, &in_our_words(&text(&report["message"])));
    if report["partial"] == true {
        entry(out, "partial", Style::Yellow, "The answer was cut short.");
    }
    entry(out, "retry at", Style::Bold, &text(&report["retry_at"]));
    changed_files(out, &report["changes"]);
    if let Some(shown) = report["changes"]["next_offset"].as_u64() {
        let more = report["changes"]["total_files"].as_u64().unwrap_or(0).saturating_sub(shown);
        detail(out, &format!("and {more} more; `{PROGRAM} result --part changes` lists all"));
    }
    entry(out, "isolated", Style::Bold, &in_our_words(&text(&report["isolated"])));
    if report["isolated"].is_null() {
        entry(out, "undone", Style::Bold, undone(&report["changes"]["state"]));
    }
    verified(out, &report["verify"]);
    if status != "succeeded" {
        let steps: Vec<_> = items(&report["progress"]).map(text).collect();
        entry(out, "steps", Style::Bold, &steps.join("\n"));
    }
    for step in items(&report["denied"]) {
        entry(out, "denied", Style::Yellow, &text(step));
    }
    for warning in items(&report["warnings"]) {
        entry(out, "warning", Style::Yellow, &in_our_words(&text(warning)));
    }
}

/// What there is to say of changes that were made in place.
fn undone(state: &Value) -> &'static str {
    match state.as_str() {
        Some("unapplied") => "These changes are no longer in the project.",
        Some("partly") => "Some of these changes are no longer in the project.",
        _ => "",
    }
}

fn headline(report: &Value) -> String {
    let parts = [
        Some(format!("job {}", text(&report["job_id"]))),
        report["reason"].as_str().map(String::from),
        report["duration_seconds"].as_f64().map(|seconds| format!("{seconds:.1} s")),
        report["usage"]["total_tokens"].as_u64().map(|tokens| format!("{tokens} tokens")),
        report["model"].as_str().map(String::from),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

fn verified(out: Terminal, verify: &Value) {
    let rounds = match verify["rounds"].as_u64() {
        None | Some(0) => String::new(),
        Some(rounds) => format!(" after fix round {rounds}"),
    };
    match verify["passed"].as_bool() {
        Some(true) => entry(out, "verify", Style::Green, &format!("passed{rounds}")),
        Some(false) => {
            entry(out, "verify", Style::Red, &format!("failed{rounds}"));
            detail(out, &text(&verify["output"]));
        }
        None => {}
    }
}

fn changed_files(out: Terminal, changes: &Value) {
    for file in items(&changes["files"]) {
        let lines = file["added"]
            .as_u64()
            .map_or_else(String::new, |added| format!("  +{added} -{}", file["removed"]));
        let marks: String = ["unattributed", "unsaved"]
            .iter()
            .filter(|&&mark| file[mark] == true)
            .map(|mark| format!("  ({mark})"))
            .collect();
        let status = text(&file["status"]);
        entry(out, &status, style_of(&status), &format!("{}{lines}{marks}", text(&file["path"])));
    }
}
