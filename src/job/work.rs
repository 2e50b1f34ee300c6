//! What a runner does once its job has left the queue: agy's turns, and the checks between them.

use super::draft::{Draft, TurnEnd};
use super::journal::Journal;
use super::spec::Spec;
use super::supervisor::Supervisor;
use super::tracking::{Tracking, changes_while_reading, damaged_copy};
use super::turn::Setup;
use super::{Job, brief, conversations, policy, verify};
use crate::agy::install::withheld_secrets;
use crate::agy::invocation::user_message;
use crate::agy::models;
use crate::agy::permissions::Permissions;
use crate::agy::store::is_conversation_id;
use crate::agy::verdict::Stop;
use crate::config::{Access, PASS_ENV};
use crate::util::error::{Error, Reason, Result, invalid};
use crate::util::sort_by;
use crate::util::text::clip;
use crate::workspace;
use std::cell::OnceCell;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

const FILE_LIST_ROOM: usize = 40_000;
const EITHER_OPTION: &str = "verify_command or allow_commands";
/// No entry of `allow_commands` beats a saved rule or a hook.
const ONLY_CHECK: &str = "verify_command";

pub struct Work<'a> {
    job: &'a Job,
    spec: &'a Spec,
    pub supervisor: Supervisor,
    draft: Draft,
    tracking: Option<Tracking>,
    /// For an isolated job: the folder of its tools, and what agy is told of its copy.
    tools: Option<PathBuf>,
    copy_note: String,
    started: Option<Instant>,
    conversation: Option<String>,
    /// If agy could run no command: the options with which a next call would get tests run.
    untested: Option<&'static str>,
    wrote_extensions: bool,
}

