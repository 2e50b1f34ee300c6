//! Stopping a job, by the tool or by abandoning the call.

use crate::kit::*;

#[test]
fn cancel_keeps_the_partial_answer_and_the_conversation() {
    let (world, server) = setup();
    let job = server.start(task!([["partial", "So far"], ["hang"]]));
    world.await_agy(&job);
    world.server().cancel(&job).is("status", "cancelled");
    world.assert_no_agy_left();
    server.cancel(&job).is("status", "cancelled");
    server.result(&job).is("status", "cancelled").is("answer", "So far").is("partial", true);
    server.resume(plain!("job_id": job.id())).answered("Done.").is("resumed", true);
}

#[test]
fn cancel_ends_a_tree_that_ignores_sigterm() {
    let (world, server) = setup();
    let job = server.start(task!([["ignore_sigterm"], ["grandchild"], ["grandchild"], ["hang"]]));
    world.await_agy(&job);
    server.cancel(&job).is("status", "cancelled");
    world.assert_no_agy_left();
}

#[test]
fn a_finished_job_stays_as_it_ended() {
    let (_world, server) = setup();
    let job = server.run(plain!());
    server.cancel(&job).is("status", "succeeded");
    server.result(&job).answered("Done.");
}

#[test]
fn a_queued_job_is_cancelled_before_agy_starts() {
    let (world, server) = setup();
    let first = server.start(task!([world.gate(), ["say", "First."]]));
    server.cancel(&server.start(plain!())).is("status", "cancelled");
    world.open_gate();
    server.result(&first).answered("First.");
    assert_eq!(world.runs().len(), 1);
}

#[test]
fn abandoning_the_call_that_started_a_job_stops_it() {
    let (world, server) = setup();
    let call = server.begin("run_antigravity", task!([["hang"]]));
    let job = world.await_only_job(&server);
    server.abandon(call);
    server.result(&job).is("status", "cancelled");
    world.assert_no_agy_left();
    assert!(server.drain().iter().all(|message| message["id"] != call));
}

#[test]
fn abandoning_a_wait_for_the_result_stops_nothing() {
    let (world, server) = setup();
    let job = server.start(task!([["command", "make"], world.gate(), ["say", "Made."]]));
    let call = server.begin("antigravity_job_result", json!({"job_id": job.id()}));
    server.progress(call, "");
    server.abandon(call);
    server.abandon(4242);
    server
        .call("antigravity_job_result", json!({"job_id": job.id(), "timeout_seconds": 1}))
        .unfinished();
    world.open_gate();
    server.result(&job).answered("Made.");
    assert!(server.drain().iter().all(|message| message["id"] != call));
}

#[test]
fn a_call_repeated_right_after_esc_is_a_new_job() {
    let (world, server) = setup();
    let task = || task!([world.gate(), ["say", "Done."]]);
    let first = server.begin("run_antigravity", task());
    let dying = world.await_only_job(&server);
    server.abandon(first);
    let retry = server.start(task());
    world.open_gate();
    assert_ne!(server.result(&retry).succeeded().id(), dying.id());
}
