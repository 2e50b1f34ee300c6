//! Asking a pipe whether it can be read.

use std::os::windows::io::{AsRawHandle, RawHandle};
use std::process::ChildStdout;
use std::ptr::null_mut;
use std::time::{Duration, Instant};

#[link(name = "kernel32")]
unsafe extern "system" {
    fn PeekNamedPipe(
        pipe: RawHandle,
        buffer: *mut u8,
        size: u32,
        read: *mut u32,
        available: *mut u32,
        left_in_message: *mut u32,
    ) -> i32;
}

/// Whether a read would not block, waiting at most `wait` for that. An error gives true, so that
/// the read reports it.
pub fn has_input(pipe: &ChildStdout, wait: Duration) -> bool {
    let (start, mut available) = (Instant::now(), 0);
    loop {
        // SAFETY: the handle is open, and the outputs that we do not want may be null.
        let peeked = unsafe {
            PeekNamedPipe(
                pipe.as_raw_handle(),
                null_mut(),
                0,
                null_mut(),
                &mut available,
                null_mut(),
            )
        };
        let (ready, left) = (peeked == 0 || available > 0, wait.saturating_sub(start.elapsed()));
        if ready || left.is_zero() {
            return ready;
        }
        std::thread::sleep(left.min(Duration::from_millis(2)));
    }
}
