//! The tools that start a job. They differ only in how they fill its description and how long they
//! wait.

use super::args::existing_dir;
use super::report::{View, report};
use super::{Call, Reply, Wake, jobs};
use crate::agy::store::{Store, is_conversation_id};
use crate::agy::{install, models};
use crate::config::{Access, Config};
use crate::job::launch::launch;
use crate::job::spec::Spec;
use crate::job::{Job, JobId, State, conversations, policy, tracking};
use crate::os;
use crate::util::error::{Reason, Result, invalid};
use std::path::PathBuf;
use std::{env, slice};

pub fn run(call: &Call) -> Result<Reply> {
    let spec = describe(call, thread(call)?)?;
    start_and_wait(call, &spec, call.args.required("prompt"), call.args.number("timeout_seconds"))
}

pub fn follow_up(call: &Call) -> Result<Reply> {
    if call.args.text("conversation_id").is_none() && call.args.text("job_id").is_none() {
        return Err(invalid("Give conversation_id or job_id, to say what to continue."));
    }
    run(call)
}

pub fn start(call: &Call) -> Result<Reply> {
    start_and_wait(call, &describe(call, thread(call)?)?, call.args.required("prompt"), Some(0))
}

pub fn execute(call: &Call) -> Result<Reply> {
    let mut spec = describe(call, Thread::default())?;
    spec.execute = true;
    spec.phases_only = call.args.text("detail_level") == Some("summary");
    spec.limit_seconds = call.args.number("timeout_seconds").unwrap_or(1800);
    if spec.model.is_none() {
        // The effort is part of the model's id, and agy's default model may not take one.
        let effort = spec.effort.take();
        call.caller.progress.inspect(|tell| tell("choosing a model"));
        spec.model =
            models::newest_flash(call.config, &spec.agy.path, effort.as_deref().unwrap_or("high"));
        if let Some(effort) = effort.filter(|_| spec.model.is_none()) {
            spec.warnings.push(format!(
                "No Gemini Flash at effort {effort} was found in the account's list, so \
                 agy's default model is used."
            ));
        }
    }
    start_and_wait(call, &spec, call.args.required("task"), None)
}

fn start_and_wait(call: &Call, spec: &Spec, prompt: &str, wait: Option<u64>) -> Result<Reply> {
    if call.caller.waiter.is_aborted() {
        return Err(Reason::Interrupted.because("The call was cancelled before its job began."));
    }
    let launched = launch(call.config, spec, prompt)?;
    let job = &launched.job;
    if call.wait(slice::from_ref(job), wait, true) == Some(Wake::Abort) && !launched.duplicate {
        jobs::stop(call, job)?;
    }
    let warning = launched.duplicate.then_some(
        "An identical call was still unfinished, so this is that job; no second one was started.",
    );
    Ok(report(job, &View { warning, ..View::WHOLE })?.into())
}

/// The conversation that a call continues, if any, and that conversation's last job.
#[derive(Default)]
struct Thread {
    conversation: Option<String>,
    after: Option<JobId>,
    last: Option<Spec>,
    turns: Vec<Job>,
}

fn thread(call: &Call) -> Result<Thread> {
    let named = call
        .args
        .text("conversation_id")
        .map(|id| Store::new(&call.config.home).find(id))
        .transpose()?;
    let job = call.args.text("job_id").map(|_| call.job()).transpose()?;
    let mut thread = job.as_ref().map_or_else(
        || Ok(Thread { conversation: named.clone(), ..Thread::default() }),
        thread_of,
    )?;
    if named.is_some() && named != thread.conversation {
        return Err(invalid(
            "job_id and conversation_id name different conversations. Give one of them.",
        ));
    }
    thread.turns = match (&thread.conversation, job.zip(thread.after)) {
        (Some(conversation), _) => conversations::jobs(call.config, conversation).collect(),
        (None, Some((job, opener))) => conversations::jobs_behind(&job.sibling(opener))?,
        (None, None) => Vec::new(),
    };
    thread.last = conversations::inheritance(&thread.turns)?;
    if let Some(conversation) = &thread.conversation {
        policy::check_conversation(call.config, conversation)?;
    }
    Ok(thread)
}

