//! Which of a job's recorded changes an apply writes.

use super::paths_of;
use super::select::{Selector, keep_chosen};
use crate::util::error::{Error, Reason, Result};
use crate::util::text::some_of;
use crate::workspace::archive::{Place, Recorded};
use crate::workspace::changes::Change;
use crate::workspace::node::{Node, is_dir};
use crate::workspace::patch::hidden_among;
use crate::workspace::project::is_named_by;
use crate::workspace::track::{hidden, in_brief, moved_away};
use crate::workspace::turns::jobs_of;
use crate::workspace::{Relative, ancestors, joining, shown};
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
        let lost = if isolated { self.drop_outdated(&mut records)? } else { BTreeSet::new() };
        let went_in = |it: &&Recorded| it.place.is_in_project() && !it.belongs_to(&project.owner);
        let applied = jobs_of(&mut records.iter().filter(went_in));
        // An ignored file that the user has put back by hand is not deleted a second time.
        let is_put_back =
            |it: &Recorded| !isolated && it.is_unlisted() && it.place != Place::Undone;
        records.retain(|record| project.includes(record) && !is_put_back(record));
        let ignored = if isolated { self.sort_out_ignored(&mut records)? } else { HashSet::new() };
        let mut chosen = match paths {
            Some(paths) => self.chosen_by(paths, &records, &ignored)?,
            None => paths_of(&records, &|record| !ignored.contains(&record.path)),
        };
        let is_rejected = |it: &Recorded| it.is_file() && it.place == Place::Discarded;
        let waits = |it: &Recorded| it.is_listed_file() && it.place.is_waiting();
        // What was undone after the rest was discarded can be put back.
        if paths.is_none() && records.iter().any(|it| waits(it) && chosen.contains(&it.path)) {
            let rejected = paths_of(&records, &is_rejected);
            let left = records.iter().map(|it| &it.path).filter(|it| rejected.contains(*it));
            self.warn("Discarded, and so left out", in_brief(left.filter(|it| chosen.remove(*it))));
        }
        let is_chosen = |record: &Recorded| chosen.contains(&record.path);
        let has_chosen = records.iter().any(|it| it.is_file() && is_chosen(it));
        if records.iter().any(|it| is_rejected(it) && (is_chosen(it) || !has_chosen)) {
            return Err(discarded(&project.owner));
        }
        self.add_what_belongs(&records, &ignored, &mut chosen)?;
        self.warn_of_left_out(&records, &chosen, &ignored, &applied);
        // It may be where a file that is deleted now was moved to.
        let deletes =
            |it: &Recorded| it.is_file() && it.change.new.is_none() && chosen.contains(&it.path);
        if paths.is_some() || records.iter().any(deletes) {
            let what =
                "A later turn deleted these, or its version was not kept, so they are left out";
            self.warn(what, in_brief(&lost));
        }
        // A file that takes a folder's place waits until it is asked for.
        records.retain(|record| !record.is_file() || chosen.contains(&record.path));
        keep_chosen(&mut records, &chosen);
        Ok(records)
    }

    /// Adds what the chosen paths cannot go without: the new ignored file to which a deleted one
    /// was moved, and the removal of a file that stands where a folder should.
    fn add_what_belongs(
        &mut self,
        records: &[Recorded],
        ignored: &HashSet<Relative>,
        chosen: &mut HashSet<Relative>,
    ) -> io::Result<()> {
        let all = joining::combine(&mut records.iter().filter(|it| it.place != Place::Discarded));
        let mut source = all.clone();
        source.retain(|path, _| chosen.contains(path) && !ignored.contains(path));
        let vanished = moved_away::vanished(self.inspector.objects, &source)?;
        for (path, Change { old, new }) in all.iter().filter(|(path, _)| ignored.contains(*path)) {
            let is_moved = new.and_then(Node::content).is_some_and(|it| vanished.contains(&it));
            chosen.extend((old.is_none() && is_moved).then(|| path.clone()));
        }
        let folders: HashSet<_> = chosen.iter().flat_map(|path| ancestors(path)).collect();
        let in_the_way = paths_of(records, &|it| {
            it.is_file() && is_dir(it.change.new) && folders.contains(&it.path[..])
        });
        chosen.extend(in_the_way);
        Ok(())
    }

    /// A caution about the earlier turns that an apply does not bring back.
    pub fn undone_turns(&self, records: &[Recorded]) -> Option<String> {
        let stays_undone = |it: &&Recorded| {
            it.place == Place::Undone && !it.is_unlisted() && !self.project.includes(it)
        };
        let undone = some_of(jobs_of(&mut records.iter().filter(stays_undone)));
        (!undone.is_empty()).then(|| {
            format!(
                "This turn may build on earlier ones that were undone, and stay undone: {undone}. \
                 If it needs them, apply them first, oldest first."
            )
        })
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
        let waiting = records.iter().filter(|it| it.place.is_waiting() && it.is_file());
        // What the turns that were `applied` before have left behind was named then.
        let is_news = |job: &str| !applied.iter().any(|it| it == job);
        let left = waiting
            .filter(|it| (is_news(it.job()) || !it.is_unlisted()) && !chosen.contains(&it.path));
        let (ignored, others): (BTreeSet<_>, BTreeSet<_>) =
            left.map(|record| &record.path).partition(|path| ignored.contains(*path));
        self.warn("Not in paths, so still unapplied", in_brief(others));
        if !ignored.is_empty() {
            self.warnings.push(format!(
                "Ignored or built, and so left out: {}. Name them in paths to write them.",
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
