//! Waking another process at once, through a FIFO. Unlike a signal, it needs no pid.

use super::system::{Mode, O_NONBLOCK};
use crate::util::spawn;
use std::ffi::{CString, c_char, c_int};
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

unsafe extern "C" {
    fn mkfifo(path: *const c_char, mode: Mode) -> c_int;
}

/// Calls `rung` whenever someone rings the bell at `path`, for the life of this process.
pub fn listen(path: &Path, rung: impl Fn() + Send + 'static) -> io::Result<()> {
    let name = CString::new(path.as_os_str().as_bytes())?;
    // SAFETY: `name` is a C string that outlives the call.
    if unsafe { mkfifo(name.as_ptr(), 0o600) } != 0 {
        return Err(io::Error::last_os_error());
    }
    // Open for writing too, the FIFO neither blocks here nor reports an end when a ringer leaves.
    let mut fifo = File::options().read(true).write(true).open(path)?;
    spawn("bell", move || {
        while let Ok(1..) = fifo.read(&mut [0; 64]) {
            rung();
        }
    })
}

/// Never blocks. Nothing happens if nobody listens.
pub fn ring(path: &Path) {
    if let Ok(mut fifo) = File::options().write(true).custom_flags(O_NONBLOCK).open(path) {
        let _ = fifo.write(b"!");
    }
}
