//! What a confined agy is not given, and restrictions that hold however they were written.

use crate::kit::*;

const SECRET: [&str; 7] = [
    "GITHUB_TOKEN",
    "AWS_BEARER_TOKEN_BEDROCK",
    "AWS_SECRET_ACCESS_KEY",
    "PGPASSWORD",
    "MYSQL_PWD",
    "npm_config__authToken",
    "NPM_TOKEN2",
];
const OTHER: [&str; 8] = [
    "GEMINI_API_KEY",
    "AGY_ADC_AUTH",
    "AGY_LLM_GATEWAY_API_KEY",
    "GOOGLE_APPLICATION_CREDENTIALS",
    "TOKENIZERS_PARALLELISM",
    "MAX_TOKENS",
    "KEYBOARD",
    "WANTED_TOKEN",
];

fn with_secrets() -> (World, Server) {
    let mut variables: Vec<_> = SECRET.iter().chain(&OTHER).map(|name| (*name, "s3cret")).collect();
    variables.push(("ANTIGRAVITY_MCP_PASS_ENV", "wanted_token"));
    setup_with(&variables)
}

#[track_caller]
fn assert_gets(process: &Process, secrets: bool) {
    let has = |name: &str| process["env"][name] == "s3cret";
    assert_eq!((SECRET.map(has), OTHER.map(has)), ([secrets; 7], [true; 8]));
}

fn reading(path: &str) -> String {
    format!("read_file({path})")
}

#[test]
fn a_confined_agy_gets_no_secret_variable_but_the_check_does() {
    let (world, server) = with_secrets();
    assert_gets(&world.agy(&server.run(plain!("read_only": true))), false);
    assert_gets(&world.agy(&server.run(plain!("yolo": true))), true);
    let check = world.verifier(json!([["exit", 1]]));
    let job = server.run(plain!("verify_command": check, "fix_rounds": 1)).is("num_turns", 2);
    assert_gets(&world.agy(&job), false);
    assert_gets(&world.processes_with("--play")[0], true);
}

#[test]
fn agys_note_and_a_failed_report_name_what_was_withheld() {
    let (world, server) = with_secrets();
    server.run(plain!()).succeeded().lacks("warnings");
    server.run(task!([["fail", "It broke."]], "yolo": true)).lacks("warnings");
    let job = server.run(task!([["fail", "It broke."]])).mentions("warnings", "_PASS_ENV");
    for told in [world.agy(&job).prompt(), &job["warnings"].to_string()] {
        assert!(SECRET.iter().all(|name| told.contains(name)), "{told}");
        assert!(!told.contains("s3cret") && !OTHER.iter().any(|name| told.contains(name)));
    }
}

#[test]
fn credentials_are_protected_in_the_home_and_where_a_variable_moves_them() {
    let world = World::new();
    let secrets = [
        "home/.pypirc",
        "home/.pgpass",
        "home/.azure",
        "home/.cargo/credentials.toml",
        "home/.config/git/credentials",
        "home/.cursor",
        "codex",
        "cargo/credentials.toml",
        "config/gh",
        "home/cluster",
    ]
    .map(|name| world.write(name, ""));
    let server = world.server_with(&[
        ("CODEX_HOME", &world.path("codex")),
        ("CARGO_HOME", &world.path("cargo")),
        ("XDG_CONFIG_HOME", &world.path("config")),
        ("KUBECONFIG", "~/cluster"),
        ("DOCKER_CONFIG", &world.home),
        ("AWS_CONFIG_FILE", "/dev/null"),
    ]);
    let agy = world.agy(&server.run(plain!()).succeeded());
    let mut denied = agy.rules("deny");
    denied.retain(|rule| rule.starts_with("read_file"));
    denied.sort();
    let mut expected: Vec<_> =
        secrets.iter().chain([&world.jobs]).map(|path| reading(path)).collect();
    expected.sort();
    assert_eq!(denied, expected);
    world.cli(&["config", "codex"]).shows("\"CODEX_HOME\"").shows("\"AGY_LLM_GATEWAY_URL\"");
}

