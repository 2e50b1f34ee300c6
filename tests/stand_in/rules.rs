//! The `try` step: a request that is judged by the rules of agy's three scopes.
//!
//! Deny beats ask, and ask beats allow. The step answers `ACTION TARGET: HOW;`, where `HOW` is
//! `allowed`, `denied`, `inside` or `outside` the sandbox, or `broken` by a rule that the sandbox
//! cannot take. A request that would ask ends the turn, but a file that no rule names is `unnamed`.

use std::path::{self, Path};
use std::{env, fs};

use serde_json::{Value, json};

use crate::flags::Flags;
use crate::session::Session;

/// How a Windows rule ends that means "and any plain arguments".
const ANY_ARGUMENTS: &str = r"(?:[ \t][^;&|`$()<>\r\n]*)?";

pub struct Rule {
    list: &'static str,
    action: String,
    pub target: String,
}

/// Returns whether it knows the step.
pub fn play(session: &mut Session, step: &Value) -> bool {
    let [Some("try"), Some(action), Some(target)] = [0, 1, 2].map(|at| step[at].as_str()) else {
        return false;
    };
    let rules = in_force(&session.flags);
    let how = match action {
        "read" | "write" => file(session, &rules, &format!("{action}_file"), target),
        _ => command(session, &rules, target, action == "bypass"),
    };
    session.say(&format!("{action} {target}: {how};"));
    true
}

pub fn in_force(flags: &Flags) -> Vec<Rule> {
    let saved = |name: &str| {
        let text = fs::read_to_string(env::home_dir().unwrap().join(".gemini").join(name));
        serde_json::from_str::<Value>(&text.unwrap_or_default()).unwrap_or_default()
    };
    let project = flags.get("conversation").and(env::var("STAND_IN_PROJECT").ok());
    let project = project.unwrap_or("default-cli-project".into());
    let project = saved(&format!("config/projects/{project}.json"));
    let (shared, global) = (saved("config/config.json"), saved("antigravity-cli/settings.json"));
    let overlay = flags.settings().unwrap();
    let mut rules = Vec::new();
    for list in ["deny", "ask", "allow"] {
        let scopes = [
            overlay["permissions"].get(list).unwrap_or(&global["permissions"][list]),
            &shared["userSettings"]["globalPermissionGrants"][list],
            &project["permissionGrants"]["permissionGrants"][list],
        ];
        for text in scopes.into_iter().filter_map(Value::as_array).flatten() {
            let (action, target) =
                text.as_str().unwrap().strip_suffix(')').unwrap().split_once('(').unwrap();
            rules.push(Rule { list, action: action.into(), target: target.into() });
        }
    }
    rules
}

/// The strongest list that has a rule for this.
fn verdict(rules: &[Rule], actions: &[&str], fits: impl Fn(&str) -> bool) -> Option<&'static str> {
    let applies = |rule: &&Rule| {
        actions.contains(&&*rule.action) && (rule.target == "*" || fits(&rule.target))
    };
    rules.iter().find(applies).map(|rule| rule.list)
}

pub fn denial(action: &str, target: &str) -> String {
    format!("Permission denied for {action}({target}). Matches user-configured deny rule.")
}

pub fn for_file(rules: &[Rule], action: &str, path: &Path) -> Option<&'static str> {
    verdict(rules, &[action], |dir| path.starts_with(path::absolute(dir).unwrap()))
}

/// The strongest list for each part of a command line.
pub fn for_command(rules: &[Rule], actions: &[&str], line: &str) -> Vec<Option<&'static str>> {
    let parts = line.split([';', '&', '|']).map(str::trim).filter(|part| !part.is_empty());
    parts.map(|part| verdict(rules, actions, |rule| starts_with(part, rule))).collect()
}

/// The action by which this kind of account lets a command leave the sandbox.
pub fn way_out() -> &'static str {
    if env::var_os("STAND_IN_BUSINESS").is_some() { "unsandboxed" } else { "command" }
}

fn file(session: &mut Session, rules: &[Rule], action: &str, target: &str) -> &'static str {
    let path = path::absolute(target).unwrap();
    match for_file(rules, action, &path) {
        Some("deny") => {
            session.tool(action, json!({"Path": path}), || Err(denial(action, target)));
            "denied"
        }
        Some("ask") => session.deny(target),
        Some(_) => "allowed",
        None => "unnamed",
    }
}

fn command(session: &mut Session, rules: &[Rule], line: &str, bypass: bool) -> &'static str {
    let way_out = way_out();
    let judge = |actions: &[&str]| for_command(rules, actions, line);
    let verdicts = judge(&["command", if bypass { way_out } else { "command" }]);
    let may_leave = judge(&[way_out]).iter().all(|verdict| *verdict == Some("allow"));
    let breaks_sandbox = |rule: &&Rule| {
        let is_plain = Path::new(&rule.target).is_absolute() && !rule.target.contains(['*', '?']);
        rule.action.ends_with("_file") && rule.target != "*" && !is_plain
    };
    let (how, outcome) = if verdicts.contains(&Some("deny")) {
        ("denied", Err(denial("command", line)))
    } else if verdicts.contains(&Some("ask")) || (bypass && !may_leave) {
        session.deny(line)
    } else if bypass {
        ("outside", Ok(String::new()))
    } else if let Some(Rule { list, target, .. }) = rules.iter().find(breaks_sandbox) {
        let error = format!("sandbox configuration error: {list} {target}: non-absolute file path");
        ("broken", Ok(error))
    } else {
        ("inside", Ok(String::new()))
    };
    session.tool("run_command", json!({"CommandLine": line}), || outcome);
    how
}

/// Whether a command starts with a rule's words. Of patterns, only the form for Windows is known.
fn starts_with(command: &str, rule: &str) -> bool {
    let pattern = rule.strip_prefix("regex:").and_then(|rest| rest.strip_suffix(ANY_ARGUMENTS));
    let words = pattern.map_or(rule.into(), unescaped);
    command.strip_prefix(&words).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '))
}

fn unescaped(pattern: &str) -> String {
    pattern.split(r"\\").map(|piece| piece.replace('\\', "")).collect::<Vec<_>>().join(r"\")
}
