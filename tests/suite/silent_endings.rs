//! Turns that agy calls a success although the work was not done, or not within its rules.

use crate::kit::*;

const NOTICE: &str = "This request was blocked by Gemini's filters. Please try rephrasing.";
const BROKEN: &str = "sandbox configuration error: deny secrets/: non-absolute file path.";

#[test]
fn a_turn_that_ends_with_the_filters_notice_is_blocked() {
    let (world, server) = setup();
    let late = task!([["say", "First a file."], ["write", "a.txt", "x"], ["spell", NOTICE]]);
    let job = server.run(late).failed("blocked").mentions("message", NOTICE);
    job.is("partial", true).changed(&["a.txt"]);

    let check = world.verifier(json!([["exit", 1]]));
    let rounds = json!(["turns", [["hand_in", {"count": 1}]], [["say", NOTICE]]]);
    let schema = json!({"type": "object"});
    let job = server
        .run(task!([rounds], "verify_command": check, "fix_rounds": 3, "json_schema": schema));
    assert_eq!(job.failed("blocked")["verify"]["rounds"], 1);
}

#[test]
#[cfg_attr(windows, ignore)]
fn only_a_last_answer_that_starts_with_the_notice_counts() {
    let (_world, server) = setup();
    let notice = json!(["say", NOTICE]);
    for fine in [
        json!([["spell", format!("The log says: {NOTICE}")]]),
        json!([["say", "This request was blocked by a firewall."]]),
        json!([["say", "This request was blocked by Gemini's filters is what it prints."]]),
        json!([notice, ["say", "Second try: done."]]),
        json!([notice, ["command", "make"], ["say", "Built."]]),
        json!([notice, ["hand_in", {"count": 1}]]),
    ] {
        server.run(task!(fine)).succeeded();
    }
    for blocked in [
        json!([["spell", format!("\n {NOTICE}")], ["system_message"]]),
        json!([notice, ["result", {"status": "ERROR", "error": "Individual quota reached."}]]),
    ] {
        server.run(task!(blocked)).failed("blocked").lacks("warnings");
    }
}

#[test]
fn a_subagent_that_never_reports_is_a_warning_or_leaves_the_job_incomplete() {
    let (_world, server) = setup();
    // The first message is not its report.
    let waited = server.run(task!([["system_message"], ["subagent"], ["say", "Waiting."]]));
    waited.failed("incomplete").mentions("warnings", "never reported");
    let went_on = server.run(task!([["subagent"], ["command", "make"], ["say", "Did it myself."]]));
    went_on.succeeded().mentions("warnings", "never reported");
    let heard = task!([["subagent"], ["system_message"], ["subagent_refused"], ["say", "Done."]]);
    server.run(heard).succeeded().lacks("warnings").is("denied", json!(["invoke_subagent"]));
}

#[test]
#[cfg_attr(windows, ignore)]
fn neither_a_subagents_launch_nor_handing_in_a_value_is_work_of_agys_own() {
    let (_world, server) = setup();
    let value = json!(["hand_in", {"count": 1}]);
    server.run(task!([["subagent"], value])).failed("incomplete");
    // Had their steps stayed open, an agy that must be stopped would seem cut off in its work.
    let lingers = task!([["subagent"], ["system_message"], value, ["finish"], ["hang"]]);
    server.run(lingers).succeeded().warns();
}

#[test]
fn a_broken_sandbox_means_that_no_command_could_run() {
    let (world, server) = setup();
    let execute = |steps: Value, check: Option<String>| {
        let arguments =
            json!({"project_path": world.project, "task": script(steps), "verify_command": check});
        server.call("antigravity_execute", arguments)
    };
    let broken = json!(["unstarted", "make", format!("Command failed to run: {BROKEN}")]);
    let done = json!(["say", "Done."]);
    execute(json!([broken, ["command", "ls"], done]), None)
        .failed("incomplete")
        .mentions("warnings", BROKEN);
    execute(json!([["unstarted", "make", BROKEN], done]), Some(world.verifier(json!([]))))
        .succeeded()
        .mentions("warnings", BROKEN);
    if cfg!(unix) {
        let hook =
            json!(["tool_error", "run_command", "make", "tool call denied by pre-tool hook:"]);
        execute(json!([hook, done]), None).failed("incomplete").mentions("message", "tested");
        execute(json!([hook, done]), Some(world.verifier(json!([])))).succeeded();
        execute(json!([hook, ["command", "ls"], done]), None).succeeded();
        // It was allowed to leave the sandbox.
        execute(json!([broken, ["command", "make"], done]), None).succeeded().warns();
        server.run(task!([["command", "grep -rh sandbox", BROKEN], done])).lacks("warnings");
    }
}

