//! The user's files: what a job changed, and how to take it back.
//!
//! Invariant: nothing here knows of agy or jobs, and nothing here writes to a repository's `.git`.

mod git;
mod ignored;
mod listing;

pub use listing::list_files;

/// A path below a project's root, as bytes with `/` between names.
fn join(dir: &[u8], name: &[u8]) -> Vec<u8> {
    if dir.is_empty() { name.into() } else { [dir, b"/", name].concat() }
}
