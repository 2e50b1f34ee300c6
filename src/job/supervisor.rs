//! Watching one of a job's processes: the time limit, cancellation, and the end of its whole tree.

use super::Job;
use crate::agy::install::prepare_environment;
use crate::agy::verdict::Stop;
use crate::config::JOB_MARKER;
use crate::os::{self, Tree};
use crate::util::lock;
use crate::workspace::copy::Variables;
use std::io;
use std::process::Command;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

const TICK: Duration = Duration::from_millis(500);
const GRACE: Duration = Duration::from_secs(2);
/// How long agy may stay after its result, and the shorter grace that follows.
const LINGER: Duration = Duration::from_millis(1250);

pub enum Signal {
    Bell,
    Exited,
    GaveResult,
    MustStop(Stop),
    /// One of its output streams has been read to the end.
    Drained,
    /// Whether the reader of its output is held up by the queue's lock.
    HeldUp(bool),
}

pub struct Supervisor {
    job: Job,
    signals: Receiver<Signal>,
    sender: Arc<Mutex<Sender<Signal>>>,
    deadline: Option<Instant>,
    has_bell: bool,
    /// What differs in the environment of an isolated job's processes.
    pub variables: Variables,
}

pub struct Exit {
    pub code: Option<i32>,
    pub stop: Option<Stop>,
}

impl Supervisor {
    pub fn new(job: &Job) -> Supervisor {
        let (sender, signals) = mpsc::channel();
        let sender = Arc::new(Mutex::new(sender));
        let current = Arc::clone(&sender);
        // Where the file system has no bell, the tick finds the same news a little later.
        let rung = move || _ = lock(&current).send(Signal::Bell);
        let has_bell = os::listen(&job.file("bell"), rung).is_ok();
        Supervisor {
            job: job.clone(),
            signals,
            sender,
            deadline: None,
            has_bell,
            variables: Variables::new(),
        }
    }

    /// Sleeps until the bell rings, at most this long. Returns whether it is sure that nobody rang.
    pub fn doze(&self, longest: Duration) -> bool {
        self.signals.recv_timeout(longest).is_err() && self.has_bell
    }

    pub fn start_clock(&mut self, limit: Duration) {
        self.deadline = Instant::now().checked_add(limit);
    }

    pub fn time_left(&self) -> Duration {
        self.deadline
            .map_or(Duration::MAX, |deadline| deadline.saturating_duration_since(Instant::now()))
    }

    /// Why the job must go no further, if it must not.
    pub fn must_stop(&self) -> Option<Stop> {
        self.told_to_stop().or(self.time_left().is_zero().then_some(Stop::TimeLimit))
    }

    fn told_to_stop(&self) -> Option<Stop> {
        if self.job.is_cancelled() {
            Some(Stop::Cancelled)
        } else {
            os::was_interrupted().then_some(Stop::Signalled)
        }
    }

    /// Starts a process of the job. Signals about earlier ones can no longer arrive.
    pub fn spawn(&mut self, command: &mut Command) -> io::Result<(Tree, Sender<Signal>)> {
        let (sender, signals) = mpsc::channel();
        (*lock(&self.sender), self.signals) = (sender.clone(), signals);
        for (name, value) in &self.variables {
            // A secret that is withheld stays so.
            if command.get_envs().all(|(set, _)| set != name) {
                command.env(name, value);
            }
        }
        prepare_environment(command, &self.job.config);
        let tree = Tree::spawn_marked(
            command.env(JOB_MARKER, self.job.id.to_string()),
            &self.job.marker(),
        )?;
        let exit = sender.clone();
        tree.on_exit(move || _ = exit.send(Signal::Exited))?;
        Ok((tree, sender))
    }

    /// Returns once the tree is gone and its `streams` are read. It waits for the process, never
    /// for the end of its output, which a grandchild may hold open.
    pub fn watch(&self, mut tree: Tree, streams: usize) -> io::Result<Exit> {
        let mut seen = Seen { streams, held_up: false, exited: false, result_at: None, stop: None };
        while !seen.exited && seen.stop.is_none() {
            let left =
                seen.result_at.map_or(self.time_left(), |at| LINGER.saturating_sub(at.elapsed()));
            if let Some(stop) = self.told_to_stop() {
                seen.stop = Some(stop);
            } else if let Ok(signal) = self.signals.recv_timeout(left.min(TICK)) {
                seen.add(signal);
            } else if left.is_zero() {
                seen.stop =
                    Some(if seen.result_at.is_some() { Stop::Lingered } else { Stop::TimeLimit });
            } else {
                tree.tend();
            }
        }
        if !seen.exited && tree.ask_to_stop() {
            let grace = if seen.stop == Some(Stop::Lingered) { LINGER } else { GRACE };
            self.await_exit(&mut seen, grace);
        }
        let status = tree.end()?;
        self.drain(&mut seen);
        Ok(Exit {
            code: status.code().filter(|_| seen.stop != Some(Stop::Lingered)),
            stop: seen.stop,
        })
    }

    /// A reader that is held up has output still to read, perhaps the answer, however long it takes.
    fn drain(&self, seen: &mut Seen) {
        while seen.streams > 0 {
            match self.signals.recv_timeout(os::DRAIN) {
                Ok(signal) => seen.add(signal),
                Err(_) if seen.held_up => {}
                Err(_) => break,
            }
        }
    }

    fn await_exit(&self, seen: &mut Seen, longest: Duration) {
        let start = Instant::now();
        while !seen.exited
            && let Ok(signal) = self.signals.recv_timeout(longest.saturating_sub(start.elapsed()))
        {
            seen.add(signal);
        }
    }
}

struct Seen {
    streams: usize,
    held_up: bool,
    exited: bool,
    result_at: Option<Instant>,
    stop: Option<Stop>,
}

impl Seen {
    fn add(&mut self, signal: Signal) {
        match signal {
            Signal::Bell => {}
            Signal::HeldUp(held_up) => self.held_up = held_up,
            Signal::Exited => self.exited = true,
            Signal::GaveResult => self.result_at = Some(Instant::now()),
            Signal::MustStop(stop) => _ = self.stop.get_or_insert(stop),
            Signal::Drained => self.streams = self.streams.saturating_sub(1),
        }
    }
}
