//! Undo and apply: one operation in two directions, done wholly or not at all.
//!
//! The steps are journalled before the first write, and the journal is cleared in the same commit
//! that records where the changes now are. Whoever finds a journal rolls it back.

use super::archive::{Archive, Place, Recorded};
use super::changes::{Change, Changes};
use super::plan::{Inspector, Plan};
use super::project::is_named_by;
use super::{Project, Relative, ancestors, shown, writer};
use crate::os;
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

/// The files that were written, merged with later edits, and left because they were not saved.
#[derive(Default)]
pub struct Restored {
    pub written: Vec<String>,
    pub merged: Vec<String>,
    pub unsaved: Vec<String>,
}

/// Changes, under the job that made them.
type Work = Vec<(String, Vec<Recorded>)>;

impl Project {
    pub fn undo(&self, selection: &Selection) -> Result<Restored> {
        self.restore(Place::Undone, |archive| {
            let recorded = self.recorded(archive)?;
            Ok(self.select(recorded, selection).map(|chosen| vec![(self.owner.clone(), chosen)]))
        })
    }

    /// Also applies the `turns`, jobs of the same conversation, that ran earlier and never were applied.
    pub fn apply(&self, turns: &[String]) -> Result<Restored> {
        self.restore(Place::InProject, |archive| {
            let began =
                |owner: &str| Ok::<_, io::Error>(archive.marks(owner)?.first().map(|mark| mark.id));
            let (own, mut earlier) = (began(&self.owner)?, BTreeSet::new());
            for owner in turns {
                earlier.extend(
                    began(owner)?.filter(|&turn| Some(turn) < own).map(|turn| (turn, owner)),
                );
            }
            let mut work = Work::new();
            for (_, owner) in earlier {
                work.push((
                    owner.clone(),
                    archive
                        .changes(owner)?
                        .into_iter()
                        .filter(|record| record.place == Place::Unapplied)
                        .collect(),
                ));
            }
            work.push((
                self.owner.clone(),
                self.recorded(archive)?
                    .into_iter()
                    .filter(|record| record.place != Place::InProject)
                    .collect(),
            ));
            Ok(Ok(work))
        })
    }

    /// Rolls back an undo or apply that was cut short, if there is one.
    pub fn roll_back(&self) -> io::Result<()> {
        self.with_archive(|archive| self.roll_back_in(archive))
    }

    pub(super) fn roll_back_in(&self, archive: &Archive) -> io::Result<()> {
        let steps = archive.journal()?;
        if steps.is_empty() {
            return Ok(());
        }
        if self.is_still_there() {
            let objects = &mut archive.objects()?;
            writer::remove_staged(self, objects, &steps)?;
            let back = steps.iter().map(|(path, step)| (path.clone(), step.reversed())).collect();
            // A conflict here is a file that the user has written since, and it stays theirs.
            let plan = Inspector::new(self, objects).plan(&back)?;
            writer::carry_out(self, objects, &plan.steps)
                .inspect_err(|_| _ = writer::remove_staged(self, objects, &steps))?;
        }
        archive.set_journal(&Changes::new())?;
        archive.commit()
    }

    fn is_still_there(&self) -> bool {
        os::resolve(&self.root).is_ok_and(|root| root == self.root)
    }

    fn select(&self, mut recorded: Vec<Recorded>, selection: &Selection) -> Result<Vec<Recorded>> {
        if let Selection::Paths(paths) = selection {
            let mut chosen = BTreeSet::<Relative>::new();
            for typed in *paths {
                let path = self.typed_path(typed);
                let mut named =
                    recorded.iter().filter(|record| is_named_by(&record.path, &path)).peekable();
                named.peek().ok_or_else(|| {
                    invalid(format!(
                        "The job did not change {typed}. Give paths as its report shows them."
                    ))
                })?;
                // With a file go the folders that the job made or removed for it.
                chosen.extend(named.flat_map(|record| {
                    ancestors(&record.path).chain([&record.path[..]]).map(Vec::from)
                }));
            }
            recorded.retain(|record| chosen.contains(&record.path));
        }
        recorded.retain(|record| record.place == Place::InProject);
        let mut doubtful = recorded
            .iter()
            .filter(|record| !record.attributed && record.change.of_files().is_some())
            .peekable();
        if matches!(selection, Selection::Attributed) && doubtful.peek().is_some() {
            return Err(Reason::Conflict.because(format!(
                "Nothing was undone. These changed while the job ran, but not through agy's file tools, so they may be the user's own \
                 edits: {}. Give paths to choose what to undo, or all: true.",
                some_of(doubtful.map(|record| shown(&record.path)))
            )));
        }
        Ok(recorded)
    }

