//! Who changed a file: agy's tools, the check, a fix round or somebody else.

use crate::kit::*;

fn project() -> (World, Server) {
    repository(json!([["write", "a", lines_with(&[])], ["write", "notes/plan", "mine\n"]]))
}

/// The steps that hold agy at a named point.
fn pause(world: &World, name: &str) -> Value {
    world.long_script(json!([["command", name], ["wait", world.path(name)]]))
}

/// Does something once the runner has heard that agy is at that point, and lets agy go on.
fn at_pause(world: &World, server: &Server, job: &Reply, name: &str, steps: Value) {
    server.await_status(job, "progress", name);
    world.edit(steps);
    world.write(name, "");
}

#[track_caller]
fn assert_spared(world: &World, server: &Server, job: &Reply) {
    let (job, now) = (server.result(job).succeeded(), world.tree());
    assert_eq!(job.change("a")["unattributed"], true);
    server.undo(&job).refused("conflict").mentions("message", ": a");
    world.tree().assert_is(&now);
}

#[test]
fn an_edit_after_agys_makes_the_file_unattributed() {
    let (world, server) = project();
    let job = server.start(task!([
        ["write", "a", lines_with(&[(3, "job")])],
        pause(&world, "written"),
        ["say", "Done."]
    ]));
    at_pause(
        &world,
        &server,
        &job,
        "written",
        json!([["write", "a", lines_with(&[(3, "job")]) + "mine\n"]]),
    );
    assert_spared(&world, &server, &job);
}

#[test]
fn so_does_an_edit_before_agy_reads_it_or_between_its_reading_and_writing() {
    let (read, think) = (json!(["read", "a"]), json!(["sleep", 150]));
    for [before, after] in [[&think, &read], [&read, &think]] {
        let (world, server) = project();
        let [first, second, third] = ["first", "second", "third"].map(|name| pause(&world, name));
        let both = lines_with(&[(3, "job"), (17, "mine")]);
        let job = server.start(task!([
            before,
            first,
            after,
            second,
            third,
            ["write", "a", both],
            ["say", "Done."]
        ]));
        at_pause(
            &world,
            &server,
            &job,
            "first",
            json!([["write", "a", lines_with(&[(17, "mine")])]]),
        );
        for name in ["second", "third"] {
            at_pause(&world, &server, &job, name, json!([]));
        }
        assert_spared(&world, &server, &job);
    }
}

#[test]
fn so_does_an_edit_of_a_recent_file_that_agy_then_writes_unread() {
    let (world, server) = project();
    let job = server.start(task!([
        pause(&world, "first"),
        ["sleep", 400],
        pause(&world, "second"),
        pause(&world, "third"),
        ["write", "a", lines_with(&[(3, "job"), (17, "mine")])],
        ["say", "Done."]
    ]));
    at_pause(&world, &server, &job, "first", json!([["write", "a", lines_with(&[(17, "mine")])]]));
    for name in ["second", "third"] {
        at_pause(&world, &server, &job, name, json!([]));
    }
    assert_spared(&world, &server, &job);
}

#[cfg(unix)]
#[test]
fn a_plain_undo_leaves_the_mode_that_the_user_gave_a_folder() {
    let (world, server) = project();
    let job = server.start(task!([
        pause(&world, "first"),
        ["write", "notes/plan", "job"],
        ["say", "Done."]
    ]));
    at_pause(&world, &server, &job, "first", json!([["chmod", "notes", "700"]]));
    server.undo(&server.result(&job).succeeded()).is("files", json!(["notes/plan"]));
    assert_eq!(os::mode(&std::fs::metadata(world.path("project/notes")).unwrap()), 0o700);
}

#[test]
fn agys_own_reads_and_writes_in_any_rhythm_stay_its_own() {
    let (world, server) = project();
    let before = world.tree();
    let steps = (0..40).flat_map(|n| {
        [json!(["read", "a"]), json!(["sleep", n % 3 * 10]), json!(["write", "a", "x", n + 1])]
    });
    let job =
        server.run(task!([world.long_script(steps.collect()), ["read", "a"], ["say", "Done."]]));
    server.undo(&job.changed(&["a"])).succeeded();
    world.tree().assert_is(&before);
}

#[test]
fn what_the_check_destroys_is_the_jobs_and_what_it_builds_is_only_named() {
    for isolate in [false, true] {
        let (world, server) = project();
        let before = world.tree();
        let check = world.verifier(json!([
            ["delete", "notes"],
            by_command("a", "formatted"),
            by_command("built", "x")
        ]));
        let job = server.run(task!([["write", "b", "x"], ["say", "Done."]], "verify_command": check, "isolate": isolate));
        job.succeeded()
            .changed(&["a", "b", "notes/plan"])
            .mentions("warnings", "verify_command")
            .mentions("warnings", "built");
        let marks = ["a", "b", "notes/plan"].map(|path| job.change(path)["unattributed"].as_bool());
        assert_eq!(marks, [Some(true), None, Some(true)]);
        server.apply(&job).succeeded();
        server.undo_all(&job).succeeded();
        world.tree().without("built").assert_is(&before);
    }
}

