//! The settings of a copy's repository: those that hold in the project and decide what git sees.
//!
//! They are taken from wherever they were set, since a file may be included for the project's
//! folder alone. No hook and no remote is among them.

use crate::os;
use crate::workspace::git;
use crate::workspace::snapshot::names::matches;
use std::path::Path;

const TAKEN: &[&str] = &[
    "core.*",
    "diff.*",
    "filter.*",
    "index.*",
    "lfs.*",
    "merge.*",
    "status.*",
    "submodule.*",
    "user.*",
    "extensions.objectformat",
];
const NOT_TAKEN: &[&str] = &["core.worktree", "core.hookspath", "core.fsmonitor"];
/// The logs tell which commits a job made. Upkeep would make the next sync copy all objects again.
const OURS: &[u8] = b"[core]\nrepositoryformatversion = 1\nbare = false\nlogallrefupdates = true\n\
    [gc]\nauto = 0\n[maintenance]\nauto = false\n";

pub struct Config {
    pub plain: Vec<u8>,
    /// The repository's own filters. They are programs of the project's, which we never run.
    pub filters: Vec<u8>,
}

impl Config {
    pub fn read(dir: &Path) -> Option<Config> {
        let list =
            |more: &[&str]| git::output(git::as_user(dir).args(["config", "-z", "-l"]).args(more));
        // Git before 2.26 does not say where a setting is from.
        let (listed, step) =
            list(&["--show-scope"]).map(|listed| (listed, 2)).or_else(|| Some((list(&[])?, 1)))?;
        let words: Vec<_> = listed.split(|&byte| byte == 0).collect();
        let mut config = Config { plain: Vec::new(), filters: Vec::new() };
        for group in words.chunks_exact(step) {
            let (scope, entry) = (group[0], group[step - 1]);
            let key = entry.split(|&byte| byte == b'\n').next().unwrap_or_default();
            let is_users = matches!(scope, b"system" | b"global" | b"command");
            let text = match is_users || !key.starts_with(b"filter.") {
                true => &mut config.plain,
                false => &mut config.filters,
            };
            if matches(key, TAKEN) && !matches(key, NOT_TAKEN) {
                text.extend(setting(&anchored(entry, dir)).unwrap_or_default());
            }
        }
        config.plain.extend(OURS);
        // Some libraries know only version 0, which is enough without extensions.
        if !words.iter().any(|entry| entry.starts_with(b"extensions.objectformat")) {
            config.plain.extend(b"[core]\nrepositoryformatversion = 0\n");
        }
        Some(config)
    }
}

/// A file that a setting names from the project's top is not there from the copy's.
fn anchored(entry: &[u8], dir: &Path) -> Vec<u8> {
    let file = ["core.excludesfile\n", "core.attributesfile\n"].into_iter().find_map(|key| {
        Some((key, entry.strip_prefix(key.as_bytes()).filter(|file| file.starts_with(b".."))?))
    });
    let Some((key, file)) = file else { return entry.into() };
    let file = os::resolve_existing_part(&dir.join(os::path_from_bytes(file)));
    [key.as_bytes(), file.as_os_str().as_encoded_bytes()].concat()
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
