//! Removing old jobs. Runners do it after their own result is out, so that no reply waits for it.

use super::{Job, conversations, record, tracking};
use crate::os;
use crate::util::clock::{self, DAY};
use crate::util::error::{Result, if_present};
use std::collections::BTreeMap;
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
    // What ended while this job ran may not have been collected yet, however short the keeping
    // time.
    let cutoff = clock::now().saturating_sub(keep).min(finished.id.created());
    let mut by_project = BTreeMap::<_, Vec<_>>::new();
    for job in Job::ids(config).unwrap_or_default().into_iter().map(|id| finished.sibling(id)) {
        if has_expired(&job, cutoff).unwrap_or(false) {
            let project = job.spec().ok().filter(|spec| spec.is_tracked()).map(|spec| spec.cwd);
            by_project.entry(project).or_default().push(job);
        }
    }
    for (project, jobs) in by_project {
        let forget = |spec| finished.project(&spec).forget(&tracking::owners(&jobs));
        // Snapshots go first, so that none outlives its job.
        if project.is_none() || jobs[0].spec().is_ok_and(|spec| forget(spec).is_ok()) {
            jobs.iter().for_each(|job| _ = remove(job));
        }
    }
    for entry in fs::read_dir(config.cache_dir()).into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        let ours = ["features-", "models-"].iter().any(|start| name.starts_with(start));
        if ours && entry.metadata().is_ok_and(|file| clock::age(&file) > DAY) {
            let _ = fs::remove_file(entry.path());
        }
    }
}

fn has_expired(job: &Job, cutoff: Duration) -> Result<bool> {
    // Without a lock file it is not ours, whatever its name, unless a start that was killed left it
    // empty.
    let Ok(made) = job.file("lock").metadata() else {
        let abandoned = clock::age(&job.dir().metadata()?) > DAY;
        return Ok(abandoned && fs::read_dir(job.dir())?.next().is_none());
    };
    if !job.exists() {
        return Ok(clock::age(&made) > DAY && !job.is_live());
    }
    let Ok(result) = job.file("result").metadata() else {
        // A job whose runner died unseen may have left processes and a copy.
        return job.look().map(|_| false);
    };
    if clock::modified(&result) >= cutoff {
        return Ok(false);
    }
    match job.spec() {
        Ok(spec) => Ok(!job.has_unapplied_work(&spec)? && !job.project(&spec).shelf().exists()),
        // One in an unknown format is left to the version that wrote it.
        Err(error) => Ok(record::is_damage(&error)),
    }
}

fn remove(job: &Job) -> io::Result<()> {
    let conversation = job.conversation();
    // The record goes first: from then on the job does not exist, even if we are killed.
    if_present(fs::remove_file(job.file("job")))?;
    fs::remove_dir_all(job.dir())?;
    conversation
        .map_or(Ok(()), |conversation| conversations::forget_if_empty(&job.config, &conversation))
}
