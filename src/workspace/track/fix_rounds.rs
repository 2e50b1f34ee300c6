//! Whether a fix round got past the check by weakening it.

use crate::workspace::archive::Objects;
use crate::workspace::changes::Change;
use crate::workspace::snapshot::MAX_FILE;
use crate::workspace::snapshot::names::matches;
use crate::workspace::{ancestors, diff, last_name, shown};
use std::collections::HashMap;
use std::io;

const TEST_FOLDERS: &[&str] =
    &["test", "tests", "*.tests", "spec", "specs", "__tests__", "__snapshots__", "testdata", "e2e"];
/// Words in a file's name, between dots, dashes and underscores.
const TEST_WORDS: &[&str] = &["test", "tests", "spec", "conftest", "pytest", "jest", "vitest"];
/// The files that say what these programs run.
const READ_BY: &[(&str, &[&str])] = &[
    ("package.json", &["npm", "pnpm", "yarn", "bun"]),
    ("Makefile", &["make", "gmake"]),
    ("justfile", &["just"]),
    ("tox.ini", &["tox"]),
    ("noxfile.py", &["nox"]),
];
/// A line with one of these switches tests off, though it takes no line out.
const SWITCHES: &[&str] = &[
    "exit 0",
    "exit(0)",
    "#[ignore",
    ".skip",
    ".Skip",
    ".xfail",
    ".only(",
    "@Disabled",
    "@Ignore",
];
/// Rust keeps tests in the file that they test, from one of these lines on.
const INLINE_TESTS: [&str; 2] = ["#[cfg(test)]", "#[test]"];

/// Whether `change` took lines from a test or from a file that `command` names, or switched one off.
pub fn weakens(
    objects: &mut Objects,
    command: &str,
    path: &[u8],
    change: Change,
) -> io::Result<bool> {
    let Some(change) = change.of_files().filter(|change| change.old.is_some()) else {
        return Ok(false);
    };
    let is_check = is_test(path) || is_named_in(command, &shown(path));
    if !(is_check || path.ends_with(b".rs")) {
        return Ok(false);
    }
    let Ok(sides) = diff::load(objects, change, MAX_FILE)? else { return Ok(is_check) };
    let [old, new] = sides.each_ref().map(|side| {
        let text = diff::text(side.as_ref());
        let tests = || INLINE_TESTS.iter().filter_map(|line| text.find(line)).min();
        if is_check { text } else { tests().map_or("", |start| &text[start..]) }
    });
    let mut gained = HashMap::new();
    for (text, count) in [(old, -1), (new, 1)] {
        text.lines().map(str::trim).for_each(|line| *gained.entry(line).or_insert(0) += count);
    }
    let is_switch = |line: &str| SWITCHES.iter().any(|switch| line.contains(switch));
    Ok(gained
        .iter()
        .any(|(line, &count)| (count < 0 && !line.is_empty()) || (count > 0 && is_switch(line))))
}

fn is_test(path: &[u8]) -> bool {
    let name = last_name(path);
    let stem = name.split(|&byte| byte == b'.').next().unwrap_or(name);
    ancestors(path).any(|dir| matches(last_name(dir), TEST_FOLDERS))
        || name.split(|byte| b"._-".contains(byte)).any(|word| matches(word, TEST_WORDS))
        || [&b"Test"[..], b"Tests", b"Spec"].iter().any(|end| stem.ends_with(end))
}

/// The command may have changed directory first, or may give the whole path.
fn is_named_in(command: &str, path: &str) -> bool {
    let (command, name) = (command.replace('\\', "/"), path.rsplit('/').next().unwrap_or(path));
    let ends_with = |long: &str, short: &str| {
        long.strip_suffix(short).is_some_and(|rest| rest.is_empty() || rest.ends_with('/'))
    };
    let reads_it = |word: &str| {
        READ_BY
            .iter()
            .any(|(file, programs)| name.eq_ignore_ascii_case(file) && programs.contains(&word))
    };
    let words = command.split(|c: char| c.is_whitespace() || "\"'`;&|<>()=:,".contains(c));
    let mut words = words.map(|word| word.trim_start_matches("./")).filter(|word| !word.is_empty());
    (path.contains(' ') && command.contains(path))
        || words.any(|word| ends_with(path, word) || ends_with(word, path) || reads_it(word))
}
