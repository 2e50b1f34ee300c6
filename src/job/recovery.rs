//! Finishing the record of a job whose runner died.
//!
//! What killed the runner may kill whoever reads the same project or output. So a child process
//! does the reading, and if it dies the next one reads less.

use super::draft::{Draft, TurnEnd};
use super::journal::Journal;
use super::spec::Spec;
use super::supervisor::Exit;
use super::tracking::Tracking;
use super::{Job, JobId, copies, last_words, launch, queue, record};
use crate::agy::turn::Turn;
use crate::agy::verdict::Stop;
use crate::config::Config;
use crate::os;
use crate::util::clock;
use crate::util::error::{Reason, Result, invalid};
use crate::util::json::{Json, json_enum};
use std::io::Write;
use std::sync::Arc;

/// The argument that makes this program recover a job.
pub const RECOVERER: &str = "__recover";
const LOCK: &str = "recovery-lock";

json_enum! {
    /// How much a recovery reads. Each includes those before it.
    enum Depth {
        Journal = "journal",
        Output = "output",
        Project = "project",
    }
}

/// The caller has seen that the runner's lock is free. Only waits if there is a result.
pub(super) fn recover(job: &Job) -> Result<()> {
    if job.has_result() || !job.exists() {
        // Whoever recovered it may still be flushing the result to the disk.
        if !os::is_unlocked(&job.file(LOCK)).unwrap_or(true) {
            let _ = os::lock(&job.file(LOCK));
        }
        return Ok(());
    }
    // Before anything is written, since a full disk must not leave agy running.
    os::end_marked(&job.marker());
    for depth in [Depth::Project, Depth::Output] {
        let child = launch::start_own(job, &[RECOVERER, &job.id.to_string(), depth.word()]);
        let problem = match child.and_then(|mut child| Ok((child.wait()?, child.stdout))) {
            Ok((status, Some(answer))) if status.success() => {
                return launch::read_answer(answer).map_or(Ok(()), Err);
            }
            Ok((status, _)) => format!("ended with {status}"),
            Err(error) => format!("could not run: {error}"),
        };
        let line = format!("The recovery that reads the job's {} {problem}\n", depth.word());
        let _ = last_words::log(job).and_then(|mut log| log.write_all(line.as_bytes()));
    }
    write_result(job, Depth::Journal)
}

/// The child process. It answers with null, or with why it has to leave the job as it is.
pub fn main(id: &str, depth: Option<&str>) {
    // Ctrl-C in our parent's terminal is no reason to give up on the job's changes.
    os::become_supervisor();
    let run = || -> Result<()> {
        let given = JobId::parse(id).zip(Depth::from_json(&depth.into()));
        let (id, depth) = given.ok_or_else(|| invalid("The recovery was given no job."))?;
        let job = Job::at(&Arc::new(Config::from_env()?), id);
        // A core dump must not land in the user's project.
        std::env::set_current_dir(&job.config.jobs_dir)?;
        // Even when this is run by hand, a job that runs is left to its runner.
        if job.exists() && !job.is_live() { write_result(&job, depth) } else { Ok(()) }
    };
    launch::answer(&run().err());
}

fn write_result(job: &Job, depth: Depth) -> Result<()> {
    let _alone = os::lock(&job.file(LOCK))?;
    if job.result()?.is_some() {
        return Ok(());
    }
    let journal = job.read_journal()?;
    let mut draft = Draft::default();
    // First, since a report may not have room for every warning.
    draft.outcome.warnings.extend(last_words::warning(job));
    draft.outcome.warnings.extend(journal.warnings.iter().flatten().cloned());
    draft.outcome.usage = journal.earlier_usage;
    match job.spec() {
        Ok(spec) => {
            add_last_turn(job, &spec, &journal, depth, &mut draft);
            if depth == Depth::Project {
                add_changes(job, &spec, &mut draft);
            } else if spec.is_tracked() {
                draft.warn(unrecorded(job, &journal));
            }
        }
        Err(damaged) if record::is_damage(&damaged) => {
            draft.fail(damaged);
            draft.warn(unrecorded(job, &journal));
        }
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

fn add_last_turn(job: &Job, spec: &Spec, journal: &Journal, depth: Depth, draft: &mut Draft) {
    draft.outcome.requested_conversation =
        journal.conversation.clone().filter(|_| spec.is_follow_up());
    if depth == Depth::Journal {
        draft.outcome.conversation = journal.conversation.clone();
        return draft.fail(Reason::Interrupted.because(format!(
            "The process that ran this job died, and what agy said could not be read; it is in \
             {}. Call antigravity_continue to go on, or start the job again.",
            job.dir().display()
        )));
    }
    let output_start = journal.turn_start.unwrap_or(0);
    let resumed =
        journal.conversation.as_deref().filter(|_| spec.is_follow_up() || output_start > 0);
    let exit = Exit { code: None, stop: Some(Stop::RunnerDied) };
    let heard = job.heard_from_disk(output_start);
    let dir = journal.copy.as_ref().unwrap_or(&spec.cwd);
    draft.add_turn(
        job,
        spec,
        TurnEnd { requested_conversation: resumed, dir, rules: &[], output_start, heard, exit },
    );
}

fn add_changes(job: &Job, spec: &Spec, draft: &mut Draft) {
    if let Some(mut tracking) = Tracking::resume(job, spec) {
        let mut turn = Turn::default();
        for event in job.replay(0).into_iter().flatten() {
            if turn.absorb(event).ended {
                tracking.attribute(job, &std::mem::take(&mut turn));
            }
        }
        tracking.attribute(job, &turn);
        tracking.conclude(spec, draft, false, &|| false);
        if spec.isolate {
            copies::tidy(&job.config);
        }
    }
}

fn unrecorded(job: &Job, journal: &Journal) -> String {
    match journal.copy.as_ref().filter(|_| job.holds_copy().unwrap_or(true)) {
        Some(copy) => {
            format!(
                "The job's changes could not be recorded. They are still in {}.",
                copy.display()
            )
        }
        None => "The job's changes could not be recorded, so it may have made some.".into(),
    }
}
