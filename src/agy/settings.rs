//! The parts of the user's own agy settings that a job must respect. We only ever read them.

use super::store::Store;
use crate::os;
use crate::util::error::{At, Result, if_present, invalid};
use serde_json::Value;
use std::fs;
use std::path::{Path, PathBuf};

#[derive(Default)]
pub struct UserSettings {
    pub deny: Vec<String>,
    pub allowed_commands: Vec<String>,
    trusted: Vec<PathBuf>,
    home: PathBuf,
}

impl UserSettings {
    /// A file that cannot be read is an error: running without it would drop the user's deny rules.
    pub fn read(home: &Path) -> Result<UserSettings> {
        let path = Store::new(home).settings_file();
        let bytes = if_present(fs::read(&path)).at(&path)?.unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        let text = text.trim_start_matches('\u{feff}').trim();
        if text.is_empty() {
            return Ok(UserSettings::default());
        }
        let parse = || {
            let settings: Value = serde_json::from_str(text).map_err(|error| error.to_string())?;
            let permissions = field(&settings, "permissions")?;
            let mut allowed_commands = strings(permissions, "allow")?;
            allowed_commands.retain(|rule| rule.starts_with("command("));
            let trusted = strings(&settings, "trustedWorkspaces")?;
            let trusted = trusted.iter().map(|dir| {
                Path::new(dir).strip_prefix("~").map_or_else(|_| dir.into(), |rest| home.join(rest))
            });
            Ok(UserSettings {
                deny: strings(permissions, "deny")?,
                allowed_commands,
                trusted: trusted.collect(),
                home: home.into(),
            })
        };
        parse().map_err(|problem: String| {
            invalid(format!(
                "agy's settings in {} cannot be read, so its deny rules are unknown: \
                 {problem}. Repair that file; it must be JSON in UTF-8.",
                path.display()
            ))
        })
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

/// agy is written in Go, which matches keys in any letter case.
fn field<'a>(parent: &'a Value, name: &str) -> std::result::Result<&'a Value, String> {
    match parent {
        Value::Null => Ok(parent),
        Value::Object(fields) => Ok(fields
            .iter()
            .find(|(key, _)| key.eq_ignore_ascii_case(name))
            .map_or(&Value::Null, |(_, value)| value)),
        _ => Err(format!("what should hold `{name}` is not an object")),
    }
}

fn strings(parent: &Value, name: &str) -> std::result::Result<Vec<String>, String> {
    let list: Option<Vec<String>> = serde_json::from_value(field(parent, name)?.clone())
        .map_err(|_| format!("`{name}` is not a list of strings"))?;
    Ok(list.unwrap_or_default().iter().map(|entry| entry.trim().into()).collect())
}
