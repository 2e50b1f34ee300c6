//! Undo and apply: one operation in two directions. The files as they are now decide what is
//! written. The records only say whose change it is.

mod applying;
mod cautions;
mod conflicts;
pub mod endings;
pub mod markers;
mod outdated;
mod select;
mod skipping;
mod undoing;

pub use applying::{Applying, OnConflict};
pub use undoing::Selection;

use super::archive::{Archive, Origin, Place, Recorded};
use super::changes::Changes;
use super::joining::{self, Joined};
use super::plan::{Inspector, Plan};
use super::turns::{Turns, jobs_of};
use super::whereabouts::{forget_places, note_places};
use super::{Project, Relative, ancestors, shown};
use crate::util::error::{Reason, Result};
use select::Selector;
use skipping::Skipped;
use std::collections::HashSet;
use std::io;

#[derive(Clone, Copy)]
pub enum Restore<'a> {
    /// Also takes out the earlier turns that applying the job brought in.
    Undo(Selection<'a>),
    /// Also applies the earlier turns that never were.
    Apply(Applying<'a>),
}

#[derive(Default)]
pub struct Restored {
    pub written: Vec<String>,
    /// The files that had been edited since, and keep those edits.
    pub merged: Vec<String>,
    /// The files that hold conflict markers.
    pub conflicted: Vec<String>,
    /// The jobs whose changes were moved, in the order in which they ran.
    pub turns: Vec<String>,
    pub warnings: Vec<String>,
}

/// One undo or apply, from the choice of its records to its writes.
struct Move<'m, 'a, 'db> {
    project: &'m Project,
    archive: &'m Archive,
    turns: &'m Turns,
    inspector: &'m mut Inspector<'a, 'db>,
    records: Vec<Recorded>,
    skipped: Skipped,
    /// The files that an undo replaces whole, although they were edited since.
    overruled: Vec<Relative>,
    /// A caution about earlier turns that stay undone.
    undone: Option<String>,
    warnings: Vec<String>,
}

impl Project {
    pub fn restore(&self, turns: &Turns, restore: Restore) -> Result<Restored> {
        if !self.is_still_there() {
            return Err(Reason::NotFound.because(format!(
                "The project {} is gone, or is now a link. Put the folder back first.",
                self.root.display()
            )));
        }
        self.with_history(turns, |archive, history| {
            self.finish_journal(archive)?;
            let objects = &mut archive.objects()?;
            let inspector =
                &mut Inspector::new(self, objects).with_stamps_of(archive.latest(&self.root)?);
            let (mut warnings, mut skipped) = (Vec::new(), Skipped::default());
            let mut selector = Selector {
                project: self,
                archive,
                turns,
                inspector,
                warnings: &mut warnings,
                skipped: &mut skipped.changed,
            };
            let undone = selector.undone_turns(&history);
            let chosen = match restore {
                Restore::Undo(selection) => selector.for_undo(history, selection),
                Restore::Apply(Applying { paths, .. }) => selector.for_apply(history, paths),
            };
            let records = match chosen {
                Ok(records) => records,
                Err(refusal) => return Ok(Err(refusal)),
            };
            let one = Move {
                project: self,
                archive,
                turns,
                inspector,
                records,
                skipped,
                overruled: Vec::new(),
                undone,
                warnings,
            };
            match restore {
                Restore::Undo(selection) => one.undo(selection),
                Restore::Apply(applying) => one.apply(applying),
            }
        })
    }
}

