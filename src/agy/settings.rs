//! The parts of the user's own agy settings that a job must respect. We only ever read them.

mod file;
pub mod rule;

use super::phrases::{APPROVING_HOOK, any_in};
use super::store::Store;
use crate::config::expand_home;
use crate::os;
use crate::util::error::Result;
use file::{Parsed, fields, lists};
use rule::{List, Rule, Scope};
use serde_json::Value;
use std::path::{Path, PathBuf};

const IN_SHARED: [&str; 2] = ["userSettings", "globalPermissionGrants"];
const IN_PROJECT: [&str; 2] = ["permissionGrants", "permissionGrants"];

#[derive(Default)]
pub struct UserSettings {
    pub rules: Vec<Rule>,
    /// Whether agy signs in with `GEMINI_API_KEY`.
    pub uses_api_key: bool,
    trusted: Vec<PathBuf>,
    home: PathBuf,
}

impl UserSettings {
    /// All that can apply to any conversation.
    pub fn read(home: &Path) -> Result<UserSettings> {
        let mut user = UserSettings::for_new_conversation(home)?;
        for path in Store::new(home).other_project_files() {
            user.read_grants(&path, IN_PROJECT, Scope::OtherProject)?;
        }
        Ok(user)
    }

    pub fn for_new_conversation(home: &Path) -> Result<UserSettings> {
        let store = Store::new(home);
        let mut user = UserSettings { home: home.into(), ..UserSettings::default() };
        let path = store.settings_file();
        file::read(&path, &mut |text| {
            let trusted = lists(&[text], "trustedWorkspaces")?.pop().unwrap_or_default();
            user.trusted = trusted.iter().map(|dir| expand_home(Path::new(dir), home)).collect();
            user.uses_api_key = fields(&[text], "modelProvider")?.pop() == Some("\"gemini\"");
            user.add_rules(&fields(&[text], "permissions")?, &path, Scope::Global)
        })?;
        user.read_grants(&store.shared_file(), IN_SHARED, Scope::Shared)?;
        user.read_grants(&store.default_project_file(), IN_PROJECT, Scope::Shared)?;
        Ok(user)
    }

    fn read_grants(&mut self, path: &Path, [outer, inner]: [&str; 2], scope: Scope) -> Result<()> {
        file::read(path, &mut |text| {
            self.add_rules(&fields(&fields(&[text], outer)?, inner)?, path, scope)
        })
    }

    fn add_rules(&mut self, blocks: &[&str], file: &Path, scope: Scope) -> Parsed<()> {
        for (name, list) in [("allow", List::Allow), ("ask", List::Ask), ("deny", List::Deny)] {
            let mut found = lists(blocks, name)?;
            // Of a repeated list only the last counts, but we drop only what would widen a job.
            let widens = (list, scope) == (List::Allow, Scope::Global);
            for text in if widens { found.pop().unwrap_or_default() } else { found.concat() } {
                self.rules.push(Rule { text, list, scope, file: file.into() });
            }
        }
        Ok(())
    }

    /// One list of `settings.json`.
    pub fn global(&self, list: List) -> impl Iterator<Item = &Rule> {
        self.rules.iter().filter(move |rule| rule.list == list && rule.scope == Scope::Global)
    }

    /// The rules that edit jobs take over, to let commands leave the sandbox.
    pub fn allowed_commands(&self) -> impl Iterator<Item = &Rule> {
        self.global(List::Allow).filter(|rule| rule.is_about_commands())
    }

    pub fn check_for_sandbox(&self) -> Result<()> {
        self.rules.iter().try_for_each(Rule::check_for_sandbox)
    }

    /// A trusted folder covers what is below it, except the home directory and those above: having
    /// once started agy there says nothing of every repository on the machine.
    pub fn trusts(&self, project: &Path) -> bool {
        let covers = |dir: PathBuf| {
            dir == project
                || (os::is_within(project, &dir)
                    && !os::is_within(&os::resolve_existing_part(&self.home), &dir))
        };
        self.trusted
            .iter()
            .filter(|dir| dir.is_absolute())
            .any(|dir| os::resolve(dir).is_ok_and(covers))
    }
}

/// The names of the global hooks that run before a tool. Only running one would show its answer.
pub fn approving_hooks(home: &Path) -> Result<Vec<String>> {
    let mut names = Vec::new();
    file::read(&Store::new(home).hooks_file(), &mut |text| {
        let hooks: Value = serde_json::from_str(text).unwrap_or_default();
        for (name, hook) in hooks.as_object().into_iter().flatten() {
            let text = format!("{name:?}:{hook}").to_lowercase();
            if hook["enabled"] != false && any_in(&text, APPROVING_HOOK) {
                names.push(name.clone());
            }
        }
        Ok(())
    })?;
    Ok(names)
}
