//! Following a job: waits, progress, status and lists.

use crate::kit::*;

#[test]
fn a_wait_that_ends_first_returns_the_job_and_the_next_step() {
    let (world, server) = setup();
    for seconds in [0, 1] {
        let job = server.run(task!([world.gate()], "timeout_seconds": seconds, "read_only": true));
        job.unfinished().mentions("message", "antigravity_job_result").lacks("answer");
        assert_ne!(job.envelope["isError"], true);
    }
}

#[test]
fn each_step_is_sent_as_rising_progress_before_the_reply() {
    let (world, server) = setup();
    let steps =
        task!([["read", "notes.md"], ["command", "cargo test"], world.gate(), ["say", "Green."]]);
    let call = server.begin("run_antigravity", steps);
    let [first, second] = ["notes.md", "cargo test"].map(|step| server.progress(call, step));
    assert!(first["progress"].as_f64() < second["progress"].as_f64());
    world.open_gate();
    while server.receive(|_| true)["id"] != call {}
    assert_eq!(json!(server.drain()), json!([]));
}

#[test]
fn progress_needs_a_token_and_echoes_it() {
    let (_world, server) = setup();
    let arguments = task!([["command", "make"], ["say", "Made."]]);
    server.run(arguments.clone()).succeeded();
    assert_eq!(json!(server.drain()), json!([]));
    let meta = json!({"progressToken": "a-string"});
    server.request(
        "tools/call",
        json!({"name": "run_antigravity", "arguments": arguments, "_meta": meta}),
    );
    let messages = server.drain();
    assert!(
        !messages.is_empty()
            && messages.iter().all(|message| message["params"]["progressToken"] == "a-string")
    );
}

#[test]
fn status_shows_the_steps_so_far_and_never_the_answer() {
    let (world, server) = setup();
    let job = server.start(task!([["command", "cargo build"], world.gate(), ["say", "Built."]]));
    server
        .await_status(&job, "progress", "cargo build")
        .is("status", "running")
        .mentions("conversation_id", "-");
    world.open_gate();
    server.result(&job).answered("Built.");
    server.status(&job).succeeded().lacks("answer");
}

#[test]
fn the_list_has_unfinished_jobs_first_and_then_the_newest() {
    let (world, server) = setup();
    let elsewhere = world.dir("elsewhere");
    let running = server.start(task!([["hang"]], "cwd": elsewhere));
    let [older, newer] =
        ["An older task.", "A newer task."].map(|prompt| server.run(json!({"prompt": prompt})));
    assert_eq!(server.jobs(json!({})), [running.id(), newer.id(), older.id()]);
    assert_eq!(server.jobs(json!({"limit": 2})), [running.id(), newer.id()]);
    assert_eq!(server.jobs(json!({"cwd": world.project})), [newer.id(), older.id()]);
    server.call("antigravity_job_status", json!({})).mentions("jobs", "An older task.");
}

#[test]
fn waiting_for_several_jobs_ends_when_any_has() {
    let (world, server) = setup();
    let slow = server.start(task!([["hang"]], "read_only": true));
    let quick = server.start(task!([world.gate(), ["say", "Quick."]]));
    let call = server.begin("antigravity_job_result", json!({"job_ids": [slow.id(), quick.id()]}));
    world.await_agy(&quick);
    world.open_gate();
    let reply = server.reply(call).is("pending", json!([slow.id()]));
    assert_eq!(column(&reply["jobs"], "answer"), ["Quick."]);
}

#[test]
fn an_unknown_job_is_not_found() {
    let (_world, server) = setup();
    for tool in ["antigravity_job_status", "antigravity_job_result", "antigravity_job_cancel"] {
        // The second is a folder beside the jobs.
        for id in ["0123456789abcdef", "cache"] {
            server.call(tool, json!({"job_id": id})).refused("not_found");
        }
    }
    server.call("antigravity_job_result", json!({})).refused("invalid_argument");
}
