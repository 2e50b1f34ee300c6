//! How a turn ended. agy's exit code and `status` both mislead, so this weighs all the evidence,
//! and of the answer's own text only whether it is the safety filter's notice.

use super::causes::{self, Cause};
use super::denial::Grants;
use super::events::{Ending, Tool};
use super::redact::{quote, redacted};
use super::stderr::Stderr;
use super::turn::{Subagents, Turn};
use super::{log, phrases};
use crate::config::Access;
use crate::util::error::{Error, Reason};
use crate::util::text;
use std::time::Duration;

/// Why we stopped agy, or could not see it to its end.
#[derive(Clone, Debug, PartialEq)]
pub enum Stop {
    Cancelled,
    OtherConversation,
    SignIn,
    TimeLimit,
    WroteWhileReading(String),
    /// It would have approved every request of a confined job.
    Unconfined,
    /// Our own process was told to end.
    Signalled,
    /// It gave its result and then did not exit, so its exit status says nothing.
    Lingered,
    RunnerDied,
}

pub struct Evidence<'a> {
    pub turn: &'a Turn,
    pub stderr: &'a Stderr,
    pub stop: Option<&'a Stop>,
    /// None if a signal ended it.
    pub exit_code: Option<i32>,
    pub grants: &'a Grants<'a>,
    pub requested_conversation: Option<&'a str>,
    pub wants_structured_output: bool,
    /// The end of agy's log, or with `true` only what followed the last tool step. It is asked for
    /// only when nothing else explains a failure.
    pub log: &'a dyn Fn(bool) -> String,
}

#[derive(Default)]
pub struct Verdict {
    pub failure: Option<Error>,
    pub warnings: Vec<String>,
    /// Whether the failure is that agy did not keep to its access level.
    pub broke_rules: bool,
    /// Whether the turn was cut short.
    pub partial: bool,
    pub retry_in: Option<Duration>,
    /// The request that ended the turn.
    pub denied: Option<String>,
}

pub fn judge(evidence: &Evidence) -> Verdict {
    let no_ending = Ending::default();
    let case = Case { evidence, ending: evidence.turn.ending.as_ref().unwrap_or(&no_ending) };
    let mut verdict = Verdict { warnings: case.warnings(), ..Verdict::default() };
    let breach = case.breach();
    verdict.broke_rules = breach.is_some();
    verdict.failure = case.wrong_conversation().or(breach).or_else(|| case.failure(&mut verdict));
    let cut_short =
        verdict.failure.as_ref().is_some_and(|failure| failure.reason != Reason::Incomplete);
    verdict.partial = cut_short || case.cut_background_work();
    verdict
}

struct Case<'a> {
    evidence: &'a Evidence<'a>,
    ending: &'a Ending,
}

