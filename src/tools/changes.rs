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

pub fn diff(call: &Call) -> Result<Reply> {
    let offset = call.args.number("offset").unwrap_or(0);
    let Some((file, warning)) =
        call.job()?.diff(call.args.text("path").unwrap_or_default(), offset == 0)?
    else {
        return Ok(json!({"diff": ""}).into());
    };
    let unmatched = call.args.text("path").is_some() && file.metadata()?.len() == 0;
    let warning = warning.or(unmatched
        .then_some("The job changed nothing under that path, which is relative to its cwd."));
    let mut reply = without_empty(json!({"warnings": Vec::from_iter(warning)}));
    let (page, next_offset) =
        Room::within(MAX_REPLY, &reply)
            .page(file.metadata()?.len(), offset, |length| read_range(&file, offset, length))?;
    reply["diff"] = page.into();
    if let Some(next_offset) = next_offset {
        reply["next_offset"] = next_offset.into();
    }
    Ok(reply.into())
}

pub fn undo(call: &Call) -> Result<Reply> {
    let selection = match call.args.list("paths") {
        Some([]) if !call.args.is_on("all") => {
            return Err(invalid("paths is empty. Name what to undo, or leave paths out."));
        }
        Some([_, ..]) if call.args.is_on("all") => {
            return Err(invalid("Give either paths or all, not both."));
        }
        Some(paths @ [_, ..]) => Selection::Paths(paths),
        _ if call.args.is_on("all") => Selection::All,
        _ => Selection::Attributed,
    };
    let job = call.job()?;
    let (done, nothing) = (
        "The changes were taken out; antigravity_job_apply puts them back.",
        "Nothing to undo: these changes are not in the project.",
    );
    Ok(reply(&job, job.undo(&selection)?, done, nothing))
}

pub fn apply(call: &Call) -> Result<Reply> {
    let job = call.job()?;
    let (done, nothing) = (
        "The changes are in the project; antigravity_job_undo takes them out.",
        "Nothing to apply: the job changed nothing, or was applied before.",
    );
    Ok(reply(&job, job.apply()?, done, nothing))
}

fn reply(
    job: &Job,
    Restored { written, merged, warnings }: Restored,
    done: &str,
    nothing: &str,
) -> Reply {
    let mut reply = without_empty(json!({
            "job_id": job.id.to_json(),
            "status": "succeeded",
            "message": match (written.is_empty(), warnings.is_empty()) {
                (false, _) => done,
                (true, true) => nothing,
                (true, false) => "No file was written.",
            },
            "total_files": written.len(),
            "warnings": warnings.iter().map(|warning| clip(warning, 3000)).collect::<Value>(),
    }));
    let mut room = Room::within(MAX_REPLY / 2, &reply);
    reply["merged"] = room.take(merged.into_iter().map(Value::from)).into();
    reply["files"] = room.take(written.into_iter().map(Value::from)).into();
    without_empty(reply).into()
}
