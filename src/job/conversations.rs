//! Which jobs belong to a conversation: one small file each, with a job id a line.

use super::{Job, JobId};
use crate::agy::store::is_conversation_id;
use crate::config::Config;
use crate::os;
use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;

pub(super) fn dir(config: &Config) -> PathBuf {
    config.jobs_dir.join("conversations")
}

pub(super) fn add(job: &Job, conversation: &str) -> io::Result<()> {
    if !is_conversation_id(conversation) {
        return Ok(());
    }
    os::append(&dir(&job.config).join(conversation))?.write_all(format!("{}\n", job.id).as_bytes())
}

/// The conversation's jobs that are still kept, newest first.
pub fn jobs(config: &Arc<Config>, conversation: &str) -> impl Iterator<Item = Job> {
    let list = is_conversation_id(conversation)
        .then(|| fs::read_to_string(dir(config).join(conversation)).ok());
    let ids: Vec<_> = list.flatten().unwrap_or_default().lines().filter_map(JobId::parse).collect();
    ids.into_iter().rev().map(|id| Job::at(config, id)).filter(Job::exists)
}

pub(super) fn forget_if_empty(config: &Arc<Config>, conversation: &str) -> io::Result<()> {
    if is_conversation_id(conversation) && jobs(config, conversation).next().is_none() {
        fs::remove_file(dir(config).join(conversation))?;
    }
    Ok(())
}
