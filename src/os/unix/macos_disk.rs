//! macOS: syncs, extended attributes, access lists and file flags.
//!
//! The declarations and constants are those of `<unistd.h>`, `<sys/xattr.h>`, `<sys/acl.h>` and
//! `<sys/stat.h>`.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::fs::{File, Metadata};
use std::io;
use std::os::fd::AsRawFd;
use std::os::macos::fs::MetadataExt;

pub type BlockCount = u32;
pub const ENOTSUP: c_int = 45;
/// `write_out` is cheap however many files there are.
pub const MOST_SINGLE_SYNCS: Option<usize> = None;
/// No program may set these.
pub const SET_BY_SYSTEM: [&CStr; 2] = [c"com.apple.provenance", c"com.apple.macl"];
const SYNC_VOLUME_FULLSYNC: c_int = 0x1;
const SYNC_VOLUME_WAIT: c_int = 0x2;
const XATTR_NOFOLLOW: c_int = 0x1;
const ACL_TYPE_EXTENDED: c_int = 0x100;
const UF_NODUMP: u32 = 0x1;
const UF_HIDDEN: u32 = 0x8000;
const SF_DATALESS: u32 = 0x4000_0000;

unsafe extern "C" {
    safe fn fsync(file: c_int) -> c_int;
    safe fn fsync_volume_np(file: c_int, flags: c_int) -> c_int;
    safe fn fchflags(file: c_int, flags: u32) -> c_int;
    fn listxattr(path: *const c_char, list: *mut u8, size: usize, options: c_int) -> isize;
    fn getxattr(
        path: *const c_char,
        name: *const c_char,
        value: *mut u8,
        size: usize,
        position: u32,
        options: c_int,
    ) -> isize;
    fn fsetxattr(
        file: c_int,
        name: *const c_char,
        value: *const u8,
        size: usize,
        position: u32,
        options: c_int,
    ) -> c_int;
    fn acl_get_link_np(path: *const c_char, kind: c_int) -> *mut c_void;
    fn acl_set_fd_np(file: c_int, list: *mut c_void, kind: c_int) -> c_int;
    fn acl_free(list: *mut c_void) -> c_int;
}

/// The cheap sync. The file is durable after the next `flush` on its device.
pub fn write_out(file: &File) -> io::Result<()> {
    while fsync(file.as_raw_fd()) != 0 {
        let error = io::Error::last_os_error();
        if error.kind() != io::ErrorKind::Interrupted {
            return Err(error);
        }
    }
    Ok(())
}

/// The full sync. This file is durable, and so is each earlier `write_out` on its device.
pub fn flush(file: &File) -> io::Result<()> {
    // This is `F_FULLFSYNC`. Shares, exFAT and FUSE lack it, each with an error of its own.
    file.sync_all().or_else(|_| write_out(file))
}

pub fn flush_device(file: &File) -> io::Result<()> {
    match fsync_volume_np(file.as_raw_fd(), SYNC_VOLUME_FULLSYNC | SYNC_VOLUME_WAIT) {
        0 => Ok(()),
        code @ 1.. => Err(io::Error::from_raw_os_error(code)),
        _ => Err(io::Error::last_os_error()),
    }
}

/// Only a null buffer asks for the size.
fn or_null(buffer: &mut [u8]) -> *mut u8 {
    if buffer.is_empty() { std::ptr::null_mut() } else { buffer.as_mut_ptr() }
}

pub fn list_attributes(path: &CStr, list: &mut [u8]) -> isize {
    // SAFETY: the path is a C string, and the size is that of the buffer.
    unsafe { listxattr(path.as_ptr(), or_null(list), list.len(), XATTR_NOFOLLOW) }
}

pub fn get_attribute(path: &CStr, name: &CStr, value: &mut [u8]) -> isize {
    // SAFETY: the path and the name are C strings, and the size is that of the buffer.
    unsafe {
        getxattr(path.as_ptr(), name.as_ptr(), or_null(value), value.len(), 0, XATTR_NOFOLLOW)
    }
}

pub fn set_attribute(file: &File, name: &CStr, value: &[u8]) -> bool {
    // SAFETY: the name is a C string, and the size is that of the value.
    unsafe { fsetxattr(file.as_raw_fd(), name.as_ptr(), value.as_ptr(), value.len(), 0, 0) == 0 }
}

/// Returns words for what could not be copied.
pub fn copy_other_attributes(from: &CStr, metadata: &Metadata, to: &File) -> Vec<&'static str> {
    let mut lost = Vec::new();
    // The other flags say how the old bytes are stored, or forbid replacing the file at all.
    let flags = metadata.st_flags() & (UF_NODUMP | UF_HIDDEN);
    if flags != 0 && fchflags(to.as_raw_fd(), flags) != 0 {
        lost.push("file flags");
    }
    // SAFETY: the path is a C string. The list is null if there is none, and is freed once.
    unsafe {
        let list = acl_get_link_np(from.as_ptr(), ACL_TYPE_EXTENDED);
        if !list.is_null() {
            if acl_set_fd_np(to.as_raw_fd(), list, ACL_TYPE_EXTENDED) != 0 {
                lost.push("access list");
            }
            acl_free(list);
        }
    }
    lost
}

/// Whether reading this file or folder would download it from a cloud.
pub fn is_placeholder(file: &Metadata) -> bool {
    file.st_flags() & SF_DATALESS != 0
}
