//! Links. One to a folder is of another kind than one to a file, and only a junction, which leads
//! to a folder, can be made without Developer Mode or an administrator.

use super::check;
use super::files::open_itself;
use std::ffi::c_void;
use std::os::windows::ffi::OsStrExt;
use std::os::windows::fs::{FileTypeExt, symlink_dir, symlink_file};
use std::os::windows::io::{AsRawHandle, RawHandle};
use std::path::{self, Path, PathBuf};
use std::{fs, io, ptr};

const ERROR_PRIVILEGE_NOT_HELD: i32 = 1314;
const GENERIC_WRITE: u32 = 0x4000_0000;
const FSCTL_SET_REPARSE_POINT: u32 = 0x0009_00a4;
/// `IO_REPARSE_TAG_MOUNT_POINT`, low half first.
const JUNCTION_TAG: [u16; 2] = [0x0003, 0xa000];

#[link(name = "kernel32")]
unsafe extern "system" {
    fn DeviceIoControl(
        device: RawHandle,
        code: u32,
        input: *const u16,
        input_size: u32,
        output: *mut c_void,
        output_size: u32,
        written: *mut u32,
        overlapped: *mut c_void,
    ) -> i32;
}

/// Makes a link that will be renamed to `place`, of the kind that its target is now.
pub fn symlink(target: PathBuf, link: &Path, place: &Path) -> io::Result<()> {
    if place.with_file_name(&target).is_dir() {
        link_to_dir(&target, link, place)
    } else {
        symlink_file(target, link)
    }
}

/// Makes a link of the same kind as `original`, whether or not its target exists yet.
pub fn copy_link(original: &Path, target: PathBuf, link: &Path) -> io::Result<()> {
    if original.symlink_metadata().is_ok_and(|file| file.file_type().is_symlink_dir()) {
        link_to_dir(&target, link, link)
    } else {
        symlink(target, link, link)
    }
}

fn link_to_dir(target: &Path, link: &Path, place: &Path) -> io::Result<()> {
    match symlink_dir(target, link) {
        Err(error) if error.raw_os_error() == Some(ERROR_PRIVILEGE_NOT_HELD) => {
            let target = super::plain(path::absolute(place.with_file_name(target))?);
            fs::create_dir(link)?;
            make_junction(link, &target).inspect_err(|_| _ = fs::remove_dir(link))
        }
        made => made,
    }
}

fn make_junction(empty_dir: &Path, target: &Path) -> io::Result<()> {
    let shown: Vec<_> = target.as_os_str().encode_wide().collect();
    let real: Vec<_> = r"\??\".encode_utf16().chain(shown.iter().copied()).collect();
    let bytes = |words: usize| u16::try_from(2 * words).map_err(io::Error::other);
    // `REPARSE_DATA_BUFFER`: the tag, the size of the rest, a spare word, where each of the two
    // names starts and how long it is, then the names, each with a NUL.
    let names = [&real[..], &[0], &shown, &[0]].concat();
    let places = [0, bytes(real.len())?, bytes(real.len() + 1)?, bytes(shown.len())?];
    let size = bytes(places.len() + names.len())?;
    let buffer = [&JUNCTION_TAG[..], &[size, 0], &places, &names].concat();
    let dir = open_itself(empty_dir, GENERIC_WRITE)?;
    // SAFETY: the handle is open, the size is that of `buffer`, and the call has no output.
    check(unsafe {
        DeviceIoControl(
            dir.as_raw_handle(),
            FSCTL_SET_REPARSE_POINT,
            buffer.as_ptr(),
            size_of_val(&buffer[..]) as u32,
            ptr::null_mut(),
            0,
            &mut 0,
            ptr::null_mut(),
        )
    })
}
