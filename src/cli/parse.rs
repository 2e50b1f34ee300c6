//! From the words of a command line to a tool's arguments.

use super::commands::{Command, EITHER_ID, flag, suggestion};
use super::{PROGRAM, Usage};
use crate::config::Config;
use crate::tools::{
    self,
    args::{Arg, Kind},
};
use crate::util::error;
use serde_json::{Map, Value};
use std::io::Read;
use std::sync::Arc;
use std::{fs, io, path};

/// Far past any argument's limit, which the tool then reports.
const MOST_READ: u64 = 4 << 20;

pub struct Request {
    pub arguments: Map<String, Value>,
    pub json: bool,
}

pub fn request(
    command: &Command,
    words: &[&str],
    config: &error::Result<Arc<Config>>,
) -> Result<Request, Usage> {
    let mut request = Request { arguments: Map::new(), json: false };
    let with_help =
        |problem: String| Usage(format!("{problem} See `{PROGRAM} {} --help`.", command.name));
    let positional = request.take_flags(command, words).map_err(with_help)?;
    request.take_positional(command, &positional, config).map_err(with_help)?;
    for arg in command.args().filter(|arg| arg.required) {
        match request.arguments.contains_key(arg.name) {
            true => {}
            false
                if arg.kind == Kind::Dir
                    && config.as_ref().is_ok_and(|config| tools::own_project(config).is_none()) =>
            {
                return Err(with_help(format!(
                    "this directory is no project, so `{}` needs {}.",
                    command.name,
                    flag(arg.name)
                )));
            }
            false if arg.kind == Kind::Dir => request.give(arg, ".").map_err(with_help)?,
            false => {
                return Err(with_help(format!(
                    "`{}` needs {}.",
                    command.name,
                    arg.name.to_uppercase()
                )));
            }
        }
    }
    let has_id = ["job_id", "job_ids", "conversation_id"]
        .iter()
        .any(|&id| request.arguments.contains_key(id));
    if !has_id && matches!(command.name, "continue" | "result") {
        let prompt = if command.name == "continue" { " and a prompt" } else { "" };
        return Err(with_help(format!("`{}` needs an id{prompt}.", command.name)));
    }
    Ok(request)
}

impl Request {
    /// Returns the words that are no flags.
    fn take_flags<'a>(
        &mut self,
        command: &Command,
        words: &[&'a str],
    ) -> Result<Vec<&'a str>, String> {
        let (mut words, mut positional) = (words.iter().copied().peekable(), Vec::new());
        while let Some(word) = words.next() {
            match word {
                "--" => positional.extend(words.by_ref()),
                "--json" => self.json = true,
                _ if word == "-" || !word.starts_with('-') || word.starts_with("- ") => {
                    positional.push(word)
                }
                _ => {
                    let (name, value) = word
                        .split_once('=')
                        .map_or((word, None), |(name, value)| (name, Some(value)));
                    let arg =
                        command.args().find(|arg| flag(arg.name) == name).ok_or_else(|| {
                            let known =
                                command.args().map(|arg| flag(arg.name)).chain(["--json".into()]);
                            format!(
                                "`{}` has no flag `{name}`.{}",
                                command.name,
                                suggestion(name, known)
                            )
                        })?;
                    // An unset shell variable must not make the next flag a value.
                    let value = match arg.kind {
                        Kind::Switch
                            if value.is_none()
                                && matches!(words.peek(), Some(&"true" | &"false")) =>
                        {
                            words.next()
                        }
                        Kind::Switch => value.or(Some("true")),
                        _ => value.or_else(|| words.next_if(|next| !next.starts_with("--"))),
                    };
                    self.give(arg, value.ok_or_else(|| format!("{name} needs a value."))?)?;
                }
            }
        }
        Ok(positional)
    }

    fn take_positional(
        &mut self,
        command: &Command,
        words: &[&str],
        config: &error::Result<Arc<Config>>,
    ) -> Result<(), String> {
        let mut names = command.positional;
        if names.first() == Some(&EITHER_ID) && words.len() < 2 {
            names = &names[1..];
        }
        for (at, &word) in words.iter().enumerate() {
            let name = match names.get(at.min(names.len().saturating_sub(1))) {
                Some(&EITHER_ID) => tools::kind_of_id(word, config),
                name => name.unwrap_or(&""),
            };
            match command
                .args()
                .find(|arg| arg.name == name)
                .filter(|arg| at < names.len() || arg.kind == Kind::Texts)
            {
                Some(arg) if arg.name == "conversation_id" => {
                    self.give(arg, &tools::conversation_of(word, config))?
                }
                Some(arg) => self.give(arg, word)?,
                None => {
                    return Err(format!(
                        "`{word}` is one argument too many. Put text with spaces in quotes."
                    ));
                }
            }
        }
        Ok(())
    }

    fn give(&mut self, arg: &Arg, word: &str) -> Result<(), String> {
        let failed =
            |error: io::Error| format!("{} cannot be read from `{word}`: {error}.", flag(arg.name));
        let value: Value = match arg.kind {
            Kind::Prompt if word == "-" => read_text(io::stdin()).map_err(failed)?.into(),
            Kind::Schema if !word.trim_start().starts_with('{') => {
                fs::File::open(word).and_then(read_text).map_err(failed)?.into()
            }
            Kind::Dir | Kind::Dirs => {
                path::absolute(word).map_err(failed)?.to_string_lossy().into()
            }
            Kind::Switch | Kind::Number(..) | Kind::Choice(_) => arg
                .problem_with(word.into())
                .map_or(Ok(word.into()), |problem| Err(format!("{} {problem}", flag(arg.name))))?,
            _ => word.into(),
        };
        match self.arguments.get_mut(arg.name) {
            Some(Value::Array(items)) => items.push(value),
            Some(_) => return Err(format!("{} is given twice.", flag(arg.name))),
            None if matches!(arg.kind, Kind::Texts | Kind::Dirs) => {
                _ = self.arguments.insert(arg.name.into(), vec![value].into())
            }
            None => _ = self.arguments.insert(arg.name.into(), value),
        }
        Ok(())
    }
}

fn read_text(source: impl Read) -> io::Result<String> {
    Ok(io::read_to_string(source.take(MOST_READ))?.trim_start_matches('\u{feff}').into())
}
