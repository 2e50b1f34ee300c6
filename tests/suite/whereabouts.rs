//! `changes.state`: a report says where the changes are now.

use std::fs;

use crate::kit::*;

#[test]
fn it_follows_undo_and_apply_in_place() {
    let (world, server) = setup();
    let job = server.in_place(&[("a", "1"), ("b", "2")]);
    assert_eq!(job["changes"]["state"], "in_project");
    server.undo_paths(&job, &["a"]).succeeded();
    server.assert_state(&job, "partly").lacks("isolated");
    server.undo(&job).succeeded();
    server.assert_state(&job, "unapplied");
    server.on(&job, "result", json!({"part": "changes"})).mentions("changes", "unapplied");
    world.cli(&["status", job.id()]).exits(0).shows("no longer in the project");
    server.apply(&job).succeeded();
    server.assert_state(&job, "in_project");
    assert!(server.in_place(&[])["changes"]["state"].is_null());
}

#[test]
fn a_turn_that_came_along_reads_as_applied_even_if_an_older_release_did_it() {
    let (world, server) = setup();
    let first = server.isolated(&[("one", "1")]).mentions("isolated", "only after");
    let second = server.next_turn(&first, &[("two", "2")]);
    server.apply(&second).succeeded();
    // That release left nothing in the folders but the lock of the job that was named.
    for (job, name) in [(&first, "places"), (&first, "restore-lock"), (&second, "places")] {
        fs::remove_file(world.job_file(job, name)).unwrap();
    }
    server.assert_state(&first, "in_project").mentions("isolated", "and applied");
    server.assert_state(&second, "in_project").mentions("isolated", first.id());
}

#[test]
fn it_is_known_while_the_archive_is_held() {
    let (world, server) = setup();
    let applied = server.isolated(&[("one", "1")]);
    server.apply(&applied).succeeded();
    let waiting = server.next_turn(&applied, &[("two", "2")]);
    let in_place = server.in_place(&[("three", "3")]);
    let _held = world.hold_archive();
    server.assert_state(&applied, "in_project");
    server.assert_state(&waiting, "unapplied");
    server.assert_state(&in_place, "in_project");
}

#[test]
fn a_summary_that_a_crash_left_out_of_date_is_not_believed() {
    let (world, server) = setup();
    let job = server.isolated(&[("one", "1"), ("two", "2")]);
    server.apply_paths(&job, &["one"]).succeeded();
    let summary = world.job_file(&job, "places");
    let outdated = fs::read(&summary).unwrap();
    server.apply(&job).succeeded();
    world.await_quiet();
    for text in [&outdated[..], b"[{"] {
        fs::write(&summary, text).unwrap();
        server.assert_state(&job, "in_project");
    }
}
