//! The tools that look at, wait for and stop jobs.

use super::paging::{List, MAX_REPLY, Room};
use super::report::{Page, View, report, summary, unreadable};
use super::{Call, Reply, Since};
use crate::job::outcome::Part;
use crate::job::{Job, State};
use crate::os;
use crate::util::error::{Reason, Result, invalid};
use crate::util::json::{Json, without_empty};
use serde_json::{Value, json};
use std::slice;
use std::time::{Duration, Instant};

/// The least that one report gets when several share a reply.
const SMALLEST_REPORT: usize = 3000;
const NOT_ALL: &str = "\
    Call again for the jobs in pending, which are not done, and for any in more, whose reports did \
    not fit.";
/// Less than the least patient client allows a call.
const LONGEST_STOP: Duration = Duration::from_secs(45);

pub fn status(call: &Call) -> Result<Reply> {
    if call.args.text("job_id").is_some() {
        return Ok(report(&call.job()?, &View::STATUS)?.into());
    }
    let cwd = call.args.dir("cwd");
    let here = |job: &Job| {
        cwd.as_ref().is_none_or(|cwd| job.spec().is_ok_and(|spec| os::is_within(&spec.cwd, cwd)))
    };
    let mut list = List::new(&call.args);
    for job in Job::all(call.config)?.filter(here).skip(list.offset as usize) {
        if list.push(|| summary(&job)).is_break() {
            break;
        }
    }
    Ok(list.into_reply("jobs").into())
}

pub fn result(call: &Call) -> Result<Reply> {
    let part = match call.args.text("part") {
        Some("structured_output") => Part::StructuredOutput,
        Some("changes") => Part::Changes,
        _ => Part::Answer,
    };
    let offset = call.args.number("offset").unwrap_or(0);
    let wait = call.args.number("timeout_seconds");
    match (call.args.text("job_id"), call.args.texts("job_ids")) {
        (Some(_), []) => {
            let job = call.job()?;
            call.wait(slice::from_ref(&job), wait, Since::Now);
            Ok(report(&job, &View { page: Some(Page { part, offset }), ..View::WHOLE })?.into())
        }
        (None, [_, ..]) if offset > 0 => {
            Err(invalid("offset pages one job. Give job_id in place of job_ids."))
        }
        (None, ids @ [_, ..]) => {
            let mut jobs: Vec<Job> = Vec::new();
            for id in ids {
                let job = Job::find(call.config, id)?;
                if jobs.iter().all(|known| known.id != job.id) {
                    jobs.push(job);
                }
            }
            call.wait(&jobs, wait, Since::Now);
            several(&jobs, part)
        }
        _ => Err(invalid("Give either job_id or job_ids.")),
    }
}

fn several(jobs: &[Job], part: Part) -> Result<Reply> {
    let (pending, ended): (Vec<_>, Vec<_>) =
        jobs.iter().partition(|job| matches!(job.look(), Ok(State::Queued(_) | State::Running(_))));
    let ids = |jobs: &[&Job]| jobs.iter().map(|job| job.id.to_json()).collect::<Value>();
    let mut room = Room::within(MAX_REPLY, &json!([ids(&pending), ids(&ended), NOT_ALL]));
    let view = View {
        page: Some(Page { part, offset: 0 }),
        budget: (room.left() / ended.len().max(1)).max(SMALLEST_REPORT),
        warning: None,
    };
    let reports = room.take(ended.iter().map(|job| {
        report(job, &view).unwrap_or_else(|error| unreadable(job, &error, view.budget))
    }));
    let more = &ended[reports.len()..];
    let message = (!pending.is_empty() || !more.is_empty()).then_some(NOT_ALL);
    let mut reply = without_empty(json!({"more": ids(more), "message": message}));
    reply["pending"] = ids(&pending);
    let is_error = reports.iter().any(|report| report["status"] == "failed");
    reply["jobs"] = reports.into();
    Ok(Reply { body: reply, is_error })
}

pub fn cancel(call: &Call) -> Result<Reply> {
    let job = call.job()?;
    stop(call, &job)?;
    Ok(report(&job, &View::STATUS)?.into())
}

/// Cancels a job and waits until its processes are gone, however short the caller's usual wait.
pub fn stop(call: &Call, job: &Job) -> Result<()> {
    job.cancel()?;
    call.caller.waiter.wait(slice::from_ref(job), Some(Instant::now() + LONGEST_STOP), None);
    match job.look()? {
        State::Finished(_) => Ok(()),
        State::Queued(_) | State::Running(_) => Err(Reason::Busy.because(format!(
            "Job {} was asked to stop, but has not ended yet, so agy may still be at work. Call \
             antigravity_job_cancel again.",
            job.id
        ))),
    }
}
