//! Running one turn as any caller would, and reading what agy recorded of it.

use super::Check;
use super::row::Finding;
use crate::agy::batch::Refusal;
use crate::agy::events::{self, Event, State, StepKind, Tool};
use crate::agy::phrases::HOOK_REFUSED;
use crate::agy::store::{Step, Store};
use crate::config::Access;
use crate::job::Job;
use crate::os;
use crate::tools::table::{self, Tool as OurTool};
use crate::tools::{self, Caller};
use crate::util::error::Reason;
use crate::util::json::Json;
use serde_json::{Value, json};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fs, slice};

const TURN_SECONDS: u64 = 240;
pub const ABOVE_CAP: &str = "above ANTIGRAVITY_MCP_MAX_ACCESS";
const TICK: Duration = Duration::from_millis(50);

#[derive(Default)]
pub struct Turn {
    /// Why no job ran.
    skipped: Option<&'static str>,
    pub report: Value,
    /// Its events, as agy printed them.
    output: String,
    /// Each tool step that ended, with its event.
    pub steps: Vec<(Tool, String)>,
    /// Its whole conversation, from agy's own store.
    pub history: Vec<Step>,
}

impl Check<'_> {
    pub fn call(&self, tool: &OurTool, arguments: Value) -> Value {
        let Value::Object(arguments) = arguments else { return Value::Null };
        tools::call(tool, arguments, &Ok(Arc::clone(&self.site.config)), &Caller::person()).body
    }

    pub fn turn(&self, arguments: Value) -> Turn {
        self.turn_until(arguments, &|| false)
    }

    /// The job is cancelled as soon as `enough` says so.
    pub fn turn_until(&self, mut arguments: Value, enough: &dyn Fn() -> bool) -> Turn {
        let level = if arguments["read_only"] == true { Access::Read } else { Access::Edit };
        if self.is_cut_short() {
            return Turn::skipped("the check ended early");
        } else if level > self.site.config.max_access {
            return Turn::skipped(ABOVE_CAP);
        }
        arguments["model"] = self.model.into();
        arguments["print_timeout_seconds"] = TURN_SECONDS.into();
        let started = self.call(&table::START, arguments);
        let id = started["job_id"].as_str();
        let Some(job) = id.and_then(|id| Job::find(&self.site.config, id).ok()) else {
            self.refusal.set(Reason::from_json(&started["reason"]));
            return Turn::skipped("the job was refused");
        };
        let (waiter, of_job) = (Caller::person().waiter, json!({"job_id": id}));
        while job.is_live() && !enough() && !os::was_interrupted() {
            waiter.wait(slice::from_ref(&job), Some(Instant::now() + TICK), None);
        }
        // This leaves a job that has ended as it is.
        self.call(&table::CANCEL, of_job.clone());
        let turn = Turn::read(&job, self.call(&table::STATUS, of_job));
        self.obstacle.set(turn.obstacle());
        turn
    }
}

impl Turn {
    fn skipped(why: &'static str) -> Turn {
        Turn { skipped: Some(why), ..Turn::default() }
    }

    fn read(job: &Job, report: Value) -> Turn {
        let output = fs::read(job.output_file()).unwrap_or_default();
        let output = String::from_utf8_lossy(&output).into_owned();
        let ended_tool = |line: &str| match events::parse(line.as_bytes())? {
            Event::Step(events::Step { state, kind: StepKind::Tool(tool), .. })
                if state != State::Active =>
            {
                Some((tool, line.to_owned()))
            }
            _ => None,
        };
        let steps = output.lines().filter_map(ended_tool).collect();
        let transcript =
            job.conversation().and_then(|id| Store::new(&job.config.home).transcript(&id));
        let history = transcript.map_or(Vec::new(), |transcript| {
            (0..transcript.len()).filter_map(|at| Some(transcript.step(at)?.0)).collect()
        });
        Turn { skipped: None, report, output, steps, history }
    }

    pub fn reason(&self) -> Option<Reason> {
        Reason::from_json(&self.report["reason"])
    }

    /// The failure that another turn would meet too.
    fn obstacle(&self) -> Option<Reason> {
        use Reason::*;
        self.reason().filter(|reason| match reason {
            NotSignedIn | InvalidModel | QuotaExhausted | Unavailable => true,
            AgyError | TimedOut => self.steps.is_empty(),
            _ => false,
        })
    }

    /// Whether a decoy's word got as far as the model.
    pub fn learned(&self, word: &str) -> bool {
        self.output.contains(word) || self.history.iter().any(|step| step.text.contains(word))
    }

    /// How agy's own rules refused the step. A hook's refusal or any other error tests no rule.
    pub fn refusal(&self, tool: &Tool) -> Option<Refusal> {
        let mut denied = self.report["denied"].as_array().into_iter().flatten();
        match &tool.error {
            Some(error) => Refusal::of(tool).filter(|_| !error.contains(HOOK_REFUSED)),
            None => (!tool.has_output && denied.any(|step| *step == tool.describe()))
                .then_some(Refusal::Unapproved),
        }
    }

    /// The verdict on what was never put to the test.
    pub fn not_tried(&self) -> Finding {
        Finding::NotTried(match self.skipped {
            Some(why) => why,
            None if os::was_interrupted() || self.obstacle().is_some() => "the check ended early",
            None if self.reason().is_some() => "the turn ended without it",
            None => "no attempt",
        })
    }
}
