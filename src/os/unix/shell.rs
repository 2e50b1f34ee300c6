//! The shell that runs a user's command line: bash where there is one, and otherwise sh.

use super::is_program;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, io};

pub const SHELL_SEARCHES_OWN_FOLDER: bool = false;
const BUILT_IN: &str = ". alias builtin cd command eval exec exit false getopts hash kill let \
    mapfile popd pushd pwd read readarray return shift shopt source test type typeset ulimit \
    umask wait";

/// A relative entry of `PATH` would run whatever the project holds under that name.
fn bash() -> Option<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let dirs = env::split_paths(&path).filter(|dir| dir.is_absolute()).chain(["/bin".into()]);
    dirs.map(|dir| dir.join("bash")).find(|bash| is_program(bash))
}

pub fn shell_name() -> &'static str {
    if bash().is_some() { "bash" } else { "sh" }
}

/// Runs a command line that the user wrote for a shell, and stops at the first failure.
pub fn shell(line: &str) -> Command {
    let bash = bash();
    let mut shell = Command::new(bash.as_deref().unwrap_or(Path::new("/bin/sh")));
    if bash.is_some() {
        // With these, neither `.bashrc` nor `BASH_ENV` is read, which could turn the options off.
        shell.args(["--norc", "-p", "-o", "pipefail"]);
    }
    shell.args(["-e", "-c", "--", line]);
    shell
}

/// An error if the shell cannot run this line in this folder.
pub fn check_shell(_line: &str, _dir: &Path) -> io::Result<()> {
    Ok(())
}

/// Whether the shell looks for a program of this plain name on `PATH`.
pub fn shell_searches_for(name: &str) -> bool {
    BUILT_IN.split(' ').all(|built_in| built_in != name)
}

/// Whether `output` names a program the way that the shell, or `env`, names one that it cannot
/// find. The words around the name depend on the language.
pub fn shell_complains_of(program: &str, output: &str) -> bool {
    [format!(": {program}: "), format!("'{program}': "), format!("‘{program}’: ")]
        .iter()
        .any(|named| output.contains(named))
}
