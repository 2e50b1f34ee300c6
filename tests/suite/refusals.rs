//! Which request agy was refused, and advice that would allow it.

use crate::kit::*;

#[test]
fn advice_for_a_command_never_cuts_into_quotes() {
    let (_world, server) = setup();
    let job = server.run(task!([["denied", r#"git add . && git commit -m "one two""#]]));
    job.failed("permission_denied")
        .mentions("message", r#"allow_commands: ["git add .","git commit -m"]."#);
    let job = server.run(task!([["denied", r#"cmd /c "echo hello > b.txt""#]]));
    job.mentions("message", "antigravity_continue with yolo: true");
    let job = server.run(task!([["denied", "python3 -c 'import os'"]]));
    job.mentions("message", "no narrow entry");
    let job = server.run(task!([["denied", "make test"]], "allow_commands": ["make"]));
    job.mentions("message", "antigravity_continue with yolo: true");
}

#[test]
fn of_parallel_steps_the_refused_one_is_blamed_and_every_folder_is_named() {
    let (world, server) = setup();
    let folders = [world.dir("one"), world.dir("two")];
    let [inside, first, second, third] =
        ["project/a", "one/a", "two/a", "one/b"].map(|name| world.path(name));
    let batch = json!([
        "denied_batch",
        "read_file",
        ["read_file", inside, "ran"],
        ["read_file", first, "refused"],
        ["read_file", second],
        ["write_file", inside],
        ["read_file", third],
    ]);
    // The cancelled write shows as done, but the file is as it was.
    world.write("project/a", "");
    let job = server.run(task!([batch], "read_only": true)).failed("permission_denied");
    job.is("denied", json!([format!("read_file {first}")]));
    job.mentions("message", format!("with add_dirs: {}.", json!(folders)));

    let batch = json!([
        "denied_batch",
        "command",
        ["write_file", inside],
        ["run_command", "ls", "ran"],
        ["run_command", "npm ci"],
        ["run_command", "npm test"],
    ]);
    let job = server.run(task!([["write", "b", ""], batch])).failed("permission_denied");
    job.is("denied", json!(["run_command npm ci"])).mentions("message", r#"["npm ci"]"#);
}

#[test]
#[cfg_attr(windows, ignore)]
fn a_refused_write_that_shows_as_done_is_told_from_one_that_worked() {
    let (world, server) = setup();
    let [inside, outside] = ["project/a", "new/a"].map(|name| world.path(name));
    let both =
        json!(["denied_batch", "write_file", ["write_file", inside], ["write_file", outside]]);
    let job = server.run(task!([both])).is("denied", json!([format!("write_file {outside}")]));
    job.mentions("message", format!("add_dirs: {} (each must exist)", json!([world.path("new")])));

    let one = json!(["denied_batch", "write_file", ["write_file", inside]]);
    let job = server.run(task!([one], "read_only": true)).failed("permission_denied");
    job.mentions("message", "with read_only: false.");
    let job = server.run(task!([["write", "a", "x"], one], "read_only": true));
    job.failed("agy_error").mentions("message", "agy wrote");
}

#[test]
fn a_refusal_by_a_hook_is_listed_and_does_not_end_the_turn() {
    let (_world, server) = setup();
    let made = r#"permission check failed for unsandboxed "git gc": Permission denied for unsandboxed(git gc)"#;
    let job = server.run(task!([
        [
            "tool_error",
            "run_command",
            "node -v",
            "tool call denied by pre-tool hook: user denied permission"
        ],
        ["tool_error", "read_file", "gone.txt", "no such file"],
        ["tool_error", "run_command", "git gc", made],
        ["fail", "The stream was interrupted."],
    ]));
    job.failed("unavailable").is("denied", json!(["run_command node -v", "run_command git gc"]));
}

#[test]
#[cfg_attr(windows, ignore)]
fn the_advice_names_a_saved_ask_rule_that_covers_the_request() {
    let (world, server) = setup();
    let on_folder = format!("write_file({})", world.dir("project/docs"));
    let rules = ["command(git push)", r"unsandboxed(regex:^npm\s+publish)", &on_folder];
    world.set_agy_settings(json!({"permissions": {"ask": rules}}));
    let write = json!(["write_file", world.path("project/docs/a.md"), "refused"]);
    let steps = [
        json!(["denied", "make && git push origin"]),
        json!(["denied", "npm publish"]),
        json!(["denied_batch", "write_file", write]),
    ];
    for (step, rule) in steps.iter().zip(rules) {
        let job = server.run(task!([step], "allow_commands": ["git push"]));
        job.mentions("message", format!("`{rule}` in agy's saved settings or grants"));
    }
    let job = server.run(task!([["denied", "git pushall"]]));
    assert!(!job.text("message").contains("ask rule"), "{}", *job);
}

#[test]
#[cfg_attr(windows, ignore)]
fn a_pattern_is_only_a_possibility_and_a_path_in_the_home_is_recognised() {
    let (world, server) = setup();
    let ask = ["command(regex:(rm|sudo) .*)", "write_file(~/notes)"];
    world.set_agy_settings(json!({"permissions": {"ask": ask}}));
    let job = server.run(task!([["denied", "npm ci"]])).mentions("message", "if it matches");
    job.mentions("message", r#"it, call antigravity_continue with allow_commands: ["npm ci"]."#);
    let write = json!(["write_file", world.path("home/notes/a"), "refused"]);
    let notes = world.dir("home/notes");
    let job = server.run(task!([["denied_batch", "write_file", write]], "add_dirs": [notes]));
    job.mentions("message", ask[1]).mentions("message", "remove that rule");
}

#[test]
#[cfg_attr(windows, ignore)]
fn advice_names_no_wide_or_closed_folder_and_nothing_that_the_server_refuses() {
    let (world, server) = setup();
    world.dir("home/.ssh");
    let write = |name| json!(["denied_batch", "write_file", ["write_file", world.path(name)]]);
    let assert_no_option = |job: Reply| {
        let job = job.failed("permission_denied").mentions("message", "do without");
        assert!(!job.text("message").contains("continue with"), "{}", *job);
    };
    for name in ["home/.bashrc", "a", "home/.ssh/config", "home/.gemini/config/hooks.json"] {
        assert_no_option(server.run(task!([write(name)])));
    }
    assert_no_option(server.run(task!([write("home/.gemini/a")])));
    assert_no_option(
        world.server_with(&[("PATH", &world.dir("bin"))]).run(task!([write("bin/a")])),
    );
    let confined = world.server_with(&[("ANTIGRAVITY_MCP_ALLOWED_DIRS", &world.project)]);
    assert_no_option(confined.run(task!([write("other/a")])));
    let editor = world.server_with(&[("ANTIGRAVITY_MCP_MAX_ACCESS", "edit")]);
    assert_no_option(editor.run(task!([["denied", "npm ci"]])));
    editor.run(task!([write("other/a")])).mentions("message", "add_dirs");
    let reader = world.server_with(&[("ANTIGRAVITY_MCP_MAX_ACCESS", "read")]);
    assert_no_option(reader.run(task!([write("project/a")], "read_only": true)));

    let arguments = json!({"project_path": world.project, "task": "Do it."});
    world.set_agy_settings(json!({"permissions": {"ask": ["command(*)"]}}));
    for (server, advises_check) in [(&server, true), (&editor, false)] {
        let job = server.call("antigravity_execute", arguments.clone()).failed("incomplete");
        assert!(!job.to_string().contains("allow_commands"), "{}", *job);
        assert_eq!(job.text("message").contains("verify_command"), advises_check);
    }
}
