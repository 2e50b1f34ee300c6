//! All that the kit does differently on each system.

pub use imp::*;

/// Fails if the process ever held more memory than this. Only Linux tells.
#[track_caller]
pub fn assert_peak_memory_below(pid: u32, megabytes: u64) {
    if cfg!(target_os = "linux") {
        let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
        let peak = status.split("VmHWM:").nth(1).and_then(|rest| rest.split_whitespace().next());
        let kilobytes: u64 = peak.unwrap().parse().unwrap();
        assert!(kilobytes < megabytes * 1024, "process {pid} grew to {kilobytes} kB");
    }
}

#[cfg(unix)]
mod imp {
    use std::os::unix::process::CommandExt;
    use std::path::{Path, PathBuf};
    use std::process::Command;

    pub const INSTALL_FOLDER: &str = ".local/bin";
    pub const SIGINT: i32 = 2;
    const SIGKILL: i32 = 9;
    const SIGTERM: i32 = 15;
    #[cfg(target_os = "linux")]
    const PR_SET_CHILD_SUBREAPER: i32 = 36;

    unsafe extern "C" {
        #[link_name = "kill"]
        safe fn signal(pid: i32, number: i32) -> i32;
        #[cfg(target_os = "linux")]
        fn prctl(option: i32, ...) -> i32;
    }

    /// A system call of Linux.
    #[cfg(target_os = "linux")]
    #[derive(Clone, Copy)]
    pub struct Call {
        /// On x86-64 and on aarch64.
        numbers: [u32; 2],
        /// Its first argument, if that matters.
        first: Option<u32>,
    }

    #[cfg(target_os = "linux")]
    impl Call {
        pub const PRCTL: Call = Call { numbers: [157, 167], first: None };
        pub const BECOME_SUBREAPER: Call =
            Call { first: Some(PR_SET_CHILD_SUBREAPER as u32), ..Call::PRCTL };
    }

    pub fn prepare(command: &mut Command, _home: &Path) {
        command.env("PATH", "/usr/bin:/bin").process_group(0);
    }

    pub fn mode(file: &std::fs::Metadata) -> u32 {
        std::os::unix::fs::MetadataExt::mode(file) & 0o7777
    }

    /// Makes file permissions hold for the process even if it is root's. Only Linux can.
    pub fn obey_permissions(command: &mut Command) -> &mut Command {
        #[cfg(target_os = "linux")]
        {
            use std::ffi::c_ulong;
            const PR_CAPBSET_DROP: i32 = 24;
            const OVERRIDES: [c_ulong; 2] = [1, 2];
            // SAFETY: plain system calls. They fail for anyone but root, who alone needs them.
            unsafe {
                command.pre_exec(|| {
                    for capability in OVERRIDES {
                        prctl(PR_CAPBSET_DROP, capability);
                    }
                    Ok(())
                });
            }
        }
        command
    }

    /// Makes a system call fail with `errno` in the process and all that it starts. With 0 the
    /// call does nothing, and seems to succeed.
    #[cfg(target_os = "linux")]
    pub fn refuse(command: &mut Command, call: Call, errno: u32) -> &mut Command {
        /// `struct sock_filter`: an operation, where to jump if true and if false, and an operand.
        #[repr(C)]
        struct Instruction(u16, u8, u8, u32);
        /// `struct sock_fprog`
        #[repr(C)]
        struct Program(u16, *const Instruction);
        const LOAD: u16 = 0x20;
        const JUMP_IF_EQUAL: u16 = 0x15;
        const RETURN: u16 = 0x06;
        const FAIL: u32 = 0x0005_0000;
        const ALLOW: u32 = 0x7fff_0000;
        const PR_SET_SECCOMP: i32 = 22;
        const PR_SET_NO_NEW_PRIVS: i32 = 38;
        const FILTER_MODE: usize = 2;
        let number = call.numbers[usize::from(cfg!(target_arch = "aarch64"))];
        let filter = [
            Instruction(LOAD, 0, 0, 0),
            Instruction(JUMP_IF_EQUAL, 0, 3, number),
            Instruction(LOAD, 0, 0, 16),
            Instruction(JUMP_IF_EQUAL, 0, call.first.is_some().into(), call.first.unwrap_or(0)),
            Instruction(RETURN, 0, 0, FAIL | errno),
            Instruction(RETURN, 0, 0, ALLOW),
        ];
        // SAFETY: plain system calls, and `program` describes `filter`.
        unsafe {
            command.pre_exec(move || {
                let program = Program(filter.len() as u16, filter.as_ptr());
                prctl(PR_SET_NO_NEW_PRIVS, 1_usize, 0_usize, 0_usize, 0_usize);
                match prctl(PR_SET_SECCOMP, FILTER_MODE, &raw const program) {
                    0 => Ok(()),
                    _ => Err(std::io::Error::last_os_error()),
                }
            })
        }
    }

    /// Makes the process inherit the orphans among its descendants, as a desktop's systemd does.
    #[cfg(target_os = "linux")]
    pub fn adopt_orphans(command: &mut Command) -> &mut Command {
        // SAFETY: a plain system call.
        unsafe {
            command.pre_exec(|| {
                prctl(PR_SET_CHILD_SUBREAPER, 1_usize);
                Ok(())
            })
        }
    }

    pub fn real_path(path: &Path) -> PathBuf {
        path.canonicalize().unwrap()
    }

    /// In another process: a fork of ours could inherit the open file and make it "busy".
    pub fn copy_program(from: &Path, to: &Path) {
        assert!(Command::new("cp").args([from, to]).status().unwrap().success());
    }

    /// What a terminal does on Ctrl-C.
    pub fn interrupt_group(pid: u32) {
        signal(-(pid as i32), SIGINT);
    }

    /// The process stands still, holding its locks, until it is killed.
    pub fn suspend(pid: u32) {
        signal(pid as i32, if cfg!(target_os = "linux") { 19 } else { 17 });
    }

    pub fn terminate(pid: u32) {
        signal(pid as i32, SIGTERM);
    }

    pub fn kill(pid: u32) {
        signal(pid as i32, SIGKILL);
    }

    pub fn kill_group(pid: u32) {
        signal(-(pid as i32), SIGKILL);
    }
}

#[cfg(windows)]
mod imp {
    use std::path::{Path, PathBuf};
    use std::process::Command;

    pub const INSTALL_FOLDER: &str = r"AppData\Local\agy\bin";

    pub fn prepare(command: &mut Command, home: &Path) {
        let system = std::env::var("SystemRoot").unwrap();
        let ours = std::env::var_os("PATH").unwrap_or_default();
        let git = std::env::split_paths(&ours).find(|folder| folder.join("git.exe").exists());
        let path = [Path::new(&system).join("System32")].into_iter().chain(git);
        command.env("PATH", std::env::join_paths(path).unwrap()).env("SystemRoot", system);
        command.env("LOCALAPPDATA", home.join(r"AppData\Local"));
    }

    pub fn mode(file: &std::fs::Metadata) -> u32 {
        file.permissions().readonly().into()
    }

    pub fn real_path(path: &Path) -> PathBuf {
        path.canonicalize().unwrap().to_str().unwrap().trim_start_matches(r"\\?\").into()
    }

    pub fn copy_program(from: &Path, to: &Path) {
        std::fs::copy(from, to).unwrap();
    }

    pub fn kill(pid: u32) {
        Command::new("taskkill").args(["/F", "/PID", &pid.to_string()]).output().unwrap();
    }

    pub fn kill_group(pid: u32) {
        kill(pid);
    }
}
