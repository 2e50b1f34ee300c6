//! The doctor finds what would go wrong in a job, and says how to fix it. `clock` has a hanging agy.

use std::fs;

use crate::kit::*;

fn examine(world: &World, variables: &[(&str, &str)]) -> Reply {
    let mut command = world.command_with_clean_parent();
    let server = world.connect(command.envs(variables.iter().copied()));
    let reply = server.call("antigravity_doctor", json!({}));
    assert!(server.hang_up().success());
    reply
}

#[test]
fn a_healthy_machine_passes_without_a_turn_or_a_trace() {
    let world = World::new();
    world.store_chat(1, "Hello?");
    let before = Tree::of(world.path(STORE));
    let reply = examine(&world, &[]).is("ok", true);
    for fact in ["1.5.15", "stand-in-agy", &world.jobs, " MB", "git version"] {
        reply.mentions("checks", fact);
    }
    assert!(column(&reply["checks"], "fix").is_empty());
    assert!(world.runs().is_empty());
    assert_eq!(world.server().jobs(json!({})), [""; 0]);
    Tree::of(world.path(STORE)).assert_is(&before);
}

#[test]
fn a_missing_agy_does_not_stop_the_other_checks() {
    let world = World::new();
    let nowhere = world.path("nowhere");
    examine(&world, &[("ANTIGRAVITY_MCP_AGY_PATH", &nowhere)])
        .finds("agy", &nowhere, "unset")
        .finds("sign_in", "Not checked", "Install")
        .passes("jobs");
}

#[test]
fn an_old_agy_is_told_to_update() {
    for version in ["1.1.14", "1.4.9"] {
        examine(&World::new(), &[("STAND_IN_VERSION", version)])
            .finds("agy", version, "agy update")
            .finds("agy", "1.4.10", "agy update");
    }
}

#[test]
fn being_signed_out_is_found_without_starting_a_sign_in() {
    let world = World::new();
    examine(&world, &[("STAND_IN_SIGNED_OUT", "1")])
        .finds("sign_in", "sign", "`agy`")
        .passes("agy");
    assert!(world.processes_with("-p").is_empty() && world.runs().is_empty());
}

#[test]
fn a_broken_model_list_comes_with_a_fix() {
    let crash = r#"[["stderr", "panic: oops\n"], ["exit", 2]]"#;
    examine(&World::new(), &[("STAND_IN_MODELS", crash)]).finds("sign_in", "oops", "terminal");
}

/// macOS hides the variables of a system shell, and Windows those of any process.
#[cfg(target_os = "linux")]
#[test]
fn variables_that_the_client_dropped_are_named_without_their_values() {
    let world = World::new();
    for name in ["HTTPS_PROXY", "DBUS_SESSION_BUS_ADDRESS"] {
        let dropped = examine(&world, &[(name, "s3cret"), ("DROPPED", name)]);
        let passed = examine(&world, &[(name, "s3cret")]);
        for reply in [dropped.finds("environment", name, name), passed.passes("environment")] {
            assert!(!reply.to_string().contains("s3cret"));
        }
    }
}

#[test]
fn without_a_sandbox_it_says_what_jobs_can_run() {
    let world = World::new();
    world.set_sandbox(false);
    examine(&world, &[]).finds("sandbox", "no command", "allow_commands");
    world.set_agy_settings(json!({"permissions": {"allow": ["command(make)", "command(ls)"]}}));
    examine(&world, &[]).finds("sandbox", "2 commands", "verify_command");
}

#[test]
fn bad_settings_are_named() {
    let world = World::new();
    let (limit, dirs) = ("ANTIGRAVITY_MCP_MAX_JOBS", "ANTIGRAVITY_MCP_ALLOWED_DIRS");
    examine(&world, &[(limit, "many")]).finds("settings", limit, "");
    examine(&world, &[(dirs, &world.path("gone"))]).finds("settings", "gone", dirs);
    examine(&world, &[("ANTIGRAVITY_MCP_JOB_ID", "outer")]).finds("settings", "inside", "outside");
    world.write(&format!("{STORE}/settings.json"), "{broken");
    examine(&world, &[]).finds("agy_settings", "settings.json", "");
}

#[test]
fn a_jobs_folder_that_cannot_be_written_is_found() {
    let world = World::new();
    let (name, file) = ("ANTIGRAVITY_MCP_JOBS_DIR", world.write("a-file", ""));
    examine(&world, &[(name, &file)]).finds("jobs", &file, name);
}

#[test]
fn missing_git_is_found() {
    let world = World::new();
    examine(&world, &[("PATH", &world.dir("no-programs"))]).finds(
        "git",
        "not found",
        "Install git",
    );
}

#[test]
fn a_store_that_nears_pruning_is_found() {
    let world = World::new();
    let fill = |count| (0..count).for_each(|n| fs::write(world.conversation_file(n), "").unwrap());
    fill(300);
    examine(&world, &[]).passes("history");
    fill(480);
    examine(&world, &[]).finds("history", "480", "Back up");
}
