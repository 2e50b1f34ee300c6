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

    unsafe extern "C" {
        #[link_name = "kill"]
        safe fn signal(pid: i32, number: i32) -> i32;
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
            unsafe extern "C" {
                fn prctl(option: i32, ...) -> i32;
            }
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
