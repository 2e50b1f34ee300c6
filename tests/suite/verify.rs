//! `verify_command` checks agy's claim, and `fix_rounds` sends a failure back.

use crate::kit::*;

#[track_caller]
fn assert_verified(job: &Reply, passed: bool, exit_code: i32, rounds: u32) {
    let verify = &job["verify"];
    assert_eq!(
        json!([verify["passed"], verify["exit_code"], verify["rounds"]]),
        json!([passed, exit_code, rounds]),
        "{}",
        **job
    );
}

fn await_verifier(world: &World) {
    eventually("the command to wait", || {
        world.processes_with("--play").pop().filter(|command| command["waiting"] == true)
    });
}

#[test]
fn it_runs_in_a_shell_in_the_jobs_directory() {
    let (world, server) = setup();
    let command = world.verifier(json!([["require", "made"]])) + " && echo 12 passed";
    let steps = task!([["write", "made", "x"], ["say", "Done."]], "verify_command": command, "cwd": world.dir("other"));
    let job = server.run(steps).answered("Done.").mentions("verify", "12 passed");
    assert_verified(&job, true, 0, 0);
}

#[test]
fn a_failure_fails_the_job_and_keeps_its_answer_and_changes() {
    let (world, server) = setup();
    let command =
        world.verifier(json!([["stdout", "on stdout\n"], ["stderr", "on stderr\n"], ["exit", 7]]));
    let job =
        server.run(task!([["write", "a", "x"], ["say", "All pass."]], "verify_command": command));
    job.failed("verify_failed").is("answer", "All pass.").changed(&["a"]);
    job.mentions("verify", "on stdout").mentions("verify", "on stderr");
    assert_verified(&job, false, 7, 0);
    assert_eq!(world.runs().len(), 1);
}

#[test]
fn it_is_not_run_after_agy_fails() {
    let (world, server) = setup();
    let command = world.verifier(json!([]));
    let job =
        server.run(task!([["fail", "It broke."]], "verify_command": command, "fix_rounds": 2));
    job.failed("agy_error").lacks("verify");
    assert!(world.processes_with("--play").is_empty());
}

#[test]
fn a_failing_tail_goes_back_to_the_conversation_and_usage_is_summed() {
    let (world, server) = setup();
    let command = world.verifier(json!([["quietly", ["write", "built", "x"]], ["require", "fix"]]));
    let job = server.run(task!(
        [["turns", [["write", "try", "x"], ["say", "Tried."]], [["write", "fix", "x"], ["say", "Fixed."]]]],
        "verify_command": command, "fix_rounds": 5
    ));
    job.answered("Tried.\n\nFix round 1:\nFixed.").is("num_turns", 2).changed(&["fix", "try"]);
    assert_verified(&job, true, 0, 1);
    // Four model calls.
    assert_eq!(job["usage"]["total_tokens"], 480);
    let fixer = world.agy(&job);
    assert_eq!(fixer.flag("--conversation"), Some(job.conversation()));
    assert!(fixer.prompt().contains("missing: fix"), "{}", fixer.prompt());
    server.undo(&job).succeeded();
    assert_eq!(world.tree().changed_files(&Tree::default()), ["built"]);
}

#[test]
fn the_rounds_run_out() {
    let (world, server) = setup();
    let job =
        server.run(plain!("verify_command": "exit 3", "fix_rounds": 2)).failed("verify_failed");
    assert_verified(&job, false, 3, 2);
    assert_eq!((world.runs().len(), &job["usage"]["total_tokens"]), (3, &json!(360)));
}

#[test]
fn a_round_in_which_agy_fails_is_the_last() {
    let (world, server) = setup();
    let job = server.run(task!(
        [["turns", [["write", "a", "x"], ["say", "Tried."]], [["write", "b", "x"], ["fail", "It broke."]]]],
        "verify_command": "exit 1", "fix_rounds": 5
    ));
    job.failed("agy_error").changed(&["a", "b"]);
    assert_eq!(world.runs().len(), 2);
}

#[test]
fn endless_output_is_cut_to_its_tail() {
    let (world, server) = setup();
    let command = world.verifier(json!([
        ["stdout", "THE START"],
        ["flood", 20_000_000, 4_000_000],
        ["stdout", b"\xff\x00 THE END"],
        ["exit", 1]
    ]));
    let job =
        server.run(plain!("verify_command": command, "fix_rounds": 1)).failed("verify_failed");
    for text in [job["verify"]["output"].as_str().unwrap(), world.agy(&job).prompt()] {
        assert!(text.contains("THE END") && !text.contains("THE START") && text.len() <= 180_000);
    }
}

