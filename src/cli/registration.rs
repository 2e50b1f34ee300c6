//! `config CLIENT`: what registers this binary in a client. The advice goes to stderr, so that
//! stdout can be run or appended as it is.

use super::commands::suggestion;
use super::terminal::{Terminal, inert_json};
use super::wording::quoted;
use super::{PROGRAM, Usage};
use crate::tools::forwarded_variables;
use serde_json::json;
use std::env;

pub const CLIENTS: [&str; 6] = ["codex", "claude", "gemini", "cursor", "vscode", "claude-desktop"];
const NAME: &str = "agy";

pub fn print(words: &[&str]) -> Result<(), Usage> {
    let choose = |problem: String| {
        Usage(format!(
            "{problem} Run `{PROGRAM} config CLIENT` with one of {}.",
            CLIENTS.join(", ")
        ))
    };
    let &[client] = words else { return Err(choose("`config` needs one client.".into())) };
    let path = env::current_exe()
        .map_err(|error| Usage(format!("this program's own path is unknown: {error}.")))?;
    let path = path
        .to_str()
        .ok_or_else(|| Usage(format!("{path:?} is not UTF-8; move this program elsewhere.")))?;
    let mcp_servers = || format!("{:#}", json!({"mcpServers": {NAME: {"command": path}}}));
    let (advice, snippet) = match &*client.to_lowercase() {
        // `codex mcp add` cannot forward variables, and Codex drops all that are not named.
        "codex" => {
            let names: String =
                forwarded_variables().map(|name| format!("  \"{name}\",\n")).collect();
            (
                "Add this to ~/.codex/config.toml:",
                format!(
                    "\n[mcp_servers.{NAME}]\ncommand = {}\nenv_vars = [\n{names}]",
                    inert_json(&path.into())
                ),
            )
        }
        "claude" => ("Run this:", format!("claude mcp add -s user {NAME} -- {}", quoted(path))),
        "gemini" => ("Run this:", format!("gemini mcp add -s user {NAME} {}", quoted(path))),
        "cursor" => ("Merge this into ~/.cursor/mcp.json:", mcp_servers()),
        "claude-desktop" => ("Merge this into claude_desktop_config.json:", mcp_servers()),
        "vscode" => (
            "Merge this into .vscode/mcp.json, or your user mcp.json:",
            format!("{:#}", json!({"servers": {NAME: {"type": "stdio", "command": path}}})),
        ),
        _ => {
            return Err(choose(format!(
                "there is no client `{client}`.{}",
                suggestion(client, CLIENTS.iter())
            )));
        }
    };
    Terminal::stderr().line(advice);
    Terminal::stdout().line(&snippet);
    Ok(())
}
