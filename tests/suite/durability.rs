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

#[test]
fn the_last_words_of_a_runner_are_in_its_report() {
    let (world, server) = setup();
    let [silent, crashed] = [(); 2].map(|()| server.start(task!([["hang"]], "read_only": true)));
    for job in [&silent, &crashed] {
        world.await_agy(job);
        world.kill_runner(job);
    }
    let words = format!("thread 'main' panicked at a.rs:1:\nIt broke.\n{}", "frame\n".repeat(9999));
    fs::write(world.job_file(&crashed, "runner.log"), words).unwrap();
    server.result(&silent).failed("interrupted").lacks("warnings");
    server.result(&crashed).failed("interrupted").mentions("warnings", "a.rs:1: It broke.");
}

/// Lets a process, and those that it starts from now on, have only a little more memory.
#[cfg(target_os = "linux")]
fn cap_memory(pid: u32, more_megabytes: u64) {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let used = status.split("VmData:").nth(1).unwrap().split_whitespace().next().unwrap();
    let cap = (used.parse::<u64>().unwrap() << 10) + (more_megabytes << 20);
    let limits = [format!("--pid={pid}"), format!("--data={cap}"), "--core=0".into()];
    assert!(std::process::Command::new("prlimit").args(limits).status().unwrap().success());
}

#[cfg(target_os = "linux")]
#[test]
fn a_runner_that_runs_out_of_memory_says_so() {
    let (world, server) = setup();
    let steps = json!([world.gate(), ["flood", 15_000_000, 15_000_000], ["hang"]]);
    let job = server.start(json!({"prompt": script(steps), "read_only": true}));
    world.await_agy(&job);
    cap_memory(world.runner(&job), 1);
    world.open_gate();
    let log = world.job_file(&job, "runner.log");
    server
        .result(&job)
        .failed("interrupted")
        .mentions("warnings", "memory allocation")
        .mentions("warnings", log.to_str().unwrap());
    assert!(fs::read_to_string(log).unwrap().contains("memory allocation"));
}

/// The system kills this server, or a child of it, that writes far into a file such as an archive.
#[cfg(unix)]
fn server_that_dies_of_archives(world: &World) -> Server {
    let limited = "ulimit -c 0; ulimit -f 16; exec \"$0\"";
    world.connect(world.command_for("/bin/sh").args(["-c", limited, BINARY]))
}

#[cfg(unix)]
#[test]
fn a_job_whose_recovery_dies_takes_down_no_listing_and_loses_no_work() {
    for isolate in [false, true] {
        let (world, server) = setup();
        let steps =
            json!([["write", "a", "job"], ["partial", "So far"], ["command", "make"], ["hang"]]);
        let job = server.start(json!({"prompt": script(steps), "isolate": isolate}));
        let dir = world.await_agy(&job)["cwd"].as_str().unwrap().to_owned();
        server.await_status(&job, "progress", "make");
        world.kill_runner(&job);
        let frail = server_that_dies_of_archives(&world);
        assert_eq!(frail.jobs(json!({})), [job.id()]);
        let report = frail.result(&job).failed("interrupted").is("answer", "So far");
        report.lacks("changes").mentions("warnings", "could not be recorded");
        if isolate {
            report.mentions("warnings", &dir);
        }
        assert_eq!(fs::read_to_string(format!("{dir}/a")).unwrap(), "job");
        server.run(plain!()).succeeded();
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_dead_job_whose_output_is_too_much_to_read_takes_down_no_server() {
    let (world, server) = setup();
    let steps = json!([["flood", 15_000_000, 15_000_000], ["command", "make"], ["hang"]]);
    let job = server.start(json!({"prompt": script(steps), "read_only": true}));
    let running = server.await_status(&job, "progress", "make");
    world.kill_runner(&job);
    let frail = world.server();
    cap_memory(frail.pid(), 5);
    assert_eq!(frail.jobs(json!({})), [job.id()]);
    frail
        .result(&job)
        .failed("interrupted")
        .is("conversation_id", running.conversation())
        .mentions("message", "could not be read")
        .mentions("warnings", "memory allocation");
    server.resume(plain!("job_id": job.id())).answered("Done.");
}

#[test]
fn a_result_is_told_only_once_its_runner_has_let_go() {
    let (world, server) = setup();
    let job = server.run(plain!()).succeeded();
    // As a runner holds it while the result is flushed to the disk.
    let lock =
        fs::File::options().read(true).write(true).open(world.job_file(&job, "lock")).unwrap();
    lock.lock().unwrap();
    server.status(&job).unfinished();
    let waiting = server.begin("antigravity_job_result", json!({"job_id": job.id()}));
    drop(lock);
    server.reply(waiting).answered("Done.");
}
