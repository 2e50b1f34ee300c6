//! The changes of several turns as one change.

use super::Relative;
use super::archive::{Place, Recorded};
use super::changes::Changes;
use super::plan::Inspector;
use std::collections::BTreeSet;
use std::io;

/// Each path from before its first turn to after its last, for turns that took up where the one
/// before left off.
pub fn combine(records: &mut dyn Iterator<Item = &Recorded>) -> Changes {
    let mut changes = Changes::new();
    for Recorded { path, change, .. } in records {
        changes.entry(path.clone()).or_insert(*change).new = change.new;
    }
    changes.retain(|_, change| change.old != change.new);
    changes
}

#[derive(Default)]
pub struct Joined {
    pub changes: Changes,
    /// The paths that cannot be joined, since an edit between two turns overlaps the first's.
    pub apart: BTreeSet<Relative>,
}

/// The same for turns between which someone else may have edited. Those edits are on both sides of
/// the change, so that a diff does not show them and an undo keeps them.
pub fn join(inspector: &mut Inspector, records: &[Recorded]) -> io::Result<Joined> {
    let Joined { mut changes, mut apart } = Joined::default();
    for Recorded { path, change, .. } in records.iter().rev() {
        let Some(later) = changes.get_mut(path) else {
            changes.insert(path.clone(), *change);
            continue;
        };
        match inspector.made_in(path, change.reversed(), later.old)? {
            Some(old) => later.old = old,
            None => _ = apart.insert(path.clone()),
        }
    }
    changes.retain(|path, change| change.old != change.new && !apart.contains(path));
    Ok(Joined { changes, apart })
}

/// Takes out and returns what was undone or discarded, unless that is all the conversation did.
pub fn take_withdrawn(records: &mut Vec<Recorded>) -> Vec<Recorded> {
    let is_withdrawn = |record: &Recorded| matches!(record.place, Place::Undone | Place::Discarded);
    let stands = |record: &Recorded| record.is_listed_file() && !is_withdrawn(record);
    let any_stands = records.iter().any(stands);
    records.extract_if(.., |record| any_stands && is_withdrawn(record)).collect()
}
