//! Handing a job to a runner of its own. The record is written while the runner starts, and the
//! runner gives it its name, which makes the job exist.

use super::spec::Spec;
use super::{Job, JobId, conversations, last_words, policy, record, ticket};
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
    match read_answer(answer).unwrap_or_default() {
        Receipt { job: Some(id), duplicate, .. } => {
            Ok(Launched { job: job.sibling(id), duplicate })
        }
        Receipt { refusal, .. } => Err(refusal.unwrap_or_else(|| {
            let how = last_words::read(job)
                .map_or("without a word".into(), |words| format!("with \"{words}\""));
            not_started(&format!(
                "it ended {how}; antigravity_job_status shows whether the job exists"
            ))
        })),
    }
}

/// Stages the record and starts the runner, side by side.
fn prepare(job: &Job, spec: &Spec, prompt: &str) -> Result<Pipes> {
    // By this file the clean-up knows a folder as ours.
    os::write_private(&job.file("lock"), b"").map_err(not_saved)?;
    let (same, (sender, started)) = (job.clone(), mpsc::channel());
    let keep = move || match start_own(&same, &[RUNNER, &same.id.to_string()]) {
        Ok(mut runner) => {
            let pipes = runner.stdin.take().zip(runner.stdout.take());
            let _ = sender.send(pipes.ok_or(io::ErrorKind::BrokenPipe.into()));
            let _ = runner.wait();
            // A runner that took no job empties its folder, which Windows keeps while its log is open.
            let _ = fs::remove_dir(same.dir());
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

/// Starts this program again, to work on a job whether or not we live on.
pub(super) fn start_own(job: &Job, words: &[&str]) -> io::Result<Child> {
    let mut command = os::own_command()?;
    command.envs(job.config.runner_variables.iter().cloned());
    command.args(words).stdin(Stdio::piped()).stdout(Stdio::piped());
    os::spawn_detached(command.stderr(last_words::log(job).map_or(Stdio::null(), Stdio::from)))
}

/// The one line that such a process prints. It goes on even if nobody listens any more.
pub(super) fn answer(value: &impl Json) {
    let _ = io::stdout().write_all(value.to_line().as_bytes());
}

pub(super) fn read_answer<T: Json>(output: ChildStdout) -> Option<T> {
    T::from_slice(BufReader::new(output).lines().next()?.ok()?.as_bytes())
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
