//! Jobs outlive servers, and their records outlive crashes.

use std::fs;

use crate::kit::*;

#[test]
fn a_job_outlives_its_server_being_killed_with_its_group() {
    let (world, server) = setup();
    server.begin("run_antigravity", task!([world.gate(), ["say", "Survived."]]));
    let job = world.await_only_job(&server);
    server.kill_with_group();
    let server = world.server();
    assert_eq!(server.jobs(json!({})), [job.id()]);
    world.open_gate();
    server.result(&job).answered("Survived.");
    server.resume(plain!("job_id": job.id())).succeeded().is("num_turns", 2);
}

#[test]
fn a_client_that_hangs_up_mid_call_stops_nothing() {
    let (world, server) = setup();
    server.begin("run_antigravity", task!([world.gate(), ["say", "Survived."]]));
    let job = world.await_only_job(&server);
    assert!(server.hang_up().success());
    world.open_gate();
    world.server().result(&job).answered("Survived.");
}

#[test]
fn a_killed_runner_leaves_an_interrupted_job_and_no_process() {
    let (world, server) = setup();
    let job =
        server.start(task!([["partial", "So far"], ["grandchild"], ["command", "make"], ["hang"]]));
    world.await_agy(&job);
    server.await_status(&job, "progress", "make");
    world.kill_runner(&job);
    server.status(&job).failed("interrupted");
    world.assert_no_agy_left();
    server.result(&job).failed("interrupted").is("answer", "So far").is("partial", true);
    server.resume(plain!("job_id": job.id())).answered("Done.").is("resumed", true);
}

#[test]
fn a_waiting_call_learns_that_the_runner_died() {
    let (world, server) = setup();
    let call = server.begin("run_antigravity", task!([["hang"]]));
    os::kill(world.runner(&world.await_only_job(&server)));
    server.reply(call).failed("interrupted");
    world.assert_no_agy_left();
}

#[test]
fn two_busy_servers_mix_up_nothing_when_one_is_killed() {
    let world = World::new();
    let [doomed, survivor] = [(); 2].map(|()| world.server_with(&[("STAND_IN_INSTANT", "1")]));
    let start = |server: &Server, name: String| {
        (server.begin("antigravity_start", task!([["say", name]], "read_only": true)), name)
    };
    let (theirs, ours): (Vec<_>, Vec<_>) = (0..50)
        .map(|n| (start(&doomed, format!("a{n}")), start(&survivor, format!("b{n}"))))
        .unzip();
    let mut jobs: Vec<_> =
        theirs[..10].iter().map(|(call, name)| (doomed.reply(*call), name)).collect();
    doomed.kill_with_group();
    jobs.extend(ours.iter().map(|(call, name)| (survivor.reply(*call), name)));
    for (job, name) in &jobs {
        survivor.result(job).answered(name);
    }
    // A job whose id was never handed out may be cut short, but it ends.
    for id in survivor.jobs(json!({"limit": 100})) {
        let job = survivor.call("antigravity_job_result", json!({"job_id": id}));
        assert!(job["status"] == "succeeded" || job["reason"] == "interrupted", "{}", *job);
    }
}

#[test]
fn a_damaged_job_hides_no_other() {
    let (world, server) = setup();
    let [broken, torn, sound] = [(); 3].map(|()| server.run(plain!()).succeeded());
    fs::write(world.job_file(&broken, "job"), b"\xff{").unwrap();
    fs::write(world.job_file(&torn, "result"), "{\"format\":1,").unwrap();
    assert!(server.jobs(json!({})).contains(&sound.id().into()));
    server.result(&torn).is("status", "failed");
    server.result(&sound).answered("Done.");
    server.run(plain!()).succeeded();
}

#[test]
fn a_jobs_folder_that_cannot_be_made_is_named_and_starts_nothing() {
    let world = World::new();
    // Permissions would not stop root; a file in the way does.
    let file = world.write("a-file", "");
    let server = world.server_with(&[("ANTIGRAVITY_MCP_JOBS_DIR", &world.path("a-file/jobs"))]);
    server.run(plain!()).refused("not_allowed").mentions("message", file);
    assert!(world.runs().is_empty());
}

#[cfg(unix)]
#[test]
fn a_full_disk_is_named_and_starts_nothing() {
    let (world, server) = setup();
    let earlier = server.run(plain!()).succeeded();
    world
        .server_with_room_for(0)
        .run(plain!())
        .refused("not_allowed")
        .mentions("message", "jobs folder");
    assert_eq!(world.runs().len(), 1);
    assert_eq!(server.jobs(json!({})), [earlier.id()]);
}

#[cfg(unix)]
#[test]
fn a_disk_that_fills_mid_job_is_reported_and_leaves_no_agy() {
    let world = World::new();
    let server = world.server_with_room_for(2048);
    let job = server.run(task!([["flood", 8_000_000, 16_000], ["say", "Finished."]]));
    if job["status"] != "failed" {
        job.answered("Finished.").warns();
    }
    world.assert_no_agy_left();
}

#[cfg(target_os = "linux")]
#[test]
fn a_server_still_starts_jobs_after_its_binary_is_replaced() {
    let world = World::new();
    let copy = world.path("agy-mcp-server");
    os::copy_program(world.command().get_program().as_ref(), copy.as_ref());
    let server = world.connect(&mut world.command_for(&copy));
    fs::rename(world.write("newer", "not a program"), &copy).unwrap();
    server.run(plain!()).answered("Done.");
}
