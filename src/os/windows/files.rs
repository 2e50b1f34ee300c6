//! Paths and permissions. Files are private through the profile folder's access list, and the only
//! mode that a file has is read-only or not.

use super::check;
use super::resolve::verbatim;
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
pub(super) const FILE_READ_ATTRIBUTES: u32 = 0x80;
const FILE_ATTRIBUTE_READONLY: u32 = 1;
const FILE_WRITE_ATTRIBUTES: u32 = 0x100;
const FILE_FLAG_BACKUP_SEMANTICS: u32 = 0x0200_0000;
const FILE_FLAG_OPEN_REPARSE_POINT: u32 = 0x0020_0000;
pub(super) const FILE_BASIC_INFO: i32 = 0;
/// From 1601 to 1970, in the 100 ns that file times count.
const TICKS_BEFORE_1970: u64 = 116_444_736_000_000_000;

#[link(name = "kernel32")]
unsafe extern "system" {
    fn GetFileInformationByHandleEx(file: RawHandle, class: i32, info: *mut u64, size: u32) -> i32;
    fn GetFileAttributesExW(path: *const u16, level: i32, info: *mut [u32; 9]) -> i32;
    fn GetDiskFreeSpaceExW(dir: *const u16, free: *mut u64, all: *mut u64, any: *mut u64) -> i32;
}

pub fn private_file() -> OpenOptions {
    File::options()
}

pub fn private_dir() -> DirBuilder {
    DirBuilder::new()
}

/// Whether a file of this name would be taken for a device, as `nul` and `Aux.txt` are.
pub fn is_device_name(name: &[u8]) -> bool {
    let name = String::from_utf8_lossy(name).to_ascii_uppercase();
    let stem = name.split(['.', ':']).next().unwrap_or_default().trim_end_matches(' ');
    match stem.strip_prefix("COM").or(stem.strip_prefix("LPT")) {
        Some(port) => port.parse().is_ok_and(|digit| matches!(digit, '1'..='9' | '¹' | '²' | '³')),
        None => ["CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$"].contains(&stem),
    }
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
    change_for(&fs::symlink_metadata(path)?, wanted)
        .map_or(Ok(()), |new| fs::set_permissions(path, new))
}

pub fn set_file_mode(file: &File, wanted: u32) -> io::Result<()> {
    change_for(&file.metadata()?, wanted).map_or(Ok(()), |new| file.set_permissions(new))
}

/// The permissions that give a file this mode, unless it has it already.
fn change_for(file: &Metadata, wanted: u32) -> Option<fs::Permissions> {
    let mut permissions = file.permissions();
    permissions.set_readonly(wanted & 0o200 == 0);
    (file.is_file() && permissions != file.permissions()).then_some(permissions)
}

/// One class of facts about a file, in a structure of at most `WORDS` words.
pub(super) fn information<const WORDS: usize>(file: &File, class: i32) -> io::Result<[u64; WORDS]> {
    let (mut info, size) = ([0; WORDS], 8 * WORDS as u32);
    // SAFETY: the size is that of the buffer.
    check(unsafe {
        GetFileInformationByHandleEx(file.as_raw_handle(), class, info.as_mut_ptr(), size)
    })?;
    Ok(info)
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
        let file = open_itself(&path(), FILE_READ_ATTRIBUTES)?;
        let [created, _accessed, written, changed, _] = information(&file, FILE_BASIC_INFO)?;
        // FAT keeps no change time.
        io::Result::Ok((since_1970(changed.max(written)), created))
    };
    ask().unwrap_or_else(|_| (clock::now(), 0))
}

/// It differs for a folder that was removed and made again, except on disks that number no files.
pub fn folder_identity(path: &Path) -> io::Result<String> {
    const FILE_ID_INFO: i32 = 18;
    let id = information::<3>(&open_itself(path, FILE_READ_ATTRIBUTES)?, FILE_ID_INFO);
    Ok(format!("{:?}", id.ok()))
}

/// Whether another process keeps a file from being replaced, as one that has a database open does.
pub fn is_locked_by_another(path: &Path) -> bool {
    const DELETE: u32 = 0x1_0000;
    open_itself(path, DELETE)
        .is_err_and(|error| error.raw_os_error() == Some(ERROR_SHARING_VIOLATION))
}

/// A file's size, time and mode, and when it last changed. It is not opened, which would keep other
/// programs from renaming its folder.
pub fn glance(path: &Path) -> Option<([u64; 3], Duration)> {
    let (path, mut info) = (verbatim(path)?, [0; 9]);
    // SAFETY: the path ends with a NUL, and `info` has the size of `WIN32_FILE_ATTRIBUTE_DATA`.
    check(unsafe { GetFileAttributesExW(path.as_ptr(), 0, &mut info) }).ok()?;
    let number = |high: usize, low: usize| u64::from(info[high]) << 32 | u64::from(info[low]);
    let (created, written, size) = (number(2, 1), number(6, 5), number(7, 8));
    let read_only = info[0] & FILE_ATTRIBUTE_READONLY;
    Some(([size, written, read_only.into()], since_1970(created.max(written))))
}

/// The bytes that are free on the disk of a folder, and all its bytes.
pub fn disk_space(dir: &Path) -> Option<(u64, u64)> {
    let (dir, [mut free, mut all, mut any]) = (verbatim(dir)?, [0; 3]);
    // SAFETY: the path ends with a NUL, and the call writes three numbers.
    check(unsafe { GetDiskFreeSpaceExW(dir.as_ptr(), &mut free, &mut all, &mut any) }).ok()?;
    Some((free, all))
}

fn since_1970(ticks: u64) -> Duration {
    Duration::from_nanos(ticks.saturating_sub(TICKS_BEFORE_1970).saturating_mul(100))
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
