//! Which tool each command calls, and which of its arguments need no flag.

use super::session::Session;
use super::{PROGRAM, Usage, render};
use crate::config::spelling::edit_distance;
use crate::tools::args::Arg;
use crate::tools::table::{self, Tool};
use serde_json::Value;

/// A positional argument of `continue`: a job's id or a conversation's.
pub const EITHER_ID: &str = "id";

pub struct Command {
    pub name: &'static str,
    pub summary: &'static str,
    pub tool: &'static Tool,
    /// The first is the main argument. A list takes all the words that are left.
    pub positional: &'static [&'static str],
    /// Arguments of the tool that belong to another command.
    omitted: &'static [&'static str],
    /// It waits for a job's end, and succeeds only if the job did.
    pub waits: bool,
    /// Its one positional argument may be given several times, and it runs for each.
    pub repeats: bool,
    pub(super) render: fn(&Session, &Value) -> render::Rendered,
}

const fn command(
    name: &'static str,
    summary: &'static str,
    tool: &'static Tool,
    positional: &'static [&'static str],
    render: fn(&Session, &Value) -> render::Rendered,
) -> Command {
    Command { name, summary, tool, positional, omitted: &[], waits: false, repeats: false, render }
}

impl Command {
    const fn waiting(self) -> Command {
        Command { waits: true, ..self }
    }

    const fn repeating(self) -> Command {
        Command { repeats: true, ..self }
    }

    const fn without(self, omitted: &'static [&'static str]) -> Command {
        Command { omitted, ..self }
    }

    pub fn args(&self) -> impl Iterator<Item = &'static Arg> {
        self.tool.args().filter(|arg| !self.omitted.contains(&arg.name))
    }
}

pub static COMMANDS: &[Command] = &[
    command(
        "run",
        "Give agy a task and wait for the outcome",
        &table::RUN,
        &["prompt"],
        render::outcome,
    )
    .waiting(),
    command(
        "continue",
        "Follow up on a job or conversation",
        &table::CONTINUE,
        &[EITHER_ID, "prompt"],
        render::outcome,
    )
    .waiting(),
    command("start", "Start a job and print its id", &table::START, &["prompt"], render::started),
    command(
        "execute",
        "Have agy implement a task under fixed working rules",
        &table::EXECUTE,
        &["task"],
        render::outcome,
    )
    .waiting(),
    command("jobs", "List jobs, unfinished first", &table::STATUS, &[], render::jobs)
        .without(&["job_id"]),
    command(
        "status",
        "Show a job's report without its answer",
        &table::STATUS,
        &["job_id"],
        render::status,
    ),
    command(
        "result",
        "Wait for a job and print its answer",
        &table::RESULT,
        &["job_id"],
        render::outcome,
    )
    .waiting(),
    command("cancel", "Stop a job", &table::CANCEL, &["job_id"], render::status),
    command("diff", "Show what a job changed", &table::DIFF, &["job_id", "path"], render::diff),
    command(
        "undo",
        "Take a job's changes out of the project",
        &table::UNDO,
        &["job_id", "paths"],
        render::restored,
    ),
    command(
        "apply",
        "Put a job's changes into the project",
        &table::APPLY,
        &["job_id", "paths"],
        render::restored,
    ),
    command(
        "discard",
        "Reject a conversation's unapplied isolated work",
        &table::DISCARD,
        &["job_id"],
        render::discarded,
    )
    .repeating(),
    command("sessions", "List agy's conversations", &table::SESSIONS, &["query"], render::sessions),
    command(
        "transcript",
        "Print a conversation",
        &table::TRANSCRIPT,
        &["conversation_id"],
        render::transcript,
    ),
    command("models", "List models and the quota left", &table::MODELS, &[], render::models),
    command("doctor", "Check that jobs can run here", &table::DOCTOR_COMMAND, &[], render::doctor),
    command("clean", "Remove idle copies and expired jobs", &table::CLEAN, &[], render::cleaned),
];

pub fn find(name: &str) -> Result<&'static Command, Usage> {
    COMMANDS.iter().find(|command| command.name == name).ok_or_else(|| {
        let known =
            COMMANDS.iter().map(|command| command.name).chain(["config", "--help", "--version"]);
        Usage(format!(
            "there is no command `{name}`.{} `{PROGRAM} --help` lists them.",
            suggestion(name, known)
        ))
    })
}

/// A sentence that offers the nearest known word, or nothing if none is near.
pub fn suggestion<T: AsRef<str>>(typed: &str, known: impl Iterator<Item = T>) -> String {
    let typed: String = typed.to_lowercase().chars().take(40).collect();
    let distance = |word: &T| {
        if typed.len() > 3 && word.as_ref().starts_with(&typed) {
            1
        } else {
            edit_distance(&typed, word.as_ref())
        }
    };
    let nearest = known.map(|word| (distance(&word), word)).min_by_key(|(distance, _)| *distance);
    nearest
        .filter(|(distance, _)| *distance <= 2)
        .map_or_else(String::new, |(_, word)| format!(" Did you mean `{}`?", word.as_ref()))
}

pub fn flag(name: &str) -> String {
    format!("--{}", name.replace('_', "-"))
}
