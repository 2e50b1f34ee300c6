//! Which jobs of a conversation go together when changes are shown, moved or discarded.

use super::spec::Spec;
use super::tracking::{Tracking, damaged_copy};
use super::{Job, State, conversations};
use crate::config::Access;
use crate::util::error::{Error, Reason, Result, invalid};
use crate::workspace::{Summary, Turn, Turns};

/// The changes that a call means.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    /// One job's, with the earlier isolated work that comes along.
    Job,
    Conversation,
}

pub(super) struct Ended {
    pub job: Job,
    pub spec: Spec,
    /// How many files it changed. None if it did not get far enough to change any.
    pub reported: Option<u64>,
    /// What its report would have said of changes that were recorded after it was written.
    pub late_warnings: Vec<String>,
}

/// Jobs of one conversation in one project.
pub(super) struct Group {
    /// That of a job in the project.
    pub spec: Spec,
    pub jobs: Vec<Job>,
    pub turns: Turns,
    pub late_warnings: Vec<String>,
}

impl Group {
    /// None if there are no members.
    pub fn of(members: Vec<Ended>, extent: Extent) -> Option<Group> {
        let (spec, as_one) = (members.first()?.spec.clone(), extent == Extent::Conversation);
        let turns = Turns { all: Vec::new(), as_one };
        let mut group = Group { spec, jobs: Vec::new(), turns, late_warnings: Vec::new() };
        for Ended { job, spec, reported, late_warnings } in members {
            group.add(job, spec.isolate, reported);
            group.late_warnings.extend(late_warnings);
        }
        Some(group)
    }

    fn add(&mut self, job: Job, isolated: bool, reported: Option<u64>) {
        self.turns.all.push(job.as_turn(isolated, reported));
        self.jobs.push(job);
    }
}

impl Job {
    pub(super) fn as_turn(&self, isolated: bool, reported: Option<u64>) -> Turn {
        Turn { owner: self.id.to_string(), scratch: self.dir().into(), isolated, reported }
    }

    /// None if no job in it can have changed anything.
    pub(super) fn group(&self, extent: Extent) -> Result<Option<Group>> {
        if extent == Extent::Conversation {
            return self.whole_conversation();
        }
        let ended = self.ended()?;
        let others = if ended.spec.isolate { self.isolated_turns(&ended.spec) } else { Vec::new() };
        let is_empty = ended.reported.is_none() && others.is_empty();
        let Some(mut group) = Group::of(vec![ended], extent).filter(|_| !is_empty) else {
            return Ok(None);
        };
        others.into_iter().for_each(|turn| group.add(turn, true, None));
        Ok(Some(group))
    }

    fn whole_conversation(&self) -> Result<Option<Group>> {
        const INSTEAD: &str = "Leave out all_turns, and name one job at a time.";
        let mut members = Vec::new();
        for turn in self.turns_at_rest()? {
            if !turn.exists() {
                return Err(Reason::NotFound.because(format!(
                    "Job {} of this conversation has expired, so its changes are not known. \
                     {INSTEAD}",
                    turn.id
                )));
            }
            // One that was cancelled in the queue has no changes to record.
            if turn.journal().started_millis.is_some() {
                members.push(turn.ended()?);
            }
        }
        members.retain(|turn| turn.reported.is_some());
        // A turn that changed nothing does not decide which project is meant.
        let cwd = members.iter().find(|turn| turn.reported != Some(0)).or(members.first());
        let Some((first, cwd)) = cwd.map(|turn| (turn.job.id, turn.spec.cwd.clone())) else {
            return Ok(None);
        };
        members.retain(|turn| turn.spec.cwd == cwd || turn.reported != Some(0));
        if let Some(other) = members.iter().find(|turn| turn.spec.cwd != cwd) {
            return Err(invalid(format!(
                "Jobs {first} and {} of this conversation changed different projects. {INSTEAD}",
                other.job.id
            )));
        }
        // The job that was named may be a read-only turn in an allowed folder.
        Job::find(&self.config, &first.to_string())?;
        Ok(Group::of(members, Extent::Conversation))
    }

    /// Every job that the conversation has had, oldest first, provided that all have ended.
    pub(super) fn turns_at_rest(&self) -> Result<Vec<Job>> {
        let mut ids = conversations::ids(&self.config, &self.conversation().unwrap_or_default());
        ids.insert(self.id);
        let turns: Vec<_> = ids.into_iter().map(|id| self.sibling(id)).collect();
        for turn in turns.iter().filter(|turn| turn.exists()) {
            if !matches!(turn.look()?, State::Finished(_)) {
                return Err(turn.has_not_ended());
            }
        }
        Ok(turns)
    }

    fn has_not_ended(&self) -> Error {
        Reason::Busy.because(format!(
            "Job {} has not ended. Wait for it with antigravity_job_result, or cancel it.",
            self.id
        ))
    }

    pub(super) fn ended(&self) -> Result<Ended> {
        let State::Finished(finished) = self.look()? else { return Err(self.has_not_ended()) };
        let (job, spec, outcome) = (self.clone(), self.spec()?, finished.outcome);
        if outcome.total_files.is_none() && spec.access != Access::Read {
            let Summary { files, mut warnings, is_damaged } = self.record_late(&spec)?;
            warnings.extend(is_damaged.then(|| damaged_copy().message));
            return Ok(Ended {
                job,
                spec,
                reported: Some(files.len() as u64),
                late_warnings: warnings,
            });
        }
        let reported = outcome.tracked.then(|| outcome.total_files.unwrap_or(0));
        Ok(Ended { job, spec, reported, late_warnings: Vec::new() })
    }

    /// Records the changes of a job that could not, as after a crash.
    fn record_late(&self, spec: &Spec) -> Result<Summary> {
        // A project that is gone would read as one from which the job deleted everything.
        if let Some(mut tracking) = Tracking::resume(self, spec)
            && (spec.isolate || spec.cwd.is_dir() || tracking.tracker.is_concluded()?)
            && let Some(summary) = tracking.save(false, &|| false)?
        {
            return Ok(summary);
        }
        Err(Reason::NotFound.because(format!(
            "The changes of job {} could not be recorded; its report says why.",
            self.id
        )))
    }
}
