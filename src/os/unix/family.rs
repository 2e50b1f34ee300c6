//! Finding the processes of one job in the process table, wherever they have moved.
//!
//! The job's marker in an environment proves little. A launcher that was there before the job, such
//! as launchd, an editor or a build daemon, passes it on to programs that are the user's. So a
//! process is spared unless its parent and its session agree with its marker.

use super::system::{HAS_SUBREAPERS, describe, environment, pids};
use super::tree::{SIGKILL, signal};
use crate::util::sort_by;
use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};
use std::{io, iter};

/// A process stuck in the kernel cannot be killed, and must not hold us for ever.
const PATIENCE: Duration = Duration::from_secs(2);
const INIT: i32 = 1;
const MOST_ANCESTORS: usize = 256;

/// A process that has not exited.
#[derive(Clone, Copy)]
pub struct Process {
    pub pid: i32,
    pub parent: i32,
    pub session: i32,
    /// Tells this process from a later one with the same pid.
    pub started: u64,
    pub has_terminal: bool,
    /// It shows no environment any more, and its children are about to be orphans.
    pub is_exiting: bool,
}

type Identity = (i32, u64);

impl Process {
    fn identity(&self) -> Identity {
        (self.pid, self.started)
    }

    fn leads_session(&self) -> bool {
        self.pid == self.session
    }

    /// Whether the process that started it is gone, so that its parent says nothing about it.
    fn is_orphan(&self) -> bool {
        // Any of our ancestors may be a subreaper. But one that gave it a terminal started it.
        let may_be_adopted =
            || HAS_SUBREAPERS && !self.has_terminal && own_lineage().any(|pid| pid == self.parent);
        self.parent == INIT || is_gone(self.parent) || may_be_adopted()
    }
}

/// This process and its ancestors.
fn own_lineage() -> impl Iterator<Item = i32> {
    let parent = |&pid: &i32| describe(pid).map(|process| process.parent);
    iter::successors(Some(std::process::id() as i32), parent).take(MOST_ANCESTORS)
}

fn is_gone(pid: i32) -> bool {
    // Another user's process may be hidden from us, but it still refuses a signal.
    let is_hidden =
        || !signal(pid, 0) && io::Error::last_os_error().kind() == io::ErrorKind::PermissionDenied;
    pid > 0 && describe(pid).map_or_else(|| !is_hidden(), |process| process.is_exiting)
}

/// Every process that could be a job's. A job's first process starts a new session, so none is in
/// ours, nor in init's, which all apps share on macOS.
fn candidates() -> Vec<Process> {
    let own = describe(std::process::id() as i32).map(|own| own.session);
    let table = pids().into_iter().filter_map(describe);
    table.filter(|process| process.session > INIT && Some(process.session) != own).collect()
}

/// The pid of each session's leader, or of its oldest process if the leader is gone.
fn eldest_by_session(table: &[Process]) -> HashMap<i32, i32> {
    let mut living: Vec<_> = table.iter().filter(|process| !process.is_exiting).collect();
    sort_by(&mut living, |process| (!process.leads_session(), process.started, process.pid));
    living.iter().rev().map(|process| (process.session, process.pid)).collect()
}

/// A job's first process, and the marked orphans in sessions that no stranger began. With each of
/// them come its descendants and the session that it leads.
#[derive(Default)]
pub struct Family {
    marker: Vec<u8>,
    known: HashSet<Identity>,
    /// The sessions that a member leads, or led.
    sessions: HashSet<i32>,
    /// Those that were seen without the marker, whose environment need not be read again.
    unmarked: HashSet<Identity>,
    /// Whether the last look left out a process that has the marker.
    spared_any: bool,
}

impl Family {
    /// `marker` is a `NAME=value` of the job's environment.
    pub fn new(marker: &str) -> Family {
        Family { marker: marker.into(), ..Family::default() }
    }

    /// Counts in this child and its session, even if its environment cannot be read.
    pub fn led_by(mut self, pid: i32) -> Family {
        self.known.extend(describe(pid).map(|process| process.identity()));
        self.sessions.insert(pid);
        self
    }

    fn is_marked(&self, process: &Process) -> bool {
        !self.unmarked.contains(&process.identity())
            && environment(process.pid).split(|&byte| byte == 0).any(|entry| entry == self.marker)
    }

    /// Looks for members, and remembers them in case they lose their parent or their marker.
    pub fn look(&mut self) -> Vec<Process> {
        let table = candidates();
        let eldest = eldest_by_session(&table);
        let (mut members, mut others): (Vec<_>, Vec<_>) =
            table.into_iter().partition(|process| self.known.contains(&process.identity()));
        // The id of a session that has emptied may go to a stranger.
        self.sessions.retain(|session| {
            eldest.contains_key(session) && others.iter().all(|other| other.pid != *session)
        });
        let marked: HashSet<_> =
            others.iter().filter(|other| self.is_marked(other)).map(|other| other.pid).collect();
        loop {
            let leaders = members.iter().filter(|member| member.leads_session());
            self.sessions.extend(leaders.map(|leader| leader.session));
            let pids: HashSet<_> = members.iter().map(|member| member.pid).collect();
            members.extend(others.extract_if(.., |other| {
                let follows_no_stranger = (eldest.get(&other.session))
                    .is_some_and(|eldest| *eldest == other.pid || pids.contains(eldest));
                pids.contains(&other.parent)
                    || self.sessions.contains(&other.session)
                    || (marked.contains(&other.pid) && follows_no_stranger && other.is_orphan())
            }));
            if members.len() <= pids.len() {
                break;
            }
        }
        self.known = members.iter().map(Process::identity).collect();
        self.spared_any = others.iter().any(|other| marked.contains(&other.pid));
        others.retain(|other| !marked.contains(&other.pid));
        self.unmarked = others.iter().map(Process::identity).collect();
        members
    }

    /// Kills members until none is left, since one may start another meanwhile.
    pub fn end(&mut self) {
        // One that was seen in the middle of an exec showed no environment.
        self.unmarked.clear();
        let deadline = Instant::now() + PATIENCE;
        loop {
            let mut members = self.look();
            if members.is_empty() && self.spared_any {
                // A member that exited during that look passed for a stranger.
                self.unmarked.clear();
                members = self.look();
            }
            if members.is_empty() {
                return;
            }
            for member in members {
                if describe(member.pid).is_some_and(|now| now.started == member.started) {
                    signal(member.pid, SIGKILL);
                }
            }
            if Instant::now() > deadline {
                return;
            }
            // They are not our children, so there is nothing to block on.
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}
