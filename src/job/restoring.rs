//! What can be done with a finished job's changes: show them, take them out, put them in.

use super::spec::Spec;
use super::tracking::owners;
use super::{Job, State, policy, queue};
use crate::config::Access;
use crate::os;
use crate::util::error::{At, Reason, Result};
use crate::util::hash;
use crate::workspace::{Project, Restored, Selection};
use std::fs::File;
use std::io;

const LOCK: &str = "restore-lock";

impl Job {
    /// The job, and whether it got far enough to change anything.
    fn ended(&self) -> Result<(Spec, bool)> {
        let State::Finished(finished) = self.look()? else {
            return Err(Reason::Busy.because(format!(
                "Job {} has not ended. Wait for it with antigravity_job_result, or cancel it.",
                self.id
            )));
        };
        let spec = self.spec()?;
        if finished.outcome.total_files.is_none() && spec.access != Access::Read {
            return Err(Reason::NotFound.because(format!(
                "The changes of job {} could not be recorded; its report says why.",
                self.id
            )));
        }
        if finished.outcome.tracked
            && !self.project(&spec).is_kept(finished.outcome.total_files.unwrap_or(0))?
        {
            return Err(Reason::NotFound.because(format!(
                "The snapshots of job {} are damaged, or no longer in the jobs folder.",
                self.id
            )));
        }
        Ok((spec, finished.outcome.tracked))
    }

    /// The diff of the paths under `within`, and a warning. It is made for a first page and kept
    /// for the rest.
    pub fn diff(
        &self,
        within: &str,
        first_page: bool,
    ) -> Result<Option<(File, Option<&'static str>)>> {
        let (spec, true) = self.ended()? else { return Ok(None) };
        let project = self.project(&spec);
        let (path, mut warning) =
            (self.file(&format!("diff-{:016x}", hash(within.as_bytes()))), None);
        if first_page || !path.exists() {
            os::write_whole(&path, |file| {
                project.write_diff(within, file).map(|said| warning = said)
            })?;
        }
        Ok(Some((File::open(&path).at(&path)?, warning)))
    }

    pub fn undo(&self, selection: &Selection) -> Result<Restored> {
        self.as_writer("antigravity_job_undo", |project, turns| project.undo(turns, selection))
    }

    pub fn apply(&self) -> Result<Restored> {
        self.as_writer("antigravity_job_apply", |project, turns| project.apply(turns))
    }

    fn as_writer(
        &self,
        tool: &str,
        write: impl FnOnce(&Project, &[String]) -> Result<Restored>,
    ) -> Result<Restored> {
        policy::check_access(&self.config, Access::Edit, tool)?;
        let (spec, tracked) = self.ended()?;
        let turns = if spec.isolate { owners(&self.isolated_turns(&spec)) } else { Vec::new() };
        if !tracked && turns.is_empty() {
            return Ok(Restored::default());
        }
        let project = self.project(&spec);

        let _held = os::lock(&self.file(LOCK))?;
        if let Some(other) = queue::claim_for_restore(self, &spec.cwd)? {
            return Err(Reason::Busy.because(format!(
                "Job {other} is writing in {}, or waits to. Call again when it has ended.",
                spec.cwd.display()
            )));
        }
        let restored = write(&project, &turns);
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
