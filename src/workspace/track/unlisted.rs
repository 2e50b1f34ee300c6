//! What changed outside a job's snapshots. An ignored file that agy's tools wrote joins the job's
//! list of changes. The rest is recorded apart and named in one warning, however much it is.

use super::databases;
use super::in_brief;
use super::watch::{Files, Kind, MAX_WATCHED, Scan, Seen, Watched, is_further};
use crate::util::text::some_of;
use crate::workspace::archive::{Objects, Origin};
use crate::workspace::changes::{Change, Changes};
use crate::workspace::node::{self, Node, ObjectId};
use crate::workspace::snapshot::{self, names};
use crate::workspace::{Relative, Tracker, ancestors, last_name, on_disk, shown, with_ancestors};
use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::Path;

/// An old side that is not held. Any stamp but 0, which is a folder's, makes it a file.
const LOST: Node = Node::Unsaved { stamp: 1 };

#[derive(Default)]
pub struct Unlisted {
    /// Ignored files and folders that were there before, and were deleted or rewritten.
    pub changes: BTreeMap<Relative, (Change, Origin)>,
    /// New files that are ignored, or that the check built.
    pub made: BTreeSet<Relative>,
    /// Files outside the project.
    pub further: BTreeSet<Relative>,
    crowded: Vec<Relative>,
}

