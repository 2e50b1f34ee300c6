//! Git without hooks, for the commands that write a copy's refs and index.
//!
//! From git 2.54 any configuration file can name a hook, which `core.hooksPath` does not stop. The
//! names cannot be known beforehand either, since a file may be included only for the new
//! repository. So git reads none of the user's files, and gets the settings it needs from ours.

use crate::os;
use crate::workspace::git;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Whose repositories may be read, and how a file compares with its committed form.
const NEEDED: &str = r"^(safe|core|filter|lfs)\.";

/// A file of settings, which is deleted with this.
pub struct Hookless(PathBuf);

impl Hookless {
    /// Keeps in `file` the user's settings as they apply in `dir`, without the repository's own.
    pub fn new(dir: &Path, file: PathBuf) -> Option<Hookless> {
        let query = ["config", "-z", "--show-scope", "--get-regexp", NEEDED];
        // A git too old for this also ignores our file, and has no such hooks.
        let listed = git::output(git::command(dir).args(query)).unwrap_or_default();
        let words: Vec<_> = listed.split(|&byte| byte == 0).collect();
        let entries = words.as_chunks().0.iter();
        let users = entries.filter(|[scope, _]| !matches!(*scope, b"local" | b"worktree"));
        let text: Vec<_> = users.filter_map(|[_, entry]| setting(entry)).flatten().collect();
        let hookless = Hookless(file);
        os::write_private(&hookless.0, &text).ok().map(|()| hookless)
    }

    pub fn command(&self, dir: &Path) -> Command {
        let mut git = git::command(dir);
        git.env("GIT_CONFIG_GLOBAL", &self.0).env("GIT_CONFIG_SYSTEM", "/dev/null");
        git.env_remove("GIT_CONFIG_COUNT").env_remove("GIT_CONFIG_PARAMETERS");
        git
    }
}

impl Drop for Hookless {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.0);
    }
}

/// An entry is listed as `section.subsection.name`, a newline and the value. The subsection and
/// the value may be absent. This gives it as a file has it.
fn setting(entry: &[u8]) -> Option<Vec<u8>> {
    let mut lines = entry.splitn(2, |&byte| byte == b'\n');
    let (key, value) = (lines.next()?, lines.next());
    let is_dot = |&byte: &u8| byte == b'.';
    let (first, last) = (key.iter().position(is_dot)?, key.iter().rposition(is_dot)?);
    let subsection = key.get(first + 1..last).map(|name| quoted(b" ", name)).unwrap_or_default();
    let value = value.map(|value| quoted(b" = ", value)).unwrap_or_default();
    Some([b"[", &key[..first], &subsection, b"]\n", &key[last + 1..], &value, b"\n"].concat())
}

fn quoted(before: &[u8], text: &[u8]) -> Vec<u8> {
    let mut quoted = [before, b"\""].concat();
    for &byte in text {
        match byte {
            b'"' | b'\\' => quoted.extend([b'\\', byte]),
            b'\n' => quoted.extend(br"\n"),
            _ => quoted.push(byte),
        }
    }
    quoted.push(b'"');
    quoted
}
