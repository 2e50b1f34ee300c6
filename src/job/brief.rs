//! The words that we add to the user's prompt.

use crate::agy::invocation::without_notes;
use std::path::Path;

/// These two may never change: they mark the rules in conversations that agy has stored.
const BEFORE_RULES: &str = "Carry out the task below under these rules.\n";
const AFTER_RULES: &str = "\n\nTask:\n";
const WORKING_RULES: &str = "\
- Work only inside the project, unless the task allows more. Leave unrelated files and the \
  user's existing changes as they are.
- Look at the repository first. Make the change; do not merely describe it. Run the relevant \
  build, checks and tests, and say which passed.
- Do not commit, push or rewrite history. Leave production systems alone.
- Where the task splits safely, use subagents in parallel. Give parallel writers separate \
  directories in this one workspace, never a workspace, worktree or branch of their own.
- Keep these serial: API contracts, database migrations, root dependency files, lock files and \
  the final integration test.";

pub fn task(prompt: &str, execute: bool) -> String {
    if execute {
        [BEFORE_RULES, WORKING_RULES, AFTER_RULES, prompt].concat()
    } else {
        prompt.into()
    }
}

/// What the user wrote of a message that we sent.
pub fn users_words(message: &str) -> &str {
    without_notes(after_rules(message).unwrap_or(message))
}

/// The rules are known by their frame, since conversations outlive any one wording of them.
fn after_rules(message: &str) -> Option<&str> {
    let (rules, task) = message.strip_prefix(BEFORE_RULES)?.split_once(AFTER_RULES)?;
    rules.lines().all(|line| line.starts_with("- ")).then_some(task)
}

pub fn file_list(names: &str) -> String {
    format!("\nThe project's files:\n{names}")
}

pub fn withheld(names: &str) -> String {
    format!(" These variables are withheld from you; say so if a command needs one: {names}.")
}

/// `earlier` is where the conversation's last turn worked, if this copy was made anew since.
pub fn copy(copy: &Path, project: &Path, earlier: Option<&Path>) -> String {
    let renewed = earlier.map_or(String::new(), |earlier| {
        let moved = (earlier != copy).then(|| format!(" Leave {} alone.", earlier.display()));
        format!(
            " It was made anew for this turn, so what you installed or built earlier is gone.{}",
            moved.unwrap_or_default()
        )
    });
    format!(
        "{} is a private copy that stands for the project {}: work in the copy, whichever the \
         task names.{renewed}\n",
        copy.display(),
        project.display()
    )
}

pub fn fix(command: &str, how: &str, output: &str, has_schema: bool) -> String {
    // The round's value replaces the first turn's.
    let value =
        if has_schema { " Give the structured output for the whole task again." } else { "" };
    format!(
        "Your work was checked with `{command}`, which {how}. Fix the cause, and do not weaken \
         the check.{value} The end of its output:\n\n{output}"
    )
}

/// Without it, agy would build on edits that it remembers and that are gone.
pub fn taken_out(paths: &[String]) -> String {
    const MOST: usize = 100;
    let more = match paths.len() {
        0 => return String::new(),
        1..=MOST => String::new(),
        all => format!(" and {} more", all - MOST),
    };
    format!(
        "Your earlier changes to these files were undone, so read them again: \
         {}{more}.\n",
        serde_json::json!(paths[..paths.len().min(MOST)])
    )
}
