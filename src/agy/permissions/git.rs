//! What git reads outside a folder, found without starting git.
//!
//! A `.git` file and a list of alternates are the project's own text, so what they name counts only
//! if it is what they claim.

use crate::os;
use crate::util::disk;
use crate::util::lines::read_range;
use std::fs::File;
use std::path::{Path, PathBuf};

const MOST_STORES: usize = 32;

pub struct Repository {
    pub top: PathBuf,
    /// Its `.git`, its own and its common directory, and its object stores.
    pub parts: Vec<PathBuf>,
}

impl Repository {
    /// One that holds the home directory does not count: its history may hold protected files.
    pub fn around(dir: &Path, home: &Path) -> Option<Repository> {
        let is_top = |top: &&Path| top.join(".git").is_file() || is_git_dir(&top.join(".git"));
        let top = dir.ancestors().find(is_top)?;
        let entry = top.join(".git");
        let own = match text(&entry) {
            Some(text) => named(top, text.strip_prefix("gitdir: ")?)?,
            None => os::resolve(&entry).ok()?,
        };
        let common = common_dir(&own, &entry).filter(|common| is_git_dir(common))?;
        let home = os::resolve_existing_part(home);
        // A `.git` that was moved away and linked to has no work tree beside it.
        let is_alone = || own.parent().is_some_and(|dir| disk::entries(dir).nth(1).is_none());
        let is_anothers =
            own.ends_with(".git") && own != entry && !(entry.is_symlink() && is_alone());
        if is_anothers || os::is_within(&home, top) || os::is_within(&home, &common) {
            return None;
        }
        let mut stores = object_stores(&common);
        stores.retain(|store| !os::is_within(store, &common));
        Some(Repository { top: top.into(), parts: [vec![entry, own, common], stores].concat() })
    }

    /// The files above `dir` that say what git ignores and converts in it.
    pub fn rule_files(&self, dir: &Path) -> Vec<PathBuf> {
        let above = dir.ancestors().skip(1).take_while(|above| above.starts_with(&self.top));
        above
            .flat_map(|above| [above.join(".gitignore"), above.join(".gitattributes")])
            .filter(|path| path.symlink_metadata().is_ok_and(|file| file.is_file()))
            .collect()
    }
}

/// Where the settings and refs of a folder's repository may be.
pub fn git_dirs(dir: &Path, home: &Path) -> Vec<PathBuf> {
    let parts = Repository::around(dir, home).map_or(vec![dir.join(".git")], |found| found.parts);
    parts.iter().map(|part| os::resolve_existing_part(part)).collect()
}

/// A linked worktree's directory lies in the common one, and names no other worktree that exists.
fn common_dir(own: &Path, entry: &Path) -> Option<PathBuf> {
    let Some(common) = text(&own.join("commondir")) else { return Some(own.into()) };
    let common = named(own, &common)?;
    let worktree = text(&own.join("gitdir")).and_then(|line| named(own, &line));
    (own.parent()? == common.join("worktrees") && worktree.is_none_or(|named| named == entry))
        .then_some(common)
}

/// A store may borrow from others, and those from yet others.
fn object_stores(common: &Path) -> Vec<PathBuf> {
    let (mut stores, mut next) = (Vec::new(), Vec::from_iter(named(common, "objects")));
    while stores.len() < MOST_STORES
        && let Some(store) = next.pop()
    {
        let is_store = store.ends_with("objects") && store.parent().is_some_and(is_git_dir);
        if is_store && !stores.contains(&store) {
            let list = text(&store.join("info").join("alternates")).unwrap_or_default();
            for line in list.lines().filter(|line| !line.starts_with('#')).take(MOST_STORES) {
                let unquoted = serde_json::from_str::<String>(line);
                next.extend(named(&store, unquoted.as_deref().unwrap_or(line)));
            }
            stores.push(store);
        }
    }
    stores
}

fn is_git_dir(dir: &Path) -> bool {
    let is_head = |head: String| {
        head.starts_with("ref: refs/")
            || head.bytes().take_while(u8::is_ascii_hexdigit).count() >= 40
    };
    text(&dir.join("HEAD")).is_some_and(is_head)
        && dir.join("objects").is_dir()
        && dir.join("refs").is_dir()
}

fn named(base: &Path, line: &str) -> Option<PathBuf> {
    os::resolve(&base.join(line.trim_end_matches(['\r', '\n']))).ok()
}

/// Opening anything but a plain file could block.
fn text(path: &Path) -> Option<String> {
    let file = path.is_file().then(|| File::open(path))?.ok()?;
    String::from_utf8(read_range(&file, 0, 16 << 10).ok()?).ok()
}
