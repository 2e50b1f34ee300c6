//! Source files that a job moved to an ignored path in its copy. Apply deletes the original, so the
//! new file must not be dropped like build output.

use super::unlisted::Unlisted;
use crate::workspace::archive::Objects;
use crate::workspace::changes::{Change, Changes};
use crate::workspace::node::{Node, ObjectId};
use crate::workspace::{Relative, Tracker, on_disk, snapshot};
use std::collections::HashSet;
use std::io;

/// What the deleted files held, unless it is nothing or another of these files now holds it.
pub fn vanished(objects: &Objects, source: &Changes) -> io::Result<HashSet<ObjectId>> {
    let mut contents = HashSet::new();
    for change in source.values().filter_map(|change| change.of_files()) {
        if let Change { old: Some(Node::File { content, .. }), new: None } = change
            && objects.length(content)? > 0
        {
            contents.insert(content);
        }
    }
    for content in source.values().filter_map(|change| change.new?.content()) {
        contents.remove(&content);
    }
    Ok(contents)
}

impl Tracker {
    /// The ignored files that hold what a deleted file did, or that are older than their path.
    pub(super) fn moved_away(
        &self,
        objects: &mut Objects,
        source: &Changes,
        unlisted: &Unlisted,
    ) -> io::Result<Vec<Relative>> {
        let (mut moved, mut lengths) = (Vec::new(), HashSet::new());
        if self.in_place() || (unlisted.made.is_empty() && unlisted.changes.is_empty()) {
            return Ok(moved);
        }
        let (contents, began) = (vanished(objects, source)?, self.began());
        for &content in &contents {
            lengths.insert(objects.length(content)?);
        }
        let ignored = unlisted.made.iter().chain(unlisted.changes.keys());
        for path in ignored.filter(|path| !contents.is_empty() && !self.named.contains(*path)) {
            let place = on_disk(&self.dir, path);
            let Some(file) = place.symlink_metadata().ok().filter(|it| it.is_file()) else {
                continue;
            };
            // Its age still tells of a file that was edited after the move.
            let is_older = file.created().is_ok_and(|born| Some(born) < began);
            if (is_older && unlisted.made.contains(path))
                || (lengths.contains(&file.len())
                    && (snapshot::store(objects, &place, &file, &|| false)?.content())
                        .is_some_and(|content| contents.contains(&content)))
            {
                moved.push(path.clone());
            }
        }
        Ok(moved)
    }
}
