//! What changed outside a job's snapshots. An ignored file that agy's tools wrote joins the job's
//! list of changes. The rest is recorded apart and named in one warning, however much it is.

use super::watch::{Files, Kind, MAX_WATCHED, Scan, Seen, Watched, is_further};
use crate::os;
use crate::util::text::some_of;
use crate::workspace::archive::{Objects, Origin};
use crate::workspace::changes::{Change, Changes};
use crate::workspace::node::{self, Node, ObjectId};
use crate::workspace::snapshot::{self, MAX_FILE, names};
use crate::workspace::{Relative, Tracker, ancestors, is_under, last_name, on_disk, shown};
use std::collections::{BTreeMap, BTreeSet};
use std::fs::Metadata;
use std::io::{self, Read};
use std::path::Path;

/// A change whose old side is not held.
const LOST: Option<Node> = Some(Node::Unsaved { stamp: 1 });

#[derive(Default)]
pub struct Unlisted {
    /// Ignored files and folders that were there before, and were deleted or rewritten.
    pub changes: BTreeMap<Relative, (Change, Origin)>,
    /// New files that are ignored, or that the check built.
    pub made: BTreeSet<Relative>,
    /// Files in the further directories.
    pub further: BTreeSet<Relative>,
    crowded: Vec<Relative>,
}

impl Tracker {
    /// Moves the ignored paths out of `changes`, and those that agy's tools wrote in. `first` and
    /// `last` are the snapshots between which they were found.
    pub(in crate::workspace) fn sort_out_ignored(
        &self,
        objects: &mut Objects,
        changes: &mut Changes,
        [first, last]: [ObjectId; 2],
    ) -> io::Result<Unlisted> {
        let (before, mut unlisted) = (Watched::open(&self.watch_file())?, Unlisted::default());
        let mut tops: Vec<_> = before.tops().cloned().collect();
        for (path, change) in std::mem::take(changes) {
            let is_ignored = node::is_ignored(change.old) || node::is_ignored(change.new);
            if change.old.is_some_and(|_| self.is_lost_unseen(&path, change, &before)) {
                unlisted.lose(path);
            } else if names::is_never_a_change(&path) || node::is_ignored(change.old) {
                continue;
            } else if !is_ignored {
                changes.insert(path, change);
            } else if change.old.is_none() {
                tops.push(path);
            } else {
                // It was deleted in one turn and made again, now ignored, in a later one.
                let new = self.store(objects, &path)?;
                changes.insert(path, Change { new, ..change });
            }
        }
        changes.retain(|_, change| change.old != change.new);
        let scan = Scan { root: &self.dir, private: &self.private, stopped: &|| false };
        let now = scan.run(&tops, &before.files)?;
        self.compare(objects, &before, &now, &mut unlisted)?;
        for path in &self.named {
            if !changes.contains_key(path) {
                self.list_written(objects, path, &before, [first, last], changes, &mut unlisted)?;
            }
        }
        Ok(unlisted)
    }

    /// Whether a snapshot shows the change of an ignored path that nothing else knows of.
    fn is_lost_unseen(&self, path: &[u8], change: Change, before: &Watched) -> bool {
        let (name, on_disk) = (last_name(path), on_disk(&self.dir, path));
        match change.old {
            Some(Node::Ignored { stamp: 0 }) if change.new.is_none() => {
                names::is_version_control(name) || self.private.contains(&on_disk)
            }
            Some(Node::Ignored { stamp: 1.. }) => {
                !before.files.contains_key(path) && !names::is_replaceable(&on_disk, false)
            }
            _ => false,
        }
    }

    fn store(&self, objects: &mut Objects, path: &[u8]) -> io::Result<Option<Node>> {
        let path = on_disk(&self.dir, path);
        let file = path.symlink_metadata().ok();
        file.map(|file| snapshot::store(objects, &path, &file, &|| false)).transpose()
    }