#[test]
fn a_file_that_the_check_writes_again_as_it_was_stays_agys() {
    let (world, server) = project();
    let (before, check) =
        (world.tree(), world.verifier(json!([["delete", "a"], by_command("a", "job")])));
    let job = server.run(task!([["write", "a", "job"], ["say", "Done."]], "verify_command": check));
    server.undo(&job.succeeded().lacks("warnings")).succeeded();
    world.tree().assert_is(&before);
}

#[test]
fn what_a_check_destroys_is_restorable_after_a_failure_a_fix_round_or_a_crash() {
    for (end, rounds) in [("exit", 0), ("exit", 1), ("hang", 0)] {
        let (world, server) = project();
        let before = world.tree();
        let end = if end == "exit" { json!(["exit", 1]) } else { json!(["hang"]) };
        let check = world.verifier(json!([by_command("notes/plan", ""), end]));
        let job = server.start(plain!("verify_command": check, "fix_rounds": rounds));
        if end[0] == "hang" {
            eventually("the check's write", || world.read("notes/plan").is_empty().then_some(()));
            world.kill_runner(&job);
        }
        let job = server.result(&job).is("status", "failed").changed(&["notes/plan"]);
        world.assert_reversible(&server, &job, &before);
    }
}

#[test]
fn agys_new_file_that_the_check_removes_is_named() {
    let (world, server) = project();
    let check = world.verifier(json!([["delete", "fresh"]]));
    let job =
        server.run(task!([["write", "fresh", "x"], ["say", "Done."]], "verify_command": check));
    job.changed(&[]).mentions("warnings", "may not have been checked: fresh");
}

#[test]
fn what_the_check_puts_in_the_place_of_a_file_is_the_jobs_too() {
    for (steps, changed) in [
        (json!([["rename", "a", "moved/b"]]), ["a", "moved/b"]),
        (
            json!([["delete", "notes/plan"], by_command("notes/next", "x")]),
            ["notes/next", "notes/plan"],
        ),
        (json!([["delete", "a"], by_command("a/inside", "x")]), ["a", "a/inside"]),
    ] {
        for isolate in [false, true] {
            let (world, server) = project();
            let (before, check) = (world.tree(), world.verifier(steps.clone()));
            let job = server.run(plain!("verify_command": check, "isolate": isolate));
            server.apply(&job.succeeded().changed(&changed)).succeeded();
            world.assert_reversible(&server, &job, &before);
        }
    }
}

#[test]
fn an_isolated_follow_up_starts_without_what_the_check_built_and_with_all_that_agy_wrote() {
    let (world, server) = repository(json!([["write", ".gitignore", "conf/\n"]]));
    let builds =
        |text| world.verifier(json!([["require", "conf/app"], by_command("out/built", text)]));
    let first = server.run(task!([["write", "conf/app", "x"], ["say", "Done."]], "isolate": true, "verify_command": builds("1")));
    let next = task!([["write", "b", "x"], ["say", "Done."]], "job_id": first.succeeded().id(), "verify_command": builds("2"));
    let second = server.resume(next).succeeded().changed(&["b"]);
    server.apply(&second).is("files", json!(["b"])).mentions("warnings", "conf/app");
    server.apply_paths(&second, &["conf/app"]).is("files", json!(["conf/app"]));
}

#[test]
fn a_fix_round_that_weakens_the_check_is_named() {
    let (test, inline) =
        ("set -e\nassert one\nassert two\n", "fn f() {}\n#[cfg(test)]\nassert!(f());\n");
    for (path, old, step, weakens) in [
        ("tests/t.sh", test, json!("exit 0\n"), true),
        ("tests/t.sh", test, json!(format!("exit 0\n{test}")), true),
        ("tests/t.sh", test, json!(format!("{test}assert three\n")), false),
        ("src/app.test.js", test, Value::Null, true),
        ("tools/lint.cfg", test, json!("set -e\n"), true),
        ("tools/other.cfg", test, json!("set -e\n"), false),
        ("src/lib.rs", inline, json!("fn f() {}\n#[cfg(test)]\n"), true),
        ("src/lib.rs", inline, json!("fn g() {}\n#[cfg(test)]\nassert!(f());\n"), false),
    ] {
        let (world, server) = setup();
        world.edit(json!([["write", path, old]]));
        let step =
            if step.is_null() { json!(["delete", path]) } else { json!(["write", path, step]) };
        let check = world.verifier(json!([["require", "fixed"]])) + " && echo ./tools/lint.cfg";
        let turns =
            json!(["turns", [["say", "Done."]], [step, ["write", "fixed", ""], ["say", "Fixed."]]]);
        let job = server.run(task!([turns], "verify_command": check, "fix_rounds": 1)).succeeded();
        let _ = if weakens {
            job.mentions("warnings", "fix round").mentions("warnings", path)
        } else {
            job.lacks("warnings")
        };
    }
}

