//! Comparing and merging the bytes of files, by asking git about numbered copies in a scratch
//! folder.

use super::git;
use crate::os;
use crate::util::error::At;
use std::path::{Path, PathBuf};
use std::{fs, io};

/// Removed when dropped. The archive's lock keeps a job from having two at once.
struct Scratch(PathBuf);

impl Scratch {
    fn new(parent: &Path) -> io::Result<Scratch> {
        let scratch = Scratch(parent.join("scratch"));
        let _ = fs::remove_dir_all(&scratch.0);
        for side in ["a", "b"] {
            os::private_dir().recursive(true).create(scratch.0.join(side)).at(&scratch.0)?;
        }
        Ok(scratch)
    }

    fn put(&self, name: &str, bytes: &[u8]) -> io::Result<()> {
        os::write_private(&self.0.join(name), bytes)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.0);
    }
}

/// The hunks that turn the first text of each pair into the second. None without git.
pub fn hunks(pairs: &[(&str, &str)], scratch: &Path) -> io::Result<Option<Vec<String>>> {
    let mut hunks = vec![String::new(); pairs.len()];
    if pairs.is_empty() {
        return Ok(Some(hunks));
    }
    let scratch = Scratch::new(scratch)?;
    for (number, (old, new)) in pairs.iter().enumerate() {
        scratch.put(&format!("a/{number}"), old.as_bytes())?;
        scratch.put(&format!("b/{number}"), new.as_bytes())?;
    }
    let options = [
        "diff",
        "--no-index",
        "--no-ext-diff",
        "--no-textconv",
        "--no-renames",
        "--no-color",
        "--text",
        "a",
        "b",
    ];
    let Some(diff) =
        git::run(git::plain(&scratch.0).args(options)).filter(|diff| diff.code == Some(1))
    else {
        return Ok(None);
    };
    let (mut number, mut in_hunks) = (None, false);
    for line in String::from_utf8_lossy(&diff.stdout).split_inclusive('\n') {
        if line.starts_with("diff --git ") {
            number = line.trim_end().rsplit('/').next().and_then(|name| name.parse::<usize>().ok());
            in_hunks = false;
        }
        in_hunks |= line.starts_with("@@");
        if let Some(hunks) = number.filter(|_| in_hunks).and_then(|number| hunks.get_mut(number)) {
            hunks.push_str(line);
        }
    }
    Ok(Some(hunks).filter(|hunks| hunks.iter().all(|hunks| !hunks.is_empty())))
}

pub enum Merged {
    Clean(Vec<u8>),
    Conflict,
    NoGit,
}

/// `current` with the change from `base` to `other` made in it.
pub fn merge(current: &[u8], base: &[u8], other: &[u8], scratch: &Path) -> io::Result<Merged> {
    let scratch = Scratch::new(scratch)?;
    let sides = [("current", current), ("base", base), ("other", other)];
    sides.iter().try_for_each(|(name, bytes)| scratch.put(name, bytes))?;
    let names = sides.map(|(name, _)| name);
    Ok(match git::run(git::plain(&scratch.0).args(["merge-file", "-p"]).args(names)) {
        Some(merge) if merge.code == Some(0) => Merged::Clean(merge.stdout),
        Some(_) => Merged::Conflict,
        None => Merged::NoGit,
    })
}
