//! The tools: what each takes, what it does, and the reply that it gives.
//!
//! Invariant: each argument is declared once, in `table`, and that gives its schema, its validation
//! and its command-line flag. Nothing here knows how a reply travels.

pub mod args;
mod changes;
mod checked;
mod clean;
mod describe;
mod doctor;
mod history;
mod jobs;
mod models;
mod paging;
mod repeat;
mod report;
mod run;
pub mod table;
mod whereabouts;

pub use crate::job::follow::{Waiter, Wake};
pub use describe::own_project;
pub use doctor::live as live_check;

use crate::agy::{install, permissions};
use crate::config::{self, Config};
use crate::job::Job;
use crate::job::follow::Progress;
use crate::util::error::{Error, Result};
use crate::util::text;
use checked::Args;
use serde_json::{Map, Value, json};
use std::sync::Arc;
use std::time::{Duration, Instant};
use table::Tool;

/// How long a caller can be kept waiting.
#[derive(Clone, Copy)]
pub enum Patience {
    /// Its client gives up soon after this.
    AtMost(Duration),
    /// This long, unless the call asks for more.
    Usually(Duration),
    Endless,
}

/// Who calls, and how to keep in touch with them.
pub struct Caller<'a> {
    pub patience: Patience,
    /// Whether the server's own directory is likely to be the caller's project.
    pub started_in_project: bool,
    pub waiter: Waiter,
    pub progress: Option<&'a dyn Fn(&str)>,
}

impl Caller<'_> {
    /// Someone at a terminal, who waits as long as it takes.
    pub fn person() -> Self {
        Caller {
            patience: Patience::Endless,
            started_in_project: true,
            waiter: Waiter::new(),
            progress: None,
        }
    }
}

pub struct Reply {
    pub body: Value,
    pub is_error: bool,
}

impl From<Value> for Reply {
    fn from(body: Value) -> Reply {
        Reply { is_error: body["status"] == "failed", body }
    }
}

impl From<Error> for Reply {
    fn from(Error { reason, message }: Error) -> Reply {
        json!({"status": "failed", "reason": reason.word(), "message": text::clip(&message, 6000)})
            .into()
    }
}

/// One call of a tool, with its arguments checked.
pub struct Call<'a> {
    args: Args,
    config: &'a Arc<Config>,
    caller: &'a Caller<'a>,
    began: Instant,
}

pub fn call(
    tool: &Tool,
    arguments: Map<String, Value>,
    config: &Result<Arc<Config>>,
    caller: &Caller,
) -> Reply {
    if let Err(error) = config
        && tool.name == table::DOCTOR.name
    {
        return doctor::without_settings(error);
    }
    let run = || {
        let config = config.as_ref().map_err(Error::clone)?;
        let args = Args::check(tool, arguments, &config.home)?;
        (tool.run)(&Call { args, config, caller, began: Instant::now() })
    };
    run().unwrap_or_else(Reply::from)
}

/// The argument that an id belongs in, for a person who need not say which kind it is.
pub fn kind_of_id(id: &str, config: &Result<Arc<Config>>) -> &'static str {
    let could_be_conversation =
        id.len() >= 8 && id.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
    let is_job = || config.as_ref().is_ok_and(|config| Job::find(config, id).is_ok());
    if could_be_conversation && !is_job() { "conversation_id" } else { "job_id" }
}

/// The conversation of the job that `id` names, or else `id` itself.
pub fn conversation_of(id: &str, config: &Result<Arc<Config>>) -> String {
    config
        .as_ref()
        .ok()
        .and_then(|config| Job::find(config, id).ok()?.conversation())
        .unwrap_or_else(|| id.into())
}

/// The variables that agy or this server reads, which a client that drops variables must pass on.
pub fn forwarded_variables() -> impl Iterator<Item = &'static str> {
    let locations =
        permissions::location_variables().filter(|name| !install::NEEDED_VARIABLES.contains(name));
    install::NEEDED_VARIABLES.into_iter().chain(locations).chain(config::SETTINGS)
}

/// The first step that a waiting caller is told of.
#[derive(PartialEq)]
enum Since {
    JobBegan,
    Now,
}

impl Call<'_> {
    fn job(&self) -> Result<Job> {
        Job::find(self.config, self.args.required("job_id"))
    }

    /// Waits for one of the jobs to end, as long as was asked and the caller can bear.
    fn wait(&self, jobs: &[Job], asked_seconds: Option<u64>, since: Since) -> Option<Wake> {
        let asked = asked_seconds.map(Duration::from_secs);
        let length = match self.caller.patience {
            Patience::AtMost(most) => {
                Some(asked.unwrap_or(Duration::MAX).min(self.config.wait.unwrap_or(most)))
            }
            Patience::Usually(usual) => match self.config.wait {
                Some(most) => Some(asked.unwrap_or(most).min(most)),
                None => asked.or(Some(usual)),
            },
            Patience::Endless => asked,
        };
        let tell = self.caller.progress.filter(|_| length != Some(Duration::ZERO));
        let progress = tell.map(|tell| Progress::new(jobs, since == Since::JobBegan, tell));
        self.caller.waiter.wait(jobs, length.map(|length| self.began + length), progress)
    }
}
