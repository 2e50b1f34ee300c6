//! Which request ended a turn because nobody could approve it, and what would allow it.

use super::batch::Batch;
use super::command_line;
use super::events::Tool;
use super::settings::rule::{COMMAND, List, READ, Rule, Scope, UNSANDBOXED, WRITE, parts};
use crate::config::{Access, MAX_ACCESS};
use crate::os;
use crate::util::error::{Error, Reason};
use crate::util::text::{self, MOST_NAMED};
use serde_json::json;
use std::path::{Path, PathBuf};

const YOLO: &str = "yolo: true";
const DO_WITHOUT: &str =
    "Do that step yourself, or call antigravity_continue and ask agy to do without it.";

/// What the next call must add.
enum Remedy {
    /// This one had all that a rule can grant.
    Nothing,
    /// An option, and the level that the server must permit for it.
    Add(String, Access),
    /// The folder would be too wide, or is closed to jobs.
    NoFolder,
}

/// What a turn was allowed.
pub struct Grants<'a> {
    pub access: Access,
    /// Where agy worked.
    pub dir: &'a Path,
    pub extra_dirs: &'a [PathBuf],
    pub commands: &'a [String],
    /// The user's saved rules. Under those that ask, agy asks whatever else allows a request.
    pub rules: &'a [Rule],
    pub home: &'a Path,
    /// The most that a next call may ask for.
    pub max_access: Access,
    /// Whether a resolved folder is fit to be suggested for `add_dirs`.
    pub may_add: &'a dyn Fn(&Path) -> bool,
}

impl Grants<'_> {
    /// `actions` are the kinds of request that agy says it denied.
    pub(super) fn refused<'b>(&self, batch: &'b Batch, actions: &[String]) -> Option<&'b Tool> {
        let mut suspects = batch.silent().filter(|tool| {
            actions.is_empty() || actions.iter().any(|action| is_of_kind(tool, action))
        });
        // A write that worked has no output either.
        let had_to_ask = |tool: &&Tool| {
            !tool.writes()
                || self.missing_folder(tool).is_some()
                || self.ask_rule(tool, true).is_some()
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
        let rule = |surely| Some(text::clip(&self.ask_rule(refused?, surely)?.text, 300));
        let asking = rule(true);
        let remedy = match refused.map(|tool| self.remedy(tool, batch)) {
            None if self.max_access < Access::Full => Remedy::Add("add_dirs".into(), Access::Read),
            None => Remedy::Add(format!("allow_commands, add_dirs or {YOLO}"), Access::Full),
            // What the job had already did not suffice.
            Some(Remedy::Nothing) if asking.is_none() && !needs_edit => {
                Remedy::Add(YOLO.into(), Access::Full)
            }
            Some(remedy) => remedy,
        };
        let mut advice = self.advice(remedy, needs_edit, asking.is_some());
        let beats = "in agy's saved settings or grants beats allow_commands and add_dirs";
        if let Some(rule) = asking {
            advice = format!("The ask rule `{rule}` {beats}. {advice}");
        } else if let Some(rule) = rule(false) {
            advice += &format!(
                " The ask rule `{rule}` {beats}: if it matches this request, remove it first."
            );
        }
        Reason::PermissionDenied
            .because(format!("agy was refused {what}, which ended its turn.\n{advice}"))
    }

    fn advice(&self, remedy: Remedy, needs_edit: bool, has_rule: bool) -> String {
        let mut options = Vec::from_iter(needs_edit.then(|| "read_only: false".to_owned()));
        let mut level = if needs_edit { Access::Edit } else { Access::Read };
        match remedy {
            Remedy::Nothing => {}
            Remedy::Add(option, needed) => {
                options.push(option);
                level = level.max(needed);
            }
            Remedy::NoFolder => {
                return format!(
                    "That folder is too wide to grant, or closed to jobs. {DO_WITHOUT}"
                );
            }
        }
        if level > self.max_access {
            let most = self.max_access.word();
            return format!("No call can allow it while {MAX_ACCESS} is {most}. {DO_WITHOUT}");
        }
        let first = if has_rule { "remove that rule and " } else { "" };
        let with = if options.is_empty() { "" } else { " with " };
        format!("To allow it, {first}call antigravity_continue{with}{}.", options.join(" and "))
    }

    fn remedy(&self, refused: &Tool, batch: &Batch) -> Remedy {
        if refused.is_command() {
            let is_new = |entry: &&str| !self.commands.iter().any(|had| starts(entry, had));
            let option = match command_line::entries(&refused.target) {
                None => format!("{YOLO}, since no narrow entry of allow_commands fits that line"),
                Some(entries) if !entries.iter().any(is_new) => return Remedy::Nothing,
                Some(entries) => format!("allow_commands: {}", json!(entries)),
            };
            return Remedy::Add(option, Access::Full);
        } else if !is_absolute(&refused.target) {
            return Remedy::Add(YOLO.into(), Access::Full);
        }
        let may_add = |folder: &str| (self.may_add)(&os::resolve_existing_part(Path::new(folder)));
        if self.missing_folder(refused).is_some_and(|folder| !may_add(folder)) {
            return Remedy::NoFolder;
        }
        // The cancelled steps would be refused next. A job that edits may read anywhere.
        let cancelled = batch.silent().filter(|tool| tool.writes() || self.access == Access::Read);
        let mut folders = Vec::new();
        for folder in
            [refused].into_iter().chain(cancelled).filter_map(|it| self.missing_folder(it))
        {
            if !folders.contains(&folder) && folders.len() < 2 * MOST_NAMED && may_add(folder) {
                folders.push(folder);
            }
        }
        if folders.is_empty() {
            return Remedy::Nothing;
        }
        let are_there = folders.iter().all(|folder| Path::new(folder).is_dir());
        let first = if are_there { "" } else { " (each must exist)" };
        Remedy::Add(format!("add_dirs: {}{first}", json!(folders)), Access::Read)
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

    /// The first ask rule that `surely` covers a step, or else that may. We run no patterns, and do
    /// not know which project a conversation is in.
    fn ask_rule(&self, tool: &Tool, surely: bool) -> Option<&Rule> {
        let commands = command_line::split(&tool.target).0;
        self.rules.iter().find(|rule| {
            let target = parts(&rule.text).1;
            let applies = rule.list == List::Ask
                && is_of_kind(tool, rule.action())
                && !(surely && rule.scope == Scope::OtherProject);
            if !applies || rule.covers_all() {
                return applies;
            }
            match (rule.place(self.dir, self.home), target.strip_prefix("regex:")) {
                (Some(place), _) => lies_in(&tool.target, &place),
                _ if !tool.is_command() => !surely,
                (_, Some(pattern)) => {
                    !surely && commands.iter().any(|it| it.starts_with(literal_start(pattern)))
                }
                (_, None) => commands.iter().any(|command| starts(command, target)),
            }
        })
    }
}

/// Whether a step is one that rules for this action govern.
fn is_of_kind(tool: &Tool, action: &str) -> bool {
    match action {
        COMMAND | UNSANDBOXED => tool.is_command(),
        WRITE => tool.writes(),
        READ => tool.reads(),
        _ => !tool.is_command() && !tool.writes() && !tool.reads(),
    }
}

/// Whether a command begins with these words.
fn starts(command: &str, words: &str) -> bool {
    let mut own = command.split_whitespace();
    words.split_whitespace().all(|word| own.next() == Some(word))
}

/// How whatever a pattern matches begins. With alternatives, that is not known.
fn literal_start(pattern: &str) -> &str {
    let pattern = if pattern.contains('|') { "" } else { pattern.trim_start_matches('^') };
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
