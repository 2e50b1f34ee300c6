//! A job's report. The caller pays for every token, so what is empty is left out.

use super::paging::{MAX_PATH, MAX_REPLY, Room, size};
use super::repeat::options_to_repeat;
use super::whereabouts::{add_earlier_work, add_state, add_whereabouts};
use crate::job::outcome::{Finished, Outcome, Part, Verify};
use crate::job::spec::Spec;
use crate::job::{Job, State};
use crate::util::clock;
use crate::util::error::{Error, Result};
use crate::util::json::{Json, without_empty};
use crate::util::text::{clip, excerpt, tail};
use serde_json::{Value, json};

/// The part to page, and where to start.
#[derive(Clone, Copy, PartialEq)]
pub struct Page {
    pub part: Part,
    pub offset: u64,
}

impl Page {
    const FIRST: Page = Page { part: Part::Answer, offset: 0 };
}

/// How much of a report to give.
pub struct View {
    /// None leaves the answer out.
    pub page: Option<Page>,
    pub budget: usize,
    pub warning: Option<&'static str>,
}

impl View {
    pub const WHOLE: View = View { page: Some(Page::FIRST), budget: MAX_REPLY, warning: None };
    pub const STATUS: View = View { page: None, ..View::WHOLE };
}

pub fn report(job: &Job, view: &View) -> Result<Value> {
    let state = match job.look() {
        Ok(state) => state,
        Err(error) => return Ok(unreadable(job, &error, view.budget)),
    };
    let spec = job.spec().ok();
    let mut report = json!({"job_id": job.id.to_json(), "status": status(&state)});
    let State::Finished(finished) = &state else {
        add_unfinished(&mut report, job, spec.as_ref(), &state, view);
        return Ok(report);
    };
    let execute = spec.as_ref().is_some_and(|spec| spec.execute);
    let outcome = &finished.outcome;
    if let Some(Error { reason, .. }) = &outcome.failure {
        report["reason"] = reason.to_json();
    }
    // Later pages, and the other parts, do not repeat what the first page told.
    if view.page.is_none_or(|page| page == Page::FIRST) {
        merge(&mut report, facts(outcome, spec.as_ref(), view));
        if execute || !(outcome.succeeded() || outcome.progress.is_empty()) {
            report["progress"] =
                clipped(outcome.progress.iter().map(String::as_str), view.budget / 12).into();
        }
        if let Some(changes) = changes(finished, 0, Room::within(view.budget / 4, &Value::Null))? {
            report["changes"] = changes;
            spec.as_ref().inspect(|spec| add_whereabouts(&mut report, job, spec, outcome));
        } else if let Some(spec) = &spec {
            add_earlier_work(&mut report, job, spec);
        }
        add_structured_output(&mut report, finished, view)?;
    }
    if let Some(page) = view.page {
        let answer_name = if execute { "stdout" } else { "answer" };
        add_page(&mut report, finished, page, answer_name, view.budget)?;
        if page.part == Part::Changes && page.offset == 0 && report["changes"].is_object() {
            spec.and_then(|spec| add_state(&mut report, job, &spec));
        }
    }
    Ok(report)
}

/// One line of the list of jobs.
pub fn summary(job: &Job) -> Value {
    let mut summary = match job.look() {
        Ok(state) => {
            let (reason, conversation) = match &state {
                State::Finished(finished) => (
                    finished.outcome.failure.as_ref().map(|failure| failure.reason),
                    finished.outcome.conversation.clone(),
                ),
                State::Queued(journal) | State::Running(journal) => {
                    (None, journal.conversation.clone())
                }
            };
            json!({
                "job_id": job.id.to_json(),
                "status": status(&state),
                "reason": reason.to_json(),
                "conversation_id": conversation,
            })
        }
        Err(error) => unreadable(job, &error, 2000),
    };
    summary["created_at"] = clock::rfc3339(job.id.created()).into();
    if let Ok((spec, prompt)) = job.spec_and_prompt(400) {
        let cwd = clip(&spec.cwd.to_string_lossy(), MAX_PATH);
        merge(&mut summary, json!({"cwd": cwd, "prompt": excerpt(&prompt, 100)}));
    }
    without_empty(summary)
}

fn status(state: &State) -> &'static str {
    match state {
        State::Queued(_) => "queued",
        State::Running(_) => "running",
        State::Finished(finished) if finished.outcome.cancelled => "cancelled",
        State::Finished(finished) if finished.outcome.succeeded() => "succeeded",
        State::Finished(_) => "failed",
    }
}

fn merge(report: &mut Value, more: Value) {
    if let (Some(report), Value::Object(more)) = (report.as_object_mut(), without_empty(more)) {
        report.extend(more);
    }
}

fn seconds(millis: u64) -> f64 {
    millis as f64 / 1000.0
}

/// A list cut to a share of the budget. Every entry keeps its start.
fn clipped<'a>(entries: impl IntoIterator<Item = &'a str>, room: usize) -> Vec<Value> {
    let entries: Vec<_> = entries.into_iter().collect();
    let each = (room / entries.len().max(1)).max(100).saturating_sub(3);
    entries.iter().take(room / 100).map(|entry| clip(entry, each).into()).collect()
}

pub fn unreadable(job: &Job, error: &Error, budget: usize) -> Value {
    json!({
        "job_id": job.id.to_json(),
        "status": "failed",
        "reason": error.reason.word(),
        "message": clip(&error.message, budget / 6),
    })
}

