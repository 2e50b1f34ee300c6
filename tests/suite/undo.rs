//! Undo takes a job's changes out and nothing else, and apply puts them back.

use crate::kit::*;

/// A finished job that edited `a`, added `new/b` and wrote `c`; and the tree before it.
fn edited() -> (World, Server, Reply, Tree) {
    let (world, server) =
        repository(json!([["write", "a", lines_with(&[])], ["write", "c", "old\n"]]));
    let before = world.tree();
    let job = server.run(task!([
        ["write", "a", lines_with(&[(2, "job")])],
        ["write", "new/b", "job\n"],
        ["write", "c", "job\n"],
        ["say", "Done."]
    ]));
    (world, server, job.succeeded(), before)
}

#[test]
fn it_keeps_earlier_uncommitted_and_staged_work_and_later_edits_to_other_files() {
    let (world, server) =
        repository(json!([["write", "a", "committed"], ["write", "b", "committed"]]));
    world.edit(json!([["write", "a", "stashed"]]));
    world.git("stash");
    world.edit(json!([["write", "a", "staged"]]));
    world.git("add a");
    world.edit(json!([["write", "a", "unstaged"], ["write", "untracked", "mine"]]));
    let before = world.tree();
    let job =
        server.run(task!([["write", "a", "job"], ["write", "untracked", "job"], ["say", "Done."]]));
    world.edit(json!([["write", "b", "later"]]));
    let expected = before.with("b", &world.tree());
    world
        .server()
        .undo(&job)
        .succeeded()
        .is("files", json!(["a", "untracked"]))
        .is("total_files", 2);
    world.tree().assert_is(&expected);
}

#[test]
fn repeating_either_is_harmless() {
    let (world, server, job, before) = edited();
    let after = world.tree();
    server.apply(&job).succeeded().is("total_files", 0);
    for files in [3, 0] {
        server.undo(&job).succeeded().is("total_files", files);
        world.tree().assert_is(&before);
    }
    for files in [3, 0] {
        server.apply(&job).succeeded().is("total_files", files);
        world.tree().assert_is(&after);
    }
}

#[test]
fn a_second_undo_spares_what_the_user_has_written_since() {
    let (world, server, job, _) = edited();
    server.undo(&job).succeeded();
    world.edit(json!([["write", "a", lines_with(&[(17, "mine")])]]));
    let mine = world.tree();
    server.undo(&job).succeeded().is("total_files", 0).lacks("merged");
    world.edit(json!([["write", "new/b", "mine\n"]]));
    let mine = mine.with("new", &world.tree());
    server.undo(&job).refused("conflict");
    world.tree().assert_is(&mine);
}

#[test]
fn a_later_edit_to_the_same_file_is_merged_both_ways() {
    let (world, server, job, _) = edited();
    world.edit(json!([["write", "a", lines_with(&[(2, "job"), (17, "mine")])]]));
    server.undo(&job).succeeded().is("merged", json!(["a"]));
    assert_eq!(world.read("a"), lines_with(&[(17, "mine")]));
    server.apply(&job).succeeded().is("merged", json!(["a"]));
    assert_eq!(world.read("a"), lines_with(&[(2, "job"), (17, "mine")]));
}

#[test]
fn a_conflict_is_named_and_nothing_is_written() {
    for (steps, path) in [
        (json!([["write", "a", lines_with(&[(2, "mine")])]]), ": a"),
        (json!([["write", "new/b", "job\nmine\n"]]), "new/b"),
        (json!([["write", "c", "\0binary"]]), ": c"),
        (json!([["delete", "c"]]), ": c"),
        (json!([["delete", "c"], ["write", "c/inner", "mine"]]), ": c"),
    ] {
        let (world, server, job, _) = edited();
        world.edit(steps);
        let mine = world.tree();
        server.undo_all(&job).refused("conflict").mentions("message", path);
        world.tree().assert_is(&mine);
    }
}

#[test]
fn apply_never_overwrites_a_file_that_the_user_has_made_since() {
    let (world, server, job, _) = edited();
    server.undo(&job).succeeded();
    world.edit(json!([["write", "new/b", "mine\n"]]));
    let mine = world.tree();
    server.apply(&job).refused("conflict").mentions("message", "new/b");
    world.tree().assert_is(&mine);
}

