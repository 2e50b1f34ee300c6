//! What a follow-up inherits, so that following our own advice never drops the check.

use crate::kit::*;

const QUOTA: &str = "Individual quota reached. Resets in 2h26m13s.";

#[test]
fn continuing_after_the_quota_is_still_checked() {
    let (_world, server) = setup();
    let first = server.run(task!([["fail", QUOTA]], "verify_command": "exit 3"));
    first.failed("quota_exhausted").mentions("message", "antigravity_continue");
    server.resume(plain!("job_id": first.id())).failed("verify_failed").is("num_turns", 2);
    let again = server.start(plain!("conversation_id": first.conversation(), "fix_rounds": 1));
    assert_eq!(server.result(&again).failed("verify_failed")["verify"]["rounds"], 1);
}

#[test]
fn the_check_is_that_of_the_last_writing_job_in_the_directory() {
    let (world, server) = setup();
    let first = server.run(plain!("verify_command": "exit 3"));
    let id = first.id();
    server.resume(plain!("job_id": id, "read_only": true)).succeeded().lacks("verify");
    let elsewhere = plain!("job_id": id, "read_only": false, "cwd": world.dir("other"));
    server.resume(elsewhere).succeeded().lacks("verify");
    let back = server.resume(plain!("job_id": id, "cwd": world.project, "verify_command": ""));
    assert_eq!(back.failed("verify_failed")["verify"]["exit_code"], 3);

    let never_ran = plain!("job_id": id, "verify_command": "exit 4", "model": "typo");
    server.resume(never_ran).failed("invalid_model");
    assert_eq!(server.resume(plain!("job_id": id))["verify"]["exit_code"], 4);

    server.resume(plain!("job_id": id, "verify_command": "true")).succeeded().lacks("verify");
    server.resume(plain!("job_id": id)).succeeded().lacks("verify");
}

#[test]
fn a_follow_up_that_queues_behind_a_new_job_inherits_its_check() {
    let world = World::new();
    let server = world.server_with(&[("STAND_IN_STARTUP", &json!([world.gate()]).to_string())]);
    let first = server.start(plain!("verify_command": "exit 3"));
    let second = server.resume(plain!("job_id": first.id(), "timeout_seconds": 0));
    world.open_gate();
    server.result(&second).failed("verify_failed");
}

#[test]
fn below_the_access_cap_an_inherited_check_is_refused_and_not_dropped() {
    let (world, server) = setup();
    let first = server.run(plain!("verify_command": "exit 3"));
    let capped = world.server_with(&[("ANTIGRAVITY_MCP_MAX_ACCESS", "edit")]);
    let refusal = capped.resume(plain!("job_id": first.id())).refused("not_allowed");
    refusal.mentions("message", "inherits the check `exit 3`").mentions("message", "\"true\"");
    assert_eq!(world.runs().len(), 1);
    capped.resume(plain!("job_id": first.id(), "verify_command": "true")).succeeded();
}

#[test]
fn further_directories_are_inherited_until_the_call_gives_its_own() {
    let (world, server) = setup();
    let extra = world.dir("extra");
    let first = server.run(plain!("add_dirs": [extra]));
    let may_write = |mut call: Value| {
        call["job_id"] = first.id().into();
        let agy = world.agy(&server.resume(call).succeeded());
        agy.rules("allow").contains(&&*format!("write_file({extra})"))
    };
    assert!(may_write(plain!()) && may_write(plain!("add_dirs": [])));
    assert!(!may_write(plain!("add_dirs": [world.project])) && !may_write(plain!()));
    assert!(may_write(plain!("add_dirs": [extra])));
    std::fs::remove_dir(&extra).unwrap();
    let refusal = server.resume(plain!("job_id": first.id())).refused("invalid_argument");
    refusal.mentions("message", &extra).mentions("message", "add_dirs");
    assert!(!may_write(plain!("cwd": world.dir("other"))));
}

#[test]
fn an_effort_is_inherited_only_with_its_own_model() {
    let (world, server) = setup();
    let first = server.run(plain!("model": "gemini-4-pro-high", "effort": "high"));
    for (model, effort) in
        [("", Some("high")), ("gemini-4-pro-high", Some("high")), ("claude-sonnet-4-6", None)]
    {
        let job = server.resume(plain!("job_id": first.id(), "model": model)).succeeded();
        assert_eq!(world.agy(&job).flag("--effort"), effort, "{model}");
    }
    let task = json!({"project_path": world.project, "task": "Do it."});
    let executed = server.call("antigravity_execute", task);
    let job = server.resume(plain!("job_id": executed.id(), "model": "claude-sonnet-4-6"));
    assert_eq!(world.agy(&job.succeeded()).flag("--effort"), None);
}

#[test]
fn advice_lists_the_options_that_the_next_call_would_lose() {
    let (world, server) = setup();
    let job = server
        .run(task!([["fail", QUOTA]], "yolo": true, "verify_command": "exit 3", "fix_rounds": 2));
    job.mentions("message", "repeat yolo: true, fix_rounds: 2.");
    world.cli(&["status", job.id()]).shows("--yolo, --fix-rounds 2.");
    assert_eq!(server.resume(plain!("job_id": job.id()))["verify"]["rounds"], 0);

    let extra = world.dir("extra");
    let job =
        server.run(task!([["denied", "make"]], "allow_commands": ["npm ci"], "add_dirs": [extra]));
    job.mentions("message", format!(r#"allow_commands: ["npm ci"], add_dirs: {}"#, json!([extra])));

    let job = server.run(plain!("model": "typo", "verify_command": "exit 3"));
    job.failed("invalid_model").mentions("message", r#"repeat verify_command: "exit 3"."#);
}
