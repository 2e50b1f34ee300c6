//! `clean`: freeing disk space, and saying what stays.

use super::{Call, Reply};
use crate::job::cleanup::{self, Cleaned};
use crate::job::{JobId, Kept};
use crate::util::error::Result;
use crate::util::json::{Json, without_empty};
use serde_json::{Value, json};

pub fn run(call: &Call) -> Result<Reply> {
    let Cleaned { jobs, copies } =
        cleanup::on_request(call.config, call.args.number("older_than"))?;
    let reply = without_empty(json!({
        "removed_jobs": jobs.removed,
        "removed_copies": copies.removed,
        "freed_bytes": jobs.bytes + copies.bytes,
        "newer_jobs": jobs.not_due,
        "kept_jobs": jobs.kept.iter().map(kept).collect::<Value>(),
        "kept_copies": copies.kept.to_json(),
    }));
    Ok(reply.into())
}

fn kept((id, why): &(JobId, Kept)) -> Value {
    let (reason, message) = match why {
        Kept::Unfinished => ("unfinished", "It has not ended.".into()),
        Kept::Unapplied => (
            "unapplied",
            "Its work is not applied. antigravity_job_apply or antigravity_job_discard frees it."
                .into(),
        ),
        Kept::Unsaved(folder) => (
            "unsaved",
            format!(
                "Some of its files are only in `{}`. Move that away to free it.",
                folder.display()
            ),
        ),
        Kept::Copy => (
            "copy",
            "Its work could not be saved, and is only in its copy. antigravity_job_diff saves it."
                .into(),
        ),
        Kept::Failed(error) => ("error", error.message.clone()),
    };
    json!({"job_id": id.to_json(), "reason": reason, "message": message})
}
