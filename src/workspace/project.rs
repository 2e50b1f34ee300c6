//! One job's view of one project, and the questions that its recorded changes answer.

use super::archive::{Archive, IGNORED_OWNER, Place};
use super::{Relative, is_under, relative};
use crate::os;
use crate::util::text::lossy;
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
        ignored_owner_of(&self.owner)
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

pub(super) fn ignored_owner_of(job: &str) -> String {
    format!("{job}{IGNORED_OWNER}")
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
            .any(|record| record.place == Place::Unapplied && record.is_file())
        {
            return Ok(true);
        }
    }
    Ok(false)
}
