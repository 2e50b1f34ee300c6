//! agy's command line and its one line of input.

use crate::config::Access;
use crate::util::text;
use serde_json::json;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// agy silently cuts a message at about 192,000 bytes.
const MAX_TURN: usize = 180_000;
const NOTES_OPEN: &str = "\n\n<environment_notes>\n";
const NOTES_CLOSE: &str = "\n</environment_notes>";

/// Whatever can be long goes by file, so the command line stays short on every system.
pub struct Invocation<'a> {
    pub access: Access,
    /// Further directories are granted by rule: `--add-dir` would load their hooks.
    pub workspace: &'a Path,
    pub seconds: u64,
    pub log_file: &'a Path,
    pub settings_file: &'a Path,
    pub schema_file: &'a Option<PathBuf>,
    pub model: Option<&'a str>,
    pub effort: Option<&'a str>,
    pub conversation: Option<&'a str>,
}

impl Invocation<'_> {
    pub fn arguments(&self) -> Vec<OsString> {
        let stream = [
            "--input-format",
            "stream-json",
            "--output-format",
            "stream-json",
            "--disable-slash-commands",
        ];
        let level: &[&str] = match self.access {
            Access::Read => &["--sandbox"],
            Access::Edit => &["--sandbox", "--mode", "accept-edits"],
            Access::Full => &["--dangerously-skip-permissions"],
        };
        let valued: [(&str, Option<OsString>); 8] = [
            ("--print-timeout", Some(format!("{}s", self.seconds).into())),
            ("--log-file", Some(self.log_file.into())),
            ("--settings", Some(self.settings_file.into())),
            ("--json-schema", self.schema_file.as_ref().map(Into::into)),
            ("--model", self.model.map(Into::into)),
            ("--effort", self.effort.map(Into::into)),
            ("--conversation", self.conversation.map(Into::into)),
            ("--add-dir", Some(self.workspace.into())),
        ];
        let valued = valued.into_iter().filter_map(|(flag, value)| Some([flag.into(), value?]));
        stream.iter().chain(level).map(OsString::from).chain(valued.flatten()).collect()
    }
}

/// The line that starts a turn. Only `notes`, which are ours, are ever shortened.
pub fn user_message(prompt: &str, notes: &str) -> String {
    let room = MAX_TURN.saturating_sub(prompt.len() + NOTES_OPEN.len() + NOTES_CLOSE.len());
    let notes = text::clip(notes.trim(), room);
    let content = if notes.is_empty() {
        prompt.into()
    } else {
        format!("{prompt}{NOTES_OPEN}{notes}{NOTES_CLOSE}")
    };
    format!("{}\n", json!({"event": "user", "message": {"content": content}}))
}

/// A message as it was before `user_message` added to it.
pub fn without_notes(message: &str) -> &str {
    message
        .strip_suffix(NOTES_CLOSE)
        .and_then(|rest| rest.rsplit_once(NOTES_OPEN))
        .map_or(message, |(prompt, _)| prompt)
}
