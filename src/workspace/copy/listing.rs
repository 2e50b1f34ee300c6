//! A synced copy's first snapshot, made from its tree and without another look at every file.
//!
//! It has the project's stamps, so it is the project's snapshot too, and spares the next one from
//! reading what has not changed.

use super::WorkCopy;
use super::relocate::Relocation;
use super::sync::tree::{Item, Kind, Tree};
use super::sync::zone::Zone;
use crate::util::disk::is_real_dir;
use crate::util::error::At;
use crate::workspace::archive::Objects;
use crate::workspace::node::{self, Entry, Node, ObjectId};
use crate::workspace::snapshot::budget::Budget;
use crate::workspace::snapshot::names::{is_never_a_change, is_replaceable};
use crate::workspace::snapshot::{self, MAX_FILE, Snapshot};
use crate::workspace::{check_stop, is_under, join, on_disk};
use std::path::PathBuf;
use std::{fs, io};

pub struct Lister<'a, 'db> {
    pub tree: &'a Tree,
    pub relocation: &'a Relocation,
    pub objects: &'a mut Objects<'db>,
    pub stopped: &'a dyn Fn() -> bool,
}

impl Lister<'_, '_> {
    /// Files whose stamps match those in `previous` are not read.
    pub fn run(&mut self, previous: Option<ObjectId>) -> io::Result<ObjectId> {
        let mut all = Budget::new();
        let is_saved = |item: &Item| item.zone == Zone::Source && item.length <= MAX_FILE;
        self.tree.each(b"", &mut |_, item| {
            _ = is_saved(item)
                && !matches!(item.kind, Kind::Folder)
                && all.admits(item.length, true)
        });
        self.dir(b"", previous, &mut all.revised())
    }

    fn dir(
        &mut self,
        dir: &[u8],
        previous: Option<ObjectId>,
        budget: &mut Option<Budget>,
    ) -> io::Result<ObjectId> {
        let (before, tree) = (self.objects.listing(previous)?, self.tree);
        let mut entries = Vec::new();
        for item in tree.folders.get(dir).into_iter().flat_map(|folder| &folder.items) {
            let was = node::find(&before, &item.name);
            let at = || join(dir, &item.name);
            let copy = || on_disk(&self.relocation.to, &at());
            let file = || copy().symlink_metadata();
            let is_source = item.zone == Zone::Source
                && (!matches!(item.kind, Kind::Folder)
                    || tree.zone_of(&at(), item) == Zone::Source);
            let stamp = item.stamp.trusted();
            let known = was.filter(|was| was.detail == stamp && stamp != 0);
            let (node, detail) = match (&item.kind, known.filter(|it| it.node.content().is_some()))
            {
                _ if is_never_a_change(&item.name) => (Node::Ignored { stamp: 0 }, 0),
                _ if !is_source => {
                    (Node::Ignored { stamp: node::outward_stamp(&file().at(&copy())?) }, 0)
                }
                (Kind::Folder, _) => {
                    let listing = self.dir(&at(), was.and_then(Entry::listing), budget)?;
                    (Node::Dir { mode: item.mode }, listing)
                }
                _ if item.length > MAX_FILE
                    || budget.as_mut().is_some_and(|cut| !cut.admits(item.length, true)) =>
                {
                    (snapshot::unsaved(&file().at(&copy())?), 0)
                }
                (_, Some(known)) => (known.node, stamp),
                // The project's target, since the copy's may lead into the copy.
                (Kind::Link(target), None) => {
                    let original = fs::read_link(on_disk(&self.relocation.from, &at()));
                    let target = original.as_ref().unwrap_or(target).as_os_str().as_encoded_bytes();
                    (Node::Link { target: self.objects.put(target)? }, stamp)
                }
                (_, None) => {
                    if entries.len() % 16 == 0 {
                        check_stop(self.stopped)?;
                    }
                    let (path, file) = (copy(), file().at(&copy())?);
                    (snapshot::store(self.objects, &path, &file, &|| false)?, stamp)
                }
            };
            entries.push(Entry { name: item.name.clone(), node, detail });
        }
        self.objects.put_listing(&entries, previous.filter(|_| entries == before))
    }
}

/// What a snapshot of the folder `inner` would have noted for the watch on ignored files.
pub fn unsaved_places(tree: &Tree, inner: &[u8]) -> Snapshot {
    let mut found = Snapshot::default();
    tree.each(inner, &mut |dir, item| {
        let is_plain = item.zone == Zone::Source && matches!(item.kind, Kind::File(_));
        if is_plain || tree.folders[dir].zone != Zone::Source || is_never_a_change(&item.name) {
            return;
        }
        let at = join(dir, &item.name);
        let below = at[join(inner, b"").len()..].to_vec();
        if tree.zone_of(&at, item) != Zone::Source {
            found.ignored.push(below);
        } else if matches!(item.kind, Kind::Link(_)) {
            found.links.push(below);
        }
    });
    found
}

/// The ignored folders of a copy that lie outside the job's directory, and are worth watching.
pub fn ignored_around(tree: &Tree, copy: &WorkCopy) -> Vec<PathBuf> {
    let ignored = (!copy.inner.is_empty()).then(|| unsaved_places(tree, b"").ignored);
    let around = ignored.into_iter().flatten().filter(|path| !is_under(path, &copy.inner));
    let places = around.map(|path| on_disk(copy.top(), &path));
    places.filter(|place| is_real_dir(place) && !is_replaceable(place, true)).collect()
}
