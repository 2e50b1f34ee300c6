//! What can be done with a finished job's changes: show them, take them out, put them in.

use super::spec::Spec;
use super::tracking::{Tracking, owners};
use super::{Job, State, policy, queue, term};
use crate::config::Access;
use crate::os;
use crate::util::error::{Reason, Result};
use crate::workspace::{Project, Restored, Selection, Summary};
use std::fs::File;
use std::io;

const LOCK: &str = "restore-lock";

struct Ended {
    spec: Spec,
    /// How many files it changed. None if it did not get far enough to change any.
    reported: Option<u64>,
    /// What its report would have said of changes that were recorded after it was written.
    late_warnings: Vec<String>,
}

impl Job {
    fn ended(&self) -> Result<Ended> {
        let State::Finished(finished) = self.look()? else {
            return Err(Reason::Busy.because(format!(
                "Job {} has not ended. Wait for it with antigravity_job_result, or cancel it.",
                self.id
            )));
        };
        let spec = self.spec()?;
        if finished.outcome.total_files.is_none() && spec.access != Access::Read {
            let Summary { files, warnings, .. } = self.record_late(&spec)?;
            return Ok(Ended { spec, reported: Some(files.len() as u64), late_warnings: warnings });
        }
        let reported = finished.outcome.tracked.then(|| finished.outcome.total_files.unwrap_or(0));
        Ok(Ended { spec, reported, late_warnings: Vec::new() })
    }

    /// Records the changes of a job that could not, as after a crash.
    fn record_late(&self, spec: &Spec) -> Result<Summary> {
        // A project that is gone would read as one from which the job deleted everything.
        if let Some(mut tracking) = Tracking::resume(self, spec)
            && (spec.isolate || spec.cwd.is_dir() || tracking.tracker.is_concluded()?)
            && let Some(summary) = tracking.save(false, &|| false)?
        {
            return Ok(summary);
        }
        Err(Reason::NotFound.because(format!(
            "The changes of job {} could not be recorded; its report says why.",
            self.id
        )))
    }

    /// The diff of the paths under `within`, for a reader at `offset`, and warnings.
    pub fn diff(&self, within: &str, offset: u64) -> Result<Option<(File, Vec<String>)>> {
        let Ended { spec, reported, late_warnings } = self.ended()?;
        let diff = reported.map(|files| self.project(&spec).diff(files, within, offset));
        Ok(diff.transpose()?.map(|diff| (diff, late_warnings)))
    }

    pub fn undo(&self, selection: &Selection) -> Result<Restored> {
        self.as_writer("antigravity_job_undo", |project, reported, turns| {
            project.undo(reported, turns, selection)
        })
    }

    pub fn apply(&self) -> Result<Restored> {
        self.as_writer("antigravity_job_apply", Project::apply)
    }

    fn as_writer(
        &self,
        tool: &str,
        write: impl FnOnce(&Project, Option<u64>, &[String]) -> Result<Restored>,
    ) -> Result<Restored> {
        policy::check_access(&self.config, Access::Edit, tool)?;
        let Ended { spec, reported, late_warnings } = self.ended()?;
        let turns = if spec.isolate { self.isolated_turns(&spec) } else { Vec::new() };
        if reported.is_none() && turns.is_empty() {
            return Ok(Restored::default());
        }
        // First, so that it holds even if we are killed half-way.
        let not_renewed = term::renew(self, &turns).err();
        let _held = os::lock(&self.file(LOCK))?;
        if let Some(other) = queue::claim_for_restore(self, &spec.cwd)? {
            return Err(Reason::Busy.because(format!(
                "Job {other} is writing in {}, or waits to. Call again when it has ended.",
                spec.cwd.display()
            )));
        }
        let mut restored = write(&self.project(&spec), reported, &owners(&turns));
        if let Ok(restored) = &mut restored {
            restored.warnings.extend(not_renewed.map(|error| error.message));
            restored.warnings.extend(late_warnings);
        }
        // A claim that stays behind is dead once the lock is free, and the next writer clears it.
        let _ = queue::end_restore(self);
        queue::wake_next(self);
        restored
    }

    pub(super) fn is_restoring(&self) -> bool {
        !os::is_unlocked(&self.file(LOCK)).unwrap_or(false)
    }

    /// Completes an undo or apply whose process died, and gives up its claim.
    pub(super) fn settle_restore(&self) -> io::Result<()> {
        let _held = os::lock(&self.file(LOCK));
        // If it fails, the project's next snapshot or restore tries again and says why.
        let _ = self.spec().map(|spec| self.project(&spec).settle());
        queue::end_restore(self)
    }
}
