//! A job's side of change tracking: which project, which copy, and what goes into its result.

use super::draft::Draft;
use super::journal::Journal;
use super::spec::Spec;
use super::turn::users_file;
use super::{Job, JobId, conversations};
use crate::agy::permissions;
use crate::agy::store::Store;
use crate::config::{Access, Config};
use crate::os;
use crate::util::error::{Reason, Result};
use crate::util::spawn;
use crate::workspace::{self, Isolation, Project, Tracker};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

fn work_dir(config: &Config) -> PathBuf {
    os::resolve_existing_part(&config.home.join("agy-mcp-work"))
}

fn holder(config: &Config, copy: JobId) -> PathBuf {
    work_dir(config).join(copy.to_string())
}

impl Job {
    pub(super) fn project(&self, spec: &Spec) -> Project {
        Project {
            root: spec.cwd.clone(),
            owner: self.id.to_string(),
            archives: self.config.jobs_dir.join("snapshots"),
            scratch: self.dir().into(),
        }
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

    fn follows_a_failed_check(&self) -> bool {
        let conversation = self.conversation().unwrap_or_default();
        let turns = conversations::jobs(&self.config, &conversation);
        let mut checks = (turns.filter(|turn| turn.id < self.id))
            .filter_map(|turn| turn.result().ok()??.outcome.verify);
        checks.next().is_some_and(|check| !check.passed)
    }

    /// Whether it made changes in a copy that never reached the project.
    pub(super) fn has_unapplied_work(&self, spec: &Spec) -> io::Result<bool> {
        Ok(spec.isolate && self.project(spec).has_unapplied(&[self.id.to_string()])?)
    }
}

pub fn owners(jobs: &[Job]) -> Vec<String> {
    jobs.iter().map(|job| job.id.to_string()).collect()
}

/// Refuses a follow-up that would leave the conversation's unapplied work behind.
pub fn check_follow_up(turns: &[Job], next: &Spec) -> Result<()> {
    for turn in turns {
        let spec = turn.spec()?;
        let same_place = next.isolate && next.cwd == spec.cwd;
        if spec.isolate
            && !same_place
            && ((turn.is_live() && spec.access != Access::Read)
                || turn.has_unapplied_work(&spec)?)
        {
            return Err(Reason::Conflict.because(format!(
                "Job {} of this conversation has work in a private copy of {} that is not \
                 applied, so isolate and cwd cannot change. Call antigravity_job_apply first, or \
                 start a new conversation.",
                turn.id,
                spec.cwd.display()
            )));
        }
    }
    Ok(())
}

/// What a job that works in `dir` may write besides the files there.
fn further_paths(config: &Config, spec: &Spec, dir: &Path) -> Vec<PathBuf> {
    let writable = |added: &&PathBuf| spec.access != Access::Read && !os::is_within(added, dir);
    let mut paths: Vec<_> = spec.add_dirs.iter().filter(writable).cloned().collect();
    let leaves_sandbox = spec.access == Access::Full
        || spec.verify_command.is_some()
        || !spec.allow_commands.is_empty();
    // A repository of dotfiles above the project is not its repository.
    let home = os::resolve_existing_part(&config.home);
    let mut above = dir.ancestors().take_while(|above| !os::is_within(&home, above));
    if leaves_sandbox
        && !spec.isolate
        && let Some(top) = above.find(|above| above.join(".git").exists())
    {
        paths.extend((top != dir).then(|| top.into()));
        paths.extend(["config", "hooks"].map(|name| top.join(".git").join(name)));
    }
    paths
}

pub struct Tracking {
    pub tracker: Tracker,
    /// The folder that holds the job's copy.
    holder: Option<PathBuf>,
    /// The outcome of removing that folder, while a thread is at it.
    removal: Option<Receiver<io::Result<()>>>,
}

impl Tracking {
    /// Takes up where the job's journal says that it works. None for a job that can change nothing.
    pub fn resume(job: &Job, spec: &Spec) -> Option<Tracking> {
        if !spec.is_tracked() {
            return None;
        }
        let copy = job.journal().copy;
        let holder = copy.as_ref().and_then(|copy| {
            os::relative_to(copy, &work_dir(&job.config))?
                .iter()
                .next()?
                .to_str()
                .and_then(JobId::parse)
        });
        let holder = holder.map(|id| self::holder(&job.config, id));
        Some(Tracking::at(job, spec, copy.unwrap_or_else(|| spec.cwd.clone()), holder))
    }