impl Move<'_, '_, '_> {
    fn undo(mut self, selection: Selection) -> io::Result<Result<Restored>> {
        let (records, marked) = self.as_they_were_written()?;
        let Joined { changes, apart } = match self.turns.as_one {
            true => joining::join(self.inspector, &records)?,
            false => Joined { changes: joining::combine(&mut records.iter()), ..Joined::default() },
        };
        let mut wanted = reversed(changes);
        let unlisted = paths_of(&records, &Recorded::is_unlisted);
        let (ignored, apart): (Vec<_>, Vec<_>) =
            apart.into_iter().partition(|path| unlisted.contains(path));
        self.skipped.changed.extend(ignored);
        let mut plan = self.skipped.plan(self.inspector, &mut wanted, &unlisted)?;
        plan.conflicts.extend(apart);
        if let Selection::Paths(paths) = selection {
            self.overrule(paths, &records, &marked, &mut plan)?;
        }
        if !plan.conflicts.is_empty() {
            return Ok(Err(conflicts::of_undo(&plan, &wanted, &marked)));
        }
        self.write(&wanted, &plan, Place::Undone, Vec::new()).map(Ok)
    }

    fn apply(mut self, Applying { paths, on_conflict }: Applying) -> io::Result<Result<Restored>> {
        let mut wanted = joining::combine(&mut self.records.iter());
        // An isolated job's ignored files were asked for by name, so they are not passed over.
        let in_place = |it: &Recorded| it.is_unlisted() && !self.turns.is_isolated(it.job());
        let unlisted = paths_of(&self.records, &in_place);
        self.keep_marked(&mut wanted)?;
        self.keep_later_turns(&mut wanted)?;
        let mut plan = self.skipped.plan(self.inspector, &mut wanted, &unlisted)?;
        let mut marked = Changes::new();
        if !plan.conflicts.is_empty() {
            if paths.is_none() || on_conflict == OnConflict::Refuse {
                self.keep_settled(&mut plan, &mut wanted)?;
            }
            marked = self.with_markers(&plan, &wanted)?;
        }
        if on_conflict == OnConflict::Markers && !marked.is_empty() {
            wanted.extend(marked.clone());
            plan = self.skipped.plan(self.inspector, &mut wanted, &unlisted)?;
        }
        if let Some(refusal) = self.skipped.refusal(&unlisted) {
            return Ok(Err(refusal));
        } else if !plan.conflicts.is_empty() {
            return self.explained(conflicts::of_apply(&plan, &wanted, &marked)).map(Err);
        }
        self.warnings.splice(..0, self.undone.take());
        self.add_cautions(&plan)?;
        let (mut notes, conflicted) = self.take_notes(&plan, marked)?;
        let conflicted = conflicted.iter().map(|path| shown(path)).collect();
        notes.extend(self.folders_for_unlisted(&plan, &wanted));
        let restored = self.write(&wanted, &plan, Place::InProject, notes)?;
        Ok(Ok(Restored { conflicted, ..restored }))
    }

    /// No job recorded the folders of its unlisted files, but undo should take those along.
    fn folders_for_unlisted(&self, plan: &Plan, wanted: &Changes) -> Vec<Recorded> {
        let unlisted = self.records.iter().filter(|record| record.is_unlisted());
        let above: HashSet<_> = unlisted.flat_map(|record| ancestors(&record.path)).collect();
        let owner = self.project.ignored_owner();
        (plan.steps.iter())
            .filter(|(path, step)| step.old.is_none() && above.contains(&path[..]))
            .filter(|(path, _)| !wanted.contains_key(*path))
            .map(|(path, &step)| {
                Recorded::new(&owner, path.clone(), step, Origin::Agent, Place::InProject)
            })
            .collect()
    }

    /// Carries out the plan. `after` is recorded together with the records' new place.
    fn write(
        mut self,
        wanted: &Changes,
        plan: &Plan,
        to: Place,
        mut after: Vec<Recorded>,
    ) -> io::Result<Restored> {
        let Move { project, archive, ref records, ref skipped, ref overruled, .. } = self;
        let stays = |path| skipped.contains(path) || plan.unsaved.contains(path);
        let moving = records.iter().filter(|record| !stays(&record.path));
        after.extend(moving.map(|record| project.after_move(record, wanted, plan, to)));
        forget_places(&self.turns.all);
        let said = project.write_journalled(
            archive,
            self.inspector,
            &plan.steps,
            records,
            &after,
            overruled,
        )?;
        self.warnings.extend(said.into_iter().chain(skipped.warnings(plan)));
        let _ = note_places(archive, &self.turns.all);
        let written = plan.steps.iter().filter(|(_, step)| step.of_files().is_some());
        Ok(Restored {
            written: written.map(|(path, _)| shown(path)).collect(),
            merged: plan.merged.iter().map(|path| shown(path)).collect(),
            conflicted: Vec::new(),
            turns: jobs_of(&mut records.iter().filter(|record| record.is_file())),
            warnings: self.warnings,
        })
    }
}

impl Project {
    fn after_move(&self, record: &Recorded, wanted: &Changes, plan: &Plan, to: Place) -> Recorded {
        let untouched = wanted.contains_key(&record.path) && !plan.steps.contains_key(&record.path);
        let place = match (to, record.place) {
            (Place::InProject, Place::Unapplied | Place::AlreadyThere) if untouched => {
                Place::AlreadyThere
            }
            _ => to,
        };
        // What is undone without having been applied was put in by hand, with this job's diff.
        let goes_in = record.place == Place::Unapplied
            || (to == Place::InProject && !record.place.is_in_project());
        let applied_by = if goes_in { Some(self.owner.clone()) } else { record.applied_by.clone() };
        Recorded { place, applied_by, ..record.clone() }
    }
}

fn reversed(mut changes: Changes) -> Changes {
    changes.values_mut().for_each(|change| *change = change.reversed());
    changes
}

fn paths_of(records: &[Recorded], picked: &dyn Fn(&Recorded) -> bool) -> HashSet<Relative> {
    records.iter().filter(|record| picked(record)).map(|record| record.path.clone()).collect()
}
