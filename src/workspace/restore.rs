//! Undo and apply: one operation in two directions. The files as they are now decide what is
//! written. The records only say whose change it is.

pub mod endings;
mod select;
mod skipping;

pub use select::Selection;

use super::archive::{Archive, Place, Recorded};
use super::changes::Changes;
use super::plan::{Inspector, Plan};
use super::track::in_brief;
use super::{Project, Relative, node, shown};
use crate::util::error::{Error, Reason, Result};
use crate::util::text::some_of;
use select::Selector;
use skipping::Skipped;
use std::collections::{BTreeSet, HashSet};
use std::io;

const DATABASE: &str = "a database is open, or cannot be moved together with its log";

#[derive(Default)]
pub struct Restored {
    pub written: Vec<String>,
    /// The files that had been edited since, and keep those edits.
    pub merged: Vec<String>,
    pub warnings: Vec<String>,
}

impl Project {
    /// Also takes out the `turns`, jobs of the same conversation, that applying this job brought
    /// in.
    pub fn undo(
        &self,
        reported: Option<u64>,
        turns: &[String],
        selection: &Selection,
    ) -> Result<Restored> {
        self.restore(reported, turns, Place::Undone, |selector, records| {
            selector.for_undo(records, selection)
        })
    }

    /// Also applies the `turns` that ran earlier and never were applied.
    pub fn apply(&self, reported: Option<u64>, turns: &[String]) -> Result<Restored> {
        self.restore(reported, turns, Place::InProject, |selector, records| {
            selector.for_apply(records)
        })
    }

    /// The changes of the turns before this job, in the order in which they ran.
    fn earlier_changes(&self, archive: &Archive, turns: &[String]) -> io::Result<Vec<Recorded>> {
        let began = |owner| archive.marks(owner).map(|marks| marks.first().map(|mark| mark.id));
        let own_start = began(&self.owner)?;
        let mut earlier = BTreeSet::new();
        for owner in turns {
            // A job that never began stands where it was asked for, and owners sort by that.
            if let Some(start) = began(owner)?
                && own_start.map_or(*owner < self.owner, |own| start < own)
            {
                earlier.insert((start, owner));
            }
        }
        let mut records = Vec::new();
        for (_, owner) in earlier {
            records.extend(archive.changes(owner)?);
        }
        Ok(records)
    }

    fn restore(
        &self,
        reported: Option<u64>,
        turns: &[String],
        to: Place,
        choose: impl FnOnce(&mut Selector, Vec<Recorded>) -> Result<Vec<Recorded>>,
    ) -> Result<Restored> {
        if !self.is_still_there() {
            return Err(Reason::NotFound.because(format!(
                "The project {} is gone, or is now a link. Put the folder back first.",
                self.root.display()
            )));
        }
        self.with_changes(reported, |archive, own| {
            self.finish_journal(archive)?;
            let mut history = self.earlier_changes(archive, turns)?;
            history.extend(own);
            let objects = &mut archive.objects()?;
            let inspector =
                &mut Inspector::new(self, objects).with_stamps_of(archive.latest(&self.root)?);
            let (mut warnings, mut skipped) = (Vec::new(), Skipped::default());
            let mut selector = Selector {
                project: self,
                archive,
                inspector,
                warnings: &mut warnings,
                skipped: &mut skipped.changed,
            };
            let records = match choose(&mut selector, history) {
                Ok(records) => records,
                Err(refusal) => return Ok(Err(refusal)),
            };
            let unlisted = records.iter().filter(|record| self.is_unlisted(record));
            let unlisted: HashSet<_> = unlisted.map(|record| &record.path[..]).collect();
            let mut wanted = combine(&records, to);
            let plan = skipped.plan(inspector, &mut wanted, &unlisted)?;
            let is_listed = |path: &&Relative| !unlisted.contains(&path[..]);
            let held = in_brief(skipped.databases.iter().filter(is_listed));
            if to == Place::InProject && !held.is_empty() {
                return Ok(Err(Reason::Conflict.because(format!(
                    "Nothing was written, because {DATABASE}: {held}. Close the database, and call \
                     again."
                ))));
            }
            if !plan.conflicts.is_empty() {
                return Ok(Err(conflict(&plan, &wanted, to)));
            }
            let moving = records.iter().filter(|record| !skipped.contains(&record.path));
            let moved: Vec<_> =
                moving.map(|record| self.after_move(record, &wanted, &plan, to)).collect();
            warnings.extend(self.write_journalled(
                archive,
                inspector,
                &plan.steps,
                &records,
                &moved,
            )?);
            for (why, paths) in [
                ("they were never saved", &plan.unsaved),
                ("they are ignored, and have changed since the job", &skipped.changed),
                (DATABASE, &skipped.databases),
            ] {
                let warning = format!("Left as they are, because {why}: {}.", in_brief(paths));
                warnings.extend((!paths.is_empty()).then_some(warning));
            }
            let written = plan.steps.iter().filter(|(_, step)| step.of_files().is_some());
            Ok(Ok(Restored {
                written: written.map(|(path, _)| shown(path)).collect(),
                merged: plan.merged.iter().map(|path| shown(path)).collect(),
                warnings,
            }))
        })
    }

    fn after_move(&self, record: &Recorded, wanted: &Changes, plan: &Plan, to: Place) -> Recorded {
        let untouched = wanted.contains_key(&record.path) && !plan.steps.contains_key(&record.path);
        let place = match (to, record.place) {
            (Place::InProject, Place::Unapplied | Place::AlreadyThere) if untouched => {
                Place::AlreadyThere
            }
            _ => to,
        };
        let applied_by = if to == Place::InProject && !record.place.is_in_project() {
            Some(self.owner.clone())
        } else {
            record.applied_by.clone()
        };
        Recorded { place, applied_by, ..record.clone() }
    }
}

/// Several turns as one change: each path from before its first turn to after its last.
fn combine<'a>(records: impl IntoIterator<Item = &'a Recorded>, to: Place) -> Changes {
    let mut changes = Changes::new();
    for Recorded { path, change, .. } in records {
        changes.entry(path.clone()).or_insert(*change).new = change.new;
    }
    changes.retain(|_, change| change.old != change.new);
    if to == Place::Undone {
        changes.values_mut().for_each(|change| *change = change.reversed());
    }
    changes
}

fn conflict(plan: &Plan, wanted: &Changes, to: Place) -> Error {
    let why = if plan.missed_git { "cannot be merged without git" } else { "do not merge cleanly" };
    let has_no_base = |path| wanted.get(path).is_some_and(|change| !node::is_saved(change.old));
    let next = match to {
        Place::Undone if plan.conflicts.iter().all(has_no_base) => {
            "name them in paths, which replaces them whole with what they were"
        }
        Place::Undone => "undo only the other paths",
        _ => "put them back as the job found them and call again",
    };
    Reason::Conflict.because(format!(
        "Nothing was written. The project's own versions of these differ from what the job saw, \
         in ways that {why}: {}. antigravity_job_diff shows the job's side; settle them by hand, \
         or {next}.",
        some_of(plan.conflicts.iter().map(|path| shown(path)))
    ))
}
