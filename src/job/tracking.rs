//! A job's side of change tracking: which project, and what goes into its result.

use super::draft::Draft;
use super::spec::Spec;
use super::turn::users_file;
use super::{Job, conversations, copies};
use crate::agy::batch::Doubt;
use crate::agy::permissions;
use crate::agy::store::Store;
use crate::agy::turn::Turn;
use crate::config::{Access, Config};
use crate::os;
use crate::util::error::{Error, Reason};
use crate::util::lock;
use crate::workspace::touched::{Search, Touched, changed_since};
use crate::workspace::{Project, Summary, Tracker};
use std::cell::OnceCell;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub(super) fn archives(config: &Config) -> PathBuf {
    config.jobs_dir.join("snapshots")
}

impl Job {
    pub(super) fn project(&self, spec: &Spec) -> Project {
        self.project_at(spec.cwd.clone())
    }

    pub(super) fn project_at(&self, root: PathBuf) -> Project {
        Project {
            root,
            owner: self.id.to_string(),
            archives: archives(&self.config),
            scratch: self.dir().into(),
        }
    }

    fn follows_a_failed_check(&self) -> bool {
        let conversation = self.conversation().unwrap_or_default();
        let turns = conversations::jobs(&self.config, &conversation);
        let mut checks = (turns.filter(|turn| turn.id < self.id))
            .filter_map(|turn| turn.result().ok()??.outcome.verify);
        checks.next().is_some_and(|check| !check.passed)
    }
}

pub fn owners(jobs: &[Job]) -> Vec<String> {
    jobs.iter().map(|job| job.id.to_string()).collect()
}

pub fn damaged_copy() -> Error {
    Reason::Incomplete.because(
        "The job's copy was removed or damaged while it ran, so its work is not whole. The files \
         that were still there are recorded, and no deletion is. Read the diff, then call \
         antigravity_continue or start again.",
    )
}

fn leaves_sandbox(spec: &Spec) -> bool {
    spec.access == Access::Full || spec.verify_command.is_some() || !spec.allow_commands.is_empty()
}

/// What a job that works in `dir` may write besides the files there.
fn further_paths(config: &Config, spec: &Spec, dir: &Path) -> Vec<PathBuf> {
    let writable = |added: &&PathBuf| spec.access != Access::Read && !os::is_within(added, dir);
    let mut paths: Vec<_> = spec.add_dirs.iter().filter(writable).cloned().collect();
    // A repository of dotfiles above the project is not its repository.
    let home = os::resolve_existing_part(&config.home);
    let mut above = dir.ancestors().take_while(|above| !os::is_within(&home, above));
    if leaves_sandbox(spec)
        && !spec.isolate
        && let Some(top) = above.find(|above| above.join(".git").exists())
    {
        paths.extend((top != dir).then(|| top.into()));
        paths.extend(["config", "hooks"].map(|name| top.join(".git").join(name)));
    }
    paths
}

/// The paths whose files are never read, nor taken for a job's changes.
fn private_paths(config: &Config) -> Vec<PathBuf> {
    let mut private = permissions::secret_paths(config);
    private.push(copies::work_dir(config));
    private.push(os::resolve_existing_part(Store::new(&config.home).root()));
    private
}

/// A warning of what changed during a read job's turn. The sandbox that should keep commands and
/// subagents from writing is not dependable.
pub fn changes_while_reading(
    job: &Job,
    spec: &Spec,
    since: Duration,
    stopped: &dyn Fn() -> bool,
) -> Option<String> {
    // An isolated job's copy is tracked, and agy was not in the project.
    let project = Some(&spec.cwd).filter(|_| !spec.isolate);
    let (mut tops, mut git_dirs) = (Vec::<&Path>::new(), Vec::new());
    for dir in project.into_iter().chain(&spec.add_dirs) {
        for git_dir in permissions::git_dirs(dir, &job.config.home) {
            if !git_dirs.contains(&git_dir) {
                git_dirs.push(git_dir);
            }
        }
        if !tops.iter().any(|top| os::is_within(dir, top)) {
            tops.retain(|top| !os::is_within(top, dir));
            tops.push(dir);
        }
    }
    let private = &private_paths(&job.config);
    let Touched { names, is_partial } =
        Search { root: &spec.cwd, since, private, scratch: job.dir(), stopped }
            .run(&tops, &git_dirs);
    let rest = if is_partial { " There was no time to look at every file." } else { "" };
    if names.is_empty() {
        let found = "This read-only job ran commands or subagents, and no change was found.";
        return (is_partial && !stopped()).then(|| format!("{found}{rest}"));
    }
    Some(format!(
        "Files changed while this read-only job ran commands or subagents: {names}. Unless you or \
         another program did that, agy did, and it cannot be undone from here.{rest}"
    ))
}

