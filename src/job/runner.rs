//! The process that owns one job, from its record to its result.

use super::launch::Receipt;
use super::queue::{self, Admission, Standing};
use super::spec::Spec;
use super::supervisor::Supervisor;
use super::work::Work;
use super::{Job, JobId, cleanup, conversations, journal::Journal, record, ticket};
use crate::config::{Config, JOBS_DIR};
use crate::os;
use crate::util::error::{At, Error, Reason, Result, invalid};
use crate::util::json::Json;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

/// How often the first queued job looks for a dead job in its way. Those behind it look less often.
const QUEUE_TICK: Duration = Duration::from_millis(250);
/// How long a job relies on the one ahead of it to keep watch, since that may have been suspended.
const LONGEST_TRUST: Duration = Duration::from_secs(60);

struct Owned {
    job: Job,
    spec: Spec,
    prompt: String,
    supervisor: Supervisor,
    standing: Standing,
    lock: File,
}

/// Reads a request on stdin, answers with a receipt on stdout, and then runs the job.
pub fn main() {
    os::become_supervisor();
    os::catch_interrupts();
    match accept() {
        Ok(Ok(owned)) => owned.run(),
        Ok(Err(twin)) => answer(&Receipt { job: Some(twin.id), duplicate: true, refusal: None }),
        Err(refusal) => answer(&Receipt { refusal: Some(refusal), ..Receipt::default() }),
    }
}

/// The job goes on even if the server is gone.
fn answer(receipt: &Receipt) {
    let _ = io::stdout().write_all(receipt.to_line().as_bytes());
}

/// Hands out the job's id once its folder would survive a power cut.
fn confirm(job: &Job) {
    // Some file systems cannot sync a folder; the record itself is synced already.
    let _ = os::sync_dir(job.dir()).and_then(|()| os::sync_dir(&job.config.jobs_dir));
    answer(&Receipt { job: Some(job.id), ..Receipt::default() });
}

/// The job, or the identical one that is already under way.
fn accept() -> Result<std::result::Result<Owned, Job>> {
    let (spec, prompt) = read_request()?;
    let job = Job::at(&Arc::new(Config::from_env()?), JobId::new());
    let unusable = |error: io::Error| {
        let Error { reason, message } = error.into();
        reason.because(format!(
            "The job could not be saved, so it was not started: {message} {JOBS_DIR} \
             chooses the jobs folder."
        ))
    };
    make_folder(&job).map_err(unusable)?;
    let accepted = enter(job.clone(), spec, prompt, unusable);
    if !matches!(accepted, Ok(Ok(_))) {
        let _ = queue::give_up_claims(&job);
        let _ = fs::remove_dir_all(job.dir());
    }
    accepted
}

fn read_request() -> Result<(Spec, String)> {
    let mut stdin = io::stdin().lock();
    let (spec, _) = record::read_header(&mut stdin, &"The server's request")?;
    let mut prompt = Vec::new();
    stdin.read_to_end(&mut prompt)?;
    Ok((
        spec,
        String::from_slice(&prompt)
            .ok_or_else(|| invalid("The server's request was cut short."))?,
    ))
}

fn make_folder(job: &Job) -> io::Result<()> {
    for shared in [ticket::dir(&job.config), conversations::dir(&job.config)] {
        os::private_dir().recursive(true).create(&shared).at(&shared)?;
    }
    os::private_dir().create(job.dir()).at(job.dir())?;
    // The server's directory may be one that the user wants to remove.
    std::env::set_current_dir(&job.config.jobs_dir)
}

fn enter(
    job: Job,
    spec: Spec,
    prompt: String,
    unusable: impl Fn(io::Error) -> Error,
) -> Result<std::result::Result<Owned, Job>> {
    let lock = os::lock(&job.file("lock")).map_err(&unusable)?;
    let supervisor = Supervisor::new(&job);
    job.note(Journal { runner: Some(std::process::id().into()), ..Journal::default() })
        .map_err(&unusable)?;
    let write = |file: &mut dyn Write| {
        record::write_header(file, &spec).and_then(|()| file.write_all(prompt.as_bytes()))
    };
    let staged = os::stage(&job.file("job"), write).map_err(&unusable)?;
    match queue::admit(&job, &spec, &prompt, || staged.publish()).map_err(&unusable)? {
        Admission::Duplicate(twin) => Ok(Err(twin)),
        Admission::Full(limit) => Err(Reason::Busy.because(format!(
            "{limit} jobs are unfinished, which is the limit. Wait for some to end, or cancel some."
        ))),
        Admission::Admitted(standing) => {
            Ok(Ok(Owned { job, spec, prompt, supervisor, standing, lock }))
        }
    }
}

impl Owned {
    fn run(self) {
        let Owned { job, spec, prompt, supervisor, standing, lock } = self;
        thread::scope(|scope| {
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
            // If the result cannot be written, the next look at the job tries again and says why.
            let _ = work.conclude(done).publish(&job);
            drop(lock);
        });
        queue::wake_next(&job);
        let _ = fs::remove_file(job.file("bell"));
        let _ = os::sync_dir(job.dir());
        cleanup::now_and_then(&job);
    }
}

fn wait_in_queue(job: &Job, work: &Work, mut standing: Standing) -> Result<()> {
    let mut tried = Instant::now();
    while let Standing::Queued(position) = standing {
        let undisturbed = work.supervisor.doze(QUEUE_TICK * (position.ahead + 1).min(40));
        work.check_stop()?;
        if !(undisturbed && tried.elapsed() < LONGEST_TRUST && queue::is_unchanged(job, &position))
        {
            (standing, tried) = (queue::retry(job)?, Instant::now());
        }
    }
    Ok(())
}
