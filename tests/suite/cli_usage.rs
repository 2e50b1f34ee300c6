//! Help, mistakes in typing, and `config`.

use std::path::Path;

use crate::kit::*;

const COMMANDS: &str = "run continue start execute jobs status result cancel diff undo apply \
                        discard sessions transcript models doctor clean config";

#[test]
fn every_command_has_help() {
    let world = World::new();
    let overview = world.cli(&["--help"]).exits(0).out;
    for name in COMMANDS.split(' ') {
        assert!(overview.contains(&format!("\n  {name} ")), "{name}");
        let help =
            world.cli(&[name, "--help"]).exits(0).shows(&format!("Usage: agy-mcp-server {name}"));
        assert!(help.out.lines().all(|line| line.chars().count() <= 80), "{}", help.out);
    }
    world.cli(&["run", "Do it.", "-h"]).exits(0).shows("--read-only").shows("--verify-command");
    world.cli(&["--version"]).prints(concat!("agy-mcp-server ", env!("CARGO_PKG_VERSION"), "\n"));
    assert!(world.processes().is_empty());
}

#[test]
fn bad_usage_exits_with_2_and_starts_nothing() {
    let world = World::new();
    for (words, remark) in [
        ("docter", "Did you mean `doctor`?"),
        ("run task --readonly", "Did you mean `--read-only`?"),
        ("config codx", "Did you mean `codex`?"),
        ("frobnicate", "--help"),
        ("config", "claude-desktop"),
        ("run", "PROMPT"),
        ("run two words", "quotes"),
        ("run task --model", "needs a value"),
        ("run task --model a --model b", "twice"),
        ("run task --fix-rounds many", "--fix-rounds"),
        ("run task --json-schema missing.json", "missing.json"),
        ("continue task", "needs an id"),
        ("result", "needs an id"),
    ] {
        let printed = Printed::by(world.command().args(words.split(' ')));
        assert_eq!(printed.exits(2).remarks(remark).out, "");
    }
    assert!(world.processes().is_empty());
}

#[test]
fn in_a_pipe_the_server_greets_nobody() {
    assert_eq!(World::new().cli(&[]).prints("").err, "");
}

#[test]
fn config_names_this_binary_and_writes_nothing() {
    let world = World::new();
    let before = Tree::of(world.path("."));
    let config = |client| world.cli(&["config", client]).exits(0);
    let assert_ours = |path: &str| {
        assert_eq!(os::real_path(Path::new(path)), os::real_path(Path::new(BINARY)));
    };
    for (client, key) in
        [("cursor", "mcpServers"), ("claude-desktop", "mcpServers"), ("vscode", "servers")]
    {
        assert_ours(config(client).json()[key]["agy"]["command"].as_str().unwrap());
    }
    for (client, start) in
        [("claude", "claude mcp add -s user agy -- "), ("gemini", "gemini mcp add -s user agy ")]
    {
        assert_ours(
            config(client).out.strip_prefix(start).unwrap().trim_matches(['\n', '"', '\'']),
        );
    }
    let codex = config("codex").shows("[mcp_servers.agy]").shows("env_vars = [");
    let command = codex.out.lines().find_map(|line| line.strip_prefix("command = ")).unwrap();
    assert_ours(&serde_json::from_str::<String>(command).unwrap());
    codex
        .shows("\"HTTPS_PROXY\"")
        .shows("\"DBUS_SESSION_BUS_ADDRESS\"")
        .shows("\"ANTIGRAVITY_MCP_AGY_PATH\"");
    Tree::of(world.path(".")).assert_is(&before);
}

#[cfg(unix)]
#[test]
fn a_shell_reads_an_awkward_path_as_one_word() {
    let world = World::new();
    let copy = world.dir("it's $HOME 中") + "/server";
    os::copy_program(Path::new(BINARY), Path::new(&copy));
    let line = Printed::by(world.command_for(&copy).args(["config", "claude"])).exits(0).out;
    let client = format!("claude() {{ shift 6; printf '%s|' \"$@\"; }}; {line}");
    Printed::by(world.command_for("/bin/sh").args(["-c", &client])).prints(&format!("{copy}|"));
}
