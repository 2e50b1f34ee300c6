//! Rejecting isolated work.

use crate::kit::*;

#[test]
fn every_unapplied_turn_is_named_and_only_its_diff_remains() {
    let (world, server) = setup();
    let first = server.isolated(&[("one", "1\n")]);
    let second = server.next_turn(&first, &[("two", "2\n")]);
    let diff = server.diff(&second);
    server.discard(&first).succeeded().is("discarded", json!([first.id(), second.id()]));
    for turn in [&first, &second] {
        server.assert_state(turn, "discarded").mentions("isolated", "discarded");
        server.apply(turn).refused("conflict").mentions("message", "discarded");
        server.apply_paths(turn, &["one"]).refused("conflict");
        server.undo(turn).succeeded().is("total_files", 0);
    }
    server.diff(&second).is("diff", diff.text("diff"));
    server.discard(&first).succeeded().lacks("discarded").mentions("message", "Nothing");
    assert!(world.tree().0.is_empty());
}

#[test]
fn the_conversation_goes_on_from_the_project_and_may_move() {
    let (world, server) = setup();
    let first = server.isolated(&[("one", "rejected\n")]);
    server.discard(&first).succeeded();
    let second = server.next_turn(&first, &[("one", "anew\n")]).counts("one", "added", 1, 0);
    assert!(!second.text("isolated").contains(first.id()), "{}", *second);
    let diff = server.diff(&second);
    server.discard(&second).is("discarded", json!([second.id()]));
    server.diff(&second).is("diff", diff.text("diff"));
    let elsewhere = plain!("job_id": first.id(), "isolate": false, "cwd": world.dir("other"));
    server.resume(elsewhere).succeeded();
}

#[test]
fn what_was_applied_stays_and_can_be_undone() {
    let (world, server) = setup();
    let first = server.isolated(&[("zero", "0")]);
    server.apply(&first).succeeded();
    let second = server.next_turn(&first, &[("one", "1"), ("two", "2")]);
    server.apply_paths(&second, &["one"]).succeeded();
    server.discard(&first).is("discarded", json!([second.id()]));
    server.assert_state(&first, "in_project");
    server.assert_state(&second, "partly").mentions("isolated", "rest was discarded");
    server.apply(&second).refused("conflict");
    server.undo(&second).succeeded().is("files", json!(["one"]));
    server.apply_paths(&second, &["one"]).succeeded().is("files", json!(["one"]));
    assert!(world.exists("project/zero") && !world.exists("project/two"));
}

#[test]
fn work_that_was_tried_and_undone_can_be_discarded_but_not_work_in_place() {
    let (_world, server) = setup();
    let (isolated, in_place) = (server.isolated(&[("a", "1")]), server.in_place(&[("b", "2")]));
    server.apply(&isolated).succeeded();
    for job in [&isolated, &in_place] {
        server.undo(job).succeeded();
        server.discard(job).succeeded();
    }
    server.assert_state(&isolated, "discarded");
    server.apply(&in_place).succeeded().is("files", json!(["b"]));
}

#[test]
fn it_is_refused_while_a_turn_runs_and_where_nothing_may_be_written() {
    let (world, server) = setup();
    let first = server.isolated(&[("one", "1")]);
    let reader = world.server_with(&[("ANTIGRAVITY_MCP_MAX_ACCESS", "read")]);
    reader.discard(&first).refused("not_allowed");
    let waiting =
        task!([world.gate(), ["say", "Done."]], "job_id": first.id(), "timeout_seconds": 0);
    let second = server.resume(waiting).unfinished();
    server.discard(&first).refused("busy").mentions("message", second.id());
    server.assert_state(&first, "unapplied");
}

#[test]
fn the_command_takes_several_jobs_and_goes_on_after_a_refusal() {
    let (world, server) = setup();
    let [a, b] = ["a", "b"].map(|name| server.isolated(&[(name, "job")]));
    let printed = world.cli(&["discard", a.id(), "no-such-job", b.id()]).exits(1);
    let expected = format!("discarded  {}\ndiscarded  {}\n", a.id(), b.id());
    assert_eq!(printed.remarks("no-such-job").out, expected);
    world.cli(&["discard", a.id()]).prints("").remarks("Nothing to discard");
    world.cli(&["discard"]).exits(2);
}

#[test]
fn what_is_undone_after_a_discard_waits_again() {
    let (world, server) = setup();
    let job = server.isolated(&[("one", "1"), ("two", "2")]);
    server.apply_paths(&job, &["one"]).succeeded();
    server.discard(&job).succeeded();
    server.undo(&job).succeeded();
    server.assert_state(&job, "unapplied").mentions("isolated", "partly discarded");
    world.cli(&["clean", "--older-than", "0"]).exits(0);
    let again = server.apply(&job).succeeded().is("files", json!(["one"]));
    again.mentions("warnings", "Discarded, and so left out: two");
    server.undo(&job).succeeded();
    server.discard(&job).succeeded();
    server.assert_state(&job, "discarded");
    server.undo(&job).mentions("warnings", "git apply -R");
}
