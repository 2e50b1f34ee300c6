//! Which of a conversation's earlier edits a new turn will not find.

use crate::workspace::archive::Place;
use crate::workspace::node;
use crate::workspace::{Tracker, shown};
use std::collections::BTreeMap;
use std::io;

impl Tracker {
    /// The files that these earlier `turns`, oldest first, changed, and whose change was undone or
    /// put back by hand. The job's first snapshot must have been taken.
    pub fn taken_out(&self, turns: &[String]) -> io::Result<Vec<String>> {
        self.project.with_archive(|archive| {
            let Some(start) = archive.marks(&self.project.owner)?.first().map(|mark| mark.listing)
            else {
                return Ok(Vec::new());
            };
            // For each file: what it was before each turn, and the last turn's record.
            let mut files = BTreeMap::new();
            for turn in turns {
                for record in archive.changes(turn)? {
                    let Some(change) = record.change.of_files() else { continue };
                    let (earlier, last) = files.entry(record.path).or_insert((Vec::new(), None));
                    earlier.push(change.old);
                    *last = Some((change.new, record.place));
                }
            }
            let (objects, mut gone) = (&mut archive.objects()?, Vec::new());
            for (path, (earlier, last)) in files {
                let Some((left, place)) = last else { continue };
                let now = objects.nearest(start, &path)?.map(|entry| entry.node);
                let content = |node: Option<node::Node>| node.map(node::Node::content);
                let is_put_back = earlier.iter().any(|&old| content(old) == content(now));
                if now != left && (place == Place::Undone || (is_put_back && node::is_saved(now))) {
                    gone.push(shown(&path));
                }
            }
            Ok(gone)
        })
    }
}
