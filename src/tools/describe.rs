//! A job's description, from a call's arguments and what its conversation hands down.

use super::Call;
use super::checked::{Args, existing_dir};
use crate::agy::install;
use crate::agy::store::{Store, is_conversation_id};
use crate::config::{Access, Config};
use crate::job::spec::Spec;
use crate::job::{Job, JobId, State, conversations, policy, tracking};
use crate::os;
use crate::util::error::{Reason, Result, invalid};
use std::env;
use std::path::PathBuf;

/// The conversation that a call continues, if any, and that conversation's last job.
#[derive(Default)]
pub struct Thread {
    conversation: Option<String>,
    after: Option<JobId>,
    last: Option<Spec>,
    turns: Vec<Job>,
}

pub fn thread(call: &Call) -> Result<Thread> {
    let named = call
        .args
        .text("conversation_id")
        .map(|id| Store::new(&call.config.home).find(id))
        .transpose()?;
    let job = call.args.text("job_id").map(|_| call.job()).transpose()?;
    let mut thread = match &job {
        Some(job) => thread_of(job)?,
        None => Thread { conversation: named.clone(), ..Thread::default() },
    };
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

pub fn describe(call: &Call, thread: Thread) -> Result<Spec> {
    let (args, last) = (&call.args, thread.last.as_ref());
    let allow_commands: Vec<String> =
        args.texts("allow_commands").iter().map(|command| command.trim().into()).collect();
    let verify_command = args.text("verify_command").map(String::from);
    let fix_rounds = args.number("fix_rounds").unwrap_or(0);
    if fix_rounds > 0 && verify_command.is_none() {
        return Err(invalid("fix_rounds needs a verify_command, whose failures it sends back."));
    }
    let access = access(args, last)?;
    let spec = Spec {
        cwd: cwd(call, &thread)?,
        agy: install::usable(call.config)?,
        sandbox: install::sandbox_works(call.config),
        add_dirs: args.texts("add_dirs").iter().map(PathBuf::from).collect(),
        access,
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

fn access(args: &Args, last: Option<&Spec>) -> Result<Access> {
    let yolo = args.is_on("yolo");
    let inherited = !yolo && last.is_some_and(|last| last.access == Access::Read);
    if !args.switch("read_only").unwrap_or(inherited) {
        return Ok(if yolo { Access::Full } else { Access::Edit });
    }
    let widening = if yolo {
        "yolo"
    } else if !args.texts("allow_commands").is_empty() {
        "allow_commands"
    } else if args.text("verify_command").is_some() {
        "verify_command"
    } else {
        return Ok(Access::Read);
    };
    let advice = if args.is_on("read_only") {
        "Leave one of them out"
    } else {
        "This conversation is read-only: add read_only: false"
    };
    Err(invalid(format!("read_only cannot go together with {widening}. {advice}.")))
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
