//! When old jobs are removed: by a runner after its own result is out, so that no reply waits for
//! it, and when the user asks.

use super::copies::{self, Swept};
use super::expiry::{Expiry, Removal};
use super::{Job, term, tracking};
use crate::config::Config;
use crate::util::clock::{self, DAY};
use crate::util::disk;
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

const INTERVAL: Duration = Duration::from_secs(60 * 60);

pub struct Cleaned {
    /// Its bytes include the jobs' snapshots.
    pub jobs: Removal,
    pub copies: Swept,
}

/// Its time is that of the last clean-up by a runner, and it holds that runner's setting.
fn stamp(config: &Config) -> PathBuf {
    config.cache_dir().join("cleaned")
}

pub fn now_and_then(finished: &Job) {
    let (config, stamp) = (&finished.config, stamp(&finished.config));
    let interval = INTERVAL.min(term::length(config.keep_days));
    let recent = stamp.metadata().is_ok_and(|file| clock::age(&file) < interval);
    if recent && term::read_days(&stamp).unwrap_or_default() == Some(config.keep_days) {
        return;
    }
    let default_days = longest_term(config).unwrap_or(u64::MAX);
    let _ = term::write_days(&stamp, config.keep_days);
    // What ended while our job ran may not have been collected yet.
    let expiry = Expiry { default_days, forced_days: None, cutoff: finished.id.created() };
    expiry.remove_among(folders(config).unwrap_or_default());
    copies::tidy(config);
    for entry in disk::entries(&config.cache_dir()) {
        let name = entry.file_name().to_string_lossy().into_owned();
        let ours = ["features-", "models-"].iter().any(|start| name.starts_with(start));
        if ours && entry.metadata().is_ok_and(|file| clock::age(&file) > DAY) {
            let _ = fs::remove_file(entry.path());
        }
    }
}

/// Removes the idle copies, and the jobs that have expired or are `older_than` so many days.
pub fn on_request(config: &Arc<Config>, older_than: Option<u64>) -> io::Result<Cleaned> {
    let mut shown = folders(config)?;
    shown.retain(Job::is_shown);
    let archives = || disk::size_of(&tracking::archives(config), Duration::MAX).0;
    let (default_days, before) = (longest_term(config).unwrap_or(u64::MAX), archives());
    let expiry = Expiry { default_days, forced_days: older_than, cutoff: clock::now() };
    let mut jobs = expiry.remove_among(shown);
    if jobs.removed > 0 {
        jobs.bytes += before.saturating_sub(archives());
    }
    Ok(Cleaned { jobs, copies: copies::remove_idle(config) })
}

/// All that is named as a job is, oldest first.
fn folders(config: &Arc<Config>) -> io::Result<Vec<Job>> {
    let ids = BTreeSet::from_iter(Job::ids(config)?);
    Ok(ids.into_iter().map(|id| Job::at(config, id)).collect())
}

/// The longest setting that this folder has seen. That of the last clean-up counts too, since it
/// may have been made by a version whose jobs have no term.
fn longest_term(config: &Config) -> io::Result<u64> {
    let _held = term::lock(config)?;
    let path = config.cache_dir().join("longest-term");
    let known = term::read_days(&path)?;
    let last_days = term::read_days(&stamp(config)).unwrap_or_default();
    let longest = known.max(last_days).unwrap_or(0).max(config.keep_days);
    if known != Some(longest) {
        term::write_days(&path, longest)?;
    }
    Ok(longest)
}
