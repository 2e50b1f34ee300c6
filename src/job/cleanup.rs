//! Removing old jobs. Runners do it after their own result is out, so that no reply waits for it.

use super::{Job, conversations, record};
use crate::os;
use crate::util::clock::{self, DAY};
use crate::util::error::if_present;
use std::time::Duration;
use std::{fs, io};

const INTERVAL: Duration = Duration::from_secs(60 * 60);

pub fn now_and_then(finished: &Job) {
    let config = &finished.config;
    let (stamp, days) = (config.cache_dir().join("cleaned"), config.keep_days.to_string());
    let keep = DAY * config.keep_days as u32;
    let recent = stamp.metadata().is_ok_and(|file| clock::age(&file) < INTERVAL.min(keep));
    if recent && fs::read(&stamp).is_ok_and(|kept| kept == days.as_bytes()) {
        return;
    }
    let _ = os::write_private(&stamp, days.as_bytes());
    // What ended while this job ran may not have been collected yet, however short the keeping time.
    let cutoff = clock::now().saturating_sub(keep).min(finished.id.created());
    for id in Job::ids(config).unwrap_or_default() {
        let _ = expire(&finished.sibling(id), cutoff);
    }
    for entry in fs::read_dir(config.cache_dir()).into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        let ours = ["features-", "models-"].iter().any(|start| name.starts_with(start));
        if ours && entry.metadata().is_ok_and(|file| clock::age(&file) > DAY) {
            let _ = fs::remove_file(entry.path());
        }
    }
}

fn expire(job: &Job, cutoff: Duration) -> io::Result<()> {
    let Ok(result) = job.file("result").metadata() else {
        let abandoned = clock::age(&job.file("lock").metadata()?) > DAY && !job.is_live();
        return if job.exists() || !abandoned { Ok(()) } else { fs::remove_dir_all(job.dir()) };
    };
    // Without a lock file it is not ours, whatever its name. One in an unknown format is left to its writer.
    if clock::modified(&result) >= cutoff
        || !job.file("lock").exists()
        || job.result().is_err_and(|error| !record::is_damage(&error))
    {
        return Ok(());
    }
    let conversation = job.conversation();
    // The record goes first: from then on the job does not exist, even if we are killed.
    if_present(fs::remove_file(job.file("job")))?;
    fs::remove_dir_all(job.dir())?;
    conversation
        .map_or(Ok(()), |conversation| conversations::forget_if_empty(&job.config, &conversation))
}
