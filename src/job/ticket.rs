//! What each unfinished job claims, and the rule for who may start.

use super::{Job, JobId};
use crate::config::Config;
use crate::os;
use crate::util::json::json_struct;
use std::path::PathBuf;

pub const WAITING: &str = "waiting";

json_struct! {
    pub struct Ticket {
        pub job: JobId,
        /// The order of arrival, which a clock that steps back cannot upset.
        pub place: u64,
        pub running: bool,
        /// It is not the job that claims, but an undo or apply of it, which takes no slot.
        pub restoring: bool,
        /// The cap on running jobs, as this job's server has it.
        pub slots: u64,
        pub dirs: Vec<PathBuf>,
        pub conversation: Option<String>,
        /// The job that begins the conversation, which stands for it until it has an id.
        pub opener: JobId,
        /// A hash of the call, for one that writes in place.
        pub call: Option<u64>,
    }
}

pub fn dir(config: &Config) -> PathBuf {
    config.jobs_dir.join("queue")
}

pub fn path(job: &Job) -> PathBuf {
    dir(&job.config).join(job.id.to_string())
}

/// An empty file that is there while the job is queued. With none about, nobody needs waking.
pub fn waiting_path(job: &Job) -> PathBuf {
    path(job).with_extension(WAITING)
}

pub fn restore_path(job: &Job) -> PathBuf {
    path(job).with_extension("restore")
}

impl Ticket {
    pub fn shares_conversation(&self, other: &Ticket) -> bool {
        self.opener == other.opener
            || (self.conversation.is_some() && self.conversation == other.conversation)
    }

    pub fn shares_dir(&self, other: &Ticket) -> bool {
        self.dirs.iter().any(|ours| {
            other
                .dirs
                .iter()
                .any(|theirs| os::is_within(ours, theirs) || os::is_within(theirs, ours))
        })
    }
}

/// What a queued job waits for.
#[derive(Clone, Copy, PartialEq)]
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
}

/// For each queued ticket in order, what it waits for, if anything. `tickets` is in order of
/// arrival.
pub fn plan(tickets: &[Ticket]) -> impl Iterator<Item = (&Ticket, Option<Wait>)> {
    let mut taken =
        tickets.iter().filter(|ticket| ticket.running && !ticket.restoring).count() as u64;
    tickets.iter().filter(|ticket| !ticket.running).map(move |ticket| {
        let mut ahead = tickets.iter().filter(|other| other.running || other.place < ticket.place);
        let conflict = ahead.find_map(|other| match ticket.shares_conversation(other) {
            true => Some(Wait::Conversation(other.job)),
            false => ticket.shares_dir(other).then_some(Wait::Directory(other.job)),
        });
        let wait = conflict.or((taken >= ticket.slots).then_some(Wait::Slot(ticket.slots)));
        taken += u64::from(wait.is_none());
        (ticket, wait)
    })
}
