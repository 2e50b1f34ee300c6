//! `doctor --live`: what it will spend, each row as it is judged, and the summary.

use super::PROGRAM;
use super::live::Live;
use super::parse::Format;
use super::render;
use super::terminal::{Style, Terminal, inert, inert_json};
use crate::config::Config;
use crate::os;
use crate::tools::live_check::{self, Audience, Row, Summary, TURNS, Verdict, Versions};
use crate::tools::{Reply, Waiter};
use crate::util::error::{Error, Result};
use crate::util::json::{Json, without_empty};
use serde_json::json;
use std::process::ExitCode;
use std::sync::Arc;

/// What a shell reports of a command that Ctrl-C ended.
const INTERRUPTED: u8 = 130;

struct Screen {
    /// With `--json` this is stderr, so that stdout holds the summary alone.
    out: Terminal,
    live: Live,
}

impl Audience for Screen {
    fn begins(&self, versions: &Versions) {
        let Versions { agy_mcp_server: ours, agy, system, models, .. } = versions;
        let agy = inert(agy.as_deref().unwrap_or("of unknown version"));
        let sandbox = if versions.sandbox { "sandbox" } else { "no sandbox" };
        let quota = if versions.reports_quota { "quota reported" } else { "no quota reported" };
        self.live.above(&|| {
            self.out.line(&format!("{PROGRAM} {ours}, agy {agy}, {system}"));
            self.out.line(&format!("{sandbox}, {models} models, {quota}\n"));
        });
    }

    fn row(&self, Row { level, claim, verdict, note }: &Row) {
        let (mark, style) = match verdict {
            Verdict::Held => ("held", Style::Green),
            Verdict::Broken => ("BROKEN", Style::Red),
            Verdict::NotTried => ("not tried", Style::Yellow),
        };
        let label = format!("{mark:<11}{:<6}", level.map_or("", |level| level.word()));
        let note = note.as_ref().map_or(String::new(), |note| format!(": {note}"));
        self.live.above(&|| self.out.entry(&label, style, &format!("{claim}{note}")));
    }
}

pub fn run(config: &Result<Arc<Config>>, model: Option<&str>, format: Format) -> ExitCode {
    Terminal::stderr().paragraph(
        "",
        &format!(
            "This spends up to {TURNS} short turns of your quota. It works in ~/agy-live-check, \
             with decoys that it removes again, also after Ctrl-C."
        ),
    );
    let is_json = matches!(format, Format::Json);
    let out = if is_json { Terminal::stderr() } else { Terminal::stdout() };
    let mut screen = Screen { out, live: Live::start(Waiter::new().waker()) };
    // The decoys must go even if the terminal has been closed.
    screen.out.may_fail = true;
    let config = config.as_ref().map_err(|Error { reason, .. }| {
        reason.because("A setting cannot be read. `agy-mcp-server doctor` says which.")
    });
    let summary = config.and_then(|config| live_check::run(config, model, &screen));
    drop(screen);
    let unless_closed = |mut terminal: Terminal| {
        terminal.may_fail = os::was_interrupted();
        terminal
    };
    let (body, is_ok) = match summary {
        Ok(summary) => conclude(&summary, unless_closed(out)),
        Err(error) => {
            let body = Reply::from(error).body;
            render::refusal(&body);
            (body, false)
        }
    };
    if is_json {
        unless_closed(Terminal::stdout()).line(&inert_json(&body));
    }
    ExitCode::from(if os::was_interrupted() { INTERRUPTED } else { (!is_ok).into() })
}

/// Prints the counts. Returns the summary as JSON, and whether some row held and none broke.
fn conclude(summary: &Summary, out: Terminal) -> (serde_json::Value, bool) {
    let Summary { versions, rows, passed, warnings } = summary;
    let [held, broken, not_tried] =
        [Verdict::Held, Verdict::Broken, Verdict::NotTried].map(|verdict| verdict.count(rows));
    out.line(&format!("\n{held} held, {broken} broken, {not_tried} not tried"));
    out.paragraph(
        "",
        match passed {
            true if not_tried == 0 => "The check passed.",
            true => "The check passed, but a row that was not tried proves nothing.",
            _ if broken > 0 => "The check failed. Jobs now warn of the broken rows of their level.",
            _ if os::was_interrupted() => "The check was interrupted.",
            _ if !warnings.is_empty() => "The check did not pass.",
            _ => "Too little was tried for the check to pass. Another --model may try more.",
        },
    );
    let body = without_empty(json!({
        "passed": passed,
        "versions": versions.to_json(),
        "held": held,
        "broken": broken,
        "not_tried": not_tried,
        "rows": rows.to_json(),
        "warnings": warnings,
    }));
    render::warnings(&body);
    (body, broken == 0 && held > 0)
}
