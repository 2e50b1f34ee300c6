//! Which request ended a turn because nobody could approve it, and what would allow it.

use super::batch::Batch;
use super::command_line;
use super::events::Tool;
use crate::config::Access;
use crate::os;
use crate::util::error::{Error, Reason};
use crate::util::text::{self, MOST_NAMED};
use serde_json::json;
use std::path::{Path, PathBuf};

const YOLO: &str = "yolo: true";

/// What a turn was allowed.
pub struct Grants<'a> {
    pub access: Access,
    /// Where agy worked.
    pub dir: &'a Path,
    pub extra_dirs: &'a [PathBuf],
    pub commands: &'a [String],
    /// The user's saved rules under which agy asks, whatever else allows it.
    pub ask: &'a [String],
}

impl Grants<'_> {
    /// `actions` are the kinds of request that agy says it denied.
    pub(super) fn refused<'b>(&self, batch: &'b Batch, actions: &[String]) -> Option<&'b Tool> {
        let mut suspects = batch.silent().filter(|tool| {
            actions.is_empty() || actions.iter().any(|action| is_of_kind(tool, action))
        });
        // A write that worked has no output either.
        let had_to_ask = |tool: &&Tool| {
            !tool.writes() || self.missing_folder(tool).is_some() || self.ask_rule(tool).is_some()
        };
        batch.unapproved.as_ref().or_else(|| suspects.clone().find(had_to_ask).or(suspects.next()))
    }

    pub(super) fn explain(&self, refused: Option<&Tool>, batch: &Batch) -> Error {
        let what = match refused {
            Some(tool) if tool.is_command() => {
                format!("the command `{}`", text::clip(&tool.target, 600))
            }
            Some(tool) => format!("`{}`", tool.describe()),
            None => "a request".into(),
        };
        let needs_edit = self.access == Access::Read
            && refused.is_some_and(|tool| tool.is_command() || tool.writes());
        let call = |option: Option<String>| {
            let with = match (needs_edit, option) {
                (true, Some(option)) => format!(" with read_only: false and {option}"),
                (true, None) => " with read_only: false".into(),
                (false, Some(option)) => format!(" with {option}"),
                (false, None) => String::new(),
            };
            format!("call antigravity_continue{with}")
        };
        let option = match refused {
            Some(tool) => self.option(tool, batch),
            None => Some(format!("allow_commands, add_dirs or {YOLO}")),
        };
        let advice = match refused.and_then(|tool| self.ask_rule(tool)) {
            Some(rule) => format!(
                "The ask rule `{}` in agy's saved settings or grants beats allow_commands and \
                 add_dirs. To allow the request, remove that rule and {}.",
                text::clip(rule, 300),
                call(option)
            ),
            // What the job had already did not suffice.
            None if option.is_none() && !needs_edit => {
                format!("To allow it, {}.", call(Some(YOLO.into())))
            }
            None => format!("To allow it, {}.", call(option)),
        };
        Reason::PermissionDenied
            .because(format!("agy was refused {what}, which ended its turn.\n{advice}"))
    }

    /// What the next call must add. None if this one had all that a rule can grant.
    fn option(&self, refused: &Tool, batch: &Batch) -> Option<String> {
        if refused.is_command() {
            let Some(entries) = command_line::entries(&refused.target) else {
                return Some(format!("{YOLO}, since no entry of allow_commands fits that line"));
            };
            let is_new = |entry: &&str| !self.commands.iter().any(|had| starts(entry, had));
            return entries
                .iter()
                .any(is_new)
                .then(|| format!("allow_commands: {}", json!(entries)));
        } else if !is_absolute(&refused.target) {
            return Some(YOLO.into());
        }
        // The cancelled steps would be refused next. A job that edits may read anywhere.
        let cancelled = batch.silent().filter(|tool| tool.writes() || self.access == Access::Read);
        let mut folders = Vec::new();
        for folder in
            [refused].into_iter().chain(cancelled).filter_map(|it| self.missing_folder(it))
        {
            if !folders.contains(&folder) && folders.len() < 2 * MOST_NAMED {
                folders.push(folder);
            }
        }
        let are_there = folders.iter().all(|folder| Path::new(folder).is_dir());
        let first = if are_there { "" } else { " (each must exist)" };
        (!folders.is_empty()).then(|| format!("add_dirs: {}{first}", json!(folders)))
    }

    /// The folder of a step's file, unless the job has it.
    fn missing_folder<'b>(&self, tool: &'b Tool) -> Option<&'b str> {
        let path = Some(&*tool.target).filter(|path| !tool.is_command() && is_absolute(path))?;
        let mut granted =
            [self.dir].into_iter().chain(self.extra_dirs.iter().map(PathBuf::as_path));
        if granted.any(|dir| lies_in(path, dir)) {
            None
        } else if Path::new(path).is_dir() {
            Some(path)
        } else {
            let end = path.rfind(['/', '\\'])?;
            // A root keeps its slash.
            Some(&path[..end + usize::from(!is_absolute(&path[..end]))])
        }
    }

    fn ask_rule(&self, tool: &Tool) -> Option<&str> {
        let covers = |rule: &&String| {
            let Some((action, target)) = rule.strip_suffix(')').and_then(|it| it.split_once('('))
            else {
                return false;
            };
            let commands = || command_line::split(&tool.target).0.into_iter();
            is_of_kind(tool, action)
                && match target.strip_prefix("regex:") {
                    _ if target == "*" => true,
                    _ if !tool.is_command() => lies_in(&tool.target, &self.dir.join(target)),
                    Some(pattern) => commands().any(|it| it.starts_with(literal_start(pattern))),
                    None => commands().any(|command| starts(command, target)),
                }
        };
        self.ask.iter().find(covers).map(String::as_str)
    }
}

/// Whether a step is one that rules for this action govern.
fn is_of_kind(tool: &Tool, action: &str) -> bool {
    match action {
        "command" | "unsandboxed" => tool.is_command(),
        "write_file" => tool.writes(),
        "read_file" => tool.reads(),
        _ => !tool.is_command() && !tool.writes() && !tool.reads(),
    }
}

/// Whether a command begins with these words.
fn starts(command: &str, words: &str) -> bool {
    let mut own = command.split_whitespace();
    words.split_whitespace().all(|word| own.next() == Some(word))
}

/// We run no patterns, so one is taken to match what starts as it does.
fn literal_start(pattern: &str) -> &str {
    let pattern = pattern.trim_start_matches('^');
    let is_literal = |c: char| c.is_alphanumeric() || " -_/".contains(c);
    pattern.split(|c| !is_literal(c)).next().unwrap_or_default().trim_end()
}

/// By the rules of either system, so that output from one can be read on the other.
fn is_absolute(path: &str) -> bool {
    matches!(path.as_bytes(), [b'/' | b'\\', ..] | [_, b':', b'/' | b'\\', ..])
}

fn lies_in(path: &str, dir: &Path) -> bool {
    os::is_within(&os::resolve_existing_part(Path::new(path)), &os::resolve_existing_part(dir))
}
