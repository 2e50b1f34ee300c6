//! Turning Ctrl-C and a polite kill into a flag, so that the work can be ended in order.

use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, Ordering};

const SIGHUP: c_int = 1;
const SIGINT: c_int = 2;
static INTERRUPTED: AtomicBool = AtomicBool::new(false);

unsafe extern "C" {
    fn signal(number: c_int, handler: extern "C" fn(c_int)) -> usize;
}

fn catch(number: c_int) {
    extern "C" fn note(_: c_int) {
        INTERRUPTED.store(true, Ordering::Relaxed);
    }
    // SAFETY: the handler only stores to an atomic. Both systems restart interrupted calls.
    unsafe { signal(number, note) };
}

pub fn catch_ctrl_c() {
    catch(SIGINT);
}

pub fn catch_interrupts() {
    catch(SIGINT);
    catch(SIGHUP);
    catch(super::tree::SIGTERM);
}

pub fn was_interrupted() -> bool {
    INTERRUPTED.load(Ordering::Relaxed)
}
