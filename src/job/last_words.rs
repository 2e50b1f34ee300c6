//! The stderr of our own processes that work on a job. They print nothing there unless they crash.

use super::Job;
use crate::os;
use crate::util::lines;
use crate::util::text::excerpt;
use std::fs::File;
use std::io;

const LOG: &str = "runner.log";

pub fn log(job: &Job) -> io::Result<File> {
    os::append(&job.file(LOG))
}

/// The start, since the cause of a crash comes before its backtrace.
pub fn read(job: &Job) -> Option<String> {
    let start = lines::read_range(&File::open(job.file(LOG)).ok()?, 0, 4096).ok()?;
    Some(excerpt(&String::from_utf8_lossy(&start), 500)).filter(|words| !words.is_empty())
}

pub fn warning(job: &Job) -> Option<String> {
    let log = job.file(LOG);
    read(job).map(|words| format!("agy-mcp-server crashed: \"{words}\". See {}.", log.display()))
}
