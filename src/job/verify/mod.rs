//! The caller's own check of a job's work.
//!
//! Invariant: a check passes only if each of its steps did. The shell stops at the first failure,
//! and a line in which it would not is refused before agy starts.

mod cmd;
mod flaw;
mod handling;
mod obstacle;
mod posix;
mod syntax;
#[cfg(test)]
mod tests;

use super::outcome::Verify;
use super::supervisor::{Signal, Supervisor};
use crate::agy::verdict::Stop;
use crate::os;
use crate::util::error::{Result, invalid};
use crate::util::text::Tail;
use crate::util::{lock, spawn};
use flaw::{Found, Steps};
use std::io::{self, Read};
use std::path::Path;
use std::process::Stdio;
use std::sync::{Arc, Mutex};

const OUTPUT_ROOM: usize = 12_000;
/// Has bash name a missing program even where the check drops or captures its complaints.
const COMPLAIN: &str = r#"exec 9>&2; command_not_found_handle() { echo "bash: $1: command not found" >&9; return 127; }; "#;

/// The line as the shell gets it. To a shell, the CR of a CRLF would be part of a word.
fn tidy(line: &str) -> String {
    line.trim_start_matches('\u{feff}').trim().replace("\r\n", "\n")
}

fn read(shell: &str, line: &str) -> std::result::Result<Steps, Found> {
    if shell == "cmd" { cmd::read(&tidy(line)) } else { posix::read(&tidy(line), shell == "bash") }
}

/// Refuses a check in which the shell would hide a failure.
pub fn check_form(line: &str) -> Result<()> {
    let shell = os::shell_name();
    read(shell, line).map(drop).map_err(|(flaw, part)| flaw.explain(shell, &part))
}

/// Refuses a check that cannot be started in the directory where it would run.
pub fn check_place(line: &str, dir: &Path) -> Result<()> {
    os::check_shell(&tidy(line), dir).map_err(|error| {
        invalid(format!(
            "verify_command could not run, so agy was not started: {error}. Use a short command, \
             and a project or, with isolate, a home on a local disk."
        ))
    })
}

/// Why the check could not judge the work, and what would mend that, if it is nothing that agy can.
pub fn obstacle(line: &str, verify: &Verify, dir: &Path) -> Option<String> {
    obstacle::find(&read(os::shell_name(), line).ok()?, verify, dir)
}

/// `rounds` is the number of fix rounds so far.
pub fn run(
    supervisor: &mut Supervisor,
    line: &str,
    dir: &Path,
    rounds: u64,
) -> io::Result<(Verify, Option<Stop>)> {
    // One pipe keeps the two streams in the order in which they were written.
    let (mut output, input) = io::pipe()?;
    let has_inverted = read(os::shell_name(), line).is_ok_and(|steps| !steps.inverted.is_empty());
    let mut command =
        os::shell(&format!("{}{}", if has_inverted { COMPLAIN } else { "" }, tidy(line)));
    command.current_dir(dir).stdin(Stdio::null()).stdout(input.try_clone()?).stderr(input);
    let (tree, signals) = supervisor.spawn(&mut command)?;
    drop(command);
    let tail = Arc::new(Mutex::new(Tail::default()));
    let written = Arc::clone(&tail);
    spawn("verify-output", move || {
        let mut buffer = vec![0; 64 << 10];
        while let Ok(read @ 1..) = output.read(&mut buffer) {
            lock(&written).push(&buffer[..read]);
        }
        let _ = signals.send(Signal::Drained);
    })?;
    let exit = supervisor.watch(tree, 1)?;
    let (exit_code, output) = (exit.code.map(i64::from), lock(&tail).last(OUTPUT_ROOM));
    let mut verify = Verify { passed: false, exit_code, rounds, output };
    verify.passed =
        exit_code == Some(0) && exit.stop.is_none() && obstacle(line, &verify, dir).is_none();
    Ok((verify, exit.stop))
}
