//! The jobs folder, and one job's place in it.

use super::journal::Journal;
use super::outcome::Finished;
use super::spec::Spec;
use super::{JobId, record, recovery};
use crate::config::{Config, JOB_MARKER};
use crate::os;
use crate::util::error::{At, Reason, Result, if_present, invalid};
use crate::util::lines;
use crate::util::sort_by;
use crate::util::text::{clip, some_of};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[derive(Clone)]
pub struct Job {
    pub id: JobId,
    pub config: Arc<Config>,
    dir: PathBuf,
}

pub enum State {
    Queued(Journal),
    Running(Journal),
    Finished(Box<Finished>),
}

impl Job {
    pub(super) fn at(config: &Arc<Config>, id: JobId) -> Job {
        Job { id, config: Arc::clone(config), dir: config.jobs_dir.join(id.to_string()) }
    }

    /// Another job in the same folder.
    pub fn sibling(&self, id: JobId) -> Job {
        Job::at(&self.config, id)
    }

    /// The one job that an id, or the start of one, names.
    pub fn find(config: &Arc<Config>, given: &str) -> Result<Job> {
        let prefix = given.trim().to_ascii_lowercase();
        if prefix.is_empty()
            || prefix.len() > 64
            || !prefix.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
        {
            return Err(invalid(format!(
                "{:?} is not a job id. antigravity_job_status lists the jobs.",
                clip(given, 100)
            )));
        }
        let ids = match JobId::parse(&prefix) {
            Some(id) => vec![id],
            None => Job::ids(config)?
                .into_iter()
                .filter(|id| id.to_string().starts_with(&prefix))
                .collect(),
        };
        let mut jobs: Vec<_> = ids
            .into_iter()
            .map(|id| Job::at(config, id))
            .filter(|job| job.exists() && job.is_shown())
            .collect();
        match jobs.len() {
            0 => Err(Reason::NotFound.because(format!(
                "There is no job {prefix}. antigravity_job_status lists the jobs."
            ))),
            1 => Ok(jobs.remove(0)),
            _ => Err(invalid(format!(
                "{prefix} matches several jobs: {}. Give more of the id.",
                some_of(jobs.iter().map(|job| job.id.to_string()))
            ))),
        }
    }

    /// Every job: the unfinished ones first, then the newest.
    pub fn all(config: &Arc<Config>) -> io::Result<impl Iterator<Item = Job>> {
        let unfinished = ids_in(&super::ticket::dir(config))?;
        let mut ids = Job::ids(config)?;
        sort_by(&mut ids, |&id| {
            (!unfinished.contains(&id) || Job::at(config, id).has_result(), std::cmp::Reverse(id))
        });
        Ok(ids
            .into_iter()
            .map(|id| Job::at(config, id))
            .filter(|job| job.exists() && job.is_shown()))
    }

    pub fn ids(config: &Config) -> io::Result<Vec<JobId>> {
        ids_in(&config.jobs_dir)
    }

    pub(super) fn is_shown(&self) -> bool {
        self.config.allowed_dirs.is_none()
            || self.spec().is_ok_and(|spec| super::policy::allows(&self.config, &spec.cwd))
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub(super) fn file(&self, name: &str) -> PathBuf {
        self.dir.join(name)
    }

    /// The environment entry that every process of this job inherits.
    pub(super) fn marker(&self) -> String {
        format!("{JOB_MARKER}={}", self.id)
    }

    pub(super) fn exists(&self) -> bool {
        self.file("job").is_file()
    }

    pub fn spec(&self) -> Result<Spec> {
        Ok(self.spec_and_prompt(0)?.0)
    }

    /// With at most `length` bytes of the prompt.
    pub fn spec_and_prompt(&self, length: u64) -> Result<(Spec, String)> {
        record::read_job(&self.file("job"), length)
    }

    pub(super) fn has_result(&self) -> bool {
        self.file("result").exists()
    }

    pub(super) fn result(&self) -> Result<Option<Finished>> {
        let path = self.file("result");
        let file = if_present(File::open(&path))
            .map_err(|error| record::out_of_reach(&path.display(), error))?;
        file.map(|file| Finished::read(file, &path)).transpose()
    }

    /// Whether a live runner still works on it, if only to flush its result to the disk.
    pub fn is_live(&self) -> bool {
        os::is_unlocked(&self.file("lock")).map_or_else(|_| !self.has_result(), |free| !free)
    }

    /// The state now. A job whose runner has died is recovered on the way.
    pub fn look(&self) -> Result<State> {
        if self.is_live() {
            let journal = self.journal();
            return Ok(if journal.started_millis.is_some() {
                State::Running(journal)
            } else {
                State::Queued(journal)
            });
        }
        recovery::recover(self)?;
        let removed = || Reason::NotFound.because(format!("Job {} was removed.", self.id));
        let mut finished = self.result()?.ok_or_else(removed)?;
        // Without the record a report lacks things, such as that the work was done in a copy.
        finished.outcome.warnings.extend(self.spec().err().map(|error| error.message));
        if super::ticket::restore_path(self).exists() && !self.is_restoring() {
            let _ = self.settle_restore();
        }
        Ok(State::Finished(finished.into()))
    }

    /// The conversation that this job's turns belong to, once that is known.
    pub fn conversation(&self) -> Option<String> {
        let recorded = || {
            self.result().ok()?.and_then(|Finished { outcome, .. }| {
                outcome.requested_conversation.or(outcome.conversation)
            })
        };
        self.journal().conversation.or_else(recorded)
    }

    /// The last few steps of a job that still runs.
    pub fn recent_progress(&self) -> Vec<String> {
        let tail = lines::tail(&self.file("progress"), 4096);
        let steps: Vec<_> = tail.lines().collect();
        steps[steps.len().saturating_sub(5)..].iter().map(|&step| step.into()).collect()
    }

    /// Asks the runner to stop. The request is a file, so it holds even if the runner dies first.
    pub fn cancel(&self) -> io::Result<()> {
        if !self.has_result() {
            os::write_private(&self.file("cancel"), b"")?;
            self.ring();
        }
        Ok(())
    }

    /// Makes the runner look up at once.
    pub(super) fn ring(&self) {
        os::ring(&self.file("bell"));
    }

    pub(super) fn is_cancelled(&self) -> bool {
        self.file("cancel").exists()
    }
}

fn ids_in(dir: &Path) -> io::Result<Vec<JobId>> {
    let entries = if_present(fs::read_dir(dir)).at(dir)?.into_iter().flatten().flatten();
    Ok(entries.filter_map(|entry| JobId::parse(entry.file_name().to_str()?)).collect())
}
