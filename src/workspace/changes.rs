//! The difference between two snapshots.

use super::archive::Objects;
use super::node::{self, Entry, Node, ObjectId};
use super::{Relative, join};
use std::collections::{BTreeMap, BTreeSet};
use std::io;

/// None is a path that does not exist.
#[derive(Clone, Copy, PartialEq)]
pub struct Change {
    pub old: Option<Node>,
    pub new: Option<Node>,
}

/// In this order, a folder comes before everything in it.
pub type Changes = BTreeMap<Relative, Change>;

impl Change {
    pub fn reversed(self) -> Change {
        Change { old: self.new, new: self.old }
    }

    /// The change as reports and diffs tell it, which leave folders out. None if nothing is left.
    pub fn of_files(self) -> Option<Change> {
        let file = |node: Option<Node>| node.filter(|_| !node::is_dir(node));
        Some(Change { old: file(self.old), new: file(self.new) })
            .filter(|change| change.old != change.new)
    }

    pub fn is_saved(self) -> bool {
        node::is_saved(self.old) && node::is_saved(self.new)
    }
}

/// Folders that did not change share their listing, and are not opened.
pub fn between(objects: &mut Objects, old: ObjectId, new: ObjectId) -> io::Result<Changes> {
    let mut changes = Changes::new();
    let mut dirs = vec![(Vec::new(), Some(old), Some(new))];
    while let Some((dir, old, new)) = dirs.pop() {
        if old == new {
            continue;
        }
        let (old, new) = (objects.listing(old)?, objects.listing(new)?);
        for Entry { name, .. } in
            old.iter().chain(new.iter().filter(|entry| node::find(&old, &entry.name).is_none()))
        {
            let (was, is) = (node::find(&old, name), node::find(&new, name));
            if was == is {
                continue;
            }
            let path = join(&dir, name);
            let change =
                Change { old: was.map(|entry| entry.node), new: is.map(|entry| entry.node) };
            // What is inside a folder that can no longer be read is unknown, not deleted.
            if change.new != Some(Node::Unsaved { stamp: 0 }) {
                dirs.push((
                    path.clone(),
                    was.and_then(Entry::listing),
                    is.and_then(Entry::listing),
                ));
            }
            if change.old != change.new {
                changes.insert(path, change);
            }
        }
    }
    Ok(changes)
}

/// The listing that results from making these changes in `listing`, which is that of `dir`.
pub fn make_in(
    objects: &mut Objects,
    dir: &[u8],
    listing: Option<ObjectId>,
    changes: &Changes,
) -> io::Result<ObjectId> {
    let prefix = if dir.is_empty() { Vec::new() } else { [dir, b"/"].concat() };
    let inside = changes.range(prefix.clone()..).map_while(|(path, _)| path.strip_prefix(&*prefix));
    let names: BTreeSet<_> =
        inside.filter_map(|rest| rest.split(|&byte| byte == b'/').next()).collect();
    let mut entries: BTreeMap<_, _> =
        objects.listing(listing)?.into_iter().map(|entry| (entry.name.clone(), entry)).collect();
    for name in names {
        let (path, was) = (join(dir, name), entries.remove(name));
        let node = changes.get(&path).map_or(was.as_ref().map(|was| was.node), |change| change.new);
        let detail = match node::is_dir(node) {
            true => make_in(objects, &path, was.and_then(|was| was.listing()), changes)?,
            false => 0,
        };
        entries.extend(node.map(|node| (name.into(), Entry { name: name.into(), node, detail })));
    }
    objects.put(&node::encode_listing(&entries.into_values().collect::<Vec<_>>()))
}
