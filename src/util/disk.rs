//! Measuring and removing whole folders. Links are never followed.

use super::error::{At, if_present};
use crate::os;
use std::path::Path;
use std::time::{Duration, Instant};
use std::{fs, io};

/// The bytes in the files below `dir`, and whether the time sufficed to count them all.
pub fn size_of(dir: &Path, limit: Duration) -> (u64, bool) {
    let (mut bytes, mut dirs, began) = (0, vec![dir.to_owned()], Instant::now());
    while began.elapsed() < limit
        && let Some(dir) = dirs.pop()
    {
        for entry in entries(&dir) {
            match entry.metadata() {
                Ok(file) if file.is_dir() => dirs.push(entry.path()),
                Ok(file) => bytes += file.len(),
                Err(_) => {}
            }
        }
    }
    (bytes, dirs.is_empty())
}

/// Removes whatever is at a path, if anything is.
pub fn remove_all(path: &Path) -> io::Result<()> {
    let removed = path.symlink_metadata().and_then(|file| match file.is_dir() {
        true => fs::remove_dir_all(path).or_else(|_| {
            open_up(path);
            fs::remove_dir_all(path)
        }),
        false => os::remove_file(path),
    });
    if_present(removed).map(drop).at(path)
}

/// Some tools leave read-only folders, whose entries cannot be removed. On some Windows disks, nor
/// can read-only files such as git's objects, except one by one.
fn open_up(path: &Path) {
    if is_real_dir(path) {
        let _ = os::set_mode(path, 0o700);
        entries(path).for_each(|entry| open_up(&entry.path()));
    } else {
        let _ = os::remove_file(path);
    }
}

/// A link to a folder is none.
pub fn is_real_dir(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|file| file.is_dir())
}

/// What can be read of a folder.
pub fn entries(dir: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    fs::read_dir(dir).into_iter().flatten().flatten()
}
