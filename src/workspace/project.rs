//! One job's view of one project, and the questions that its recorded changes answer.

use super::archive::{Archive, Place, Recorded};
use super::track::hidden;
use super::{Relative, diff, is_under, relative, shown};
use crate::os;
use crate::util::error::{At, Reason, Result};
use crate::util::hash;
use crate::util::text::lossy;
use std::fs::File;
use std::io;
use std::path::PathBuf;

const IGNORED_OWNER: &str = "/ignored";

#[derive(Clone)]
pub struct Project {
    pub root: PathBuf,
    /// The name under which the job's snapshots and changes are kept.
    pub owner: String,
    /// The folder of all projects' archives.
    pub archives: PathBuf,
    /// A private folder for temporary files.
    pub scratch: PathBuf,
}

impl Project {
    pub(super) fn with_archive<T>(
        &self,
        work: impl FnOnce(&Archive) -> io::Result<T>,
    ) -> io::Result<T> {
        self.with_archive_until(&|| false, work)
    }

    /// The same, unless we are stopped while another holds the archive.
    pub(super) fn with_archive_until<T>(
        &self,
        stopped: &dyn Fn() -> bool,
        work: impl FnOnce(&Archive) -> io::Result<T>,
    ) -> io::Result<T> {
        Archive::with(&self.archives, &self.root, stopped, work)
    }

    /// Upkeep of the archive, for when no reply waits.
    pub fn tidy(&self) -> io::Result<()> {
        Archive::tidy(&self.archives, &self.root)
    }

    /// The name under which changes to ignored files are kept that the job's report does not list.
    pub(super) fn ignored_owner(&self) -> String {
        format!("{}{IGNORED_OWNER}", self.owner)
    }

    pub(super) fn is_unlisted(&self, record: &Recorded) -> bool {
        record.owner.ends_with(IGNORED_OWNER)
    }

    /// Runs `work`, which may end in a refusal, on the job's changes. `reported` is how many files
    /// the job changed, if it got as far as a snapshot: an archive that was deleted or has lost
    /// rows must not read as a job that changed less.
    pub(super) fn with_changes<T>(
        &self,
        reported: Option<u64>,
        work: impl FnOnce(&Archive, Vec<Recorded>) -> io::Result<Result<T>>,
    ) -> Result<T> {
        self.with_archive(|archive| {
            let records = archive.changes(&self.owner)?;
            let kept = records.iter().filter_map(|record| record.change.of_files()).count() as u64;
            let has_marks = !archive.marks(&self.owner)?.is_empty();
            if reported.is_some_and(|files| files != kept || !has_marks) {
                return Ok(Err(Reason::NotFound.because(format!(
                    "The snapshots of job {} are damaged, or no longer in the jobs folder.",
                    self.owner
                ))));
            }
            let done = work(archive, records)?;
            // A refused undo has saved the files that it looked at.
            if done.is_err() { archive.abandon().map(|()| done) } else { Ok(done) }
        })?
    }

    /// The job's unified diff for the paths under `within`. It is made for a reader at `offset` 0,
    /// and kept for the pages that follow.
    pub fn diff(&self, reported: u64, within: &str, offset: u64) -> Result<File> {
        let path = self.scratch.join(format!("diff-{:016x}", hash(within.as_bytes())));
        if offset == 0 || !path.exists() {
            self.with_changes(Some(reported), |archive, records| {
                os::replace(&path, |out| self.write_diff(archive, &records, within, out)).map(Ok)
            })?;
        }
        Ok(File::open(&path).at(&path)?)
    }

    fn write_diff(
        &self,
        archive: &Archive,
        records: &[Recorded],
        within: &str,
        out: &mut dyn io::Write,
    ) -> io::Result<()> {
        let (objects, typed) = (&mut archive.objects()?, self.typed_path(within));
        let wanted = |record: &Recorded| {
            record.change.of_files().filter(|_| is_named_by(&record.path, &typed))
        };
        let hidden = hidden::find(archive, objects, &self.owner, records)?;
        for record in records {
            let Some(change) = wanted(record) else { continue };
            match hidden.get(&shown(&record.path)) {
                Some(why) => diff::name_only(out, &record.path, why)?,
                None => diff::write(objects, &record.path, change, out)?,
            }
        }
        // A build may have rewritten thousands, so they are named only for one who asks.
        let unlisted = archive.changes(&self.ignored_owner())?;
        (unlisted.iter().filter(|record| !within.is_empty() && wanted(record).is_some()))
            .try_for_each(|record| diff::name_only(out, &record.path, hidden::IGNORED))
    }

    /// A path as a user gives it, relative or absolute. None if it is outside the project.
    pub(super) fn typed_path(&self, typed: &str) -> Option<Relative> {
        relative(&self.root, &os::plain(self.root.join(typed)))
    }

    /// Whether any of these jobs changed files in a copy that were never applied.
    pub fn has_unapplied(&self, owners: &[String]) -> io::Result<bool> {
        self.with_archive(|archive| any_unapplied(archive, owners))
    }

    /// Removes the snapshots of these jobs of the project. Traces of them stay until `tidy`.
    pub fn forget(&self, owners: &[String]) -> io::Result<()> {
        self.with_archive(|archive| {
            self.finish_journal(archive)?;
            archive.forget(owners)
        })
    }
}

/// Whether a typed path names this one, as a report shows it, or a folder above it.
pub(super) fn is_named_by(path: &[u8], typed: &Option<Relative>) -> bool {
    typed.as_ref().is_some_and(|typed| is_under(lossy(path).as_bytes(), typed))
}

pub(super) fn any_unapplied(archive: &Archive, owners: &[String]) -> io::Result<bool> {
    for owner in owners {
        if archive
            .changes(owner)?
            .iter()
            .any(|record| record.place == Place::Unapplied && record.change.of_files().is_some())
        {
            return Ok(true);
        }
    }
    Ok(false)
}
