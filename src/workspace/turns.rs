//! The jobs of a conversation whose changes are shown or moved together.

use super::Project;
use super::archive::{Archive, Place, Recorded};
use super::project::ignored_owner_of;
use crate::util::error::{Reason, Result};
use std::io;
use std::path::PathBuf;

pub struct Turn {
    pub owner: String,
    /// Its private folder.
    pub scratch: PathBuf,
    pub isolated: bool,
    /// How many files it changed, where its records are to be held to that.
    pub reported: Option<u64>,
}

pub struct Turns {
    /// The job that was named is among them.
    pub all: Vec<Turn>,
    /// Whether all of them are meant, or that job with the earlier work that comes along with it.
    pub as_one: bool,
}

impl Turns {
    pub(super) fn is_isolated(&self, job: &str) -> bool {
        self.all.iter().any(|turn| turn.isolated && turn.owner == job)
    }
}

/// Whether a change of an earlier isolated turn counts as part of `job`: it waits to be applied
/// with it, or was applied or discarded with it.
pub(super) fn comes_along(place: Place, moved_by: Option<&str>, job: &str) -> bool {
    match place {
        Place::Unapplied => true,
        // Ids sort by time, and a turn that began after the discard never had that work.
        Place::Discarded => moved_by >= Some(job),
        // What went in and out with a later turn is missing from every turn between.
        Place::Undone => moved_by >= Some(job),
        _ => moved_by == Some(job),
    }
}

impl Project {
    /// Runs `work`, which may end in a refusal, on the changes of the turns up to this job, or of
    /// all that are taken as one. They are in the order in which the turns ran.
    pub(super) fn with_history<T>(
        &self,
        turns: &Turns,
        work: impl FnOnce(&Archive, Vec<Recorded>) -> io::Result<Result<T>>,
    ) -> Result<T> {
        self.with_archive(|archive| {
            let done = match self.history(archive, turns)? {
                Ok(history) => work(archive, history)?,
                Err(refusal) => Err(refusal),
            };
            // A refused undo has saved the files that it looked at.
            if done.is_err() { archive.abandon().map(|()| done) } else { Ok(done) }
        })?
    }

    fn history(&self, archive: &Archive, turns: &Turns) -> io::Result<Result<Vec<Recorded>>> {
        let began = |owner| archive.marks(owner).map(|marks| marks.first().map(|mark| mark.id));
        let (own_start, mut ran) = (began(&self.owner)?, Vec::new());
        for Turn { owner, reported, .. } in &turns.all {
            let start = began(owner)?;
            // A job that never began stands where it was asked for, and owners sort by that.
            let is_later = own_start.map_or(*owner > self.owner, |own| start > Some(own));
            if is_later && !turns.as_one {
                continue;
            }
            let mut records = archive.changes(owner)?;
            let kept = records.iter().filter(|record| record.is_file()).count() as u64;
            // An archive that was deleted or has lost rows must not read as a job that changed less.
            if reported.is_some_and(|files| files != kept || start.is_none()) {
                return Ok(Err(Reason::NotFound.because(format!(
                    "The snapshots of job {owner} are damaged, or no longer in the jobs folder."
                ))));
            }
            records.extend(archive.changes(&ignored_owner_of(owner))?);
            ran.insert(ran.partition_point(|(other, _)| *other < start), (start, records));
        }
        Ok(Ok(ran.into_iter().flat_map(|(_, records)| records).collect()))
    }

    /// Whether it is the job's own, or comes along with it.
    pub(super) fn includes(&self, record: &Recorded) -> bool {
        record.job() == self.owner
            || comes_along(record.place, record.applied_by.as_deref(), &self.owner)
    }
}

/// The jobs that made these records, each once.
pub(super) fn jobs_of(records: &mut dyn Iterator<Item = &Recorded>) -> Vec<String> {
    let mut jobs: Vec<_> = records.map(Recorded::job).collect();
    jobs.dedup();
    jobs.into_iter().map(String::from).collect()
}
