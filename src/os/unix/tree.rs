//! A child process together with everything that it starts.

use super::family::Family;
use super::system::{self, WNOWAIT};
use crate::util::spawn;
use std::ffi::c_int;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus};
use std::time::Duration;

pub const SIGKILL: c_int = 9;
pub const SIGTERM: c_int = 15;
const P_PID: c_int = 1;
const WEXITED: c_int = 4;
const CLD_STOPPED: c_int = 5;

/// `siginfo_t`, which starts alike on both systems and has at most 128 bytes.
#[repr(C)]
#[derive(Default)]
struct ChildInfo {
    _signal_and_errno: [c_int; 2],
    code: c_int,
    _rest: [u64; 14],
}

unsafe extern "C" {
    safe fn kill(pid: i32, signal: c_int) -> c_int;
    safe fn setsid() -> i32;
    fn waitid(kind: c_int, id: u32, info: *mut ChildInfo, options: c_int) -> c_int;
}

/// Returns whether the signal was sent.
pub fn signal(pid: i32, signal: c_int) -> bool {
    kill(pid, signal) == 0
}

/// Blocks until the child has exited, and leaves it unreaped. macOS also returns for one that was
/// merely stopped, and that or an interruption gives true.
fn has_only_stopped(pid: u32) -> bool {
    let mut info = ChildInfo::default();
    // SAFETY: `info` is at least as large as `siginfo_t`.
    match unsafe { waitid(P_PID, pid, &mut info, WEXITED | WNOWAIT) } {
        0 => info.code == CLD_STOPPED,
        _ => io::Error::last_os_error().kind() == io::ErrorKind::Interrupted,
    }
}

/// Starts a process that is to outlive us. It must call `become_supervisor` first.
pub fn spawn_detached(command: &mut Command) -> io::Result<Child> {
    command.spawn()
}

/// Leaves the session of whoever started us, and takes charge of our descendants.
pub fn become_supervisor() {
    setsid();
    system::adopt_orphans();
}

/// Ends what is left of a tree whose supervisor died. `marker` is a `NAME=value` of its
/// environment.
pub fn end_marked(marker: &str) {
    Family::new(marker).end();
}

/// The child stays unreaped until `end`, so its pid cannot be reused while we may signal it.
pub struct Tree {
    pub child: Child,
    /// Only a supervisor's trees are followed into other sessions.
    family: Option<Family>,
    status: Option<ExitStatus>,
}

impl Tree {
    /// Starts the command in a session of its own, where it has no terminal to open.
    pub fn spawn(command: &mut Command) -> io::Result<Tree> {
        let prepare = || {
            setsid();
            system::stop_with_parent();
            Ok(())
        };
        // SAFETY: between fork and exec, `prepare` only makes system calls.
        let child = unsafe { command.pre_exec(prepare) }.spawn()?;
        Ok(Tree { child, family: None, status: None })
    }

    /// For a supervisor, which runs one such tree at a time, and no other child while it tends or
    /// ends it.
    pub fn spawn_marked(command: &mut Command, marker: &str) -> io::Result<Tree> {
        let mut tree = Tree::spawn(command)?;
        tree.family = Some(Family::new(marker).led_by(tree.child.id() as i32));
        Ok(tree)
    }

    /// Calls `exited` on another thread as soon as the child has exited.
    pub fn on_exit(&self, exited: impl FnOnce() + Send + 'static) -> io::Result<()> {
        let pid = self.child.id();
        spawn("wait", move || {
            while has_only_stopped(pid) {
                std::thread::sleep(Duration::from_millis(100));
            }
            exited();
        })
    }

    /// To be called now and then while the child runs, and before it is stopped: unless orphans
    /// come to us, nothing leads to a process's children once it is gone.
    pub fn tend(&mut self) {
        if let Some(family) = &mut self.family
            && !system::reap_orphans(self.child.id() as i32)
        {
            family.look();
        }
    }

    /// Asks the child to stop. Returns whether it is worth waiting for.
    pub fn ask_to_stop(&mut self) -> bool {
        self.tend();
        self.status.is_none() && signal(self.child.id() as i32, SIGTERM)
    }

    /// Kills whatever still runs, and returns how the child ended.
    pub fn end(&mut self) -> io::Result<ExitStatus> {
        if let Some(status) = self.status {
            return Ok(status);
        }
        self.tend();
        signal(-(self.child.id() as i32), SIGKILL);
        let status = self.child.wait()?;
        self.status = Some(status);
        if let Some(family) = &mut self.family
            && !system::end_orphans()
        {
            family.end();
            // Reaps those that were our children.
            system::end_orphans();
        }
        Ok(status)
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        let _ = self.end();
    }
}
