//! Every writing job reports what changed while it ran.

use crate::kit::*;

fn project() -> (World, Server) {
    repository(json!([
        ["write", "a.txt", lines_with(&[])],
        ["write", "old.txt", "one\ntwo\n"],
        ["write", ".gitignore", "*.log\n.env\nbuild/\n"],
    ]))
}

#[test]
fn files_are_named_with_status_and_line_counts_and_earlier_work_is_not() {
    let (world, server) = project();
    world.edit(json!([["write", "a.txt", lines_with(&[(0, "mine")])], ["write", "mine.txt", "x"]]));
    let edited = lines_with(&[(0, "mine"), (9, "++ two\n-- lines")]);
    let job = server.run(task!([
        ["write", "a.txt", edited],
        ["write", "src/新 file.rs", "1\n2\n3"],
        ["delete", "old.txt"],
        ["say", "Done."]
    ]));
    job.succeeded().changed(&["a.txt", "old.txt", "src/新 file.rs"]).lacks("warnings");
    job.counts("a.txt", "modified", 2, 1).counts("old.txt", "deleted", 0, 2);
    job.counts("src/新 file.rs", "added", 3, 0);
    world.server().status(&job).is("changes", job["changes"].clone());
}

#[test]
fn a_file_that_ends_as_it_began_is_no_change() {
    let (_world, server) = project();
    let steps = task!([
        ["write", "old.txt", "other"],
        ["write", "old.txt", "one\ntwo\n"],
        ["write", "brief", ""],
        ["delete", "brief"],
        ["say", "Done."]
    ]);
    server.run(steps).succeeded().changed(&[]);
    server.run(plain!("read_only": true)).succeeded().lacks("changes");
}

#[test]
fn what_no_write_step_named_is_unattributed() {
    let (world, server) = project();
    let job = server.start(task!([
        ["write", "own", "x"],
        ["quietly", ["write", "built", "x"]],
        world.gate(),
        ["say", "Done."]
    ]));
    world.await_agy(&job);
    world.edit(json!([["write", "users", "x"]]));
    world.open_gate();
    let job = server.result(&job).changed(&["built", "own", "users"]);
    let marks = ["own", "built", "users"].map(|path| job.change(path)["unattributed"].as_bool());
    assert_eq!(marks, [None, Some(true), Some(true)]);
}

#[test]
fn a_job_that_fails_reports_its_changes() {
    let (world, server) = project();
    for (end, reason) in [
        (json!(["fail", "It broke."]), "agy_error"),
        (json!(["exit", 9]), "agy_error"),
        (json!(["timeout"]), "timed_out"),
        (json!(["denied", "curl"]), "permission_denied"),
    ] {
        let before = world.tree();
        let job = server.run(task!([["write", "half", "x\n"], end]));
        job.failed(reason).changed(&["half"]).counts("half", "added", 1, 0);
        server.undo(&job).succeeded();
        world.tree().assert_is(&before);
    }
}

#[test]
fn a_cancelled_job_reports_its_changes() {
    let (world, server) = project();
    let before = world.tree();
    let job = server.start(task!([["write", "half", "x\n"], ["hang"]]));
    world.await_agy(&job);
    server.cancel(&job).is("status", "cancelled");
    server.result(&job).changed(&["half"]);
    world.assert_reversible(&server, &job, &before);
}

#[test]
fn after_a_killed_runner_every_change_is_reported_and_unattributed() {
    let (world, server) = project();
    let before = world.tree();
    let job = server.start(task!([["write", "half", "x\n"], ["hang"]]));
    world.await_agy(&job);
    drop(server);
    world.kill_runner(&job);
    world.edit(json!([["write", "users", "x"]]));
    let server = world.server();
    let job = server.result(&job).failed("interrupted").changed(&["half", "users"]);
    assert_eq!(job.change("users")["unattributed"], true);
    server.undo(&job).refused("conflict").mentions("message", "users");
    world.assert_reversible(&server, &job, &before);
}

#[test]
fn paths_are_relative_to_a_subfolder_and_its_repositorys_rules_hold() {
    let (world, server) = project();
    let cwd = world.dir("project/part");
    let steps = task!(
        [["write", "deep/b", "x"], ["quietly", ["write", "run.log", "x"]], ["say", "Done."]],
        "cwd": cwd
    );
    server.run(steps).succeeded().changed(&["deep/b"]);
}

#[test]
fn without_a_repository_lines_are_still_counted() {
    let (world, server) = setup();
    world.edit(json!([["write", "a.txt", lines_with(&[])]]));
    let steps = json!([["write", "a.txt", lines_with(&[(3, "new")])], ["say", "Done."]]);
    world
        .round_trip(&server, steps, &["a.txt"])
        .counts("a.txt", "modified", 1, 1)
        .lacks("warnings");
}

