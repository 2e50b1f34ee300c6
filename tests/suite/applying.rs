//! What apply writes of an isolated job, and what it says.

use crate::kit::*;

fn project() -> (World, Server) {
    repository(json!([
        ["write", "a", lines_with(&[])],
        ["write", "src/b", "old\n"],
        ["write", ".gitignore", ".env\ndist/\n"]
    ]))
}

#[test]
fn the_diff_is_what_apply_writes_and_stays_so() {
    let (world, server) = project();
    let first = server.isolated(&[("one", "1\n"), ("a", &lines_with(&[(2, "draft")]))]);
    let second = server.next_turn(&first, &[("a", &lines_with(&[(2, "final")]))]);
    second.changed(&["a"]).mentions("isolated", "come along").mentions("isolated", first.id());
    let (before, diff) = (world.tree(), server.diff(&second));
    assert!(!diff.text("diff").contains("draft"), "{}", *diff);
    world.write("job.patch", diff.text("diff"));
    world.git("apply ../job.patch");
    let patched = world.tree();
    server.undo(&second).succeeded().is("files", json!(["a", "one"]));
    world.tree().assert_is(&before);
    server.apply(&second).succeeded();
    world.tree().assert_is(&patched);
    server.diff(&second).is("diff", diff.text("diff"));
    server.diff(&first).mentions("diff", "+draft");
}

#[test]
fn a_turn_that_changed_nothing_still_shows_what_comes_along() {
    let (_world, server) = project();
    let first = server.isolated(&[("one", "1\n")]);
    let second = server.next_turn(&first, &[]).changed(&[]).mentions("isolated", first.id());
    server.assert_state(&second, "unapplied");
    server.diff(&second).mentions("diff", "+1");
    server.apply(&first).succeeded();
    server.status(&second).lacks("isolated");
    server.diff(&second).is("diff", "");
}

#[test]
fn an_earlier_turns_ignored_file_is_only_named() {
    let (_world, server) = project();
    let first = server.isolated(&[(".env", "KEY=SECRET\n")]);
    let second = server.next_turn(&first, &[(".env", "KEY=SECRET\nMORE=1\n"), ("b", "b\n")]);
    for arguments in [json!({}), json!({"all_turns": true})] {
        let diff = server.on(&second, "diff", arguments).mentions("diff", ".env");
        assert!(!diff.text("diff").contains("SECRET"), "{}", *diff);
    }
    server.apply(&second).is("files", json!(["b"])).mentions("warnings", ".env");
}

#[test]
fn paths_apply_a_part_of_every_turn_and_the_rest_can_follow() {
    let (world, server) = project();
    let before = world.tree();
    let first = server.isolated(&[("new/one", "1\n"), ("src/b", "first\n")]);
    let second = server.next_turn(&first, &[("src/b", "second\n"), ("two", "2\n")]);
    server.apply_paths(&second, &["absent"]).refused("invalid_argument");
    server.apply_paths(&second, &["../project-b"]).refused("invalid_argument");
    let part = server.apply_paths(&second, &["src"]).succeeded().is("files", json!(["src/b"]));
    part.mentions("warnings", "still unapplied").mentions("warnings", "new/one");
    assert_eq!((&*world.read("src/b"), world.exists("project/new")), ("second\n", false));
    server.assert_state(&first, "partly");
    server.assert_state(&second, "partly").mentions("isolated", "partly applied");
    server.apply(&second).succeeded().is("files", json!(["new/one", "two"])).lacks("warnings");
    server.assert_state(&first, "in_project");
    world.assert_reversible(&server, &second, &before);
}

#[test]
fn paths_put_back_a_part_of_an_undone_job() {
    let (world, server) = project();
    let job = server.in_place(&[("one", "1"), ("two", "2")]);
    server.undo(&job).succeeded();
    world.cli(&["apply", job.id(), "two"]).prints("changed  two\n").remarks("one");
    assert!(!world.exists("project/one"));
}

