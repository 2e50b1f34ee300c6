//! The parts of the user's own agy settings that a job must respect. We only ever read them.

use super::store::Store;
use crate::config::expand_home;
use crate::os;
use crate::util::error::{At, Result, if_present, invalid};
use serde_json::Value;
use std::fs;
use std::path::{Path, PathBuf};

#[derive(Default)]
pub struct UserSettings {
    pub deny: Vec<String>,
    /// The rules under which agy would ask. They beat any allow rule.
    pub ask: Vec<String>,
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
            serde_json::from_str::<Value>(text).map_err(|error| error.to_string())?;
            let blocks = fields(&[text], "permissions")?;
            // Of a repeated list only the last counts, but no deny rule is ever dropped.
            let mut allowed_commands = lists(&blocks, "allow")?.pop().unwrap_or_default();
            allowed_commands.retain(|rule| rule.starts_with("command("));
            let trusted = lists(&[text], "trustedWorkspaces")?.pop().unwrap_or_default();
            let trusted = trusted.iter().map(|dir| expand_home(Path::new(dir), home));
            Ok(UserSettings {
                deny: lists(&blocks, "deny")?.concat(),
                ask: lists(&blocks, "ask")?.concat(),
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

/// The JSON text of every field of this name in these objects. agy is written in Go, which matches
/// keys in any letter case and merges repeated objects; a `Value` would keep only the last.
fn fields<'a>(objects: &[&'a str], name: &str) -> std::result::Result<Vec<&'a str>, String> {
    let mut found = Vec::new();
    for object in objects.iter().filter(|&&object| object != "null") {
        let mut rest = (object.strip_prefix('{'))
            .ok_or_else(|| format!("what should hold `{name}` is not an object"))?;
        while let Some(((key, _), (_, value))) = next_value(&mut rest).zip(next_value(&mut rest)) {
            if key.as_str().is_some_and(|key| key.eq_ignore_ascii_case(name)) {
                found.push(value);
            }
        }
    }
    Ok(found)
}

/// Takes the next key or value, and its text, from the inside of a valid object.
fn next_value<'a>(rest: &mut &'a str) -> Option<(Value, &'a str)> {
    let start = rest.trim_start_matches(|c: char| c.is_whitespace() || c == ':' || c == ',');
    let mut values = serde_json::Deserializer::from_str(start).into_iter();
    let value = values.next()?.ok()?;
    let (text, after) = start.split_at_checked(values.byte_offset())?;
    *rest = after;
    Some((value, text))
}

fn lists(objects: &[&str], name: &str) -> std::result::Result<Vec<Vec<String>>, String> {
    let strings = |text| {
        let list: Option<Vec<String>> =
            serde_json::from_str(text).map_err(|_| format!("`{name}` is not a list of strings"))?;
        Ok(list.unwrap_or_default().iter().map(|entry| entry.trim().into()).collect())
    };
    fields(objects, name)?.into_iter().map(strings).collect()
}
