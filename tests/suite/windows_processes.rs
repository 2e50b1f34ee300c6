//! Windows: finding and starting agy, consoles, pipes and Job Objects.

use crate::kit::*;

/// A batch file is read in the console's code page, so it names its target by its own place.
const SHIM: &str = "@\"%~dp0real\\agy.exe\" %*\r\n";

/// A server that has to find agy, with only an `agy.cmd` on its `PATH`.
fn with_shim(world: &World) -> Server {
    install_agy(&world.dir("npm bin/real"));
    world.write("npm bin/agy.cmd", SHIM);
    world.connect(
        world.command().env_remove("ANTIGRAVITY_MCP_AGY_PATH").env("PATH", world.path("npm bin")),
    )
}

#[test]
fn a_shim_gets_its_arguments_and_prompt_exactly() {
    let world = World::new();
    let (cwd, prompt) = (world.dir("My 项目 (a & b)"), "\"a\" & echo %PATH% | b ^\r\n你好");
    let agy = world.agy(&with_shim(&world).run(json!({"prompt": prompt, "cwd": cwd})).succeeded());
    assert_eq!((&agy["cwd"], agy.flag("--add-dir")), (&json!(cwd), Some(&*cwd)));
    assert!(agy.prompt().starts_with(prompt));
}

#[test]
fn a_cancel_ends_what_a_shim_started() {
    let world = World::new();
    let server = with_shim(&world);
    let job = server.start(task!([["grandchild"], ["hang"]]));
    world.await_agy(&job);
    server.cancel(&job).is("status", "cancelled");
    world.assert_no_agy_left();
}

#[test]
fn the_installed_program_is_preferred_to_a_shim_on_the_path() {
    let world = World::new();
    install_agy(&world.dir("elsewhere/agy/bin"));
    world.write("bin/agy.cmd", "@exit /b 1\r\n");
    let mut command = world.command();
    command.env_remove("ANTIGRAVITY_MCP_AGY_PATH").env("PATH", world.path("bin"));
    world.connect(command.env("LOCALAPPDATA", world.path("elsewhere"))).run(plain!()).succeeded();
}

#[test]
fn a_huge_schema_and_settings_fit_even_through_a_shim() {
    let world = World::new();
    let denied: Vec<_> = (0..3000).map(|n| format!("command(tool-{n})")).collect();
    world.set_agy_settings(json!({"permissions": {"deny": denied}}));
    let schema = json!({"type": "object", "description": "\"x\" ".repeat(10_000)});
    let steps =
        task!([["say", "{}"], ["result", {"structured_output": {}}]], "json_schema": schema);
    let agy = world.agy(&with_shim(&world).run(steps).succeeded());
    assert_eq!(agy.assert_rules("deny", &["command(tool-2999)"])["json_schema"], schema);
    assert!(agy["argv"].to_string().len() < 8191);
}

#[test]
fn every_child_has_a_console_of_its_own_with_no_window() {
    let (world, server) = setup();
    let verifier = world.verifier(json!([]));
    server.run(task!([["grandchild"], ["say", "Done."]], "verify_command": verifier)).succeeded();
    server.call("antigravity_models", json!({})).mentions("models", "flash");
    assert_eq!(world.processes_with("--play").len(), 1);
    for child in world.processes() {
        // Without any console, a program that it starts would open a window.
        let (os, argv) = (&child["os"], &child["argv"]);
        let console = os["console"].as_array().unwrap();
        assert!(os["window"] == false && console.contains(&child["pid"]), "{argv}: {os}");
        assert!(!console.contains(&server.pid().into()), "{argv}: {os}");
    }
}

#[test]
fn a_running_job_holds_none_of_the_clients_pipes() {
    let (world, server) = setup();
    let agy = world.await_agy(&server.start(task!([["hang"]])));
    server.assert_pipes_close_with_it();
    assert!(agy.alive());
}

#[test]
fn a_job_leaves_a_job_object_that_lets_it() {
    let (world, server) = setup();
    let client = JobObject::around(&server, true);
    let job = server.start(task!([world.gate(), ["say", "Survived."]]));
    world.await_agy(&job);
    drop(client);
    server.hang_up();
    world.open_gate();
    world.server().result(&job).answered("Survived.");
}

#[test]
fn a_job_that_may_not_leave_runs_and_is_interrupted_when_the_client_exits() {
    let (world, server) = setup();
    let client = JobObject::around(&server, false);
    server.run(plain!()).answered("Done.");
    let job = server.start(task!([["partial", "So far"], ["command", "make"], ["hang"]]));
    server.await_status(&job, "progress", "make");
    drop(client);
    world.await_quiet();
    let server = world.server();
    server.result(&job).failed("interrupted").is("answer", "So far");
    server.resume(plain!("job_id": job.id())).answered("Done.").is("resumed", true);
}

/// Windows has no signals, so this cannot be told from a crash.
#[test]
fn an_agy_that_someone_else_kills_fails_with_what_it_had_said() {
    let (world, server) = setup();
    let job = server.start(task!([["partial", "So far"], ["hang"]]));
    os::kill(world.await_agy(&job)["pid"].as_u64().unwrap() as u32);
    server.result(&job).is("status", "failed").is("answer", "So far").is("partial", true);
}