impl Tracker {
    /// Moves the ignored paths out of `changes`, and those that agy's tools wrote in. `first` and
    /// `last` are the snapshots between which they were found.
    pub(in crate::workspace) fn sort_out_ignored(
        &self,
        objects: &mut Objects,
        before: &Watched,
        changes: &mut Changes,
        [first, last]: [ObjectId; 2],
    ) -> io::Result<Unlisted> {
        let mut unlisted = Unlisted::default();
        let mut tops: Vec<_> = before.tops().cloned().collect();
        for (path, change) in std::mem::take(changes) {
            let is_ignored = node::is_ignored(change.old) || node::is_ignored(change.new);
            if change.old.is_some_and(|_| self.is_lost_unseen(&path, change, before)) {
                unlisted.lose(path);
            } else if !self.in_place() && change.old.is_none() && last_name(&path) == b".git" {
                unlisted.made.insert(path);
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
        let rules_changed = changes.keys().any(|path| last_name(path) == b".gitignore");
        self.compare(objects, before, &now, rules_changed, &mut unlisted)?;
        self.complete_databases(objects, before, &now, changes, &mut unlisted)?;
        let moved = self.moved_away(objects, changes, &unlisted)?;
        for path in self.named.iter().chain(&moved) {
            if !changes.contains_key(path) {
                self.list_written(objects, path, before, [first, last], changes, &mut unlisted)?;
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
        rules_changed: bool,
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
            // A copy is cleared, so there even a new dependency or repository may be lost work.
            let is_work = !self.in_place()
                && !is_further(path)
                && matches!(is.kind, Kind::Replaceable | Kind::Closed)
                && (rules_changed || !names::is_cache(&on_disk(&self.dir, path)));
            if is.has_content() || is.kind == Kind::Crowded || is_work {
                let list =
                    if is_further(path) { &mut unlisted.further } else { &mut unlisted.made };
                list.insert(path.clone());
            }
        }
        Ok(())
    }

    /// Where a database or its log changed, records both, with the database's origin.
    fn complete_databases(
        &self,
        objects: &mut Objects,
        before: &Watched,
        now: &Files,
        listed: &Changes,
        unlisted: &mut Unlisted,
    ) -> io::Result<()> {
        let watched = before.files.keys().chain(now.keys()).filter(|path| !is_further(path));
        let logs = watched.chain(listed.keys());
        for database in logs.filter_map(|log| databases::of_log(log)).collect::<BTreeSet<_>>() {
            let (family, file) = (databases::family(database), on_disk(&self.dir, database));
            if databases::is_other_file(&file) {
                continue;
            }
            let changed = |path: &Relative| {
                unlisted.changes.contains_key(path)
                    || unlisted.made.contains(path)
                    || listed.contains_key(path)
            };
            let is_watched = before.files.get(database).is_some_and(Seen::has_content);
            let origin = match (unlisted.changes.get(database), listed.get(database)) {
                (Some((_, origin)), _) => *origin,
                (_, Some(Change { old: Some(_), .. })) => Origin::Unknown,
                _ if is_watched || file.exists() => Origin::Live,
                _ => continue,
            };
            let is_changed = family.iter().any(changed);
            unlisted.changes.remove(&databases::index(database));
            unlisted.made.remove(&databases::index(database));
            let is_seen =
                |path: &Relative| before.files.contains_key(path) || now.contains_key(path);
            let is_older = is_watched || !now.contains_key(database);
            for path in family.into_iter().filter(|path| is_changed && is_older && is_seen(path)) {
                let old =
                    before.files.get(&path).map(|was| old_node(objects, was, before.bytes(was)?));
                let file = on_disk(&self.dir, &path).symlink_metadata().ok();
                let change =
                    Change { old: old.transpose()?, new: file.as_ref().map(snapshot::unsaved) };
                unlisted.made.remove(&path);
                unlisted.changes.insert(path, (change, origin));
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
            let old = Some(old_node(objects, was, None)?);
            return Ok(Some((Change { old, new }, Origin::Unknown)));
        };
        let start = file.as_ref().and_then(|file| snapshot::start_of(&path, file, bytes.len() + 1));
        let same_kind = is.is_some_and(|is| is.kind == was.kind);
        if same_kind && start.as_ref() == Some(&bytes) && is.is_some_and(|is| is.mode == was.mode) {
            return Ok(None);
        }
        let grew =
            start.is_some_and(|start| start.len() > bytes.len() && start.starts_with(&bytes));
        let is_live = same_kind && was.kind == Kind::File && (grew || !is_text(&bytes));
        let old = Some(old_node(objects, was, Some(bytes))?);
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
        if !(node::is_ignored(node_in(last, path)?) || before.nearest(path).is_some()) {
            return Ok(());
        }
        let mut was_absent = |path| match before.nearest(path) {
            Some((found, seen)) => Ok(found != path && seen.kind == Kind::Dir),
            None => node_in(first, path).map(|node| node.is_none()),
        };
        let mut made = Vec::new();
        for path in with_ancestors(path) {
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

/// What a watched path was, given the `bytes` that are held of it.
fn old_node(objects: &mut Objects, was: &Seen, bytes: Option<Vec<u8>>) -> io::Result<Node> {
    Ok(match (was.kind, bytes) {
        (Kind::Dir, _) => Node::Dir { mode: was.mode },
        (_, None) => LOST,
        (Kind::Link, Some(bytes)) => Node::Link { target: objects.put(&bytes)? },
        (_, Some(bytes)) => Node::File { content: objects.put(&bytes)?, mode: was.mode },
    })
}

/// PowerShell saves text as UTF-16, which has NULs as a binary file has.
fn is_text(bytes: &[u8]) -> bool {
    !bytes.contains(&0) || bytes.starts_with(b"\xff\xfe")
}

impl Unlisted {
    fn lose(&mut self, path: Relative) {
        self.changes.insert(path, (Change { old: Some(LOST), new: None }, Origin::Unknown));
    }

    pub fn has_further(&self, file: &Path) -> bool {
        self.further.contains(file.as_os_str().as_encoded_bytes())
    }

    pub fn warnings(&self, in_place: bool) -> Vec<String> {
        let changed = |wanted: Option<Origin>| {
            // A database stands for its logs.
            let is_log =
                |path| databases::of_log(path).is_some_and(|of| self.changes.contains_key(of));
            let files = (self.changes.iter())
                .filter(|(path, (change, _))| change.of_files().is_some() && !is_log(path));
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
            // The copy names its own.
            false => String::new(),
        };
        let crowded =
            format!("Past the limit of {MAX_WATCHED} files, so changes in these folders go unseen");
        [
            (!ignored.is_empty())
                .then(|| format!("These changed too, and are not in the diff.{ignored}")),
            Some(sentences(&[(
                "Changed outside the project's files while the job ran, which its undo cannot restore",
                in_brief(&self.further),
            )])),
            Some(sentences(&[(&crowded, some_of(self.crowded.iter().map(|path| shown(path))))])),
        ]
        .into_iter()
        .flatten()
        .filter(|warning| !warning.is_empty())
        .map(|warning| warning.trim_start().into())
        .collect()
    }
}
