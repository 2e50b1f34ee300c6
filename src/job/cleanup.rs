//! Removing old jobs. Runners do it after their own result is out, so that no reply waits for it.
//!
//! A job goes only when it is known to hold nothing that is still wanted. Any error keeps it.

use super::spec::Spec;
use super::{Job, conversations, record, term, tracking};
use crate::config::Config;
use crate::util::clock::{self, DAY};
use crate::util::error::{Result, if_present};
use crate::workspace::Project;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;
use std::{fs, io};

const INTERVAL: Duration = Duration::from_secs(60 * 60);

/// One clean-up, by the runner of the job that has just `finished`.
struct Cleanup<'a> {
    finished: &'a Job,
    spec: &'a Spec,
    /// The term of a job that has none of its own.
    default_days: u64,
}

enum Fate {
    Stays,
    /// A start that was killed before its job existed.
    NeverBegan,
    /// With the project that has its snapshots, if any does.
    Expired(Option<PathBuf>),
}

pub fn now_and_then(finished: &Job, spec: &Spec) {
    let config = &finished.config;
    let stamp = config.cache_dir().join("cleaned");
    let interval = INTERVAL.min(term::length(config.keep_days));
    let recent = stamp.metadata().is_ok_and(|file| clock::age(&file) < interval);
    let last_days = term::read_days(&stamp).unwrap_or_default();
    if recent && last_days == Some(config.keep_days) {
        return;
    }
    let default_days = longest_term(config, last_days).unwrap_or(u64::MAX);
    let _ = term::write_days(&stamp, config.keep_days);
    Cleanup { finished, spec, default_days }.run();
    super::copies::tidy(config);
    for entry in fs::read_dir(config.cache_dir()).into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        let ours = ["features-", "models-"].iter().any(|start| name.starts_with(start));
        if ours && entry.metadata().is_ok_and(|file| clock::age(&file) > DAY) {
            let _ = fs::remove_file(entry.path());
        }
    }
}

/// The longest setting that this folder has seen. That of the last clean-up counts too, since it
/// may have been made by a version whose jobs have no term.
fn longest_term(config: &Config, last_days: Option<u64>) -> io::Result<u64> {
    let _held = term::lock(config)?;
    let path = config.cache_dir().join("longest-term");
    let known = term::read_days(&path)?;
    let longest = known.max(last_days).unwrap_or(0).max(config.keep_days);
    if known != Some(longest) {
        term::write_days(&path, longest)?;
    }
    Ok(longest)
}

impl Cleanup<'_> {
    fn run(&self) {
        let mut by_project = BTreeMap::<_, Vec<_>>::new();
        for id in Job::ids(&self.finished.config).unwrap_or_default() {
            let job = self.finished.sibling(id);
            match self.fate(&job).unwrap_or(Fate::Stays) {
                Fate::Stays => {}
                Fate::NeverBegan => _ = remove(&job),
                Fate::Expired(root) => by_project.entry(root).or_default().push(job),
            }
        }
        for (root, jobs) in by_project {
            let project = root.map(|root| self.project(self.finished, root));
            let _ = self.remove_expired(project.as_ref(), jobs);
            // It may take long, so no undo in another project waits for it.
            let _ = project.map(|project| project.tidy());
        }
    }

    fn remove_expired(&self, project: Option<&Project>, mut jobs: Vec<Job>) -> io::Result<()> {
        let _held = term::lock(&self.finished.config)?;
        // An undo may have renewed one meanwhile.
        jobs.retain(|job| self.is_due(job).unwrap_or(false));
        // Snapshots go first, so that none outlives its job.
        if let Some(project) = project {
            project.forget(&tracking::owners(&jobs))?;
        }
        jobs.iter().for_each(|job| _ = remove(job));
        Ok(())
    }

    fn project(&self, job: &Job, root: PathBuf) -> Project {
        Project { root, ..job.project(self.spec) }
    }

    fn is_due(&self, job: &Job) -> io::Result<bool> {
        let (start, end) = term::span(job, self.default_days)?;
        // What ended while our job ran may not have been collected yet, however short its term.
        Ok(end < clock::now() && start < self.finished.id.created())
    }

    fn fate(&self, job: &Job) -> Result<Fate> {
        let find = |name| if_present(job.file(name).symlink_metadata());
        let leftover = |is_one| Ok(if is_one { Fate::NeverBegan } else { Fate::Stays });
        // Without a lock file it is not ours, whatever its name, unless a start that was killed
        // left it empty.
        let Some(made) = find("lock")? else {
            let is_old = clock::age(&job.dir().metadata()?) > DAY;
            return leftover(is_old && fs::read_dir(job.dir())?.next().is_none());
        };
        match (find("job")?, find("result")?) {
            (None, None) => leftover(clock::age(&made) > DAY && !job.is_live()),
            // A job whose runner died unseen may have left processes and a copy.
            (Some(_), None) => job.look().map(|_| Fate::Stays),
            (record, Some(_)) if self.is_due(job)? => self.fate_when_due(job, record.is_some()),
            _ => Ok(Fate::Stays),
        }
    }

    fn fate_when_due(&self, job: &Job, has_record: bool) -> Result<Fate> {
        let spec = if has_record { unless_damaged(job.spec())? } else { None };
        let (result, journal) = (unless_damaged(job.result())?.flatten(), job.read_journal()?);
        let may_be_isolated = spec.as_ref().is_none_or(|spec| spec.isolate);
        let root = match (spec, journal.project) {
            (Some(spec), _) => spec.is_tracked().then_some(spec.cwd),
            (None, Some(root)) => Some(root),
            (None, None) if result.is_some_and(|result| !result.outcome.tracked) => None,
            // Its snapshots cannot be found, and may hold work that was never applied.
            (None, None) => return Ok(Fate::Stays),
        };
        let project = self.project(job, root.clone().unwrap_or_default());
        // A copy is given back as soon as its work is saved.
        let holds_work = project.shelf().try_exists()?
            || job.holds_copy()?
            || (may_be_isolated
                && root.is_some()
                && project.has_unapplied(&[job.id.to_string()])?);
        Ok(if holds_work { Fate::Stays } else { Fate::Expired(root) })
    }
}

/// None for a damaged record. One that is out of reach, or of another version, stays an error.
fn unless_damaged<T>(read: Result<T>) -> Result<Option<T>> {
    match read {
        Err(error) if record::is_damage(&error) => Ok(None),
        read => read.map(Some),
    }
}

fn remove(job: &Job) -> io::Result<()> {
    let conversation = job.conversation();
    // The record goes first: from then on the job does not exist, even if we are killed.
    if_present(fs::remove_file(job.file("job")))?;
    fs::remove_dir_all(job.dir())?;
    conversation
        .map_or(Ok(()), |conversation| conversations::forget_if_empty(&job.config, &conversation))
}