#[test]
fn without_git_the_replies_say_what_is_missing() {
    let (world, _) = project();
    let server = world.server_without_git();
    let steps = json!([["write", "a.txt", lines_with(&[(3, "new")])], ["say", "Done."]]);
    let job = world.round_trip(&server, steps, &["a.txt"]).mentions("warnings", "git");
    server.diff(&job.counts("a.txt", "modified", 1, 1)).mentions("diff", "-line 3\n+new\n");
    world.edit(json!([["write", "a.txt", lines_with(&[(3, "new"), (18, "mine")])]]));
    let edited = world.tree();
    server.undo(&job).refused("conflict").mentions("message", "git");
    world.tree().assert_is(&edited);
}

#[test]
fn a_write_outside_the_project_is_warned_of() {
    let (world, server) = project();
    let job =
        server.run(task!([["write", world.path("elsewhere/far.txt"), "x"], ["say", "Done."]]));
    job.succeeded().changed(&[]).mentions("warnings", "far.txt");
}

#[test]
fn a_moved_head_is_warned_of() {
    let (_world, server) = project();
    for words in ["commit --allow-empty -m More", "switch -c other"] {
        let job = server.run(task!([git_step(words), ["say", "Done."]]));
        job.succeeded().changed(&[]).mentions("warnings", "HEAD");
    }
}

#[test]
fn a_small_ignored_file_that_agy_edits_can_be_undone() {
    let (world, server) = project();
    world.edit(json!([["write", ".env", "KEY=mine\n"]]));
    world.round_trip(&server, json!([["write", ".env", "KEY=\n"], ["say", "Done."]]), &[".env"]);
}

#[test]
fn a_huge_file_is_reported_unsaved_and_left_alone() {
    let (world, server) = project();
    world.edit(json!([["write", "huge", "0123456789abcdef", (1 << 20) + 1]]));
    let before = world.tree();
    let job =
        server.run(task!([["write", "huge", "cut"], ["write", "small", "x"], ["say", "Done."]]));
    job.changed(&["huge", "small"]).mentions("warnings", "huge");
    assert_eq!(job.change("huge")["unsaved"], true);
    let expected = before.with("huge", &world.tree());
    server.undo(&job).succeeded().mentions("warnings", "huge");
    world.tree().assert_is(&expected);
}

#[test]
fn an_execute_that_changes_nothing_is_warned_of() {
    let (world, server) = project();
    let execute = |steps| {
        let arguments = json!({"project_path": world.project, "task": script(steps)});
        server.call("antigravity_execute", arguments).succeeded()
    };
    execute(json!([["say", "All done!"]])).changed(&[]).mentions("warnings", "chang");
    execute(json!([["write", "b", "x"], ["say", "Done."]])).changed(&["b"]).lacks("warnings");
    server.run(plain!()).lacks("warnings");
}

#[test]
fn a_long_list_of_changes_is_paged() {
    let (world, server) = setup();
    let names: Vec<_> = (0..300).map(|number| format!("{number:03}-{}", "长".repeat(30))).collect();
    let steps = names.iter().map(|name| json!(["quietly", ["write", name, "x\n"]])).collect();
    let job = server.run(task!([world.long_script(steps), ["say", "Done."]])).answered("Done.");
    assert_eq!(job["changes"]["total_files"], names.len());
    let mut listed: Vec<_> =
        column(&job["changes"]["files"], "path").into_iter().map(String::from).collect();
    let mut next = job["changes"]["next_offset"].as_u64();
    while let Some(offset) = next {
        let arguments = json!({"job_id": job.id(), "part": "changes", "offset": offset});
        let page = server.call("antigravity_job_result", arguments);
        listed.extend(column(&page["changes"]["files"], "path").into_iter().map(String::from));
        next = page["next_offset"].as_u64();
        assert_ne!(next, Some(offset), "an empty page");
    }
    assert_eq!(listed, names);
    server.undo(&job).refused("conflict");
    server.undo_all(&job).succeeded().is("total_files", names.len());
}

#[test]
fn ignored_files_in_an_untracked_folder_are_no_changes() {
    let (world, server) = repository(json!([["write", ".gitignore", "*.log\nnode_modules\n"]]));
    world.edit(json!([["write", "new/kept", "x"]]));
    let by_command = |path| json!(["quietly", ["write", path, "x"]]);
    let steps = ["new/made", "new/a.log", "new/node_modules/b/c"].map(by_command);
    let job = server.run(task!([steps[0], steps[1], steps[2], ["say", "Done."]]));
    job.succeeded().changed(&["new/made"]);
}
