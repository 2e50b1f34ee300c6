//! The user's files: what a job changed, and how to take it out or put it in.
//!
//! Invariant: nothing here knows of agy, and nothing here writes to the user's `.git`. Content is
//! kept as raw bytes in an archive of our own, since git converts what it stores and may prune it.

mod archive;
mod changes;
pub mod copy;
mod diff;
mod discard;
pub mod git;
mod ignored;
mod joining;
mod journal;
mod listing;
mod merge;
mod node;
mod patch;
mod plan;
mod project;
mod restore;
mod shelf;
mod snapshot;
mod summary;
pub mod touched;
mod track;
mod tracker;
mod turns;
mod whereabouts;
mod writer;

pub use git::version as git_version;
pub use listing::list_files;
pub use project::Project;
pub use restore::{Applying, OnConflict, Restore, Restored, Selection};
pub use summary::{FileChange, Summary};
pub use track::witness::Witness;
pub use tracker::Tracker;
pub use turns::{Turn, Turns};
pub use whereabouts::{ChangeState, Placed, Whereabouts};

use crate::os;
use std::io;
use std::path::{Path, PathBuf};

/// A path below a project's root, as bytes with `/` between names.
type Relative = Vec<u8>;

fn join(dir: &[u8], name: &[u8]) -> Relative {
    if dir.is_empty() { name.into() } else { [dir, b"/", name].concat() }
}

/// The folders above a path, from the top down, without the root.
fn ancestors(path: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    (0..path.len()).filter(|&at| path[at] == b'/').map(|at| &path[..at])
}

/// Those folders, and then the path itself.
fn with_ancestors(path: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    ancestors(path).chain([path])
}

/// The folder that holds a path. For the root, that is the root.
fn parent(path: &[u8]) -> &[u8] {
    ancestors(path).next_back().unwrap_or_default()
}

/// A name's end from its last dot on, or nothing.
fn ending(path: &[u8]) -> &[u8] {
    let name = last_name(path);
    name.iter().rposition(|&byte| byte == b'.').map_or(&[], |at| &name[at..])
}

fn last_name(path: &[u8]) -> &[u8] {
    path.rsplit(|&byte| byte == b'/').next().unwrap_or(path)
}

/// Whether `path` is `dir` or lies beneath it. The root is the empty path.
fn is_under(path: &[u8], dir: &[u8]) -> bool {
    dir.is_empty() || path.strip_prefix(dir).is_some_and(|rest| matches!(rest, [] | [b'/', ..]))
}

fn on_disk(root: &Path, path: &[u8]) -> PathBuf {
    if path.is_empty() { root.into() } else { root.join(os::path_from_bytes(path)) }
}

/// None if `path` is not within `root`.
fn relative(root: &Path, path: &Path) -> Option<Relative> {
    let names = os::relative_to(path, root)?.iter();
    Some(names.fold(Vec::new(), |dir, name| join(&dir, name.as_encoded_bytes())))
}

fn shown(path: &[u8]) -> String {
    String::from_utf8_lossy(path).into_owned()
}

fn check_stop(stopped: &dyn Fn() -> bool) -> io::Result<()> {
    if stopped() { Err(io::ErrorKind::Interrupted.into()) } else { Ok(()) }
}
