//! The tools that show a job's changes, take them out, put them in and reject them.

use super::paging::{MAX_REPLY, Room};
use super::{Call, Reply};
use crate::job::{Discarded, Extent, Job};
use crate::util::error::{Result, invalid};
use crate::util::json::{Json, without_empty};
use crate::util::lines::read_range;
use crate::util::text::{clip, some_of};
use crate::workspace::{Applying, OnConflict, Restored, Selection};
use serde_json::{Value, json};

const UNMATCHED: &str = "The job changed nothing under that path, which is relative to its cwd.";

fn extent(call: &Call) -> Extent {
    if call.args.is_on("all_turns") { Extent::Conversation } else { Extent::Job }
}

pub fn diff(call: &Call) -> Result<Reply> {
    let offset = call.args.number("offset").unwrap_or(0);
    let within = call.args.text("path");
    let diff = call.job()?.diff(extent(call), within.unwrap_or_default(), offset)?;
    let Some((file, mut warnings)) = diff else { return Ok(json!({"diff": ""}).into()) };
    let total = file.metadata()?.len();
    warnings.extend((within.is_some() && total == 0).then(|| UNMATCHED.into()));
    let mut reply = without_empty(json!({"warnings": clipped(&warnings, 1500)}));
    let room = Room::within(MAX_REPLY, &reply);
    let (page, next_offset) =
        room.page(total, offset, |length| read_range(&file, offset, length))?;
    reply["diff"] = page.into();
    if let Some(next_offset) = next_offset {
        reply["next_offset"] = next_offset.into();
    }
    Ok(reply.into())
}

pub fn undo(call: &Call) -> Result<Reply> {
    let selection = match (call.args.list("paths"), call.args.is_on("all")) {
        (None, false) => Selection::Attributed,
        (None, true) => Selection::All,
        (Some(paths), false) => Selection::Paths(paths),
        (Some(_), true) => return Err(invalid("Give either paths or all, not both.")),
    };
    let (job, extent) = (call.job()?, extent(call));
    let restored = job.undo(extent, selection)?;
    let done = match extent {
        Extent::Job => "The changes were taken out; antigravity_job_apply puts them back.".into(),
        Extent::Conversation => format!(
            "The changes were taken out; antigravity_job_apply puts them back, for each of these \
             jobs in turn: {}.",
            some_of(&restored.turns)
        ),
    };
    Ok(reply(&job, restored, &done, "Nothing to undo: these changes are not in the project."))
}

pub fn apply(call: &Call) -> Result<Reply> {
    let on_conflict = match call.args.text("conflicts") {
        Some("markers") => OnConflict::Markers,
        _ => OnConflict::Refuse,
    };
    let job = call.job()?;
    let restored = job.apply(Applying { paths: call.args.list("paths"), on_conflict })?;
    let done = "The changes are in the project; antigravity_job_undo takes them out.";
    let nothing = "Nothing to apply: the job changed nothing, or was applied before.";
    Ok(reply(&job, restored, done, nothing))
}

pub fn discard(call: &Call) -> Result<Reply> {
    let job = call.job()?;
    let Discarded { turns, warnings } = job.discard()?;
    let message = match turns.is_empty() {
        true => {
            "Nothing to discard: this conversation has no isolated work that waits to be applied. \
             antigravity_job_undo takes out what is in the project."
        }
        false => {
            "The unapplied work is discarded, and the project is untouched. antigravity_job_diff \
             shows it until the jobs expire."
        }
    };
    let mut reply = outcome(&job, "succeeded", message, &warnings);
    reply["discarded"] = listed(&mut Room::within(MAX_REPLY, &reply), turns);
    Ok(without_empty(reply).into())
}

fn reply(job: &Job, restored: Restored, done: &str, nothing: &str) -> Reply {
    let Restored { written, merged, conflicted, warnings, .. } = restored;
    let unsettled = format!(
        "The work is not done: git's conflict markers are in {}. Settle them by hand, or call \
         antigravity_job_undo to take the changes out again.",
        some_of(&conflicted)
    );
    let (status, message) = match (&conflicted[..], &written[..], &warnings[..]) {
        ([_, ..], ..) => ("conflicted", &*unsettled),
        (_, [], []) => ("succeeded", nothing),
        (_, [], _) => ("succeeded", "No file was written."),
        _ => ("succeeded", done),
    };
    let mut reply = outcome(job, status, message, &warnings);
    reply["total_files"] = written.len().into();
    let mut room = Room::within(MAX_REPLY / 2, &reply);
    for (name, paths) in [("conflicted", conflicted), ("merged", merged), ("files", written)] {
        reply[name] = listed(&mut room, paths);
    }
    without_empty(reply).into()
}

fn outcome(job: &Job, status: &str, message: &str, warnings: &[String]) -> Value {
    json!({
        "job_id": job.id.to_json(),
        "status": status,
        "message": message,
        "warnings": clipped(warnings, 3000),
    })
}

/// Together they take at most half of a reply, however many turns they come from.
fn clipped(warnings: &[String], each: usize) -> Vec<Value> {
    let each = each.min(MAX_REPLY / 2 / warnings.len().max(1)).max(200);
    let mut room = Room::within(MAX_REPLY / 2 + 1000, &Value::Null);
    room.take(warnings.iter().map(|warning| clip(warning, each).into()))
}

fn listed(room: &mut Room, names: Vec<String>) -> Value {
    room.take(names.into_iter().map(Value::from)).into()
}
