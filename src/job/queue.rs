//! The queue that all servers share: one ticket file for each unfinished job, under one short lock.

use super::journal::Journal;
use super::spec::Spec;
use super::ticket::{self, Ticket};
use super::{Job, JobId, conversations, recovery};
use crate::os;
use crate::util::error::{At, if_present};
use crate::util::json::Json;
use crate::util::{clock, hash};
use std::fs::{self, File};
use std::io::{self, Write};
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
    Queued { ahead: usize },
}

impl Queue {
    fn open(job: &Job) -> io::Result<Queue> {
        Queue::read(job, true)
    }

    /// Unless `all` are wanted, other jobs' tickets are read only if some job is queued.
    fn read(job: &Job, all: bool) -> io::Result<Queue> {
        let dir = ticket::dir(&job.config);
        let _lock = os::lock(&dir.join("lock"))?;
        let mut entries: Vec<_> = fs::read_dir(&dir).at(&dir)?.flatten().collect();
        if !all
            && !entries.iter().any(|entry| {
                entry.file_name().as_encoded_bytes().ends_with(ticket::WAITING.as_bytes())
            })
        {
            let own = job.id.to_string();
            entries.retain(|entry| entry.file_name() == *own);
        }
        let read = |entry: fs::DirEntry| {
            let owner = job.sibling(JobId::parse(entry.path().file_stem()?.to_str()?)?);
            // A ticket is updated by appending, so a write that fails leaves the one before.
            let mut ticket = fs::read(entry.path())
                .ok()?
                .rsplit(|&byte| byte == b'\n')
                .find_map(Ticket::from_slice)?;
            // A damaged ticket must still be one that its file's name can remove.
            (ticket.job, ticket.restoring) = (owner.id, entry.path() != ticket::path(&owner));
            if ticket.restoring && entry.path() != ticket::restore_path(&owner) {
                return None;
            }
            if ticket.conversation.is_none() && ticket.opener != ticket.job {
                ticket.conversation = job.sibling(ticket.opener).conversation();
            }
            Some(ticket)
        };
        let mut tickets: Vec<_> = entries.into_iter().filter_map(read).collect();
        tickets.sort_by_key(|ticket| ticket.place);
        Ok(Queue { tickets, _lock })
    }

    /// The queue once the dead among the tickets that `matter` are recovered and gone.
    fn open_settled(job: &Job, matter: impl Fn(&[Ticket], &Ticket) -> bool) -> io::Result<Queue> {
        loop {
            let queue = Queue::open(job)?;
            let lives = |ticket: &Ticket| {
                if ticket.restoring {
                    job.sibling(ticket.job).is_restoring()
                } else {
                    job.sibling(ticket.job).is_live()
                }
            };
            let dead: Vec<_> = queue
                .tickets
                .iter()
                .filter(|ticket| matter(&queue.tickets, ticket) && !lives(ticket))
                .cloned()
                .collect();
            if dead.is_empty() {
                return Ok(queue);
            }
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
        let found =
            ticket::plan(&self.tickets).enumerate().find(|(_, (ticket, _))| ticket.job == job.id);
        if let Some((ahead, (_, Some(wait)))) = found {
            let waiting_for = Some(wait.describe());
            if job.journal().waiting_for != waiting_for {
                os::append(&ticket::waiting_path(job))?;
                job.note(Journal { waiting_for, ..Journal::default() })?;
            }
            return Ok(Standing::Queued { ahead });
        }
        let ticket = self.own(job)?;
        ticket.running = true;
        remove(&ticket::waiting_path(job))?;
        save(job, ticket)?;
        job.note(Journal { started_millis: Some(clock::now_millis()), ..Journal::default() })?;
        Ok(Standing::Running)
    }
}

fn save(job: &Job, ticket: &Ticket) -> io::Result<()> {
    let path = if ticket.restoring { ticket::restore_path(job) } else { ticket::path(job) };
    os::append(&path)?.write_all(ticket.to_line().as_bytes()).at(&path)
}

/// Whether the end of `other` could let `own` start.
fn in_the_way(tickets: &[Ticket], own: &Ticket, other: &Ticket) -> bool {
    tickets.len() as u64 >= own.slots.min(MAX_UNFINISHED as u64)
        || other.shares_dir(own)
        || other.shares_conversation(own)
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
    let mut queue = Queue::open_settled(job, |tickets, other| in_the_way(tickets, &ticket, other))?;
    let alike = |other: &&Ticket| {
        ticket.call.is_some()
            && other.call == ticket.call
            && (!spec.is_follow_up() || other.shares_conversation(&ticket))
    };
    let same = |other: &Job| {
        other
            .spec_and_prompt(u64::MAX)
            .is_ok_and(|(spec, text)| spec.without_conversation() == call && text == prompt)
    };
    let mut twins = queue.tickets.iter().filter(alike).map(|other| job.sibling(other.job));
    if let Some(twin) = twins.find(|other| same(other) && !other.is_cancelled()) {
        return Ok(Admission::Duplicate(twin));
    }
    if queue.tickets.len() >= MAX_UNFINISHED {
        return Ok(Admission::Full(MAX_UNFINISHED));
    }
    ticket.place = queue.tickets.last().map_or(0, |last| last.place.saturating_add(1));
    save(job, &ticket)?;
    if let Some(conversation) = &ticket.conversation {
        conversations::join(job, conversation)?;
    }
    queue.tickets.push(ticket);
    let standing = queue.try_start(job)?;
    publish()?;
    Ok(Admission::Admitted(standing))
}

/// Another try for a job that is queued.
pub fn retry(job: &Job) -> io::Result<Standing> {
    let matters = |tickets: &[Ticket], other: &Ticket| {
        tickets.iter().any(|own| own.job == job.id && in_the_way(tickets, own, other))
    };
    Queue::open_settled(job, matters)?.try_start(job)
}

/// Claims a conversation that has just got its id, and only then lets the id be seen.
pub fn claim_conversation(job: &Job, conversation: &str) -> io::Result<()> {
    let mut queue = Queue::read(job, false)?;
    let ticket = queue.own(job)?;
    ticket.conversation = Some(conversation.into());
    save(job, ticket)?;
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
    let queue = Queue::open_settled(job, |_, other| other.shares_dir(&ticket))?;
    match queue.tickets.iter().find(|other| other.job != id && other.shares_dir(&ticket)) {
        Some(other) => Ok(Some(other.job)),
        None => save(job, &ticket).map(|()| None),
    }
}

pub fn end_restore(job: &Job) -> io::Result<()> {
    remove(&ticket::restore_path(job))
}

pub fn give_up_claims(job: &Job) -> io::Result<()> {
    remove(&ticket::waiting_path(job))?;
    remove(&ticket::path(job))
}

fn remove(ticket: &Path) -> io::Result<()> {
    if_present(fs::remove_file(ticket)).at(ticket).map(drop)
}

/// Wakes the jobs that can start, and the first that cannot: it now keeps the closest watch.
pub fn wake_next(job: &Job) {
    let Ok(queue) = Queue::read(job, false) else { return };
    let mut waiting = 0;
    for (ticket, wait) in ticket::plan(&queue.tickets) {
        waiting += usize::from(wait.is_some());
        if wait.is_none() || waiting == 1 {
            os::ring(&job.sibling(ticket.job).file("bell"));
        }
    }
}
