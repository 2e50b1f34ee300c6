//! What Linux and macOS share. `system` and `disk` are the little that differs between them.

mod attributes;
mod bell;
#[cfg_attr(target_os = "linux", path = "linux_disk.rs")]
#[cfg_attr(target_os = "macos", path = "macos_disk.rs")]
mod disk;
mod family;
mod files;
mod interrupts;
mod pipe;
mod shell;
mod sync;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
mod system;
mod terminal;
mod tree;

pub use bell::{listen, ring};
pub use files::*;
pub use interrupts::{catch_ctrl_c, catch_interrupts, was_interrupted};
pub use shell::*;
pub use system::{IGNORES_CASE, own_command, sandbox_works};
pub use terminal::{enable_escape_codes, terminal_columns};
pub use tree::{Tree, become_supervisor, end_marked, spawn_detached};
pub use {
    attributes::{inherit_owner, keep_attributes},
    disk::{flush, is_placeholder, write_out},
    pipe::has_input,
    sync::{flush_all, flush_dir, write_out_dir},
    system::is_stub,
};

pub const HOME_VARIABLE: &str = "HOME";

/// The names that a program called `name` may have, best first.
pub fn program_names(name: &str) -> Vec<String> {
    vec![name.into()]
}

/// The folders outside `PATH` where installers put programs.
pub fn install_dirs(home: &std::path::Path, _name: &str) -> Vec<std::path::PathBuf> {
    let shared = ["/usr/local/bin", "/opt/homebrew/bin", "/home/linuxbrew/.linuxbrew/bin"];
    [home.join(".local/bin")].into_iter().chain(shared.map(Into::into)).collect()
}

/// The names, never the values, of the variables that the process which started us began with.
pub fn parent_variable_names() -> Vec<String> {
    let environment = system::environment(std::os::unix::process::parent_id() as i32);
    let name = |entry: &[u8]| {
        Some(
            str::from_utf8(entry)
                .ok()?
                .split_once('=')
                .filter(|(_, value)| !value.is_empty())?
                .0
                .to_owned(),
        )
    };
    environment.split(|&byte| byte == 0).filter_map(name).collect()
}
