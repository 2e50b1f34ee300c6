//! Linux: syncs and extended attributes.

use std::ffi::{CStr, c_char, c_int};
use std::fs::{File, Metadata};
use std::io;
use std::os::fd::AsRawFd;

pub type BlockCount = std::ffi::c_ulong;
pub const ENOTSUP: c_int = 95;
/// `flush_device` also waits for other programs' data, so a few files are quicker one by one.
pub const MOST_SINGLE_SYNCS: Option<usize> = Some(8);
/// These vouch for the old bytes.
pub const SET_BY_SYSTEM: [&CStr; 2] = [c"security.ima", c"security.evm"];

unsafe extern "C" {
    safe fn syncfs(file: c_int) -> c_int;
    fn llistxattr(path: *const c_char, list: *mut u8, size: usize) -> isize;
    fn lgetxattr(path: *const c_char, name: *const c_char, value: *mut u8, size: usize) -> isize;
    fn fsetxattr(
        file: c_int,
        name: *const c_char,
        value: *const u8,
        size: usize,
        flags: c_int,
    ) -> c_int;
}

/// The cheap sync. The file is durable after the next `flush` on its device.
pub fn write_out(file: &File) -> io::Result<()> {
    file.sync_data()
}

/// The full sync. This file is durable, and so is each earlier `write_out` on its device.
pub fn flush(file: &File) -> io::Result<()> {
    file.sync_all()
}

pub fn flush_device(file: &File) -> io::Result<()> {
    if syncfs(file.as_raw_fd()) == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

pub fn list_attributes(path: &CStr, list: &mut [u8]) -> isize {
    // SAFETY: the path is a C string, and the size is that of the buffer.
    unsafe { llistxattr(path.as_ptr(), list.as_mut_ptr(), list.len()) }
}

pub fn get_attribute(path: &CStr, name: &CStr, value: &mut [u8]) -> isize {
    // SAFETY: the path and the name are C strings, and the size is that of the buffer.
    unsafe { lgetxattr(path.as_ptr(), name.as_ptr(), value.as_mut_ptr(), value.len()) }
}

pub fn set_attribute(file: &File, name: &CStr, value: &[u8]) -> bool {
    // SAFETY: the name is a C string, and the size is that of the value.
    unsafe { fsetxattr(file.as_raw_fd(), name.as_ptr(), value.as_ptr(), value.len(), 0) == 0 }
}

/// There are none: an access list is an extended attribute here.
pub fn copy_other_attributes(_from: &CStr, _metadata: &Metadata, _to: &File) -> Vec<&'static str> {
    Vec::new()
}

/// Whether reading this file or folder would download it from a cloud. Linux does not tell.
pub fn is_placeholder(_file: &Metadata) -> bool {
    false
}