fn add_unfinished(report: &mut Value, job: &Job, spec: Option<&Spec>, state: &State, view: &View) {
    let (State::Queued(journal) | State::Running(journal)) = state else { return };
    let waiting = journal.waiting_for.as_ref().filter(|_| matches!(state, State::Queued(_)));
    let waiting = waiting.map_or_else(String::new, |what| format!("It waits for {what}. "));
    let warnings = journal
        .warnings
        .as_ref()
        .or(spec.map(|spec| &spec.warnings))
        .into_iter()
        .flatten()
        .map(String::as_str);
    let progress = clipped(job.recent_progress().iter().map(String::as_str), view.budget / 12);
    if !progress.is_empty() || spec.is_some_and(|spec| spec.execute) {
        report["progress"] = progress.into();
    }
    let next = "Call antigravity_job_result with this job_id to wait for it.";
    let requested = journal.conversation.as_ref().filter(|_| spec.is_some_and(Spec::is_follow_up));
    let elapsed = journal.started_millis.map(|start| clock::now_millis().saturating_sub(start));
    let facts = json!({
        "message": format!("{waiting}The work is not done. {next}"),
        "conversation_id": journal.conversation,
        "requested_conversation_id": requested,
        "model": spec.and_then(|spec| spec.model.as_ref()),
        "duration_seconds": elapsed.map(seconds),
        "warnings": clipped(view.warning.into_iter().chain(warnings), view.budget / 6),
    });
    merge(report, facts);
}

fn facts(outcome: &Outcome, spec: Option<&Spec>, view: &View) -> Value {
    let message = outcome.failure.as_ref().map(|failure| {
        let repeat = spec.and_then(|spec| options_to_repeat(spec, outcome, failure));
        clip(&failure.message, view.budget / 8)
            + &clip(&repeat.unwrap_or_default(), view.budget / 12)
    });
    let warnings = view.warning.into_iter().chain(outcome.warnings.iter().map(String::as_str));
    json!({
        "message": message,
        "conversation_id": outcome.conversation,
        "requested_conversation_id": outcome.requested_conversation,
        "resumed": outcome.resumed,
        "num_turns": outcome.num_turns,
        "model": outcome.model,
        "exit_code": outcome.exit_code,
        "duration_seconds": outcome.millis.map(seconds),
        "usage": outcome.usage.to_json(),
        "denied": clipped(outcome.denied.iter().map(String::as_str), view.budget / 12),
        "retry_at": outcome.retry_at,
        "verify": outcome.verify.as_ref().map(|verify| verified(verify, view.budget)),
        "warnings": clipped(warnings, view.budget / 6),
    })
}

/// A check that passed needs to show less of its output.
fn verified(verify: &Verify, budget: usize) -> Value {
    let output = tail(&verify.output, budget / if verify.passed { 24 } else { 8 }).into();
    without_empty(Verify { output, ..verify.clone() }.to_json())
}

/// The changed files that fit, after the first `offset`.
fn changes(finished: &Finished, offset: u64, mut room: Room) -> Result<Option<Value>> {
    let Some(total) = finished.outcome.total_files else { return Ok(None) };
    let files = room.take(
        finished
            .changes()?
            .skip(offset as usize)
            .map(|file| serde_json::from_slice(&file).unwrap_or_default()),
    );
    let next_offset = Some(offset + files.len() as u64).filter(|&next| next < total);
    let mut changes = json!({"files": files, "total_files": total});
    merge(&mut changes, json!({"next_offset": next_offset}));
    Ok(Some(changes))
}

/// The value itself if it is small, and otherwise the way to it.
fn add_structured_output(report: &mut Value, finished: &Finished, view: &View) -> Result<()> {
    let room = Room::within(view.budget, report).left() * 2 / 3;
    match whole_structured_output(finished, room)? {
        Some(value) => report["structured_output"] = value,
        None if finished.len(Part::StructuredOutput) == 0 => {}
        None => {
            report["structured_output_paged"] =
                "Too long for here: call antigravity_job_result with part: \"structured_output\"."
                    .into()
        }
    }
    Ok(())
}

fn whole_structured_output(finished: &Finished, room: usize) -> Result<Option<Value>> {
    if finished.len(Part::StructuredOutput) > room as u64 {
        return Ok(None);
    }
    let value =
        serde_json::from_slice(&finished.range(Part::StructuredOutput, 0, room as u64)?).ok();
    Ok(value.filter(|value| size(value) <= room))
}

fn add_page(
    report: &mut Value,
    finished: &Finished,
    Page { part, offset }: Page,
    answer_name: &str,
    budget: usize,
) -> Result<()> {
    let mut room = Room::within(budget, report);
    if part == Part::Changes {
        let changes = changes(finished, offset, room)?.unwrap_or_default();
        merge(report, json!({"next_offset": changes["next_offset"], "changes": changes}));
        return Ok(());
    }
    let mut name = answer_name;
    if part == Part::StructuredOutput {
        name = "structured_output";
        if let Some(value) = whole_structured_output(finished, room.left())?.filter(|_| offset == 0)
        {
            report[name] = value;
            return Ok(());
        }
        if finished.len(part) > 0 {
            report["structured_output_paged"] =
                "These pages are JSON text: join them, then parse.".into();
            room = Room::within(budget, report);
        }
    }
    let (page, next_offset) =
        room.page(finished.len(part), offset, |length| finished.range(part, offset, length))?;
    let partial = part == Part::Answer && finished.outcome.partial && finished.len(part) > 0;
    merge(
        report,
        json!({name: page, "next_offset": next_offset, "partial": partial.then_some(true)}),
    );
    Ok(())
}
