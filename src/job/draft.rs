//! A job's result while it is being put together, by its runner or by whoever found that dead.

use super::outcome::Outcome;
use super::recorder::Heard;
use super::spec::Spec;
use super::supervisor::Exit;
use super::turn::users_file;
use super::{Job, policy, queue, record};
use crate::agy::denial::Grants;
use crate::agy::events::{Ending, Event, Step, StepKind, Usage};
use crate::agy::settings::rule::Rule;
use crate::agy::verdict::{Evidence, Stop, judge};
use crate::config::Access;
use crate::os;
use crate::util::clock;
use crate::util::error::Error;
use crate::util::json::Json;
use crate::workspace::FileChange;
use std::io;
use std::mem::take;
use std::path::Path;

#[derive(Default)]
pub struct Draft {
    pub outcome: Outcome,
    /// One for each turn: the task's, then each fix round's.
    answers: Vec<Answer>,
    structured_output: String,
    changes: String,
    broke_rules: bool,
}

enum Answer {
    Final(String),
    /// agy gave no final text, so the pieces in its output from this offset are joined.
    Pieces(u64),
}

/// One turn, as it was asked for and as it went.
pub struct TurnEnd<'a> {
    pub requested_conversation: Option<&'a str>,
    /// Where agy worked, and the user's saved rules.
    pub dir: &'a Path,
    pub rules: &'a [Rule],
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
            dir,
            rules,
            output_start,
            heard: Heard { turn, stderr, warnings, outlived_log },
            exit,
        } = end;
        // Known from the steps too, in case something else stopped the job first.
        let wrote = (turn.sure_writes().take_while(|_| spec.access == Access::Read))
            .find(|path| users_file(job, dir, path).is_some())
            .map(|path| Stop::WroteWhileReading(path.clone()));
        let verdict = judge(&Evidence {
            turn: &turn,
            stderr: &stderr,
            stop: wrote.as_ref().or(exit.stop.as_ref()),
            exit_code: exit.code,
            grants: &Grants {
                access: spec.access,
                dir,
                extra_dirs: &spec.add_dirs,
                commands: &spec.allow_commands,
                rules,
                home: &job.config.home,
                max_access: job.config.max_access,
                may_add: &|dir| policy::may_suggest(&job.config, dir),
            },
            requested_conversation,
            wants_structured_output: spec.json_schema.is_some(),
            log: &|only_last| job.log_from(if only_last { outlived_log } else { 0 }),
        });
        warnings
            .into_iter()
            .chain(verdict.warnings.iter().map(String::as_str))
            .for_each(|warning| self.warn(warning));
        self.broke_rules |= verdict.broke_rules;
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
        if self.answers.is_empty() && output_start > 0 {
            self.recall_turns_before(job, output_start);
        }
        self.add_answer(ending, Answer::Pieces(output_start));
    }

    /// A round that gives no structured output leaves the last one standing.
    fn add_answer(&mut self, ending: Ending, otherwise: Answer) {
        let text = ending.response.filter(|text| !text.trim().is_empty());
        self.answers.push(text.map_or(otherwise, Answer::Final));
        if let Some(value) = ending.structured_output {
            self.structured_output = value;
        }
    }

    /// The answers that a runner held when it died in a fix round. Each of those turns has a result.
    fn recall_turns_before(&mut self, job: &Job, offset: u64) {
        let events = |start| job.replay(start).into_iter().flatten();
        let earlier = events(0).count().saturating_sub(events(offset).count());
        let mut pieces = String::new();
        for event in events(0).take(earlier) {
            match event {
                Event::Result(ending) => self.add_answer(ending, Answer::Final(take(&mut pieces))),
                other => pieces.extend(piece_of(other)),
            }
        }
    }

    /// The whole answer: the task's, then that of each fix round that said something.
    fn each_piece(
        &self,
        job: &Job,
        mut each: impl FnMut(&str) -> io::Result<()>,
    ) -> io::Result<()> {
        for (round, answer) in self.answers.iter().enumerate() {
            let mut heading = (round > 0).then(|| format!("\n\nFix round {round}:\n"));
            let mut write = |piece: &str| {
                heading.take().map_or(Ok(()), |heading| each(&heading)).and_then(|()| each(piece))
            };
            match answer {
                Answer::Final(text) => write(text)?,
                Answer::Pieces(start) => {
                    let is_last = round + 1 == self.answers.len();
                    (job.replay(*start).into_iter().flatten())
                        .take_while(|event| is_last || !matches!(event, Event::Result(_)))
                        .filter_map(piece_of)
                        .try_for_each(|piece| write(&piece))?
                }
            }
        }
        Ok(())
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
        let mut answer_bytes = 0;
        self.each_piece(job, |piece| {
            answer_bytes += piece.len() as u64;
            Ok(())
        })?;
        self.outcome.answer_bytes = answer_bytes;
        os::write_whole(&job.file("result"), |file| {
            record::write_header(file, &self.outcome)?;
            file.write_all(self.structured_output.as_bytes())?;
            file.write_all(self.changes.as_bytes())?;
            self.each_piece(job, |piece| file.write_all(piece.as_bytes()))
        })?;
        queue::give_up_claims(job)
    }
}

fn piece_of(event: Event) -> Option<String> {
    let Event::Step(Step { kind: StepKind::Response { text }, .. }) = event else { return None };
    text
}
