//! What the user's saved rules mean for a job.

use super::{Permissions, add, around, borrowed, lies_in, path_rule};
use crate::agy::settings::rule::{COMMAND, List, READ, Rule, Scope, UNSANDBOXED, WRITE};
use crate::agy::store::Store;
use crate::config::Access;
use crate::os;
use crate::util::error::Result;
use std::env;
use std::path::{Path, PathBuf};

/// Commands need these, so the sandbox must go on showing them.
const SYSTEM: &str = "/usr /bin /sbin /lib /lib32 /lib64 /etc /System /Library /nix /snap \
    /opt/homebrew /opt/local /home/linuxbrew";
/// The sandbox lets commands write these even without a grant. Most are in the home.
const SCRATCH: &str = "/dev .cache .cargo .rustup .npm .m2 .gradle go/pkg Library/Caches";

impl Permissions<'_> {
    /// Refuses a job for which no rules of ours can make up for a saved one.
    pub fn check_saved_rules(&self) -> Result<()> {
        if self.sandbox && self.why_no_commands().is_none() {
            self.user.check_for_sandbox()?;
        }
        for rule in self.user.rules.iter().filter(|_| self.access == Access::Read) {
            rule.check_for_reading(self.home)?;
            let place = || rule.place(self.project, self.home);
            if (rule.list, rule.action()) == (List::Ask, READ)
                && place().is_some_and(|place| self.is_inside(&place))
            {
                return Err(rule.against_reading());
            }
        }
        Ok(())
    }

    /// Whether one of the job's folders is at or below this path.
    fn is_inside(&self, path: &Path) -> bool {
        let place = os::resolve_existing_part(path);
        self.dirs().iter().any(|dir| os::is_within(dir, &place))
    }

    /// A list of `settings.json`, with absolute paths: any other would break the sandbox.
    pub(super) fn saved(&self, list: List) -> Vec<String> {
        let mut rules = Vec::new();
        for rule in self.user.global(list) {
            let place = |project| rule.place(project, self.home).filter(|_| rule.is_relative());
            let Some(here) = place(self.project) else {
                rules.push(rule.text.clone());
                continue;
            };
            let original = place(self.original).filter(|path| !self.is_inside(path));
            for path in [here].iter().chain(&original) {
                rules.push(path_rule(rule.action(), path));
            }
        }
        rules
    }

    /// A rule that guards a part of the original would not know that part in an isolated job's copy.
    pub(super) fn denied_in_copy(&self) -> Vec<String> {
        // The copy of a subfolder holds the whole repository, so both paths end alike.
        let mut tops = self.original.ancestors().zip(self.project.ancestors());
        let is_top = |(original, copy): &(&Path, &Path)| {
            original.file_name() != copy.file_name() || original.join(".git").exists()
        };
        let Some((original, copy)) = tops.find(is_top).filter(|(top, copy)| top != copy) else {
            return Vec::new();
        };
        let in_copy = |rule: &Rule| {
            let place = os::resolve_existing_part(&rule.place(self.original, self.home)?);
            let path = copy.join(os::relative_to(&place, original)?);
            (!self.is_inside(&path)).then(|| path_rule(rule.action(), &path))
        };
        self.user.rules.iter().filter(|rule| rule.list != List::Allow).filter_map(in_copy).collect()
    }

    /// The saved rules that a read job denies: a grant would widen it, and a question end its turn.
    /// Leaving the sandbox asks anyway, and denying all of that may stop every command.
    pub(super) fn denied_at_read(&self) -> Vec<&Rule> {
        let is_usual = |rule: &Rule| rule.action() == UNSANDBOXED && rule.covers_all();
        let is_denied = |rule: &&Rule| {
            self.access == Access::Read
                && (rule.is_grant() || (rule.list == List::Ask && !is_usual(rule)))
        };
        self.user.rules.iter().filter(is_denied).collect()
    }

    /// The saved rule that leaves no command that could run.
    pub fn rule_against_commands(&self) -> Option<&Rule> {
        let restricts = |rule: &&Rule| {
            rule.list != List::Allow
                && rule.scope != Scope::OtherProject
                && rule.action() == COMMAND
        };
        let mut rules = self.user.rules.iter().filter(restricts).chain(self.denied_at_read());
        rules.find(|rule| rule.is_about_commands() && rule.covers_all())
    }

    /// The places in such a list that commands use, which only a sandbox lets them.
    fn places(&self, list: &str) -> Vec<PathBuf> {
        let names = list.split(' ').filter(|_| self.sandbox);
        names.map(|name| os::resolve_existing_part(&self.home.join(name))).collect()
    }

    /// What ordinary work reads besides the job's folders.
    fn harmless_places(&self) -> Vec<PathBuf> {
        let mut places = [self.places(SYSTEM), self.places(SCRATCH)].concat();
        places.push(os::resolve_existing_part(&Store::new(self.home).notes_dir()));
        let home = os::resolve_existing_part(self.home);
        let is_narrow = |dir: &&Path| {
            !os::is_within(&home, dir) && !os::is_within(self.original, dir) && !self.is_inside(dir)
        };
        for folder in os::path_folders() {
            if self.sandbox && folder.is_absolute() {
                // A program's libraries lie beside its folder.
                let folder = os::resolve_existing_part(&folder);
                let needed =
                    [folder.with_file_name("lib"), folder.with_file_name("libexec"), folder];
                places.extend(needed.into_iter().filter(|dir| is_narrow(&dir.as_path())));
            }
        }
        places
    }

    pub(super) fn deny_beyond_reading(&self, deny: &mut Vec<String>, readable: &[&Path]) {
        let rules = self.denied_at_read();
        if rules.is_empty() {
            return;
        }
        let temp = os::resolve_existing_part(&env::temp_dir());
        let (scratch, harmless) = (self.places(SCRATCH), self.harmless_places());
        let spared = [readable, &borrowed(&harmless)].concat();
        for rule in rules {
            let action = rule.action();
            let Some(path) = rule.place(self.project, self.home) else {
                // A pattern of paths would break the sandbox, and the other actions are all denied.
                if rule.is_about_commands() || ([READ, WRITE].contains(&action) && !self.sandbox) {
                    deny.push(rule.text.clone());
                }
                continue;
            };
            let place = os::resolve_existing_part(&path);
            let is_scratch = place == temp || lies_in(&place, &borrowed(&scratch));
            if rule.is_grant() && self.sandbox && is_scratch {
                continue;
            } else if action == WRITE || rule.list == List::Ask {
                add(deny, action, &[&path]);
            }
            // The sandbox also shows a folder that may be written.
            if rule.is_grant() && !lies_in(&place, &spared) && !rule.covers_home(self.home) {
                let mut hidden = around(vec![path], &spared);
                hidden.retain(|path| !lies_in(&os::resolve_existing_part(path), &spared));
                add(deny, READ, &borrowed(&hidden));
            }
        }
    }
}
