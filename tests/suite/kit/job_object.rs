//! The Job Object in which a client such as Codex keeps its servers. Dropping it is the client's exit.

use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle, RawHandle};

use super::Server;

const BREAKAWAY_OK: u32 = 0x800;
const KILL_ON_JOB_CLOSE: u32 = 0x2000;
const EXTENDED_LIMIT_INFORMATION: i32 = 9;
const PROCESS_TERMINATE_AND_SET_QUOTA: u32 = 0x101;

#[link(name = "kernel32")]
unsafe extern "system" {
    fn CreateJobObjectW(security: usize, name: usize) -> HandleOrNull;
    fn SetInformationJobObject(job: RawHandle, class: i32, info: *const u64, size: u32) -> i32;
    fn OpenProcess(access: u32, inherit: i32, pid: u32) -> HandleOrNull;
    fn AssignProcessToJobObject(job: RawHandle, process: RawHandle) -> i32;
}

pub struct JobObject {
    _handle: OwnedHandle,
}

impl JobObject {
    pub fn around(server: &Server, allows_breakaway: bool) -> Self {
        // `JOBOBJECT_EXTENDED_LIMIT_INFORMATION`, whose flags follow two times.
        let mut limits = [0_u64; 18];
        limits[2] = (KILL_ON_JOB_CLOSE | if allows_breakaway { BREAKAWAY_OK } else { 0 }).into();
        let size = size_of_val(&limits) as u32;
        // SAFETY: the handles are open while they are used, and the size is that of `limits`.
        unsafe {
            let job = OwnedHandle::try_from(CreateJobObjectW(0, 0)).unwrap();
            let process = OpenProcess(PROCESS_TERMINATE_AND_SET_QUOTA, 0, server.pid());
            let (raw, process) = (job.as_raw_handle(), OwnedHandle::try_from(process).unwrap());
            assert_ne!(
                SetInformationJobObject(raw, EXTENDED_LIMIT_INFORMATION, limits.as_ptr(), size),
                0
            );
            assert_ne!(AssignProcessToJobObject(raw, process.as_raw_handle()), 0);
            Self { _handle: job }
        }
    }
}