#[test]
fn what_changes_while_a_read_job_runs_commands_is_named() {
    let files = ["src/edited", "src/same", "lib/gone", "old/gone", ".gitignore"];
    let (world, server) = repository(files.map(|name| json!(["write", name, ".env"])).into());
    let extra = world.dir("extra");
    let mut before = vec![json!(["delete", "old/gone"])];
    before.extend(["notes/draft", ".env", "src/same"].map(|name| json!(["write", name, "mine"])));
    world.edit(before.into());
    let steps = json!([
        ["delete", "lib/gone"],
        ["delete", "notes/draft"],
        ["quietly", ["forge", "src/edited", "else"]],
        by_command("src/new", "x"),
        by_command(".env", "x"),
        by_command("src/__pycache__/a.pyc", "x"),
        by_command(&world.path("extra/far"), "x"),
        git_step("status"),
        ["say", "Read."],
    ]);
    let job = server.run(task!(steps, "read_only": true, "add_dirs": [extra])).succeeded();
    let named = format!(
        ": lib/gone (deleted then or earlier), entries of notes/, .env, {}, src/edited, src/new. \
         Unless you",
        world.path("extra/far")
    );
    job.mentions("warnings", named);
    let harmless = task!([git_step("status"), ["say", "Read."]], "read_only": true);
    server.run(harmless).succeeded().lacks("warnings");
}

#[test]
#[cfg_attr(windows, ignore)]
fn only_a_read_job_that_ran_something_looks_for_changes() {
    let (_world, server) = setup();
    let run = |step: Value| {
        let rest = json!([step, by_command("a.txt", "x"), ["system_message"], ["say", "Read."]]);
        server.run(task!(rest, "read_only": true)).succeeded()
    };
    run(json!(["subagent"])).mentions("warnings", "a.txt");
    run(json!(["read", "a.txt"])).lacks("warnings");
    run(json!(["tool_error", "run_command", "ls", "tool call denied by pre-tool hook:"]))
        .lacks("warnings");
}

#[test]
fn an_agy_that_would_approve_everything_is_stopped_unless_that_was_asked_for() {
    let (world, server) = setup_with(&[("STAND_IN_STARTUP", r#"[["always_proceed"]]"#)]);
    let job = server.run(task!([["hang"]], "read_only": true));
    job.failed("agy_error").mentions("message", "always-proceed");
    world.assert_no_agy_left();
    server.run(plain!("yolo": true)).succeeded();

    // While the project is being saved, agy has time to say so before it gets its prompt.
    world.await_quiet();
    let archive = world.hold_archive();
    let job = server.start(plain!());
    let output = world.job_file(&job, "output.jsonl");
    eventually("init", || std::fs::read(&output).ok().filter(|output| !output.is_empty()));
    drop(archive);
    server.result(&job).failed("agy_error").mentions("message", "always-proceed");
    assert!(world.agy(&job)["prompt"].is_null());
}

#[test]
#[cfg_attr(windows, ignore)]
fn gits_settings_and_refs_are_watched_from_any_work_tree() {
    let (world, server) = repository(json!([["write", "sub/a", ""]]));
    world.git("worktree add ../linked");
    for (cwd, branch) in [("linked", "linked"), ("project/sub", "main")] {
        let run = |words: &str| {
            let steps = json!([git_step(words), ["say", "Read."]]);
            server.run(task!(steps, "read_only": true, "cwd": world.path(cwd))).succeeded()
        };
        run("config core.pager less").mentions("warnings", ".git/config");
        run("commit --allow-empty -m More").mentions("warnings", format!("refs/heads/{branch}"));
        run("checkout --detach").mentions("warnings", "HEAD");
        run("status").lacks("warnings");
    }
}
