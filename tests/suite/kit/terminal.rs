//! A command on a pseudo-terminal. It has no size, which the binary takes for 80 columns.

use std::ffi::{CStr, c_char};
use std::fs::File;
use std::io::Read;
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use super::{Printed, eventually, os};

const SIG_DFL: usize = 0;
const O_NOCTTY: i32 = if cfg!(target_os = "linux") { 0o400 } else { 0x20000 };

unsafe extern "C" {
    safe fn grantpt(master: i32) -> i32;
    safe fn unlockpt(master: i32) -> i32;
    fn ptsname(master: i32) -> *const c_char;
    safe fn signal(number: i32, action: usize) -> usize;
}

pub struct Terminal {
    child: Child,
    screen: Arc<Mutex<Vec<u8>>>,
    reader: JoinHandle<()>,
}

impl Terminal {
    /// The command is taken, because it holds the terminal open.
    pub fn spawn(mut command: Command, words: &[&str]) -> Self {
        let (mut master, slave) = pair();
        let end = || slave.try_clone().unwrap();
        // Tests that a script runs in the background inherit an ignored Ctrl-C.
        let heed_ctrl_c = || {
            signal(os::SIGINT, SIG_DFL);
            Ok(())
        };
        // SAFETY: between fork and exec, it only makes a system call.
        unsafe { command.pre_exec(heed_ctrl_c) };
        let child = command.args(words).stdin(end()).stdout(end()).stderr(end()).spawn().unwrap();
        let screen = Arc::new(Mutex::new(Vec::new()));
        let shared = Arc::clone(&screen);
        let reader = thread::spawn(move || {
            let mut piece = [0; 4096];
            while let Ok(length @ 1..) = master.read(&mut piece) {
                shared.lock().unwrap().extend(&piece[..length]);
            }
        });
        Self { child, screen, reader }
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&self.screen.lock().unwrap()).replace("\r\n", "\n")
    }

    #[track_caller]
    pub fn await_text(&self, text: &str) -> &Self {
        eventually(text, || self.text().contains(text).then_some(self))
    }

    pub fn press_ctrl_c(&self) {
        os::interrupt_group(self.child.id());
    }

    /// Waits for the exit. All that was on the screen counts as stdout.
    pub fn finish(mut self) -> Printed {
        let code = eventually("the command's exit", || self.child.try_wait().unwrap()).code();
        eventually("the terminal to close", || self.reader.is_finished().then_some(()));
        Printed { code, out: self.text(), err: String::new() }
    }
}

/// Not `openpty`, whose descriptors would leak into the processes of other tests.
fn pair() -> (File, File) {
    static NAME_BUFFER: Mutex<()> = Mutex::new(());
    let open = |path: &str| {
        File::options().read(true).write(true).custom_flags(O_NOCTTY).open(path).unwrap()
    };
    let (master, _only_user) = (open("/dev/ptmx"), NAME_BUFFER.lock().unwrap());
    let descriptor = master.as_raw_fd();
    assert_eq!([grantpt(descriptor), unlockpt(descriptor)], [0, 0]);
    // SAFETY: an unlocked master has a name, and the lock keeps others from overwriting it.
    let name = unsafe { CStr::from_ptr(ptsname(descriptor)) };
    (master, open(name.to_str().unwrap()))
}
