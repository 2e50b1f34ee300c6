//! One job's view of one project, and the questions that its recorded changes answer.

use super::archive::{Archive, Place};
use super::{Relative, is_under, patch, relative, shown};
use crate::os;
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

impl Project {
    /// Writes the job's unified diff for the paths under `within`. Returns a warning if git was
    /// missed.
    pub fn write_diff(
        &self,
        within: &str,
        out: &mut dyn io::Write,
    ) -> io::Result<Option<&'static str>> {
        self.with_archive(|archive| {
            let (recorded, within) = (archive.changes(&self.owner)?, self.typed_path(within));
            let wanted = recorded.iter().filter(|record| is_named_by(&record.path, &within));
            let changes: Vec<_> = wanted
                .filter_map(|record| Some((&record.path[..], record.change.of_files()?)))
                .collect();
            Ok(patch::write(&mut archive.objects()?, &changes, &self.scratch, out)?.warning)
        })
    }

    /// Whether the archive still holds all the job's changed files. One that was deleted or has
    /// lost rows must not read as a job that changed less.
    pub fn is_kept(&self, files: u64) -> io::Result<bool> {
        self.with_archive(|archive| {
            let kept = archive
                .changes(&self.owner)?
                .iter()
                .filter_map(|record| record.change.of_files())
                .count();
            Ok(kept as u64 == files && !archive.marks(&self.owner)?.is_empty())
        })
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