impl<'a> Work<'a> {
    pub fn new(job: &'a Job, spec: &'a Spec, supervisor: Supervisor) -> Work<'a> {
        let mut draft = Draft::default();
        draft.outcome.warnings = spec.warnings.clone();
        draft.outcome.requested_conversation = spec.conversation.clone();
        let (tracking, conversation) = (Tracking::resume(job, spec), spec.conversation.clone());
        Work {
            job,
            spec,
            supervisor,
            draft,
            tracking,
            tools: None,
            copy_note: String::new(),
            started: None,
            conversation,
            untested: None,
            wrote_extensions: false,
        }
    }

    pub fn run(&mut self, prompt: &str) -> Result<()> {
        self.started = Some(Instant::now());
        self.supervisor.start_clock(Duration::from_secs(self.spec.limit_seconds));
        self.join_conversation()?;
        self.check_stop()?;
        self.isolate()?;
        if let Some(command) = &self.spec.verify_command {
            verify::check_place(command, &self.dir())?;
        }
        self.turn(&brief::task(prompt, self.spec.execute))?;
        match (&self.spec.verify_command, self.untested) {
            (Some(command), _) => self.verify_and_fix(command),
            (None, Some(options)) if self.draft.outcome.succeeded() && self.spec.execute => {
                Err(Reason::Incomplete.because(format!(
                    "agy could run no command here, or was refused each one that it tried, so \
                     nothing was built or tested. Check the changes.{}",
                    self.how_to_test(options)
                )))
            }
            (None, _) => Ok(()),
        }
    }

    /// Both options need the highest level.
    fn how_to_test(&self, options: &str) -> String {
        match self.job.config.max_access {
            Access::Full => format!(" For tests, call antigravity_continue with {options}."),
            _ => String::new(),
        }
    }

    pub fn conclude(self, done: Result<()>) -> (Draft, Option<Tracking>) {
        let Work { job, spec, supervisor, mut draft, mut tracking, started, .. } = self;
        if let Err(failure) = done {
            draft.fail(failure);
        }
        draft.outcome.cancelled |= job.is_cancelled();
        if let Some(tracking) = &mut tracking {
            tracking.conclude(spec, &mut draft, true, &is_overdue(&supervisor));
        }
        // Without a conversation, agy ran no command that could have missed one.
        if draft.outcome.failure.is_some()
            && draft.outcome.conversation.is_some()
            && !draft.outcome.cancelled
            && let Some(names) = withheld_names(job, spec)
        {
            draft.warn(format!(
                "These variables look like secrets, so agy did not get them: {names}. If its \
                 commands need one, name it in {PASS_ENV}."
            ));
        }
        if spec.execute && draft.outcome.succeeded() && draft.outcome.total_files == Some(0) {
            draft.warn("agy reported success, but changed no file.");
        }
        if draft
            .outcome
            .failure
            .as_ref()
            .is_some_and(|failure| failure.reason == Reason::InvalidModel)
        {
            models::forget(&job.config, &spec.agy.path);
        }
        draft.outcome.millis = started.map(|start| start.elapsed().as_millis() as u64);
        (draft, tracking)
    }

    /// An error if the job must go no further. A cancelled job's error is dropped in the end.
    pub fn check_stop(&self) -> Result<()> {
        self.supervisor.must_stop().map_or(Ok(()), |stop| Err(stopped(&stop, "the job")))
    }

    /// Where agy works: the project, or the job's copy of it.
    fn dir(&self) -> PathBuf {
        self.tracking.as_ref().map_or(&self.spec.cwd, |tracking| &tracking.tracker.dir).clone()
    }

    /// A follow-up that was queued behind a conversation's first job learns its id only now.
    fn join_conversation(&mut self) -> Result<()> {
        let Some(opener) = self.spec.after else { return Ok(()) };
        let conversation = self
            .job
            .sibling(opener)
            .conversation()
            .filter(|id| is_conversation_id(id))
            .ok_or_else(|| {
                Reason::ResumeFailed.because(format!(
                    "Job {opener} ended before agy began a conversation, so there is none to \
                 continue."
                ))
            })?;
        conversations::join(self.job, &conversation)?;
        self.draft.outcome.requested_conversation = Some(conversation.clone());
        self.conversation = Some(conversation);
        Ok(())
    }

    fn isolate(&mut self) -> Result<()> {
        let Some(tracking) = self.tracking.as_mut().filter(|_| self.spec.isolate) else {
            return Ok(());
        };
        policy::clear_turn(&self.job.config, self.spec, &self.spec.cwd)?;
        self.job.announce("copying the project");
        let copied =
            tracking.isolate(self.job, self.spec, &|| self.supervisor.must_stop().is_some());
        self.check_stop()?;
        let (mut prepared, earlier) = copied.map_err(|error| not_begun("copied", error))?;
        prepared.warnings.drain(..).for_each(|warning| self.draft.warn(warning));
        if let Some(hazard) = prepared.hazard {
            let what = format!("Tests in the job's copy would run the original, because {hazard}");
            if self.spec.verify_command.is_some() {
                return Err(invalid(format!("{what}, or leave out isolate. agy was not started.")));
            }
            self.draft.warn(what + ".");
        }
        let earlier = earlier.as_deref().filter(|_| prepared.is_renewed);
        self.copy_note = brief::copy(&self.dir(), &self.spec.cwd, earlier);
        self.supervisor.variables = prepared.variables;
        self.tools = prepared.tools;
        Ok(())
    }

    fn turn(&mut self, prompt: &str) -> Result<()> {
        let (job, spec, dir) = (self.job, self.spec, self.dir());
        let clearance = policy::clear_turn(&job.config, spec, &dir)?;
        let tools = self.tools.clone();
        let permissions = clearance.permissions(spec, tools.as_deref());
        let conversation = self.conversation.clone();
        let setup = Setup {
            job,
            spec,
            permissions: &permissions,
            conversation: conversation.as_deref(),
            witness: self
                .tracking
                .as_ref()
                .map_or_else(Arc::default, |tracking| Arc::clone(&tracking.tracker.witness)),
        };
        let output_start = job.output_len();
        let agy = setup.start(&mut self.supervisor)?;
        // agy takes seconds to start, and does nothing before it has its prompt.
        if let Some(tracking) = &mut self.tracking {
            let saved = tracking.tracker.begin_turn(&|| self.supervisor.must_stop().is_some());
            self.check_stop()?;
            saved.map_err(|error| not_begun("saved", error))?;
        }
        if spec.phases_only {
            job.announce("agy is working");
        }
        let message = user_message(prompt, &self.notes(&permissions));
        let (earlier_usage, warnings) =
            (self.draft.outcome.usage, Some(self.draft.outcome.warnings.clone()));
        job.note(Journal {
            turn_start: Some(output_start),
            earlier_usage,
            warnings,
            ..Journal::default()
        })?;
        let began = agy.began;
        let (heard, exit) = agy.finish(&self.supervisor, message)?;
        if !heard.turn.unstarted.is_empty() {
            self.untested.get_or_insert(EITHER_OPTION);
        } else if heard.turn.was_refused_all_commands() {
            self.untested.get_or_insert(ONLY_CHECK);
        }
        if spec.access == Access::Read
            && heard.turn.ran_programs()
            && let Some(warning) =
                changes_while_reading(job, spec, began, &is_overdue(&self.supervisor))
        {
            self.draft.warn(warning);
        }
        if let Some(tracking) = &mut self.tracking {
            tracking.attribute(job, &heard.turn);
        }
        self.draft.add_turn(
            job,
            spec,
            TurnEnd {
                requested_conversation: conversation.as_deref(),
                dir: &dir,
                rules: &clearance.user.rules,
                output_start,
                heard,
                exit,
            },
        );
        if let Some(names) = clearance.new_extensions() {
            self.wrote_extensions = true;
            self.draft.warn(format!(
                "The job wrote {names}, which agy would run outside its sandbox. Review \
                 that before agy runs here again."
            ));
        }
        Ok(())
    }

    fn notes(&mut self, permissions: &Permissions) -> String {
        let mut notes = self.copy_note.clone();
        if let Some(tracking) =
            self.tracking.as_ref().filter(|_| self.draft.outcome.verify.is_none())
        {
            notes += &brief::taken_out(&tracking.taken_out(self.job));
        }
        if !self.spec.tests_rules {
            notes += &permissions.note();
        }
        notes.extend(withheld_names(self.job, self.spec).map(|names| brief::withheld(&names)));
        if let Some(mut why) = permissions.why_no_commands() {
            let options = permissions.rule_against_commands().map_or(EITHER_OPTION, |_| ONLY_CHECK);
            self.untested = Some(options);
            // A read job takes neither option.
            if self.spec.access != Access::Read {
                why += &self.how_to_test(options);
            }
            self.draft.warn(why);
            notes += &brief::file_list(&workspace::list_files(
                permissions.project,
                self.job.dir(),
                FILE_LIST_ROOM,
            ));
        }
        notes
    }

    fn verify_and_fix(&mut self, command: &str) -> Result<()> {
        let mut rounds = 0;
        while self.draft.outcome.succeeded() {
            if let Some(tracking) = &mut self.tracking {
                let saved = tracking.tracker.end_turn(&is_overdue(&self.supervisor));
                self.check_stop()?;
                if !saved? {
                    return Err(damaged_copy());
                }
            }
            self.job.announce("running verify_command");
            let dir = self.dir();
            let (verify, stop) = verify::run(&mut self.supervisor, command, &dir, rounds)?;
            let verify = self.draft.outcome.verify.insert(verify);
            if let Some(stop) = stop {
                return Err(stopped(&stop, "verify_command"));
            } else if verify.passed {
                break;
            }
            let how = match verify.exit_code {
                Some(0) => "could not run one of its steps".into(),
                Some(code) => format!("exited with code {code}"),
                None => "was killed".into(),
            };
            self.conversation =
                self.draft.outcome.conversation.clone().filter(|id| is_conversation_id(id));
            let failed = format!("`{}` {how}", clip(command, 300));
            if let Some(obstacle) = verify::obstacle(command, verify, &dir) {
                return Err(Reason::VerifyFailed.because(format!(
                    "{failed}, which agy cannot fix. {obstacle}; then call antigravity_continue to \
                     check again."
                )));
            } else if rounds == self.spec.fix_rounds
                || self.wrote_extensions
                || self.conversation.is_none()
            {
                return Err(Reason::VerifyFailed.because(format!(
                    "{failed}; verify.output holds the end of what it printed. Call \
                     antigravity_continue to have that fixed."
                )));
            }
            rounds += 1;
            verify.rounds = rounds;
            let request =
                brief::fix(command, &how, &verify.output, self.spec.json_schema.is_some());
            self.job.announce(&format!(
                "verify_command {how}; fix round {rounds} of {}",
                self.spec.fix_rounds
            ));
            self.turn(&request)?;
        }
        Ok(())
    }
}

