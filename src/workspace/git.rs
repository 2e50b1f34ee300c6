//! Running git so that it acts on nothing but what we name, and runs nothing of the project's.

use crate::os::{self, Captured};
use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::time::Duration;

const LIMIT: Duration = Duration::from_secs(120);

pub fn command(dir: &Path) -> Command {
    let mut git = Command::new("git");
    for (name, _) in
        env::vars_os().filter(|(name, _)| name.to_string_lossy().to_uppercase().starts_with("GIT_"))
    {
        git.env_remove(name);
    }
    // In a partial clone, even a listing can fetch, through a program that the project's config
    // names.
    git.envs([
        ("GIT_OPTIONAL_LOCKS", "0"),
        ("GIT_NO_LAZY_FETCH", "1"),
        ("GIT_ALLOW_PROTOCOL", "none"),
    ]);
    git.args(["-c", "core.hooksPath=/dev/null"]);
    // On macOS git would otherwise spell names differently from the folder that holds them.
    git.args(["-c", "core.fsmonitor=", "-c", "core.precomposeUnicode=false", "-C"]).arg(dir);
    git
}

/// None if git is not installed.
pub fn run(git: &mut Command) -> Option<Captured> {
    os::capture(git, LIMIT, || ()).ok()
}

/// What git printed, if it succeeded.
pub fn output(git: &mut Command) -> Option<Vec<u8>> {
    run(git).filter(|git| git.code == Some(0)).map(|git| git.stdout)
}

/// Git for plain files in a scratch folder: no repository, configuration or attribute changes its
/// answer.
pub fn plain(dir: &Path) -> Command {
    let mut git = command(dir);
    git.envs([
        ("GIT_DIR", "/dev/null"),
        ("GIT_CONFIG_GLOBAL", "/dev/null"),
        ("GIT_CONFIG_NOSYSTEM", "1"),
        ("GIT_ATTR_NOSYSTEM", "1"),
    ]);
    // Git before 2.32 finds the user's configuration only through these.
    git.env_remove("HOME").env_remove("XDG_CONFIG_HOME");
    git.args(["-c", "core.attributesFile=/dev/null"]);
    git
}

/// The commit and branch that are checked out. Empty without a commit.
pub fn head(dir: &Path) -> String {
    let head = output(command(dir).args(["rev-parse", "HEAD", "--symbolic-full-name", "HEAD"]))
        .unwrap_or_default();
    String::from_utf8_lossy(&head).split_whitespace().collect::<Vec<_>>().join(" on ")
}

/// A path that `rev-parse` knows, such as `--show-toplevel`.
pub fn path(dir: &Path, query: &[&str]) -> Option<PathBuf> {
    let line = output(command(dir).arg("rev-parse").args(query))?;
    Some(dir.join(os::path_from_bytes(line.strip_suffix(b"\n")?)))
}

pub fn version() -> Option<String> {
    let git = os::capture(Command::new("git").arg("--version"), Duration::from_secs(5), || ()).ok();
    git.filter(|git| git.code == Some(0)).map(|git| git.text().trim().into())
}

pub fn is_older_than(wanted: [u64; 2]) -> bool {
    static FOUND: LazyLock<Option<Vec<u64>>> = LazyLock::new(|| {
        let said = version()?;
        said.strip_prefix("git version ")?
            .split('.')
            .take(2)
            .map(|part| part.parse().ok())
            .collect()
    });
    FOUND.as_ref().is_some_and(|found| found[..] < wanted[..])
}
