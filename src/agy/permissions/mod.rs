//! The `--settings` that hold agy to an access level.

mod git;
mod note;
mod programs;
mod saved;
mod secrets;

pub use git::git_dirs;
pub use secrets::{location_variables, secret_paths};

use super::commands::command_rule;
use super::settings::UserSettings;
use super::settings::rule::{COMMAND, List, READ, UNSANDBOXED, WRITE, parts};
use super::store::Store;
use crate::config::{Access, Config};
use crate::os;
use crate::util::disk;
use crate::util::error::{Result, invalid};
use crate::util::sort_by;
use git::Repository;
use serde_json::{Value, json};
use std::collections::HashSet;
use std::path::{Path, PathBuf};

pub struct Permissions<'a> {
    pub access: Access,
    pub project: &'a Path,
    /// The user's own project, of which `project` may be a copy.
    pub original: &'a Path,
    pub home: &'a Path,
    pub agy: &'a Path,
    pub extra_dirs: &'a [PathBuf],
    /// A folder that is granted like those, but that only commands use.
    pub tools: Option<&'a Path>,
    pub commands: &'a [String],
    pub user: &'a UserSettings,
    pub sandbox: bool,
    pub is_follow_up: bool,
}

impl Permissions<'_> {
    /// Without the sandbox, a command that no rule allows would end the turn.
    pub fn why_no_commands(&self) -> Option<String> {
        if self.access == Access::Full {
            None
        } else if let Some(rule) = self.rule_against_commands() {
            Some(format!("agy may run no command, because of the rule {}.", rule.named()))
        } else {
            (!self.sandbox && self.allowed_commands().is_empty())
                .then(|| "agy's sandbox cannot work here, so agy may run no command.".into())
        }
    }

    /// The commands that may leave the sandbox, each with its action: the job's, then the user's.
    fn allowed_commands(&self) -> Vec<(&str, &str)> {
        let asked = self.commands.iter().map(|command| (COMMAND, command.as_str()));
        let saved = self.user.allowed_commands().map(|rule| parts(&rule.text));
        asked.chain(saved).filter(|_| self.access == Access::Edit).collect()
    }

    /// A personal account lets a command out by `command`, and a business account by `unsandboxed`.
    /// The user's own rules keep their form, since the other could allow more than they meant.
    fn command_rules(&self) -> Vec<String> {
        let for_business = self.commands.iter().map(|command| (UNSANDBOXED, command.as_str()));
        let rules = self.allowed_commands().into_iter().chain(for_business);
        rules.map(|(action, command)| command_rule(action, command)).collect()
    }

    fn dirs(&self) -> Vec<&Path> {
        let extra = self.extra_dirs.iter().map(PathBuf::as_path);
        [self.project].into_iter().chain(extra).chain(self.tools).collect()
    }

    pub fn settings(&self, config: &Config) -> Value {
        if self.access == Access::Full {
            return json!({"enableTerminalSandbox": false, "useG1Credits": false});
        }
        let dirs = self.dirs();
        let secrets = around(secret_paths(config), &dirs);
        let mut allow = self.command_rules();
        // Each list replaces the user's own, so their deny rules are copied in.
        let mut deny = self.saved(List::Deny);
        deny.extend(self.denied_in_copy());
        deny.extend(["mcp(*)", "read_url(*)", "execute_url(*)"].map(String::from));
        if self.access == Access::Read {
            let mut git = self.git_paths();
            git.retain(|path| !lies_in(path, &dirs) && !lies_in(path, &borrowed(&secrets)));
            let readable = [dirs.clone(), borrowed(&git)].concat();
            add(&mut allow, READ, &readable);
            deny.push("write_file(*)".into());
            add(&mut deny, WRITE, &readable);
            self.deny_beyond_reading(&mut deny, &readable);
        } else {
            allow.push("read_file(*)".into());
            add(&mut allow, WRITE, &dirs);
            let mut git = around(self.git_paths(), &dirs);
            git.extend(dirs.iter().map(|dir| dir.join(".git")));
            add(&mut deny, WRITE, &borrowed(&git));
            add(&mut deny, WRITE, &those_in(&secrets, &dirs));
            // A hook there would beat every deny rule.
            let mut own = around(Store::new(self.home).configuration(), &dirs);
            let is_granted = self.user.rules.iter().any(|it| it.is_grant() && it.action() == WRITE);
            own.retain(|path| is_granted || lies_in(path, &dirs));
            add(&mut deny, WRITE, &borrowed(&own));
        }
        // At read too, since the sandbox shows build caches, and `~/.cargo` holds a token.
        add(&mut deny, READ, &borrowed(&secrets));
        let spared = [dirs, vec![self.original]].concat();
        add(&mut deny, WRITE, &borrowed(&programs::paths(self.agy, self.home, &spared)));
        if self.why_no_commands().is_some() {
            deny.push("command(*)".into());
        }
        let mut lists = json!({"allow": without_repeats(allow), "deny": without_repeats(deny)});
        let ask = self.saved(List::Ask);
        if !ask.is_empty() {
            lists["ask"] = json!(without_repeats(ask));
        }
        json!({
            // From 1.5.7 the default mode lets a model approve leaving the sandbox.
            "agentMode": "",
            "toolPermission": "proceed-in-sandbox",
            "enableTerminalSandbox": true,
            "allowNonWorkspaceAccess": false,
            "useG1Credits": false,
            "permissions": lists,
        })
    }

    /// What git needs in the job's folders. At edit the files with its rules are readable anyway.
    fn git_paths(&self) -> Vec<PathBuf> {
        let mut paths = Vec::new();
        for dir in self.dirs().into_iter().filter(|&dir| Some(dir) != self.tools) {
            let Some(repository) = Repository::around(dir, self.home) else { continue };
            if self.access == Access::Read {
                paths.extend(repository.rule_files(dir));
            }
            paths.extend(repository.parts);
        }
        paths
    }
}