fn withheld_names(job: &Job, spec: &Spec) -> Option<String> {
    let names = withheld_secrets(&job.config, spec.access);
    let mut names: Vec<_> = names.iter().map(|name| name.to_string_lossy()).collect();
    sort_by(&mut names, Clone::clone);
    (!names.is_empty()).then(|| clip(&names.join(", "), 1000))
}

/// Whether the job has had to stop for so long that saving its changes must be cut short. Someone
/// waits for a cancel, but after the time limit a whole record is worth a little more.
fn is_overdue(supervisor: &Supervisor) -> impl Fn() -> bool {
    let since = OnceCell::new();
    move || {
        supervisor.must_stop().is_some_and(|stop| {
            let grace = Duration::from_millis(if stop == Stop::TimeLimit { 5000 } else { 200 });
            since.get_or_init(Instant::now).elapsed() > grace
        })
    }
}

fn stopped(stop: &Stop, what: &str) -> Error {
    match stop {
        Stop::TimeLimit => Reason::TimedOut.because(format!(
            "The time limit expired before {what} finished. Call again with a longer limit."
        )),
        _ => Reason::Interrupted.because(format!(
            "The process that ran this job was told to end before {what} finished. Call \
             again."
        )),
    }
}

/// Without a snapshot nothing could be undone, so agy gets no prompt.
fn not_begun(what: &str, error: io::Error) -> Error {
    let Error { reason, message } = error.into();
    reason.because(format!(
        "The project could not be {what}, so agy was not given the task: {message}"
    ))
}
