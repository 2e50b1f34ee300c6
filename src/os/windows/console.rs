//! The console that we print to, and its Ctrl-C.

use std::io;
use std::os::windows::io::{AsRawHandle, RawHandle};
use std::sync::atomic::{AtomicBool, Ordering};

const CTRL_C_EVENT: u32 = 0;
const ENABLE_VIRTUAL_TERMINAL_PROCESSING: u32 = 4;
static INTERRUPTED: AtomicBool = AtomicBool::new(false);

#[link(name = "kernel32")]
unsafe extern "system" {
    safe fn SetConsoleCtrlHandler(handler: extern "system" fn(u32) -> i32, add: i32) -> i32;
    fn GetConsoleScreenBufferInfo(console: RawHandle, info: *mut [i16; 11]) -> i32;
    fn GetConsoleMode(console: RawHandle, mode: *mut u32) -> i32;
    fn SetConsoleMode(console: RawHandle, mode: u32) -> i32;
}

pub fn catch_ctrl_c() {
    extern "system" fn note(event: u32) -> i32 {
        INTERRUPTED.fetch_or(event == CTRL_C_EVENT, Ordering::Relaxed);
        (event == CTRL_C_EVENT).into()
    }
    SetConsoleCtrlHandler(note, 1);
}

pub fn was_interrupted() -> bool {
    INTERRUPTED.load(Ordering::Relaxed)
}

fn console(stderr: bool) -> RawHandle {
    if stderr { io::stderr().as_raw_handle() } else { io::stdout().as_raw_handle() }
}

pub fn terminal_columns(stderr: bool) -> Option<usize> {
    let mut info = [0; 11];
    // SAFETY: `CONSOLE_SCREEN_BUFFER_INFO` is eleven shorts.
    let known = unsafe { GetConsoleScreenBufferInfo(console(stderr), &mut info) } != 0;
    let [_, _, _, _, _, left, _, right, ..] = info.map(i32::from);
    usize::try_from(right - left + 1).ok().filter(|_| known)
}

pub fn enable_escape_codes(stderr: bool) -> bool {
    let mut mode = 0;
    // SAFETY: `mode` outlives the call, and a handle that is no console only makes it fail.
    unsafe {
        GetConsoleMode(console(stderr), &mut mode) != 0
            && SetConsoleMode(console(stderr), mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING) != 0
    }
}
