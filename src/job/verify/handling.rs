//! What a part of a check does about the failure of the part before it.

use super::syntax::{Command, Pipeline, Statement};

/// As a condition, these ask something; their failure is an answer.
const QUESTIONS: &[&str] = &[
    "[",
    "test",
    "let",
    "grep",
    "egrep",
    "rg",
    "command",
    "which",
    "type",
    "hash",
    "read",
    "ls",
    "stat",
    ".",
    "source",
    "pgrep",
    "pg_isready",
    "nproc",
];
/// After a failure these show it or tidy up. They are no second way to pass.
const REPORTS: [&str; 12] =
    ["echo", "printf", "cat", "tail", "head", "ls", "tee", "grep", "sleep", "rm", "kill", "pkill"];

/// What the commands that run after a failure make of it.
#[derive(Clone, Copy, PartialEq)]
pub enum Handling {
    /// They end the shell or the function with a failure.
    Exits,
    Fails,
    /// They say that the failure does not matter, or note it for later.
    Waives,
    Hides,
    /// They try another way, whose status then counts.
    FallsBack,
}

impl Handling {
    pub fn fails(self) -> bool {
        matches!(self, Handling::Exits | Handling::Fails)
    }
}

pub fn pipelines_of(list: &[Statement]) -> impl Iterator<Item = &Pipeline> {
    list.iter().flat_map(|statement| &statement.pipelines)
}

/// The program of a pipeline that is one simple command. An assignment's is empty.
pub fn name_of(pipeline: &Pipeline) -> Option<&str> {
    let [Command::Simple { words, .. }] = &pipeline.commands[..] else { return None };
    Some(words.first().map_or("", |word| &word.text))
}

pub fn is_question(pipeline: &Pipeline) -> bool {
    name_of(pipeline).is_some_and(|name| QUESTIONS.contains(&name))
}

/// Whether its commands run in the shell itself, and so have been judged one by one.
pub fn is_compound(pipeline: &Pipeline) -> bool {
    !matches!(pipeline.commands[..], [Command::Simple { .. } | Command::Subshell(_)] | [_, _, ..])
}

/// Whether it does more with a variable than print it.
pub fn acts_on(pipeline: &Pipeline, variable: &str) -> bool {
    let text = pipeline.text.replace("${", "$");
    let can_fail = || ["exit", "return", "false"].iter().any(|word| text.contains(word));
    let acts = name_of(pipeline).map_or_else(can_fail, |name| !REPORTS.contains(&name));
    let is_whole = |rest: &str| variable == "?" || !rest.starts_with(is_in_name);
    let mut uses = text.split('$').skip(1).filter_map(|rest| rest.strip_prefix(variable));
    // In arithmetic, a variable needs no `$`.
    let mut counted = text.split("((").skip(1).flat_map(|sum| sum.split(|c: char| !is_in_name(c)));
    acts && (uses.any(is_whole) || counted.any(|name| name == variable))
}

/// Whether it only removes files or stops helpers, which a check that keeps its own status may do.
pub fn is_tidying(pipeline: &Pipeline) -> bool {
    let [Command::Simple { words, .. }] = &pipeline.commands[..] else { return false };
    let words = words.iter().map(|word| &*word.text).filter(|word| !word.starts_with('-'));
    matches!(
        words.collect::<Vec<_>>()[..],
        ["rm" | "kill" | "pkill", ..]
            | [_, "down" | "stop" | "clean"]
            | [_, "compose", "down" | "stop"]
    )
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// The pipeline that runs last in it, which in a group is the group's last.
pub fn last_of(pipeline: &Pipeline) -> &Pipeline {
    match pipeline.commands.last() {
        Some(Command::Group(list)) => pipelines_of(list).last().map_or(pipeline, last_of),
        _ => pipeline,
    }
}

/// The variable that it sets, if that is the last thing that it does.
pub fn noted_in(handler: &Pipeline) -> Option<&str> {
    match last_of(handler).commands.last()? {
        Command::Simple { assignments, words } if words.is_empty() => {
            Some(assignments.last()?.text.split_once('=')?.0)
        }
        _ => None,
    }
}

/// Whether these statements act on the status of the one before them.
pub fn reads_status(list: &[Statement]) -> bool {
    let Some(first) = pipelines_of(list).next() else { return false };
    let Some(variable) = first.text.strip_suffix("=$?") else {
        return first.text == "exit" || acts_on(first, "?");
    };
    let variable = variable.trim_start_matches("local ");
    let overwrites = |later: &Pipeline| !later.on_failure && later.text == first.text;
    let mut later = pipelines_of(list).skip(1).take_while(|later| !overwrites(later));
    later.any(|later| acts_on(later, variable))
}

/// `just_failed` says that `$?` still holds the failure.
pub fn handling_of(list: &[Statement], just_failed: bool) -> Handling {
    let just_failed = just_failed && pipelines_of(list).count() == 1;
    pipelines_of(list).last().map_or(Handling::Hides, |last| handling_by(last, just_failed))
}

pub fn handling_by(pipeline: &Pipeline, just_failed: bool) -> Handling {
    let words = match pipeline.commands.last().filter(|_| !pipeline.negated) {
        Some(Command::Simple { words, .. }) => words,
        Some(Command::Group(list)) => return handling_of(list, just_failed),
        Some(Command::Subshell(list)) => {
            let inner = handling_of(list, just_failed);
            return if inner == Handling::Exits { Handling::Fails } else { inner };
        }
        _ => return Handling::FallsBack,
    };
    match words.iter().map(|word| &*word.text).collect::<Vec<_>>()[..] {
        ["exit" | "return", "0"] => Handling::Hides,
        ["exit" | "return"] | ["exit" | "return", "$?"] if !just_failed => Handling::Hides,
        ["exit" | "return", ..] => Handling::Exits,
        ["false"] => Handling::Fails,
        [] | ["true" | ":" | "break" | "continue", ..] => Handling::Waives,
        [name, ..] if REPORTS.contains(&name) => Handling::Hides,
        _ => Handling::FallsBack,
    }
}
