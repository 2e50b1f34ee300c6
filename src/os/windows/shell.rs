//! The shell that runs a user's command line.

use std::io;
use std::os::windows::process::CommandExt;
use std::path::Path;
use std::process::Command;

/// cmd drops what follows the first line, and reports success all the same.
pub const SHELL_RUNS_SEVERAL_LINES: bool = false;
const SHELL: &str = "cmd.exe";

/// Runs a command line that the user wrote for a shell.
pub fn shell(line: &str) -> Command {
    let mut shell = Command::new(SHELL);
    // With /s, cmd removes the outer quotes and reads the rest as typed.
    shell.raw_arg(format!("/d /s /c \"{line}\""));
    shell
}

pub(super) fn needs_cmd(command: &Command) -> bool {
    let program = Path::new(command.get_program());
    program == Path::new(SHELL)
        || program.extension().is_some_and(|ending| !ending.eq_ignore_ascii_case("exe"))
}

/// Started on a network share, cmd carries on in the Windows folder instead.
pub(super) fn check_folder(command: &Command) -> io::Result<()> {
    let on_share = |dir: &&Path| dir.as_os_str().as_encoded_bytes().starts_with(br"\\");
    match command.get_current_dir().filter(on_share) {
        Some(dir) if needs_cmd(command) => Err(io::Error::other(format!(
            "{SHELL} cannot work in the network folder {}",
            dir.display()
        ))),
        _ => Ok(()),
    }
}
