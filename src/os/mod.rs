//! The operating system behind one small interface.
//!
//! Invariant: all `unsafe` code and every `cfg(target)` is in here, and nothing in here knows of
//! agy or jobs. Each platform offers the same names.

mod capture;
mod durable;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

pub use capture::{Captured, DRAIN, capture};
pub use durable::{append, is_unlocked, lock, replace, write_private, write_synced, write_whole};
#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;
pub use {capture::capture_until, durable::lock_until};

use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{env, fs, io};

/// The next message, unless the time is up or `stopped` says so first.
pub fn receive_until<T>(
    from: &Receiver<T>,
    limit: Duration,
    stopped: &dyn Fn() -> bool,
) -> Option<T> {
    const BETWEEN_ASKS: Duration = Duration::from_millis(50);
    let start = Instant::now();
    loop {
        match from.recv_timeout(limit.saturating_sub(start.elapsed()).min(BETWEEN_ASKS)) {
            Err(RecvTimeoutError::Timeout) if start.elapsed() < limit && !stopped() => {}
            received => return received.ok(),
        }
    }
}

/// The entries of `PATH`, as they are written.
pub fn path_folders() -> Vec<PathBuf> {
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect()
}

/// Whether `path` is `dir` or lies beneath it. Both must be resolved.
pub fn is_within(path: &Path, dir: &Path) -> bool {
    relative_to(path, dir).is_some()
}

/// What is left of `path` after `dir`, by this system's rules for letter case.
pub fn relative_to<'a>(path: &'a Path, dir: &Path) -> Option<&'a Path> {
    let mut rest = path.components();
    let fold = |part: &std::ffi::OsStr| part.to_string_lossy().to_lowercase();
    for expected in dir.components() {
        let found = rest.next()?;
        if found != expected
            && !(IGNORES_CASE && fold(found.as_os_str()) == fold(expected.as_os_str()))
        {
            return None;
        }
    }
    Some(rest.as_path())
}

/// `path` with its links resolved as far as it exists.
pub fn resolve_existing_part(path: &Path) -> PathBuf {
    resolve(path).unwrap_or_else(|_| match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => resolve_existing_part(parent).join(name),
        _ => path.into(),
    })
}

/// What is at `path` under exactly that name, without following a link. Where letter case is
/// ignored, `foo` would otherwise seem to exist still after it was renamed `Foo`.
pub fn exact_metadata(path: &Path) -> io::Result<fs::Metadata> {
    let file = fs::symlink_metadata(path)?;
    let respelt = IGNORES_CASE
        && !file.is_symlink()
        && resolve(path).is_ok_and(|real| real.file_name() != path.file_name());
    if respelt { Err(io::ErrorKind::NotFound.into()) } else { Ok(file) }
}

/// glibc would map a heap for each thread, which costs our short-lived threads more than it saves.
pub fn tune_allocator() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        const M_ARENA_MAX: i32 = -8;
        unsafe extern "C" {
            safe fn mallopt(parameter: i32, value: i32) -> i32;
        }
        mallopt(M_ARENA_MAX, 1);
    }
}

#[cfg(test)]
mod tests;
