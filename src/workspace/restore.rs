//! Undo and apply: one operation in two directions. This decides which changes move.

use super::archive::{Archive, Origin, Place, Recorded};
use super::changes::Changes;
use super::plan::{Inspector, Merging, Plan};
use super::project::is_named_by;
use super::{Project, Relative, ancestors, shown};
use crate::util::error::{Error, Reason, Result, invalid};
use crate::util::text::some_of;
use std::collections::BTreeSet;
use std::io;

/// Which of a job's changes an undo takes out.
pub enum Selection<'a> {
    /// All, provided that the agent's own tools made them all.
    Attributed,
    All,
    Paths(&'a [String]),
}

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
        self.restore(reported, turns, Place::Undone, |mut records, warnings| {
            records.retain(|record| {
                record.owner == self.owner || record.applied_by.as_ref() == Some(&self.owner)
            });
            self.select(records, selection, warnings)
        })
    }

    /// Also applies the `turns` that ran earlier and never were applied.
    pub fn apply(&self, reported: Option<u64>, turns: &[String]) -> Result<Restored> {
        self.restore(reported, turns, Place::InProject, |mut records, warnings| {
            let ours = |record: &Recorded| {
                record.owner == self.owner
                    || record.place == Place::Unapplied
                    || record.applied_by.as_ref() == Some(&self.owner)
            };
            let undone: BTreeSet<_> = records
                .iter()
                .filter(|record| !ours(record) && record.place == Place::Undone)
                .map(|record| &record.owner)
                .collect();
            if !undone.is_empty() {
                warnings.push(format!(
                    "This turn may build on earlier ones that were undone, and stay undone: {}.",
                    some_of(undone)
                ));
            }
            records.retain(ours);
            Ok(records)
        })
    }

    /// The changes of the turns before this job, in the order in which they ran, and then its own.
    fn history(&self, archive: &Archive, turns: &[String]) -> io::Result<Vec<Recorded>> {
        let began = |owner| archive.marks(owner).map(|marks| marks.first().map(|mark| mark.id));
        let own_start = began(&self.owner)?;
        let mut earlier = BTreeSet::new();
        for owner in turns.iter().chain([&self.owner]) {
            // A job that never began stands where it was asked for, and owners sort by that.
            if let Some(start) = began(owner)?
                && own_start.map_or(*owner < self.owner, |own| start <= own)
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

    fn select(
        &self,
        mut records: Vec<Recorded>,
        selection: &Selection,
        warnings: &mut Vec<String>,
    ) -> Result<Vec<Recorded>> {
        let in_project = |record: &&Recorded| record.place == Place::InProject;
        let mut chosen: Vec<&Recorded> = Vec::new();
        let mut named_exactly = Vec::new();
        match selection {
            Selection::All => chosen.extend(&records),
            Selection::Attributed => {
                let files = records
                    .iter()
                    .filter(in_project)
                    .filter(|record| record.change.of_files().is_some());
                refuse_doubtful(
                    files
                        .filter(|record| record.origin != Origin::Agent)
                        .map(|record| shown(&record.path))
                        .collect(),
                )?;
                chosen.extend(records.iter().filter(|record| record.origin == Origin::Agent));
            }
            Selection::Paths(paths) => {
                for typed in *paths {
                    let (path, before) = (self.typed_path(typed), chosen.len());
                    chosen.extend(records.iter().filter(|record| is_named_by(&record.path, &path)));
                    if chosen.len() == before {
                        return Err(invalid(format!(
                            "The job did not change {typed}. Give paths as its report shows them."
                        )));
                    }
                    named_exactly.extend(path);
                }
            }
        }
        let only_copy = |record: &mut &Recorded| {
            record.origin == Origin::Moved
                && in_project(record)
                && !named_exactly.contains(&shown(&record.path).into_bytes())
        };
        let kept: Vec<_> =
            chosen.extract_if(.., only_copy).map(|record| shown(&record.path)).collect();
        if !kept.is_empty() {
            warnings.push(format!(
                "Left as they are, because they were moved here from a place that was not saved \
                 and may be the only copies: {}. Name one in paths to undo it all the same.",
                some_of(kept)
            ));
        }
        // With a file go the folders that the job made or removed for it.
        let chosen: BTreeSet<Relative> = chosen
            .iter()
            .flat_map(|record| ancestors(&record.path).chain([&record.path[..]]))
            .map(Vec::from)
            .collect();
        records.retain(|record| in_project(&record) && chosen.contains(&record.path));
        Ok(records)
    }

    fn restore(
        &self,
        reported: Option<u64>,
        turns: &[String],
        to: Place,
        choose: impl FnOnce(Vec<Recorded>, &mut Vec<String>) -> Result<Vec<Recorded>>,
    ) -> Result<Restored> {
        if !self.is_still_there() {
            return Err(Reason::NotFound.because(format!(
                "The project {} is gone, or is now a link. Put the folder back first.",
                self.root.display()
            )));
        }
        self.with_changes(reported, |archive| {
            self.finish_journal(archive)?;
            let mut warnings = Vec::new();
            let records = match choose(self.history(archive, turns)?, &mut warnings) {
                Ok(records) => records,
                Err(refusal) => return Ok(Err(refusal)),
            };
            // What was put in before is only put back where it has been reset; any other edit since
            // is the user's.
            let moving: BTreeSet<_> = records
                .iter()
                .filter(|record| !record.place.is_in_project() || to == Place::Undone)
                .map(|record| &record.path[..])
                .collect();
            let wanted = combine(&records, to);
            let mut plan = Inspector::new(self, &mut archive.objects()?)
                .plan(&wanted, Merging::Only(&moving))?;
            plan.conflicts.retain(|path| moving.contains(&path[..]));
            if !plan.conflicts.is_empty() {
                return archive.abandon().map(|()| Err(conflict(&plan, to)));
            }
            let moved: Vec<_> =
                records.iter().map(|record| self.after_move(record, &wanted, &plan, to)).collect();
            self.write_journalled(archive, &plan.steps, &records, &moved)?;
            if !plan.unsaved.is_empty() {
                warnings.push(format!(
                    "Left as they are, because they were never saved: {}.",
                    some_of(plan.unsaved.iter().map(|path| shown(path)))
                ));
            }
            let written = plan
                .steps
                .iter()
                .filter(|(_, step)| step.of_files().is_some())
                .map(|(path, _)| shown(path))
                .collect();
            Ok(Ok(Restored {
                written,
                merged: plan.merged.iter().map(|path| shown(path)).collect(),
                warnings,
            }))
        })
    }

    fn after_move(&self, record: &Recorded, wanted: &Changes, plan: &Plan, to: Place) -> Recorded {
        let untouched = wanted.contains_key(&record.path) && !plan.steps.contains_key(&record.path);
        let place = match to {
            // A folder that still holds some of the job's files is for a later undo to remove.
            Place::Undone if untouched && record.change.of_files().is_none() => record.place,
            Place::InProject if untouched && record.place != Place::InProject => {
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

fn refuse_doubtful(paths: Vec<String>) -> Result<()> {
    if paths.is_empty() {
        return Ok(());
    }
    Err(Reason::Conflict.because(format!(
        "Nothing was undone. These changed while the job ran, but not through agy's file tools, \
         so they may be the user's own edits: {}. Give paths to choose what to undo, or all: \
         true.",
        some_of(paths)
    )))
}

/// Several turns as one change: each path from before its first turn to after its last.
fn combine(records: &[Recorded], to: Place) -> Changes {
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

fn conflict(plan: &Plan, to: Place) -> Error {
    let why = if plan.missed_git { "cannot be merged without git" } else { "do not merge cleanly" };
    let next = if to == Place::Undone {
        "undo only the other paths"
    } else {
        "put them back as the job found them and call again"
    };
    Reason::Conflict.because(format!(
        "Nothing was written. The project's own versions of these differ from what the job saw, \
         in ways that {why}: {}. antigravity_job_diff shows the job's side; settle them by hand, \
         or {next}.",
        some_of(plan.conflicts.iter().map(|path| shown(path)))
    ))
}
