//! The tools that start a job. They differ only in how they fill its description and how long they
//! wait.

use super::describe::{Thread, describe, thread};
use super::report::{View, report};
use super::{Call, Reply, Since, Wake, jobs};
use crate::agy::models;
use crate::job::launch::launch;
use crate::job::spec::Spec;
use crate::util::error::{Reason, Result, invalid};
use std::slice;

pub fn run(call: &Call) -> Result<Reply> {
    let spec = described(call)?;
    start_and_wait(call, &spec, call.args.required("prompt"), call.args.number("timeout_seconds"))
}

pub fn follow_up(call: &Call) -> Result<Reply> {
    if call.args.text("conversation_id").is_none() && call.args.text("job_id").is_none() {
        return Err(invalid("Give conversation_id or job_id, to say what to continue."));
    }
    run(call)
}

pub fn start(call: &Call) -> Result<Reply> {
    start_and_wait(call, &described(call)?, call.args.required("prompt"), Some(0))
}

pub fn execute(call: &Call) -> Result<Reply> {
    let mut spec = describe(call, Thread::default())?;
    spec.execute = true;
    spec.phases_only = call.args.text("detail_level") == Some("summary");
    spec.limit_seconds = call.args.number("timeout_seconds").unwrap_or(1800);
    if spec.model.is_none() {
        // The effort is part of the model's id, and agy's default model may not take one.
        let effort = spec.effort.take();
        call.caller.progress.inspect(|tell| tell("choosing a model"));
        let wanted = effort.as_deref().unwrap_or("high");
        match models::newest_fast(call.config, &spec.agy.path, wanted) {
            Ok(model) => spec.model = Some(model),
            Err(why) if effort.is_some() => spec.warnings.push(format!(
                "effort {wanted} had no effect, because {why}; agy's default model is used. To \
                 choose, give a model from antigravity_models."
            )),
            Err(_) => {}
        }
    }
    start_and_wait(call, &spec, call.args.required("task"), None)
}

/// A new effort replaces the one in an inherited model's id.
fn described(call: &Call) -> Result<Spec> {
    let mut spec = describe(call, thread(call)?)?;
    if call.args.text("model").is_none()
        && let Some((model, effort)) = spec.model.as_ref().zip(spec.effort.as_ref())
        && let Some(base) = models::without_other_effort(model, effort)
    {
        spec.model = Some(base);
    }
    Ok(spec)
}

fn start_and_wait(call: &Call, spec: &Spec, prompt: &str, wait: Option<u64>) -> Result<Reply> {
    if call.caller.waiter.is_aborted() {
        return Err(Reason::Interrupted.because("The call was cancelled before its job began."));
    }
    let launched = launch(call.config, spec, prompt)?;
    let job = &launched.job;
    let woken = call.wait(slice::from_ref(job), wait, Since::JobBegan);
    if woken == Some(Wake::Abort) && !launched.duplicate {
        jobs::stop(call, job)?;
    }
    let warning = launched.duplicate.then_some(
        "An identical call was still unfinished, so this is that job; no second one was started.",
    );
    Ok(report(job, &View { warning, ..View::WHOLE })?.into())
}
