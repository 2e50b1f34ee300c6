//! Which jobs belong to a conversation: one small file each, with a job id a line.

use super::journal::Journal;
use super::spec::Spec;
use super::{Job, JobId, queue};
use crate::agy::store::{Store, is_conversation_id};
use crate::config::{Access, Config};
use crate::os;
use crate::util::error::Result;
use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Starts the line of a job that expired without having changed anything.
const STRUCK_OFF: &str = "-";

pub(super) fn dir(config: &Config) -> PathBuf {
    config.jobs_dir.join("conversations")
}

/// Makes a job one of a conversation's, and lets that be seen.
pub(super) fn join(job: &Job, conversation: &str) -> io::Result<()> {
    if is_conversation_id(conversation) {
        os::append(&dir(&job.config).join(conversation))?
            .write_all(format!("{}\n", job.id).as_bytes())?;
    }
    job.note(Journal { conversation: Some(conversation.into()), ..Journal::default() })
}

/// All the conversation's jobs, those that have expired too, unless they changed nothing.
pub(super) fn ids(config: &Config, conversation: &str) -> BTreeSet<JobId> {
    let list = is_conversation_id(conversation)
        .then(|| fs::read_to_string(dir(config).join(conversation)).ok());
    let list = list.flatten().unwrap_or_default();
    let mut ids: BTreeSet<_> = list.lines().filter_map(JobId::parse).collect();
    for id in list.lines().filter_map(|line| JobId::parse(line.strip_prefix(STRUCK_OFF)?)) {
        ids.remove(&id);
    }
    ids
}

/// The conversation's jobs that are still kept, newest first.
pub fn jobs(config: &Arc<Config>, conversation: &str) -> impl Iterator<Item = Job> {
    ids(config, conversation).into_iter().rev().map(|id| Job::at(config, id)).filter(Job::exists)
}

/// A conversation's project: that of its last job, or else what agy recorded.
pub fn cwd(config: &Arc<Config>, conversation: &str) -> Option<PathBuf> {
    let ours = jobs(config, conversation).find_map(|job| job.spec().ok());
    ours.map(|spec| spec.cwd).or_else(|| Store::new(&config.home).cwd(conversation))
}

/// The turns of a conversation that has no id yet, newest first.
pub fn jobs_behind(opener: &Job) -> io::Result<Vec<Job>> {
    let ids: BTreeSet<_> = queue::followers(opener)?.into_iter().chain([opener.id]).collect();
    Ok(ids.into_iter().rev().map(|id| opener.sibling(id)).collect())
}

/// What a follow-up inherits from, given the turns newest first. A job that ended before agy took
/// it up is passed over, unless it was read-only or isolated: access never widens by accident. For
/// the same reason, a record that cannot be read is an error.
pub fn inheritance(turns: &[Job]) -> Result<Option<Spec>> {
    let (mut read_only, mut isolate) = (false, false);
    for (newer, job) in turns.iter().enumerate() {
        let spec = job.spec()?;
        read_only |= spec.access == Access::Read;
        isolate |= spec.isolate;
        let never_ran =
            job.result().ok().flatten().is_some_and(|result| result.outcome.conversation.is_none());
        if !never_ran || newer + 1 == turns.len() {
            return Ok(Some(Spec {
                access: if read_only { Access::Read } else { spec.access },
                model: spec.model.filter(|_| !never_ran),
                effort: spec.effort.filter(|_| !never_ran),
                isolate,
                ..spec
            }));
        }
    }
    Ok(None)
}

/// The check of the last turn that could write in `cwd`. Read-only turns in between do not drop it,
/// nor does a turn that never ran.
pub fn last_check(turns: &[Job], cwd: &Path) -> Result<Option<String>> {
    for job in turns {
        let spec = job.spec()?;
        if spec.access != Access::Read && spec.cwd == cwd {
            return Ok(spec.verify_command);
        }
    }
    Ok(None)
}

/// For a job that has been removed. The list goes with its last job.
pub(super) fn leave(job: &Job, conversation: &str, changed_nothing: bool) -> io::Result<()> {
    let list = dir(&job.config).join(conversation);
    if !is_conversation_id(conversation) {
        Ok(())
    } else if jobs(&job.config, conversation).next().is_none() {
        fs::remove_file(list)
    } else if changed_nothing {
        os::append(&list)?.write_all(format!("{STRUCK_OFF}{}\n", job.id).as_bytes())
    } else {
        Ok(())
    }
}
