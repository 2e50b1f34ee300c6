//! Running git so that it acts on nothing but what we name, and runs nothing of the project's.

use crate::os::{self, Captured};
use std::env;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

const LIMIT: Duration = Duration::from_secs(120);

pub fn command(dir: &Path) -> Command {
    let mut git = Command::new("git");
    for (name, _) in
        env::vars_os().filter(|(name, _)| name.to_string_lossy().to_uppercase().starts_with("GIT_"))
    {
        git.env_remove(name);
    }
    // On macOS git would otherwise spell names differently from the folder that holds them.
    git.args([
        "-c",
        "core.fsmonitor=false",
        "-c",
        "core.precomposeUnicode=false",
        "--no-optional-locks",
        "-C",
    ])
    .arg(dir);
    git
}

/// None if git is not installed.
pub fn run(git: &mut Command) -> Option<Captured> {
    os::capture(git, LIMIT).ok()
}

/// What git printed, if it succeeded.
pub fn output(git: &mut Command) -> Option<Vec<u8>> {
    run(git).filter(|git| git.code == Some(0)).map(|git| git.stdout)
}
