//! Source files that a job moved to an ignored path in its copy. Apply deletes the original, so the
//! new file must not be dropped like build output.

use super::unlisted::Unlisted;
use crate::workspace::archive::Objects;
use crate::workspace::changes::{Change, Changes};
use crate::workspace::node::{Node, ObjectId};
use crate::workspace::{Relative, Tracker, last_name, on_disk, snapshot};
use std::collections::HashSet;
use std::io;

/// Each deleted file's name is compared with so many new ones.
const MOST_NAMESAKES: usize = 1000;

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
    /// The ignored files that hold what a deleted file did, that are older than their path, or
    /// that alone have such a file's name, perhaps with a further ending.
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
        let is_gone =
            |it: &Change| it.old.and_then(Node::content).is_some_and(|id| contents.contains(&id));
        for (deleted, _) in source.iter().filter(|(_, it)| it.new.is_none() && is_gone(it)) {
            let is_namesake = |path: &&Relative| {
                let rest = last_name(path).strip_prefix(last_name(deleted));
                matches!(rest, Some([] | [b'.', ..])) && !self.named.contains(*path)
            };
            let mut namesakes = unlisted.made.iter().take(MOST_NAMESAKES).filter(is_namesake);
            if let (Some(only), None) = (namesakes.next(), namesakes.next())
                && !moved.contains(only)
                && on_disk(&self.dir, only).is_file()
            {
                moved.push(only.clone());
            }
        }
        Ok(moved)
    }
}
