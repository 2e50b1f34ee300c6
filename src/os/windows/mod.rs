//! Windows. The declarations are those of `<windows.h>`.

mod attributes;
mod bell;
mod console;
mod files;
mod links;
mod pipe;
mod resolve;
mod shell;
mod sync;
mod tree;

pub use bell::{listen, ring};
pub use console::{
    catch_ctrl_c, catch_ctrl_c as catch_interrupts, enable_escape_codes, terminal_columns,
    was_interrupted,
};
pub use files::*;
pub use links::{copy_link, symlink};
pub use resolve::{plain, resolve};
pub use shell::*;
pub use tree::{Tree, become_supervisor, end_marked, spawn_detached};
pub use {
    attributes::{inherit_owner, is_placeholder, keep_attributes},
    pipe::has_input,
    sync::{flush, flush_all, flush_dir, write_out, write_out_dir},
};

use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle, RawHandle};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, io};

pub const IGNORES_CASE: bool = true;
pub const HOME_VARIABLE: &str = "USERPROFILE";
const INFINITE: u32 = u32::MAX;
/// Windows 11 24H2.
const FIRST_BUILD_WITH_SANDBOX: u32 = 26_100;

#[link(name = "kernel32")]
unsafe extern "system" {
    fn WaitForSingleObject(handle: RawHandle, milliseconds: u32) -> u32;
}

#[link(name = "ntdll")]
unsafe extern "system" {
    fn RtlGetVersion(info: *mut [u32; 69]) -> i32;
}

fn owned(handle: HandleOrNull) -> io::Result<OwnedHandle> {
    handle.try_into().map_err(|_| io::Error::last_os_error())
}

fn check(succeeded: i32) -> io::Result<()> {
    if succeeded == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// Blocks until the handle is signalled. Returns false if it cannot be waited for.
fn wait_for(handle: &OwnedHandle) -> bool {
    // SAFETY: the handle is open for as long as it is borrowed.
    unsafe { WaitForSingleObject(handle.as_raw_handle(), INFINITE) == 0 }
}

pub fn own_command() -> io::Result<Command> {
    env::current_exe().map(Command::new)
}

pub fn sandbox_works() -> bool {
    // `OSVERSIONINFOW`: its size, two version numbers, the build, and 65 words that we skip.
    let mut info = [0; 69];
    info[0] = size_of_val(&info) as u32;
    // SAFETY: the buffer is as large as it says.
    unsafe { RtlGetVersion(&mut info) == 0 && info[3] >= FIRST_BUILD_WITH_SANDBOX }
}

/// Whether this program is only a stand-in that opens a dialog. That is for macOS.
pub fn is_stub(_program: &str) -> bool {
    false
}

/// The names that a program called `name` may have, best first.
pub fn program_names(name: &str) -> Vec<String> {
    PROGRAM_ENDINGS.map(|ending| format!("{name}.{ending}")).into()
}

/// The folders outside `PATH` where installers put programs.
pub fn install_dirs(home: &Path, name: &str) -> Vec<PathBuf> {
    let local = env::var_os("LOCALAPPDATA").map(PathBuf::from).filter(|dir| dir.is_absolute());
    vec![
        local.unwrap_or_else(|| home.join(r"AppData\Local")).join(name).join("bin"),
        home.join(r".local\bin"),
    ]
}

/// Windows has no supported way to read another process's environment.
pub fn parent_variable_names() -> Vec<String> {
    Vec::new()
}
