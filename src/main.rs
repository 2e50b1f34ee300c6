//! Chooses between the MCP server, a job's runner, its recovery and a command.

mod agy;
mod cli;
mod config;
mod job;
mod mcp;
mod os;
mod tools;
mod util;
mod workspace;

use std::process::ExitCode;

fn main() -> ExitCode {
    os::tune_allocator();
    let mut words = std::env::args_os().skip(1).peekable();
    match words.peek() {
        None => {
            cli::greet_a_person();
            if mcp::serve().is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
        }
        Some(first) if first == job::launch::RUNNER => {
            job::runner::main(&words.nth(1).unwrap_or_default().to_string_lossy());
            ExitCode::SUCCESS
        }
        Some(first) if first == job::recovery::RECOVERER => {
            let mut words = words.skip(1).map(|word| word.to_string_lossy().into_owned());
            job::recovery::main(&words.next().unwrap_or_default(), words.next().as_deref());
            ExitCode::SUCCESS
        }
        Some(_) => cli::main(words),
    }
}
