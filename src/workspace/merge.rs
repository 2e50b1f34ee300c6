//! Merging the bytes of files, by asking git about copies in a scratch folder.

use super::restore::endings::{are_alike, converted, is_crlf};
use super::{diff, git};
use crate::os;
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
    if [current, other].iter().any(|side| is_far_from(side, base)) {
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

/// Whether git could take minutes to compare the two.
fn is_far_from(side: &[u8], base: &[u8]) -> bool {
    let text = |bytes| String::from_utf8_lossy(&converted(bytes, false)).into_owned();
    side.len().max(base.len()) > ALWAYS_TRIED && diff::is_costly(&text(base), &text(side))
}

fn by_git(sides: [&[u8]; 3], scratch: &Path) -> io::Result<Merged> {
    let (scratch, names) = (Scratch::new(scratch)?, ["current", "base", "other"]);
    names.iter().zip(sides).try_for_each(|(name, bytes)| scratch.put(name, bytes))?;
    Ok(match git::run(git::plain(&scratch.0).args(["merge-file", "-p"]).args(names)) {
        Some(merge) if merge.code == Some(0) => Merged::Clean(merge.stdout),
        Some(_) => Merged::Conflict,
        None => Merged::NoGit,
    })
}
