//! What a repository holds besides files: branches, tags, stashes and staged content. Undo brings
//! none of it back, so a job's report gives the object ids that do.

use super::{command, index_reader, output};
use std::collections::{HashMap, HashSet};
use std::path::Path;

const STASH: &str = "refs/stash";
const STAGED: &str = "staged ";

/// Each ref is a line: an object id, a space and a name.
#[derive(Default)]
pub struct Refs {
    /// The commit and branch that are checked out. Empty without a commit.
    pub head: String,
    pub lines: Vec<String>,
}

fn lines_of(dir: &Path, words: &[&str]) -> Option<Vec<String>> {
    let said = output(command(dir).args(words))?;
    Some(String::from_utf8_lossy(&said).lines().map(String::from).collect())
}

impl Refs {
    pub fn read(dir: &Path) -> Refs {
        // `%(HEAD)` is a star for the branch that is checked out, and a space for any other.
        let listed = lines_of(dir, &["for-each-ref", "--format=%(HEAD)%(objectname) %(refname)"]);
        let Some(listed) = listed else { return Refs::default() };
        let on_branch = listed.iter().find_map(|line| line.strip_prefix('*')).map(split);
        let detached =
            || Some(lines_of(dir, &["rev-parse", "--verify", "HEAD"])?.pop()? + " on HEAD");
        let head = on_branch.map(|(id, name)| format!("{id} on {name}")).or_else(detached);
        let mut lines: Vec<String> =
            listed.iter().filter_map(|line| Some(line.get(1..)?.into())).collect();
        if lines.extract_if(.., |line| split(line).1 == STASH).count() > 0 {
            let stashes = lines_of(dir, &["rev-list", "--walk-reflogs", STASH, "--"]);
            lines.extend(stashes.iter().flatten().map(|id| format!("{id} stash")));
        }
        Refs { head: head.unwrap_or_default(), lines }
    }

    /// With a line for each staged file too.
    pub fn with_staged(mut self, dir: &Path, scratch: &Path) -> Refs {
        self.lines.extend(staged(dir, scratch, &self.head));
        self
    }
}

/// The files whose content in the index is not that of the commit in `head`.
fn staged(dir: &Path, scratch: &Path, head: &str) -> Vec<String> {
    let ask = || {
        let commit = head.split_once(' ')?.0;
        let options = ["diff-index", "--cached", "--raw", "-z", "--diff-filter=AMT", commit, "--"];
        output(index_reader(dir, scratch)?().args(options))
    };
    let said = ask().unwrap_or_default();
    let said = String::from_utf8_lossy(&said);
    let fields: Vec<_> = said.split('\0').collect();
    let line = |pair: &[&str]| Some(format!("{} {STAGED}{}", pair[0].split(' ').nth(3)?, pair[1]));
    fields.chunks_exact(2).filter_map(line).collect()
}

/// A line's object id, and its name.
pub fn split(line: &str) -> (&str, &str) {
    line.split_once(' ').unwrap_or((line, ""))
}

/// Each part of `before` that is gone or elsewhere in `now`.
pub fn lost(dir: &Path, scratch: &Path, before: &Refs, now: Refs) -> Vec<String> {
    let (Refs { head, lines: before }, mut now) = (before, now.lines);
    if before.iter().any(|line| split(line).1.starts_with(STAGED)) {
        // Against the earlier commit, content that has been committed since still shows.
        now.extend(staged(dir, scratch, head));
    }
    let same: HashSet<_> = now.iter().collect();
    let places: HashMap<_, _> = now.iter().map(|line| (split(line).1, split(line).0)).collect();
    let checked_out = head.split_once(" on ").map(|(_, branch)| branch);
    let short = |id: &str| id.chars().take(12).collect::<String>();
    let describe = |(id, name): (&str, &str)| match places.get(name) {
        // A fetch moves these, and the warning about HEAD covers its branch.
        Some(_) if name.starts_with("refs/remotes/") || Some(name) == checked_out => None,
        Some(to) if name.starts_with("refs/") => {
            Some(format!("{name} (moved from {} to {})", short(id), short(to)))
        }
        _ => Some(format!("{name} (was {})", short(id))),
    };
    before
        .iter()
        .filter(|line| !same.contains(line))
        .map(|line| split(line))
        .filter_map(describe)
        .collect()
}
