//! What an apply leaves out because a later turn of the conversation has overtaken it.

use super::select::Selector;
use super::{Move, paths_of};
use crate::workspace::archive::{Note, Recorded};
use crate::workspace::changes::Changes;
use crate::workspace::node::Node;
use crate::workspace::track::in_brief;
use crate::workspace::{Relative, shown};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::io;

impl Selector<'_, '_, '_> {
    /// What a command made of an ignored file need not reach the next turn's copy, and what that
    /// turn made of it need not be kept. Drops such versions, and returns the paths with none left.
    pub(super) fn drop_outdated(
        &mut self,
        records: &mut Vec<Recorded>,
    ) -> io::Result<BTreeSet<Relative>> {
        let (mut not_kept, mut lost) = (Vec::new(), BTreeSet::new());
        for turn in self.turns.all.iter().filter(|turn| turn.owner <= self.project.owner) {
            let paths = self.archive.note(&turn.owner, Note::NotKept)?.into_iter().flatten();
            not_kept.push((&turn.owner, paths.collect::<HashSet<_>>()));
        }
        let ignored = self.sort_out_ignored(&mut records.clone())?;
        // For each path, what the next turn that changed it began with.
        let mut next = HashMap::new();
        records.reverse();
        records.retain(|record @ Recorded { path, change, .. }| {
            if !(record.is_file() && ignored.contains(path)) {
                return true;
            }
            let [old, new] = [change.old, change.new].map(|side| side.and_then(Node::content));
            let is_lost = |(turn, paths): &(&String, HashSet<_>)| {
                record.job() < turn.as_str() && paths.contains(&shown(path))
            };
            if record.place.is_waiting() && not_kept.iter().any(is_lost) {
                lost.extend((!next.contains_key(path)).then(|| path.clone()));
                return false;
            } else if record.is_unlisted() && next.get(path).is_some_and(|&began| began != new) {
                return false;
            }
            next.insert(path.clone(), old);
            true
        });
        records.reverse();
        Ok(lost)
    }
}

impl Move<'_, '_, '_> {
    /// A repeated apply does not go back on a later turn whose change is in the project.
    pub(super) fn keep_later_turns(&mut self, wanted: &mut Changes) -> io::Result<()> {
        let outside = paths_of(&self.records, &|record| !record.place.is_in_project());
        let mut kept = BTreeSet::new();
        for turn in self.turns.all.iter().filter(|turn| turn.owner > self.project.owner) {
            for Recorded { path, change, place, .. } in self.archive.changes(&turn.owner)? {
                if place.is_in_project() && wanted.contains_key(&path) && !outside.contains(&path) {
                    let now = self.inspector.look(&path)?;
                    if self.inspector.made_in(&path, change, now)? == Some(now) {
                        wanted.remove(&path);
                        kept.extend(change.of_files().map(|_| path));
                    }
                }
            }
        }
        if !kept.is_empty() {
            self.warnings.push(format!(
                "Left as they are, because a later turn that is applied changed them again: {}. \
                 To go back to this turn, undo that one first.",
                in_brief(&kept)
            ));
        }
        Ok(())
    }
}
