//! A job's side of isolation: which copy it has, what it may not run there, and when copies go.

use super::journal::Journal;
use super::spec::Spec;
use super::tracking::{Tracking, owners};
use super::{Job, conversations};
use crate::config::{Access, Config};
use crate::os;
use crate::util::disk;
use crate::util::error::{Reason, Result};
use crate::workspace::copy::pool::{self, Slot};
use crate::workspace::copy::{Commands, Prepared, Request, Source, WorkCopy};
use std::io;
use std::path::{Path, PathBuf};

pub use pool::Swept;

pub fn work_dir(config: &Config) -> PathBuf {
    os::resolve_existing_part(&config.home.join("agy-mcp-work"))
}

/// Removes every copy that no job holds.
pub fn remove_idle(config: &Config) -> Swept {
    pool::sweep(&work_dir(config), 0)
}

/// Removes the copy in which a job worked, whatever it holds.
pub fn remove(config: &Config, job_dir: &Path) -> io::Result<()> {
    let work = work_dir(config);
    let slot = job_dir.ancestors().find(|dir| dir.parent() == Some(&work));
    slot.map_or(Ok(()), |dir| disk::remove_all(&Slot { dir: dir.into() }.give_up()?))?;
    let _ = std::fs::remove_dir(work);
    Ok(())
}

/// Removes the idle copies that are too many or too old.
pub fn tidy(config: &Config) {
    pool::sweep(&work_dir(config), pool::MOST_IDLE);
}

impl Job {
    /// `project` is the job's `cwd`.
    pub(super) fn copy(&self, journal: &Journal, project: &Path) -> Option<WorkCopy> {
        WorkCopy::at(&work_dir(&self.config), journal.copy.as_ref()?, project, self.dir())
    }

    /// Whether it has a copy that it did not give back, since its work there is not saved.
    pub(super) fn holds_copy(&self) -> io::Result<bool> {
        let journal = self.read_journal().map_err(|error| io::Error::other(error.message))?;
        let Some(dir) = &journal.copy else { return Ok(false) };
        self.copy(&journal, dir).map_or_else(|| dir.try_exists(), |copy| copy.is_held())
    }

    /// The other isolated jobs of this conversation in the same project, newest first.
    pub(super) fn isolated_turns(&self, spec: &Spec) -> Vec<Job> {
        let Some(conversation) = self.conversation() else { return Vec::new() };
        let alike = |turn: &Job| {
            turn.id != self.id
                && turn.spec().is_ok_and(|other| other.isolate && other.cwd == spec.cwd)
        };
        conversations::jobs(&self.config, &conversation).filter(alike).collect()
    }
}

/// Refuses a follow-up that would leave the conversation's unapplied work behind.
pub fn check_follow_up(turns: &[Job], next: &Spec) -> Result<()> {
    for turn in turns {
        let spec = turn.spec()?;
        let same_place = next.isolate && next.cwd == spec.cwd;
        if spec.isolate
            && !same_place
            && ((spec.access != Access::Read && (turn.is_live() || turn.holds_copy()?))
                || turn.project(&spec).has_unapplied(&[turn.id.to_string()])?)
        {
            return Err(Reason::Conflict.because(format!(
                "Job {} of this conversation has work in a private copy of {} that is not \
                 applied, so isolate and cwd cannot change. Call antigravity_job_apply or \
                 antigravity_job_discard first, or start a new conversation.",
                turn.id,
                spec.cwd.display()
            )));
        }
    }
    Ok(())
}

/// Refuses the commands that would work on the project itself, though they run in a copy.
pub(super) fn check_commands(config: &Config, spec: &Spec) -> Result<()> {
    let check = spec.verify_command.iter().map(|command| ("verify_command", command));
    let allowed = spec.allow_commands.iter().map(|command| ("allow_commands", command));
    let mut all = check.chain(allowed).filter(|_| spec.isolate).peekable();
    if all.peek().is_none() {
        return Ok(());
    }
    let (home, scratch) = (os::resolve_existing_part(&config.home), config.cache_dir());
    os::private_dir().recursive(true).create(&scratch)?;
    let source = Source::of(&spec.cwd, &home, &scratch);
    let commands = Commands::new(&source, &config.home);
    all.try_for_each(|(what, command)| commands.check(what, command))
}

impl Tracking {
    /// Moves the job into a private copy. Returns the directory in which the conversation's last
    /// turn worked, too.
    pub fn isolate(
        &mut self,
        job: &Job,
        spec: &Spec,
        stopped: &dyn Fn() -> bool,
    ) -> io::Result<(Prepared, Option<PathBuf>)> {
        let (config, turns) = (&job.config, job.isolated_turns(spec));
        for turn in turns.iter().filter(|turn| !turn.is_live()) {
            if let Some(mut unsaved) =
                turn.holds_copy()?.then(|| Tracking::resume(turn, spec)).flatten()
            {
                unsaved.save(false, &|| false)?;
            }
        }
        // agy remembers the paths of its earlier turns.
        let earlier = turns.iter().find_map(|turn| {
            let journal = turn.journal();
            Some((turn.copy(&journal, &spec.cwd)?.slot, journal.copy?))
        });
        let (preferred, earlier_dir) = earlier.unzip();
        let home = &os::resolve_existing_part(&config.home);
        let source = Source::of(&spec.cwd, home, job.dir());
        let announce = |slot: &Slot| {
            job.note(Journal { copy: Some(source.dir_in(slot)), ..Journal::default() })
        };
        Slot::take_any(&work_dir(config), &source.top, preferred, job.dir(), &announce)?;
        let taken = Tracking::resume(job, spec).filter(|it| it.tracker.copy.is_some());
        *self = taken.ok_or_else(|| io::Error::other("the job's journal cannot be read"))?;
        let (turns, add_dirs) = (&owners(&turns), &spec.add_dirs);
        let runs_commands = spec.access != Access::Read;
        let allowed = &spec.allow_commands;
        let request = Request { home, turns, add_dirs, allowed, runs_commands, stopped };
        let prepared = self.tracker.prepare_copy(&request);
        // It may be what fills the disk.
        if prepared.is_err() && !stopped() {
            self.tracker.copy.iter().for_each(|copy| _ = copy.release(false));
        }
        let mut prepared = prepared?;
        let suspicion = |check| Commands::new(&source, &config.home).suspicion(check);
        prepared.warnings.extend(spec.verify_command.as_deref().and_then(suspicion));
        Ok((prepared, earlier_dir))
    }
}
