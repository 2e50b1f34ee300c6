//! Conflict markers: writing them once, and taking them out again.
//!
//! Each file that gets them is noted as it was and as it became, since the job's own change cannot
//! turn the one back into the other. The note is `InProject` until the job writes that file cleanly.

use super::{Move, paths_of};
use crate::workspace::archive::{Archive, Origin, Place, Recorded};
use crate::workspace::changes::{Change, Changes};
use crate::workspace::node::Node;
use crate::workspace::plan::Plan;
use crate::workspace::track::in_brief;
use crate::workspace::turns::Turns;
use crate::workspace::{Project, Relative, merge, shown};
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

fn notes(archive: &Archive, job: &str) -> io::Result<Vec<Recorded>> {
    archive.changes(&owner_of_notes(job))
}

/// Whether an apply of the job wrote markers, which may have been settled since.
pub fn were_written(archive: &Archive, job: &str) -> io::Result<bool> {
    Ok(notes(archive, job)?.iter().any(|note| note.place == Place::InProject))
}

/// Puts `change` in place of the changes that the noted apply wrote to that file.
fn stand_in(records: &mut [Recorded], note: &Recorded, change: Change) {
    let was_marked = |it: &&mut Recorded| it.path == note.path && it.belongs_to(note.job());
    records.iter_mut().filter(was_marked).for_each(|it| it.change = change);
}

/// For a diff of all turns: a turn that began with markers goes on from the apply that wrote them.
pub fn bridge(archive: &Archive, turns: &Turns, records: &mut [Recorded]) -> io::Result<()> {
    for turn in &turns.all {
        for note in notes(archive, &turn.owner)? {
            if records.iter().any(|it| it.path == note.path && it.change.old == note.change.new) {
                stand_in(records, &note, note.change);
            }
        }
    }
    Ok(())
}

impl Move<'_, '_, '_> {
    fn own_notes(&self) -> io::Result<Vec<Recorded>> {
        notes(self.archive, &self.project.owner)
    }

    /// What to note of an apply that has `marked` some files, and the files that have markers of
    /// any turn once it is done.
    pub(super) fn take_notes(
        &mut self,
        plan: &Plan,
        mut marked: Changes,
    ) -> io::Result<(Vec<Recorded>, BTreeSet<Relative>)> {
        let (mut taken, mut conflicted) = (Vec::new(), BTreeSet::new());
        conflicted.extend(marked.keys().cloned());
        for turn in &self.turns.all {
            for note in notes(self.archive, &turn.owner)? {
                let step = plan.steps.get(&note.path);
                let after =
                    step.map_or_else(|| self.inspector.look(&note.path), |it| Ok(it.new))?;
                if self.has_markers(after, note.job())? {
                    // Neither can the job's change be taken out of what was merged around markers.
                    marked.extend(step.map(|&step| (note.path.clone(), step)));
                    conflicted.insert(note.path);
                } else if step.is_some() && turn.owner == self.project.owner {
                    taken.push(Recorded { place: Place::Undone, ..note });
                }
            }
        }
        let owner = owner_of_notes(&self.project.owner);
        let note =
            |(path, change)| Recorded::new(&owner, path, change, Origin::Agent, Place::InProject);
        taken.extend(marked.into_iter().map(note));
        Ok((taken, conflicted))
    }

    fn still_has_markers(&mut self, note: &Recorded) -> io::Result<bool> {
        let now = self.inspector.look(&note.path)?;
        self.has_markers(now, note.job())
    }

    fn has_markers(&mut self, node: Option<Node>, job: &str) -> io::Result<bool> {
        let Some(Node::File { content, .. }) = node else { return Ok(false) };
        let closing = format!("{CLOSING}{}", label(job));
        let text = self.inspector.contents([content])?;
        Ok(text.is_some_and(|[text]| lines_starting(&text, &closing) > 0))
    }

    /// Leaves the files that still hold this job's markers as they are.
    pub(super) fn keep_marked(&mut self, wanted: &mut Changes) -> io::Result<()> {
        for note in self.own_notes()? {
            if self.still_has_markers(&note)? {
                wanted.remove(&note.path);
            }
        }
        Ok(())
    }

    /// A conflict that the user has settled since it was marked does not come up again.
    pub(super) fn keep_settled(&mut self, plan: &mut Plan, wanted: &mut Changes) -> io::Result<()> {
        let outside = paths_of(&self.records, &|record| !record.place.is_in_project());
        let mut settled = BTreeSet::new();
        for Recorded { path, change, .. } in self.own_notes()? {
            if !outside.contains(&path)
                && self.inspector.look(&path)? != change.old
                && let Some(&change) = wanted.get(&path).filter(|_| plan.conflicts.contains(&path))
                && self.has_what_merges(&path, change)?
            {
                plan.conflicts.remove(&path);
                plan.steps.remove(&path);
                wanted.remove(&path);
                settled.insert(path);
            }
        }
        if !settled.is_empty() {
            self.warnings.push(format!(
                "Left as they are, because an earlier apply marked their conflicts, and the \
                 markers are gone: {}. To mark them again, name them in paths, with \
                 conflicts: \"markers\".",
                in_brief(&settled)
            ));
        }
        Ok(())
    }

    /// A file without even the part that merged was put back, and not settled.
    fn has_what_merges(&mut self, path: &[u8], change: Change) -> io::Result<bool> {
        let empty = self.inspector.objects.put(b"")?;
        let sides = [self.inspector.look(path)?, change.old, change.new];
        let ids = sides.map(|side| side.and_then(Node::content).unwrap_or(empty));
        let Some([current, base, other]) = self.inspector.contents(ids)? else { return Ok(false) };
        merge::has_what_merges([&current, &base, &other], &self.project.scratch)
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

    /// The records for an undo, in which each marking stands in for the job's change. Also returns
    /// the files that were marked.
    pub(super) fn as_they_were_written(&mut self) -> io::Result<(Vec<Recorded>, Vec<Relative>)> {
        let (mut records, mut marked, turns) = (self.records.clone(), Vec::new(), self.turns);
        for turn in turns.all.iter().filter(|it| turns.as_one || it.owner == self.project.owner) {
            for note in notes(self.archive, &turn.owner)? {
                if note.place == Place::InProject || self.still_has_markers(&note)? {
                    stand_in(&mut records, &note, note.change);
                    marked.push(note.path);
                }
            }
        }
        Ok((records, marked))
    }

    /// A `marked` file that `paths` names goes back to how it was, however far it has been settled.
    pub(super) fn overrule(
        &mut self,
        paths: &[String],
        records: &[Recorded],
        marked: &[Relative],
        plan: &mut Plan,
    ) -> io::Result<()> {
        let named: Vec<_> = paths.iter().filter_map(|it| self.project.typed_path(it)).collect();
        for Recorded { path, change, .. } in records.iter().filter(|it| marked.contains(&it.path)) {
            if named.contains(&shown(path).into_bytes())
                && let old @ Some(Node::File { .. }) = self.inspector.look(path)?
                && plan.conflicts.remove(path)
            {
                plan.steps.insert(path.clone(), Change { old, new: change.old });
                self.overruled.push(path.clone());
            }
        }
        Ok(())
    }
}
