//! Paths and permissions.

use crate::util::clock;
use std::ffi::{OsStr, c_int, c_long, c_ulong};
use std::fs::{self, DirBuilder, File, Metadata, OpenOptions, Permissions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use std::fs::{remove_dir, remove_file, rename};

pub fn private_file() -> OpenOptions {
    let mut options = File::options();
    options.mode(0o600);
    options
}

pub fn private_dir() -> DirBuilder {
    let mut builder = DirBuilder::new();
    builder.mode(0o700);
    builder
}

/// Whether a file of this name would be taken for a device. Only Windows has such names.
pub fn is_device_name(_name: &[u8]) -> bool {
    false
}

/// The one plain, absolute spelling of an existing path.
pub fn resolve(path: &Path) -> io::Result<PathBuf> {
    fs::canonicalize(path)
}

pub fn plain(path: PathBuf) -> PathBuf {
    path
}

/// Makes a link that will be renamed to `place`.
pub fn symlink(target: PathBuf, link: &Path, _place: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

/// Makes a link of the same kind as `original`. There is only one kind here.
pub fn copy_link(_original: &Path, target: PathBuf, link: &Path) -> io::Result<()> {
    symlink(target, link, link)
}

pub fn is_program(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

/// The path that `as_encoded_bytes` gave these bytes for.
pub fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

pub fn mode(file: &Metadata) -> u32 {
    file.mode() & 0o7777
}

pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, Permissions::from_mode(mode))
}

pub fn set_file_mode(file: &File, mode: u32) -> io::Result<()> {
    file.set_permissions(Permissions::from_mode(mode))
}

/// Whether another process holds a lock on part of a file, as one that has a database open does.
pub fn is_locked_by_another(path: &Path) -> bool {
    const F_TLOCK: c_int = 2;
    unsafe extern "C" {
        fn lockf(file: c_int, command: c_int, length: c_long) -> c_int;
    }
    let file = File::options().write(true).custom_flags(super::system::O_NONBLOCK).open(path);
    // SAFETY: the file is open, and closing it gives up the lock if we got it.
    file.is_ok_and(|file| unsafe { lockf(file.as_raw_fd(), F_TLOCK, 0) } != 0 && {
        let kind = io::Error::last_os_error().kind();
        matches!(kind, io::ErrorKind::WouldBlock | io::ErrorKind::PermissionDenied)
    })
}

/// The bytes that are free on the disk of a folder, and all its bytes.
pub fn disk_space(dir: &Path) -> Option<(u64, u64)> {
    use super::disk::BlockCount;
    /// `struct statvfs`, which starts alike on both systems and has at most 112 bytes.
    #[repr(C)]
    #[derive(Default)]
    struct Disk {
        _transfer_size: c_ulong,
        block_size: c_ulong,
        blocks: BlockCount,
        _free_for_root: BlockCount,
        free: BlockCount,
        _rest: [u64; 16],
    }
    unsafe extern "C" {
        fn fstatvfs(file: c_int, disk: *mut Disk) -> c_int;
    }
    let (dir, mut disk) = (File::open(dir).ok()?, Disk::default());
    // SAFETY: the folder is open, and `disk` is at least as large as the system's structure.
    let is_known = unsafe { fstatvfs(dir.as_raw_fd(), &mut disk) } == 0 && disk.blocks > 0;
    let bytes = |blocks: BlockCount| (u128::from(blocks) * u128::from(disk.block_size)) as u64;
    is_known.then(|| (bytes(disk.free), bytes(disk.blocks)))
}

/// A file's size, time and mode, and when it last changed.
pub fn glance(path: &Path) -> Option<([u64; 3], Duration)> {
    let file = path.symlink_metadata().ok()?;
    let marks = [file.len(), clock::modified(&file).as_nanos() as u64, mode(&file).into()];
    Some((marks, change_marks(|| path.into(), &file).0))
}

/// It differs for a folder that was removed and made again.
pub fn folder_identity(path: &Path) -> io::Result<String> {
    let folder = path.symlink_metadata()?;
    // A new folder often gets the number of one that was just removed.
    Ok(format!("{} {:?}", folder.ino(), folder.created().map(clock::since_epoch).ok()))
}

/// When the file last changed in any way, by a clock that programs cannot set, and which file it
/// is.
pub fn change_marks(_path: impl FnOnce() -> PathBuf, file: &Metadata) -> (Duration, u64) {
    (
        Duration::from_secs(file.ctime().max(0) as u64)
            + Duration::from_nanos(file.ctime_nsec() as u64),
        file.ino(),
    )
}