fn thread_of(job: &Job) -> Result<Thread> {
    let opener = job.sibling(job.spec()?.after.unwrap_or(job.id));
    let is_over = |job: &Job| job.look().map(|state| matches!(state, State::Finished(_)));
    let unfinished = !is_over(job)? || is_over(&opener).is_ok_and(|over| !over);
    match job.conversation().or_else(|| opener.conversation()).filter(|id| is_conversation_id(id)) {
        Some(conversation) => Ok(Thread { conversation: Some(conversation), ..Thread::default() }),
        None if unfinished => Ok(Thread { after: Some(opener.id), ..Thread::default() }),
        None => Err(Reason::NotFound.because(format!(
            "Job {} ended before agy began a conversation. Start again with run_antigravity.",
            job.id
        ))),
    }
}

fn describe(call: &Call, thread: Thread) -> Result<Spec> {
    let (args, last) = (&call.args, thread.last.as_ref());
    let allow_commands: Vec<String> =
        args.texts("allow_commands").iter().map(|command| command.trim().into()).collect();
    let verify_command = args.text("verify_command").map(String::from);
    let fix_rounds = args.number("fix_rounds").unwrap_or(0);
    if fix_rounds > 0 && verify_command.is_none() {
        return Err(invalid("fix_rounds needs a verify_command, whose failures it sends back."));
    }
    let read_only = args
        .switch("read_only")
        .unwrap_or(!args.is_on("yolo") && last.is_some_and(|last| last.access == Access::Read));
    let widening = [
        ("yolo", args.is_on("yolo")),
        ("allow_commands", !allow_commands.is_empty()),
        ("verify_command", verify_command.is_some()),
    ];
    if let Some((option, _)) = widening.iter().find(|(_, given)| read_only && *given) {
        let whose = if args.is_on("read_only") {
            "Leave one of them out"
        } else {
            "This conversation is read-only: add read_only: false"
        };
        return Err(invalid(format!("read_only cannot go together with {option}. {whose}.")));
    }
    let spec = Spec {
        cwd: cwd(call, &thread)?,
        agy: install::usable(call.config)?,
        sandbox: install::sandbox_works(call.config),
        add_dirs: args.texts("add_dirs").iter().map(PathBuf::from).collect(),
        access: match (read_only, args.is_on("yolo")) {
            (true, _) => Access::Read,
            (_, true) => Access::Full,
            _ => Access::Edit,
        },
        allow_commands,
        model: args.text("model").map(String::from).or_else(|| last?.model.clone()),
        effort: args.text("effort").map(str::to_lowercase),
        json_schema: args.text("json_schema").map(String::from),
        limit_seconds: args.number("print_timeout_seconds").unwrap_or(3600),
        isolate: args.switch("isolate").unwrap_or(last.is_some_and(|last| last.isolate)),
        verify_command,
        fix_rounds,
        conversation: thread.conversation,
        after: thread.after,
        execute: false,
        phases_only: false,
        warnings: Vec::new(),
    };
    tracking::check_follow_up(&thread.turns, &spec)?;
    Ok(spec)
}

fn cwd(call: &Call, thread: &Thread) -> Result<PathBuf> {
    if let Some(given) = call.args.dir("cwd").or_else(|| call.args.dir("project_path")) {
        return Ok(given);
    }
    let recorded = || conversations::cwd(call.config, thread.conversation.as_ref()?);
    if let Some(earlier) = thread.last.as_ref().map(|last| last.cwd.clone()).or_else(recorded) {
        return existing_dir(&earlier)
            .map(PathBuf::from)
            .map_err(|problem| invalid(format!("The conversation's cwd {problem} Give cwd.")));
    }
    own_project(call.config).filter(|_| call.caller.started_in_project).ok_or_else(|| {
        invalid(
            "Give cwd, the project's absolute path: the current directory is not known to be one.",
        )
    })
}

/// This process's directory, unless that is a root or the home directory.
pub fn own_project(config: &Config) -> Option<PathBuf> {
    let dir = env::current_dir().and_then(|dir| os::resolve(&dir)).ok()?;
    (dir.parent().is_some() && os::resolve(&config.home).ok().as_ref() != Some(&dir)).then_some(dir)
}
