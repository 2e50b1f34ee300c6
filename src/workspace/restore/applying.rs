//! Which of a job's recorded changes an apply writes.

use super::paths_of;
use super::select::{Selector, keep_chosen};
use crate::util::error::{Error, Reason, Result};
use crate::util::text::some_of;
use crate::workspace::archive::{Place, Recorded};
use crate::workspace::patch::hidden_among;
use crate::workspace::project::is_named_by;
use crate::workspace::track::{hidden, in_brief};
use crate::workspace::turns::jobs_of;
use crate::workspace::{Relative, shown};
use std::collections::{BTreeSet, HashSet};
use std::io;

#[derive(Clone, Copy)]
pub struct Applying<'a> {
    /// None for all but an isolated job's ignored files.
    pub paths: Option<&'a [String]>,
    pub on_conflict: OnConflict,
}

#[derive(Clone, Copy, PartialEq)]
pub enum OnConflict {
    Refuse,
    Markers,
}

impl Selector<'_, '_, '_> {
    /// `records` are those of the earlier turns, and the job's own.
    pub fn for_apply(
        &mut self,
        mut records: Vec<Recorded>,
        paths: Option<&[String]>,
    ) -> Result<Vec<Recorded>> {
        let (project, isolated) = (self.project, self.turns.is_isolated(&self.project.owner));
        self.warn_of_undone(&records);
        let went_in = |it: &&Recorded| it.place.is_in_project() && !it.belongs_to(&project.owner);
        let applied = jobs_of(&mut records.iter().filter(went_in));
        // An ignored file that the user has put back by hand is not deleted a second time.
        let is_put_back =
            |it: &Recorded| !isolated && it.is_unlisted() && it.place != Place::Undone;
        records.retain(|record| project.includes(record) && !is_put_back(record));
        let ignored = if isolated { self.sort_out_ignored(&mut records)? } else { HashSet::new() };
        let chosen = match paths {
            Some(paths) => self.chosen_by(paths, &records, &ignored)?,
            None => paths_of(&records, &|record| !ignored.contains(&record.path)),
        };
        let files = || records.iter().filter(|record| record.is_file());
        let is_chosen = |record: &Recorded| chosen.contains(&record.path);
        let has_chosen = files().any(is_chosen);
        if files().any(|it| it.place == Place::Discarded && (is_chosen(it) || !has_chosen)) {
            return Err(discarded(&project.owner));
        }
        self.warn_of_left_out(&records, &chosen, &ignored, &applied);
        keep_chosen(&mut records, &chosen);
        Ok(records)
    }

    fn warn_of_undone(&mut self, records: &[Recorded]) {
        let stays_undone = |record: &&Recorded| {
            record.place == Place::Undone
                && !record.is_unlisted()
                && !record.belongs_to(&self.project.owner)
        };
        let undone = jobs_of(&mut records.iter().filter(stays_undone));
        if !undone.is_empty() {
            self.warnings.push(format!(
                "This turn may build on earlier ones that were undone, and stay undone: {}.",
                some_of(undone)
            ));
        }
    }

    /// The paths that git ignored in the copy, or that only a check made. Where another turn wrote
    /// such a path as source, only that record stays.
    pub fn sort_out_ignored(
        &mut self,
        records: &mut Vec<Recorded>,
    ) -> io::Result<HashSet<Relative>> {
        let hidden = hidden_among(self.archive, self.inspector.objects, records)?;
        let source = paths_of(records, &|record| {
            !record.is_unlisted() && hidden.get(&shown(&record.path)) != Some(&hidden::IGNORED)
        });
        records.retain(|record| !(record.is_unlisted() && source.contains(&record.path)));
        Ok(paths_of(records, &|record| !source.contains(&record.path)))
    }

    /// A folder stands for its ignored files only if the job changed no other in it: who asks for
    /// `src` does not mean `src/.env`.
    fn chosen_by(
        &self,
        paths: &[String],
        records: &[Recorded],
        ignored: &HashSet<Relative>,
    ) -> Result<HashSet<Relative>> {
        let mut chosen = HashSet::new();
        for typed in self.named(records, paths)? {
            let is_named = |record: &Recorded| is_named_by(&record.path, &typed);
            let is_source = |record: &Recorded| !ignored.contains(&record.path);
            let has_source = records.iter().any(|it| is_named(it) && is_source(it) && it.is_file());
            chosen.extend(paths_of(records, &|it| is_named(it) && (is_source(it) || !has_source)));
        }
        Ok(chosen)
    }

    fn warn_of_left_out(
        &mut self,
        records: &[Recorded],
        chosen: &HashSet<Relative>,
        ignored: &HashSet<Relative>,
        applied: &[String],
    ) {
        let is_out = |it: &&Recorded| matches!(it.place, Place::Unapplied | Place::Undone);
        let waiting = records.iter().filter(is_out).filter(|record| record.is_file());
        // What the turns that were `applied` before have left behind was named then.
        let is_news = |job: &str| !applied.iter().any(|it| it == job);
        let left = waiting
            .filter(|it| (is_news(it.job()) || !it.is_unlisted()) && !chosen.contains(&it.path));
        let (ignored, others): (BTreeSet<_>, BTreeSet<_>) =
            left.map(|record| &record.path).partition(|path| ignored.contains(*path));
        if !others.is_empty() {
            self.warnings.push(format!("Not in paths, so still unapplied: {}.", in_brief(others)));
        }
        if !ignored.is_empty() {
            self.warnings.push(format!(
                "Ignored, and so left out: {}. Name them in paths to write them.",
                in_brief(ignored)
            ));
        }
    }
}

fn discarded(job: &str) -> Error {
    Reason::Conflict.because(format!(
        "Nothing was written, because the work of job {job} was discarded. Until the job expires, \
         antigravity_job_diff still gives it as a patch for `git apply`."
    ))
}
