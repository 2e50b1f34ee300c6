//! Which of a job's recorded changes an undo takes out.

use super::reversed;
use super::select::{Selector, keep_chosen};
use crate::util::error::{Reason, Result};
use crate::util::text::some_of;
use crate::workspace::archive::{Origin, Place, Recorded};
use crate::workspace::changes::{Change, Changes};
use crate::workspace::node::{self, Node};
use crate::workspace::plan::Plan;
use crate::workspace::project::is_named_by;
use crate::workspace::track::in_brief;
use crate::workspace::{Relative, joining, shown, snapshot};
use std::collections::{BTreeSet, HashSet};
use std::io;

const DISCARDED: &str = "\
    This work was discarded, so undo does not look for it. If it was put in by hand, \
    `git apply -R` on its diff takes it out.";

#[derive(Clone, Copy)]
pub enum Selection<'a> {
    /// All that its report lists, provided that the agent's own tools made them all.
    Attributed,
    All,
    Paths(&'a [String]),
}

impl Selector<'_, '_, '_> {
    pub fn for_undo(
        &mut self,
        mut records: Vec<Recorded>,
        selection: Selection,
    ) -> Result<Vec<Recorded>> {
        let (project, turns) = (self.project, self.turns);
        records.retain(|record| turns.as_one || project.includes(record));
        let named = match selection {
            Selection::Paths(paths) => self.named(&records, paths)?,
            _ => Vec::new(),
        };
        if turns.as_one {
            joining::take_withdrawn(&mut records);
        }
        self.keep_what_went_in(&mut records)?;
        let is_named_exactly = |path: &[u8]| named.contains(&Some(shown(path).into_bytes()));
        let is_asked_for = |record: &Recorded| match selection {
            Selection::Paths(_) => named.iter().any(|typed| is_named_by(&record.path, typed)),
            // Only an apply that named it can have put it in.
            _ if record.is_unlisted() && turns.is_isolated(record.job()) => true,
            Selection::Attributed => record.origin == Origin::Agent,
            Selection::All => record.origin != Origin::Live,
        };
        if let Selection::Attributed = selection {
            self.refuse_unattributed(&records)?;
        }
        let (mut chosen, mut spared) = (HashSet::new(), HashSet::new());
        let (mut only_copies, mut left) = (BTreeSet::new(), BTreeSet::new());
        for record in records.iter_mut().rev() {
            let is_pending = record.place == Place::InProject && record.is_file();
            let by_name = !named.is_empty() && is_named_exactly(&record.path);
            if !is_asked_for(record) {
                let can_be_restored = record.is_unlisted() && node::is_saved(record.change.old);
                left.extend(
                    (is_pending && can_be_restored && named.is_empty())
                        .then(|| record.path.clone()),
                );
            } else if record.origin == Origin::Moved && !by_name {
                spared.insert(record.path.clone());
                only_copies.extend(is_pending.then(|| record.path.clone()));
            // Only a path's last turn is compared with the file as it is now.
            } else if chosen.contains(&record.path) || self.resolve(record, by_name)? {
                chosen.insert(record.path.clone());
            } else {
                self.skipped.insert(record.path.clone());
            }
        }
        chosen.retain(|path| !spared.contains(path));
        left.retain(|path| !chosen.contains(path));
        self.warn_of_left(&only_copies, &left);
        keep_chosen(&mut records, &chosen);
        Ok(records)
    }

    fn warn_of_left(&mut self, only_copies: &BTreeSet<Relative>, ignored: &BTreeSet<Relative>) {
        if !only_copies.is_empty() {
            self.warnings.push(format!(
                "Left as they are, because they were moved here from a place that was not saved \
                 and may be the only copies: {}. Name one in paths to undo it all the same.",
                some_of(only_copies.iter().map(|path| shown(path)))
            ));
        }
        if !ignored.is_empty() {
            self.warnings.push(format!(
                "Ignored files that changed too, and were left as they are: {}. Name them in paths \
                 to restore them.",
                in_brief(ignored)
            ));
        }
    }

    /// Keeps the changes that were made in the project or applied to it, if only by hand.
    fn keep_what_went_in(&mut self, records: &mut Vec<Recorded>) -> io::Result<()> {
        let is_unapplied = |record: &&Recorded| record.place == Place::Unapplied;
        let mut in_diff: Vec<_> = records.iter().filter(is_unapplied).cloned().collect();
        let ignored = self.sort_out_ignored(&mut in_diff)?;
        in_diff.retain(|record| !ignored.contains(&record.path));
        let by_hand = self.was_applied_by_hand(&in_diff)?;
        let found = records.iter().filter(|it| it.place == Place::AlreadyThere && it.is_file());
        let what = "Not undone, because apply found these changes already made";
        self.warn(what, in_brief(found.map(|record| &record.path)));
        if !records.is_empty() && records.iter().all(|it| it.place == Place::Discarded) {
            self.warnings.push(DISCARDED.into());
        }
        records.retain(|record| match record.place {
            Place::InProject | Place::Undone => true,
            Place::Unapplied => by_hand && !record.is_unlisted() && !ignored.contains(&record.path),
            Place::AlreadyThere | Place::Discarded => false,
        });
        Ok(())
    }

    /// What moving just these records would do.
    fn rehearse(
        &mut self,
        records: &mut dyn Iterator<Item = &Recorded>,
        to: Place,
    ) -> io::Result<(Changes, Plan)> {
        let changes = joining::combine(&mut records.filter(|record| record.is_file()));
        let wanted = if to == Place::Undone { reversed(changes) } else { changes };
        let plan = self.inspector.plan(&wanted, &|_| true)?;
        Ok((wanted, plan))
    }

    /// Whether all the changes of an isolated job that was never applied are in the project even
    /// so, as after `git apply`, and no other job put them there.
    fn was_applied_by_hand(&mut self, unapplied: &[Recorded]) -> io::Result<bool> {
        let (wanted, undo) = self.rehearse(&mut unapplied.iter(), Place::Undone)?;
        if wanted.is_empty() || !wanted.keys().all(|path| undo.steps.contains_key(path)) {
            return Ok(false);
        }
        let (_, apply) = self.rehearse(&mut unapplied.iter(), Place::InProject)?;
        if !(apply.steps.values().all(|step| step.of_files().is_none())
            && apply.conflicts.is_empty())
        {
            return Ok(false);
        }
        let content = |node: Option<Node>| node.map(Node::content);
        let is_the_same = |(path, change): &(Relative, Change)| {
            wanted.get(path).is_some_and(|undo| content(undo.old) == content(change.new))
        };
        Ok(!self.archive.changes_in_project()?.iter().any(is_the_same))
    }

    /// An unattributed change that is no longer in the project is in nobody's way.
    fn refuse_unattributed(&mut self, records: &[Recorded]) -> Result<()> {
        let doubtful = |record: &&Recorded| record.origin != Origin::Agent && !record.is_unlisted();
        let (wanted, plan) = self.rehearse(&mut records.iter().filter(doubtful), Place::Undone)?;
        let is_there = |path: &&Relative| {
            plan.steps.contains_key(*path)
                || plan.conflicts.contains(*path)
                || plan.unsaved.contains(*path)
        };
        let paths = some_of(wanted.keys().filter(is_there).map(|path| shown(path)));
        if paths.is_empty() {
            return Ok(());
        }
        Err(Reason::Conflict.because(format!(
            "Nothing was undone. These changed while the job ran, but not only through agy's file \
             tools, so they may hold the user's own edits: {paths}. Give paths to choose what to \
             undo, or all: true."
        )))
    }

    /// Where the job's side is known by its stamp alone, saves the file and puts that in the
    /// record, so that undo loses nothing and apply can bring it back. A file that has changed
    /// since is taken only `by_name`, and an ignored one only once it is gone. Returns false for an
    /// ignored file that is to be skipped.
    fn resolve(&mut self, record: &mut Recorded, by_name: bool) -> io::Result<bool> {
        let (Change { old, new }, is_unlisted) = (record.change, record.is_unlisted());
        if !node::is_saved(old) || (node::is_saved(new) && !is_unlisted) {
            return Ok(true);
        }
        let now = self.inspector.metadata(&record.path)?.map(|file| snapshot::unsaved(&file));
        let may_replace = by_name && (now.is_none() || !is_unlisted);
        if now != new && !may_replace {
            // The plan judges it, unless it is ignored and there is only a stamp to go by.
            return Ok(!is_unlisted || node::is_saved(new));
        }
        let change = Change { old, new: self.inspector.look(&record.path)? };
        if change.of_files().is_some() && !node::is_dir(change.new) {
            record.change = change;
        }
        Ok(true)
    }
}
