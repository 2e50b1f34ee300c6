//! The command line for people. It turns words into a tool's arguments and its reply into text.
//!
//! Invariant: it reaches jobs only through the tools. Text that came from a job is made inert
//! before it is printed.

mod commands;
mod help;
mod live;
mod live_check;
mod parse;
mod registration;
mod render;
mod session;
mod terminal;
mod width;
mod wording;

use crate::config::Config;
use parse::Request;
use session::Session;
use std::process::ExitCode;
use std::sync::Arc;
use terminal::Terminal;

pub const PROGRAM: &str = env!("CARGO_PKG_NAME");

/// What was wrong with the words that were typed.
struct Usage(String);

pub fn main(words: impl Iterator<Item = std::ffi::OsString>) -> ExitCode {
    let words: Result<Vec<_>, _> = words
        .map(|word| word.into_string().map_err(|word| Usage(format!("{word:?} is not UTF-8."))))
        .collect();
    match words.and_then(|words| run(&words)) {
        Ok(code) => code,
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

fn run(words: &[String]) -> Result<ExitCode, Usage> {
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
            let command = commands::find(name)?;
            let config = Config::from_env().map(Arc::new);
            let mut succeeded = true;
            for Request { arguments, format } in parse::requests(command, rest, &config)? {
                let word = |name: &str| Some(arguments.get(name)?.as_str()?.trim());
                if word("live").is_some_and(|live| live.eq_ignore_ascii_case("true")) {
                    return Ok(live_check::run(&config, word("model"), format));
                }
                succeeded &= Session { command, arguments, config: config.clone() }.answer(format);
            }
            return Ok(if succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE });
        }
    }
    Ok(ExitCode::SUCCESS)
}