pub struct Tracking {
    pub tracker: Tracker,
    /// Whether a cancel cut short the saving of a copy's changes.
    is_behind: bool,
    /// Whether an earlier process had given agy its prompt.
    had_prompted: bool,
}

impl Tracking {
    /// Takes up where the job's journal says that it works. None for a job that can change nothing.
    pub fn resume(job: &Job, spec: &Spec) -> Option<Tracking> {
        if !spec.is_tracked() {
            return None;
        }
        let (config, journal) = (&job.config, job.journal());
        let dir = journal.copy.clone().unwrap_or_else(|| spec.cwd.clone());
        let mut tracker = Tracker::new(job.project(spec), dir, private_paths(config));
        tracker.copy = job.copy(&journal, &spec.cwd).map(Into::into);
        tracker.further = further_paths(config, spec, &tracker.dir);
        tracker.leaves_sandbox = leaves_sandbox(spec);
        tracker.check = spec.verify_command.clone().unwrap_or_default();
        tracker.is_fixing = spec.is_follow_up() && job.follows_a_failed_check();
        Some(Tracking { tracker, is_behind: false, had_prompted: journal.turn_start.is_some() })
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

    /// Notes the paths that agy's write steps named. One that may not have run needs proof.
    pub fn attribute(&mut self, job: &Job, turn: &Turn) {
        let started = OnceCell::new();
        for named in turn.written.keys() {
            let Some(file) = users_file(job, &self.tracker.dir, named) else { continue };
            let doubt = turn.doubt_of(named);
            if let Some(doubt) = doubt {
                lock(&self.tracker.witness).doubt(&file, doubt == Doubt::BeforeRefusal);
            }
            let since = || Duration::from_millis(job.journal().started_millis.unwrap_or(0));
            let is_sure = doubt.is_none() && turn.ending.is_some();
            if is_sure || changed_since(&file, *started.get_or_init(since)) {
                self.tracker.attribute(file);
            }
        }
    }

    /// What can wait until the job's result is out.
    pub fn tidy(mut self, job: &Job) {
        if self.is_behind {
            let _ = self.save(true, &|| false);
        }
        let _ = self.tracker.project.tidy();
        if self.tracker.copy.is_some() {
            copies::tidy(&job.config);
        }
    }

    /// Records the job's changes, and gives its copy back once they are safe. `witnessed` is false
    /// after a crash.
    pub fn save(
        &mut self,
        witnessed: bool,
        stopped: &dyn Fn() -> bool,
    ) -> io::Result<Option<Summary>> {
        let mut summary = self.tracker.conclude(witnessed, stopped)?;
        // After a crash, some process that agy started may still write in it.
        let is_still = witnessed || !self.had_prompted;
        let is_reusable = summary.as_ref().is_none_or(|summary| is_still && !summary.is_damaged);
        let Some(copy) = &self.tracker.copy else { return Ok(summary) };
        let kept = copy.release(is_reusable).err();
        let kept = kept.map(|error| format!("The job's copy could not be given back: {error}."));
        if let Some(summary) = &mut summary {
            summary.warnings.extend(kept.into_iter().chain(copy.slot.warning_of_strays()));
        }
        Ok(summary)
    }

    /// Puts the job's changes into its result.
    pub fn conclude(
        &mut self,
        spec: &Spec,
        draft: &mut Draft,
        witnessed: bool,
        stopped: &dyn Fn() -> bool,
    ) {
        let in_copy = self.tracker.copy.is_some();
        match self.save(witnessed, stopped) {
            Ok(summary) => {
                draft.outcome.tracked = summary.is_some();
                let summary = summary.unwrap_or_default();
                if summary.is_damaged {
                    // Whatever else went wrong is likely to follow from it.
                    let other = draft.outcome.failure.replace(damaged_copy());
                    other
                        .into_iter()
                        .filter(|it| *it != damaged_copy())
                        .for_each(|it| draft.fail(it));
                }
                summary.warnings.into_iter().for_each(|warning| draft.warn(warning));
                if spec.access != Access::Read || !summary.files.is_empty() {
                    draft.set_changes(summary.files);
                }
            }
            Err(error) if in_copy && error.kind() == io::ErrorKind::Interrupted => {
                self.is_behind = true;
                draft.warn(
                    "The job's changes were still being saved when it was stopped, so they are not \
                     listed here. antigravity_job_diff shows them.",
                );
            }
            Err(error) if in_copy => {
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