    fn restore(
        &self,
        to: Place,
        gather: impl FnOnce(&Archive) -> io::Result<Result<Work>>,
    ) -> Result<Restored> {
        if !self.is_still_there() {
            return Err(Reason::NotFound.because(format!(
                "The project {} is gone, or is now a link. Put the folder back first.",
                self.root.display()
            )));
        }
        let restored = self.with_archive(|archive| {
            self.roll_back_in(archive)?;
            let mut work = match gather(archive)? {
                Ok(work) => work,
                Err(refusal) => return Ok(Err(refusal)),
            };
            let plan = Inspector::new(self, &mut archive.objects()?).plan(&combine(&work, to))?;
            if !plan.conflicts.is_empty() {
                return archive.abandon().map(|()| Err(conflict(&plan)));
            }
            archive.set_journal(&plan.steps)?;
            archive.commit()?;
            if let Err(error) = self.write(archive, &plan, &mut work, to) {
                let state = match archive.abandon().and_then(|()| self.roll_back_in(archive)) {
                    Ok(()) => "The project is as it was",
                    Err(_) => "What was written is rolled back by the next call",
                };
                return Err(io::Error::new(error.kind(), format!("{error}. {state}")));
            }
            let names = |paths: &[Relative]| paths.iter().map(|path| shown(path)).collect();
            let written = plan
                .steps
                .iter()
                .filter(|(_, step)| step.of_files().is_some())
                .map(|(path, _)| shown(path))
                .collect();
            Ok(Ok(Restored { written, merged: names(&plan.merged), unsaved: names(&plan.unsaved) }))
        });
        restored?
    }

    fn write(&self, archive: &Archive, plan: &Plan, work: &mut Work, to: Place) -> io::Result<()> {
        writer::carry_out(self, &mut archive.objects()?, &plan.steps)?;
        for (owner, recorded) in work {
            // A folder that still holds some of the job's files is for a later undo to remove.
            let stays = |record: &Recorded| {
                to == Place::Undone
                    && record.change.old.is_none()
                    && record.change.of_files().is_none()
                    && !plan.steps.contains_key(&record.path)
            };
            recorded.retain(|record| !stays(record));
            recorded.iter_mut().for_each(|record| record.place = to);
            archive.record(owner, &*recorded)?;
        }
        archive.set_journal(&Changes::new())?;
        archive.commit()
    }
}

/// Several turns as one change: each path from before its first turn to after its last.
fn combine(work: &Work, to: Place) -> Changes {
    let mut changes = Changes::new();
    for Recorded { path, change, .. } in work.iter().flat_map(|(_, recorded)| recorded) {
        changes.entry(path.clone()).or_insert(*change).new = change.new;
    }
    changes.retain(|_, change| change.old != change.new);
    if to == Place::Undone {
        changes.values_mut().for_each(|change| *change = Change::reversed(*change));
    }
    changes
}

fn conflict(plan: &Plan) -> Error {
    let why = if plan.missed_git { "cannot be merged without git" } else { "do not merge cleanly" };
    Reason::Conflict.because(format!(
        "Nothing was written. These were changed in the project since, in ways that {why}: {}. antigravity_job_diff shows the job's \
         side; settle them by hand, or undo only the other paths.",
        some_of(plan.conflicts.iter().map(|path| shown(path)))
    ))
}
