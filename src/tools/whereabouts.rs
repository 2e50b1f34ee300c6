//! What a report says of where the job's changes are now.

use crate::config::Access;
use crate::job::Job;
use crate::job::outcome::Outcome;
use crate::job::spec::Spec;
use crate::util::json::Json;
use crate::util::text::some_of;
use crate::workspace::{ChangeState, Whereabouts};
use serde_json::{Value, json};

const MADE: &str = "Made in a private copy";

/// `report` has its `changes`.
pub fn add_state(report: &mut Value, job: &Job, spec: &Spec) -> Option<Whereabouts> {
    job.whereabouts(spec).inspect(|found| report["changes"]["state"] = found.state.to_json())
}

/// The state, and for an isolated job what follows from it.
pub fn add_whereabouts(report: &mut Value, job: &Job, spec: &Spec, outcome: &Outcome) {
    let note = match add_state(report, job, spec) {
        _ if !spec.isolate => return,
        Some(whereabouts) => note(&whereabouts),
        None if outcome.total_files == Some(0) => return,
        None => format!("{MADE}; whether it was applied cannot be read just now."),
    };
    report["isolated"] = note.into();
}

/// A read-only turn has no changes of its own, but its diff and apply act on those that come along.
pub fn add_earlier_work(report: &mut Value, job: &Job, spec: &Spec) {
    if spec.isolate
        && spec.access == Access::Read
        && let Some(whereabouts) = job.whereabouts(spec)
    {
        let state = whereabouts.state.to_json();
        report["changes"] = json!({"files": [], "total_files": 0, "state": state});
        report["isolated"] = note(&whereabouts).into();
    }
}

fn note(whereabouts: &Whereabouts) -> String {
    let Whereabouts { state, has_discarded, is_waiting, was_marked, earlier } = whereabouts;
    let fate = match state {
        ChangeState::Unapplied if *has_discarded => {
            ", and partly discarded: the project has the rest only after antigravity_job_apply"
        }
        ChangeState::Unapplied => {
            ": the project has these changes only after antigravity_job_apply"
        }
        ChangeState::InProject => ", and applied; antigravity_job_undo takes it out",
        ChangeState::Partly if !is_waiting => ", and partly applied; the rest was discarded",
        ChangeState::Partly => {
            ", and partly applied. For the rest, call antigravity_job_apply, which writes ignored \
             files only by name, or antigravity_job_discard"
        }
        ChangeState::Discarded => ", and discarded: the project does not have these changes",
    };
    let marked = if *was_marked {
        ". Apply wrote conflict markers, so check that they are settled"
    } else {
        ""
    };
    let (fate, earlier) = (format!("{fate}{marked}"), some_of(earlier));
    match state {
        _ if earlier.is_empty() => format!("{MADE}{fate}."),
        _ if *is_waiting => {
            format!("{MADE}{fate}. These earlier turns come along, in the diff too: {earlier}.")
        }
        _ => {
            format!("{MADE}{fate}. That includes these earlier turns, as the diff does: {earlier}.")
        }
    }
}
