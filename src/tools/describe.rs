//! A job's description, from a call's arguments and what its conversation hands down.

use super::checked::{Args, existing_dir};
use super::{Call, live_check};
use crate::agy::install;
use crate::agy::store::{Store, is_conversation_id};
use crate::config::{Access, Config};
use crate::job::spec::Spec;
use crate::job::{Job, JobId, State, conversations, copies, policy};
use crate::os;
use crate::util::error::{Error, Reason, Result, invalid};
use crate::util::text::clip;
use std::env;
use std::path::{Path, PathBuf};

/// As `verify_command`, this runs nothing, so it needs no access and works on every system.
const NO_CHECK: &str = "true";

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
            "Job {} ended before agy began a conversation. Start again with run_antigravity, and \
             repeat that job's options.",
            job.id
        ))),
    }
}

pub fn describe(call: &Call, thread: Thread) -> Result<Spec> {
    let (args, last) = (&call.args, thread.last.as_ref());
    let allow_commands: Vec<String> =
        args.texts("allow_commands").iter().map(|command| command.trim().into()).collect();
    let (access, cwd) = (access(args, last)?, cwd(call, &thread)?);
    let inherited_check = if access == Access::Read || args.text("verify_command").is_some() {
        None
    } else {
        conversations::last_check(&thread.turns, &cwd)?
    };
    let verify_command = own_check(args).map(String::from).or_else(|| inherited_check.clone());
    let fix_rounds = args.number("fix_rounds").unwrap_or(0);
    if fix_rounds > 0 && verify_command.is_none() {
        return Err(invalid("fix_rounds needs a verify_command, whose failures it sends back."));
    }
    let model = args.text("model").map(String::from).or_else(|| last?.model.clone());
    // Another model may not take that effort.
    let inherited_effort = || last.filter(|last| last.model == model)?.effort.clone();
    let agy = install::usable(call.config)?;
    let warnings = live_check::record::warning(call.config, &agy, access).into_iter().collect();
    let spec = Spec {
        agy,
        sandbox: install::sandbox_works(call.config),
        add_dirs: add_dirs(args, last, &cwd)?,
        cwd,
        access,
        allow_commands,
        effort: args.text("effort").map(str::to_lowercase).or_else(inherited_effort),
        model,
        json_schema: args.text("json_schema").map(String::from),
        limit_seconds: args.number("print_timeout_seconds").unwrap_or(3600),
        isolate: args.switch("isolate").unwrap_or(last.is_some_and(|last| last.isolate)),
        verify_command,
        fix_rounds,
        conversation: thread.conversation,
        after: thread.after,
        in_own_conversation: last
            .is_some_and(|last| last.in_own_conversation || last.conversation.is_none()),
        execute: false,
        phases_only: false,
        tests_rules: call.config.tests_rules,
        warnings,
    };
    copies::check_follow_up(&thread.turns, &spec)?;
    if let Some(command) = inherited_check {
        policy::check_verify_command(call.config, &spec).map_err(|Error { reason, message }| {
            reason.because(format!(
                "This follow-up inherits the check `{}`. {message} To go on unchecked, give \
                 verify_command: \"{NO_CHECK}\".",
                clip(&command, 300)
            ))
        })?;
    }
    Ok(spec)
}

/// The check that the call itself gives.
fn own_check(args: &Args) -> Option<&str> {
    args.text("verify_command").filter(|command| command.trim() != NO_CHECK)
}

/// The project itself adds nothing, so naming it alone drops the inherited directories.
fn add_dirs(args: &Args, last: Option<&Spec>, cwd: &Path) -> Result<Vec<PathBuf>> {
    if let Some(given) = args.list("add_dirs") {
        return Ok(given.iter().map(PathBuf::from).filter(|dir| dir != cwd).collect());
    }
    let earlier = last.filter(|last| last.cwd == cwd).into_iter().flat_map(|last| &last.add_dirs);
    earlier.map(|dir| inherited_dir("add_dirs", dir)).collect()
}

fn inherited_dir(argument: &str, dir: &Path) -> Result<PathBuf> {
    existing_dir(dir).map(PathBuf::from).map_err(|problem| {
        invalid(format!("The conversation's {argument} {problem} Give {argument}."))
    })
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
    } else if own_check(args).is_some() {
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
        // agy knows only the copy in which it ran, and that may be another job's by now.
        if thread.last.is_none() && os::is_within(&earlier, &copies::work_dir(call.config)) {
            return Err(invalid(
                "This conversation ran in a private copy, and its jobs have expired. Give cwd, \
                 the project's absolute path, and isolate: true to work in a copy again.",
            ));
        }
        return inherited_dir("cwd", &earlier);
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
