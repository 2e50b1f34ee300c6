//! Running a short-lived program to its end, within a time limit.

use super::Tree;
use crate::util::{lock, spawn};
use std::io::{self, Read};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

/// How long output may still arrive after the program ended, should a stray child hold the pipe.
const DRAIN: Duration = Tree::drain_limit(Duration::from_millis(250));
const MAX_OUTPUT: usize = 256 << 20;

pub struct Captured {
    /// None if a signal or the time limit ended it.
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

/// The program gets no terminal and no input, and its children end with it.
pub fn capture(command: &mut Command, limit: Duration) -> io::Result<Captured> {
    let mut tree =
        Tree::spawn(command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()))?;
    let (reading, all_read) = mpsc::channel::<()>();
    let stdout = collect(tree.child.stdout.take(), reading.clone())?;
    let stderr = collect(tree.child.stderr.take(), reading)?;
    let (exit, exited) = mpsc::channel();
    tree.on_exit(move || _ = exit.send(()))?;
    let in_time = exited.recv_timeout(limit).is_ok();
    let status = tree.end()?;
    let _ = all_read.recv_timeout(DRAIN);
    let take = |stream: &Mutex<Vec<u8>>| std::mem::take(&mut *lock(stream));
    let (stdout, stderr) = (take(&stdout), take(&stderr));
    Ok(Captured {
        code: status.code().filter(|_| in_time && stdout.len() < MAX_OUTPUT),
        stdout,
        stderr,
    })
}

fn collect(
    pipe: Option<impl Read + Send + 'static>,
    reading: mpsc::Sender<()>,
) -> io::Result<Arc<Mutex<Vec<u8>>>> {
    let mut pipe = pipe.ok_or(io::ErrorKind::BrokenPipe)?.take(MAX_OUTPUT as u64);
    let collected = Arc::new(Mutex::new(Vec::new()));
    let shared = Arc::clone(&collected);
    spawn("capture", move || {
        let mut buffer = [0; 16 * 1024];
        while let Ok(read @ 1..) = pipe.read(&mut buffer) {
            lock(&shared).extend_from_slice(&buffer[..read]);
        }
        drop(reading);
    })?;
    Ok(collected)
}
