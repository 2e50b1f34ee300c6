//! Which paths of a project are not its source: git's answer, and outside a repository a built-in
//! list too.

use super::{git, last_name};
use crate::os;
use std::collections::HashSet;
use std::io;
use std::path::Path;
use std::process::Command;

const BUILT_IN: [&str; 4] = ["node_modules", "target", "__pycache__", ".venv"];

/// An older git names what it ignores inside an untracked folder only when asked file by file.
const LOOKS_INTO_NEW_FOLDERS: [u64; 2] = [2, 34];

pub type Paths = HashSet<Vec<u8>>;

/// What git ignores below one folder.
pub struct Ignored {
    /// None if git cannot say.
    paths: Option<Paths>,
    /// Whether the folder belongs to a repository that git accepts.
    pub in_repository: bool,
}

impl Ignored {
    /// `scratch` is a private folder for git to write in.
    pub fn ask(dir: &Path, scratch: &Path, stopped: &dyn Fn() -> bool) -> Ignored {
        let reader = git::index_reader(dir, scratch);
        if let Some(paths) = reader.and_then(|git| list(&git, &[], stopped)) {
            return Ignored { paths: Some(paths), in_repository: true };
        }
        // The rules of a repository that git refuses still hold, unless they disown the folder.
        let top = dir.ancestors().find(|top| top.join(".git").exists()).filter(|&top| top != dir);
        let paths =
            top.into_iter().chain([dir]).find_map(|top| by_rules(dir, top, scratch, stopped));
        Ignored { paths, in_repository: false }
    }

    pub fn git_answered(&self) -> bool {
        self.paths.is_some()
    }

    /// `path` is relative to the folder that was asked about.
    pub fn contains(&self, path: &[u8]) -> bool {
        let is_built_in = || BUILT_IN.iter().any(|name| name.as_bytes() == last_name(path));
        self.paths.as_ref().is_some_and(|paths| paths.contains(path))
            || (!self.in_repository && is_built_in())
    }
}

/// The outermost paths below `dir` that its `file` of patterns matches.
pub fn matched_by(
    dir: &Path,
    file: &str,
    scratch: &Path,
    stopped: &dyn Fn() -> bool,
) -> Option<Paths> {
    let words = ["ls-files", "-z", "-o", "-i", "--directory", "-X", file];
    Some(outermost(&git::output_until(untracked(dir, dir, scratch)?().args(words), stopped)?))
}

/// Makes commands to which no file from `top` down is tracked, with an empty repository of our own.
fn untracked(dir: &Path, top: &Path, scratch: &Path) -> Option<impl Fn() -> Command> {
    let repository = scratch.join("empty.git");
    make_repository(&repository).ok()?;
    Some(move || {
        let mut git = git::command(dir);
        git.env("GIT_DIR", &repository).env("GIT_WORK_TREE", top);
        git.args(["-c", &format!("core.ignoreCase={}", os::IGNORES_CASE)]);
        git
    })
}

/// Has git apply the ignore files from `top` down.
fn by_rules(dir: &Path, top: &Path, scratch: &Path, stopped: &dyn Fn() -> bool) -> Option<Paths> {
    let git = untracked(dir, top, scratch)?;
    // With these, git need not go through the folders that are left out in any case.
    let mut options: Vec<_> = BUILT_IN.iter().flat_map(|name| ["-x", name]).collect();
    let local = top.join(".git").join("info").join("exclude");
    options.extend(
        local.to_str().filter(|_| local.is_file()).into_iter().flat_map(|file| ["-X", file]),
    );
    list(&git, &options, stopped)
}

fn make_repository(dir: &Path) -> io::Result<()> {
    for part in ["objects", "refs"] {
        os::private_dir().recursive(true).create(dir.join(part))?;
    }
    os::write_private(&dir.join("HEAD"), b"ref: refs/heads/none\n")
}

fn list(git: &dyn Fn() -> Command, options: &[&str], stopped: &dyn Fn() -> bool) -> Option<Paths> {
    let ls_files = |more: &[&str]| {
        let words = ["ls-files", "-z", "-o", "-i", "--exclude-standard"];
        git::output_until(git().args(words).args(options).args(more), stopped)
    };
    let mut ignored = outermost(&ls_files(&["--directory"])?);
    if ignored.remove(&b"."[..]) && ignores_any_file(git()) {
        return None;
    }
    if git::is_older_than(LOOKS_INTO_NEW_FOLDERS) {
        ignored.extend(outermost(&ls_files(&[])?));
    }
    Some(ignored)
}

/// Whether a repository above disowns the folder, which may also just hold no source yet.
fn ignores_any_file(mut git: Command) -> bool {
    let asked = git::run(git.args(["check-ignore", "-q", "--no-index", "new-file"]));
    asked.is_none_or(|git| git.code != Some(1))
}

fn outermost(list: &[u8]) -> Paths {
    let mut entries: Vec<_> =
        list.split(|&byte| byte == 0).filter(|entry| !entry.is_empty()).collect();
    entries.sort_unstable();
    // A folder that is listed with entries below it is not ignored itself: it only holds ignored
    // files.
    let has_entries = |at: usize, dir: &[u8]| {
        dir.ends_with(b"/") && entries.get(at + 1).is_some_and(|next| next.starts_with(dir))
    };
    let ignored = entries.iter().enumerate().filter(|&(at, entry)| !has_entries(at, entry));
    ignored.map(|(_, entry)| entry.strip_suffix(b"/").unwrap_or(entry).to_vec()).collect()
}
