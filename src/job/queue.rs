//! The queue that all servers share: one ticket file for each unfinished job, under one short lock.

use super::journal::Journal;
use super::order::{self, Position};
use super::spec::Spec;
use super::ticket::{self, Ticket};
use super::{Job, JobId, conversations, recovery};
use crate::os;
use crate::util::error::At;
use crate::util::json::Json;
use crate::util::sort_by;
use crate::util::{clock, hash};
use std::fs::{self, File};
use std::io;
use std::path::Path;

const MAX_UNFINISHED: usize = 256;

struct Queue {
    tickets: Vec<Ticket>,
    _lock: File,
}

pub enum Admission {
    Admitted(Standing),
    /// An identical call that is still unfinished.
    Duplicate(Job),
    /// This many jobs are unfinished, and no more may be.
    Full(usize),
}

pub enum Standing {
    Running,
    Queued(Position),
}

impl Queue {
    fn open(job: &Job) -> io::Result<Queue> {
        Queue::open_unless_fewer(job, 0)
    }

    /// Other jobs' tickets are read only if some job is queued.
    fn open_for_waiters(job: &Job) -> io::Result<Queue> {
        Queue::open_unless_fewer(job, usize::MAX)
    }

    /// Other jobs' tickets are left unread if there are fewer than `crowd`, and none is queued.
    fn open_unless_fewer(job: &Job, crowd: usize) -> io::Result<Queue> {
        let dir = ticket::dir(&job.config);
        let _lock = os::lock(&dir.join("lock"))?;
        let mut names: Vec<_> =
            fs::read_dir(&dir).at(&dir)?.flatten().map(|entry| entry.file_name()).collect();
        names.retain(|name| name != "lock");
        let waiting = ticket::WAITING.as_bytes();
        if names.len() < crowd
            && !names.iter().any(|name| name.as_encoded_bytes().ends_with(waiting))
        {
            let own = job.id.to_string();
            names.retain(|name| *name == *own);
        }
        let mut tickets: Vec<_> =
            names.iter().filter_map(|name| Ticket::read(job, &dir.join(name))).collect();
        sort_by(&mut tickets, |ticket| ticket.place);
        Ok(Queue { tickets, _lock })
    }

    /// The queue, once all that are `watched` in it are alive. One that is not has all the dead
    /// recovered and removed.
    fn settled(
        job: &Job,
        mut open: impl FnMut() -> io::Result<Queue>,
        watched: impl Fn(&[Ticket]) -> Vec<&Ticket>,
    ) -> io::Result<Queue> {
        let lives = |ticket: &Ticket| match ticket.restoring {
            true => job.sibling(ticket.job).is_restoring(),
            false => job.sibling(ticket.job).is_live(),
        };
        loop {
            let queue = open()?;
            if watched(&queue.tickets).into_iter().all(lives) {
                return Ok(queue);
            }
            let dead: Vec<_> =
                queue.tickets.iter().filter(|&ticket| !lives(ticket)).cloned().collect();
            drop(queue);
            for ticket in dead {
                let other = job.sibling(ticket.job);
                if ticket.restoring {
                    other.settle_restore()?;
                } else {
                    // One that cannot be recorded now is recovered at a later look; it must not
                    // block the rest.
                    let _ = recovery::recover(&other);
                    give_up_claims(&other)?;
                }
            }
            wake_next(job);
        }
    }

    fn own(&mut self, job: &Job) -> io::Result<&mut Ticket> {
        let lost = || {
            io::Error::other(format!(
                "{} was removed while the job ran",
                ticket::path(job).display()
            ))
        };
        self.tickets.iter_mut().find(|ticket| ticket.job == job.id).ok_or_else(lost)
    }

    /// Starts the job if nothing is in its way, and notes where it stands.
    fn try_start(&mut self, job: &Job) -> io::Result<Standing> {
        if let Some(position) = order::position(&self.tickets, job.id) {
            let waiting_for = Some(position.wait.describe());
            if job.journal().waiting_for != waiting_for {
                os::append(&ticket::waiting_path(job))?;
                job.note(Journal { waiting_for, ..Journal::default() })?;
            }
            return Ok(Standing::Queued(position));
        }
        let ticket = self.own(job)?;
        ticket.running = true;
        ticket::remove(&ticket::waiting_path(job))?;
        ticket.save(job)?;
        job.note(Journal { started_millis: Some(clock::now_millis()), ..Journal::default() })?;
        Ok(Standing::Running)
    }

    /// Wakes the jobs that can start, and the first that cannot, which now watches those that run.
    fn wake(&self, job: &Job) {
        for (ticket, position) in order::plan(&self.tickets) {
            if ticket.job != job.id && position.is_none_or(|position| position.behind.is_none()) {
                job.sibling(ticket.job).ring();
            }
        }
    }
}

