//! What the model is told of its permissions. One refused request ends agy's turn, so it must know
//! beforehand what not to ask for.

use super::git::Repository;
use super::{Permissions, lies_in, without_repeats};
use crate::agy::settings::rule::{COMMAND, List, parts};
use crate::config::Access;
use crate::util::text::clip;
use serde_json::json;
use std::path::Path;

/// The user's own lists can be of any length.
const LIST_ROOM: usize = 8000;

impl Permissions<'_> {
    pub fn note(&self) -> String {
        let mut note = Vec::new();
        let mut say = |words: &str| note.push(words.to_owned());
        match self.access {
            Access::Read => {
                say("This task is read-only: write no file, and read only inside the project.")
            }
            Access::Edit => say("Write only inside the project, and never in .git."),
            Access::Full if self.is_follow_up => say("Nothing needs approval in this turn."),
            Access::Full => {}
        }
        if !self.extra_dirs.is_empty() {
            say(&format!(
                "These folders count as part of the project: {}.",
                json!(self.extra_dirs)
            ));
        }
        if self.access != Access::Full {
            self.say_commands(&mut say);
            let ask = self.user.rules.iter().filter(|rule| rule.list == List::Ask);
            let ask: Vec<_> = ask.map(|rule| rule.text.clone()).collect();
            if self.access == Access::Edit && !ask.is_empty() {
                say(&format!("These rules always ask, so avoid them: {}.", list(&ask)));
            }
            say("Nobody can approve a request, and a refused one ends your turn: say what you \
                 could not do instead.");
        }
        // After a refusal agy tells the model never to try again.
        if self.is_follow_up {
            say("What this note allows is allowed now, even if it was refused earlier.");
        }
        note.join(" ")
    }

    fn say_commands(&self, say: &mut dyn FnMut(&str)) {
        if self.why_no_commands().is_some() {
            return say("You cannot run commands here: use the file tools.");
        }
        let allowed: Vec<_> =
            self.allowed_commands().into_iter().map(|(_, command)| command.into()).collect();
        if !self.sandbox {
            return say(&format!("Run no command but these: {}.", list(&allowed)));
        }
        say("Commands run in a sandbox with no network, where installs and commits fail.");
        if allowed.is_empty() {
            say("Never ask to leave it.");
        } else {
            // The user's own rules may be in the form that this kind of account ignores.
            let (promised, saved) = allowed.split_at(self.commands.len().min(allowed.len()));
            if !promised.is_empty() {
                say(&format!(
                    "Commands that start like these are allowed outside it: {}. To run one there, \
                     set BypassSandbox: true on that call.",
                    list(promised)
                ));
            }
            if !saved.is_empty() {
                say(&format!(
                    "These may be allowed outside it, or refused: {}. Try them inside the sandbox \
                     first; only if that fails, finish your other work and then set \
                     BypassSandbox: true.",
                    list(saved)
                ));
            }
            say("No other command may leave it. Each part of a chain must be listed, so add no \
                 cd, pipe or other command.");
        }
        let denied = self.denied_at_read().into_iter().filter(|rule| rule.action() == COMMAND);
        let denied: Vec<_> = denied.map(|rule| parts(&rule.text).1.into()).collect();
        if !denied.is_empty() {
            say(&format!("These commands are denied: {}.", list(&denied)));
        }
        if self.hides_work_tree() {
            say("The rest of the repository is hidden from you, so git wrongly shows it as \
                 deleted: end `git status` and `git diff` with `-- .`. If git finds no repository, \
                 set GIT_DISCOVERY_ACROSS_FILESYSTEM=1.");
        }
    }

    fn hides_work_tree(&self) -> bool {
        let dirs = self.dirs();
        let is_part = |dir: &&Path| {
            Repository::around(dir, self.home).is_some_and(|found| !lies_in(&found.top, &dirs))
        };
        self.access == Access::Read && dirs.iter().any(is_part)
    }
}

fn list(entries: &[String]) -> String {
    clip(&json!(without_repeats(entries.into())).to_string(), LIST_ROOM)
}
