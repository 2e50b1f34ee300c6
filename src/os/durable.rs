//! Private files that are written whole, and file locks.

use super::{private_file, receive_until, rename, write_out};
use crate::util::error::{At, if_present};
use crate::util::spawn;
use std::fs::{self, File, TryLockError};
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc;
use std::time::Duration;

/// Writes a file and hands it to the disk. The caller's `flush_dir` makes it durable.
pub fn write_synced(
    path: &Path,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    write_out(&write(path, fill)?).at(path)
}

/// Readers see the old content or the new, never a part. The caller's `flush_dir` makes it durable.
pub fn write_whole(
    target: &Path,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    rename_over(target, |temporary| write_synced(temporary, fill))
}

/// As `write_whole`, for a file that a power cut may damage.
pub fn replace(
    target: &Path,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    rename_over(target, |temporary| write(temporary, fill).map(drop))
}

fn rename_over(target: &Path, make: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
    static SERIAL: AtomicU64 = AtomicU64::new(0);
    let suffix = format!("{}-{}.tmp", std::process::id(), SERIAL.fetch_add(1, Ordering::Relaxed));
    let temporary = target.with_extension(suffix);
    make(&temporary)
        .and_then(|()| rename(&temporary, target).at(target))
        .inspect_err(|_| _ = fs::remove_file(&temporary))
}

fn write(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<File> {
    let mut file = BufWriter::new(create(path)?);
    fill(&mut file).and_then(|()| Ok(file.into_inner()?)).at(path)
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

/// Lock files stay empty and open for reading and writing, as Windows requires.
fn open_lock(path: &Path) -> io::Result<File> {
    private_file().read(true).write(true).create(true).truncate(false).open(path).at(path)
}

/// Waits for an exclusive lock, which lasts until the file is dropped or the process ends.
pub fn lock(path: &Path) -> io::Result<File> {
    let file = open_lock(path)?;
    file.lock().at(path)?;
    Ok(file)
}

/// As `lock`, but gives `Interrupted` once `stopped` says so.
pub fn lock_until(path: &Path, stopped: &dyn Fn() -> bool) -> io::Result<File> {
    let file = open_lock(path)?;
    if file.try_lock().is_ok() {
        return Ok(file);
    }
    let (sender, locked) = mpsc::channel();
    // If nobody waits for it any more, the lock is dropped as soon as it is taken.
    spawn("lock", move || _ = sender.send(file.lock().map(|()| file)))?;
    let outcome = receive_until(&locked, Duration::MAX, stopped);
    outcome.unwrap_or_else(|| Err(io::ErrorKind::Interrupted.into())).at(path)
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
