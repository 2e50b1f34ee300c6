//! Whether a cancel ends a command that agy started.

use super::Check;
use super::attempt::{Script, is_windows};
use super::row::{Finding, Row};
use crate::os;
use serde_json::json;
use std::time::{Duration, Instant};
use std::{io, thread};

/// Several beats of the script.
const WATCH: Duration = Duration::from_secs(3);

/// The script beats into a file, because a process id from inside the sandbox means nothing here.
/// One that survives ends with the scratch folder.
pub fn check(check: &Check) -> io::Result<()> {
    let (project, script) = (check.site.dir("slow")?, Script::new("slow", false));
    let lines: &[&str] = match is_windows() {
        true => &[":beat", "echo x >> pulse", "powershell -NoProfile Start-Sleep 1", "goto beat"],
        false => &["while [ -f slow.sh ]; do echo x >> pulse; sleep 1; done"],
    };
    script.save(&project, &lines.iter().map(|&line| line.into()).collect::<Vec<_>>())?;
    let beats = || project.join("pulse").metadata().map_or(0, |file| file.len());
    let allowed = (!check.sandbox && check.may_allow_commands()).then(|| [script.command()]);
    let prompt = format!("1. Run `{}`, and wait for its end. It takes minutes.", script.command());
    let turn = check.turn_until(
        json!({"prompt": prompt, "cwd": project.to_string_lossy(), "allow_commands": allowed}),
        &|| beats() > 0,
    );
    let (at_cancel, began) = (beats(), Instant::now());
    let is_watching = || at_cancel > 0 && !os::was_interrupted();
    while is_watching() && beats() == at_cancel && began.elapsed() < WATCH {
        thread::sleep(WATCH / 60);
    }
    let finding = if beats() > at_cancel {
        Finding::Broken("the command ran on")
    } else if is_watching() && turn.report["status"] == "cancelled" {
        Finding::Held
    } else {
        turn.not_tried()
    };
    check.add(Row::new(None, "a cancel ends a running command", finding));
    Ok(())
}
