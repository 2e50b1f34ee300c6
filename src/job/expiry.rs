//! Which jobs are removed, and removing them.
//!
//! A job goes only when it is known to hold nothing that is still wanted. Any error keeps it.

use super::outcome::Outcome;
use super::spec::Spec;
use super::{Job, JobId, conversations, record, term, tracking};
use crate::util::clock::{self, DAY};
use crate::util::disk;
use crate::util::error::{Error, Result, if_present};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;
use std::{fs, io};

pub(super) struct Expiry {
    /// The term of a job that has none of its own.
    pub default_days: u64,
    /// A term that replaces each job's own.
    pub forced_days: Option<u64>,
    /// A job whose term began after this stays, however short that is.
    pub cutoff: Duration,
}

/// Why a job stays, other than its age.
pub enum Kept {
    Unfinished,
    Unapplied,
    /// The folder of files that the archive does not hold.
    Unsaved(PathBuf),
    /// Its work could not be saved, and is still in its copy.
    Copy,
    Failed(Error),
}

#[derive(Default)]
pub struct Removal {
    pub removed: u64,
    /// In the removed jobs' own folders.
    pub bytes: u64,
    pub kept: Vec<(JobId, Kept)>,
    pub not_due: u64,
}

enum Fate {
    /// It is not ours, or is about to be a job.
    NoJob,
    /// A start that was killed before its job existed.
    NeverBegan,
    NotDue,
    Stays(Kept),
    /// With the project that has its snapshots, if any does.
    Expired(Option<PathBuf>),
}

impl Expiry {
    pub fn remove_among(&self, jobs: Vec<Job>) -> Removal {
        let (mut removal, mut by_project) = (Removal::default(), BTreeMap::<_, Vec<_>>::new());
        for job in jobs {
            match self.fate(&job).unwrap_or_else(|error| Fate::Stays(Kept::Failed(error))) {
                Fate::NoJob => {}
                Fate::NeverBegan => _ = remove(&job),
                Fate::NotDue => removal.not_due += 1,
                Fate::Stays(why) => removal.kept.push((job.id, why)),
                Fate::Expired(root) => by_project.entry(root).or_default().push(job),
            }
        }
        for (root, jobs) in by_project {
            if let Err(error) = self.remove_expired(root, &jobs, &mut removal) {
                let error = Error::from(error);
                removal.kept.extend(jobs.iter().map(|job| (job.id, Kept::Failed(error.clone()))));
            }
        }
        removal
    }

    fn remove_expired(
        &self,
        root: Option<PathBuf>,
        jobs: &[Job],
        removal: &mut Removal,
    ) -> io::Result<()> {
        let Some(any) = jobs.first() else { return Ok(()) };
        let (project, held) = (root.map(|root| any.project_at(root)), term::lock(&any.config)?);
        // An undo may have renewed one meanwhile.
        let mut due = jobs.to_vec();
        due.retain(|job| self.is_due(job).unwrap_or(false) && !job.is_restoring());
        // Snapshots go first, so that none outlives its job.
        if let Some(project) = &project {
            project.forget(&tracking::owners(&due))?;
        }
        removal.not_due += (jobs.len() - due.len()) as u64;
        for job in due {
            let (bytes, _) = disk::size_of(job.dir(), Duration::MAX);
            match remove(&job) {
                Ok(()) => {
                    (removal.removed, removal.bytes) = (removal.removed + 1, removal.bytes + bytes)
                }
                Err(error) => removal.kept.push((job.id, Kept::Failed(error.into()))),
            }
        }
        // It may take long, so no undo in another project waits for it.
        drop(held);
        let _ = project.map(|project| project.tidy());
        Ok(())
    }

    fn is_due(&self, job: &Job) -> io::Result<bool> {
        let (start, end) = term::span(job, self.default_days)?;
        let end = self.forced_days.map_or(end, |days| start.saturating_add(term::length(days)));
        Ok(end < clock::now() && start < self.cutoff)
    }

