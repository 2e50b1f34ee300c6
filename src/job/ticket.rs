//! What each unfinished job claims, in a file of its own.

use super::{Job, JobId};
use crate::config::Config;
use crate::os;
use crate::util::error::{At, if_present};
use crate::util::json::{Json, json_struct};
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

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

pub fn remove(path: &Path) -> io::Result<()> {
    if_present(fs::remove_file(path)).at(path).map(drop)
}

impl Ticket {
    /// The ticket in a file of `job`'s queue.
    pub fn read(job: &Job, file: &Path) -> Option<Ticket> {
        let owner = job.sibling(JobId::parse(file.file_stem()?.to_str()?)?);
        let restoring = file == restore_path(&owner);
        if !restoring && file != path(&owner) {
            return None;
        }
        let saved =
            fs::read(file).ok()?.rsplit(|&byte| byte == b'\n').find_map(Ticket::from_slice)?;
        // A damaged ticket must still be one that its file's name can remove.
        let mut ticket = Ticket { job: owner.id, restoring, ..saved };
        if ticket.conversation.is_none() && ticket.opener != ticket.job {
            ticket.conversation = job.sibling(ticket.opener).conversation();
        }
        Some(ticket)
    }

    /// It is appended, so a write that fails leaves the one before.
    pub fn save(&self, job: &Job) -> io::Result<()> {
        let path = if self.restoring { restore_path(job) } else { path(job) };
        os::append(&path)?.write_all(self.to_line().as_bytes()).at(&path)
    }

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
