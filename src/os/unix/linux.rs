//! Linux: a subreaper inherits its orphans, and `/proc` describes the rest.

use super::family::Process;
use super::tree::{SIGKILL, SIGTERM, signal};
use std::ffi::{c_int, c_long, c_ulong};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::{fs, io, ptr};

pub type Mode = u32;
pub type PollCount = c_ulong;
pub const IGNORES_CASE: bool = false;
pub const HAS_SUBREAPERS: bool = true;
pub const O_NONBLOCK: c_int = 0o4000;
pub const WNOWAIT: c_int = 0x0100_0000;
pub const TIOCGWINSZ: c_ulong = 0x5413;
const WNOHANG: c_int = 1;
const PR_SET_PDEATHSIG: c_int = 1;
const PR_SET_NAME: c_int = 15;
const PR_SET_CHILD_SUBREAPER: c_int = 36;
const PR_GET_CHILD_SUBREAPER: c_int = 37;
const PF_EXITING: u32 = 0x4;
const SYS_CLOSE_RANGE: c_long = 436;
const CLONE_NEWNS: c_int = 0x0002_0000;
const CLONE_NEWUSER: c_int = 0x1000_0000;

unsafe extern "C" {
    fn prctl(option: c_int, ...) -> c_int;
    fn syscall(number: c_long, ...) -> c_long;
    fn waitpid(pid: i32, status: *mut c_int, options: c_int) -> i32;
    safe fn unshare(flags: c_int) -> c_int;
}

/// This very program, even if its file has been replaced since it started.
pub fn own_command() -> io::Result<Command> {
    let mut command = Command::new("/proc/self/exe");
    command.arg0(env!("CARGO_PKG_NAME"));
    Ok(command)
}

/// Whether a process may make the namespaces that a sandbox needs.
pub fn sandbox_works() -> bool {
    // Two calls: some systems allow the user namespace, but give no rights inside it.
    let enter = || match unshare(CLONE_NEWUSER) == 0 && unshare(CLONE_NEWNS) == 0 {
        true => Ok(()),
        false => Err(io::Error::last_os_error()),
    };
    own_command().is_ok_and(|mut probe| {
        probe.arg("--version").stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        // SAFETY: between fork and exec, `enter` only makes system calls.
        unsafe { probe.pre_exec(enter) }.status().is_ok()
    })
}

/// Whether this program is only a stand-in that offers to install the real one. Linux has none.
pub fn is_stub(_program: &str) -> bool {
    false
}

pub fn adopt_orphans() {
    // SAFETY: the name is a static C string and the rest are numbers. This runs first in the
    // process, so nothing owns the descriptors being closed: our parent leaked them.
    unsafe {
        prctl(PR_SET_CHILD_SUBREAPER, 1 as c_ulong);
        prctl(PR_SET_NAME, c"agy-mcp-runner".as_ptr());
        syscall(SYS_CLOSE_RANGE, 3 as c_ulong, c_ulong::from(u32::MAX), 0 as c_ulong);
    }
}

/// A child must not go on editing files once nobody enforces its limits.
pub fn stop_with_parent() {
    // SAFETY: the arguments are numbers.
    unsafe { prctl(PR_SET_PDEATHSIG, SIGTERM as c_ulong) };
}

fn reap(pid: i32, options: c_int) -> i32 {
    // SAFETY: a null status pointer is allowed.
    unsafe { waitpid(pid, ptr::null_mut(), options) }
}

/// Orphans go to the main thread. Some kernels lack this file; the marker sweep stands in.
fn children() -> Vec<i32> {
    let list = fs::read_to_string(format!("/proc/self/task/{}/children", std::process::id()));
    list.unwrap_or_default().split_whitespace().filter_map(|pid| pid.parse().ok()).collect()
}

/// An emulator or a seccomp filter may have refused `adopt_orphans`, or only feigned it.
fn is_subreaper() -> bool {
    let mut is_set: c_int = 0;
    // SAFETY: the call writes one `int`.
    unsafe { prctl(PR_GET_CHILD_SUBREAPER, &raw mut is_set) == 0 && is_set != 0 }
}

/// Reaps the adopted orphans that have exited. Returns false if orphans do not come to us.
pub fn reap_orphans(root: i32) -> bool {
    for orphan in children().into_iter().filter(|&pid| pid != root) {
        reap(orphan, WNOHANG);
    }
    is_subreaper()
}

/// Every descendant becomes our child in turn, and a child's pid is safe to signal until we reap
/// it. Returns whether that has ended them all.
pub fn end_orphans() -> bool {
    loop {
        match reap(-1, WNOHANG) {
            ..0 => return is_subreaper(),
            0 => {}
            _ => continue,
        }
        let killed: Vec<_> =
            children().into_iter().filter(|&child| signal(child, SIGKILL)).collect();
        if killed.is_empty() {
            return false;
        }
        for child in killed {
            reap(child, 0);
        }
    }
}

pub fn pids() -> Vec<i32> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

pub fn describe(pid: i32) -> Option<Process> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    // The program's name comes first, and may hold spaces and brackets.
    let fields: Vec<_> = stat.rsplit_once(')')?.1.split_whitespace().collect();
    let [state, parent, _group, session, terminal, _foreground, flags, ..] = fields[..] else {
        return None;
    };
    let started = fields.get(19)?.parse().ok()?;
    (state != "Z").then_some(Process {
        pid,
        parent: parent.parse().ok()?,
        session: session.parse().ok()?,
        started,
        has_terminal: terminal != "0",
        is_exiting: flags.parse::<u32>().ok()? & PF_EXITING != 0,
    })
}

/// NUL-separated `NAME=value` entries; empty for another user's process.
pub fn environment(pid: i32) -> Vec<u8> {
    fs::read(format!("/proc/{pid}/environ")).unwrap_or_default()
}