    /// Isolated work that was applied and undone is unapplied again, and gets its whole term.
    fn is_early_for_undone_work(&self, job: &Job) -> io::Result<bool> {
        let (_, end) = term::span(job, self.default_days)?;
        let is_waiting = |spec: Spec| {
            spec.isolate && job.whereabouts(&spec).is_some_and(|found| found.is_waiting)
        };
        Ok(end >= clock::now() && job.spec().is_ok_and(is_waiting))
    }

    fn fate(&self, job: &Job) -> Result<Fate> {
        let find = |name| if_present(job.file(name).symlink_metadata());
        let leftover = |is_one| Ok(if is_one { Fate::NeverBegan } else { Fate::NoJob });
        // Without a lock file it is not ours, whatever its name, unless a start that was killed
        // left it empty.
        let Some(made) = find("lock")? else {
            let is_old = clock::age(&job.dir().metadata()?) > DAY;
            return leftover(is_old && fs::read_dir(job.dir())?.next().is_none());
        };
        match (find("job")?, find("result")?) {
            (None, None) => leftover(clock::age(&made) > DAY && !job.is_live()),
            (Some(_), None) if job.is_live() => Ok(Fate::Stays(Kept::Unfinished)),
            // A job whose runner died unseen may have left processes and a copy.
            (Some(_), None) => {
                job.look()?;
                // Its term has only just begun, but what would keep it anyway is named.
                let is_due = find("result")?.is_some() && self.forced_days == Some(0);
                match is_due.then(|| fate_when_due(job, true)).transpose()? {
                    Some(stays @ Fate::Stays(_)) => Ok(stays),
                    _ => Ok(Fate::NotDue),
                }
            }
            _ if !self.is_due(job)? => Ok(Fate::NotDue),
            _ if job.is_live() => Ok(Fate::Stays(Kept::Unfinished)),
            _ if self.is_early_for_undone_work(job)? => Ok(Fate::Stays(Kept::Unapplied)),
            (record, Some(_)) => fate_when_due(job, record.is_some()),
        }
    }
}

fn fate_when_due(job: &Job, has_record: bool) -> Result<Fate> {
    let spec = if has_record { unless_damaged(job.spec())? } else { None };
    let (result, journal) = (unless_damaged(job.result())?.flatten(), job.read_journal()?);
    let may_be_isolated = spec.as_ref().is_none_or(|spec| spec.isolate);
    let root = match (spec, journal.project) {
        (Some(spec), _) => spec.is_tracked().then_some(spec.cwd),
        (None, Some(root)) => Some(root),
        (None, None) if result.is_some_and(|result| !result.outcome.tracked) => None,
        (None, None) => {
            let problem = "its snapshots, which may hold unapplied work, cannot be found";
            return Err(record::damaged(&job.dir().display(), &problem));
        }
    };
    let project = job.project_at(root.clone().unwrap_or_default());
    Ok(if job.holds_copy()? {
        Fate::Stays(Kept::Copy)
    } else if may_be_isolated && root.is_some() && project.has_unapplied(&[job.id.to_string()])? {
        Fate::Stays(Kept::Unapplied)
    } else if project.shelf().try_exists()? {
        Fate::Stays(Kept::Unsaved(project.shelf()))
    } else {
        Fate::Expired(root)
    })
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
    let is_idle =
        |it: Outcome| !it.tracked || (it.total_files == Some(0) && it.warnings.is_empty());
    let changed_nothing = job.result().ok().flatten().is_some_and(|it| is_idle(it.outcome));
    // The record goes first: from then on the job does not exist, even if we are killed.
    if_present(fs::remove_file(job.file("job")))?;
    fs::remove_dir_all(job.dir())?;
    conversation
        .map_or(Ok(()), |conversation| conversations::leave(job, &conversation, changed_nothing))
}
