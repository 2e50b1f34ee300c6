//! Putting a conversation's unapplied work into the copy in which its next turn runs.

use super::relocate::Relocation;
use super::sync::links::{self, Target};
use super::sync::zone::Zone;
use crate::os;
use crate::util::disk::{is_real_dir, remove_all};
use crate::util::error::At;
use crate::util::sort_by;
use crate::workspace::archive::{Archive, Note, Objects, Place};
use crate::workspace::changes::{self, Change, Changes};
use crate::workspace::node::{self, Node, ObjectId};
use crate::workspace::snapshot::MAX_FILE;
use crate::workspace::track::hidden;
use crate::workspace::{Relative, ancestors, check_stop, join, on_disk, parent, shown, writer};
use std::collections::HashSet;
use std::io;
use std::path::Path;

/// What earlier turns did that the project does not have.
#[derive(Default)]
pub struct Unapplied {
    /// The turn whose copy holds just that, if there is any source among it.
    pub last: Option<LastTurn>,
    source: Changes,
    /// The ignored files that agy wrote, and their folders.
    ignored: Changes,
}

pub struct LastTurn {
    pub owner: String,
    /// Its last snapshot.
    pub end: ObjectId,
    /// Its start with its changes made. What a check built is not in it, since the project never
    /// gets that.
    pub result: ObjectId,
}

impl Unapplied {
    /// The `heir` is told to hide what the last of the `turns` hid.
    pub fn find(archive: &Archive, heir: &str, turns: &[String]) -> io::Result<Unapplied> {
        let (objects, mut in_order) = (&mut archive.objects()?, Vec::new());
        for owner in turns {
            let marks = archive.marks(owner)?;
            let ends = marks.first().zip(marks.last());
            in_order
                .extend(ends.map(|(first, last)| (first.id, owner, first.listing, last.listing)));
        }
        sort_by(&mut in_order, |&(id, ..)| id);
        let (mut found, mut is_taken_apart, mut last) = (Unapplied::default(), false, None);
        for (_, owner, start, end) in in_order {
            let records = archive.changes(owner)?;
            let mut hidden = hidden::find(archive, objects, owner, &records)?;
            let (mut own, mut place) = (Changes::new(), None);
            for record in records {
                let is_ignored = hidden.get(&shown(&record.path)) == Some(&hidden::IGNORED);
                let pending = if is_ignored { &mut found.ignored } else { &mut found.source };
                if record.place == Place::Unapplied {
                    pending.entry(record.path.clone()).or_insert(record.change).new =
                        record.change.new;
                } else {
                    pending.remove(&record.path);
                }
                if !is_ignored && record.change.of_files().is_some() {
                    let is_pending = record.place == Place::Unapplied;
                    is_taken_apart |= record.place == Place::Undone
                        || place.replace(is_pending) == Some(!is_pending);
                }
                own.extend((!is_ignored).then_some((record.path, record.change)));
            }
            hidden.retain(|_, why| *why != hidden::IGNORED);
            last = Some((owner, start, end, own, hidden));
        }
        found.source.retain(|_, change| change.old != change.new);
        if found.source.values().all(|change| change.of_files().is_none()) {
            found.source.clear();
        } else if let Some((owner, start, end, own, hidden)) = last {
            archive.set_note(heir, Note::Hidden, &Vec::from_iter(hidden.into_keys()))?;
            let result = changes::make_in(objects, &[], Some(start), &own)?;
            found.last = (!is_taken_apart).then(|| LastTurn { owner: owner.clone(), end, result });
        }
        Ok(found)
    }

    pub fn is_empty(&self) -> bool {
        self.source.is_empty() && self.ignored.is_empty()
    }

    /// The unapplied files that have been edited in the project too, which is as `now` says.
    pub fn edited_since(&self, objects: &mut Objects, now: ObjectId) -> io::Result<Vec<Relative>> {
        let mut edited = Vec::new();
        for (path, Change { old, new }) in &self.source {
            let is = objects.nearest(now, path)?.and_then(|entry| entry.node.content());
            let is_known = [old, new].iter().any(|side| side.and_then(Node::content) == is);
            edited.extend((is.is_some() && !is_known).then(|| path.clone()));
        }
        Ok(edited)
    }

