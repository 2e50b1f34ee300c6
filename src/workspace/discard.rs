//! Rejecting isolated work. Only records change: no file of the project is touched.

use super::Project;
use super::archive::{Place, Recorded};
use super::turns::{Turns, jobs_of};
use super::whereabouts::{forget_places, note_places};
use crate::util::error::Result;

impl Project {
    /// Marks what these isolated turns have outside the project. Returns those that had files there.
    pub fn discard(&self, turns: &Turns) -> Result<Vec<String>> {
        let newest = turns.all.iter().map(|turn| &turn.owner).max();
        self.with_history(turns, |archive, history| {
            self.finish_journal(archive)?;
            let mut rejected = Vec::new();
            for turn in history.chunk_by(|a, b| a.job() == b.job()).filter(|it| !is_applied(it)) {
                rejected.extend(turn.iter().filter(|record| record.place.is_waiting()).cloned());
            }
            for record in &mut rejected {
                // What was applied once keeps the job with which it went in.
                if record.place == Place::Unapplied {
                    record.applied_by = newest.cloned();
                }
                record.place = Place::Discarded;
            }
            forget_places(&turns.all);
            archive.record(&rejected)?;
            archive.commit()?;
            let _ = note_places(archive, &turns.all);
            Ok(Ok(jobs_of(&mut rejected.iter().filter(|record| record.is_file()))))
        })
    }
}

/// Such a turn is not rejected for the build output that it left behind.
fn is_applied(turn: &[Recorded]) -> bool {
    turn.iter().any(|record| record.place.is_in_project())
        && !turn.iter().any(|record| record.is_listed_file() && record.place.is_waiting())
}
