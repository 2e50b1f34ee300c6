//! Which of a job's recorded changes an undo or apply moves.

use crate::util::error::{Reason, Result, invalid};
use crate::util::text::some_of;
use crate::workspace::archive::{Archive, Origin, Place, Recorded};
use crate::workspace::changes::{Change, Changes};
use crate::workspace::node::{self, Node};
use crate::workspace::plan::{Inspector, Plan};
use crate::workspace::project::is_named_by;
use crate::workspace::track::{databases, in_brief};
use crate::workspace::{Project, Relative, ancestors, on_disk, shown, snapshot};
use std::collections::{BTreeSet, HashSet};
use std::io;

/// Which of a job's changes an undo takes out.
pub enum Selection<'a> {
    /// All that its report lists, provided that the agent's own tools made them all.
    Attributed,
    All,
    Paths(&'a [String]),
}

pub struct Selector<'s, 'a, 'db> {
    pub project: &'s Project,
    pub archive: &'s Archive,
    pub inspector: &'s mut Inspector<'a, 'db>,
    pub warnings: &'s mut Vec<String>,
    /// Ignored files that were asked for, but have changed since the job.
    pub skipped: &'s mut BTreeSet<Relative>,
}

impl Selector<'_, '_, '_> {
    /// `records` are those of the earlier turns, and the job's own.
    pub fn for_apply(&mut self, mut records: Vec<Recorded>) -> Result<Vec<Recorded>> {
        let project = self.project;
        let ours = |record: &Recorded| project.owns(record) || record.place == Place::Unapplied;
        let undone = records.iter().filter(|record| !ours(record) && record.place == Place::Undone);
        let undone: BTreeSet<_> = undone.map(|record| &record.owner).collect();
        if !undone.is_empty() {
            self.warnings.push(format!(
                "This turn may build on earlier ones that were undone, and stay undone: {}.",
                some_of(undone)
            ));
        }
        records.retain(ours);
        // An ignored file that the user has put back by hand is not deleted a second time.
        let unlisted = self.archive.changes(&project.ignored_owner())?;
        records.extend(unlisted.into_iter().filter(|record| record.place == Place::Undone));
        Ok(records)
    }

    pub fn for_undo(
        &mut self,
        mut records: Vec<Recorded>,
        selection: &Selection,
    ) -> Result<Vec<Recorded>> {
        let project = self.project;
        records.retain(|record| project.owns(record));
        let by_hand = self.was_applied_by_hand(&records)?;
        records.extend(self.archive.changes(&project.ignored_owner())?);
        let mut named = self.named(&records, selection)?;
        for database in records.iter().filter_map(|record| databases::of_log(&record.path)) {
            let family = databases::family(database).into_iter();
            let family: Vec<_> = family.map(|path| Some(shown(&path).into())).collect();
            if family.iter().any(|path| named.contains(path))
                && !databases::is_other_file(&on_disk(&project.root, database))
            {
                named.extend(family);
            }
        }
        records.retain(|record| match record.place {
            Place::InProject | Place::Undone => true,
            Place::Unapplied => by_hand,
            Place::AlreadyThere => false,
        });
        let is_named_exactly = |path: &[u8]| named.contains(&Some(shown(path).into_bytes()));
        let is_asked_for = |record: &Recorded| match selection {
            Selection::Attributed => record.origin == Origin::Agent,
            Selection::All => record.origin != Origin::Live,
            Selection::Paths(_) => named.iter().any(|typed| is_named_by(&record.path, typed)),
        };
        if let Selection::Attributed = selection {
            self.refuse_unattributed(&records)?;
        }
        let (mut chosen, mut only_copies, mut left) = (HashSet::new(), Vec::new(), Vec::new());
        for record in &mut records {
            let is_pending = record.place == Place::InProject && record.change.of_files().is_some();
            let by_name = !named.is_empty() && is_named_exactly(&record.path);
            if !is_asked_for(record) {
                let can_be_restored =
                    project.is_unlisted(record) && node::is_saved(record.change.old);
                left.extend(
                    (is_pending && can_be_restored && named.is_empty())
                        .then(|| record.path.clone()),
                );
            } else if record.origin == Origin::Moved && !by_name {
                only_copies.extend(is_pending.then(|| shown(&record.path)));
            } else if self.resolve(record, by_name)? {
                chosen.insert(record.path.clone());
            } else {
                self.skipped.insert(record.path.clone());
            }
        }
        if !only_copies.is_empty() {
            self.warnings.push(format!(
                "Left as they are, because they were moved here from a place that was not saved \
                 and may be the only copies: {}. Name one in paths to undo it all the same.",
                some_of(only_copies)
            ));
        }
        if !left.is_empty() {
            self.warnings.push(format!(
                "Ignored files that changed too, and were left as they are: {}. Name them in paths \
                 to restore them.",
                in_brief(&left)
            ));
        }
        // With a file go the folders that the job made or removed for it.
        let folders: HashSet<_> = chosen.iter().flat_map(|path| ancestors(path)).collect();
        records.retain(|Recorded { path, change, .. }| {
            let only_mode = node::is_dir(change.old) && node::is_dir(change.new);
            chosen.contains(path) || (folders.contains(&path[..]) && !only_mode)
        });
        Ok(records)
    }

    /// The paths that the caller gave, each of which must name some change.
    fn named(&self, records: &[Recorded], selection: &Selection) -> Result<Vec<Option<Relative>>> {
        let Selection::Paths(paths) = selection else { return Ok(Vec::new()) };
        let check = |typed: &String| {
            let path = self.project.typed_path(typed);
            match records.iter().any(|record| is_named_by(&record.path, &path)) {
                true => Ok(path),
                false => Err(invalid(format!(
                    "The job did not change {typed}, or only made it as an ignored or built file. \
                     Give paths as its report shows them."
                ))),
            }
        };
        paths.iter().map(check).collect()
    }

    /// What moving just these records would do.
    fn rehearse<'r>(
        &mut self,
        records: impl Iterator<Item = &'r Recorded>,
        to: Place,
    ) -> io::Result<(Changes, Plan)> {
        let files = records.filter(|record| record.change.of_files().is_some());
        let wanted = super::combine(files, to);
        let plan = self.inspector.plan(&wanted, &|_| true)?;
        Ok((wanted, plan))
    }

    /// Whether all the changes of an isolated job that was never applied are in the project even
    /// so, as after `git apply`, and no other job put them there.
    fn was_applied_by_hand(&mut self, records: &[Recorded]) -> io::Result<bool> {
        let unapplied = || records.iter().filter(|record| record.place == Place::Unapplied);
        let (wanted, undo) = self.rehearse(unapplied(), Place::Undone)?;
        if wanted.is_empty() || !wanted.keys().all(|path| undo.steps.contains_key(path)) {
            return Ok(false);
        }
        let (_, apply) = self.rehearse(unapplied(), Place::InProject)?;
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
        let project = self.project;
        let doubtful =
            |record: &&Recorded| record.origin != Origin::Agent && !project.is_unlisted(record);
        let (wanted, plan) = self.rehearse(records.iter().filter(doubtful), Place::Undone)?;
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
        let (Change { old, new }, is_unlisted) = (record.change, self.project.is_unlisted(record));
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

impl Project {
    /// Whether it is the job's own, or an earlier turn's that applying this job brought in.
    fn owns(&self, record: &Recorded) -> bool {
        record.owner == self.owner || record.applied_by.as_ref() == Some(&self.owner)
    }
}
