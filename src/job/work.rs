//! What a runner does once its job has left the queue.

use super::draft::{Draft, TurnEnd};
use super::journal::Journal;
use super::spec::Spec;
use super::supervisor::Supervisor;
use super::turn::Setup;
use super::{Job, brief, policy};
use crate::agy::extensions::Extensions;
use crate::agy::invocation::user_message;
use crate::agy::models;
use crate::agy::permissions::Permissions;
use crate::agy::store::is_conversation_id;
use crate::agy::verdict::Stop;
use crate::util::error::{Reason, Result};
use crate::workspace;
use std::time::{Duration, Instant};

const FILE_LIST_ROOM: usize = 40_000;

pub struct Work<'a> {
    job: &'a Job,
    spec: &'a Spec,
    pub supervisor: Supervisor,
    draft: Draft,
    started: Option<Instant>,
    conversation: Option<String>,
    could_run_commands: bool,
}

impl<'a> Work<'a> {
    pub fn new(job: &'a Job, spec: &'a Spec, supervisor: Supervisor) -> Work<'a> {
        let mut draft = Draft::default();
        draft.outcome.warnings = spec.warnings.clone();
        draft.outcome.requested_conversation = spec.conversation.clone();
        Work {
            job,
            spec,
            supervisor,
            draft,
            started: None,
            conversation: spec.conversation.clone(),
            could_run_commands: true,
        }
    }

    pub fn run(&mut self, prompt: &str) -> Result<()> {
        self.started = Some(Instant::now());
        self.supervisor.start_clock(Duration::from_secs(self.spec.limit_seconds));
        self.join_conversation()?;
        self.check_stop()?;
        self.turn(&brief::task(prompt, self.spec.execute))?;
        if self.draft.outcome.succeeded() && self.spec.execute && !self.could_run_commands {
            self.draft.fail(Reason::Incomplete.because(
                "agy could run no command here, so nothing was built or tested. Check the changes, or call antigravity_continue with \
                 verify_command or allow_commands.",
            ));
        }
        Ok(())
    }

    pub fn conclude(mut self, done: Result<()>) -> Draft {
        if let Err(failure) = done {
            self.draft.fail(failure);
        }
        let outcome = &mut self.draft.outcome;
        outcome.cancelled |= self.job.is_cancelled();
        outcome.millis = self.started.map(|start| start.elapsed().as_millis() as u64);
        if outcome.failure.as_ref().is_some_and(|failure| failure.reason == Reason::InvalidModel) {
            models::forget(&self.job.config, &self.spec.agy.path);
        }
        self.draft
    }

    /// An error if the job must go no further. A cancelled job's error is dropped in the end.
    pub fn check_stop(&self) -> Result<()> {
        match self.supervisor.must_stop() {
            None => Ok(()),
            Some(Stop::TimeLimit) => Err(Reason::TimedOut.because("The job's time limit expired. Call again with a larger print_timeout_seconds.")),
            Some(_) => Err(Reason::Interrupted.because("The process that ran this job was told to end before the job finished. Call again.")),
        }
    }

    /// A follow-up that was queued behind a conversation's first job learns its id only now.
    fn join_conversation(&mut self) -> Result<()> {
        let Some(opener) = self.spec.after else { return Ok(()) };
        let conversation = self.job.sibling(opener).conversation().filter(|id| is_conversation_id(id)).ok_or_else(|| {
            Reason::ResumeFailed.because(format!("Job {opener} ended before agy began a conversation, so there is none to continue."))
        })?;

        self.draft.outcome.requested_conversation = Some(conversation.clone());
        self.conversation = Some(conversation);
        Ok(())
    }

    fn turn(&mut self, prompt: &str) -> Result<()> {
        let (job, spec) = (self.job, self.spec);
        let clearance = policy::clear_turn(&job.config, spec, &spec.cwd)?;
        let permissions = Permissions {
            access: spec.access,
            project: &spec.cwd,
            extra_dirs: &spec.add_dirs,
            commands: &spec.allow_commands,
            user: &clearance.user,
            sandbox: spec.sandbox,
        };
        let conversation = self.conversation.clone();
        let setup = Setup {
            job,
            spec,
            clearance: &clearance,
            permissions: &permissions,
            conversation: conversation.as_deref(),
        };
        let output_start = job.output_len();
        let agy = setup.start(&mut self.supervisor)?;
        if spec.phases_only {
            job.announce("agy is working");
        }
        let notes = self.notes(&permissions);
        let (earlier_usage, warnings) =
            (self.draft.outcome.usage, Some(self.draft.outcome.warnings.clone()));
        job.note(Journal {
            turn_start: Some(output_start),
            earlier_usage,
            warnings,
            ..Journal::default()
        })?;
        let (heard, exit) = agy.finish(&self.supervisor, Some(user_message(prompt, &notes)))?;
        self.draft.add_turn(
            job,
            spec,
            TurnEnd { requested_conversation: conversation.as_deref(), output_start, heard, exit },
        );
        if let Some(names) =
            Extensions::find(&clearance.workspaces).written_since(&clearance.extensions)
        {
            self.draft.warn(format!("The job wrote {names}, which agy would run outside its sandbox. Review that before agy runs here again."));
        }
        Ok(())
    }

    fn notes(&mut self, permissions: &Permissions) -> String {
        let mut notes = permissions.note();
        self.could_run_commands = permissions.runs_commands();
        if !self.could_run_commands {
            self.draft.warn("agy's sandbox cannot work here, so agy may run no command. For tests, use allow_commands or verify_command.");
            notes += &brief::file_list(&workspace::list_files(
                permissions.project,
                self.job.dir(),
                FILE_LIST_ROOM,
            ));
        }
        notes
    }
}
