//! The shell that runs a user's command line.

pub const SHELL_RUNS_SEVERAL_LINES: bool = true;

/// Runs a command line that the user wrote for a shell.
pub fn shell(line: &str) -> std::process::Command {
    let mut shell = std::process::Command::new("/bin/sh");
    shell.args(["-c", "--", line]);
    shell
}
