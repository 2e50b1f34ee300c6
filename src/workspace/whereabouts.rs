//! Where a job's changes are now, for its report.
//!
//! The archive knows, but a snapshot may hold it for long. So each job's folder has a summary of
//! its records, written under the archive's lock, for when that lock is taken.

use super::Project;
use super::archive::{Archive, Place};
use super::restore::markers;
use super::turns::{Turn, comes_along};
use crate::os;
use crate::util::json::{Json, json_enum, json_struct};
use std::time::{Duration, Instant};
use std::{fs, io};

const FILE: &str = "places";
/// How long the archive is waited for if there is no summary.
const PATIENCE: Duration = Duration::from_secs(5);

json_enum! {
    pub enum ChangeState {
        InProject = "in_project",
        Unapplied = "unapplied",
        Partly = "partly",
        Discarded = "discarded",
    }
}

json_struct! {
    /// Where some of a job's listed files are.
    pub struct Placed {
        place: Place,
        moved_by: Option<String>,
        /// Whether the apply that put them in wrote conflict markers.
        marked: Option<bool>,
    }
}

impl Placed {
    /// Where a job leaves its changes.
    pub fn at_first(isolated: bool) -> Placed {
        let place = if isolated { Place::Unapplied } else { Place::InProject };
        Placed { place, moved_by: None, marked: None }
    }
}

pub struct Whereabouts {
    pub state: ChangeState,
    /// Whether any of it was discarded.
    pub has_discarded: bool,
    /// Whether an apply could still bring something in.
    pub is_waiting: bool,
    /// Whether it was applied with conflict markers.
    pub was_marked: bool,
    /// The earlier turns whose work comes along.
    pub earlier: Vec<String>,
}

impl Whereabouts {
    /// `turns` are the job and the isolated turns before it. None if they changed nothing.
    pub fn of(job: &str, turns: &[(String, Vec<Placed>)]) -> Option<Whereabouts> {
        let (mut places, mut earlier, mut was_marked) = (Vec::new(), Vec::new(), false);
        for (turn, placed) in turns {
            let counts =
                |it: &&Placed| turn == job || comes_along(it.place, it.moved_by.as_deref(), job);
            let before = places.len();
            places.extend(placed.iter().filter(counts).map(|it| it.place));
            was_marked |= placed.iter().filter(counts).any(|it| it.marked.is_some());
            earlier.extend((turn != job && places.len() > before).then(|| turn.clone()));
        }
        let has_discarded = places.contains(&Place::Discarded);
        let is_waiting = places.iter().any(|place| place.is_waiting());
        let state = match places.iter().filter(|place| place.is_in_project()).count() {
            _ if places.is_empty() => return None,
            0 if is_waiting => ChangeState::Unapplied,
            0 => ChangeState::Discarded,
            count if count == places.len() => ChangeState::InProject,
            _ => ChangeState::Partly,
        };
        Some(Whereabouts { state, has_discarded, is_waiting, was_marked, earlier })
    }
}

impl Project {
    /// Where each turn's files are. None if that cannot be learnt just now.
    pub fn places(&self, turns: &[Turn]) -> Option<Vec<Vec<Placed>>> {
        let noted: Option<Vec<_>> = turns.iter().map(noted).collect();
        let began = Instant::now();
        let stopped = || noted.is_some() || began.elapsed() > PATIENCE;
        let read = self.with_archive_until(&stopped, |archive| {
            // The records of an apply that was cut short are ahead of the files.
            self.finish_journal(archive)?;
            note_places(archive, turns)
        });
        read.ok().or(noted)
    }
}

fn noted(turn: &Turn) -> Option<Vec<Placed>> {
    Vec::from_slice(&fs::read(turn.scratch.join(FILE)).ok()?)
}

/// For one who is about to change the records, and may die before the summaries follow.
pub(super) fn forget_places(turns: &[Turn]) {
    turns.iter().for_each(|turn| _ = fs::remove_file(turn.scratch.join(FILE)));
}

/// Brings the turns' summaries up to date, and returns them.
pub(super) fn note_places(archive: &Archive, turns: &[Turn]) -> io::Result<Vec<Vec<Placed>>> {
    let mut all = Vec::new();
    for turn in turns {
        let mut places = Vec::new();
        for record in archive.changes(&turn.owner)?.into_iter().filter(|record| record.is_file()) {
            let placed = Placed { place: record.place, moved_by: record.applied_by, marked: None };
            if !places.contains(&placed) {
                places.push(placed);
            }
        }
        for placed in places.iter_mut().filter(|it| it.place.is_in_project()) {
            let job = placed.moved_by.as_deref().unwrap_or(&turn.owner);
            placed.marked = markers::were_written(archive, job)?.then_some(true);
        }
        if noted(turn).as_ref() != Some(&places) {
            let path = turn.scratch.join(FILE);
            // None is better than one that is out of date.
            let _ = os::replace(&path, |out| out.write_all(places.to_line().as_bytes()))
                .or_else(|_| fs::remove_file(&path));
        }
        all.push(places);
    }
    Ok(all)
}
