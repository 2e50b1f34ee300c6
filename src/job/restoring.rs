//! What can be done with a finished job's changes: show them, take them out, put them in, or
//! reject them.

use super::turns::{Ended, Extent, Group};
use super::{Job, JobId, policy, queue, term};
use crate::config::Access;
use crate::os;
use crate::util::error::{Reason, Result};
use crate::workspace::{Applying, Restore, Restored, Selection};
use std::fs::File;
use std::io;

const LOCK: &str = "restore-lock";

#[derive(Default)]
pub struct Discarded {
    pub turns: Vec<String>,
    pub warnings: Vec<String>,
}

impl Job {
    /// The diff of the paths under `within`, for a reader at `offset`, and warnings.
    pub fn diff(
        &self,
        extent: Extent,
        within: &str,
        offset: u64,
    ) -> Result<Option<(File, Vec<String>)>> {
        let Some(group) = self.group(extent)? else { return Ok(None) };
        let (diff, warnings) = self.project(&group.spec).diff(&group.turns, within, offset)?;
        Ok(Some((diff, [warnings, group.late_warnings].concat())))
    }

    pub fn undo(&self, extent: Extent, selection: Selection) -> Result<Restored> {
        self.as_writer("antigravity_job_undo", extent, Restore::Undo(selection))
    }

    pub fn apply(&self, applying: Applying) -> Result<Restored> {
        let mut restored =
            self.as_writer("antigravity_job_apply", Extent::Job, Restore::Apply(applying))?;
        if !restored.written.is_empty() {
            restored.warnings.splice(..0, self.failed_check(&restored.turns));
        }
        Ok(restored)
    }

    /// A warning if the last check that saw the work of these turns failed.
    fn failed_check(&self, turns: &[String]) -> Option<String> {
        let earlier = turns.iter().rev().filter_map(|id| Some(self.sibling(JobId::parse(id)?)));
        let check = |job: Job| Some((job.id, job.result().ok()??.outcome.verify?));
        let (id, check) = [self.clone()].into_iter().chain(earlier).find_map(check)?;
        (!check.passed).then(|| format!("The check of job {id} had failed, so this may not work."))
    }

    fn as_writer(&self, tool: &str, extent: Extent, restore: Restore) -> Result<Restored> {
        policy::check_access(&self.config, Access::Edit, tool)?;
        let Some(group) = self.group(extent)? else { return Ok(Restored::default()) };
        let (cwd, not_renewed) = (&group.spec.cwd, self.prepare_to_move(&group)?);
        let _held = os::lock(&self.file(LOCK))?;
        if let Some(other) = queue::claim_for_restore(self, cwd)? {
            return Err(Reason::Busy.because(format!(
                "Job {other} is writing in {}, or waits to. Call again when it has ended.",
                cwd.display()
            )));
        }
        let mut restored = self.project(&group.spec).restore(&group.turns, restore);
        if let Ok(restored) = &mut restored {
            restored.warnings.extend(not_renewed.into_iter().chain(group.late_warnings));
        }
        // A claim that stays behind is dead once the lock is free, and the next writer clears it.
        let _ = queue::end_restore(self);
        queue::wake_next(self);
        restored
    }

    /// Rejects all the isolated work of the job's conversation that is not in the project.
    pub fn discard(&self) -> Result<Discarded> {
        policy::check_access(&self.config, Access::Edit, "antigravity_job_discard")?;
        let (mut isolated, mut discarded) = (Vec::new(), Discarded::default());
        for turn in self.turns_at_rest()?.into_iter().filter(Job::exists) {
            if turn.spec()?.isolate && turn.is_shown() && turn.journal().started_millis.is_some() {
                match turn.ended() {
                    Ok(ended) => isolated.push(ended),
                    Err(error) => discarded.warnings.push(error.message),
                }
            }
        }
        // Work that is already lost must not stand in the way.
        isolated.iter_mut().for_each(|turn| turn.reported = None);
        while let Some(cwd) = isolated.first().map(|turn| turn.spec.cwd.clone()) {
            let here = isolated.extract_if(.., |turn: &mut Ended| turn.spec.cwd == cwd).collect();
            let Some(group) = Group::of(here, Extent::Conversation) else { break };
            discarded.warnings.extend(self.prepare_to_move(&group)?);
            discarded.turns.extend(self.project(&group.spec).discard(&group.turns)?);
            discarded.warnings.extend(group.late_warnings);
        }
        Ok(discarded)
    }

    /// What must hold even if we are killed half-way. Returns a warning if a term was not renewed.
    fn prepare_to_move(&self, group: &Group) -> io::Result<Option<String>> {
        let not_renewed = term::renew(self, &group.jobs).err();
        group.jobs.iter().try_for_each(|job| os::append(&job.file(LOCK)).map(drop))?;
        Ok(not_renewed.map(|error| error.message))
    }

    /// False only if no undo, apply or discard was ever begun on it.
    pub(super) fn may_have_been_moved(&self) -> bool {
        self.file(LOCK).try_exists().unwrap_or(true)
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
