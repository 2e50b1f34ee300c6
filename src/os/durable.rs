//! Private files that are written whole, and file locks.

use super::{private_file, rename, sync_file};
use crate::util::error::{At, if_present};
use std::fs::{self, File, TryLockError};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

/// A file that is complete, but not yet under its name. Dropping it removes it.
pub struct Staged {
    temporary: Option<PathBuf>,
    target: PathBuf,
}

impl Staged {
    pub fn publish(mut self) -> io::Result<()> {
        if let Some(temporary) = &self.temporary {
            rename(temporary, &self.target).at(&self.target)?;
        }
        self.temporary = None;
        Ok(())
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        if let Some(temporary) = &self.temporary {
            let _ = fs::remove_file(temporary);
        }
    }
}

/// Writes and syncs the future content of `target`.
pub fn stage(
    target: &Path,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<Staged> {
    static SERIAL: AtomicU64 = AtomicU64::new(0);
    let suffix = format!("{}-{}.tmp", std::process::id(), SERIAL.fetch_add(1, Ordering::Relaxed));
    let temporary = target.with_extension(suffix);
    let mut file = BufWriter::new(create(&temporary)?);
    let staged = Staged { temporary: Some(temporary), target: target.into() };
    fill(&mut file)
        .and_then(|()| file.flush())
        .and_then(|()| sync_file(file.get_ref()))
        .at(target)?;
    Ok(staged)
}

/// Readers see the old content or the new, never a part.
pub fn write_whole(
    target: &Path,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    stage(target, fill)?.publish()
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
