//! One job's view of one project, and the questions that its recorded changes answer.

use super::archive::{Archive, Place};
use super::{Relative, is_under, patch, relative, shown};
use crate::os;
use crate::util::error::{At, Reason, Result};
use crate::util::hash;
use std::fs::File;
use std::io;
use std::path::PathBuf;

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

pub struct Diff {
    pub file: File,
    /// Set if git was missed.
    pub warning: Option<&'static str>,
}

impl Project {
    pub(super) fn with_archive<T>(
        &self,
        work: impl FnOnce(&Archive) -> io::Result<T>,
    ) -> io::Result<T> {
        Archive::with(&self.archives, &self.root, work)
    }

    /// The same for `work` on a job's changes, which may end in a refusal. `reported` is how many
    /// files the job changed, if it got as far as a snapshot: an archive that was deleted or has
    /// lost rows must not read as a job that changed less.
    pub(super) fn with_changes<T>(
        &self,
        reported: Option<u64>,
        work: impl FnOnce(&Archive) -> io::Result<Result<T>>,
    ) -> Result<T> {
        self.with_archive(|archive| match reported {
            Some(files) if !self.is_kept(archive, files)? => {
                Ok(Err(Reason::NotFound.because(format!(
                    "The snapshots of job {} are damaged, or no longer in the jobs folder.",
                    self.owner
                ))))
            }
            _ => work(archive),
        })?
    }

    fn is_kept(&self, archive: &Archive, files: u64) -> io::Result<bool> {
        let records = archive.changes(&self.owner)?;
        let kept = records.iter().filter_map(|record| record.change.of_files()).count();
        Ok(kept as u64 == files && !archive.marks(&self.owner)?.is_empty())
    }

    /// The job's unified diff for the paths under `within`. It is made for a reader at `offset` 0,
    /// and kept for the pages that follow.
    pub fn diff(&self, reported: u64, within: &str, offset: u64) -> Result<Diff> {
        let path = self.scratch.join(format!("diff-{:016x}", hash(within.as_bytes())));
        self.with_changes(Some(reported), |archive| {
            let mut warning = None;
            if offset == 0 || !path.exists() {
                os::write_whole(&path, |out| {
                    warning = self.write_diff(archive, within, out)?.warning;
                    Ok(())
                })?;
            }
            Ok(Ok(Diff { file: File::open(&path).at(&path)?, warning }))
        })
    }

    fn write_diff(
        &self,
        archive: &Archive,
        within: &str,
        out: &mut dyn io::Write,
    ) -> io::Result<patch::Patched> {
        let (recorded, within) = (archive.changes(&self.owner)?, self.typed_path(within));
        let wanted = recorded.iter().filter(|record| is_named_by(&record.path, &within));
        let changes: Vec<_> = wanted
            .filter_map(|record| Some((&record.path[..], record.change.of_files()?)))
            .collect();
        patch::write(&mut archive.objects()?, &changes, &self.scratch, out)
    }

    /// A path as a user gives it, relative or absolute. None if it is outside the project.
    pub(super) fn typed_path(&self, typed: &str) -> Option<Relative> {
        relative(&self.root, &os::plain(self.root.join(typed)))
    }

    /// Whether any of these jobs changed files in a copy that were never applied.
    pub fn has_unapplied(&self, owners: &[String]) -> io::Result<bool> {
        self.with_archive(|archive| any_unapplied(archive, owners))
    }

    /// Removes the snapshots of these jobs of the project.
    pub fn forget(&self, owners: &[String]) -> io::Result<()> {
        self.with_archive(|archive| {
            self.finish_journal(archive)?;
            archive.forget(owners)
        })
    }
}

/// Whether a typed path names this one, as a report shows it, or a folder above it.
pub(super) fn is_named_by(path: &[u8], typed: &Option<Relative>) -> bool {
    typed.as_ref().is_some_and(|typed| is_under(shown(path).as_bytes(), typed))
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
