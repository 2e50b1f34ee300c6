//! Running a short-lived program to its end, within a time limit.

use super::{Tree, receive_until};
use crate::util::spawn;
use std::io::{self, Read};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

/// How long the rest of an ended tree's output may take. It is at its end at once, unless the
/// machine is starved or a process that we cannot kill holds the pipe.
pub const DRAIN: Duration = Duration::from_secs(20);
const MAX_OUTPUT: usize = 256 << 20;

pub struct Captured {
    /// None if a signal, the time limit or a stop ended it, or if its output is not whole.
    pub code: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

impl Captured {
    /// Both streams, as text.
    pub fn text(&self) -> String {
        format!(
            "{}\n{}",
            String::from_utf8_lossy(&self.stdout),
            String::from_utf8_lossy(&self.stderr)
        )
    }
}

/// The program gets no terminal and no input, and its children end with it. `sweep` is the moment
/// to end any that left its session.
pub fn capture(
    command: &mut Command,
    limit: Duration,
    sweep: impl FnOnce(),
) -> io::Result<Captured> {
    run(command, limit, &|| false, sweep)
}

/// As `capture`, but the program is also ended once `stopped` says so.
pub fn capture_until(
    command: &mut Command,
    limit: Duration,
    stopped: &dyn Fn() -> bool,
) -> io::Result<Captured> {
    run(command, limit, stopped, || ())
}

fn run(
    command: &mut Command,
    limit: Duration,
    stopped: &dyn Fn() -> bool,
    sweep: impl FnOnce(),
) -> io::Result<Captured> {
    let mut tree =
        Tree::spawn(command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()))?;
    let streams = [collect(tree.child.stdout.take())?, collect(tree.child.stderr.take())?];
    let (exit, exited) = mpsc::channel();
    tree.on_exit(move || _ = exit.send(()))?;
    let in_time = receive_until(&exited, limit, stopped).is_some();
    let status = tree.end()?;
    sweep();
    let [stdout, stderr] = streams.map(|stream| stream.recv_timeout(DRAIN).ok());
    let whole = in_time && stdout.as_ref().is_some_and(|stdout| stdout.len() < MAX_OUTPUT);
    Ok(Captured {
        code: status.code().filter(|_| whole),
        stdout: stdout.unwrap_or_default(),
        stderr: stderr.unwrap_or_default(),
    })
}

/// The receiver gets all of the stream, or nothing.
fn collect(pipe: Option<impl Read + Send + 'static>) -> io::Result<mpsc::Receiver<Vec<u8>>> {
    let mut pipe = pipe.ok_or(io::ErrorKind::BrokenPipe)?.take(MAX_OUTPUT as u64);
    let (sender, collected) = mpsc::channel();
    spawn("capture", move || {
        let mut bytes = Vec::new();
        let _ = pipe.read_to_end(&mut bytes).map(|_| sender.send(bytes));
    })?;
    Ok(collected)
}
