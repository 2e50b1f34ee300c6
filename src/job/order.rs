//! The rule for who may start, and for who watches whom meanwhile.
//!
//! A dead job must not hold up the queue, yet a long queue must cost little. So the first job that
//! waits watches those that run, and every other watches the one that waits just ahead of it.

use super::JobId;
use super::ticket::Ticket;

/// What a queued job waits for.
#[derive(Clone, Copy)]
pub enum Wait {
    Conversation(JobId),
    Directory(JobId),
    Slot(u64),
}

impl Wait {
    pub fn describe(self) -> String {
        match self {
            Wait::Conversation(job) => format!("job {job}, an earlier turn of this conversation"),
            Wait::Directory(job) => format!("job {job}, which writes in the same directory"),
            Wait::Slot(slots) => format!("a free slot; at most {slots} jobs run at once"),
        }
    }

    pub fn job(self) -> Option<JobId> {
        match self {
            Wait::Conversation(job) | Wait::Directory(job) => Some(job),
            Wait::Slot(_) => None,
        }
    }
}

/// Where a job stands that cannot start.
#[derive(Clone, Copy)]
pub struct Position {
    pub wait: Wait,
    /// How many wait ahead of it, and the last of those.
    pub ahead: u32,
    pub behind: Option<JobId>,
}

/// Each queued ticket in order, with its position unless it may start. `tickets` is in order of
/// arrival.
pub fn plan(tickets: &[Ticket]) -> impl Iterator<Item = (&Ticket, Option<Position>)> {
    let mut taken =
        tickets.iter().filter(|ticket| ticket.running && !ticket.restoring).count() as u64;
    let (mut ahead, mut behind) = (0, None);
    // Once a job waits for a slot, a younger one with a higher cap must not take it.
    let mut reached_cap = None;
    tickets.iter().filter(|ticket| !ticket.running).map(move |ticket| {
        let earlier = tickets.iter().filter(|other| other.running || other.place < ticket.place);
        let conflict = earlier.rev().find_map(|other| match ticket.shares_conversation(other) {
            true => Some(Wait::Conversation(other.job)),
            false => ticket.shares_dir(other).then_some(Wait::Directory(other.job)),
        });
        let wait = conflict.or_else(|| {
            reached_cap = reached_cap.or((taken >= ticket.slots).then_some(ticket.slots));
            reached_cap.map(Wait::Slot)
        });
        let position = wait.map(|wait| Position { wait, ahead, behind });
        match position {
            Some(_) => (ahead, behind) = (ahead + 1, Some(ticket.job)),
            None => taken += 1,
        }
        (ticket, position)
    })
}

pub fn position(tickets: &[Ticket], job: JobId) -> Option<Position> {
    plan(tickets).find(|(ticket, _)| ticket.job == job)?.1
}

/// The tickets whose holders `job` must see to be alive whenever it reads the queue.
pub fn watched(tickets: &[Ticket], job: JobId) -> Vec<&Ticket> {
    let Some(Position { wait, behind, .. }) = position(tickets, job) else { return Vec::new() };
    let named = tickets.iter().filter(|ticket| [behind, wait.job()].contains(&Some(ticket.job)));
    let starting =
        plan(tickets).filter_map(|(ticket, position)| position.is_none().then_some(ticket));
    tickets.iter().filter(|ticket| ticket.running).chain(starting).chain(named).collect()
}