#[test]
fn so_is_a_follow_up_that_does_after_a_failed_check() {
    let (world, server) =
        repository(json!([["write", "lib.rs", "fn a() {}\n#[test]\nfn b() {}\n"]]));
    let [fails, passes] = [1, 0].map(|code| world.verifier(json!([["exit", code]])));
    let job = server.run(plain!("verify_command": fails)).failed("verify_failed");
    let steps = json!([["write", "lib.rs", "fn a() {}\n"], ["say", "Done."]]);
    let next = server.resume(task!(steps, "job_id": job.id(), "verify_command": passes));
    next.succeeded().mentions("warnings", "read their diff: lib.rs");
}

#[test]
fn the_task_itself_may_rewrite_a_test() {
    let (world, server) = repository(json!([["write", "tests/t.sh", "assert one\n"]]));
    let job = server.run(task!([["write", "tests/t.sh", "assert two\n"], ["say", "Done."]], "verify_command": world.verifier(json!([]))));
    job.succeeded().lacks("warnings");
}

#[test]
fn a_follow_up_is_told_which_of_its_edits_were_taken_out() {
    for (isolate, by_hand) in [(false, false), (false, true), (true, false)] {
        let (world, server) = project();
        let job = server.run(task!([["write", "a", "job"], ["write", "kept", "job"], ["say", "Done."]], "isolate": isolate));
        server.apply(&job).succeeded();
        let told = || {
            let next = server.resume(plain!("job_id": job.id())).succeeded();
            world.agy(&next).prompt().lines().find(|line| line.contains("undone")).map(String::from)
        };
        assert_eq!(told(), None);
        let _ = if by_hand {
            world.git("checkout a")
        } else {
            server.undo_paths(&job, &["a"]).succeeded().to_string()
        };
        assert!(told().is_some_and(|line| line.contains(r#"["a"]"#)));
        server.apply(&job).succeeded();
        assert_eq!(told(), None);
    }
}

#[test]
#[cfg_attr(windows, ignore)]
fn a_write_that_a_refusal_cancelled_is_not_credited() {
    let (world, server) = project();
    let (refused, write) =
        (json!(["run_command", "npm ci"]), json!(["write_file", world.path("project/a")]));
    for (name, earlier) in
        [("untouched", json!(["read", "a"])), ("written", json!(["write", "a", "job"]))]
    {
        let batch = json!(["denied_batch", "command", refused, write]);
        let job = server.start(task!([earlier, pause(&world, name), batch]));
        at_pause(&world, &server, &job, name, json!([["write", "a", name]]));
        let job = server.result(&job).failed("permission_denied");
        assert_eq!(job.change("a")["unattributed"], true);
        server.undo(&job).refused("conflict");
        assert_eq!(world.read("a"), name);
    }
    let batch = json!(["denied_batch", "command", ["write_file", write[1], "wrote"], refused]);
    server.undo(&server.run(task!([batch])).changed(&["a"])).succeeded();
    assert_eq!(world.read("a"), "written");

    // A command that still ran when the time was up cancelled nothing.
    let step = |state: &str, tool: Value| {
        let step = json!({"step_index": state.len(), "state": state, "step_type": "tool", "tool_info": tool});
        json!(["stdout", format!("{}\n", json!({"event": "step_update", "step_update": step}))])
    };
    let running =
        step("ACTIVE", json!({"name": "run_command", "parameters": {"CommandLine": "make"}}));
    let done = step("DONE", json!({"name": "write_file", "parameters": {"Path": write[1]}}));
    let job = server.run(task!([running, ["quietly", ["write", "a", "job"]], done, ["timeout"]]));
    server.undo(&job.failed("timed_out")).succeeded();
    assert_eq!(world.read("a"), "written");
}

#[test]
#[cfg_attr(windows, ignore)]
fn a_refused_write_outside_the_project_is_not_warned_of_even_after_a_crash() {
    let (world, server) = project();
    let outside = world.path("home/.bashrc");
    let batch = |end| json!(["denied_batch", "write_file", ["write_file", outside, end]]);
    server.run(task!([batch("")])).failed("permission_denied").lacks("warnings");

    let tool = json!({"name": "write_file", "parameters": {"Path": outside}});
    let step = json!({"state": "DONE", "step_type": "tool", "tool_info": tool});
    let line = format!("{}\n", json!({"event": "step_update", "step_update": step}));
    let job = server.start(task!([["stdout", line], ["hang"]]));
    server.await_status(&job, "progress", ".bashrc");
    world.kill_runner(&job);
    server.result(&job).failed("interrupted").lacks("warnings");
    server.run(task!([batch("wrote")])).mentions("warnings", "wrote outside");
}
