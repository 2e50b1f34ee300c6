//! What agy says beside its events. Some outcomes show only here.

use super::causes::{self, Cause};
use super::events::MAX_ERROR;
use super::{log, phrases};
use crate::util::raw_json;
use crate::util::text::{self, Tail};

#[derive(Default)]
pub struct Stderr {
    pub tail: Tail,
    /// The last line that agy itself marked as an error.
    pub error: Option<String>,
    pub timed_out: bool,
    pub auto_denied: bool,
    pub cut_background_work: bool,
    pub unknown_conversation: bool,
    pub awaits_sign_in: bool,
    /// The line that names the weightiest cause.
    pub(super) cause: Option<(Cause, String)>,
    /// What the status in the last `AGY_ERROR` line means, and the words that came with it.
    pub(super) status: Option<(Cause, String)>,
}

impl Stderr {
    pub fn absorb(&mut self, line: &[u8]) {
        self.tail.push(line);
        self.tail.push(b"\n");
        let line = String::from_utf8_lossy(line);
        let line = line.trim();
        // Such a line of the log may hold the prompt, which is never evidence.
        if matches!(log::entry(line), Some((true, _))) {
            return;
        }
        let has_both = |[one, other]: [&str; 2]| line.contains(one) && line.contains(other);
        self.timed_out |= line.contains(phrases::PRINT_TIMEOUT);
        self.auto_denied |= line.contains(phrases::AUTO_DENIED);
        self.cut_background_work |= has_both(phrases::BACKGROUND_CUT);
        let [start, rest] = phrases::UNKNOWN_CONVERSATION;
        self.unknown_conversation |= line.starts_with(start) && line.contains(rest);
        self.awaits_sign_in |= line.starts_with(phrases::SIGN_IN_LINK);
        let error = match line.split_once(':') {
            Some((phrases::ERROR_DETAILS, details)) => self.absorb_details(details),
            Some(("error" | "Error", error)) => Some(error.trim().into()),
            _ => causes::folded(line).starts_with(phrases::KEY_MISSING).then(|| line.into()),
        };
        // A problem with a sign-in or a host that agy does not call an error is somebody else's,
        // such as an MCP server's.
        let said = error.as_deref().unwrap_or(line);
        let says = |phrases| phrases::any_in(&causes::folded(said), phrases);
        if let Some(cause) = causes::named_in(said)
            && (error.is_some()
                || self.awaits_sign_in
                || (cause != Cause::SignIn && !says(phrases::DIALLING))
                || says(phrases::AGYS_OWN))
            && self.cause.as_ref().is_none_or(|(known, _)| cause <= *known)
        {
            self.cause = Some((cause, text::clip(said, MAX_ERROR)));
        }
        self.error = error.map(|error| text::clip(&error, MAX_ERROR)).or(self.error.take());
    }

    /// Returns the error that an `AGY_ERROR` line states.
    fn absorb_details(&mut self, details: &str) -> Option<String> {
        let [error, status] = raw_json::salvage(details, ["short_error", "status"]);
        let error = error.text().or_else(|| status.text())?;
        let known = phrases::STATUSES.iter().find(|&&(name, _)| name == status.word());
        self.status = known.map(|&(_, cause)| (cause, text::clip(&error, MAX_ERROR)));
        Some(error)
    }
}
