//! How long a job is kept: for the days that were set when it was made, counted from the time of
//! its result's file. An undo or apply sets that time anew.

use super::Job;
use crate::config::Config;
use crate::os;
use crate::util::clock::{self, DAY};
use crate::util::error::{At, Error, Result, if_present};
use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::time::{Duration, SystemTime};

/// A plain number, so that a user can change it.
const FILE: &str = "keep-days";

pub fn set(job: &Job) -> io::Result<()> {
    write_days(&job.file(FILE), job.config.keep_days)
}

pub fn write_days(path: &Path, days: u64) -> io::Result<()> {
    os::write_private(path, days.to_string().as_bytes())
}

/// None if the file is missing or empty. Other text is an error, since it may mean a longer term.
pub fn read_days(path: &Path) -> io::Result<Option<u64>> {
    let text = if_present(fs::read_to_string(path))?.unwrap_or_default();
    let text = text.trim_start_matches('\u{feff}').trim();
    (!text.is_empty()).then(|| text.parse().map_err(io::Error::other)).transpose()
}

pub fn length(days: u64) -> Duration {
    DAY * days.try_into().unwrap_or(u32::MAX)
}

/// When a finished job's term began, and when it ends. A job that has none gets `default_days`.
pub fn span(job: &Job, default_days: u64) -> io::Result<(Duration, Duration)> {
    let start = clock::modified(&job.file("result").metadata()?);
    let days = read_days(&job.file(FILE))?.unwrap_or(default_days);
    Ok((start, start.saturating_add(length(days))))
}

/// Held to renew a job or to remove it, so that a job is never removed just after its renewal.
pub fn lock(config: &Config) -> io::Result<File> {
    let dir = config.cache_dir();
    os::private_dir().recursive(true).create(&dir).at(&dir)?;
    os::lock(&dir.join("term-lock"))
}

/// Starts the term of a job again, and that of the turns whose changes move with its own.
pub fn renew(job: &Job, turns: &[Job]) -> Result<()> {
    let touch = |turn: &Job| {
        let path = turn.file("result");
        let file = if_present(File::options().write(true).open(&path)).at(&path)?;
        file.map_or(Ok(()), |file| file.set_modified(SystemTime::now())).at(&path)
    };
    lock(&job.config).and_then(|_held| [job].into_iter().chain(turns).try_for_each(touch)).map_err(
        |error| {
            let Error { reason, message } = error.into();
            reason.because(format!(
                "The job's keeping time could not be renewed, so it may be removed soon: {message}"
            ))
        },
    )
}
