//! Waiting for jobs from outside: a slow tick for progress, and a thread on each job's lock that
//! ends the wait the moment that its runner is done or dead.

use super::{Job, JobId};
use crate::util::lines::read_range;
use crate::util::{lock, spawn};
use std::collections::BTreeMap;
use std::fs::File;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

const TICK: Duration = Duration::from_millis(200);
const HEARTBEAT: Duration = Duration::from_secs(5);
/// A follower that falls further behind than this skips to the newest steps.
const MAX_BACKLOG: u64 = 64 << 10;

/// What can end a wait before its time.
#[derive(Clone, Copy, PartialEq)]
pub enum Wake {
    JobEnded,
    /// The caller no longer wants the work that it started.
    Abort,
    /// The caller only stops waiting.
    Detach,
}

pub struct Waiter {
    waker: Arc<Sender<Wake>>,
    wakes: Receiver<Wake>,
}

/// Each job that is being watched, and those who wait for it: one thread a job, however many waits.
static WATCHED: Mutex<BTreeMap<JobId, Vec<Weak<Sender<Wake>>>>> = Mutex::new(BTreeMap::new());

impl Waiter {
    pub fn new() -> Waiter {
        let (waker, wakes) = mpsc::channel();
        Waiter { waker: Arc::new(waker), wakes }
    }

    pub fn waker(&self) -> Sender<Wake> {
        Sender::clone(&self.waker)
    }

    /// Whether the caller has given up already, before any wait.
    pub fn is_aborted(&self) -> bool {
        let pending: Vec<_> = self.wakes.try_iter().collect();
        pending.iter().for_each(|&wake| _ = self.waker.send(wake));
        pending.contains(&Wake::Abort)
    }

    /// Waits until one of the jobs has ended, the time is up (None), or the caller leaves.
    pub fn wait(
        &self,
        jobs: &[Job],
        until: Option<Instant>,
        mut progress: Option<Progress>,
    ) -> Option<Wake> {
        let left =
            || until.map_or(Duration::MAX, |until| until.saturating_duration_since(Instant::now()));
        if !left().is_zero() {
            jobs.iter().for_each(|job| self.watch(job));
        }
        loop {
            let ended = jobs.iter().any(|job| !job.is_live());
            if let Some(progress) = &mut progress {
                progress.report();
            }
            if ended {
                return Some(Wake::JobEnded);
            }
            match self.wakes.recv_timeout(left().min(TICK)) {
                Ok(wake @ (Wake::Abort | Wake::Detach)) => return Some(wake),
                Err(_) if left().is_zero() => return None,
                _ => {}
            }
        }
    }

    fn watch(&self, job: &Job) {
        let mut watched = lock(&WATCHED);
        if !watched.contains_key(&job.id) {
            let (id, path) = (job.id, job.file("lock"));
            let watch = move || {
                let _ = File::open(path).map(|file| file.lock_shared());
                let waiters = lock(&WATCHED).remove(&id).unwrap_or_default();
                waiters
                    .iter()
                    .filter_map(Weak::upgrade)
                    .for_each(|waker| _ = waker.send(Wake::JobEnded));
            };
            // Without the thread, the tick still sees the end.
            if spawn("watch", watch).is_err() {
                return;
            }
        }
        let waiters = watched.entry(job.id).or_default();
        waiters.retain(|waker| waker.strong_count() > 0);
        waiters.push(Arc::downgrade(&self.waker));
    }
}

/// Passes on the steps of some jobs, and a heartbeat while there are none.
pub struct Progress<'a> {
    tell: &'a dyn Fn(&str),
    /// Each job, and how much of its progress file has been told.
    feeds: Vec<(&'a Job, u64)>,
    last_told: Option<Instant>,
}

impl<'a> Progress<'a> {
    pub fn new(jobs: &'a [Job], from_start: bool, tell: &'a dyn Fn(&str)) -> Progress<'a> {
        let told = |job: &Job| {
            if from_start {
                0
            } else {
                job.file("progress").metadata().map_or(0, |file| file.len())
            }
        };
        Progress { tell, feeds: jobs.iter().map(|job| (job, told(job))).collect(), last_told: None }
    }

    fn report(&mut self) {
        if self.last_told.is_none_or(|told| told.elapsed() >= HEARTBEAT) {
            (self.tell)(&self.heartbeat());
            self.last_told = Some(Instant::now());
        }
        let several = self.feeds.len() > 1;
        for (job, told) in &mut self.feeds {
            for step in new_steps(job, told).unwrap_or_default().lines() {
                (self.tell)(&if several { format!("{}: {step}", job.id) } else { step.into() });
                self.last_told = Some(Instant::now());
            }
        }
    }

    fn heartbeat(&self) -> String {
        let [(job, _)] = self.feeds[..] else {
            return format!("waiting for {} jobs", self.feeds.len());
        };
        let journal = job.journal();
        match journal.waiting_for.filter(|_| journal.started_millis.is_none()) {
            Some(what) => format!("job {} is queued, waiting for {what}", job.id),
            None => format!("job {} is running", job.id),
        }
    }
}

fn new_steps(job: &Job, told: &mut u64) -> Option<String> {
    let file = File::open(job.file("progress")).ok()?;
    let start = file.metadata().ok()?.len().saturating_sub(MAX_BACKLOG).max(*told);
    let bytes = read_range(&file, start, MAX_BACKLOG).ok()?;
    let is_end = |&byte: &u8| byte == b'\n';
    let first = if start == *told { 0 } else { bytes.iter().position(is_end)? + 1 };
    let end = bytes.iter().rposition(is_end)? + 1;
    *told = start + end as u64;
    Some(String::from_utf8_lossy(&bytes[first..end]).into_owned())
}
