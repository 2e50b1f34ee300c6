//! The tools that show a job's changes, take them out and put them in.

use super::paging::{MAX_REPLY, Room};
use super::{Call, Reply};
use crate::job::Job;
use crate::util::error::{Result, invalid};
use crate::util::json::{Json, without_empty};
use crate::util::lines::read_range;
use crate::util::text::clip;
use crate::workspace::{Restored, Selection};
use serde_json::{Value, json};

const UNMATCHED: &str = "The job changed nothing under that path, which is relative to its cwd.";

pub fn diff(call: &Call) -> Result<Reply> {
    let offset = call.args.number("offset").unwrap_or(0);
    let within = call.args.text("path");
    let Some((file, mut warnings)) = call.job()?.diff(within.unwrap_or_default(), offset)? else {
        return Ok(json!({"diff": ""}).into());
    };
    let total = file.metadata()?.len();
    warnings.extend((within.is_some() && total == 0).then(|| UNMATCHED.into()));
    let warnings: Vec<_> = warnings.iter().map(|warning| clip(warning, 1500)).collect();
    let mut reply = without_empty(json!({"warnings": warnings}));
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
    let job = call.job()?;
    let done = "The changes were taken out; antigravity_job_apply puts them back.";
    let nothing = "Nothing to undo: these changes are not in the project.";
    Ok(reply(&job, job.undo(&selection)?, done, nothing))
}

pub fn apply(call: &Call) -> Result<Reply> {
    let job = call.job()?;
    let done = "The changes are in the project; antigravity_job_undo takes them out.";
    let nothing = "Nothing to apply: the job changed nothing, or was applied before.";
    Ok(reply(&job, job.apply()?, done, nothing))
}

fn reply(
    job: &Job,
    Restored { written, merged, warnings }: Restored,
    done: &str,
    nothing: &str,
) -> Reply {
    let message = match (&written[..], &warnings[..]) {
        ([], []) => nothing,
        ([], _) => "No file was written.",
        _ => done,
    };
    let mut reply = without_empty(json!({
        "job_id": job.id.to_json(),
        "status": "succeeded",
        "message": message,
        "total_files": written.len(),
        "warnings": warnings.iter().map(|warning| clip(warning, 3000)).collect::<Value>(),
    }));
    let mut room = Room::within(MAX_REPLY / 2, &reply);
    reply["merged"] = room.take(merged.into_iter().map(Value::from)).into();
    reply["files"] = room.take(written.into_iter().map(Value::from)).into();
    without_empty(reply).into()
}
