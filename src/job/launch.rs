//! Handing a job to a runner of its own.

use super::spec::Spec;
use super::{Job, JobId, policy, record};
use crate::config::Config;
use crate::os;
use crate::util::error::{Error, Reason, Result};
use crate::util::json::{Json, json_struct};
use crate::util::spawn;
use std::io::{self, BufRead, BufReader, Write};
use std::process::Stdio;
use std::sync::Arc;

/// The argument that makes this program a runner.
pub const RUNNER: &str = "__runner";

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
    let failed = |problem: &dyn std::fmt::Display| {
        Reason::Busy
            .because(format!("The job's runner could not be started: {problem}. Try again."))
    };
    let receipt = hand_over(spec, prompt).map_err(|error| failed(&error))?;
    match receipt {
        Receipt { job: Some(id), duplicate, .. } => {
            Ok(Launched { job: Job::at(config, id), duplicate })
        }
        Receipt { refusal, .. } => Err(refusal.unwrap_or_else(|| {
            failed(&"it ended without a word; antigravity_job_status shows whether the job exists")
        })),
    }
}

fn hand_over(spec: &Spec, prompt: &str) -> io::Result<Receipt> {
    let mut command = os::own_command()?;
    let mut runner = os::spawn_detached(
        command.arg(RUNNER).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()),
    )?;
    let pipes = runner.stdin.take().zip(runner.stdout.take());
    spawn("reap", move || drop(runner.wait()))?;
    let (mut request, answer) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
    // The prompt goes as JSON, so that a runner never acts on the half that a killed server left
    // it.
    let sent = record::write_header(&mut request, spec)
        .and_then(|()| request.write_all(prompt.to_owned().to_line().as_bytes()));
    drop(request);
    let mut line = Vec::new();
    BufReader::new(answer).read_until(b'\n', &mut line)?;
    Receipt::from_slice(&line).map_or_else(|| sent.map(|()| Receipt::default()), Ok)
}
