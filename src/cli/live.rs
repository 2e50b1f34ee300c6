//! While a command waits: its steps and the time on a terminal's stderr, and Ctrl-C.

use super::terminal::{Style, Terminal, inert};
use super::width::shorten;
use crate::os;
use crate::tools::Wake;
use crate::util::{lock, spawn};
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

const TICK: Duration = Duration::from_millis(50);
const CLEAR_LINE: &str = "\r\x1b[K";

pub struct Live(Arc<Mutex<Screen>>);

struct Screen {
    terminal: Terminal,
    began: Instant,
    last_heartbeat: String,
    /// The bottom line as it is drawn now.
    footer: String,
    ended: bool,
}

impl Live {
    /// Ctrl-C aborts the wait, which stops a job only if this command started it.
    pub fn start(waker: Sender<Wake>) -> Live {
        os::catch_ctrl_c();
        let screen = Screen {
            terminal: Terminal::stderr(),
            began: Instant::now(),
            last_heartbeat: String::new(),
            footer: String::new(),
            ended: false,
        };
        let screen = Arc::new(Mutex::new(screen));
        let (shared, mut waker) = (Arc::clone(&screen), Some(waker));
        let _ = spawn("live", move || {
            loop {
                thread::sleep(TICK);
                if let Some(waker) = waker.take_if(|_| os::was_interrupted()) {
                    let _ = waker.send(Wake::Abort);
                }
                lock(&shared).draw_footer(if waker.is_some() { "working" } else { "interrupted" });
            }
        });
        Live(screen)
    }

    /// Prints lines that stay, with the footer out of their way.
    pub fn above(&self, print: &dyn Fn()) {
        let mut screen = lock(&self.0);
        screen.clear_footer();
        print();
    }

    pub fn step(&self, step: &str) {
        let mut screen = lock(&self.0);
        let Some(columns) = screen.terminal.columns else { return };
        let is_heartbeat = step.starts_with("job ");
        if is_heartbeat {
            if screen.last_heartbeat == step {
                return;
            }
            screen.last_heartbeat = step.into();
        }
        screen.clear_footer();
        let line =
            shorten(&format!("{}  {}", screen.elapsed(), inert(step)), columns.saturating_sub(1));
        screen.terminal.line(&screen.terminal.paint(Style::Dim, &line));
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        let mut screen = lock(&self.0);
        screen.clear_footer();
        screen.ended = true;
    }
}

impl Screen {
    fn elapsed(&self) -> String {
        let seconds = self.began.elapsed().as_secs();
        format!("{:>2}:{:02}", seconds / 60, seconds % 60)
    }

    fn draw_footer(&mut self, state: &str) {
        let footer = format!("{}  {state}…", self.elapsed());
        if self.terminal.is_smart && !self.ended && footer != self.footer {
            self.terminal.write(&format!("{CLEAR_LINE}{footer}"));
            self.footer = footer;
        }
    }

    fn clear_footer(&mut self) {
        if !std::mem::take(&mut self.footer).is_empty() {
            self.terminal.write(CLEAR_LINE);
        }
    }
}
