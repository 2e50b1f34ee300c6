//! Continuing a conversation: finding it, what is inherited, and that it really resumed.

use std::fs;

use crate::kit::*;

const CONVERSATIONS: &str = "home/.gemini/antigravity-cli/conversations";

#[test]
fn a_follow_up_resumes_and_reports_only_its_own_cost() {
    let (_world, server) = setup();
    let first = server.run(task!([["read", "a"], ["read", "b"], ["say", "First."]]));
    let id = first.conversation();
    let second = server.resume(plain!("conversation_id": id)).answered("Done.").is("num_turns", 2);
    second.is("conversation_id", id).is("requested_conversation_id", id).is("resumed", true);
    assert_eq!(
        (&first["usage"]["total_tokens"], &second["usage"]["total_tokens"]),
        (&json!(360), &json!(120))
    );
    // The stand-in counts 10,000 idle seconds between turns.
    assert!(second["duration_seconds"].as_f64().unwrap() < 10_000.0);
    server.result(&server.start(plain!("conversation_id": id))).succeeded().is("num_turns", 3);
}

#[test]
fn an_agy_that_starts_afresh_is_stopped() {
    let (world, server) = setup();
    let first = server.run(plain!());
    fs::remove_dir_all(world.path(CONVERSATIONS)).unwrap();
    let job = server.resume(task!([["hang"]], "job_id": first.id())).failed("resume_failed");
    job.is("requested_conversation_id", first.conversation()).is("resumed", false);
    assert_ne!(job.conversation(), first.conversation());
    world.assert_no_agy_left();
}

#[test]
fn a_unique_prefix_in_any_case_names_a_conversation() {
    let (world, server) = setup();
    let id = world.conversation_in(&world.project);
    for name in [id[..8].to_uppercase(), id[..13].into(), id.to_uppercase()] {
        server.resume(plain!("conversation_id": name)).succeeded().is("conversation_id", &*id);
    }
    server.resume(plain!("conversation_id": id[..7])).refused("invalid_argument");
}

#[test]
fn an_unknown_or_ambiguous_conversation_starts_nothing() {
    let (world, server) = setup();
    for end in [1, 2] {
        world.write(&format!("{CONVERSATIONS}/abcdef12-0000-4000-8000-00000000000{end}.db"), "");
    }
    server.resume(plain!("conversation_id": "abcdef12")).refused("invalid_argument");
    for unknown in ["abcdef13", "abcdef12-0000-4000-8000-000000000003"] {
        server.resume(plain!("conversation_id": unknown)).refused("not_found");
        server.start(plain!("conversation_id": unknown)).refused("not_found");
    }
    server.resume(plain!("job_id": "0123456789abcdef")).refused("not_found");
    server.resume(plain!()).refused("invalid_argument");
    assert!(world.runs().is_empty());
}

#[test]
fn directory_model_and_read_only_are_inherited_from_the_last_job() {
    let (world, server) = setup();
    let (cwd, other) = (world.dir("first"), world.dir("second"));
    let first = server.run(plain!("cwd": cwd, "model": "claude-sonnet-4-6", "read_only": true));
    let id = first.conversation();
    let inheriting = |cwd: &str, model: &str, edits: bool| {
        let agy =
            world.agy(&world.server().resume(plain!("conversation_id": id)).is("model", model));
        assert_eq!((agy.flag("--add-dir"), agy.flag("--model")), (Some(cwd), Some(model)));
        assert_eq!(agy.has_flag("accept-edits"), edits);
    };
    inheriting(&cwd, "claude-sonnet-4-6", false);
    let own = plain!("conversation_id": id, "cwd": other, "model": "gemini-4-pro-high", "read_only": false);
    server.resume(own).succeeded();
    inheriting(&other, "gemini-4-pro-high", true);
}

#[test]
fn wider_access_is_never_inherited() {
    let (world, server) = setup();
    for arguments in [plain!("yolo": true), plain!("allow_commands": ["npm install"])] {
        let agy = world.agy(&server.resume(plain!("job_id": server.run(arguments).id())));
        assert!(agy.has_flag("--sandbox") && !agy.has_flag("--dangerously-skip-permissions"));
        assert!(!agy.rules("allow").concat().contains("npm"));
    }
}

#[test]
fn yolo_overrides_an_inherited_read_only() {
    let (world, server) = setup();
    let first = server.run(plain!("read_only": true));
    let job = server.resume(plain!("job_id": first.id(), "yolo": true)).succeeded();
    assert!(world.agy(&job).has_flag("--dangerously-skip-permissions"));
}

#[test]
fn a_conversation_begun_elsewhere_continues_in_its_own_directory() {
    let (world, server) = setup();
    let cwd = world.dir("begun 别处 100%");
    let job = server.resume(plain!("conversation_id": world.conversation_in(&cwd))).succeeded();
    assert_eq!(world.agy(&job)["cwd"], cwd);
}

#[test]
fn a_follow_up_queues_behind_a_job_that_has_no_conversation_yet() {
    let world = World::new();
    let server = world.server_with(&[("STAND_IN_STARTUP", &json!([world.gate()]).to_string())]);
    let first = server.start(plain!("read_only": true));
    let second =
        server.resume(plain!("job_id": first.id(), "timeout_seconds": 0)).is("status", "queued");
    world.open_gate();
    let second = server.result(&second).succeeded().is("num_turns", 2);
    server.result(&first).is("conversation_id", second.conversation());
}

#[test]
fn follow_ups_from_two_servers_run_one_after_the_other() {
    let (world, server) = setup();
    let other = world.server();
    let first = server.run(plain!("read_only": true));
    let id = first.conversation();
    let second = server.start(task!([world.gate(), ["say", "Second."]], "conversation_id": id));
    world.await_agy(&second);
    let third = other.resume(plain!("conversation_id": id, "timeout_seconds": 1));
    third.is("status", "queued").mentions("message", "conversation");
    world.open_gate();
    other.result(&third).answered("Done.").is("num_turns", 3);
    other.result(&second).answered("Second.").is("num_turns", 2);
}

#[test]
fn a_follow_up_that_never_ran_passes_on_no_wider_access_and_no_model() {
    let (world, server) = setup();
    let first = server.start(task!([world.gate(), ["say", "First."]], "read_only": true));
    let other = world.dir("other");
    let dropped = plain!("job_id": first.id(), "yolo": true, "cwd": other, "timeout_seconds": 0);
    server.cancel(&server.resume(dropped)).is("status", "cancelled");
    world.open_gate();
    server.resume(plain!("job_id": first.id(), "model": "typo")).failed("invalid_model");
    let agy = world.agy(&server.resume(plain!("job_id": first.id())).succeeded());
    assert_eq!((agy.flag("--add-dir"), agy.flag("--model")), (Some(&*world.project), None));
    agy.assert_rules("deny", &["write_file(*)"]);
}

#[test]
fn allowed_directories_confine_conversations_too() {
    let (world, server) = setup();
    let outside = server.run(plain!("cwd": world.dir("other")));
    let confined = world.server_with(&[("ANTIGRAVITY_MCP_ALLOWED_DIRS", &world.project)]);
    let call = plain!("conversation_id": outside.conversation(), "cwd": world.project);
    confined.resume(call).refused("not_allowed");
}