#[test]
fn a_folder_that_the_job_made_stays_for_the_users_file() {
    let (world, server, job, before) = edited();
    world.edit(json!([["write", "new/mine", "x"]]));
    let expected = before.with("new", &world.tree()).without("new/b");
    server.undo(&job).succeeded();
    world.tree().assert_is(&expected);
}

#[test]
fn unattributed_files_are_touched_only_when_asked() {
    let (world, server) = setup();
    let job = server.run(task!([
        ["write", "own", "x"],
        ["quietly", ["write", "first", "x"]],
        ["quietly", ["write", "second", "x"]],
        ["say", "Done."]
    ]));
    let after = world.tree();
    server
        .undo(&job)
        .refused("conflict")
        .mentions("message", "first")
        .mentions("message", "second");
    world.tree().assert_is(&after);
    server.undo_paths(&job, &["first"]).succeeded();
    world.tree().assert_is(&after.without("first"));
    server.undo_all(&job).succeeded();
    world.tree().assert_is(&Tree::default());
}

#[test]
fn paths_choose_a_part_and_the_rest_can_follow() {
    let (world, server, job, before) = edited();
    let after = world.tree();
    server.undo_paths(&job, &["new/b", &world.path("project/c")]).succeeded().is("total_files", 2);
    world.tree().assert_is(&before.clone().with("a", &after));
    server.undo(&job).succeeded().is("files", json!(["a"]));
    world.tree().assert_is(&before);
    server.apply(&job).succeeded();
    world.tree().assert_is(&after);
}

#[test]
fn a_path_that_the_job_did_not_change_is_refused() {
    let (world, server, job, _) = edited();
    let after = world.tree();
    for path in ["other", "../a", "ne"] {
        server.undo_paths(&job, &["a", path]).refused("invalid_argument").mentions("message", path);
    }
    world.tree().assert_is(&after);
}

#[test]
fn jobs_are_undone_in_any_order() {
    let (world, server, first, before) = edited();
    let second = server
        .run(task!([["write", "a", lines_with(&[(2, "job"), (17, "next")])], ["say", "Done."]]));
    server.undo(&first).succeeded();
    assert_eq!(world.read("a"), lines_with(&[(17, "next")]));
    server.undo(&second).succeeded();
    world.tree().assert_is(&before);
}

#[test]
fn they_are_busy_while_the_job_or_another_writer_runs() {
    let (world, server, earlier, before) = edited();
    let job =
        server.start(task!([world.gate(), ["say", "Done."]], "cwd": world.path("project/new")));
    world.await_agy(&job);
    let after = world.tree();
    for reply in
        [server.diff(&job), server.undo(&job), server.apply(&job), world.server().undo(&earlier)]
    {
        reply.refused("busy");
    }
    server.diff(&earlier).mentions("diff", "+job");
    world.tree().assert_is(&after);
    world.open_gate();
    server.result(&job).succeeded();
    server.undo(&earlier).succeeded();
    world.tree().assert_is(&before);
}

#[test]
fn readers_and_isolated_jobs_are_not_in_the_way() {
    let (world, server, job, before) = edited();
    for other in [task!([["hang"]], "read_only": true), task!([["hang"]], "isolate": true)] {
        world.await_agy(&server.start(other));
    }
    world.assert_reversible(&server, &job, &before);
}

#[test]
fn an_unknown_job_is_not_found() {
    let (_world, server) = setup();
    for tool in ["antigravity_job_diff", "antigravity_job_undo", "antigravity_job_apply"] {
        server.call(tool, json!({"job_id": "0123456789abcdef"})).refused("not_found");
    }
}

#[cfg(unix)]
#[test]
fn neither_writes_through_a_linked_folder() {
    let (world, server, job, _) = edited();
    let outside = world.path("outside");
    world.edit(json!([["rename", "new", outside], ["symlink", "new", outside]]));
    let (linked, theirs) = (world.tree(), Tree::of(&outside));
    server.undo(&job).refused("conflict").mentions("message", "new");
    world.tree().assert_is(&linked);
    Tree::of(&outside).assert_is(&theirs);

    world.edit(json!([["delete", "new"], ["rename", outside, "new"]]));
    server.undo(&job).succeeded();
    world.edit(json!([["mkdir", outside], ["symlink", "new", outside]]));
    server.apply(&job).refused("conflict").mentions("message", "new");
    Tree::of(&outside).assert_is(&Tree::default());
}

