//! Diff and undo of a whole conversation.

use crate::kit::*;

fn all_turns(server: &Server, job: &Reply, verb: &str) -> Reply {
    server.on(job, verb, json!({"all_turns": true}))
}

/// Two turns in place that changed the same line. The user writes `between` after the first.
fn two_turns(between: &[(usize, &str)]) -> (World, Server, [Reply; 2]) {
    let (world, server) = repository(json!([["write", "a", lines_with(&[])]]));
    let first = server.in_place(&[("a", &lines_with(&[(2, "draft")])), ("new/one", "1\n")]);
    world.edit(json!([["write", "a", lines_with(&[&[(2, "draft")], between].concat())]]));
    let text = lines_with(&[between, &[(2, "final")]].concat());
    let second = server.next_turn(&first, &[("a", &text), ("two", "2\n")]);
    (world, server, [first, second])
}

#[test]
fn any_turn_names_the_whole_and_edits_between_turns_are_not_part_of_it() {
    let (world, server, turns) = two_turns(&[(17, "mine")]);
    let diff = all_turns(&server, &turns[0], "diff").lacks("warnings");
    diff.mentions("diff", "-line 2\n+final\n").mentions("diff", "new/one").mentions("diff", "two");
    assert!(!["draft", "mine"].iter().any(|text| diff.text("diff").contains(text)), "{}", *diff);
    world.cli(&["diff", turns[1].id(), "--all-turns"]).prints(diff.text("diff"));
    let after = world.tree();
    for files in [3, 0] {
        all_turns(&server, &turns[0], "undo").succeeded().is("total_files", files);
        assert_eq!(world.read("a"), lines_with(&[(17, "mine")]));
        assert!(!world.exists("project/new"));
    }
    all_turns(&server, &turns[0], "diff").is("diff", diff.text("diff"));
    for turn in &turns {
        server.assert_state(turn, "unapplied");
        server.apply(turn).succeeded();
    }
    world.tree().assert_is(&after);
}

#[test]
fn one_conflict_keeps_every_turn_in() {
    let (world, server, [first, second]) = two_turns(&[]);
    world.edit(json!([["write", "new/one", "mine\n"]]));
    let before = world.tree();
    all_turns(&server, &second, "undo").refused("conflict").mentions("message", "new/one");
    world.tree().assert_is(&before);
    server.assert_state(&first, "in_project");
    let part = json!({"all_turns": true, "paths": ["a"]});
    server.on(&second, "undo", part).succeeded().is("files", json!(["a"]));
    assert_eq!(world.read("a"), lines_with(&[]));
}

#[test]
fn an_edit_between_turns_that_overlaps_them_is_not_lost() {
    let (world, server, [_, second]) = two_turns(&[(3, "mine")]);
    let diff = all_turns(&server, &second, "diff").mentions("warnings", "turn by turn: a.");
    diff.mentions("diff", "+draft").mentions("diff", "+final");
    let before = world.tree();
    all_turns(&server, &second, "undo").refused("conflict");
    world.tree().assert_is(&before);
}

#[test]
fn a_turn_that_was_undone_is_left_out() {
    let (world, server, [first, second]) = two_turns(&[]);
    server.undo(&second).succeeded();
    all_turns(&server, &first, "diff").mentions("diff", "+draft").mentions("warnings", second.id());
    all_turns(&server, &second, "undo").succeeded().is("files", json!(["a", "new/one"]));
    assert_eq!(world.git("status --porcelain"), "");
}

#[test]
fn turns_in_copies_and_in_place_go_together() {
    let (world, server) = repository(json!([["write", "a", "old\n"]]));
    let before = world.tree();
    let first = server.isolated(&[("a", "1\n")]);
    server.apply(&first).succeeded();
    let second = server.next_turn(&first, &[("a", "2\n")]);
    server.apply(&second).succeeded();
    let steps =
        task!([["write", "a", "3\n"], ["say", "Done."]], "job_id": first.id(), "isolate": false);
    server.resume(steps).succeeded();
    let question = server.resume(plain!("job_id": first.id(), "read_only": true)).succeeded();
    all_turns(&server, &question, "diff").mentions("diff", "-old\n+3\n");
    all_turns(&server, &question, "undo").succeeded();
    world.tree().assert_is(&before);
    server.assert_state(&first, "unapplied");
}

#[test]
fn an_unattributed_file_of_any_turn_needs_all() {
    let (world, server) = setup();
    let first = server.run(task!([by_command("a", "1"), ["say", "Done."]])).succeeded();
    let second = server.next_turn(&first, &[("a", "2")]);
    all_turns(&server, &second, "undo").refused("conflict").mentions("message", "all: true");
    server.on(&second, "undo", json!({"all_turns": true, "all": true})).succeeded();
    assert!(!world.exists("project/a"));
}

#[test]
fn it_waits_for_a_running_turn_but_not_for_one_that_never_ran() {
    let (world, server) = setup();
    let first = server.in_place(&[("a", "1")]);
    let follow = |answer: &str| {
        let steps =
            task!([world.gate(), ["say", answer]], "job_id": first.id(), "timeout_seconds": 0);
        server.resume(steps).unfinished()
    };
    let (running, queued) = (follow("One."), follow("Two."));
    server.cancel(&queued).is("status", "cancelled");
    for verb in ["diff", "undo"] {
        all_turns(&server, &first, verb).refused("busy").mentions("message", running.id());
    }
    world.open_gate();
    server.result(&running).succeeded();
    all_turns(&server, &first, "undo").succeeded().is("files", json!(["a"]));
}

#[test]
fn turns_in_two_projects_or_with_one_expired_are_refused() {
    let (world, server) = setup();
    let first = server.in_place(&[("a", "1")]);
    let elsewhere = task!([["write", "b", "2"], ["say", "Done."]], "job_id": first.id(), "cwd": world.dir("other"));
    let second = server.resume(elsewhere).succeeded();
    all_turns(&server, &first, "undo").refused("invalid_argument").mentions("message", "projects");
    std::fs::remove_file(world.job_file(&first, "job")).unwrap();
    all_turns(&server, &second, "undo").refused("not_found").mentions("message", "expired");
    assert!(world.exists("project/a") && world.exists("other/b"));
}
