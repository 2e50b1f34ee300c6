//! The terminal that we print to.

use super::system::TIOCGWINSZ;
use std::ffi::{c_int, c_ulong};

unsafe extern "C" {
    fn ioctl(file: c_int, request: c_ulong, ...) -> c_int;
}

pub fn terminal_columns(stderr: bool) -> Option<usize> {
    let mut size = [0_u16; 4];
    // SAFETY: `winsize` is four shorts: rows, columns and two sizes in pixels.
    (unsafe { ioctl(if stderr { 2 } else { 1 }, TIOCGWINSZ, size.as_mut_ptr()) } == 0)
        .then_some(size[1].into())
}

pub fn enable_escape_codes(_stderr: bool) -> bool {
    true
}