#[cfg(unix)]
#[test]
fn a_file_that_became_a_link_is_not_written_through() {
    let (world, server, job, _) = edited();
    world.edit(json!([["rename", "c", "../far"], ["symlink", "c", "../far"]]));
    server.undo(&job).refused("conflict");
    assert_eq!(world.read("../far"), "job\n");
}

#[cfg(unix)]
#[test]
fn a_folder_that_the_job_swapped_for_a_link_comes_back_without_touching_the_target() {
    let (world, server) =
        repository(json!([["write", "dir/a", "mine"], ["write", "../outside/a", "theirs"]]));
    let steps = json!([["delete", "dir"], ["symlink", "dir", "../outside"], ["say", "Done."]]);
    world.round_trip(&server, steps, &["dir", "dir/a"]);
    assert_eq!(world.read("../outside/a"), "theirs");
}

#[cfg(unix)]
#[test]
fn a_read_only_folder_is_restored_with_its_files() {
    let world = World::new();
    let server = world.connect(os::obey_permissions(&mut world.command()));
    world.edit(json!([["write", "locked/a", "mine"], ["chmod", "locked", "555"]]));
    let steps = json!([["chmod", "locked", "755"], ["delete", "locked"], ["say", "Done."]]);
    world.round_trip(&server, steps, &["locked/a"]);
}

#[test]
fn read_only_files_go_both_ways() {
    let (world, server) = setup();
    for name in ["edited", "deleted", "unlocked"] {
        world.edit(json!([["write", name, "mine"], ["chmod", name, "444"]]));
    }
    let steps = json!([
        ["chmod", "edited", "644"],
        ["write", "edited", "job"],
        ["chmod", "edited", "444"],
        ["chmod", "deleted", "644"],
        ["delete", "deleted"],
        ["chmod", "unlocked", "644"],
        ["write", "added", "job"],
        ["chmod", "added", "444"],
        ["say", "Done."]
    ]);
    world.round_trip(&server, steps, &["added", "deleted", "edited", "unlocked"]);
}

#[test]
fn the_only_copy_of_an_ignored_file_that_the_job_moved_is_never_deleted() {
    for (from, to) in [(".env", "settings"), ("data", "fixtures")] {
        let (world, server) = repository(json!([["write", ".gitignore", ".env\ndata/\n"]]));
        world.edit(json!([["write", ".env", ".env"], ["write", "data/rows", "data"]]));
        let job = server.run(task!([["rename", from, to], ["say", "Done."]])).succeeded();
        let reply = server.undo_all(&job);
        let is_it =
            |node: &Node| matches!(node, Node::File { bytes, .. } if bytes == from.as_bytes());
        assert!(world.tree().0.values().any(is_it), "{from} is lost: {}", *reply);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_moved_file_is_undone_when_named_as_its_report_shows_it() {
    let (world, server) = setup();
    let outside = world.write("outside", "The only copy.");
    backdate(&outside, 1);
    world.commit_in(".");
    let job = server.run(task!([["rename", outside, b"caf\xe9"], ["say", "Done."]])).succeeded();
    let shown = "caf\u{fffd}";
    server.undo_all(&job).mentions("warnings", shown);
    server.undo_paths(&job, &[shown]).is("files", json!([shown]));
}

#[test]
fn a_saved_file_that_grew_past_the_limit_goes_both_ways() {
    let (world, server) = repository(json!([["write", "data", "small"]]));
    world.round_trip(
        &server,
        json!([["write", "data", "x", 17 << 20], ["say", "Done."]]),
        &["data"],
    );
}

#[test]
fn a_folder_that_agy_did_not_make_stays_unless_asked() {
    let (world, server) = repository(json!([["write", "a", "old"]]));
    let job = server.run(task!([
        ["write", "a", "job"],
        ["quietly", ["mkdir", "mine"]],
        ["say", "Done."]
    ]));
    server.undo(&job).succeeded();
    assert_eq!((world.read("a"), world.exists("project/mine")), ("old".into(), true));
}
