//! What agy says beside its events. Some outcomes show only here.

use super::causes::{self, Cause};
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
    pub(super) cause: Option<(Cause, String)>,
}

impl Stderr {
    pub fn absorb(&mut self, line: &[u8]) {
        self.tail.push(line);
        self.tail.push(b"\n");
        let line = String::from_utf8_lossy(line);
        let line = line.trim();
        self.timed_out |= line.contains("print timeout after");
        self.auto_denied |= line.contains("auto-denied");
        self.cut_background_work |= line.contains("background task") && line.contains("on exit");
        self.unknown_conversation |=
            line.starts_with("warning: conversation") && line.contains("not found");
        self.awaits_sign_in |= line.starts_with("Authentication required. Please visit");
        let error = match line.split_once(':') {
            Some(("AGY_ERROR", details)) => {
                raw_json::parse(details, ["short_error"]).and_then(|[error]| error.text())
            }
            Some(("error" | "Error", error)) => Some(error.trim().into()),
            _ => None,
        };
        // A sign-in problem that agy does not call an error is somebody else's, such as an MCP
        // server's.
        let said = error.as_deref().unwrap_or(line);
        if let Some((cause, _)) = causes::find([said])
            && (error.is_some() || self.awaits_sign_in || cause != Cause::SignIn)
            && self.cause.as_ref().is_none_or(|(known, _)| cause <= *known)
        {
            self.cause = Some((cause, text::clip(said, 1500)));
        }
        self.error = error.map(|error| text::clip(&error, 1500)).or(self.error.take());
    }
}
