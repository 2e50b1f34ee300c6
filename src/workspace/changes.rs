//! The difference between two snapshots.

use super::archive::Objects;
use super::node::{self, Entry, Node, ObjectId};
use super::{Relative, join};
use std::collections::BTreeMap;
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
            if node::is_saved(change.new) {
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
