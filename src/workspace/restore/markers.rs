//! Conflict markers: writing them once, and taking them out again.
//!
//! Each file that gets them is noted as it was and as it became, since the job's own change cannot
//! turn the one back into the other.

use super::{Move, paths_of};
use crate::workspace::archive::{Origin, Place, Recorded};
use crate::workspace::changes::{Change, Changes};
use crate::workspace::node::Node;
use crate::workspace::plan::Plan;
use crate::workspace::track::in_brief;
use crate::workspace::{Project, Relative, merge};
use std::collections::BTreeSet;
use std::io;

const OURS: &str = "your project";
const CLOSING: &str = ">>>>>>> ";

fn label(job: &str) -> String {
    format!("agy job {job}")
}

fn owner_of_notes(job: &str) -> String {
    format!("{job}/marked")
}

fn lines_starting(text: &[u8], start: &str) -> usize {
    text.split(|&byte| byte == b'\n').filter(|line| line.starts_with(start.as_bytes())).count()
}

impl Move<'_, '_, '_> {
    fn notes(&self, job: &str) -> io::Result<Vec<Recorded>> {
        self.archive.changes(&owner_of_notes(job))
    }

    /// A note is judged by the file as it is now, so its place says nothing.
    pub(super) fn notes_of(&self, marked: Changes) -> Vec<Recorded> {
        let owner = owner_of_notes(&self.project.owner);
        let note =
            |(path, change)| Recorded::new(&owner, path, change, Origin::Agent, Place::Undone);
        marked.into_iter().map(note).collect()
    }

    fn still_has_markers(&mut self, note: &Recorded) -> io::Result<bool> {
        let Some(Node::File { content, .. }) = self.inspector.look(&note.path)? else {
            return Ok(false);
        };
        let closing = format!("{CLOSING}{}", label(note.job()));
        let text = self.inspector.contents([content])?;
        Ok(text.is_some_and(|[text]| lines_starting(&text, &closing) > 0))
    }

    /// Leaves the files that still hold this job's markers as they are, and returns them.
    pub(super) fn keep_marked(&mut self, wanted: &mut Changes) -> io::Result<BTreeSet<Relative>> {
        let mut kept = BTreeSet::new();
        for note in self.notes(&self.project.owner)? {
            if wanted.contains_key(&note.path) && self.still_has_markers(&note)? {
                wanted.remove(&note.path);
                kept.insert(note.path);
            }
        }
        Ok(kept)
    }

    /// A conflict that the user has settled since it was marked does not come up again.
    pub(super) fn keep_settled(&mut self, plan: &mut Plan, wanted: &mut Changes) -> io::Result<()> {
        let outside = paths_of(&self.records, &|record| !record.place.is_in_project());
        let mut settled = BTreeSet::new();
        for Recorded { path, change, .. } in self.notes(&self.project.owner)? {
            if !outside.contains(&path)
                && self.inspector.look(&path)? != change.old
                && plan.conflicts.remove(&path)
            {
                plan.steps.remove(&path);
                wanted.remove(&path);
                settled.insert(path);
            }
        }
        if !settled.is_empty() {
            self.warnings.push(format!(
                "Left as they are, because an earlier apply marked their conflicts, and the \
                 markers are gone: {}.",
                in_brief(&settled)
            ));
        }
        Ok(())
    }

    /// For each conflict that can take markers, the write that puts them in.
    pub(super) fn with_markers(&mut self, plan: &Plan, wanted: &Changes) -> io::Result<Changes> {
        let mut marked = Changes::new();
        for (path, &change) in wanted.iter().filter(|(path, _)| plan.conflicts.contains(*path)) {
            let old = self.inspector.look(path)?;
            if let new @ Some(_) = self.marked(old, change)? {
                marked.insert(path.clone(), Change { old, new });
            }
        }
        Ok(marked)
    }

    fn marked(&mut self, now: Option<Node>, change: Change) -> io::Result<Option<Node>> {
        let (Some(Node::File { content, mode }), Some(Node::File { content: other, mode: theirs })) =
            (now, change.new)
        else {
            return Ok(None);
        };
        let (base, mode) = match change.old {
            Some(Node::File { content, mode: base }) => {
                (content, merge::mode([mode, base, theirs]))
            }
            None => (self.inspector.objects.put(b"")?, mode),
            _ => return Ok(None),
        };
        let Some([current, base, other]) = self.inspector.contents([content, base, other])? else {
            return Ok(None);
        };
        // Markers within markers are past settling.
        if lines_starting(&current, CLOSING) > lines_starting(&base, CLOSING) {
            return Ok(None);
        }
        let Project { owner, scratch, .. } = self.project;
        let text = merge::with_markers([&current, &base, &other], [OURS, &label(owner)], scratch)?;
        let content = text.map(|text| self.inspector.objects.put(&text)).transpose()?;
        Ok(content.map(|content| Node::File { content, mode }))
    }

    /// The records for an undo. Where a conflict is still marked, or is back as the user had it,
    /// the marking stands in for the job's change.
    pub(super) fn as_they_were_written(&mut self) -> io::Result<Vec<Recorded>> {
        let (mut records, turns) = (self.records.clone(), self.turns);
        for turn in turns.all.iter().filter(|it| turns.as_one || it.owner == self.project.owner) {
            for note in self.notes(&turn.owner)? {
                if self.inspector.look(&note.path)? != note.change.old
                    && !self.still_has_markers(&note)?
                {
                    continue;
                }
                let was_marked = |record: &&mut Recorded| {
                    record.path == note.path && record.belongs_to(&turn.owner)
                };
                records.iter_mut().filter(was_marked).for_each(|it| it.change = note.change);
            }
        }
        Ok(records)
    }
}
