//! Making files survive a power cut, with as few full flushes as the system allows.

use super::disk::{MOST_SINGLE_SYNCS, flush, flush_device, write_out};
use super::system::O_NONBLOCK;
use crate::util::error::At;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

/// `write_out` for the names in a folder.
pub fn write_out_dir(dir: &Path) -> io::Result<()> {
    if_supported(write_out(&File::open(dir)?))
}

/// `flush` for the names in a folder.
pub fn flush_dir(dir: &Path) -> io::Result<()> {
    if_supported(flush(&File::open(dir)?))
}

/// Some file systems cannot sync a folder, and there is nothing else to try.
fn if_supported(synced: io::Result<()>) -> io::Result<()> {
    const EBADF: i32 = 9;
    const ENOTTY: i32 = 25;
    synced.or_else(|error| {
        let lacking = matches!(error.kind(), ErrorKind::InvalidInput | ErrorKind::Unsupported)
            || matches!(error.raw_os_error(), Some(EBADF | ENOTTY | super::disk::ENOTSUP));
        if lacking { Ok(()) } else { Err(error) }
    })
}

/// Makes these files and folders durable, with one full flush for each device. Links, and paths
/// that are gone, are passed over. An error on one device does not keep the others from theirs.
pub fn flush_all(paths: &[PathBuf]) -> io::Result<()> {
    let mut devices: BTreeMap<u64, Vec<&Path>> = BTreeMap::new();
    for path in paths {
        if let Some(device) = device_of(path) {
            devices.entry(device).or_default().push(path);
        }
    }
    let flush_on = |(device, paths): (u64, Vec<&Path>)| {
        let (each, whole) = (|| flush_each(&paths), || flush_whole(device, &paths));
        let refused = |error: &io::Error| {
            matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::Unsupported)
        };
        // A file's mode can refuse the one way, and a sandbox the other.
        match MOST_SINGLE_SYNCS.is_some_and(|most| paths.len() > most) {
            true => whole().or_else(|error| if refused(&error) { each() } else { Err(error) }),
            false => each().or_else(|error| if refused(&error) { whole() } else { Err(error) }),
        }
    };
    devices.into_iter().map(flush_on).fold(Ok(()), Result::and)
}

/// For a path inside a folder that we may not enter, that folder's device.
fn device_of(path: &Path) -> Option<u64> {
    match path.symlink_metadata() {
        Ok(file) => (file.is_file() || file.is_dir()).then(|| file.dev()),
        Err(error) if is_gone(&error) => None,
        Err(_) => path.ancestors().find_map(|dir| dir.metadata().ok()).map(|dir| dir.dev()),
    }
}

fn is_gone(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

/// Does not block if a FIFO has taken the file's place.
fn open(path: &Path) -> io::Result<File> {
    File::options().read(true).custom_flags(O_NONBLOCK).open(path)
}

fn flush_each(paths: &[&Path]) -> io::Result<()> {
    let sync = |(file, path): (File, &Path), how: fn(&File) -> io::Result<()>| match how(&file) {
        failed @ Err(_) if path.is_dir() => if_supported(failed).at(path),
        synced => synced.at(path),
    };
    // The last is flushed, and a file is surer to take that than a folder.
    let (dirs, files): (Vec<&Path>, Vec<&Path>) = paths.iter().partition(|path| path.is_dir());
    let mut last = None;
    for path in dirs.into_iter().chain(files) {
        let file = match open(path) {
            Err(error) if is_gone(&error) => continue,
            opened => opened.at(path)?,
        };
        last.replace((file, path)).map_or(Ok(()), |earlier| sync(earlier, write_out))?;
    }
    last.map_or(Ok(()), |last| sync(last, flush))
}

/// Anything on the device that can be opened will do as a handle on it.
fn flush_whole(device: u64, paths: &[&Path]) -> io::Result<()> {
    let is_on_device = |file: &File| file.metadata().is_ok_and(|file| file.dev() == device);
    let handle = |path| Some((open(path).ok().filter(is_on_device)?, path));
    let found = paths.iter().flat_map(|path| path.ancestors()).find_map(handle);
    let (file, path) = found.ok_or(ErrorKind::PermissionDenied)?;
    flush_device(&file).at(path)
}
