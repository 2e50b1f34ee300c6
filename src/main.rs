//! Chooses between the MCP server and a job's runner.

mod agy;
mod config;
mod job;
mod mcp;
mod os;
mod tools;
mod util;
mod workspace;

use std::process::ExitCode;

fn main() -> ExitCode {
    match std::env::args_os().nth(1) {
        None => return if mcp::serve().is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE },
        Some(first) if first == job::launch::RUNNER => job::runner::main(),
        Some(first) if first == "--version" => {
            println!("{} {}", env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"))
        }
        Some(_) => {
            eprintln!("Run agy-mcp-server with no arguments to serve MCP on stdio.");
            return ExitCode::from(2);
        }
    }
    ExitCode::SUCCESS
}
