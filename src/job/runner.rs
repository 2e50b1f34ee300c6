//! The process that owns one job, from its record to its result.

use super::launch::{READY, Receipt, STAGED_RECORD, answer, not_saved};
use super::queue::{self, Admission, Standing};
use super::spec::Spec;
use super::supervisor::Supervisor;
use super::work::Work;
use super::{Job, JobId, cleanup, journal::Journal, record, term};
use crate::config::Config;
use crate::os;
use crate::util::error::{At, Reason, Result, invalid};
use std::fs::{self, File};
use std::io::{self, Read};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

/// How often the first queued job looks for a dead job in its way. Those behind it look less often.
const QUEUE_TICK: Duration = Duration::from_millis(250);
/// How long a job relies on each one ahead of it to keep watch, since they may have been suspended.
const TRUST: Duration = Duration::from_secs(60);

struct Owned {
    job: Job,
    spec: Spec,
    prompt: String,
    supervisor: Supervisor,
    standing: Standing,
    lock: File,
}

/// Takes over a job's folder, answers with a receipt on stdout, and then runs the job.
pub fn main(id: &str) {
    os::become_supervisor();
    os::catch_interrupts();
    match accept(id) {
        Ok(Ok(owned)) => owned.run(),
        Ok(Err(twin)) => answer(&Receipt { job: Some(twin.id), duplicate: true, refusal: None }),
        Err(refusal) => answer(&Receipt { refusal: Some(refusal), ..Receipt::default() }),
    }
}

/// Hands out the job's id once its folder would survive a power cut.
fn confirm(job: &Job) {
    // The one full flush also covers the record, which the server has written out. The job runs
    // already, so its id must be handed out whatever happens.
    let _ = os::write_out_dir(job.dir());
    let _ = os::flush_dir(&job.config.jobs_dir);
    answer(&Receipt { job: Some(job.id), ..Receipt::default() });
}

/// The job, or the identical one that is already under way.
fn accept(id: &str) -> Result<std::result::Result<Owned, Job>> {
    let id = JobId::parse(id).ok_or_else(|| invalid("The runner was given no job."))?;
    let job = Job::at(&Arc::new(Config::from_env()?), id);
    // Even when this is run by hand, a job that exists is never taken over or removed.
    if job.exists() {
        return Ok(Err(job));
    }
    let accepted = enter(job.clone());
    if !matches!(accepted, Ok(Ok(_))) {
        let _ = queue::give_up_claims(&job);
        let _ = fs::remove_dir_all(job.dir());
    }
    accepted
}

fn enter(job: Job) -> Result<std::result::Result<Owned, Job>> {
    let taken = take_over(&job);
    // Even after a failure: the folder must not be removed while the server writes in it.
    let heard = io::stdin().read_exact(&mut [0; READY.len()]);
    let (lock, supervisor) = taken.map_err(not_saved)?;
    heard.map_err(|_| invalid("The server's request was cut short."))?;
    let staged = job.file(STAGED_RECORD);
    let (spec, prompt) = record::read_job(&staged, u64::MAX)?;
    job.note(Journal { project: Some(spec.cwd.clone()), ..Journal::default() })
        .map_err(not_saved)?;
    let record = job.file("job");
    let publish = || os::rename(&staged, &record).at(&record);
    match queue::admit(&job, &spec, &prompt, publish).map_err(not_saved)? {
        Admission::Duplicate(twin) => Ok(Err(twin)),
        Admission::Full(limit) => Err(Reason::Busy.because(format!(
            "{limit} jobs are unfinished, which is the limit. Wait for some to end, or cancel some."
        ))),
        Admission::Admitted(standing) => {
            Ok(Ok(Owned { job, spec, prompt, supervisor, standing, lock }))
        }
    }
}

fn take_over(job: &Job) -> io::Result<(File, Supervisor)> {
    // The server's directory may be one that the user wants to remove.
    std::env::set_current_dir(&job.config.jobs_dir)?;
    let lock = os::lock(&job.file("lock"))?;
    let supervisor = Supervisor::new(job);
    term::set(job)?;
    job.note(Journal { runner: Some(std::process::id().into()), ..Journal::default() })?;
    Ok((lock, supervisor))
}

impl Owned {
    fn run(self) {
        let Owned { job, spec, prompt, supervisor, standing, lock } = self;
        let tracking = thread::scope(|scope| {
            // agy starts meanwhile.
            if thread::Builder::new()
                .name("confirm".into())
                .spawn_scoped(scope, || confirm(&job))
                .is_err()
            {
                confirm(&job);
            }
            let mut work = Work::new(&job, &spec, supervisor);
            let done = wait_in_queue(&job, &work, standing).and_then(|()| work.run(&prompt));
            let (draft, tracking) = work.conclude(done);
            // If the result cannot be written, the next look at the job tries again and says why.
            let _ = draft.publish(&job);
            // Nobody is told of the result while we hold the lock.
            let _ = os::flush_dir(job.dir());
            drop(lock);
            tracking
        });
        queue::wake_next(&job);
        let _ = fs::remove_file(job.file("bell"));
        if let Some(tracking) = tracking {
            tracking.tidy(&job);
        }
        cleanup::now_and_then(&job);
    }
}

fn wait_in_queue(job: &Job, work: &Work, mut standing: Standing) -> Result<()> {
    let mut tried = Instant::now();
    while let Standing::Queued(position) = standing {
        let undisturbed = work.supervisor.doze(QUEUE_TICK * (position.ahead + 1).min(40));
        work.check_stop()?;
        let trusts = tried.elapsed() < TRUST * position.ahead;
        if !(undisturbed && trusts && queue::is_unchanged(job, &position)) {
            (standing, tried) = (queue::retry(job)?, Instant::now());
        }
    }
    Ok(())
}
