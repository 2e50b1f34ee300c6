//! Turning Ctrl-C and a polite kill into a flag, so that the work can be ended in order.

use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, Ordering};

const SIGINT: c_int = 2;
static INTERRUPTED: AtomicBool = AtomicBool::new(false);

unsafe extern "C" {
    fn signal(number: c_int, handler: extern "C" fn(c_int)) -> usize;
}

pub fn catch_interrupts() {
    extern "C" fn note(_: c_int) {
        INTERRUPTED.store(true, Ordering::Relaxed);
    }
    for number in [SIGINT, super::tree::SIGTERM] {
        // SAFETY: the handler only stores to an atomic. Both systems restart interrupted calls.
        unsafe { signal(number, note) };
    }
}

pub fn was_interrupted() -> bool {
    INTERRUPTED.load(Ordering::Relaxed)
}