/// Adds a rule for each path that one can name.
fn add(rules: &mut Vec<String>, action: &str, paths: &[&Path]) {
    for path in paths.iter().filter(|path| check_dir(path).is_ok()) {
        rules.push(path_rule(action, path));
    }
}

fn path_rule(action: &str, path: &Path) -> String {
    format!("{action}({})", path.display())
}

fn without_repeats(mut list: Vec<String>) -> Vec<String> {
    let mut seen = HashSet::new();
    list.retain(|entry| seen.insert(entry.clone()));
    list
}

/// What to deny of these paths. Deny beats allow, so a folder inside one, such as a project under
/// `~/.codex/worktrees`, is spared by denying all around it.
fn around(paths: Vec<PathBuf>, spared: &[&Path]) -> Vec<PathBuf> {
    // Each name, and where it leads: an agy that follows links would deny the latter.
    let with_place = |name: PathBuf| (os::resolve_existing_part(&name), name);
    let mut left: Vec<_> = paths.into_iter().map(with_place).collect();
    let mut denied = Vec::new();
    while let Some((place, name)) = left.pop() {
        if !spared.iter().any(|dir| os::is_within(dir, &place)) {
            denied.push(name);
        } else if !spared.contains(&&*place) {
            for entry in disk::entries(&place) {
                let (path, name) = (entry.path(), name.join(entry.file_name()));
                let target = os::resolve_existing_part(&path);
                // To deny a link to a spared folder, or to one above it, would be to deny that.
                if target == path || !spared.iter().any(|dir| os::is_within(dir, &target)) {
                    left.push((path, name));
                }
            }
        }
    }
    sort_by(&mut denied, Clone::clone);
    denied
}

fn lies_in(path: &Path, dirs: &[&Path]) -> bool {
    dirs.iter().any(|dir| os::is_within(path, dir))
}

fn those_in<'a>(paths: &'a [PathBuf], dirs: &[&Path]) -> Vec<&'a Path> {
    paths.iter().map(PathBuf::as_path).filter(|path| lies_in(path, dirs)).collect()
}

fn borrowed(paths: &[PathBuf]) -> Vec<&Path> {
    paths.iter().map(PathBuf::as_path).collect()
}

/// Refuses a directory that a rule would read as a pattern.
pub fn check_dir(dir: &Path) -> Result<()> {
    if dir
        .to_str()
        .is_none_or(|text| text.contains(|c: char| c.is_control() || c == '*' || c == '?'))
    {
        return Err(invalid(format!(
            "{dir:?} cannot be named in agy's permission rules. Use a path in UTF-8 without *, ? \
             or control characters."
        )));
    }
    Ok(())
}