#[test]
fn an_ignored_file_is_written_only_by_name_and_blocks_nothing() {
    let (world, server) = project();
    let files =
        [(".env", "job\n"), ("src/.env", "job\n"), ("dist/out", "job\n"), ("src/b", "job\n")];
    let job = server.isolated(&files);
    world.edit(json!([["write", ".env", "mine\n"]]));
    let before = world.tree();
    server.apply_paths(&job, &["src"]).is("files", json!(["src/b"]));
    let plain = server.apply(&job).succeeded().is("total_files", 0);
    plain.mentions("warnings", "left out").mentions("warnings", "dist/out");
    assert!(!world.exists("project/dist"));
    server.assert_state(&job, "partly");
    server.apply_paths(&job, &[".env"]).refused("conflict");
    server.apply_paths(&job, &["dist", "src/.env"]).is("files", json!(["dist/out", "src/.env"]));
    server.undo(&job).succeeded().is("total_files", 3);
    world.tree().assert_is(&before);
}

#[test]
fn what_commands_made_of_ignored_files_can_be_fetched_by_name_and_undone() {
    let (world, server) = project();
    let steps =
        json!([by_command("dist/js/out", "built"), by_command(".env", "job"), ["say", "Done."]]);
    let first = server.run(task!(steps, "isolate": true)).succeeded().changed(&[]);
    let second = server.next_turn(&first, &[("src/b", "job\n")]);
    world.edit(json!([["write", ".env", "mine"]]));
    let before = world.tree();
    server.apply(&second).is("files", json!(["src/b"])).mentions("warnings", "dist/js/out");
    server.assert_state(&second, "in_project");
    server.apply_paths(&second, &[".env"]).refused("conflict");
    server.apply_paths(&second, &["dist"]).succeeded().is("files", json!(["dist/js/out"]));
    server.undo(&second).succeeded().is("files", json!(["dist/js/out", "src/b"]));
    world.tree().assert_is(&before);
    server.discard(&second).succeeded();
    server.apply_paths(&first, &["dist"]).refused("conflict");
}

#[test]
fn a_file_that_a_check_built_and_a_later_turn_wrote_is_source() {
    let (world, server) = project();
    let check = world.verifier(json!([by_command("table", "built")]));
    let first = server.run(
        task!([["write", "one", "1"], ["say", "Done."]], "isolate": true, "verify_command": check),
    );
    let next = task!([["write", "table", "written"], ["say", "Done."]], "job_id": first.id(), "verify_command": "true");
    server.apply(&server.resume(next)).succeeded().is("files", json!(["one", "table"]));
    assert_eq!(world.read("table"), "written");
}

#[test]
fn it_warns_when_the_project_has_moved_on() {
    let (world, server) = project();
    let [same, later, elsewhere] = ["x", "y", "z"].map(|name| server.isolated(&[(name, "job")]));
    server.apply(&same).succeeded().lacks("warnings");
    world.git("switch -c other");
    server
        .apply(&elsewhere)
        .mentions("warnings", "began on `main`")
        .mentions("warnings", "`other`");
    world.git("switch main");
    world.commit_in(".");
    let now = world.git("rev-parse HEAD");
    server.apply(&later).succeeded().mentions("warnings", &now[..12]);
}

#[test]
fn it_warns_when_the_last_check_had_failed() {
    let (world, server) = project();
    let check = world.verifier(json!([["require", "fixed"]]));
    let steps =
        task!([["write", "one", "1"], ["say", "Done."]], "isolate": true, "verify_command": check);
    let [failed, mended] = [(); 2].map(|()| server.run(steps.clone()).failed("verify_failed"));
    let mended = server.next_turn(&mended, &[("fixed", "yes")]);
    let unchecked = server.resume(plain!("job_id": failed.id(), "verify_command": "true"));
    server
        .apply(&unchecked)
        .mentions("warnings", format!("check of job {} had failed", failed.id()));
    server.apply(&mended).succeeded().is("files", json!(["fixed"])).lacks("warnings");
}

#[test]
fn it_warns_when_a_lock_file_changed() {
    let (_world, server) = project();
    let job = server.isolated(&[("web/package-lock.json", "{}"), ("my-Cargo.lock", "x")]);
    let warnings = server.apply(&job).succeeded()["warnings"].to_string();
    assert!(warnings.contains("dependencies again: web/package-lock.json."), "{warnings}");
}
