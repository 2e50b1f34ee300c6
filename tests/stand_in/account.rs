//! What depends on the account: sign-in, models and quota.

use std::{env, io};

use serde_json::{Value, json};

use crate::flags::Flags;
use crate::session::Session;
use crate::{die, script};

/// Out of order, and with 3.10 after 3.9, so that "the newest Flash" takes a real comparison.
const MODELS: &[(&str, &str)] = &[
    ("gemini-3.9-flash-high", "Gemini 3.9 Flash (High)"),
    ("gemini-3.9-flash-low", "Gemini 3.9 Flash (Low)"),
    ("gemini-3.10-flash-high", "Gemini 3.10 Flash (High)"),
    ("gemini-3.10-flash-medium", "Gemini 3.10 Flash (Medium)"),
    ("gemini-3.10-flash-low", "Gemini 3.10 Flash (Low)"),
    ("gemini-4-pro-high", "Gemini 4 Pro (High)"),
    ("claude-sonnet-4-6", "Claude Sonnet 4.6 (Thinking)"),
];

fn models() -> Vec<(String, String)> {
    match env::var("STAND_IN_MODEL_IDS").or_else(|_| env::var("AGY_LLM_GATEWAY_MODELS")) {
        Ok(ids) => ids.split(',').map(|id| (id.into(), id.into())).collect(),
        Err(_) => MODELS.iter().map(|&(id, label)| (id.into(), label.into())).collect(),
    }
}

fn signed_out() -> bool {
    env::var_os("STAND_IN_SIGNED_OUT").is_some()
}

/// The checks that come before `init`.
pub fn admit(flags: &Flags) -> Result<(), String> {
    if signed_out() {
        eprintln!("Error: authentication required. Run 'agy' to log in, then retry.");
        return Err("authentication failed or timed out".into());
    }
    let (model, effort) = (flags.get("model").unwrap_or(""), flags.get("effort").unwrap_or(""));
    let offered = models().iter().any(|(id, label)| {
        let (base, level) = id.rsplit_once('-').unwrap_or((id, ""));
        (model.is_empty() || [id.as_str(), label, base].contains(&model))
            && (effort.is_empty() || effort == level)
    });
    if offered {
        return Ok(());
    }
    let labels: String = models().iter().map(|(_, label)| format!("\n  {label}")).collect();
    Err(format!(
        "invalid model selection (--model {model:?} --effort {effort:?}): not offered\nAvailable models:{labels}"
    ))
}

pub fn list_models(session: &mut Session) {
    if script::play_variable(session, "STAND_IN_MODELS") {
        return;
    } else if signed_out() {
        die(1, "Error: Please sign in to view available models.");
    }
    // An agy that read its stdin would swallow a client's requests.
    let swallowed = io::read_to_string(io::stdin()).unwrap_or_default();
    session.record.set("stdin", swallowed.into());
    eprintln!("Fetching available models...");
    let text: String = models().iter().map(|(id, label)| format!("{id}\t{label}\n")).collect();
    let models: Vec<Value> =
        models().iter().map(|(id, label)| json!({"id": id, "label": label})).collect();
    answer(session, "models", text, json!({"models": models}));
}

pub fn show_usage(session: &mut Session) {
    if script::play_variable(session, "STAND_IN_USAGE") {
        return;
    } else if signed_out() {
        eprintln!(
            "Authentication required. Please visit the URL to log in:\n  https://sign-in.invalid/"
        );
        session.wait(Some(std::time::Duration::from_secs(60)), || false);
        session.abort("authentication failed or timed out", 1);
    }
    let bucket = |window: &str, left: f64| json!({"id": window, "window": window, "remaining_fraction": left, "reset_time": "2031-05-06T07:08:09Z"});
    let groups = json!([
        {"name": "Gemini Models", "buckets": [bucket("weekly", 0.75), bucket("5h", 0.5)]},
        {"name": "Other models", "buckets": [bucket("weekly", 1.0)]},
    ]);
    answer(session, "usage", "Gemini Models\tWeekly\t75%\n".into(), json!({"groups": groups}));
}

fn answer(session: &mut Session, name: &str, text: String, data: Value) {
    session.set_result(&json!({"response": text, "command": {"name": name, "data": data}}));
    session.finish();
}