    /// The snapshot `now` of the project, with the unapplied source in it.
    pub fn on_top_of(&self, objects: &mut Objects, now: ObjectId) -> io::Result<ObjectId> {
        let mut changes = self.source.clone();
        for (path, _) in self.source.iter().filter(|(_, change)| change.new.is_some()) {
            for dir in ancestors(path) {
                let was = objects.nearest(now, dir)?.map(|entry| entry.node);
                if !node::is_dir(was) {
                    let new = Some(Node::Dir { mode: 0o755 });
                    changes.entry(dir.into()).or_insert(Change { old: was, new });
                }
            }
        }
        changes::make_in(objects, &[], Some(now), &changes)
    }
}

pub struct Restorer<'a, 'db> {
    pub objects: &'a mut Objects<'db>,
    pub relocation: &'a Relocation,
    /// The job's directory below the copy's top.
    pub inner: &'a [u8],
    pub stopped: &'a dyn Fn() -> bool,
}

impl Restorer<'_, '_> {
    /// Takes the job's directory from the snapshot `now` to `result`, and adds the ignored files.
    pub fn run(
        &mut self,
        unapplied: &Unapplied,
        now: ObjectId,
        result: ObjectId,
    ) -> io::Result<()> {
        let mut passed_over = HashSet::new();
        for (path, change) in changes::between(self.objects, now, result)? {
            // What is ignored or unsaved stays, unless an earlier turn has source in its place.
            let is_ours =
                node::is_saved(change.new) && (node::is_saved(change.old) || change.new.is_some());
            if is_ours && !ancestors(&path).any(|dir| passed_over.contains(dir)) {
                self.write(&path, change.new, false)?;
            } else {
                passed_over.insert(path);
            }
        }
        for (path, &Change { new, .. }) in
            unapplied.ignored.iter().filter(|(_, it)| !node::is_dir(it.new))
        {
            self.write(path, new, true)?;
        }
        Ok(())
    }

    fn write(&mut self, path: &[u8], new: Option<Node>, is_ignored: bool) -> io::Result<()> {
        check_stop(self.stopped)?;
        let root = on_disk(&self.relocation.to, self.inner);
        for dir in ancestors(path).map(|dir| on_disk(&root, dir)) {
            if new.is_some() && dir.symlink_metadata().is_err() {
                os::private_dir().create(&dir).at(&dir)?;
            } else if !is_real_dir(&dir) {
                return Ok(());
            }
        }
        let (holder, place) = (on_disk(&root, parent(path)), on_disk(&root, path));
        let mode = os::mode(&holder.metadata().at(&holder)?);
        os::set_mode(&holder, mode | 0o700)?;
        if !(node::is_dir(new) && is_real_dir(&place)) {
            remove_all(&place)?;
        }
        new.map(|new| self.make(path, new, &place, is_ignored).at(&place)).transpose()?;
        os::set_mode(&holder, mode)
    }

    fn make(&mut self, path: &[u8], node: Node, place: &Path, is_ignored: bool) -> io::Result<()> {
        match node {
            Node::Dir { mode } => {
                os::private_dir().recursive(true).create(place)?;
                os::set_mode(place, mode)
            }
            Node::Link { target } => {
                let target = os::path_from_bytes(&self.objects.get(target)?);
                let at = join(self.inner, path);
                match links::judge(self.relocation, &at, &target, Zone::Source) {
                    Target::Path(target) => os::symlink(target, place, place),
                    _ => os::symlink(target, place, place),
                }
            }
            _ => {
                let node =
                    if is_ignored { relocated(self.objects, node, self.relocation)? } else { node };
                writer::make(self.objects, node, place, None).map(drop)
            }
        }
    }
}

/// A text file or a link with the path replaced. Anything else stays as it is.
pub fn relocated(objects: &mut Objects, node: Node, relocation: &Relocation) -> io::Result<Node> {
    let Some(content) = node.content() else { return Ok(node) };
    let text = objects.get_up_to(content, MAX_FILE)?.filter(|text| !text.contains(&0));
    let Some(moved) = text.and_then(|text| relocation.apply(&text)) else { return Ok(node) };
    let content = objects.put(&moved)?;
    Ok(match node {
        Node::File { mode, .. } => Node::File { content, mode },
        _ => Node::Link { target: content },
    })
}
