//! `antigravity_doctor`: what would go wrong in a job, found before one is started.

mod checks;

use super::{Call, Reply};
use crate::util::error::{Error, Result};
use crate::util::json::without_empty;
use crate::util::spawn;
use crate::util::text::clip;
use checks::{CHECKS, Finding, LIMIT, Problem, problem};
use serde_json::{Value, json};
use std::sync::{Arc, mpsc};

/// The checks run side by side, and one that hangs is left behind.
pub fn run(call: &Call) -> Result<Reply> {
    let mut pending = Vec::new();
    for (name, check) in CHECKS {
        let (sender, finding) = mpsc::channel();
        let config = Arc::clone(call.config);
        spawn("check", move || _ = sender.send(check(&config)))?;
        pending.push((name, finding));
    }
    let silent = || {
        Err(problem(
            "The check did not finish in time.",
            "Check that agy starts in a terminal, and that the disk responds.",
        ))
    };
    let left = || LIMIT.saturating_sub(call.began.elapsed());
    Ok(reply(
        pending.into_iter().map(|(name, finding)| {
            (name, finding.recv_timeout(left()).unwrap_or_else(|_| silent()))
        }),
    ))
}

/// With a setting unreadable, no other check would say how jobs will really run.
pub fn without_settings(error: &Error) -> Reply {
    reply([("settings", Err(error.clone().into()))])
}

fn reply(findings: impl IntoIterator<Item = (&'static str, Finding)>) -> Reply {
    let describe = |(name, finding): (&str, Finding)| {
        let (ok, detail, fix) = match finding {
            Ok(detail) => (true, detail, String::new()),
            Err(Problem { detail, fix }) => (false, detail, fix),
        };
        without_empty(
            json!({"name": name, "ok": ok, "detail": clip(&detail, 1500), "fix": clip(&fix, 900)}),
        )
    };
    let checks: Vec<Value> = findings.into_iter().map(describe).collect();
    json!({"ok": checks.iter().all(|check| check["ok"] == true), "checks": checks}).into()
}
