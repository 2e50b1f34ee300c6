//! Merging the bytes of files, by asking git about copies in a scratch folder.

use super::restore::endings::{are_alike, converted, is_crlf};
use super::{diff, git};
use crate::os::{self, Captured};
use crate::util::error::At;
use std::path::{Path, PathBuf};
use std::{fs, io};

const ALWAYS_TRIED: usize = 1 << 20;

/// Removed when dropped. The archive's lock keeps a job from having two at once.
struct Scratch(PathBuf);

impl Scratch {
    fn new(parent: &Path) -> io::Result<Scratch> {
        let scratch = Scratch(parent.join("scratch"));
        let _ = fs::remove_dir_all(&scratch.0);
        os::private_dir().create(&scratch.0).at(&scratch.0)?;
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

pub enum Merged {
    /// The present file had no edit of its own, only other line endings.
    Converted(Vec<u8>),
    Clean(Vec<u8>),
    Conflict,
    NoGit,
}

/// `current` with the change from `base` to `other` made in it. Line endings are merged as a whole:
/// whichever side has converted them has its way.
pub fn merge(sides @ [current, base, other]: [&[u8]; 3], scratch: &Path) -> io::Result<Merged> {
    let is_converted = is_crlf(current) != is_crlf(base);
    let crlf = is_crlf(if is_converted { current } else { other });
    if are_alike(current, base) {
        return Ok(Merged::Converted(if is_converted {
            converted(other, crlf)
        } else {
            other.into()
        }));
    } else if are_alike(current, other) {
        return Ok(Merged::Converted(current.into()));
    }
    if is_too_costly(sides) {
        return Ok(Merged::Conflict);
    }
    let (merged, uniform) = (by_git(sides, scratch)?, sides.map(|side| converted(side, crlf)));
    match merged {
        Merged::Conflict if uniform != sides => {
            by_git(uniform.each_ref().map(Vec::as_slice), scratch)
        }
        _ => Ok(merged),
    }
}

fn is_too_costly([current, base, other]: [&[u8]; 3]) -> bool {
    [current, other].iter().any(|side| is_far_from(side, base))
}

/// Whether git could take minutes to compare the two.
fn is_far_from(side: &[u8], base: &[u8]) -> bool {
    let text = |bytes| String::from_utf8_lossy(&converted(bytes, false)).into_owned();
    side.len().max(base.len()) > ALWAYS_TRIED && diff::is_costly(&text(base), &text(side))
}

/// The same merge with git's markers around what conflicts. `labels` name the present side and the
/// other. None unless all is text, git is there, and something does conflict.
pub fn with_markers(
    sides @ [current, ..]: [&[u8]; 3],
    [ours, theirs]: [&str; 2],
    scratch: &Path,
) -> io::Result<Option<Vec<u8>>> {
    let merge = merge_texts(sides, &["-L", ours, "-L", "base", "-L", theirs], scratch)?;
    // Git exits with the number of conflicts, up to 127.
    let marked = merge.filter(|merge| matches!(merge.code, Some(1..=127)));
    // It takes its markers' endings from the base, which may be empty.
    let is_uniform = is_crlf(current) && converted(current, true) == current;
    Ok(marked.map(|it| if is_uniform { converted(&it.stdout, true) } else { it.stdout }))
}

/// Whether the present side has all of the change that does not conflict with it.
pub fn has_what_merges(sides @ [current, ..]: [&[u8]; 3], scratch: &Path) -> io::Result<bool> {
    let merge = merge_texts(sides, &["--ours"], scratch)?;
    Ok(merge.is_some_and(|merge| are_alike(&merge.stdout, current)))
}

fn merge_texts(
    sides @ [current, base, other]: [&[u8]; 3],
    options: &[&str],
    scratch: &Path,
) -> io::Result<Option<Captured>> {
    if sides.iter().any(|side| side.contains(&0)) || is_too_costly(sides) {
        return Ok(None);
    }
    // Other line endings would make one conflict of the whole file.
    let crlf = is_crlf(current);
    let [base, other] = [base, other]
        .map(|side| if is_crlf(side) == crlf { side.into() } else { converted(side, crlf) });
    merge_file([current, &base, &other], options, scratch)
}

/// A file keeps a mode that it was given since.
pub fn mode([current, base, other]: [u32; 3]) -> u32 {
    if current == base { other } else { current }
}

fn merge_file(sides: [&[u8]; 3], options: &[&str], scratch: &Path) -> io::Result<Option<Captured>> {
    let (scratch, names) = (Scratch::new(scratch)?, ["current", "base", "other"]);
    names.iter().zip(sides).try_for_each(|(name, bytes)| scratch.put(name, bytes))?;
    Ok(git::run(git::plain(&scratch.0).args(["merge-file", "-p"]).args(options).args(names)))
}

fn by_git(sides: [&[u8]; 3], scratch: &Path) -> io::Result<Merged> {
    Ok(match merge_file(sides, &[], scratch)? {
        Some(merge) if merge.code == Some(0) => Merged::Clean(merge.stdout),
        Some(_) => Merged::Conflict,
        None => Merged::NoGit,
    })
}