#[cfg(unix)]
#[test]
fn a_protected_link_is_denied_under_both_names_and_a_project_behind_it_is_spared() {
    let (world, server) = setup();
    let (key, auth) = (world.write("dotfiles/netrc", ""), world.write("dotfiles/codex/auth", ""));
    let (key_link, codex_link) = (world.path("home/.netrc"), world.path("home/.codex"));
    std::os::unix::fs::symlink(&key, &key_link).unwrap();
    std::os::unix::fs::symlink(world.path("dotfiles/codex"), &codex_link).unwrap();
    let agy = world.agy(&server.run(plain!("cwd": world.dir("dotfiles/codex/worktrees/a"))));
    for path in [key, key_link, auth, world.path("home/.codex/auth")] {
        agy.assert_rules("deny", &[&reading(&path)]);
    }
    let rules = agy.rules("deny");
    let blocks = |rule: &&str| rule.ends_with("codex)") || rule.ends_with("worktrees)");
    assert!(!rules.iter().any(blocks), "{rules:?}");
}

#[test]
fn a_near_miss_of_a_restriction_refuses_new_jobs() {
    let (world, server) = setup();
    let earlier = server.run(plain!());
    let mut misses = vec![
        ("ANTIGRAVITY_MCP_MAX_ACESS", "MAX_ACCESS"),
        ("ANTIGRAVTY_MCP_MAX_ACCESS", "MAX_ACCESS"),
        ("AGY_MCP_MAX_ACCESS", "MAX_ACCESS"),
        ("ANTIGRAVITY_MAX_ACCESS", "MAX_ACCESS"),
        ("ANTIGRAVITY_MCP_ALLOW_DIRS", "ALLOWED_DIRS"),
        ("ANTIGRAVITY_MCP_ALLOWED_DIRECTORIES", "ALLOWED_DIRS"),
    ];
    misses.extend(cfg!(unix).then_some(("antigravity_mcp_max_access", "MAX_ACCESS")));
    for (name, meant) in misses {
        let server = world.server_with(&[(name, "read")]);
        let refusal = server.run(plain!("read_only": true)).refused("invalid_argument");
        refusal.mentions("message", name).mentions("message", format!("ANTIGRAVITY_MCP_{meant}"));
        server.result(&earlier).succeeded();
    }
    assert_eq!(world.runs().len(), 1);
    let server = world.server_with(&[("ANTIGRAVITY_MCP_MAX_ACESS", "read")]);
    server.call("antigravity_doctor", json!({})).finds("settings", "MAX_ACESS", "Rename");
}

#[test]
fn the_doctor_names_any_other_unknown_setting() {
    let (_world, server) = setup_with(&[("ANTIGRAVITY_MCP_MAX_JOB", "2"), ("MAX_ACCESS", "read")]);
    server.run(plain!()).succeeded();
    let report = server.call("antigravity_doctor", json!({}));
    report.finds("settings", "effect: ANTIGRAVITY_MCP_MAX_JOB.", "ANTIGRAVITY_MCP_MAX_JOBS");
}

#[test]
fn no_deny_rule_is_dropped_from_settings_that_repeat_a_key() {
    let (world, server) = setup();
    for text in [
        r#"{"permissions": {"deny": [A], "allow": ["command(old)"]}, "n": 1, "permissions": {"deny": [B], "allow": []}}"#,
        r#"{"Permissions":{"DENY":[A]},"x":{"permissions":7},"permissions":{"deny":[B]},"permissions":null}"#,
        "\u{feff}{\r\n\"permissions\" : {\r\n\"deny\": [A],\r\n\"on\": true, \"d\\u0065ny\": [B]\r\n}\r\n}\r\n",
    ] {
        let text = text.replace("[A]", r#"["command(a)"]"#).replace("[B]", r#"["command(b)"]"#);
        world.write("home/.gemini/antigravity-cli/settings.json", &text);
        let agy = world.agy(&server.run(plain!()).succeeded());
        agy.assert_rules("deny", &["command(a)", "command(b)"]);
        assert!(!agy.rules("allow").iter().any(|rule| rule.starts_with("command")), "{text}");
    }
}
