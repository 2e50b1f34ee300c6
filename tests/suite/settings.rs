//! The server's settings, and the environment that agy inherits.

use std::{env, fs};

use crate::kit::*;

#[test]
fn a_setting_that_cannot_be_read_fails_every_run_by_name() {
    let world = World::new();
    for (name, value) in [
        ("ANTIGRAVITY_MCP_MAX_JOBS", "many"),
        ("ANTIGRAVITY_MCP_MAX_JOBS", "0"),
        ("ANTIGRAVITY_MCP_WAIT_SECONDS", "-1"),
        ("ANTIGRAVITY_MCP_MAX_ACCESS", "raed"),
        ("ANTIGRAVITY_MCP_KEEP_DAYS", "forever"),
        ("ANTIGRAVITY_MCP_ALLOWED_DIRS", "relative"),
    ] {
        world
            .server_with(&[(name, value)])
            .run(plain!())
            .refused("invalid_argument")
            .mentions("message", name);
    }
    assert!(world.runs().is_empty());
}

#[test]
fn the_wait_can_be_set_for_every_client() {
    let world = World::new();
    let mut command = world.command();
    let server = Server::spawn(command.env("ANTIGRAVITY_MCP_WAIT_SECONDS", "1"))
        .greet("claude-code", MODERN);
    let job = server.run(task!([["hang"]], "timeout_seconds": 600)).unfinished();
    server.result(&job).unfinished();
}

#[test]
fn access_can_be_capped() {
    let world = World::new();
    let calls = [
        plain!("read_only": true),
        plain!(),
        plain!("allow_commands": ["make"]),
        plain!("yolo": true),
    ];
    for (cap, allowed) in [("read", 1), ("edit", 2), ("full", 4)] {
        let server = world.server_with(&[("ANTIGRAVITY_MCP_MAX_ACCESS", cap)]);
        for call in &calls[..allowed] {
            server.run(call.clone()).succeeded();
        }
        for call in &calls[allowed..] {
            server
                .run(call.clone())
                .refused("not_allowed")
                .mentions("message", "ANTIGRAVITY_MCP_MAX_ACCESS");
        }
    }
}

#[test]
fn jobs_and_their_history_stay_beneath_the_allowed_directories() {
    let (world, unlimited) = setup();
    let outside = world.dir("project-two");
    let hidden = unlimited.run(plain!("cwd": outside));
    let allowed = env::join_paths([world.dir("another"), world.project.clone()]).unwrap();
    let server = world.connect(world.command().env("ANTIGRAVITY_MCP_ALLOWED_DIRS", allowed));
    let inside = server.run(plain!("cwd": world.dir("project/inner"))).succeeded();
    for arguments in [
        plain!("cwd": outside),
        plain!("cwd": world.path("project/../project-two")),
        plain!("add_dirs": [outside]),
    ] {
        server.run(arguments).refused("not_allowed");
    }
    server.resume(plain!("conversation_id": hidden.conversation())).refused("not_allowed");
    server.result(&hidden).is("status", "failed").lacks("answer");
    assert_eq!(server.jobs(json!({})), [inside.id()]);
}

#[cfg(unix)]
#[test]
fn a_link_does_not_lead_out_of_the_allowed_directories() {
    let world = World::new();
    std::os::unix::fs::symlink(world.dir("outside"), world.path("project/link")).unwrap();
    let server = world.server_with(&[("ANTIGRAVITY_MCP_ALLOWED_DIRS", &world.project)]);
    server.run(plain!("cwd": world.path("project/link"))).refused("not_allowed");
}

#[test]
fn the_jobs_folder_can_be_moved() {
    let world = World::new();
    world.write("moved/cache/sandbox", "true");
    let job =
        world.server_with(&[("ANTIGRAVITY_MCP_JOBS_DIR", &world.path("moved"))]).run(plain!());
    assert!(world.exists(&format!("moved/{}/result", job.succeeded().id())));
    world.server().status(&job).refused("not_found");
}

#[cfg(unix)]
#[test]
fn everything_in_the_jobs_folder_is_private() {
    use std::os::unix::fs::PermissionsExt;

    let (world, server) = setup();
    fs::remove_dir_all(&world.jobs).unwrap();
    server.run(plain!("yolo": true, "json_schema": {"type": "object"})).failed("incomplete");
    let mut paths = vec![std::path::PathBuf::from(&world.jobs)];
    while let Some(path) = paths.pop() {
        // The runner may still be tidying up.
        let Ok(metadata) = path.metadata() else { continue };
        let expected = if metadata.is_dir() { 0o700 } else { 0o600 };
        assert_eq!(metadata.permissions().mode() & 0o777, expected, "{path:?}");
        paths.extend(fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path()));
    }
}

#[test]
fn old_jobs_are_removed_and_other_files_are_left_alone() {
    for (variables, days) in [(&[("ANTIGRAVITY_MCP_KEEP_DAYS", "2")][..], 2), (&[], 30)] {
        let world = World::new();
        let keeper = world.server_with(variables);
        let [old, recent] = [days + 1, days - 1].map(|age| {
            let job = keeper.run(plain!()).succeeded();
            backdate(world.job_file(&job, "result"), age);
            job
        });
        let foreign = ["notes.txt", "0123456789abcdef/result"].map(|name| {
            let path = world.write(&format!("home/.gemini/antigravity-mcp/jobs/{name}"), "mine");
            backdate(&path, 99);
            path
        });
        world.await_quiet();
        // A new keeping time brings the clean-up forward.
        let server = world.server_with(&[("ANTIGRAVITY_MCP_KEEP_DAYS", "999")]);
        server.run(plain!()).succeeded();
        world.await_quiet();
        eventually("the old job's removal", || (!world.job_file(&old, "").exists()).then_some(()));
        server.status(&old).refused("not_found");
        server.status(&recent).succeeded();
        assert_eq!(foreign.map(|path| fs::read_to_string(path).unwrap()), ["mine"; 2]);
    }
}

#[test]
fn agy_inherits_the_environment_without_the_clients_credentials() {
    let secrets = ["ANTHROPIC_API_KEY", "CLAUDE_CODE_TOKEN", "OPENAI_API_KEY", "CODEX_API_KEY"];
    let kept = ["GEMINI_API_KEY", "CUSTOM", "ANTHROPIC_BASE_URL", "CLAUDE_CODE_WANTED"];
    let mut variables: Vec<_> = secrets.iter().chain(&kept).map(|name| (*name, "value")).collect();
    variables.push(("ANTIGRAVITY_MCP_PASS_ENV", "ANTHROPIC_BASE_URL,CLAUDE_CODE_WANTED"));
    let (world, server) = setup_with(&variables);
    server.run(plain!()).succeeded();
    for process in world.processes() {
        let has = |name: &str| process["env"][name] == "value";
        assert_eq!(
            (secrets.map(has), kept.map(has)),
            ([false; 4], [true; 4]),
            "{}",
            process["argv"]
        );
        assert_eq!(process["env"]["AGY_CLI_DISABLE_AUTO_UPDATE"], "true");
    }
}

#[test]
fn a_server_inside_a_job_starts_no_jobs() {
    let (world, server) = setup_with(&[("ANTIGRAVITY_MCP_JOB_ID", "0123456789abcdef")]);
    server.run(plain!()).refused("not_allowed");
    assert!(world.runs().is_empty());
}
