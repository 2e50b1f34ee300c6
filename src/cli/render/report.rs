//! A job's report.

use super::{Rendered, items, lists, text};
use crate::cli::terminal::{Style, Terminal, inert, style_of};
use crate::cli::wording::in_our_words;
use crate::cli::{PROGRAM, Session};
use crate::tools::table;
use serde_json::{Map, Value, json};

/// The answer on stdout, all of it, and the rest of the report on stderr.
pub fn outcome(session: &Session, report: &Value) -> Rendered {
    if report["jobs"].is_array() {
        items(&report["jobs"]).try_for_each(|report| outcome(session, report))?;
        let waiting = items(&report["pending"]).chain(items(&report["more"]));
        waiting.for_each(|id| Terminal::stderr().entry("pending   ", Style::Bold, &text(id)));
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
    session.pages(first, &table::RESULT, again, |page| {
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

fn facts(out: Terminal, report: &Value) {
    let entry = |label: &str, style, said: &str| {
        if !said.is_empty() {
            out.entry(&format!("{label:<10}"), style, said);
        }
    };
    let cost = [
        report["duration_seconds"].as_f64().map(|seconds| format!("{seconds:.1} s")),
        report["usage"]["total_tokens"].as_u64().map(|tokens| format!("{tokens} tokens")),
        report["model"].as_str().map(String::from),
    ];
    let about = [
        Some(format!("job {}", text(&report["job_id"]))),
        report["reason"].as_str().map(String::from),
    ];
    let status = text(&report["status"]);
    entry(
        &status,
        style_of(&status),
        &about.into_iter().chain(cost).flatten().collect::<Vec<_>>().join(", "),
    );
    entry(
        "",
        Style::Plain,
        &report["conversation_id"]
            .as_str()
            .map_or_else(String::new, |id| format!("conversation {id}")),
    );
    entry("", Style::Plain, &in_our_words(&text(&report["message"])));
    entry(
        "partial",
        Style::Yellow,
        if report["partial"] == true { "The answer was cut short." } else { "" },
    );
    entry("retry at", Style::Bold, &text(&report["retry_at"]));
    changed_files(out, &report["changes"]);
    if let Some(shown) = report["changes"]["next_offset"].as_u64() {
        let more = report["changes"]["total_files"].as_u64().unwrap_or(shown) - shown;
        entry(
            "",
            Style::Plain,
            &format!("and {more} more; `{PROGRAM} result --part changes` lists all"),
        );
    }
    entry("isolated", Style::Bold, &in_our_words(&text(&report["isolated"])));
    if let Some(passed) = report["verify"]["passed"].as_bool() {
        let rounds = report["verify"]["rounds"]
            .as_u64()
            .filter(|&rounds| rounds > 0)
            .map_or_else(String::new, |rounds| format!(" after fix round {rounds}"));
        entry(
            "verify",
            if passed { Style::Green } else { Style::Red },
            &format!("{}{rounds}", if passed { "passed" } else { "failed" }),
        );
        entry(
            "",
            Style::Plain,
            &if passed { String::new() } else { text(&report["verify"]["output"]) },
        );
    }
    let steps = items(&report["progress"]).filter(|_| status != "succeeded");
    entry("steps", Style::Bold, &steps.map(text).collect::<Vec<_>>().join("\n"));
    items(&report["denied"]).for_each(|step| entry("denied", Style::Yellow, &text(step)));
    items(&report["warnings"])
        .for_each(|warning| entry("warning", Style::Yellow, &in_our_words(&text(warning))));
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
        out.entry(
            &format!("{status:<10}"),
            style_of(&status),
            &format!("{}{lines}{marks}", text(&file["path"])),
        );
    }
}
