//! What takes real time. It is one test, so that the suite waits its minute only once.

use crate::kit::*;

#[test]
fn limits_waits_and_heartbeats_hold_over_a_minute() {
    let world = World::new();
    let silent_start = json!([world.gate()]).to_string();
    let silent = [("STAND_IN_STARTUP", &*silent_start)];
    let held = |name: &str, wait: Value| task!([world.gate()], "cwd": world.dir(name), "timeout_seconds": wait);

    #[cfg(unix)]
    let unheard_cancel = std::thread::spawn(a_cancel_that_goes_unheard_is_no_success);

    // This agy answers and exits while the queue stays locked, as on a starved machine.
    let (jammed_world, jammed) = setup_with(&[("STAND_IN_STARTUP", r#"[["wait", "gate"]]"#)]);
    let jammed_job = jammed.start(plain!("read_only": true));
    let jam =
        std::fs::File::open(std::path::Path::new(&jammed_world.jobs).join("queue/lock")).unwrap();
    jam.lock_shared().unwrap();
    jammed_world.write("project/gate", "");

    let patient = world.server_with(&silent);
    let long_call = patient.begin("run_antigravity", plain!("timeout_seconds": 300));
    let silent_job = world.await_only_job(&patient);
    let by_default = patient.begin("run_antigravity", held("default", Value::Null));
    let codex = world.client("codex-mcp-client", LEGACY);
    let capped = codex.begin("run_antigravity", held("capped", json!(300)));

    // The job's limit covers its `verify_command` too.
    let checker = world.server();
    let hangs = world.verifier(json!([["hang"]]));
    let arguments = json!({"project_path": world.dir("checked"), "task": "Do it.", "timeout_seconds": 45, "verify_command": hangs});
    let checked = checker.begin("antigravity_execute", arguments);

    let unanswered = world.server_with(&[("STAND_IN_MODELS", r#"[["ignore_sigterm"], ["hang"]]"#)]);
    // It may hang for good: the reply must come while it does.
    let diagnosis = unanswered.begin("antigravity_doctor", json!({}));

    // This agy hangs before its own limit starts, and its server dies: only the runner can end it.
    let doomed = world.server_with(&[silent[0], ("ANTIGRAVITY_MCP_WAIT_SECONDS", "1")]);
    let arguments =
        json!({"project_path": world.dir("limited"), "task": "Wait.", "timeout_seconds": 56});
    let limited = doomed.call("antigravity_execute", arguments).unfinished();
    doomed.kill_with_group();
    unanswered.reply(diagnosis).finds("sign_in", "", "agy").passes("agy");
    let end = patient
        .begin("antigravity_job_result", json!({"job_id": limited.id(), "timeout_seconds": 100}));
    patient.reply(end).failed("timed_out");
    assert!(!world.agy(&limited).alive());

    checker.result(&checker.reply(checked)).failed("timed_out");
    assert!(!world.processes_with("--play")[0].alive());

    drop(jam);
    jammed.result(&jammed_job).answered("Done.");

    // By now the waits of 50 s are over, and the longer one has been kept alive.
    patient.reply(by_default).unfinished();
    codex.reply(capped).unfinished();
    let messages = patient.drain();
    assert!(messages.iter().all(|message| message["id"] != long_call));
    assert!(
        messages.iter().filter(|message| message["params"]["progressToken"] == long_call).count()
            >= 5
    );

    // This late, an unlisted client's cancel is its own time limit and not its user's wish.
    patient.abandon(long_call);
    patient
        .call("antigravity_job_result", json!({"job_id": silent_job.id(), "timeout_seconds": 1}))
        .unfinished();
    world.open_gate();
    patient.result(&silent_job).answered("Done.");
    #[cfg(unix)]
    unheard_cancel.join().unwrap();
}

#[cfg(unix)]
fn a_cancel_that_goes_unheard_is_no_success() {
    let (world, server) = setup();
    let job = server.start(task!([world.gate()], "read_only": true));
    world.await_agy(&job);
    os::suspend(world.runner(&job));
    let refusal = server.call("antigravity_job_cancel", json!({"job_id": job.id()}));
    world.kill_runner(&job);
    refusal.refused("busy").mentions("message", "not ended");
    server.result(&job).is("status", "cancelled");
}
