//! All that differs between systems.

pub use imp::*;

#[cfg(unix)]
mod imp {
    use std::os::unix::process::parent_id;
    use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

    use serde_json::{Value, json};

    pub const HOME: &str = "HOME";
    const SIGTERM: i32 = 15;
    const SIG_IGN: usize = 1;
    static TERMINATED: AtomicBool = AtomicBool::new(false);

    unsafe extern "C" {
        fn signal(number: i32, handler: usize) -> usize;
        safe fn setsid() -> i32;
        safe fn getsid(pid: i32) -> i32;
    }

    extern "C" fn note_sigterm(_: i32) {
        TERMINATED.store(true, SeqCst);
    }

    pub fn catch_sigterm() {
        // SAFETY: the handler only stores to an atomic.
        unsafe { signal(SIGTERM, note_sigterm as extern "C" fn(i32) as usize) };
    }

    pub fn ignore_sigterm() {
        // SAFETY: this installs no code.
        unsafe { signal(SIGTERM, SIG_IGN) };
    }

    pub fn terminated() -> bool {
        TERMINATED.load(SeqCst)
    }

    pub fn leave_session() {
        setsid();
    }

    pub fn surroundings() -> Value {
        let stream = |number: u8| std::fs::read_link(format!("/proc/self/fd/{number}")).ok();
        let streams: Vec<_> =
            (0..64).filter_map(stream).map(|path| path.display().to_string()).collect();
        let terminal = std::fs::File::open("/dev/tty").is_ok();
        json!({"parent": parent_id(), "session": getsid(0), "terminal": terminal, "streams": streams})
    }
}

#[cfg(windows)]
mod imp {
    pub const HOME: &str = "USERPROFILE";

    pub fn catch_sigterm() {}

    pub fn ignore_sigterm() {}

    pub fn terminated() -> bool {
        false
    }

    pub fn leave_session() {}

    #[link(name = "kernel32")]
    unsafe extern "system" {
        safe fn GetConsoleWindow() -> usize;
        fn GetConsoleProcessList(pids: *mut u32, room: u32) -> u32;
    }

    pub fn surroundings() -> serde_json::Value {
        let mut pids = [0; 256];
        // SAFETY: the room is that of the buffer.
        let count = unsafe { GetConsoleProcessList(pids.as_mut_ptr(), pids.len() as u32) };
        serde_json::json!({"window": GetConsoleWindow() != 0, "console": pids.get(..count as usize)})
    }
}