    fn compare(
        &self,
        objects: &mut Objects,
        before: &Watched,
        now: &Files,
        unlisted: &mut Unlisted,
    ) -> io::Result<()> {
        for (path, was) in &before.files {
            let is = now.get(path);
            unlisted.crowded.extend((was.kind == Kind::Crowded).then(|| path.clone()));
            // What is inside a folder that can no longer be read is unknown, not deleted.
            let closed = |dir| now.get(dir).is_some_and(|dir: &Seen| dir.kind == Kind::Closed);
            if was.kind == Kind::Replaceable
                || is.is_some_and(|is| was.is_still(is))
                || (is.is_none() && ancestors(path).any(closed))
            {
                continue;
            } else if is_further(path) {
                unlisted.further.extend((was.kind != Kind::Dir).then(|| path.clone()));
            } else if is.is_some_and(|is| is.kind == Kind::Closed) {
                unlisted.lose(path.clone());
            } else if let Some(change) = self.difference(objects, before, path, was, is)? {
                unlisted.changes.insert(path.clone(), change);
            }
        }
        for (path, is) in now.iter().filter(|(path, _)| !before.files.contains_key(*path)) {
            if is.has_content() || is.kind == Kind::Crowded {
                let list =
                    if is_further(path) { &mut unlisted.further } else { &mut unlisted.made };
                list.insert(path.clone());
            }
        }
        Ok(())
    }

    /// The new side is known by its stamp alone, since most such files are build output. Undo
    /// saves it before it replaces it.
    fn difference(
        &self,
        objects: &mut Objects,
        before: &Watched,
        path: &[u8],
        was: &Seen,
        is: Option<&Seen>,
    ) -> io::Result<Option<(Change, Origin)>> {
        let path = on_disk(&self.dir, path);
        let file = is.and_then(|_| path.symlink_metadata().ok());
        let new = file.as_ref().map(|file| match is {
            Some(is) if file.is_dir() => Node::Dir { mode: is.mode },
            _ => snapshot::unsaved(file),
        });
        let Some(bytes) = before.bytes(was)? else {
            let old = if was.kind == Kind::Dir { Some(Node::Dir { mode: was.mode }) } else { LOST };
            return Ok(Some((Change { old, new }, Origin::Unknown)));
        };
        let start = file.as_ref().and_then(|file| start_of(&path, file, bytes.len() + 1));
        let same_kind = is.is_some_and(|is| is.kind == was.kind);
        if same_kind && start.as_ref() == Some(&bytes) && is.is_some_and(|is| is.mode == was.mode) {
            return Ok(None);
        }
        let grew =
            start.is_some_and(|start| start.len() > bytes.len() && start.starts_with(&bytes));
        let is_live = same_kind && was.kind == Kind::File && (grew || !is_text(&bytes));
        let content = objects.put(&bytes)?;
        let old = Some(match was.kind {
            Kind::Link => Node::Link { target: content },
            _ => Node::File { content, mode: was.mode },
        });
        Ok(Some((Change { old, new }, if is_live { Origin::Live } else { Origin::Unknown })))
    }

    /// Lists the change of a path that agy's tools wrote, if it is ignored and we know what it was.
    fn list_written(
        &self,
        objects: &mut Objects,
        path: &Relative,
        before: &Watched,
        [first, last]: [ObjectId; 2],
        changes: &mut Changes,
        unlisted: &mut Unlisted,
    ) -> io::Result<()> {
        let mut node_in =
            |listing, path| io::Result::Ok(objects.nearest(listing, path)?.map(|entry| entry.node));
        let is_litter = names::is_litter(last_name(path));
        if is_litter || !(node::is_ignored(node_in(last, path)?) || before.nearest(path).is_some())
        {
            return Ok(());
        }
        let mut was_absent = |path| match before.nearest(path) {
            Some((found, seen)) => Ok(found != path && seen.kind == Kind::Dir),
            None => node_in(first, path).map(|node| node.is_none()),
        };
        let mut made = Vec::new();
        for path in ancestors(path).chain([&path[..]]) {
            made.extend((was_absent(path)? && !changes.contains_key(path)).then_some(path));
        }
        let old = match unlisted.changes.get(path) {
            Some((change, _)) if node::is_saved(change.old) => change.old,
            None if made.last() == Some(&&path[..]) && !names::is_never_a_change(path) => None,
            _ => {
                let is_watched = before.files.get(path).is_some_and(Seen::has_content);
                if !is_watched {
                    unlisted.lose(path.clone());
                }
                return Ok(());
            }
        };
        unlisted.changes.remove(path);
        unlisted.made.remove(path);
        made.retain(|dir| dir != path);
        for (at, old) in made.into_iter().map(|dir| (dir, None)).chain([(&path[..], old)]) {
            let change = Change { old, new: self.store(objects, at)? };
            changes.extend((change.old != change.new).then(|| (at.into(), change)));
        }
        Ok(())
    }
}

