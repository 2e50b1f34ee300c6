//! Carrying out one command, which may take several calls to print a long reply.

use super::commands::Command;
use super::live::Live;
use super::parse::Format;
use super::render::{self, Rendered, items};
use super::terminal::{Terminal, inert_json};
use crate::config::Config;
use crate::tools::table::{self, Tool};
use crate::tools::{self, Caller, Reply};
use crate::util::error;
use serde_json::{Map, Value};
use std::sync::Arc;

pub type Arguments = Map<String, Value>;

pub struct Session {
    pub command: &'static Command,
    pub arguments: Arguments,
    pub config: error::Result<Arc<Config>>,
}

/// The start of a list.
pub struct Rows {
    pub rows: Vec<Value>,
    pub next_offset: Option<u64>,
}

impl Session {
    /// Returns whether the command succeeded.
    pub fn answer(&self, format: Format) -> bool {
        let reply = self.first_call();
        let printed = match format {
            Format::Json => {
                Terminal::stdout().line(&inert_json(&reply.body));
                Ok(())
            }
            Format::Text if is_refusal(&reply) => Err(reply.body.clone()),
            Format::Text => (self.command.render)(self, &reply.body),
        };
        printed.inspect_err(render::refusal).is_ok() && self.succeeded(&reply)
    }

    fn first_call(&self) -> Reply {
        let mut caller = Caller::person();
        let live = self.command.waits.then(|| Live::start(caller.waiter.waker()));
        let show = live.as_ref().map(|live| |step: &str| live.step(step));
        caller.progress = show.as_ref().map(|show| show as _);
        tools::call(self.command.tool, self.arguments.clone(), &self.config, &caller)
    }

    fn succeeded(&self, Reply { body, is_error }: &Reply) -> bool {
        let all_jobs_did = || {
            let reports = items(&body["jobs"]).chain([body]);
            let mut statuses = reports.filter_map(|report| report["status"].as_str());
            // The jobs in `more` have ended, but their reports did not fit.
            let did =
                |id| self.report(&table::STATUS, id).is_ok_and(|job| job["status"] == "succeeded");
            statuses.all(|status| status == "succeeded")
                && body["pending"][0].is_null()
                && items(&body["more"]).all(did)
        };
        let fell_short = body["ok"] == false || body["status"] == "conflicted";
        !is_error && !fell_short && (!self.command.waits || all_jobs_did())
    }

    /// What `tool` says of one job, for the command's `part` if the tool has parts.
    pub fn report(&self, tool: &Tool, job_id: &Value) -> Result<Value, Value> {
        let mut arguments = self.arguments.clone();
        arguments.retain(|name, _| name == "part" && tool.args().any(|arg| arg.name == name));
        arguments.insert("job_id".into(), job_id.clone());
        self.call(tool, arguments)
    }

    /// A further call for the same command. The error is its refusal.
    fn call(&self, tool: &Tool, arguments: Arguments) -> Result<Value, Value> {
        let reply = tools::call(tool, arguments, &self.config, &Caller::person());
        if is_refusal(&reply) { Err(reply.body) } else { Ok(reply.body) }
    }

    /// None after the last page.
    fn page_after(
        &self,
        page: &Value,
        tool: &Tool,
        arguments: &Arguments,
    ) -> Result<Option<Value>, Value> {
        let Some(offset) = page["next_offset"].as_u64() else { return Ok(None) };
        let mut arguments = arguments.clone();
        arguments.insert("offset".into(), offset.into());
        self.call(tool, arguments).map(Some)
    }

    /// Gives `each` this page and all that follow it, which `tool` has under these arguments.
    pub fn pages(
        &self,
        first: &Value,
        tool: &Tool,
        arguments: &Arguments,
        mut each: impl FnMut(&Value),
    ) -> Rendered {
        each(first);
        let mut next = self.page_after(first, tool, arguments)?;
        while let Some(page) = next {
            each(&page);
            next = self.page_after(&page, tool, arguments)?;
        }
        Ok(())
    }

    /// The rows of a list, from as many pages as it takes to reach the limit that was asked for.
    pub fn rows(&self, first: &Value, field: &str) -> Result<Rows, Value> {
        let asked = self.arguments.get("limit").and_then(Value::as_str);
        let limit: usize = asked.and_then(|limit| limit.parse().ok()).unwrap_or(0);
        let mut rows: Vec<_> = items(&first[field]).cloned().collect();
        let (mut page, mut arguments) = (first.clone(), self.arguments.clone());
        while rows.len() < limit {
            arguments.insert("limit".into(), (limit - rows.len()).into());
            let Some(next) = self.page_after(&page, self.command.tool, &arguments)? else { break };
            rows.extend(items(&next[field]).cloned());
            page = next;
        }
        Ok(Rows { rows, next_offset: page["next_offset"].as_u64() })
    }
}

/// The report of a failed job is an error too, but one to print as a report.
fn is_refusal(reply: &Reply) -> bool {
    reply.is_error && reply.body["job_id"].is_null() && reply.body["jobs"].is_null()
}
