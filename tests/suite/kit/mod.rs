//! What a test needs: a private machine ([`World`]), a client of the real binary ([`Server`]),
//! replies that check themselves ([`Reply`]), and what agy was given ([`Process`]).

mod cli;
mod dice;
#[path = "../../stand_in/disk.rs"]
mod disk;
#[path = "../../stand_in/format.rs"]
mod format;
#[cfg(windows)]
mod job_object;
pub mod os;
mod process;
mod project;
mod reply;
mod server;
mod store;
#[cfg(unix)]
mod terminal;
mod tree;
mod turns;
mod world;

use std::fs::File;
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant, SystemTime};

pub use cli::Printed;
pub use dice::Dice;
pub use format::Entry;
#[cfg(windows)]
pub use job_object::JobObject;
pub use process::Process;
pub use project::{by_command, edit_in, git_step, lines_with, repository};
pub use reply::Reply;
pub use serde_json::{Value, json};
pub use server::{LEGACY, MODERN, Server};
pub use store::{STORE, conversation_id, log_line};
#[cfg(unix)]
pub use terminal::Terminal;
pub use tree::{Node, Tree};
pub use world::{BINARY, World, install_agy};

/// How long anything may take before a test gives up on it. It is no measure of speed.
/// Starting a process is some hundred times slower under Wine.
const PATIENCE: Duration = Duration::from_secs(if cfg!(windows) { 240 } else { 60 });

/// The arguments of a run whose prompt makes the stand-in play these steps:
/// `task!([["say", "Hello."]], "read_only": true)`.
macro_rules! task {
    ($steps:tt $(, $($options:tt)*)?) => {
        json!({"prompt": script(json!($steps)), $($($options)*)?})
    };
}

/// The arguments of a run that simply answers "Done.": `plain!("model": "x")`.
macro_rules! plain {
    ($($options:tt)*) => {
        json!({"prompt": "Do it.", $($options)*})
    };
}

pub fn script(steps: Value) -> String {
    format!("<script>{steps}</script>")
}

pub fn setup() -> (World, Server) {
    setup_with(&[])
}

/// The variables reach the server, and through it the stand-in.
pub fn setup_with(variables: &[(&str, &str)]) -> (World, Server) {
    let world = World::new();
    let server = world.server_with(variables);
    (world, server)
}

/// The value, as soon as there is one.
#[track_caller]
pub fn eventually<T>(what: &str, look: impl FnMut() -> Option<T>) -> T {
    let Some(value) = poll(look) else { panic!("gave up waiting for {what}") };
    value
}

fn poll<T>(mut look: impl FnMut() -> Option<T>) -> Option<T> {
    let deadline = Instant::now() + PATIENCE;
    loop {
        match look() {
            None if Instant::now() < deadline => thread::sleep(Duration::from_millis(5)),
            value => return value,
        }
    }
}

/// Makes a file look this many days old.
pub fn backdate(path: impl AsRef<Path>, days: u64) {
    // Windows needs write access for this; on Unix it would make a program "busy".
    let file = File::options().read(true).write(cfg!(windows)).open(path).unwrap();
    file.set_modified(SystemTime::now() - Duration::from_secs(days * 24 * 60 * 60)).unwrap();
}

/// The strings of an array; none if it is absent.
pub fn strings(array: &Value) -> Vec<&str> {
    array.as_array().into_iter().flatten().filter_map(Value::as_str).collect()
}

/// One string field of each object in an array.
pub fn column<'a>(array: &'a Value, field: &str) -> Vec<&'a str> {
    array.as_array().into_iter().flatten().filter_map(|row| row[field].as_str()).collect()
}