#[test]
fn what_it_builds_is_no_change_and_in_a_copy_never_reaches_the_project() {
    let (world, server) = repository(json!([]));
    let command =
        world.verifier(json!([["require", "a"], ["quietly", ["write", "out/built", "x"]]]));
    for isolate in [true, false] {
        let job = server.run(task!([["write", "a", isolate.to_string()], ["say", "Done."]], "verify_command": command, "isolate": isolate));
        server.apply(&job.succeeded().changed(&["a"])).succeeded();
        assert_eq!(world.exists("project/out"), !isolate);
    }
}

#[test]
fn what_it_leaves_running_is_ended() {
    let (world, server) = setup();
    server.run(plain!("verify_command": world.verifier(json!([["grandchild"]])))).succeeded();
    assert_eq!(world.processes_with("--be-a-grandchild").len(), 1);
    world.assert_no_agy_left();
}

#[test]
fn cancelling_or_a_crash_ends_it_and_what_it_built_is_still_no_change() {
    for crash in [false, true] {
        let (world, server) = setup();
        let command =
            world.verifier(json!([["quietly", ["write", "built", "x"]], ["grandchild"], ["hang"]]));
        let job = server.start(task!([["write", "a", "x"], ["say", "Done."]], "verify_command": command, "fix_rounds": 1));
        await_verifier(&world);
        if crash {
            world.kill_runner(&job);
            server.status(&job).failed("interrupted");
        } else {
            server.cancel(&job).is("status", "cancelled");
        }
        world.assert_no_agy_left();
        server.result(&job).changed(&["a"]).is("answer", "Done.");
        assert_eq!(world.runs().len(), 1);
    }
}

#[test]
fn a_pass_completes_an_execute_that_could_run_no_command() {
    let (world, server) = setup();
    world.set_sandbox(false);
    let arguments =
        json!({"project_path": world.project, "task": "Do it.", "verify_command": "exit 0"});
    assert_verified(&server.call("antigravity_execute", arguments).succeeded(), true, 0, 0);
}

#[test]
fn rounds_are_limited_to_five() {
    let (world, server) = setup();
    for rounds in [-1, 6] {
        server
            .run(plain!("verify_command": "exit 0", "fix_rounds": rounds))
            .refused("invalid_argument");
    }
    assert!(world.runs().is_empty());
}

#[test]
fn no_round_follows_a_turn_that_wrote_a_hook() {
    let (world, server) = setup();
    let job = server.run(task!([["write", ".agents/hooks.json", "{}"], ["say", "Done."]], "verify_command": "exit 1", "fix_rounds": 2));
    job.is("status", "failed").mentions("warnings", "hooks.json");
    assert_eq!(world.runs().len(), 1);
}

#[test]
fn no_line_of_the_command_is_passed_over() {
    let (world, server) = setup();
    let failing = world.verifier(json!([["exit", 7]]));
    let padded = server.run(plain!("verify_command": format!("\r\n{failing}\r\n")));
    assert_verified(&padded, false, 7, 0);
    let two_lines = server.run(plain!("verify_command": format!("echo built\n{failing}")));
    if cfg!(windows) {
        two_lines.refused("invalid_argument").mentions("message", "&&");
    } else {
        assert_verified(&two_lines, false, 7, 0);
    }
}

#[test]
fn the_answer_starts_with_the_first_turns_however_the_rounds_end() {
    let (_world, server) = setup();
    let first = json!([["say", "Run the migration."]]);
    let run = |rounds: Value| {
        server.run(task!([["turns", first, [["say", "Fixed the lint."]], rounds]], "verify_command": "exit 1", "fix_rounds": 2))
    };
    let both = "Run the migration.\n\nFix round 1:\nFixed the lint.";
    let all = format!("{both}\n\nFix round 2:\nAgain.");
    run(json!([["say", "Again."]])).failed("verify_failed").is("answer", &*all);
    run(json!([["fail", "It broke."]])).failed("agy_error").is("answer", both);
    run(json!([["partial", "Again."], ["exit", 7]])).is("answer", &*all).is("partial", true);
}

#[test]
fn the_first_answer_outlives_a_runner_that_dies_in_a_round() {
    let (world, server) = setup();
    let job = server.start(task!(
        [["turns", [["say", "Run the migration."]], [["hang"]]]],
        "verify_command": "exit 1", "fix_rounds": 1
    ));
    world.await_agy(&job);
    world.kill_runner(&job);
    server.result(&job).failed("interrupted").is("answer", "Run the migration.");
}

#[test]
fn a_round_that_fails_leaves_the_structured_output() {
    let (world, server) = setup();
    let first = json!([["say", "Done."], ["result", {"structured_output": {"run": "migrate"}}]]);
    let job = server.run(task!(
        [["turns", first, [["fail", "It broke."]]]],
        "verify_command": "exit 1", "fix_rounds": 1, "json_schema": {"type": "object"}
    ));
    job.failed("agy_error").is("structured_output", json!({"run": "migrate"}));
    assert!(world.agy(&job).prompt().contains("for the whole task"));
}
