//! macOS: no process adopts its orphans, so a job's family is followed through the process table.
//!
//! The declarations and constants are those of `<libproc.h>`, `<sys/proc_info.h>` and
//! `<sys/sysctl.h>`.

use super::family::Process;
use crate::os::{capture, is_program, path_from_bytes};
use std::ffi::{c_int, c_uint, c_ulong, c_void};
use std::process::Command;
use std::time::Duration;
use std::{fs, io, ptr};

pub type Mode = u16;
pub type PollCount = c_uint;
pub const IGNORES_CASE: bool = true;
pub const HAS_SUBREAPERS: bool = false;
pub const O_NONBLOCK: c_int = 0x4;
pub const WNOWAIT: c_int = 0x20;
pub const TIOCGWINSZ: c_ulong = 0x4008_7468;
const F_GETFD: c_int = 1;
const CTL_KERN: c_int = 1;
const KERN_PROCARGS2: c_int = 49;
const PROC_PIDTBSDINFO: c_int = 3;
const PROC_FLAG_INEXIT: u32 = 0x4;
const PROC_FLAG_CONTROLT: u32 = 0x80;
const SZOMB: u32 = 5;
/// The kernel's `PID_MAX`, and one.
const MOST_PIDS: usize = 100_000;

/// `struct proc_bsdinfo`, with the fields that we skip run together.
#[repr(C)]
#[derive(Default)]
struct BsdInfo {
    flags: u32,
    status: u32,
    _exit_status_and_pid: [u32; 2],
    parent: u32,
    _owners_names_and_terminal: [u32; 25],
    start_seconds: u64,
    start_microseconds: u64,
}

const _: () = assert!(size_of::<BsdInfo>() == 136);

unsafe extern "C" {
    fn proc_listallpids(buffer: *mut c_void, size: c_int) -> c_int;
    fn proc_pidinfo(
        pid: c_int,
        flavor: c_int,
        argument: u64,
        buffer: *mut c_void,
        size: c_int,
    ) -> c_int;
    fn sysctl(
        name: *mut c_int,
        length: c_uint,
        old: *mut c_void,
        old_size: *mut usize,
        new: *mut c_void,
        new_size: usize,
    ) -> c_int;
    fn fcntl(file: c_int, command: c_int, ...) -> c_int;
    fn close(file: c_int) -> c_int;
    safe fn getsid(pid: i32) -> i32;
}

pub fn own_command() -> io::Result<Command> {
    std::env::current_exe().map(Command::new)
}

pub fn sandbox_works() -> bool {
    true
}

/// Whether this program on `PATH` is only a stand-in, which opens a dialog that offers to install
/// the developer tools. Neither reading it nor asking `xcode-select` opens that.
pub fn is_stub(program: &str) -> bool {
    const LOOKS_FOR_TOOLS: &[u8] = b"libxcselect";
    let folders = std::env::var_os("PATH").unwrap_or_else(|| "/usr/bin:/bin".into());
    let mut places = std::env::split_paths(&folders).map(|dir| dir.join(program));
    let found = places.find(|path| is_program(path)).and_then(|path| path.canonicalize().ok());
    let forwards =
        |bytes: Vec<u8>| bytes.windows(LOOKS_FOR_TOOLS.len()).any(|part| part == LOOKS_FOR_TOOLS);
    found.is_some_and(|path| {
        path.starts_with("/usr/bin")
            && lacks_developer_tools()
            && fs::read(path).is_ok_and(forwards)
    })
}

fn lacks_developer_tools() -> bool {
    let mut ask = Command::new("/usr/bin/xcode-select");
    capture(ask.arg("--print-path"), Duration::from_secs(10), || ()).is_ok_and(|answer| {
        // The chosen folder is printed even after it was deleted.
        let folder = path_from_bytes(answer.stdout.trim_ascii_end());
        answer.code.is_some_and(|code| code != 0 || !folder.join("usr/bin").is_dir())
    })
}

/// Nothing can be adopted. But pipes are not made close-on-exec in one step here, so we may have
/// inherited one that our parent was making for another child, and would keep it open.
pub fn adopt_orphans() {
    let entries = fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let open: Vec<c_int> =
        entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    for file in open.into_iter().filter(|&file| file > 2) {
        // SAFETY: this runs first in the process, so nothing owns one that lacks close-on-exec.
        unsafe {
            if fcntl(file, F_GETFD) == 0 {
                close(file);
            }
        }
    }
}

pub fn stop_with_parent() {}

pub fn reap_orphans(_root: i32) -> bool {
    false
}

pub fn end_orphans() -> bool {
    false
}

pub fn pids() -> Vec<i32> {
    let mut pids = vec![0_i32; MOST_PIDS];
    // SAFETY: the size is that of the buffer, in bytes. The result counts pids.
    let count =
        unsafe { proc_listallpids(pids.as_mut_ptr().cast(), size_of_val(&pids[..]) as c_int) };
    pids.truncate(count.max(0) as usize);
    pids
}

pub fn describe(pid: i32) -> Option<Process> {
    let (mut info, size) = (BsdInfo::default(), size_of::<BsdInfo>() as c_int);
    // SAFETY: the size is that of the buffer.
    let filled = unsafe { proc_pidinfo(pid, PROC_PIDTBSDINFO, 0, (&raw mut info).cast(), size) };
    let (session, started) =
        (getsid(pid), info.start_seconds * 1_000_000 + info.start_microseconds);
    (filled == size && info.status != SZOMB && session > 0).then_some(Process {
        pid,
        parent: info.parent as i32,
        session,
        started,
        has_terminal: info.flags & PROC_FLAG_CONTROLT != 0,
        is_exiting: info.flags & PROC_FLAG_INEXIT != 0,
    })
}

/// NUL-separated `NAME=value` entries; empty for another user's process, or a protected one.
pub fn environment(pid: i32) -> Vec<u8> {
    let (mut name, mut size) = ([CTL_KERN, KERN_PROCARGS2, pid], 0);
    // SAFETY: with a null buffer the call only reports a size; otherwise `size` is the buffer's.
    let mut ask = |buffer: *mut u8, size: &mut usize| unsafe {
        sysctl(name.as_mut_ptr(), 3, buffer.cast(), size, ptr::null_mut(), 0) == 0
    };
    if !ask(ptr::null_mut(), &mut size) {
        return Vec::new();
    }
    // With no room to spare, some versions cut the start.
    size += 1024;
    let mut bytes = vec![0; size];
    let read = ask(bytes.as_mut_ptr(), &mut size);
    bytes.truncate(if read { size } else { 0 });
    after_arguments(&bytes).unwrap_or_default()
}

/// Skips the count of arguments, the program's path, padding and the arguments. Otherwise a `grep`
/// for a job's marker would count as part of that job.
fn after_arguments(bytes: &[u8]) -> Option<Vec<u8>> {
    let (count, rest) = bytes.split_first_chunk()?;
    let words = rest.split(|&byte| byte == 0).skip(1).skip_while(|word| word.is_empty());
    Some(words.skip(u32::from_ne_bytes(*count) as usize).collect::<Vec<_>>().join(&0))
}