    fn at(job: &Job, spec: &Spec, dir: PathBuf, holder: Option<PathBuf>) -> Tracking {
        let config = &job.config;
        let mut private = permissions::secret_paths(config);
        private
            .extend([work_dir(config), os::resolve_existing_part(Store::new(&config.home).root())]);
        let mut tracker = Tracker::new(job.project(spec), dir, private);
        tracker.further = further_paths(config, spec, &tracker.dir);
        tracker.check = spec.verify_command.clone().unwrap_or_default();
        tracker.is_fixing = spec.is_follow_up() && job.follows_a_failed_check();
        Tracking { tracker, holder, removal: None }
    }

    /// Moves the job into a private copy. Returns warnings.
    pub fn isolate(
        &mut self,
        job: &Job,
        spec: &Spec,
        stopped: &dyn Fn() -> bool,
    ) -> io::Result<Vec<String>> {
        let turns = job.isolated_turns(spec);
        // The conversation remembers its paths. A copy that is still there holds work that could
        // not be saved.
        let earlier = turns
            .iter()
            .find_map(|turn| Tracking::resume(turn, spec)?.holder)
            .filter(|holder| !holder.exists());
        let holder = earlier.unwrap_or_else(|| holder(&job.config, job.id));
        let isolation = Isolation::plan(
            &job.project(spec),
            &holder,
            &os::resolve_existing_part(&job.config.home),
        );
        job.note(Journal { copy: Some(isolation.dir()), ..Journal::default() })?;
        *self = Tracking::at(job, spec, isolation.dir(), Some(holder));
        isolation.create(&mut self.tracker, &owners(&turns), stopped)
    }

    /// The files that the conversation's earlier jobs changed, and that are now as before.
    pub fn taken_out(&self, job: &Job) -> Vec<String> {
        let conversation = job.conversation().unwrap_or_default();
        let turns = conversations::jobs(&job.config, &conversation);
        let mut turns = owners(&turns.filter(|turn| turn.id < job.id).collect::<Vec<_>>());
        turns.reverse();
        // agy can do without this note.
        if turns.is_empty() {
            Vec::new()
        } else {
            self.tracker.taken_out(&turns).unwrap_or_default()
        }
    }

    /// Notes the paths that agy's write steps named.
    pub fn attribute(&mut self, job: &Job, written: impl Iterator<Item = impl AsRef<str>>) {
        let dir = self.tracker.dir.clone();
        written
            .filter_map(|path| users_file(job, &dir, path.as_ref()))
            .for_each(|file| self.tracker.attribute(file));
    }

    /// A large copy takes seconds to remove. Once `stopped`, that goes on until `tidy`.
    fn remove_copy(&mut self, stopped: &dyn Fn() -> bool) -> io::Result<()> {
        let Some(holder) = self.holder.clone() else { return Ok(()) };
        let (sender, removed) = mpsc::channel();
        spawn("remove-copy", move || _ = sender.send(workspace::remove_copy(&holder)))?;
        os::receive_until(self.removal.insert(removed), Duration::MAX, stopped).unwrap_or(Ok(()))
    }

    /// What can wait until the job's result is out.
    pub fn tidy(self) {
        let _ = self.removal.map(|removed| removed.recv());
        let _ = self.tracker.project.tidy();
    }

    /// Puts the job's changes into its result, and removes its copy once they are safe.
    pub fn conclude(
        &mut self,
        spec: &Spec,
        draft: &mut Draft,
        witnessed: bool,
        stopped: &dyn Fn() -> bool,
    ) {
        match self.tracker.conclude(witnessed, stopped) {
            Ok(summary) => {
                draft.outcome.tracked = summary.is_some();
                let summary = summary.unwrap_or_default();
                summary.warnings.into_iter().for_each(|warning| draft.warn(warning));
                if spec.access != Access::Read || !summary.files.is_empty() {
                    draft.set_changes(summary.files);
                }
                if let Err(error) = self.remove_copy(stopped) {
                    draft.warn(format!("The job's copy could not be removed: {error}."));
                }
            }
            Err(error) if self.holder.as_ref().is_some_and(|holder| holder.exists()) => {
                draft.fail(Reason::Incomplete.because(format!(
                    "The job's changes could not be saved: {error}. They are still in {}. Once that \
                     is mended, antigravity_job_diff and antigravity_job_apply save them from there, \
                     so remove nothing before that.",
                    self.tracker.dir.display()
                )));
            }
            Err(error) => draft.warn(format!(
                "What the job changed could not be recorded: {error}. Once that is mended, \
                 antigravity_job_diff and antigravity_job_undo compare the project with how it was."
            )),
        }
    }
}
