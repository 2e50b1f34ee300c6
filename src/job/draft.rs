//! A job's result while it is being put together, by its runner or by whoever found that dead.

use super::outcome::Outcome;
use super::recorder::Heard;
use super::spec::Spec;
use super::supervisor::Exit;
use super::turn::users_file;
use super::{Job, queue, record};
use crate::agy::events::{Event, Step, StepKind, Usage};
use crate::agy::verdict::{Evidence, Stop, judge};
use crate::config::Access;
use crate::os;
use crate::util::error::Error;
use crate::util::json::Json;
use crate::util::{clock, lines};
use crate::workspace::FileChange;
use std::io;

const LOG_TAIL: u64 = 256 << 10;

#[derive(Default)]
pub struct Draft {
    pub outcome: Outcome,
    answer: Answer,
    structured_output: String,
    changes: String,
    broke_rules: bool,
}

#[derive(Default)]
enum Answer {
    #[default]
    None,
    Final(String),
    /// agy gave no final text, so the pieces in its output from this offset are joined.
    Pieces(u64),
}

/// One turn, as it was asked for and as it went.
pub struct TurnEnd<'a> {
    pub requested_conversation: Option<&'a str>,
    pub output_start: u64,
    pub heard: Heard,
    pub exit: Exit,
}

impl Draft {
    pub fn warn(&mut self, warning: impl Into<String>) {
        let warning = warning.into();
        if !self.outcome.warnings.contains(&warning) {
            self.outcome.warnings.push(warning);
        }
    }

    /// The first failure is the one to tell; a later one is kept as a warning.
    pub fn fail(&mut self, failure: Error) {
        match self.outcome.failure {
            None => self.outcome.failure = Some(failure),
            Some(_) => self.warn(failure.message),
        }
    }

    pub fn set_changes(&mut self, files: Vec<FileChange>) {
        self.outcome.total_files = Some(files.len() as u64);
        self.changes = files.iter().map(Json::to_line).collect();
    }

    pub fn add_turn(&mut self, job: &Job, spec: &Spec, end: TurnEnd) {
        let TurnEnd {
            requested_conversation,
            output_start,
            heard: Heard { turn, stderr, warnings },
            exit,
        } = end;
        // Known from the steps too, in case something else stopped the job first.
        let wrote = |(path, done): &(&String, &bool)| {
            spec.access == Access::Read && **done && users_file(job, &spec.cwd, path).is_some()
        };
        let broke_rules =
            turn.written.iter().find(wrote).map(|(path, _)| Stop::WroteWhileReading(path.clone()));
        let verdict = judge(&Evidence {
            turn: &turn,
            stderr: &stderr,
            stop: broke_rules.as_ref().or(exit.stop.as_ref()),
            exit_code: exit.code,
            access: spec.access,
            requested_conversation,
            wants_structured_output: spec.json_schema.is_some(),
            log: &|| lines::tail(&job.file("agy.log"), LOG_TAIL),
        });
        warnings
            .into_iter()
            .chain(verdict.warning.as_deref())
            .for_each(|warning| self.warn(warning));
        self.broke_rules |= broke_rules.is_some();
        let outcome = &mut self.outcome;
        outcome.cancelled = exit.stop == Some(Stop::Cancelled);
        outcome.failure = verdict.failure;
        outcome.partial = verdict.partial || outcome.cancelled;
        outcome.retry_at = verdict.retry_in.map(|wait| clock::rfc3339(clock::now() + wait));
        outcome.exit_code = exit.code.map(i64::from);
        outcome.usage = Usage::sum(outcome.usage, turn.usage(requested_conversation.is_some()));
        for denied in turn.denied.into_iter().chain(verdict.denied) {
            if !outcome.denied.contains(&denied) {
                outcome.denied.push(denied);
            }
        }
        if let Some(requested) = &outcome.requested_conversation {
            let same =
                turn.conversation.as_ref().map(|named| named.eq_ignore_ascii_case(requested));
            outcome.resumed =
                if stderr.unknown_conversation { Some(false) } else { same.or(outcome.resumed) };
        }
        outcome.conversation = turn.conversation.or(outcome.conversation.take());
        outcome.model = turn.model.or(outcome.model.take()).or(spec.model.clone());
        outcome.progress = turn.recent.into();
        let ending = turn.ending.unwrap_or_default();
        outcome.num_turns = ending.num_turns.or(outcome.num_turns);
        self.answer = ending
            .response
            .filter(|text| !text.trim().is_empty())
            .map_or(Answer::Pieces(output_start), Answer::Final);
        self.structured_output = ending.structured_output.unwrap_or_default();
    }

    /// Writes the result, which ends the job, and gives up its claims.
    pub fn publish(mut self, job: &Job) -> io::Result<()> {
        if self.outcome.cancelled {
            self.outcome.retry_at = None;
            if let Some(failure) = self.outcome.failure.take().filter(|_| self.broke_rules) {
                self.warn(failure.message);
            }
        }
        self.outcome.structured_bytes = self.structured_output.len() as u64;
        self.outcome.changes_bytes = self.changes.len() as u64;
        self.answer.each_piece(job, |piece| {
            self.outcome.answer_bytes += piece.len() as u64;
            Ok(())
        })?;
        os::write_whole(&job.file("result"), |file| {
            record::write_header(file, &self.outcome)?;
            file.write_all(self.structured_output.as_bytes())?;
            file.write_all(self.changes.as_bytes())?;
            self.answer.each_piece(job, |piece| file.write_all(piece.as_bytes()))
        })?;
        queue::give_up_claims(job)
    }
}

impl Answer {
    fn each_piece(
        &self,
        job: &Job,
        mut each: impl FnMut(&str) -> io::Result<()>,
    ) -> io::Result<()> {
        match self {
            Answer::None => Ok(()),
            Answer::Final(text) => each(text),
            Answer::Pieces(start) => {
                job.replay(*start).into_iter().flatten().try_for_each(|event| match event {
                    Event::Step(Step {
                        kind: StepKind::Response { text: Some(piece) }, ..
                    }) => each(&piece),
                    _ => Ok(()),
                })
            }
        }
    }
}