impl Case<'_> {
    fn warnings(&self) -> Vec<String> {
        let Evidence { turn, stop, .. } = *self.evidence;
        let mut warnings = Vec::new();
        if self.error_is_forgiven() {
            let error = quote(self.error().unwrap_or("no details"), 400);
            warnings
                .push(format!("agy reported an error, but the turn delivered its answer: {error}"));
        } else if stop == Some(&Stop::Lingered) {
            warnings.push("agy did not exit after its result, and was stopped.".into());
        }
        if matches!(turn.subagents, Subagents::Awaited | Subagents::Unheard) {
            warnings.push(
                "agy launched a subagent that never reported, so its part may not be done.".into(),
            );
        }
        if let Some(said) = &turn.sandbox_error {
            warnings.push(format!(
                "agy could run no command in its sandbox: `{said}`. In agy's saved settings or \
                 grants, make the path of that rule absolute and without a pattern."
            ));
        }
        warnings
    }

    fn breach(&self) -> Option<Error> {
        let Evidence { turn, stop, grants, .. } = *self.evidence;
        if let Some(Stop::WroteWhileReading(path)) = stop {
            return Some(Reason::AgyError.because(format!(
                "agy wrote {} in a read-only job although its rules forbid that, so it was \
                 stopped. Check that file, and run `agy update`.",
                text::clip(path, 1000)
            )));
        }
        (turn.approves_all && grants.access != Access::Full).then(|| {
            Reason::AgyError.because(
                "agy started in the permission mode always-proceed, in which it approves whatever \
                 the job was not allowed, so it was stopped. Check that no wrapper of agy adds \
                 --dangerously-skip-permissions, remove toolPermission from agy's settings, and \
                 run `agy update`.",
            )
        })
    }

    fn failure(&self, verdict: &mut Verdict) -> Option<Error> {
        let plain = self.plain_failure(verdict)?;
        let Some((cause, said)) = self.cause(plain.reason) else {
            return self.stuck_server(plain.reason).or(Some(plain));
        };
        if cause >= Cause::Quota {
            // The short form of an error on stderr can lack the wait.
            let in_full = || causes::retry_in(self.ending.error.as_deref()?);
            verdict.retry_in = causes::retry_in(&said)
                .or_else(|| in_full().filter(|_| cause != Cause::Unavailable));
        }
        let mut failure = cause.explain(&said);
        if let Some(stated) = self.stated_error(plain.reason).filter(|it| !said.contains(it.trim()))
            && let Some(advice) = failure.message.rfind('\n')
        {
            let stated = text::clip(&redacted(stated, cause == Cause::SignIn), 800);
            failure.message.insert_str(advice, &format!("\nagy's error: {stated}"));
        }
        Some(failure)
    }

    /// agy begins no turn before all of its own MCP servers have answered.
    fn stuck_server(&self, plain: Reason) -> Option<Error> {
        if !matches!(plain, Reason::TimedOut | Reason::NoOutput)
            || !self.evidence.turn.recent.is_empty()
        {
            return None;
        }
        let said = quote(log::stuck_servers(&(self.evidence.log)(false))?, 400);
        Some(plain.because(format!(
            "agy never began, because it was waiting for an MCP server of its own: {said}\nRepair \
             that server, or remove it from agy's mcp_config.json. Then call again."
        )))
    }

    /// The failure that the shape of the turn shows, before anything that agy said is read.
    fn plain_failure(&self, verdict: &mut Verdict) -> Option<Error> {
        let Evidence { turn, stderr, stop, exit_code, grants, .. } = *self.evidence;
        if stop == Some(&Stop::SignIn) {
            return Some(Cause::SignIn.explain(""));
        }
        if self.timed_out() {
            return Some(Reason::TimedOut.because(
                "The job's time limit expired before agy finished. Call antigravity_continue to \
                 go on, with a larger print_timeout_seconds.",
            ));
        }
        if !self.ending.denied_actions.is_empty()
            || stderr.auto_denied
            || (turn.batch.unapproved.is_some() && !self.delivered())
        {
            let refused = grants.refused(&turn.batch, &self.ending.denied_actions);
            verdict.denied =
                refused.map(Tool::describe).or_else(|| self.ending.denied_actions.first().cloned());
            return Some(grants.explain(refused, &turn.batch));
        }
        if self.interrupted() {
            let what = match stop {
                Some(Stop::RunnerDied) => "The process that ran this job died",
                Some(Stop::Signalled) => "The process that ran this job was told to end",
                _ => "agy was stopped from outside",
            };
            let next = match turn.conversation.as_deref().or(self.evidence.requested_conversation) {
                Some(_) => "Call antigravity_continue to go on",
                None => "Start it again",
            };
            return Some(
                Reason::Interrupted.because(format!("{what} before the job finished. {next}.")),
            );
        }
        if let Some(notice) = turn.filter_notice() {
            return Some(Reason::Blocked.because(format!(
                "Gemini's safety filter ended the turn: {notice}\nCheck what agy changed. Reword \
                 the task or choose another model; if a follow-up is blocked too, start a new \
                 conversation."
            )));
        }
        let bad_exit = exit_code.filter(|&code| code != 0 && stop.is_none());
        let said_nothing = turn.ending.is_none() && turn.recent.is_empty() && !turn.garbled;
        let has_answer = self.delivered()
            || self.ending.response.as_ref().is_some_and(|text| !text.trim().is_empty());
        let valid = self.ending.status == "SUCCESS"
            || said_nothing
            || (self.ending.status == "CANCELED" && !has_answer);
        if !self.error_is_forgiven() && (self.error().is_some() || bad_exit.is_some() || !valid) {
            return Some(self.unexplained(bad_exit));
        }
        if self.ending.is_listing {
            return Some(Reason::AgyError.because(
                "agy took the prompt for a command of its own, and ran no task. Start the prompt \
                 with something other than a slash.",
            ));
        }
        if !has_answer {
            return Some(Reason::NoOutput.because(
                "agy ended without an answer. Check what it changed, then try again or \
                 call antigravity_continue.",
            ));
        }
        if self.cut_background_work() {
            return Some(Reason::Incomplete.because(
                "agy ended background tasks that were still running. Call antigravity_continue \
                 and ask it to finish them in the foreground.",
            ));
        }
        if turn.subagents == Subagents::Awaited {
            return Some(Reason::Incomplete.because(
                "agy handed work to a subagent, and ended without its report. Call \
                 antigravity_continue and ask it to do that work itself.",
            ));
        }
        (self.evidence.wants_structured_output && self.ending.structured_output.is_none()).then(
            || {
                Reason::Incomplete.because(
                    "agy gave no value for json_schema. Call antigravity_continue with the \
                 schema and ask for it.",
                )
            },
        )
    }

    /// The named cause that outranks a plain failure, and the words that name it.
    fn cause(&self, plain: Reason) -> Option<(Cause, String)> {
        let weakest = match plain {
            // The model ran in this turn, so a quota error is an earlier turn's.
            Reason::PermissionDenied if self.evidence.requested_conversation.is_some() => {
                return None;
            }
            Reason::TimedOut | Reason::PermissionDenied => Cause::Quota,
            Reason::Interrupted | Reason::AgyError | Reason::NoOutput => Cause::Exhausted,
            _ => return None,
        };
        if self.error_is_forgiven() {
            return None;
        }
        let owned = |(cause, said): (Cause, &str)| (cause, said.to_owned());
        let is_explained = (self.stated_error(plain))
            .is_some_and(|error| !causes::folded(error).contains(phrases::VAGUE));
        let started = self.evidence.turn.conversation.is_some();
        // Trouble that agy only mentioned, and went on from, does not explain why it was stopped.
        let stderr = match plain {
            Reason::Interrupted => self.evidence.stderr.error.as_deref(),
            _ => self.evidence.stderr.cause.as_ref().map(|(_, said)| said.as_str()),
        };
        let stderr = stderr.filter(|said| {
            log::entry(said).is_none() || log::cause(said, started, is_explained).is_some()
        });
        let stated =
            causes::find(stderr.into_iter().chain(self.ending.error.as_deref())).map(owned);
        let logged = || {
            if matches!(plain, Reason::PermissionDenied | Reason::Interrupted) {
                return None;
            }
            // A retry that later steps outlived is not what used up the time.
            let log = (self.evidence.log)(plain == Reason::TimedOut);
            log::cause(&log, started, is_explained).map(owned)
        };
        let outranks = |(cause, _): &(Cause, String)| *cause <= weakest;
        // A status is exact, whereas the words beside it may mention anything.
        let status = self.evidence.stderr.status.clone();
        status.filter(outranks).or(stated.filter(outranks)).or_else(|| logged().filter(outranks))
    }

    fn wrong_conversation(&self) -> Option<Error> {
        let requested = self.evidence.requested_conversation?;
        let named = self
            .evidence
            .turn
            .conversation
            .as_deref()
            .filter(|named| !named.eq_ignore_ascii_case(requested));
        (named.is_some() || self.evidence.stderr.unknown_conversation).then(|| {
            Reason::ResumeFailed.because(format!(
                "agy did not resume conversation {requested} but began {}, so it was stopped. \
                 agy may have removed the old one; start again with run_antigravity and give the \
                 context in the prompt.",
                named.unwrap_or("a new one")
            ))
        })
    }

    /// The error with which agy itself ended the turn.
    fn stated_error(&self, plain: Reason) -> Option<&str> {
        let error = self.ending.error.as_deref().or(self.evidence.stderr.error.as_deref());
        error.filter(|_| plain == Reason::AgyError)
    }

    fn error(&self) -> Option<&str> {
        let unnamed = (self.ending.finished_reason == "error").then_some("no details");
        self.ending.error.as_deref().or(self.evidence.stderr.error.as_deref()).or(unnamed)
    }

    /// An agy that we had to stop never got to say so, but its open steps do.
    fn cut_background_work(&self) -> bool {
        let Evidence { turn, stderr, stop, .. } = *self.evidence;
        stderr.cut_background_work || (stop == Some(&Stop::Lingered) && turn.open_tools > 0)
    }

    fn delivered(&self) -> bool {
        self.evidence.turn.ending.is_some()
            && self.evidence.turn.filter_notice().is_none()
            && (self.ending.structured_output.is_some() || self.evidence.turn.answered)
    }

    /// agy repeats errors that it recovered from, and those of earlier turns.
    fn error_is_forgiven(&self) -> bool {
        let errs = self.ending.status == "ERROR"
            || (self.ending.status == "SUCCESS" && self.error().is_some());
        errs && self.delivered() && !self.timed_out() && !self.interrupted()
    }

    fn timed_out(&self) -> bool {
        let stated = self
            .ending
            .error
            .as_ref()
            .is_some_and(|error| phrases::any_in(error, phrases::TIMED_OUT));
        self.evidence.stop == Some(&Stop::TimeLimit)
            || self.evidence.stderr.timed_out
            || self.ending.finished_reason == "print_timeout"
            || stated
    }

    fn interrupted(&self) -> bool {
        let Evidence { stop, exit_code, .. } = *self.evidence;
        let stated = self.ending.status == "INTERRUPTED"
            || self.ending.finished_reason == "interrupted"
            || self.ending.error.as_deref() == Some(phrases::INTERRUPTED);
        stated
            || matches!(stop, Some(Stop::RunnerDied | Stop::Signalled))
            || (stop.is_none() && exit_code.is_none())
    }

    fn unexplained(&self, bad_exit: Option<i32>) -> Error {
        let what = match (self.ending.error.as_deref(), bad_exit) {
            (Some(error), _) => format!("agy failed: {}", quote(error, 800)),
            (None, Some(code)) => format!("agy exited with code {code}."),
            (None, None) if self.evidence.turn.ending.is_none() => {
                "agy ended without a valid result.".into()
            }
            (None, None) => format!("agy ended with status {}.", self.ending.status),
        };
        let stderr = redacted(&self.evidence.stderr.tail.last(16_000), false);
        let stderr = text::tail(&stderr, 1000);
        Reason::AgyError.because(if stderr.is_empty() {
            what
        } else {
            format!("{what}\nThe end of its stderr:\n{stderr}")
        })
    }
}
