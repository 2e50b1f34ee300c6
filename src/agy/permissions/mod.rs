//! The `--settings` that hold agy to an access level, and what to tell the model about them.

mod git;
mod programs;
mod secrets;

pub use secrets::{location_variables, secret_paths};

use super::commands::{command_rule, plain_command};
use super::settings::UserSettings;
use crate::config::{Access, Config};
use crate::os;
use crate::util::disk;
use crate::util::error::{Result, invalid};
use crate::util::sort_by;
use git::Repository;
use serde_json::{Value, json};
use std::path::{Path, PathBuf};

const READ: &str = "read_file";
const WRITE: &str = "write_file";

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
        let mut allow = self.allowed_commands(command_rule);
        // Each list replaces the user's own, so their deny rules are copied in.
        let mut deny = self.user.deny.clone();
        deny.extend(["mcp(*)", "read_url(*)", "execute_url(*)"].map(String::from));
        if self.access == Access::Read {
            let mut git = self.git_paths();
            git.retain(|path| !lies_in(path, &dirs) && !lies_in(path, &borrowed(&secrets)));
            let readable = [dirs.clone(), borrowed(&git)].concat();
            add(&mut allow, READ, &readable);
            deny.push("write_file(*)".into());
            add(&mut deny, WRITE, &readable);
            add(&mut deny, READ, &those_in(&secrets, &readable));
        } else {
            allow.push("read_file(*)".into());
            add(&mut allow, WRITE, &dirs);
            let mut git = around(self.git_paths(), &dirs);
            git.extend(dirs.iter().map(|dir| dir.join(".git")));
            add(&mut deny, WRITE, &borrowed(&git));
            add(&mut deny, READ, &borrowed(&secrets));
            add(&mut deny, WRITE, &those_in(&secrets, &dirs));
        }
        let spared = [dirs, vec![self.original]].concat();
        add(&mut deny, WRITE, &borrowed(&programs::paths(self.agy, self.home, &spared)));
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

    /// A sandbox that shows only a part of a work tree makes git misreport the rest.
    fn hides_work_tree(&self) -> bool {
        let dirs = self.dirs();
        let is_part = |dir: &&Path| {
            Repository::around(dir, self.home).is_some_and(|found| !lies_in(&found.top, &dirs))
        };
        self.access == Access::Read && self.sandbox && dirs.iter().any(is_part)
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
        if self.hides_work_tree() {
            note.push(
                "The rest of the repository is hidden from you, so git wrongly shows it as \
                 deleted: end `git status` and `git diff` with `-- .`. If git finds no \
                 repository, set GIT_DISCOVERY_ACROSS_FILESYSTEM=1."
                    .into(),
            );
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

/// Adds a rule for each path that one can name.
fn add(rules: &mut Vec<String>, action: &str, paths: &[&Path]) {
    for path in paths.iter().filter(|path| check_dir(path).is_ok()) {
        let rule = format!("{action}({})", path.display());
        if !rules.contains(&rule) {
            rules.push(rule);
        }
    }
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
            let entries = disk::entries(&place);
            left.extend(entries.map(|entry| (entry.path(), name.join(entry.file_name()))));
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
