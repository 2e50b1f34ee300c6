//! Running git so that it acts on nothing but what we name, and runs nothing of the project's.

pub mod refs;

use crate::os::{self, Captured};
use crate::util::lock;
use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::time::{Duration, Instant};

const LIMIT: Duration = Duration::from_secs(120);
/// How long a git that did not answer is left alone. It may be a stub that opens a dialog.
const RETRY_AFTER: Duration = Duration::from_secs(600);
/// The variables through which a user sets `safe.directory` and the like.
const USERS_CONFIG: &str = "GIT_CONFIG_";

pub fn command(dir: &Path) -> Command {
    tamed(as_user(dir))
}

/// Git with the user's settings as they are. It is only for reading those.
pub fn as_user(dir: &Path) -> Command {
    with_variables(dir, |name| name.starts_with(USERS_CONFIG))
}

/// Of the `GIT_*` variables, git gets only those that `keep` picks.
fn with_variables(dir: &Path, keep: fn(&str) -> bool) -> Command {
    let mut git = Command::new("git");
    for (name, _) in env::vars_os() {
        let upper = name.to_string_lossy().to_uppercase();
        if upper.starts_with("GIT_") && !keep(&upper) {
            git.env_remove(name);
        }
    }
    // In a partial clone, even a listing can fetch, through a program that the project's config
    // names.
    git.envs([
        ("GIT_OPTIONAL_LOCKS", "0"),
        ("GIT_NO_LAZY_FETCH", "1"),
        ("GIT_ALLOW_PROTOCOL", "none"),
    ]);
    git.arg("-C").arg(dir);
    git
}

fn tamed(mut git: Command) -> Command {
    git.args(["-c", "core.hooksPath=/dev/null"]);
    // On macOS git would otherwise spell names differently from the folder that holds them.
    git.args(["-c", "core.fsmonitor=", "-c", "core.precomposeUnicode=false"]);
    git
}

/// Makes commands that read the index of `dir`'s repository. `scratch` takes the objects that git
/// may write while it reads a sparse one. None without a repository that git accepts.
pub fn index_reader(dir: &Path, scratch: &Path) -> Option<impl Fn() -> Command> {
    let usual = Some(dir.join(".git").join("objects")).filter(|objects| objects.is_dir());
    let objects = env::join_paths([usual.or_else(|| path(dir, &["--git-path", "objects"]))?]);
    Some(move || {
        let mut git = command(dir);
        if let Ok(objects) = &objects {
            git.env("GIT_OBJECT_DIRECTORY", scratch)
                .env("GIT_ALTERNATE_OBJECT_DIRECTORIES", objects);
        }
        git
    })
}

/// None if git is not installed.
pub fn run(git: &mut Command) -> Option<Captured> {
    run_until(git, &|| false)
}

fn run_until(git: &mut Command, stopped: &dyn Fn() -> bool) -> Option<Captured> {
    known_version()?;
    os::capture_until(git, LIMIT, stopped).ok()
}

/// What git printed, if it succeeded.
pub fn output(git: &mut Command) -> Option<Vec<u8>> {
    output_until(git, &|| false)
}

pub fn output_until(git: &mut Command, stopped: &dyn Fn() -> bool) -> Option<Vec<u8>> {
    run_until(git, stopped).filter(|git| git.code == Some(0)).map(|git| git.stdout)
}

/// Git for plain files in a scratch folder: no repository, configuration or attribute changes its
/// answer.
pub fn plain(dir: &Path) -> Command {
    let mut git = tamed(with_variables(dir, |_| false));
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

/// A path that `rev-parse` knows, such as `--show-toplevel`.
pub fn path(dir: &Path, query: &[&str]) -> Option<PathBuf> {
    let line = output(command(dir).arg("rev-parse").args(query))?;
    Some(dir.join(os::path_from_bytes(line.strip_suffix(b"\n")?)))
}

/// Asks git afresh.
pub fn version() -> Option<String> {
    let ask =
        || os::capture(Command::new("git").arg("--version"), Duration::from_secs(10), || ()).ok();
    let git = if os::is_stub("git") { None } else { ask() };
    git.filter(|git| git.code == Some(0)).map(|git| git.text().trim().into())
}

/// The last answer of `version`.
fn known_version() -> Option<String> {
    static KNOWN: Mutex<Option<(Instant, Option<String>)>> = Mutex::new(None);
    let mut known = lock(&KNOWN);
    known.take_if(|(asked, version)| version.is_none() && asked.elapsed() > RETRY_AFTER);
    known.get_or_insert_with(|| (Instant::now(), version())).1.clone()
}

pub fn is_older_than(wanted: [u64; 2]) -> bool {
    let numbers = |said: String| -> Option<Vec<u64>> {
        said.strip_prefix("git version ")?
            .split('.')
            .take(2)
            .map(|part| part.parse().ok())
            .collect()
    };
    known_version().and_then(numbers).is_some_and(|found| found[..] < wanted[..])
}
