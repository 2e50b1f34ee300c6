//! What the archive does not hold of a job's work. From a copy it is moved to a shelf, so that it
//! does not vanish with the copy.

use super::archive::{Archive, Objects, Recorded};
use super::changes::{self, Change, Changes};
use super::node::{self, Node};
use super::snapshot::{InCopy, OnStop, Scope, Walk, names};
use super::summary::Summary;
use super::{Project, Relative, Tracker, is_under, on_disk, relative};
use crate::os;
use crate::util::disk::is_real_dir;
use crate::util::error::At;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io, slice};

impl Project {
    pub fn shelf(&self) -> PathBuf {
        self.scratch.join("unsaved")
    }
}

impl Tracker {
    pub(super) fn set_aside(
        &mut self,
        archive: &Archive,
        objects: &mut Objects,
        changes: &Changes,
        summary: &mut Summary,
    ) -> io::Result<()> {
        let unsaved = |side: fn(&Change) -> Option<Node>| {
            changes
                .iter()
                .filter(move |(_, change)| !node::is_saved(side(change)))
                .map(|(path, _)| path)
        };
        summary.warn(
            "Too large or unreadable to save, so undo cannot bring back these",
            unsaved(|change| change.old),
        );
        if self.in_place() {
            summary.warn(
                "These can be undone, but were too large or slow to save as they are now, so the \
                 diff leaves them out",
                unsaved(|change| change.new.filter(|_| node::is_saved(change.old))),
            );
            return Ok(());
        }
        summary.warn(
            &format!(
                "Too large or unreadable to save, so kept in {} and left out by apply",
                self.project.shelf().display()
            ),
            unsaved(|change| change.new),
        );
        self.set_aside_around(archive, objects, summary)
    }

    /// Only once the records are safe: a later snapshot would take these files for deleted.
    pub(super) fn shelve_unsaved(&self, archive: &Archive, records: &[Recorded]) -> io::Result<()> {
        let unsaved = records.iter().filter(|record| !node::is_saved(record.change.new));
        let paths: Vec<_> = unsaved.map(|record| record.path.clone()).collect();
        if self.in_place() || paths.is_empty() || !self.is_readable()? {
            return Ok(());
        }
        archive.flush(Vec::new())?;
        shelve(&self.dir, &paths, &self.project.shelf())
    }

    /// For a subfolder, the rest of its repository was copied too.
    fn set_aside_around(
        &mut self,
        archive: &Archive,
        objects: &mut Objects,
        summary: &mut Summary,
    ) -> io::Result<()> {
        let held = archive.held(&self.project.owner)?;
        let Some((copy, before)) = held.filter(|_| !summary.is_damaged) else { return Ok(()) };
        let inner = relative(&copy, &self.dir).unwrap_or_default();
        let walk = Walk {
            objects,
            scope: Scope::Continued,
            scratch: &self.project.scratch,
            private: slice::from_ref(&self.dir),
            in_copy: self.copy.as_deref().map(|copy| InCopy { copy, dir: b"" }),
            git_failed: &self.git_failed,
            stopped: &|| false,
            on_stop: OnStop::Abort,
        };
        let after = walk.run(&copy, Some(before))?.listing;
        let mut around = changes::between(objects, before, after)?;
        let is_named = |(path, change): &(&Relative, &Change)| {
            !is_under(path, &inner)
                && !node::is_saved(change.new)
                && !names::is_never_a_change(path)
                && !names::is_cache(&on_disk(&copy, path))
        };
        summary.warn(
            "Ignored or too large, and changed in the copy's repository but outside cwd, so not kept",
            around.iter().filter(is_named).map(|(path, _)| path),
        );
        let is_file = |node: Option<Node>| node.and_then(Node::content).is_some();
        around.retain(|path, change| {
            !is_under(path, &inner)
                && node::is_saved(change.old)
                && (is_file(change.old) || is_file(change.new))
        });
        let deleted =
            around.iter().filter(|(_, change)| change.new.is_none()).map(|(path, _)| path);
        summary.warn(
            "Deleted in the copy's repository but outside cwd, so left in the project by apply",
            deleted,
        );
        around.retain(|_, change| change.new.is_some() && !node::is_dir(change.new));
        let around: Vec<_> = around.into_keys().collect();
        let shelf = self.project.shelf().join("repository");
        shelve(&copy, &around, &shelf)?;
        // The conversation's next turn may work in this copy.
        for kept in around.iter().filter(|path| !on_disk(&shelf, path).is_symlink()) {
            let _ = fs::copy(on_disk(&shelf, kept), on_disk(&copy, kept));
        }
        self.outside.retain(|file| !os::is_within(file, &copy));
        summary.warn(
            &format!(
                "Changed in the copy's repository but outside cwd, so kept in {} and left out \
                 by apply",
                shelf.display()
            ),
            &around,
        );
        Ok(())
    }
}

/// They are on the disk before the copy is removed.
fn shelve(root: &Path, paths: &[Relative], shelf: &Path) -> io::Result<()> {
    let mut written = BTreeSet::new();
    for (from, to) in paths.iter().map(|path| (on_disk(root, path), on_disk(shelf, path))) {
        if from.symlink_metadata().is_ok() {
            os::private_dir().recursive(true).create(to.parent().unwrap_or(shelf))?;
            // A folder is moved only if we may write it.
            let _ = is_real_dir(&from).then(|| os::set_mode(&from, 0o700));
            fs::rename(&from, &to).or_else(|_| fs::copy(&from, &to).map(drop)).at(&from)?;
            let is_new = |dir: &&Path| dir.starts_with(shelf.parent().unwrap_or(shelf));
            written.extend(to.ancestors().take_while(is_new).map(PathBuf::from));
        }
    }
    os::flush_all(&Vec::from_iter(written))
}
