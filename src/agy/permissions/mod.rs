//! The `--settings` that hold agy to an access level, and what to tell the model about them.

mod secrets;

pub use secrets::{location_variables, secret_paths};

use super::commands::{command_rule, plain_command};
use super::settings::UserSettings;
use crate::config::{Access, Config};
use crate::os;
use crate::util::disk;
use crate::util::error::{Result, invalid};
use crate::util::sort_by;
use serde_json::{Value, json};
use std::path::{Path, PathBuf};

pub struct Permissions<'a> {
    pub access: Access,
    pub project: &'a Path,
    pub extra_dirs: &'a [PathBuf],
    /// A folder that is granted like those, but that only commands use.
    pub tools: Option<&'a Path>,
    pub commands: &'a [String],
    pub user: &'a UserSettings,
    pub sandbox: bool,
}

impl Permissions<'_> {
    /// Without the sandbox, a command that no rule allows would end the turn.
    pub fn runs_commands(&self) -> bool {
        self.access == Access::Full
            || self.sandbox
            || !self.allowed_commands(command_rule).is_empty()
    }

    /// The commands that may leave the sandbox, in the given form: the job's, then the user's.
    fn allowed_commands(&self, form: fn(&str) -> String) -> Vec<String> {
        if self.access != Access::Edit {
            return Vec::new();
        }
        let asked = self.commands.iter().map(|command| form(command));
        let saved = |rule: &String| plain_command(rule).map_or_else(|| rule.clone(), form);
        asked.chain(self.user.allowed_commands.iter().map(saved)).collect()
    }

    fn dirs(&self) -> impl Iterator<Item = &Path> {
        let extra = self.extra_dirs.iter().map(PathBuf::as_path);
        [self.project].into_iter().chain(extra).chain(self.tools)
    }

    pub fn settings(&self, config: &Config) -> Value {
        if self.access == Access::Full {
            return json!({"enableTerminalSandbox": false, "useG1Credits": false});
        }
        let rule = |action: &str, path: &Path| format!("{action}({})", path.display());
        let mut allow = self.allowed_commands(command_rule);
        // Each list replaces the user's own, so their deny rules are copied in.
        let mut deny = self.user.deny.clone();
        deny.extend(["mcp(*)", "read_url(*)", "execute_url(*)"].map(String::from));
        if self.access == Access::Read {
            allow.extend(self.dirs().map(|dir| rule("read_file", dir)));
            deny.push("write_file(*)".into());
            deny.extend(self.dirs().map(|dir| rule("write_file", dir)));
        } else {
            allow.push("read_file(*)".into());
            allow.extend(self.dirs().map(|dir| rule("write_file", dir)));
            deny.extend(self.dirs().map(|dir| rule("write_file", &dir.join(".git"))));
        }
        for secret in self.secrets(config) {
            let granted = self.dirs().any(|dir| os::is_within(&secret, dir));
            if self.access == Access::Edit || granted {
                deny.push(rule("read_file", &secret));
            }
            if self.access == Access::Edit && granted {
                deny.push(rule("write_file", &secret));
            }
        }
        if !self.runs_commands() {
            deny.push("command(*)".into());
        }
        json!({
            // From 1.5.7 the default mode lets a model approve leaving the sandbox.
            "agentMode": "",
            "toolPermission": "proceed-in-sandbox",
            "enableTerminalSandbox": true,
            "allowNonWorkspaceAccess": false,
            "useG1Credits": false,
            "permissions": {"allow": allow, "deny": deny},
        })
    }

    fn secrets(&self, config: &Config) -> Vec<PathBuf> {
        // Each name, and where it leads: an agy that follows links would deny the latter.
        let with_place = |name: PathBuf| (os::resolve_existing_part(&name), name);
        let mut existing: Vec<_> = secret_paths(config).into_iter().map(with_place).collect();
        let mut secrets = Vec::new();
        while let Some((place, name)) = existing.pop() {
            if !self.dirs().any(|dir| os::is_within(dir, &place)) {
                secrets.push(name);
            } else if !self.dirs().any(|dir| dir == place) {
                // Deny beats allow, so a project under `~/.codex/worktrees` is spared by denying
                // all around it.
                let entries = disk::entries(&place);
                existing.extend(entries.map(|entry| (entry.path(), name.join(entry.file_name()))));
            }
        }
        secrets.retain(|secret| check_dir(secret).is_ok());
        sort_by(&mut secrets, Clone::clone);
        secrets.dedup();
        secrets
    }

    /// One refused request ends agy's turn, so the model is told beforehand what not to ask for.
    pub fn note(&self) -> String {
        let mut note = Vec::new();
        match self.access {
            Access::Read => note.push(
                "This task is read-only: write no file, and read only inside the project.".into(),
            ),
            Access::Edit => note.push("Write only inside the project, and never in .git.".into()),
            Access::Full => {}
        }
        if !self.extra_dirs.is_empty() {
            note.push(format!(
                "These folders count as part of the project: {}.",
                json!(self.extra_dirs)
            ));
        }
        if self.access != Access::Full {
            let allowed = self.allowed_commands(str::to_owned);
            if self.sandbox {
                note.push(
                    "Commands run in a sandbox with no network, where installs and commits \
                     fail. Never ask to leave it."
                        .into(),
                );
            }
            match (self.sandbox, allowed.is_empty()) {
                (true, true) => {}
                (true, false) => note
                    .push(format!("Only these commands may run outside it: {}.", json!(allowed))),
                (false, true) => {
                    note.push("You cannot run commands here: use the file tools.".into())
                }
                (false, false) => {
                    note.push(format!("Run no command but these: {}.", json!(allowed)))
                }
            }
            note.push(
                "Nobody can approve a request, and a refused one ends your turn: say what \
                 you could not do instead."
                    .into(),
            );
        }
        note.join(" ")
    }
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
