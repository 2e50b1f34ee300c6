//! The command line and the settings overlay, checked as strictly as agy checks them.

use std::fs;
use std::time::Duration;

use serde_json::Value;

use crate::{Version, version};

const ALWAYS: Version = (0, 0, 0);

/// Name, whether it takes a value, and the version that brought it.
const FLAGS: &[(&str, bool, Version)] = &[
    ("add-dir", true, ALWAYS),
    ("conversation", true, ALWAYS),
    ("dangerously-skip-permissions", false, ALWAYS),
    ("disable-slash-commands", false, (1, 1, 9)),
    ("effort", true, ALWAYS),
    ("input-format", true, (1, 1, 15)),
    ("json-schema", true, (1, 1, 8)),
    ("log-file", true, ALWAYS),
    ("mode", true, ALWAYS),
    ("model", true, ALWAYS),
    ("output-format", true, (1, 1, 8)),
    ("print", true, ALWAYS),
    ("print-timeout", true, ALWAYS),
    ("sandbox", false, ALWAYS),
    ("settings", true, (1, 4, 10)),
];

const RULES: &[&str] =
    &["read_file", "write_file", "command", "read_url", "execute_url", "mcp", "unsandboxed"];

fn known() -> impl Iterator<Item = &'static (&'static str, bool, Version)> {
    FLAGS.iter().filter(|(_, _, since)| version() >= *since)
}

pub fn help() -> String {
    let flags: String =
        known().map(|(name, ..)| format!("  --{name:30}Understood by the stand-in\n")).collect();
    format!("Usage of agy:\n{flags}\nAvailable subcommands:\n  models          Lists the models\n")
}

#[derive(Default)]
pub struct Flags {
    given: Vec<(&'static str, String)>,
    pub models: bool,
}

impl Flags {
    pub fn parse(arguments: &[String]) -> Result<Self, String> {
        let mut flags = Self::default();
        let mut rest = arguments.iter();
        while let Some(argument) = rest.next() {
            if argument == "models" && rest.len() == 0 {
                flags.models = true;
                break;
            } else if !argument.starts_with('-') {
                return Err(format!("unexpected argument {argument:?}"));
            }
            let flag = argument.trim_start_matches('-');
            let (name, inline) =
                flag.split_once('=').map_or((flag, None), |(name, value)| (name, Some(value)));
            let name = if matches!(name, "p" | "prompt") { "print" } else { name };
            let &(name, takes_value, _) = known()
                .find(|flag| flag.0 == name)
                .ok_or(format!("flags provided but not defined: -{name}"))?;
            let value = match inline {
                None if takes_value => {
                    rest.next().ok_or(format!("flag needs an argument: -{name}"))?
                }
                other => other.unwrap_or("true"),
            };
            if !valid(name, value) {
                return Err(format!("invalid value {value:?} for flag -{name}"));
            }
            flags.given.push((name, value.to_owned()));
        }
        let streams_in = flags.get("input-format") == Some("stream-json");
        if streams_in && (flags.format() != "stream-json" || flags.prompt().is_some()) {
            return Err("stream-json input needs stream-json output and no prompt flag".into());
        } else if !streams_in && !flags.models && flags.prompt().is_none() {
            return Err("the stand-in has no interactive mode".into());
        }
        Ok(flags)
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.given.iter().rfind(|flag| flag.0 == name).map(|flag| flag.1.as_str())
    }

    pub fn prompt(&self) -> Option<&str> {
        self.get("print").filter(|prompt| !prompt.is_empty())
    }

    pub fn format(&self) -> &str {
        self.get("output-format").unwrap_or("text")
    }

    pub fn expands_slash_commands(&self) -> bool {
        self.get("disable-slash-commands").is_none()
    }

    pub fn time_limit(&self) -> Option<Duration> {
        self.get("print-timeout").and_then(go_duration).filter(|limit| !limit.is_zero())
    }

    pub fn schema(&self) -> Result<Value, String> {
        self.object("json-schema")
    }

    pub fn settings(&self) -> Result<Value, String> {
        let settings = self.object("settings")?;
        match settings
            .as_object()
            .into_iter()
            .flatten()
            .find(|(key, value)| !valid_setting(key, value))
        {
            Some((key, value)) => {
                Err(format!("invalid --settings: {key:?} is unknown or cannot be {value}"))
            }
            None => Ok(settings),
        }
    }

    /// A JSON object, inline or in a file; null without the flag.
    fn object(&self, name: &str) -> Result<Value, String> {
        let Some(value) = self.get(name) else { return Ok(Value::Null) };
        let text = fs::read_to_string(value).unwrap_or_else(|_| value.to_owned());
        serde_json::from_str(&text)
            .ok()
            .filter(Value::is_object)
            .ok_or(format!("invalid --{name}: no JSON object"))
    }
}

fn valid(flag: &str, value: &str) -> bool {
    match flag {
        "input-format" => matches!(value, "text" | "stream-json"),
        "output-format" => matches!(value, "text" | "json" | "stream-json"),
        "mode" => matches!(value, "accept-edits" | "plan" | "auto"),
        "print-timeout" => go_duration(value).is_some(),
        _ => true,
    }
}

fn valid_setting(key: &str, value: &Value) -> bool {
    let valid_rule = |rule: &Value| {
        let parts = rule.as_str().and_then(|rule| rule.strip_suffix(')')?.split_once('('));
        parts.is_some_and(|(action, target)| RULES.contains(&action) && !target.is_empty())
    };
    match key {
        "agentMode" => value.as_str().is_some_and(|mode| mode.is_empty() || valid("mode", mode)),
        "model" | "modelProvider" | "toolPermission" => value.is_string(),
        "allowNonWorkspaceAccess" | "enableTerminalSandbox" | "useG1Credits" => value.is_boolean(),
        "trustedWorkspaces" => value.is_array(),
        "permissions" => value.as_object().is_some_and(|lists| {
            lists.iter().all(|(name, rules)| {
                matches!(name.as_str(), "allow" | "ask" | "deny")
                    && rules.as_array().is_some_and(|rules| rules.iter().all(valid_rule))
            })
        }),
        _ => false,
    }
}

fn go_duration(text: &str) -> Option<Duration> {
    if text == "0" {
        return Some(Duration::ZERO);
    }
    let seconds = text.split_inclusive(['h', 'm', 's']).map(|part| {
        let units = [('h', 3600.0), ('m', 60.0), ('s', 1.0)];
        units
            .iter()
            .find_map(|&(unit, size)| Some(part.strip_suffix(unit)?.parse::<f64>().ok()? * size))
    });
    Duration::try_from_secs_f64(seconds.sum::<Option<f64>>()?).ok()
}
