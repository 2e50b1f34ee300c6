//! Finding the processes of one job in the process table, wherever they have moved.

use super::system::{describe, environment, pids};
use super::tree::{SIGKILL, signal};
use std::collections::HashSet;
use std::time::{Duration, Instant};

/// A process stuck in the kernel cannot be killed, and must not hold us for ever.
const PATIENCE: Duration = Duration::from_secs(2);

/// A process that has not exited.
#[derive(Clone, Copy)]
pub struct Process {
    pub pid: i32,
    pub parent: i32,
    pub session: i32,
    /// Tells this process from a later one with the same pid.
    pub started: u64,
}

impl Process {
    fn identity(&self) -> (i32, u64) {
        (self.pid, self.started)
    }
}

/// The processes that carry a marker in their environment, their descendants and session mates.
pub struct Family {
    marker: Vec<u8>,
    known: HashSet<(i32, u64)>,
    /// Those that were seen without the marker, whose environment need not be read again.
    strangers: HashSet<(i32, u64)>,
}

impl Family {
    pub fn new(marker: &str) -> Family {
        Family { marker: marker.into(), known: HashSet::new(), strangers: HashSet::new() }
    }

    /// Counts this process in, even if its environment cannot be read.
    pub fn with(mut self, pid: i32) -> Family {
        self.known.extend(describe(pid).map(|process| process.identity()));
        self
    }

    /// Looks for members, and remembers them in case they lose their parent or their marker.
    pub fn look(&mut self) -> Vec<Process> {
        let own = describe(std::process::id() as i32);
        // Our own session is spared: a job's first process starts a new one.
        let outside = |process: &Process| own.is_none_or(|own| own.session != process.session);
        let table = pids().into_iter().filter_map(describe).filter(outside);
        let marked =
            |pid| environment(pid).split(|&byte| byte == 0).any(|entry| entry == self.marker);
        let belongs = |process: &Process| {
            self.known.contains(&process.identity())
                || (!self.strangers.contains(&process.identity()) && marked(process.pid))
        };
        let (mut members, mut others): (Vec<_>, Vec<_>) = table.partition(belongs);
        let mut next = 0;
        while let Some(&member) = members.get(next) {
            members.extend(others.extract_if(.., |other| {
                other.parent == member.pid || other.session == member.session
            }));
            next += 1;
        }
        self.known = members.iter().map(Process::identity).collect();
        self.strangers = others.iter().map(Process::identity).collect();
        members
    }

    /// Kills members until none is left, since one may start another meanwhile.
    pub fn end(&mut self) {
        // One that was seen in the middle of an exec showed no environment.
        self.strangers.clear();
        let deadline = Instant::now() + PATIENCE;
        loop {
            let members = self.look();
            if members.is_empty() || Instant::now() > deadline {
                return;
            }
            for member in members {
                if describe(member.pid).is_some_and(|now| now.started == member.started) {
                    signal(member.pid, SIGKILL);
                }
            }
            // They are not our children, so there is nothing to block on.
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}
