//! From the words of a command line to a tool's arguments.

use super::commands::{Command, EITHER_ID, flag, suggestion};
use super::{PROGRAM, Usage};
use crate::config::Config;
use crate::tools;
use crate::tools::args::{Arg, Kind};
use crate::util::error;
use serde_json::{Map, Value};
use std::io::Read;
use std::sync::Arc;
use std::{fs, io, path};

/// Far past any argument's limit, which the tool then reports.
const MOST_READ: u64 = 4 << 20;

#[derive(Clone)]
pub struct Request {
    pub arguments: Map<String, Value>,
    pub format: Format,
}

/// How the reply is printed.
#[derive(Clone, Copy)]
pub enum Format {
    Text,
    Json,
}

/// One for each call that the words ask for.
pub fn requests(
    command: &Command,
    words: &[&str],
    config: &error::Result<Arc<Config>>,
) -> Result<Vec<Request>, Usage> {
    let parse = || {
        let mut flags = Request { arguments: Map::new(), format: Format::Text };
        let positional = flags.take_flags(command, words)?;
        let calls = match command.repeats && !positional.is_empty() {
            true => positional.chunks(1).collect(),
            false => vec![&positional[..]],
        };
        let fill = |positional| {
            let mut request = flags.clone();
            request.take_positional(command, positional, config)?;
            request.complete(command, config).map(|()| request)
        };
        calls.into_iter().map(fill).collect::<Result<_, String>>()
    };
    parse().map_err(|problem| Usage(format!("{problem} See `{PROGRAM} {} --help`.", command.name)))
}

/// A lone dash stands for stdin, and a dash with a space begins a prompt that is a list.
fn is_flag(word: &str) -> bool {
    word.starts_with('-') && word != "-" && !word.starts_with("- ")
}

fn find_flag(command: &Command, name: &str) -> Result<&'static Arg, String> {
    command.args().find(|arg| flag(arg.name) == name).ok_or_else(|| {
        let known = command.args().map(|arg| flag(arg.name)).chain(["--json".into()]);
        format!("`{}` has no flag `{name}`.{}", command.name, suggestion(name, known))
    })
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
                "--json" => self.format = Format::Json,
                _ if is_flag(word) => {
                    let (name, attached) = word.split_once('=').unzip();
                    let name = name.unwrap_or(word);
                    let arg = find_flag(command, name)?;
                    let value = attached.or_else(|| match arg.kind {
                        Kind::Switch => words
                            .next_if(|&next| next == "true" || next == "false")
                            .or(Some("true")),
                        // An unset shell variable must not make the next flag a value.
                        _ => words.next_if(|next| !next.starts_with("--")),
                    });
                    self.give(arg, value.ok_or_else(|| format!("{name} needs a value."))?)?;
                }
                _ => positional.push(word),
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
        let named = |name: &str| command.args().find(|arg| arg.name == name);
        let list = names.last().and_then(|name| named(name)).filter(|arg| arg.kind == Kind::Texts);
        for (at, &word) in words.iter().enumerate() {
            let arg = match names.get(at) {
                Some(&EITHER_ID) => named(tools::kind_of_id(word, config)),
                Some(name) => named(name),
                None => list,
            };
            let arg = arg.ok_or_else(|| {
                format!("`{word}` is one argument too many. Put text with spaces in quotes.")
            })?;
            match arg.name {
                "conversation_id" => self.give(arg, &tools::conversation_of(word, config))?,
                _ => self.give(arg, word)?,
            }
        }
        Ok(())
    }

    /// Gives a required directory its default, and refuses if anything else is missing.
    fn complete(
        &mut self,
        command: &Command,
        config: &error::Result<Arc<Config>>,
    ) -> Result<(), String> {
        let needs = |what: &str| format!("`{}` needs {what}.", command.name);
        for arg in command.args().filter(|arg| arg.required) {
            if self.arguments.contains_key(arg.name) {
                continue;
            }
            if arg.kind != Kind::Dir {
                return Err(needs(&arg.name.to_uppercase()));
            }
            if config.as_ref().is_ok_and(|config| tools::own_project(config).is_none()) {
                return Err(format!("this directory is no project, so {}", needs(&flag(arg.name))));
            }
            self.give(arg, ".")?;
        }
        let ids = ["job_id", "job_ids", "conversation_id"];
        match command.name {
            "doctor" if self.arguments.contains_key("model") => {
                self.arguments.get("live").map(drop).ok_or_else(|| "--model needs --live.".into())
            }
            _ if ids.iter().any(|&id| self.arguments.contains_key(id)) => Ok(()),
            "continue" => Err(needs("an id and a prompt")),
            "result" => Err(needs("an id")),
            _ => Ok(()),
        }
    }

    fn give(&mut self, arg: &Arg, word: &str) -> Result<(), String> {
        let failed =
            |error: io::Error| format!("{} cannot be read from `{word}`: {error}.", flag(arg.name));
        let value: Value = match arg.kind {
            // A tool would take it for absent, but here it is likely an unset shell variable.
            _ if word.trim().is_empty() && !arg.required => {
                return Err(format!(
                    "{} is empty. Give it a value, or leave it out.",
                    flag(arg.name)
                ));
            }
            Kind::Prompt if word == "-" => read_text(io::stdin()).map_err(failed)?.into(),
            Kind::Schema if !word.trim_start().starts_with('{') => {
                fs::File::open(word).and_then(read_text).map_err(failed)?.into()
            }
            // No shell expands the `~` of `--cwd=~/x`, so the tool does.
            Kind::Dir | Kind::Dirs if !path::Path::new(word).starts_with("~") => {
                path::absolute(word).map_err(failed)?.to_string_lossy().into()
            }
            Kind::Switch | Kind::Number(..) | Kind::Choice(_) => {
                if let Some(problem) = arg.problem_with(word.into()) {
                    return Err(format!("{} {problem}", flag(arg.name)));
                }
                word.into()
            }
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
