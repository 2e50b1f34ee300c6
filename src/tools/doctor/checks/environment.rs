//! The variables with which agy signs in and finds its model. No value is ever shown.

use super::{Finding, problem};
use crate::agy::install::NEEDED_VARIABLES;
use crate::agy::settings::UserSettings;
use crate::config::Config;
use crate::os;
use serde_json::json;
use std::env;
use std::sync::Arc;

const API_KEY: &str = "GEMINI_API_KEY";
const GATEWAY: &str = "AGY_LLM_GATEWAY_";
const GATEWAY_URL: &str = "AGY_LLM_GATEWAY_URL";

pub fn check(config: &Arc<Config>) -> Finding {
    let is_set = |name: &&str| env::var_os(name).is_some_and(|value| !value.is_empty());
    let (set, mut dropped): (Vec<_>, Vec<_>) = NEEDED_VARIABLES.into_iter().partition(is_set);
    let in_client = os::parent_variable_names();
    dropped.retain(|name| in_client.iter().any(|had| had == name));
    let forward = |names: &[&str]| {
        format!(
            "where this server is registered. In Codex: env_vars = {}. Elsewhere: the server's env.",
            json!(names)
        )
    };
    if !dropped.is_empty() {
        return Err(problem(
            format!(
                "The client has {}, but did not pass that to this server, so agy lacks it too.",
                dropped.join(", ")
            ),
            format!("Forward it {}", forward(&dropped)),
        ));
    }
    let uses_api_key = || UserSettings::read(&config.home).is_ok_and(|user| user.uses_api_key);
    let (detail, missing) = match set.iter().find(|name| name.starts_with(GATEWAY)) {
        Some(name) if !set.contains(&GATEWAY_URL) => {
            (format!("Your code would bypass the gateway: {name} is set"), GATEWAY_URL)
        }
        _ if !set.contains(&API_KEY) && uses_api_key() => {
            ("agy cannot sign in: its settings have modelProvider \"gemini\"".into(), API_KEY)
        }
        _ => {
            return Ok(format!(
                "No proxy, gateway, session bus or key variable is known to be missing. Set \
                 here: {}.",
                if set.is_empty() { "none".into() } else { set.join(", ") }
            ));
        }
    };
    Err(problem(
        format!("{detail}, but {missing} is not set."),
        format!("Set it {}", forward(&[missing])),
    ))
}
