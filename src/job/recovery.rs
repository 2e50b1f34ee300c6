//! Finishing the record of a job whose runner died.

use super::draft::{Draft, TurnEnd};
use super::supervisor::Exit;
use super::tracking::Tracking;
use super::{Job, queue, record};
use crate::agy::events::Event;
use crate::agy::verdict::Stop;
use crate::os;
use crate::util::clock;
use crate::util::error::{Reason, Result};

/// The caller has seen that the runner's lock is free. Does nothing if there is a result.
pub fn recover(job: &Job) -> Result<()> {
    if job.has_result() || !job.exists() {
        return Ok(());
    }
    // Before anything is written, since a full disk must not leave agy running.
    os::end_marked(&job.marker());
    let _alone = os::lock(&job.file("recovery-lock"))?;
    if job.result()?.is_some() {
        return Ok(());
    }
    let journal = job.read_journal()?;
    let mut draft = Draft::default();
    draft.outcome.warnings = journal.warnings.unwrap_or_default();
    draft.outcome.usage = journal.earlier_usage;
    match job.spec() {
        Ok(spec) => {
            let output_start = journal.turn_start.unwrap_or(0);
            draft.outcome.requested_conversation =
                journal.conversation.clone().filter(|_| spec.is_follow_up());
            let resumed =
                journal.conversation.as_deref().filter(|_| spec.is_follow_up() || output_start > 0);
            let exit = Exit { code: None, stop: Some(Stop::RunnerDied) };
            let heard = job.heard_from_disk(output_start);
            draft.add_turn(
                job,
                &spec,
                TurnEnd { requested_conversation: resumed, output_start, heard, exit },
            );
            if let Some(mut tracking) = Tracking::resume(job, &spec) {
                tracking.attribute(
                    job,
                    job.replay(0).into_iter().flatten().filter_map(Event::written_path),
                );
                tracking.conclude(&spec, &mut draft, false);
            }
        }
        Err(damaged) if record::is_damage(&damaged) => draft.fail(damaged),
        Err(unknown) => return Err(unknown),
    }
    let last_sign = ["journal", "output.jsonl"]
        .iter()
        .filter_map(|name| job.file(name).metadata().ok())
        .map(|file| clock::modified(&file))
        .max();
    draft.outcome.millis = journal
        .started_millis
        .zip(last_sign)
        .map(|(start, end)| (end.as_millis() as u64).saturating_sub(start));
    draft.outcome.cancelled = job.is_cancelled();
    draft.publish(job).map_err(|error| {
        Reason::Interrupted.because(format!(
            "Job {} has ended, but its result cannot be saved: {error}. Make room and ask again.",
            job.id
        ))
    })?;
    let _ = os::flush_dir(job.dir());
    queue::wake_next(job);
    Ok(())
}
