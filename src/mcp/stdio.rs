//! The one thread that writes to stdout, behind a bounded channel.

use crate::util::spawn;
use serde_json::Value;
use std::io::{self, Write};
use std::sync::mpsc::{self, Receiver, SyncSender};

const BACKLOG: usize = 256;

/// A client that stops reading holds up those who send, and never grows a queue.
#[derive(Clone)]
pub struct Output(SyncSender<String>);

impl Output {
    /// The receiver disconnects once every `Output` is dropped and all that they sent is written.
    pub fn start() -> io::Result<(Output, Receiver<()>)> {
        let (sender, lines) = mpsc::sync_channel::<String>(BACKLOG);
        let (writing, written) = mpsc::channel();
        spawn("writer", move || {
            let mut stdout = io::stdout().lock();
            if lines.iter().try_for_each(|line| stdout.write_all(line.as_bytes())).is_err() {
                // Nobody can hear us any more, and the jobs do not need us.
                std::process::exit(0);
            }
            drop(writing);
        })?;
        Ok((Output(sender), written))
    }

    /// For a message that may be dropped rather than wait for a client that is not reading.
    pub fn offer(&self, message: &Value) {
        let _ = self.0.try_send(format!("{message}\n"));
    }

    pub fn send(&self, message: &Value) {
        let _ = self.0.send(format!("{message}\n"));
    }
}
