//! Which paths of a project are not its source: git's answer, or a built-in list.

use super::{git, last_name};
use std::collections::HashSet;
use std::env;
use std::path::Path;

/// Ignored, but a copy needs it to build and test.
pub const DEPENDENCIES: &[u8] = b"node_modules";
const BUILT_IN: [&[u8]; 4] = [DEPENDENCIES, b"target", b"__pycache__", b".venv"];

/// An older git names what it ignores inside an untracked folder only when asked file by file.
const LOOKS_INTO_NEW_FOLDERS: [u64; 2] = [2, 34];

/// What git ignores below one folder. None if git cannot say.
pub struct Ignored(Option<HashSet<Vec<u8>>>);

impl Ignored {
    /// `scratch` takes the objects that git may write while it reads a sparse index.
    pub fn ask(dir: &Path, scratch: &Path) -> Ignored {
        Ignored(list(dir, scratch))
    }

    pub fn git_answered(&self) -> bool {
        self.0.is_some()
    }

    /// `path` is relative to the folder that was asked about.
    pub fn contains(&self, path: &[u8]) -> bool {
        match &self.0 {
            Some(paths) => paths.contains(path),
            None => BUILT_IN.contains(&last_name(path)),
        }
    }
}

fn list(dir: &Path, scratch: &Path) -> Option<HashSet<Vec<u8>>> {
    let usual = Some(dir.join(".git").join("objects")).filter(|objects| objects.is_dir());
    let objects = usual.or_else(|| git::path(dir, &["--git-path", "objects"]))?;
    let ls_files = |options: &[&str]| {
        let mut git = git::command(dir);
        if let Ok(objects) = env::join_paths([&objects]) {
            git.env("GIT_OBJECT_DIRECTORY", scratch)
                .env("GIT_ALTERNATE_OBJECT_DIRECTORIES", objects);
        }
        git::output(git.args(["ls-files", "-z", "-o", "-i", "--exclude-standard"]).args(options))
    };
    let mut ignored = outermost(&ls_files(&["--directory"])?);
    if ignored.remove(&b"."[..]) && ignores_any_file(dir) {
        return None;
    }
    if git::is_older_than(LOOKS_INTO_NEW_FOLDERS) {
        ignored.extend(outermost(&ls_files(&[])?));
    }
    Some(ignored)
}

/// Whether a repository above disowns the folder, which may also just hold no source yet.
fn ignores_any_file(dir: &Path) -> bool {
    let asked = git::run(git::command(dir).args(["check-ignore", "-q", "--no-index", "new-file"]));
    asked.is_none_or(|git| git.code != Some(1))
}

fn outermost(list: &[u8]) -> HashSet<Vec<u8>> {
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
