//! The changes that a diff names but never shows, since they may hold an ignored file's secrets.

use super::watch::Watched;
use crate::util::hash;
use crate::workspace::archive::{Archive, Note, Objects, Origin, Recorded};
use crate::workspace::node::ObjectId;
use crate::workspace::{Tracker, node, shown};
use std::collections::{BTreeMap, HashSet};
use std::io;

pub const IGNORED: &str = "ignored, so it is not shown";
const TAKEN: &str = "from an ignored or unsaved place, so it is not shown";

/// Why each hidden path is not shown.
pub type Hidden = BTreeMap<String, &'static str>;

/// `records` are the changes of `owner`.
pub fn find(
    archive: &Archive,
    objects: &mut Objects,
    owner: &str,
    records: &[Recorded],
) -> io::Result<Hidden> {
    let (noted, marks) = (archive.note(owner, Note::Hidden)?, archive.marks(owner)?);
    let mut hidden: Hidden = noted.into_iter().flatten().map(|path| (path, TAKEN)).collect();
    for record in records {
        hidden.extend((record.origin == Origin::Moved).then(|| (shown(&record.path), TAKEN)));
        for mark in [marks.first(), marks.last()].into_iter().flatten() {
            let node = objects.nearest(mark.listing, &record.path)?.map(|entry| entry.node);
            hidden.extend(node::is_ignored(node).then(|| (shown(&record.path), IGNORED)));
        }
    }
    Ok(hidden)
}

impl Tracker {
    /// Hides the files that a command filled with what an ignored one held: its backup or its copy.
    pub(in crate::workspace) fn hide_copies(
        &self,
        archive: &Archive,
        objects: &mut Objects,
        before: &Watched,
        first: ObjectId,
        records: &[Recorded],
    ) -> io::Result<()> {
        let (lengths, sums): (HashSet<_>, HashSet<_>) = before.held_contents().unzip();
        let owner = &self.project.owner;
        let mut hidden = archive.note(owner, Note::Hidden)?.unwrap_or_default();
        let mut copies = Vec::new();
        for Recorded { path, change, .. } in records.iter().filter(|_| !sums.is_empty()) {
            if let Some(content) = change.new.and_then(node::Node::content)
                && !self.named.contains(path)
                && lengths.contains(&objects.length(content)?)
                && sums.contains(&hash(&objects.get(content)?))
            {
                copies.push((path, content));
            }
        }
        // What a file that is not ignored held too is no secret.
        let public = objects.reachable(copies.first().map(|_| first))?;
        copies.retain(|(_, content)| !public.contains(content));
        hidden.extend(copies.into_iter().map(|(path, _)| shown(path)));
        let secrets = hidden_contents(archive, objects)?;
        let is_secret = |node: Option<node::Node>| {
            node.and_then(node::Node::content).is_some_and(|it| secrets.contains(&it))
        };
        let heirs = records.iter().filter(|Recorded { change, origin, .. }| {
            *origin == Origin::Moved || is_secret(change.old) || is_secret(change.new)
        });
        hidden.extend(heirs.map(|record| shown(&record.path)));
        archive.set_note(owner, Note::Hidden, &hidden)
    }
}

/// What earlier jobs put in the files that they hide. It stays hidden when such a file is edited,
/// renamed or deleted.
fn hidden_contents(archive: &Archive, objects: &Objects) -> io::Result<HashSet<ObjectId>> {
    let mut contents = HashSet::new();
    for owner in archive.owners_who_hide()? {
        let noted: HashSet<_> = archive.note(&owner, Note::Hidden)?.into_iter().flatten().collect();
        for Recorded { path, change, .. } in archive.changes(&owner)? {
            if let Some(content) = change.new.and_then(node::Node::content)
                && noted.contains(&shown(&path))
                && objects.length(content)? > 0
            {
                contents.insert(content);
            }
        }
    }
    Ok(contents)
}
