//! A job's first snapshot in its copy.

use super::WorkCopy;
use super::listing::{self, Lister};
use super::sync::tree::Tree;
use super::turns::{Restorer, Unapplied};
use crate::workspace::archive::Archive;
use crate::workspace::node::{Entry, ObjectId};
use crate::workspace::snapshot::OnStop;
use crate::workspace::{Summary, Tracker};
use std::io;

impl Tracker {
    /// For a copy that holds just what its `tree` says.
    pub(super) fn begin_synced(
        &self,
        copy: &WorkCopy,
        tree: &Tree,
        stopped: &dyn Fn() -> bool,
    ) -> io::Result<()> {
        self.note_beginning()?;
        self.watch(&listing::unsaved_places(tree, &copy.inner), stopped)?;
        let top = tree.repositories.iter().find(|repository| repository.at.is_empty());
        self.project.with_archive_until(stopped, |archive| {
            let listing = self.list(archive, copy, tree, stopped)?;
            archive.add_mark(&self.project.owner, listing, top.map_or("", |top| &top.refs.head))
        })
    }

    /// Without a `tree`, the copy is as the last turn left it. Returns warnings.
    pub(super) fn begin_follow_up(
        &self,
        archive: &Archive,
        copy: &WorkCopy,
        tree: Option<&Tree>,
        unapplied: &Unapplied,
        stopped: &dyn Fn() -> bool,
    ) -> io::Result<Vec<String>> {
        let mut said = Summary::default();
        let (now, start) = match (tree, &unapplied.last) {
            (Some(tree), last) => {
                let now = self.list(archive, copy, tree, stopped)?;
                let objects = &mut archive.objects()?;
                let edited = unapplied.edited_since(objects, now)?;
                said.warn(
                    "An earlier turn's unapplied work is in these, and the project's have been edited \
                     since. The copy lacks those edits, so test again after apply",
                    &edited,
                );
                // The project's other files may depend on those edits.
                match last.as_ref().filter(|_| !edited.is_empty()) {
                    Some(last) => (now, last.result),
                    None => (now, unapplied.on_top_of(objects, now)?),
                }
            }
            (None, Some(last)) => {
                // So each turn is told of what apply will leave out, whichever turn changed it.
                if let Some((top, around)) = archive.held(&last.owner)? {
                    archive.hold(&self.project.owner, &top, around)?;
                }
                (self.walk(archive, Some(last.end), OnStop::Abort, stopped)?.listing, last.result)
            }
            (None, None) => return Err(io::Error::other("it was applied just now; call again")),
        };
        let (objects, relocation) = (&mut archive.objects()?, &copy.relocation);
        Restorer { objects, relocation, inner: &copy.inner, stopped }.run(unapplied, now, start)?;
        self.begin(archive, Some(start), stopped).map(|()| said.warnings)
    }

    /// The snapshot of the job's directory.
    fn list(
        &self,
        archive: &Archive,
        copy: &WorkCopy,
        tree: &Tree,
        stopped: &dyn Fn() -> bool,
    ) -> io::Result<ObjectId> {
        let (objects, relocation) = (&mut archive.objects()?, &copy.relocation);
        let whole =
            Lister { tree, relocation, objects, stopped }.run(archive.latest(&relocation.from)?)?;
        archive.set_latest(&relocation.from, whole)?;
        if copy.inner.is_empty() {
            return Ok(whole);
        }
        archive.hold(&self.project.owner, copy.top(), whole)?;
        let listing = objects.nearest(whole, &copy.inner)?.as_ref().and_then(Entry::listing);
        listing.ok_or_else(|| {
            io::Error::other(format!("{} cannot be read", self.project.root.display()))
        })
    }
}
