//! Handing a job to a runner of its own. The record is written while the runner starts, and the
//! runner gives it its name, which makes the job exist.

use super::spec::Spec;
use super::{Job, JobId, conversations, policy, record, ticket};
use crate::config::{Config, JOBS_DIR};
use crate::os;
use crate::util::error::{At, Error, Reason, Result};
use crate::util::json::{Json, json_struct};
use crate::util::spawn;
use std::fs;
use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, ChildStdout, Stdio};
use std::sync::{Arc, mpsc};

/// The argument that makes this program a runner.
pub const RUNNER: &str = "__runner";
pub(super) const STAGED_RECORD: &str = "job.tmp";
/// What a runner is sent once the record is whole. It never acts on half of one.
pub(super) const READY: &[u8] = b"ready";

json_struct! {
    /// The one line that a runner answers with.
    #[derive(Default)]
    pub(super) struct Receipt {
        pub job: Option<JobId>,
        pub duplicate: bool,
        pub refusal: Option<Error>,
    }
}

pub struct Launched {
    pub job: Job,
    /// The job is an earlier, identical one.
    pub duplicate: bool,
}

/// Returns once the job is safely on disk.
pub fn launch(config: &Arc<Config>, spec: &Spec, prompt: &str) -> Result<Launched> {
    policy::check_request(config, spec)?;
    policy::clear_turn(config, spec, &spec.cwd)?;
    let job = Job::at(config, JobId::new());
    make_folder(&job).map_err(not_saved)?;
    let launched = prepare(&job, spec, prompt).and_then(|pipes| hand_over(&job, pipes));
    // The runner has ended by now, or will never be told to begin.
    if launched.is_err() && !job.exists() {
        let _ = fs::remove_dir_all(job.dir());
    }
    launched
}

/// A runner's input and output.
type Pipes = (ChildStdin, ChildStdout);

fn hand_over(job: &Job, (mut request, answer): Pipes) -> Result<Launched> {
    // A runner that cannot hear this has given its reason, or none.
    let _ = request.write_all(READY);
    let line = BufReader::new(answer).lines().next().and_then(io::Result::ok).unwrap_or_default();
    match Receipt::from_slice(line.as_bytes()).unwrap_or_default() {
        Receipt { job: Some(id), duplicate, .. } => {
            Ok(Launched { job: job.sibling(id), duplicate })
        }
        Receipt { refusal, .. } => Err(refusal.unwrap_or_else(|| {
            not_started(
                &"it ended without a word; antigravity_job_status shows whether the job exists",
            )
        })),
    }
}

/// Stages the record and starts the runner, side by side.
fn prepare(job: &Job, spec: &Spec, prompt: &str) -> Result<Pipes> {
    // By this file the clean-up knows a folder as ours.
    os::write_private(&job.file("lock"), b"").map_err(not_saved)?;
    let (id, (sender, started)) = (job.id, mpsc::channel());
    let keep = move || match start_runner(id) {
        Ok(mut runner) => {
            let pipes = runner.stdin.take().zip(runner.stdout.take());
            let _ = sender.send(pipes.ok_or(io::ErrorKind::BrokenPipe.into()));
            let _ = runner.wait();
        }
        Err(error) => _ = sender.send(Err(error)),
    };
    spawn("runner", keep).map_err(|error| not_started(&error))?;
    os::write_synced(&job.file(STAGED_RECORD), |file| {
        record::write_header(file, spec).and_then(|()| file.write_all(prompt.as_bytes()))
    })
    .map_err(not_saved)?;
    started.recv().map_err(|error| not_started(&error))?.map_err(|error| not_started(&error))
}

fn make_folder(job: &Job) -> io::Result<()> {
    for shared in [ticket::dir(&job.config), conversations::dir(&job.config)] {
        os::private_dir().recursive(true).create(&shared).at(&shared)?;
    }
    os::private_dir().create(job.dir()).at(job.dir())
}

fn start_runner(job: JobId) -> io::Result<Child> {
    let mut command = os::own_command()?;
    command.args([RUNNER, &job.to_string()]);
    os::spawn_detached(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()))
}

fn not_started(problem: &dyn std::fmt::Display) -> Error {
    Reason::Busy.because(format!("The job's runner could not be started: {problem}. Try again."))
}

pub(super) fn not_saved(error: io::Error) -> Error {
    let Error { reason, message } = error.into();
    reason.because(format!(
        "The job could not be saved, so it was not started: {message} {JOBS_DIR} chooses the jobs \
         folder."
    ))
}
