//! Waking another process at once, through a named event.

use super::{owned, wait_for};
use crate::util::{hash, spawn};
use std::ffi::c_void;
use std::os::windows::io::{AsRawHandle, HandleOrNull, RawHandle};
use std::path::Path;
use std::{io, ptr};

const EVENT_MODIFY_STATE: u32 = 2;

#[link(name = "kernel32")]
unsafe extern "system" {
    fn CreateEventW(
        security: *const c_void,
        manual_reset: i32,
        set: i32,
        name: *const u16,
    ) -> HandleOrNull;
    fn OpenEventW(access: u32, inherit: i32, name: *const u16) -> HandleOrNull;
    fn SetEvent(event: RawHandle) -> i32;
}

/// From the path's last two names only, since two servers may spell the rest differently.
fn event_name(path: &Path) -> Vec<u16> {
    let end = format!("{:?}", path.iter().rev().take(2).collect::<Vec<_>>());
    format!("Local\\{}-{:016x}\0", env!("CARGO_PKG_NAME"), hash(end.as_bytes()))
        .encode_utf16()
        .collect()
}

/// Calls `rung` whenever someone rings the bell at `path`, for the life of this process.
pub fn listen(path: &Path, rung: impl Fn() + Send + 'static) -> io::Result<()> {
    // SAFETY: the name ends with a NUL and outlives the call.
    let event = owned(unsafe { CreateEventW(ptr::null(), 0, 0, event_name(path).as_ptr()) })?;
    spawn("bell", move || {
        while wait_for(&event) {
            rung();
        }
    })
}

/// Never blocks. Nothing happens if nobody listens.
pub fn ring(path: &Path) {
    // SAFETY: the name ends with a NUL and outlives the call, and the event is open while it is
    // set.
    unsafe {
        if let Ok(event) = owned(OpenEventW(EVENT_MODIFY_STATE, 0, event_name(path).as_ptr())) {
            SetEvent(event.as_raw_handle());
        }
    }
}
