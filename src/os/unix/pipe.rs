//! Asking a pipe whether it can be read.

use super::system::PollCount;
use std::ffi::{c_int, c_short};
use std::io;
use std::os::fd::AsRawFd;
use std::process::ChildStdout;
use std::time::{Duration, Instant};

const POLLIN: c_short = 0x1;

/// `struct pollfd`
#[repr(C)]
struct Watch {
    file: c_int,
    wanted: c_short,
    happened: c_short,
}

unsafe extern "C" {
    fn poll(watches: *mut Watch, count: PollCount, milliseconds: c_int) -> c_int;
}

/// Whether a read would not block, waiting at most `wait` for that. An error gives true, so that
/// the read reports it.
pub fn has_input(pipe: &ChildStdout, wait: Duration) -> bool {
    let start = Instant::now();
    let mut watch = Watch { file: pipe.as_raw_fd(), wanted: POLLIN, happened: 0 };
    loop {
        let left = wait.saturating_sub(start.elapsed()).as_micros().div_ceil(1000);
        // SAFETY: the count is that of the watches.
        match unsafe { poll(&mut watch, 1, left.try_into().unwrap_or(c_int::MAX)) } {
            ..0 if io::Error::last_os_error().kind() == io::ErrorKind::Interrupted => {}
            ready => return ready != 0,
        }
    }
}
