//! The command line for people. It turns words into a tool's arguments and its reply into text.
//!
//! Invariant: it reaches jobs only through the tools. Text that came from a job is made inert
//! before it is printed.

mod commands;
mod help;
mod live;
mod parse;
mod registration;
mod render;
mod terminal;
mod wording;

use crate::config::Config;
use crate::tools::table::Tool;
use crate::tools::{self, Caller, Patience, Reply, Waiter};
use crate::util::error::Result;
use commands::Command;
use serde_json::{Map, Value};
use std::process::ExitCode;
use std::sync::Arc;
use terminal::Terminal;

pub const PROGRAM: &str = env!("CARGO_PKG_NAME");

/// What was wrong with the words that were typed.
struct Usage(String);

pub fn main(words: impl Iterator<Item = std::ffi::OsString>) -> ExitCode {
    let words: std::result::Result<Vec<_>, _> = words
        .map(|word| word.into_string().map_err(|word| Usage(format!("{word:?} is not UTF-8."))))
        .collect();
    match words.and_then(|words| run(&words)) {
        Ok(succeeded) => ExitCode::from(u8::from(!succeeded)),
        Err(Usage(problem)) => {
            Terminal::stderr().line(&terminal::inert(&format!("{PROGRAM}: {problem}")));
            ExitCode::from(2)
        }
    }
}

/// Someone who starts the server by hand would otherwise face a silent prompt.
pub fn greet_a_person() {
    if std::io::IsTerminal::is_terminal(&std::io::stdin()) {
        Terminal::stderr().paragraph(
            "",
            &format!(
                "{PROGRAM} is waiting for an MCP client on stdin. Press Ctrl-C to quit; \
             `{PROGRAM} --help` lists the commands."
            ),
        );
    }
}

fn run(words: &[String]) -> std::result::Result<bool, Usage> {
    let asks_for_help =
        words.iter().take_while(|&word| word != "--").any(|word| word == "--help" || word == "-h");
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    match words[..] {
        ["--version" | "-V", ..] => {
            Terminal::stdout().line(&format!("{PROGRAM} {}", env!("CARGO_PKG_VERSION")))
        }
        [] | ["--help" | "-h", ..] | ["help"] | ["help", "--help" | "-h"] => help::overview(),
        ["help", "config", ..] => help::config(),
        ["help", name, ..] => help::command(commands::find(name)?),
        ["config", ..] if asks_for_help => help::config(),
        ["config", ref rest @ ..] => registration::print(rest)?,
        [name, ..] if asks_for_help => help::command(commands::find(name)?),
        [name, ref rest @ ..] => {
            let (command, config) = (commands::find(name)?, Config::from_env().map(Arc::new));
            let request = parse::request(command, rest, &config)?;
            return Ok(
                Session { command, arguments: request.arguments, config }.answer(request.json)
            );
        }
    }
    Ok(true)
}

/// One command, which may take several calls to print a long reply.
struct Session {
    command: &'static Command,
    arguments: Map<String, Value>,
    config: Result<Arc<Config>>,
}

impl Session {
    /// Returns whether the command succeeded.
    fn answer(&self, json: bool) -> bool {
        let waiter = Waiter::new();
        let live = self.command.waits.then(|| live::Live::start(waiter.waker()));
        let show = |step: &str| live.iter().for_each(|live| live.step(step));
        let caller = Caller {
            patience: Patience::Endless,
            started_in_project: true,
            waiter,
            progress: live.as_ref().map(|_| &show as _),
        };
        let reply = tools::call(self.command.tool, self.arguments.clone(), &self.config, &caller);
        drop(live);
        let reports = reply.body["jobs"].as_array().into_iter().flatten().chain([&reply.body]);
        let mut statuses = reports.filter_map(|report| report["status"].as_str());
        let unfinished = self.command.waits
            && (statuses.any(|status| status != "succeeded")
                || !reply.body["pending"][0].is_null());
        let succeeded = !reply.is_error && !unfinished && reply.body["ok"] != false;
        if json {
            Terminal::stdout().line(&terminal::inert_json(&reply.body));
        } else if reply.is_error && reply.body["job_id"].is_null() && reply.body["jobs"].is_null() {
            render::refusal(&reply.body);
        } else {
            return (self.command.render)(self, &reply.body)
                .map_err(|refusal| render::refusal(&refusal))
                .is_ok()
                && succeeded;
        }
        succeeded
    }

    /// The rows of a list, from as many pages as it takes to reach the limit that was asked for.
    fn rows(&self, first: &Value, field: &str) -> (Vec<Value>, Option<u64>) {
        let (mut rows, mut page, mut arguments) =
            (Vec::new(), first.clone(), self.arguments.clone());
        let limit = arguments
            .get("limit")
            .and_then(|limit| limit.as_str()?.parse().ok())
            .unwrap_or(0_usize);
        loop {
            rows.extend(page[field].as_array().cloned().unwrap_or_default());
            let next_offset = page["next_offset"].as_u64();
            if next_offset.is_none() || rows.len() >= limit {
                return (rows, next_offset);
            }
            arguments.extend([
                ("offset".into(), next_offset.into()),
                ("limit".into(), (limit - rows.len()).into()),
            ]);
            page = self.call(self.command.tool, &arguments).body;
        }
    }

    fn call(&self, tool: &Tool, arguments: &Map<String, Value>) -> Reply {
        let caller = Caller {
            patience: Patience::Endless,
            started_in_project: true,
            waiter: Waiter::new(),
            progress: None,
        };
        tools::call(tool, arguments.clone(), &self.config, &caller)
    }

    /// Gives `each` this page and all that follow it, which `tool` has under these arguments.
    fn pages(
        &self,
        first: &Value,
        tool: &Tool,
        mut arguments: Map<String, Value>,
        mut each: impl FnMut(&Value),
    ) -> render::Rendered {
        each(first);
        let mut next_offset = first["next_offset"].clone();
        while !next_offset.is_null() {
            arguments.insert("offset".into(), next_offset);
            let Reply { mut body, is_error } = self.call(tool, &arguments);
            if is_error && body["job_id"].is_null() {
                return Err(body);
            }
            each(&body);
            next_offset = body["next_offset"].take();
        }
        Ok(())
    }
}
