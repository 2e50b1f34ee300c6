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

#[test]
fn a_file_that_was_moved_to_an_ignored_path_is_moved_and_not_just_deleted() {
    let (world, server) = project();
    world.edit(json!([["write", "notes", "precious\n", 250_000]]));
    let before = world.tree();
    let steps =
        json!([["rename", "notes", "dist/notes"], by_command("dist/out", "x"), ["say", "Done."]]);
    let job = server.run(task!(steps, "isolate": true)).changed(&["dist/notes", "notes"]);
    server.apply_paths(&job, &["notes"]).is("files", json!(["dist/notes", "notes"]));
    assert!(world.read("dist/notes") == "precious\n".repeat(250_000));
    world.assert_reversible(&server, &job, &before);
}

#[test]
fn a_move_onto_an_ignored_file_waits_to_be_named() {
    let (world, server) = project();
    world.edit(json!([["write", "notes", "precious\n"], ["write", ".env", "mine\n"]]));
    let job = server.run(task!([["rename", "notes", ".env"], ["say", "Done."]], "isolate": true));
    server.apply(&job).is("files", json!(["notes"])).mentions("warnings", "left out: .env");
    world.cli(&["clean", "--older-than", "0"]).exits(0);
    server.assert_state(&job, "partly");
    server.apply_paths(&job, &[".env"]).succeeded();
    assert_eq!(world.read(".env"), "precious\n");
}

#[test]
fn a_file_that_could_not_be_saved_does_not_count_as_applied() {
    let (world, server) = project();
    let steps = task!([["write", "one", "1"], world.gate(), ["say", "Done."]], "isolate": true);
    let job = server.start(steps);
    let agy = world.await_agy(&job);
    let big = std::fs::File::create(std::path::Path::new(agy["cwd"].as_str().unwrap()).join("big"))
        .unwrap();
    big.set_len(300 << 20).unwrap();
    drop(big);
    world.open_gate();
    server.result(&job).succeeded();
    server.apply(&job).is("files", json!(["one"])).mentions("warnings", "by hand");
    server.assert_state(&job, "partly");
}

#[test]
fn an_ignored_file_that_a_later_turn_replaced_or_deleted_is_not_written() {
    let (world, server) = project();
    let built = ["dist/large", "dist/gone", "dist/same"].map(|path| by_command(path, "old"));
    let steps = json!([built[0], built[1], built[2], ["write", "one", "1"], ["say", "Done."]]);
    let first = server.run(task!(steps, "isolate": true)).succeeded();
    let large = json!(["quietly", ["write", "dist/large", "new", 700_000]]);
    let steps = json!([large, ["delete", "dist/gone"], ["say", "Done."]]);
    let second = server.resume(task!(steps, "job_id": first.id())).succeeded();
    let applied = server.apply_paths(&second, &["dist"]).is("files", json!(["dist/same"]));
    applied.mentions("warnings", "dist/large");
    assert!(!world.exists("project/dist/gone"));
}

#[test]
fn an_ignored_file_is_compared_with_what_its_last_turn_saw() {
    let (world, server) = project();
    world.edit(json!([["write", ".env", "A\n"]]));
    let steps = json!([by_command(".env", "A\nB\n"), ["write", "one", "1"], ["say", "Done."]]);
    let first = server.run(task!(steps, "isolate": true));
    server.apply(&first).succeeded();
    world.edit(json!([["write", ".env", "A\nmine\n"]]));
    let steps = json!([by_command(".env", "A\nmine\nC\n"), ["say", "Done."]]);
    let second = server.resume(task!(steps, "job_id": first.id()));
    server.apply_paths(&second, &[".env"]).succeeded();
    assert_eq!(world.read(".env"), "A\nmine\nC\n");
}

#[test]
fn going_back_one_turn_brings_the_turns_before_it() {
    let (_world, server) = project();
    let first = server.isolated(&[("one", "1")]);
    let second = server.next_turn(&first, &[("two", "2")]);
    let third = server.next_turn(&first, &[("three", "3")]);
    let diff = server.diff(&second);
    server.apply(&third).succeeded();
    server.undo(&third).succeeded();
    server.diff(&second).is("diff", diff.text("diff"));
    server.apply(&second).is("files", json!(["one", "two"])).lacks("warnings");
    server.apply(&third).is("files", json!(["three"]));
}

#[test]
fn applying_a_turn_again_does_not_go_back_on_a_later_one() {
    let (_world, server) = project();
    let first = server.isolated(&[("one", "1\n"), ("two", "2\n")]);
    let steps = json!([["delete", "one"], ["write", "two", "better\n"], ["say", "Done."]]);
    let second = server.resume(task!(steps, "job_id": first.id()));
    server.apply(&second).succeeded();
    server.apply(&first).succeeded().is("total_files", 0).mentions("warnings", "later turn");
}

#[test]
fn a_refusal_names_the_undone_turn_and_the_other_branch() {
    let (world, server) = project();
    let first = server.isolated(&[("src/b", "first\n")]);
    let second = server.next_turn(&first, &[("src/b", "second\n")]);
    server.apply(&first).succeeded();
    server.undo(&first).succeeded();
    world.git("switch -c other");
    let refusal = server.apply(&second).refused("conflict").mentions("message", first.id());
    refusal.mentions("message", "apply them first").mentions("message", "`other`");
}

#[test]
fn a_commit_in_the_copy_is_no_move_of_the_project() {
    let (_world, server) = project();
    let steps = json!([["write", "a", "1"], git_step("commit -am job"), ["say", "Done."]]);
    let first = server.run(task!(steps, "isolate": true)).succeeded();
    let second = server.next_turn(&first, &[("two", "2")]);
    for turn in [first, second] {
        server.apply(&turn).succeeded().lacks("warnings");
    }
}

#[test]
fn a_read_only_turn_says_what_comes_along() {
    let (_world, server) = project();
    let first = server.isolated(&[("one", "1")]);
    let question = server.resume(plain!("job_id": first.id(), "read_only": true)).succeeded();
    server.assert_state(&question, "unapplied").mentions("isolated", first.id());
}

#[test]
fn paths_apply_a_part_of_a_swap_of_file_and_folder() {
    let (_world, server) = project();
    let steps = json!([
        ["delete", "src"],
        ["write", "src", "file"],
        ["delete", "a"],
        ["write", "a/z", "z"],
        ["say", "Done."]
    ]);
    let job = server.run(task!(steps, "isolate": true));
    server.apply_paths(&job, &["src/b"]).succeeded().is("files", json!(["src/b"]));
    let part = server.apply_paths(&job, &["a/z"]).is("files", json!(["a", "a/z"]));
    part.mentions("warnings", "still unapplied: src.");
    server.apply(&job).succeeded().is("files", json!(["src"]));
}

#[test]
fn undo_names_what_apply_found_already_made() {
    let (world, server) = project();
    let job = server.isolated(&[("one", "1"), ("two", "2")]);
    world.edit(json!([["write", "one", "1"]]));
    server.apply(&job).succeeded();
    server.undo(&job).is("files", json!(["two"])).mentions("warnings", "already made: one");
}
