//! Refusing a conflict, and naming the ways on.

use crate::util::error::{Error, Reason};
use crate::util::text::some_of;
use crate::workspace::changes::Changes;
use crate::workspace::plan::Plan;
use crate::workspace::{Relative, node, shown, with_ancestors};
use serde_json::json;
use std::collections::{BTreeSet, HashSet};

/// The longest list of paths that a message spells out, in bytes.
const LONGEST_LIST: usize = 1000;

fn refusal(plan: &Plan, ways_on: &str) -> Error {
    let why = if plan.missed_git { "cannot be merged without git" } else { "do not merge cleanly" };
    Reason::Conflict.because(format!(
        "Nothing was written. The project's own versions of these differ from what the job saw, \
         in ways that {why}: {}. {ways_on}",
        some_of(plan.conflicts.iter().map(|path| shown(path)))
    ))
}

/// `marked` are the files in which an apply wrote markers.
pub fn of_undo(plan: &Plan, wanted: &Changes, marked: &[Relative]) -> Error {
    let has_no_base = |path| wanted.get(path).is_some_and(|change| !node::is_saved(change.old));
    let next = match plan.conflicts.iter().all(has_no_base) {
        true => "name them in paths, which replaces them whole with what they were",
        false => "undo only the other paths",
    };
    let mut ways_on =
        format!("antigravity_job_diff shows the job's side; settle them by hand, or {next}.");
    let marked =
        some_of(plan.conflicts.iter().filter(|it| marked.contains(it)).map(|it| shown(it)));
    if !marked.is_empty() {
        ways_on += &format!(
            " To get back your version from before the conflict markers, name these in paths: \
             {marked}."
        );
    }
    refusal(plan, &ways_on)
}

/// `markable` are the conflicts that can take markers.
pub fn of_apply(plan: &Plan, wanted: &Changes, markable: &Changes) -> Error {
    const MARKERS: &str = "conflicts: \"markers\"";
    let unmarkable: BTreeSet<_> =
        plan.conflicts.iter().filter(|path| !markable.contains_key(*path)).cloned().collect();
    let mut ways_on = Vec::new();
    if unmarkable.is_empty() {
        ways_on
            .push(format!("To write git's conflict markers into them, call again with {MARKERS}."));
        ways_on.extend(
            paths_without(wanted, &plan.conflicts)
                .map(|paths| format!("To apply only the rest, give {paths}.")),
        );
    } else {
        ways_on.push(format!(
            "Conflict markers need git, and text on both sides that has none yet, so these cannot \
             take them: {}.",
            some_of(unmarkable.iter().map(|path| shown(path)))
        ));
        let and = if markable.is_empty() { String::new() } else { format!("{MARKERS} and ") };
        ways_on.extend(
            paths_without(wanted, &unmarkable)
                .map(|paths| format!("To apply the rest, give {and}{paths}.")),
        );
    }
    ways_on.push(
        "To take the job's side, which antigravity_job_diff shows, put them back as the job found \
         them and call again."
            .into(),
    );
    refusal(plan, &ways_on.join(" "))
}

/// The argument that names all the other files, by their folders if they are many. None if there
/// are no others.
fn paths_without(wanted: &Changes, left_out: &BTreeSet<Relative>) -> Option<String> {
    let blocked: HashSet<_> = left_out.iter().flat_map(|path| with_ancestors(path)).collect();
    let files = wanted.iter().filter(|(_, change)| change.of_files().is_some());
    let files: Vec<_> =
        files.map(|(path, _)| &path[..]).filter(|path| !blocked.contains(path)).collect();
    let widest = |&path| with_ancestors(path).find(|above| !blocked.contains(above));
    let mut folders: Vec<_> = files.iter().filter_map(widest).collect();
    folders.dedup();
    let spelled = |paths: &Vec<&[u8]>| {
        let list = json!(paths.iter().map(|path| shown(path)).collect::<Vec<_>>()).to_string();
        (list.len() <= LONGEST_LIST).then(|| format!("paths: {list}"))
    };
    let argument = spelled(&files).or_else(|| spelled(&folders));
    (!files.is_empty()).then(|| argument.unwrap_or_else(|| "paths that leave those out".into()))
}
