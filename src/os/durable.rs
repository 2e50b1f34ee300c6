//! Private files that are written whole, and file locks.

use super::{private_file, rename, sync_file};
use crate::util::error::{At, if_present};
use std::fs::{self, File, TryLockError};
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

/// Writes a file that survives a power cut, once its folder is synced.
pub fn write_synced(
    path: &Path,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut file = BufWriter::new(create(path)?);
    fill(&mut file).and_then(|()| file.flush()).and_then(|()| sync_file(file.get_ref())).at(path)
}

/// Readers see the old content or the new, never a part.
pub fn write_whole(
    target: &Path,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    static SERIAL: AtomicU64 = AtomicU64::new(0);
    let suffix = format!("{}-{}.tmp", std::process::id(), SERIAL.fetch_add(1, Ordering::Relaxed));
    let temporary = target.with_extension(suffix);
    write_synced(&temporary, fill)
        .and_then(|()| rename(&temporary, target).at(target))
        .inspect_err(|_| _ = fs::remove_file(&temporary))
}

/// For a file that nobody reads before this returns, and that need not survive a power cut.
pub fn write_private(path: &Path, bytes: &[u8]) -> io::Result<()> {
    create(path)?.write_all(bytes).at(path)
}

fn create(path: &Path) -> io::Result<File> {
    private_file().write(true).create(true).truncate(true).open(path).at(path)
}

pub fn append(path: &Path) -> io::Result<File> {
    private_file().append(true).create(true).open(path).at(path)
}

/// Waits for an exclusive lock, which lasts until the file is dropped or the process ends.
/// Lock files stay empty and open for reading and writing, as Windows requires.
pub fn lock(path: &Path) -> io::Result<File> {
    let file =
        private_file().read(true).write(true).create(true).truncate(false).open(path).at(path)?;
    file.lock().at(path)?;
    Ok(file)
}

/// Whether nobody holds the exclusive lock. Those who only ask do not disturb each other.
pub fn is_unlocked(path: &Path) -> io::Result<bool> {
    let Some(file) = if_present(File::open(path)).at(path)? else { return Ok(true) };
    match file.try_lock_shared() {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(error).at(path),
    }
}
