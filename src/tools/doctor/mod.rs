//! `antigravity_doctor`: what would go wrong in a job, found before one is started.

mod checks;
pub mod live;

use super::{Call, Reply};
use crate::agy::install;
use crate::config::Config;
use crate::util::error::{Error, Result};
use crate::util::json::without_empty;
use crate::util::spawn;
use crate::util::text::clip;
use checks::{CHECKS, Finding, LIMIT, Problem, problem};
use live::record::{Pass, Record};
use serde_json::{Value, json};
use std::sync::{Arc, mpsc};

/// The checks run side by side, and one that hangs is left behind.
pub fn run(call: &Call) -> Result<Reply> {
    let mut pending = Vec::new();
    for (name, check) in CHECKS.into_iter().chain([("live_check", last_live_check as _)]) {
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

fn last_live_check(config: &Arc<Config>) -> Finding {
    const COMMAND: &str = "`agy-mcp-server doctor --live`";
    let Ok(agy) = install::usable(config) else { return Ok("Not checked: it needs agy.".into()) };
    let (record, installed) = (Record::read(config, &agy), agy.version());
    let passed = match &record.last_pass {
        Some(Pass { at, agy, only_read, held, not_tried }) => format!(
            "{COMMAND} last passed{} at {at} on agy {agy}{}: {held} rows held, and {not_tried} were \
             not tried.",
            if *only_read { ", for read-only jobs alone," } else { "" },
            if agy == installed {
                String::new()
            } else {
                format!(", not on the installed {installed}")
            }
        ),
        None => format!("The access levels are not proved here yet. {COMMAND} tests them."),
    };
    match record.broken_claims(&|_| true) {
        None => Ok(passed),
        Some(claims) => Err(problem(
            format!("{passed} On agy {installed} these claims do not hold: {claims}."),
            format!(
                "Do not rely on them. Remove any saved grant or hook that agy_grants, agy_settings or \
 agy_hooks names, or run `agy update`. Then run {COMMAND} again."
            ),
        )),
    }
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
