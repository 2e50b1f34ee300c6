//! A child process together with everything that it starts, in a Job Object.

use super::shell::{check_folder, needs_cmd};
use super::{check, owned, wait_for};
use crate::util::spawn;
use std::ffi::c_void;
use std::os::windows::io::{AsHandle, AsRawHandle, HandleOrNull, OwnedHandle, RawHandle};
use std::os::windows::process::CommandExt;
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};
use std::{io, ptr, thread};

const CREATE_SUSPENDED: u32 = 0x4;
const DETACHED_PROCESS: u32 = 0x8;
const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
const CREATE_BREAKAWAY_FROM_JOB: u32 = 0x0100_0000;
const CREATE_NO_WINDOW: u32 = 0x0800_0000;
const HANDLE_FLAG_INHERIT: u32 = 1;
const JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE: u32 = 0x2000;
const BASIC_ACCOUNTING_INFORMATION: i32 = 1;
const EXTENDED_LIMIT_INFORMATION: i32 = 9;
/// A process stuck in a driver cannot be killed, and must not hold us for ever.
const PATIENCE: Duration = Duration::from_secs(2);

/// `JOBOBJECT_EXTENDED_LIMIT_INFORMATION` on 64 bits, with the fields that we skip run together.
#[repr(C)]
#[derive(Default)]
struct Limits {
    _times: [u64; 2],
    flags: u32,
    _rest: [usize; 15],
}

/// `JOBOBJECT_BASIC_ACCOUNTING_INFORMATION`, likewise.
#[repr(C)]
#[derive(Default)]
struct Accounting {
    _times: [u64; 4],
    _faults_and_total: [u32; 2],
    active_processes: u32,
    _terminated: u32,
}

const _: () = assert!(size_of::<Limits>() == 144 && size_of::<Accounting>() == 48);

#[link(name = "kernel32")]
unsafe extern "system" {
    fn CreateJobObjectW(security: *const c_void, name: *const u16) -> HandleOrNull;
    fn SetInformationJobObject(job: RawHandle, class: i32, info: *const Limits, size: u32) -> i32;
    fn QueryInformationJobObject(
        job: RawHandle,
        class: i32,
        info: *mut Accounting,
        size: u32,
        written: *mut u32,
    ) -> i32;
    fn AssignProcessToJobObject(job: RawHandle, process: RawHandle) -> i32;
    fn TerminateJobObject(job: RawHandle, code: u32) -> i32;
    fn SetHandleInformation(handle: RawHandle, mask: u32, flags: u32) -> i32;
}

#[link(name = "ntdll")]
unsafe extern "system" {
    fn NtResumeProcess(process: RawHandle) -> i32;
}

/// A child inherits these whatever its own streams are, and would keep the client's pipes open.
fn keep_our_streams() {
    for stream in
        [io::stdin().as_raw_handle(), io::stdout().as_raw_handle(), io::stderr().as_raw_handle()]
    {
        // SAFETY: a handle that is not valid only makes the call fail.
        unsafe { SetHandleInformation(stream, HANDLE_FLAG_INHERIT, 0) };
    }
}

/// Starts a process that is to outlive us, as far as the client's own Job Object lets it.
pub fn spawn_detached(command: &mut Command) -> io::Result<Child> {
    keep_our_streams();
    let detached = DETACHED_PROCESS | CREATE_NEW_PROCESS_GROUP;
    command
        .creation_flags(detached | CREATE_BREAKAWAY_FROM_JOB)
        .spawn()
        .or_else(|_| command.creation_flags(detached).spawn())
}

pub fn become_supervisor() {}

/// A supervisor's death closes its Job Object, which has ended the tree already.
pub fn end_marked(_marker: &str) {}

/// Refused here, with its cause, since not every system refuses it rather than cut it.
fn check_length(command: &Command) -> io::Result<()> {
    let limit = if needs_cmd(command) { 8_000 } else { 32_000 };
    let words = [command.get_program()].into_iter().chain(command.get_args());
    let length: usize =
        words.map(|word| word.to_string_lossy().encode_utf16().count() + " \"\"".len()).sum();
    if length > limit {
        Err(io::Error::other(format!(
            "its command line has {length} characters, and Windows allows {limit}"
        )))
    } else {
        Ok(())
    }
}

pub struct Tree {
    pub child: Child,
    job: OwnedHandle,
}

impl Tree {
    /// Starts the command with a hidden console. It is held until it is in the job, so nothing
    /// escapes.
    pub fn spawn(command: &mut Command) -> io::Result<Tree> {
        check_folder(command)?;
        check_length(command)?;
        keep_our_streams();
        let limits = Limits { flags: JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE, ..Limits::default() };
        // SAFETY: null means no name and the default security; the size is that of `limits`.
        let job = unsafe {
            let job = owned(CreateJobObjectW(ptr::null(), ptr::null()))?;
            check(SetInformationJobObject(
                job.as_raw_handle(),
                EXTENDED_LIMIT_INFORMATION,
                &limits,
                size_of::<Limits>() as u32,
            ))?;
            job
        };
        let child = command
            .creation_flags(CREATE_SUSPENDED | CREATE_NO_WINDOW | CREATE_NEW_PROCESS_GROUP)
            .spawn()?;
        let tree = Tree { child, job };
        // SAFETY: both handles are open for as long as `tree` lives.
        let resumed = unsafe {
            check(AssignProcessToJobObject(tree.job.as_raw_handle(), tree.child.as_raw_handle()))?;
            NtResumeProcess(tree.child.as_raw_handle())
        };
        if resumed < 0 {
            Err(io::Error::other(format!("it could not be resumed (status {resumed:#x})")))
        } else {
            Ok(tree)
        }
    }

    pub fn spawn_marked(command: &mut Command, _marker: &str) -> io::Result<Tree> {
        Tree::spawn(command)
    }

    /// Calls `exited` on another thread as soon as the child has exited.
    pub fn on_exit(&self, exited: impl FnOnce() + Send + 'static) -> io::Result<()> {
        let process = self.child.as_handle().try_clone_to_owned()?;
        spawn("wait", move || {
            wait_for(&process);
            exited();
        })
    }

    pub fn tend(&mut self) {}

    /// There is no gentle way to stop a process on another console, so nothing is worth waiting
    /// for.
    pub fn ask_to_stop(&mut self) -> bool {
        false
    }

    /// Kills whatever still runs, and returns how the child ended.
    pub fn end(&mut self) -> io::Result<ExitStatus> {
        // SAFETY: the handle is open.
        unsafe { TerminateJobObject(self.job.as_raw_handle(), 1) };
        // It is outside the job if it could not be put there.
        let _ = self.child.kill();
        let (status, began) = (self.child.wait()?, Instant::now());
        // A job is not signalled when it empties.
        while self.has_processes() && began.elapsed() < PATIENCE {
            thread::sleep(Duration::from_millis(1));
        }
        Ok(status)
    }

    fn has_processes(&self) -> bool {
        let (mut info, size) = (Accounting::default(), size_of::<Accounting>() as u32);
        // SAFETY: the handle is open, and the size is that of `info`.
        unsafe {
            QueryInformationJobObject(
                self.job.as_raw_handle(),
                BASIC_ACCOUNTING_INFORMATION,
                &mut info,
                size,
                ptr::null_mut(),
            )
        };
        info.active_processes > 0
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        let _ = self.end();
    }
}
