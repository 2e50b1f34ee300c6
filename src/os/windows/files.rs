//! Paths and permissions. Files are private through the profile folder's access list, and the only
//! mode that a file has is read-only or not.

use super::check;
use crate::util::clock;
use std::fs::{self, DirBuilder, File, Metadata, OpenOptions};
use std::os::windows::fs::{FileTypeExt, OpenOptionsExt};
use std::os::windows::io::{AsRawHandle, RawHandle};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{io, thread};

pub(super) const PROGRAM_ENDINGS: [&str; 3] = ["exe", "cmd", "bat"];
const ERROR_ACCESS_DENIED: i32 = 5;
const ERROR_SHARING_VIOLATION: i32 = 32;
const ERROR_DIR_NOT_EMPTY: i32 = 145;
const FILE_READ_ATTRIBUTES: u32 = 0x80;
const FILE_WRITE_ATTRIBUTES: u32 = 0x100;
const FILE_FLAG_BACKUP_SEMANTICS: u32 = 0x0200_0000;
const FILE_FLAG_OPEN_REPARSE_POINT: u32 = 0x0020_0000;
const FILE_BASIC_INFO: i32 = 0;
/// From 1601 to 1970, in the 100 ns that file times count.
const TICKS_BEFORE_1970: u64 = 116_444_736_000_000_000;

#[link(name = "kernel32")]
unsafe extern "system" {
    fn GetFileInformationByHandleEx(
        file: RawHandle,
        class: i32,
        info: *mut [u64; 5],
        size: u32,
    ) -> i32;
}

pub fn private_file() -> OpenOptions {
    File::options()
}

pub fn private_dir() -> DirBuilder {
    DirBuilder::new()
}

pub fn sync_file(file: &File) -> io::Result<()> {
    file.sync_all()
}

/// NTFS journals names by itself, and a folder cannot be flushed.
pub fn sync_dir(_dir: &Path) -> io::Result<()> {
    Ok(())
}

/// The one plain, absolute spelling of an existing path.
pub fn resolve(path: &Path) -> io::Result<PathBuf> {
    fs::canonicalize(path).map(plain)
}

/// Without `\\?\`, which agy, git and cmd misread.
pub fn plain(path: PathBuf) -> PathBuf {
    let strip = |text: &str| match text.strip_prefix(r"\\?\UNC\") {
        Some(share) => Some(format!(r"\\{share}").into()),
        None => {
            text.strip_prefix(r"\\?\").filter(|rest| rest.get(1..2) == Some(":")).map(PathBuf::from)
        }
    };
    path.to_str().and_then(strip).unwrap_or(path)
}

pub fn is_program(path: &Path) -> bool {
    path.is_file()
        && path.extension().is_some_and(|ending| {
            PROGRAM_ENDINGS.iter().any(|known| ending.eq_ignore_ascii_case(known))
        })
}

/// The path that `as_encoded_bytes` gave these bytes for. A name that is not Unicode is not found.
pub fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    String::from_utf8_lossy(bytes).replace('/', r"\").into()
}

pub fn mode(file: &Metadata) -> u32 {
    match (file.is_dir(), file.permissions().readonly()) {
        (true, _) => 0o755,
        (false, true) => 0o444,
        (false, false) => 0o644,
    }
}

pub fn set_mode(path: &Path, wanted: u32) -> io::Result<()> {
    let file = fs::symlink_metadata(path)?;
    let mut permissions = file.permissions();
    permissions.set_readonly(wanted & 0o200 == 0);
    if file.is_file() && permissions != file.permissions() {
        fs::set_permissions(path, permissions)
    } else {
        Ok(())
    }
}

/// Opens a file, folder or link, and never a link's target.
pub(super) fn open_itself(path: &Path, access: u32) -> io::Result<File> {
    let flags = FILE_FLAG_BACKUP_SEMANTICS | FILE_FLAG_OPEN_REPARSE_POINT;
    File::options().access_mode(access).custom_flags(flags).open(path)
}

/// When the file last changed in any way, by a clock that programs do not set, and which file it
/// is.
/// A folder's listing has neither, and can lag behind the file.
pub fn change_marks(path: impl FnOnce() -> PathBuf, _file: &Metadata) -> (Duration, u64) {
    let ask = || {
        let (file, mut info) = (open_itself(&path(), FILE_READ_ATTRIBUTES)?, [0; 5]);
        // SAFETY: `FILE_BASIC_INFO` is four times and the attributes, padded to 40 bytes.
        check(unsafe {
            GetFileInformationByHandleEx(file.as_raw_handle(), FILE_BASIC_INFO, &mut info, 40)
        })?;
        let [created, _accessed, written, changed, _] = info;
        // FAT keeps no change time.
        io::Result::Ok((
            Duration::from_nanos(
                changed.max(written).saturating_sub(TICKS_BEFORE_1970).saturating_mul(100),
            ),
            created,
        ))
    };
    ask().unwrap_or_else(|_| (clock::now(), 0))
}

pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    insist(to, || fs::rename(from, to))
}

/// A file that was deleted while open keeps its folder from being empty until it is closed.
pub fn remove_dir(path: &Path) -> io::Result<()> {
    insist(path, || fs::remove_dir(path))
}

/// Removes a file or a link.
pub fn remove_file(path: &Path) -> io::Result<()> {
    let file = fs::symlink_metadata(path)?;
    let links_to_dir = file.file_type().is_symlink_dir();
    // It may have to be made writable first, and its other hard links must not stay so.
    let read_only = file.permissions().readonly().then(|| open_itself(path, FILE_WRITE_ATTRIBUTES));
    insist(path, || if links_to_dir { fs::remove_dir(path) } else { fs::remove_file(path) })?;
    if let Some(Ok(removed)) = read_only {
        let _ = removed.set_permissions(file.permissions());
    }
    Ok(())
}

/// A read-only file cannot be replaced, nor one that a virus scanner or a reader holds for a
/// moment.
fn insist(target: &Path, attempt: impl Fn() -> io::Result<()>) -> io::Result<()> {
    let before = fs::symlink_metadata(target).map(|file| mode(&file));
    // Many tries in about a second: a reader that keeps coming back leaves only short gaps.
    for pause in 0..50 {
        match attempt() {
            Err(error)
                if matches!(
                    error.raw_os_error(),
                    Some(ERROR_ACCESS_DENIED | ERROR_SHARING_VIOLATION | ERROR_DIR_NOT_EMPTY)
                ) =>
            {
                let _ = set_mode(target, 0o644);
                thread::sleep(Duration::from_millis(pause));
            }
            done => return done,
        }
    }
    attempt().inspect_err(|_| _ = before.map(|mode| set_mode(target, mode)))
}