/// Enters a job, and calls `publish` to make it visible, unless it is a duplicate or the queue is
/// full.
pub fn admit(
    job: &Job,
    spec: &Spec,
    prompt: &str,
    publish: impl FnOnce() -> io::Result<()>,
) -> io::Result<Admission> {
    let call = spec.without_conversation();
    let dirs = spec.written_dirs();
    let mut ticket = Ticket {
        job: job.id,
        place: 0,
        running: false,
        restoring: false,
        slots: job.config.max_jobs,
        call: dirs.contains(&spec.cwd).then(|| hash((call.to_line() + prompt).as_bytes())),
        dirs,
        conversation: spec.conversation.clone().or_else(|| job.sibling(spec.after?).conversation()),
        opener: spec.after.unwrap_or(job.id),
    };
    // A job that claims nothing can only be held up by the number of others.
    let claims = spec.is_follow_up() || !ticket.dirs.is_empty();
    let crowd = if claims { 0 } else { MAX_UNFINISHED.min(ticket.slots as usize) };
    let join = || {
        let mut queue = Queue::open_unless_fewer(job, crowd)?;
        ticket.place = queue.tickets.last().map_or(0, |last| last.place.saturating_add(1));
        queue.tickets.push(ticket.clone());
        Ok(queue)
    };
    let mut queue = Queue::settled(job, join, |tickets| match tickets.len() > MAX_UNFINISHED {
        true => tickets.iter().collect(),
        false => order::watched(tickets, job.id),
    })?;
    let alike = |other: &&Ticket| {
        ticket.call.is_some()
            && other.call == ticket.call
            && other.job != job.id
            && (!spec.is_follow_up() || other.shares_conversation(&ticket))
    };
    let same = |other: &Job| {
        other
            .spec_and_prompt(u64::MAX)
            .is_ok_and(|(spec, text)| spec.without_conversation() == call && text == prompt)
    };
    let mut twins = queue.tickets.iter().filter(alike).map(|other| job.sibling(other.job));
    if let Some(twin) = twins.find(|other| same(other) && other.is_live() && !other.is_cancelled())
    {
        return Ok(Admission::Duplicate(twin));
    }
    if queue.tickets.len() > MAX_UNFINISHED {
        return Ok(Admission::Full(MAX_UNFINISHED));
    }
    ticket.save(job)?;
    if let Some(conversation) = &ticket.conversation {
        conversations::join(job, conversation)?;
    }
    let standing = queue.try_start(job)?;
    publish()?;
    Ok(Admission::Admitted(standing))
}

/// Another try for a job that is queued.
pub fn retry(job: &Job) -> io::Result<Standing> {
    let mut queue =
        Queue::settled(job, || Queue::open(job), |tickets| order::watched(tickets, job.id))?;
    let standing = queue.try_start(job)?;
    // In case whoever made room was killed before it could say so.
    if let Standing::Queued(Position { behind: None, .. }) = standing {
        queue.wake(job);
    }
    Ok(standing)
}

/// Whether another try would be in vain, as far as can be told without reading the queue.
pub fn is_unchanged(job: &Job, position: &Position) -> bool {
    let still_waits = |ahead: Job| ticket::waiting_path(&ahead).exists() && ahead.is_live();
    position.behind.is_some_and(|ahead| still_waits(job.sibling(ahead)))
        && position.wait.job().is_none_or(|other| job.sibling(other).is_live())
}

/// Claims a conversation that has just got its id, and only then lets the id be seen.
pub fn claim_conversation(job: &Job, conversation: &str) -> io::Result<()> {
    let mut queue = Queue::open_for_waiters(job)?;
    let ticket = queue.own(job)?;
    ticket.conversation = Some(conversation.into());
    ticket.save(job)?;
    let mut turns =
        queue.tickets.iter().filter(|ticket| ticket.opener == job.id || ticket.job == job.id);
    turns.try_for_each(|ticket| conversations::join(&job.sibling(ticket.job), conversation))
}

/// The unfinished jobs that wait to follow up on this one, which has no conversation yet.
pub fn followers(opener: &Job) -> io::Result<Vec<JobId>> {
    let tickets = Queue::open(opener)?.tickets.into_iter();
    Ok(tickets.filter(|ticket| ticket.opener == opener.id).map(|ticket| ticket.job).collect())
}

/// Claims a directory for an undo or apply of `job`, or names the job that is in the way.
pub fn claim_for_restore(job: &Job, dir: &Path) -> io::Result<Option<JobId>> {
    let (id, dirs) = (job.id, vec![dir.into()]);
    let ticket = Ticket {
        job: id,
        place: 0,
        running: true,
        restoring: true,
        slots: 0,
        dirs,
        conversation: None,
        opener: id,
        call: None,
    };
    let queue = Queue::settled(
        job,
        || Queue::open(job),
        |tickets| tickets.iter().filter(|other| other.shares_dir(&ticket)).collect(),
    )?;
    match queue.tickets.iter().find(|other| other.job != id && other.shares_dir(&ticket)) {
        Some(other) => Ok(Some(other.job)),
        None => ticket.save(job).map(|()| None),
    }
}

pub fn end_restore(job: &Job) -> io::Result<()> {
    ticket::remove(&ticket::restore_path(job))
}

pub fn give_up_claims(job: &Job) -> io::Result<()> {
    ticket::remove(&ticket::waiting_path(job))?;
    ticket::remove(&ticket::path(job))
}

pub fn wake_next(job: &Job) {
    let _ = Queue::open_for_waiters(job).map(|queue| queue.wake(job));
}
