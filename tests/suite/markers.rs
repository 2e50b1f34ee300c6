//! The ways on from an apply that conflicts.

use crate::kit::*;

/// A job that changed `log` and `other`, and a user who changed the same line of `log`.
fn conflicting() -> (World, Server, Reply) {
    let (world, server) = repository(json!([["write", "log", lines_with(&[])]]));
    let job = server.isolated(&[("log", &lines_with(&[(2, "job"), (17, "too")])), ("other", "x")]);
    world.edit(json!([["write", "log", lines_with(&[(2, "mine")])]]));
    (world, server, job)
}

fn mark(server: &Server, job: &Reply) -> Reply {
    server.on(job, "apply", json!({"conflicts": "markers"}))
}

fn markers(job: &Reply) -> String {
    format!("<<<<<<< your project\nmine\n=======\njob\n>>>>>>> agy job {}", job.id())
}

#[test]
fn a_refusal_names_the_ways_on() {
    let (world, server, job) = conflicting();
    let refusal = server.apply(&job).refused("conflict");
    refusal
        .mentions("message", r#"conflicts: "markers""#)
        .mentions("message", r#"paths: ["other"]"#);
    world.cli(&["apply", job.id()]).exits(1).remarks("--conflicts ").remarks("--paths ");
    server.assert_state(&job, "unapplied");
    server.apply_paths(&job, &["other"]).succeeded();
}

#[test]
fn markers_are_written_once_and_undo_gives_the_users_file_back() {
    let (world, server, job) = conflicting();
    let before = world.tree();
    let marked = mark(&server, &job).is("status", "conflicted").is("conflicted", json!(["log"]));
    marked.is("files", json!(["log", "other"])).mentions("message", "not done");
    assert_eq!(world.read("log"), lines_with(&[(2, &markers(&job)), (17, "too")]));
    server.status(&job).mentions("isolated", "conflict markers");
    let after = world.tree();
    for again in [mark(&server, &job), server.apply(&job)] {
        again.is("conflicted", json!(["log"])).is("total_files", 0);
    }
    world.tree().assert_is(&after);
    for files in [2, 0] {
        server.undo(&job).succeeded().is("total_files", files);
        world.tree().assert_is(&before);
    }
    world.cli(&["apply", job.id(), "--conflicts", "markers"]).exits(1).shows("CONFLICT log\n");
    world.tree().assert_is(&after);
}

#[test]
fn undo_keeps_an_edit_beside_the_markers() {
    let (world, server, job) = conflicting();
    mark(&server, &job);
    world.edit(json!([["write", "log", world.read("log").replace("line 10", "later")]]));
    mark(&server, &job).is("total_files", 0);
    server.on(&job, "undo", json!({"all_turns": true})).succeeded();
    assert_eq!(world.read("log"), lines_with(&[(2, "mine"), (10, "later")]));
}

#[test]
fn a_settled_conflict_does_not_come_up_again() {
    let (world, server, job) = conflicting();
    server.on(&job, "apply", json!({"conflicts": "markers", "paths": ["log"]})).warns();
    let settled = lines_with(&[(2, "mine\njob"), (17, "too")]);
    world.edit(json!([["write", "log", settled]]));
    server.apply(&job).succeeded().is("files", json!(["other"])).mentions("warnings", "log");
    assert_eq!(world.read("log"), settled);
}

#[test]
fn another_jobs_markers_are_not_nested() {
    let (world, server) = repository(json!([["write", "log", "old\n"]]));
    let [one, two] = ["1\n", "2\n"].map(|text| server.isolated(&[("log", text)]));
    world.edit(json!([["write", "log", "mine\n"]]));
    mark(&server, &one).is("status", "conflicted");
    let marked = world.tree();
    mark(&server, &two).refused("conflict").mentions("message", "cannot take them: log");
    world.tree().assert_is(&marked);
}

#[test]
fn a_text_that_both_added_gets_markers_in_its_own_line_endings() {
    let (world, server) = setup();
    let job = server.isolated(&[("new", "same\njob\n")]);
    world.edit(json!([["write", "new", "same\r\nmine\r\n"]]));
    mark(&server, &job).is("conflicted", json!(["new"]));
    assert_eq!(world.read("new"), format!("same\n{}\n", markers(&job)).replace('\n', "\r\n"));
    server.undo(&job).succeeded();
    assert_eq!(world.read("new"), "same\r\nmine\r\n");
}

#[test]
fn what_cannot_take_markers_is_refused_with_the_paths_to_use() {
    let names = ["binary", "deleted", "gone", "text"];
    let (world, server) = repository(names.map(|name| json!(["write", name, "old\n"])).into());
    let steps = json!([
        ["write", "binary", "\0job"],
        ["delete", "deleted"],
        ["write", "gone", "job\n"],
        ["write", "text", "job\n"],
        ["write", "new", "job\n"],
        ["say", "Done."]
    ]);
    let job = server.run(task!(steps, "isolate": true)).succeeded();
    world.edit(names.map(|name| json!(["write", name, "mine\n"])).into());
    world.edit(json!([["delete", "gone"]]));
    let before = world.tree();
    let refusal = mark(&server, &job).refused("conflict");
    refusal.mentions("message", "cannot take them: binary, deleted, gone.");
    refusal.mentions("message", r#"conflicts: "markers" and paths: ["new","text"]"#);
    let without_git = mark(&world.server_without_git(), &job).refused("conflict");
    without_git.mentions("message", r#"give paths: ["new"]"#);
    world.tree().assert_is(&before);
    let rest = json!({"conflicts": "markers", "paths": ["new", "text"]});
    server.on(&job, "apply", rest).is("conflicted", json!(["text"])).is("total_files", 2);
}

#[test]
fn many_other_paths_are_given_by_their_folders() {
    let (world, server) = setup();
    let names: Vec<_> = (0..60).map(|n| format!("src/a-file-with-a-long-name-{n}")).collect();
    let files: Vec<_> = names.iter().map(|name| (&**name, "job")).chain([("log", "job")]).collect();
    let job = server.isolated(&files);
    world.edit(json!([["write", "log", "mine"]]));
    server.apply(&job).refused("conflict").mentions("message", r#"paths: ["src"]"#);
}

#[test]
fn a_file_that_was_put_back_is_not_taken_for_settled() {
    let (world, server, job) = conflicting();
    mark(&server, &job);
    world.edit(json!([["write", "log", lines_with(&[(2, "mine"), (10, "later")])]]));
    server.apply(&job).refused("conflict");
    mark(&server, &job).is("conflicted", json!(["log"]));
    let marked = lines_with(&[(2, &markers(&job)), (10, "later"), (17, "too")]);
    assert_eq!(world.read("log"), marked);
    world.edit(json!([["write", "log", lines_with(&[(2, "other"), (17, "too")])]]));
    mark(&server, &job).succeeded().mentions("warnings", "mark them again");
    let again = json!({"conflicts": "markers", "paths": ["log"]});
    server.on(&job, "apply", again).is("conflicted", json!(["log"]));
}

#[test]
fn undo_gives_the_users_version_back_however_far_it_was_settled() {
    let (world, server, job) = conflicting();
    let mine = world.read("log");
    for (line, is_clean) in [("mine", true), ("job", false), ("precious", false)] {
        mark(&server, &job).is("status", "conflicted");
        let settled = lines_with(&[(2, line), (17, "too")]);
        world.edit(json!([["write", "log", settled]]));
        if is_clean {
            server.undo(&job).succeeded();
        } else {
            server.undo(&job).refused("conflict").mentions("message", "name these in paths: log");
            server.undo_paths(&job, &["log"]).succeeded().mentions("warnings", "replaced-");
            let folders = std::fs::read_dir(world.job_file(&job, "")).unwrap().flatten();
            let mut kept = folders.flat_map(|it| std::fs::read_to_string(it.path().join("log")));
            assert!(kept.any(|text| text == settled));
        }
        assert_eq!(world.read("log"), mine);
    }
    // Once the job has gone in cleanly, the marking is past.
    world.git("checkout -- log");
    server.apply(&job).succeeded();
    server.undo(&job).succeeded();
    assert_eq!(world.read("log"), lines_with(&[]));
}

#[test]
fn a_later_turn_is_no_success_while_an_earlier_ones_markers_remain() {
    let (world, server) = repository(json!([["write", "log", lines_with(&[])]]));
    let first = server.isolated(&[("log", &lines_with(&[(2, "job")]))]);
    let second = server.next_turn(&first, &[("log", &lines_with(&[(2, "job"), (17, "too")]))]);
    world.edit(json!([["write", "log", lines_with(&[(2, "mine")])]]));
    mark(&server, &first);
    server.apply(&second).is("status", "conflicted").is("conflicted", json!(["log"]));
    assert_eq!(world.read("log"), lines_with(&[(2, &markers(&first)), (17, "too")]));
    server.on(&second, "undo", json!({"all_turns": true})).succeeded();
    assert_eq!(world.read("log"), lines_with(&[(2, "mine")]));
}

#[test]
fn a_turn_that_settles_the_markers_joins_the_one_that_wrote_them() {
    let (world, server, first) = conflicting();
    let before = world.tree();
    mark(&server, &first);
    let second = server.next_turn(&first, &[("log", &lines_with(&[(2, "both"), (17, "too")]))]);
    server.apply(&second).succeeded();
    let diff = server.on(&second, "diff", json!({"all_turns": true})).lacks("warnings");
    diff.mentions("diff", "-mine\n+both\n");
    server.on(&second, "undo", json!({"all_turns": true})).succeeded();
    world.tree().assert_is(&before);
}