/// At most `length` bytes of a file, or a link's target.
fn start_of(path: &Path, file: &Metadata, length: usize) -> Option<Vec<u8>> {
    if file.is_symlink() {
        return snapshot::read(path, file, MAX_FILE);
    }
    let mut start = Vec::new();
    snapshot::open(path, file, u64::MAX)?.take(length as u64).read_to_end(&mut start).ok()?;
    Some(start)
}

/// PowerShell saves text as UTF-16, which has NULs as a binary file has.
fn is_text(bytes: &[u8]) -> bool {
    !bytes.contains(&0) || bytes.starts_with(b"\xff\xfe")
}

impl Unlisted {
    fn lose(&mut self, path: Relative) {
        self.changes.insert(path, (Change { old: LOST, new: None }, Origin::Unknown));
    }

    pub fn has_further(&self, file: &Path) -> bool {
        self.further.iter().any(|path| os::path_from_bytes(path) == file)
    }

    pub fn warnings(&self, in_place: bool) -> Vec<String> {
        let changed = |wanted: Option<Origin>| {
            let files = self.changes.iter().filter(|(_, (change, _))| change.of_files().is_some());
            let fate =
                |(change, origin): &(Change, Origin)| node::is_saved(change.old).then_some(*origin);
            in_brief(files.filter(|(_, found)| fate(found) == wanted).map(|(path, _)| path))
        };
        let sentences = |parts: &[(&str, String)]| {
            let parts = parts.iter().filter(|(_, names)| !names.is_empty());
            parts.map(|(what, names)| format!(" {what}: {names}.")).collect::<String>()
        };
        let made = in_brief(&self.made);
        let ignored = match in_place {
            true => sentences(&[
                ("Undo with all: true restores", changed(Some(Origin::Unknown))),
                ("Undo restores only if named in paths", changed(Some(Origin::Live))),
                ("Not saved, and cannot be restored", changed(None)),
                ("New, and left by undo", made),
            ]),
            false => sentences(&[(
                "In the copy only, and not part of the result",
                in_brief(self.changes.keys().chain(&self.made)),
            )]),
        };
        let crowded =
            format!("Past the limit of {MAX_WATCHED} files, so changes in them go unseen");
        [
            (!ignored.is_empty()).then(|| format!("Ignored or built files changed.{ignored}")),
            Some(sentences(&[(
                "Changed in add_dirs, which undo cannot restore",
                in_brief(&self.further),
            )])),
            Some(sentences(&[(&crowded, in_brief(&self.crowded))])),
        ]
        .into_iter()
        .flatten()
        .filter(|warning| !warning.is_empty())
        .map(|warning| warning.trim_start().into())
        .collect()
    }
}

/// A few names for any number of paths. Many files of one type in one folder become one name, and
/// the rare ones come first, since they are the likeliest to matter.
pub fn in_brief<'a>(paths: impl IntoIterator<Item = &'a Relative>) -> String {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for path in paths {
        let top = ancestors(path).find(|dir| !dir.is_empty()).unwrap_or_default();
        let name = last_name(path);
        let ending = name.iter().rposition(|&byte| byte == b'.').map_or(&[][..], |at| &name[at..]);
        groups.entry((top, ending)).or_default().push(path);
    }
    let mut groups: Vec<_> = groups.into_iter().collect();
    groups.sort_by_key(|(_, paths)| paths.len());
    some_of(groups.iter().flat_map(|((_, ending), paths)| {
        if paths.len() <= 3 {
            return paths.iter().map(|path| shown(path)).collect();
        }
        let holds_all = |dir: &&[u8]| paths.iter().all(|path| is_under(path, dir));
        let dir =
            ancestors(paths[0]).rev().find(holds_all).map(|dir| format!(" in {}", shown(dir)));
        let kind = if ending.is_empty() { String::new() } else { format!("{} ", shown(ending)) };
        vec![format!("{} {kind}files{}", paths.len(), dir.unwrap_or_default())]
    }))
}
