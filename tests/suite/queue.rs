//! Which jobs run side by side, and which wait.

use crate::kit::*;

/// Starts a job with these options, and returns once its agy is held at the gate.
#[track_caller]
fn hold(world: &World, server: &Server, mut options: Value) -> Reply {
    options["prompt"] = script(json!([world.gate(), ["say", "Released."]])).into();
    let job = server.start(options);
    world.await_agy(&job);
    job
}

/// Starts a job, and checks that it is still queued after a wait.
#[track_caller]
fn queued(server: &Server, mut arguments: Value) -> Reply {
    arguments["timeout_seconds"] = 1.into();
    server.run(arguments).is("status", "queued")
}

#[test]
fn writers_in_one_tree_take_turns_across_servers() {
    let (world, server) = setup();
    let first = hold(&world, &server, json!({}));
    let second = queued(&world.server(), plain!("cwd": world.dir("project/inner")));
    second.mentions("message", first.id());
    assert_eq!(world.runs().len(), 1);
    world.open_gate();
    server.result(&second).answered("Done.");
    server.status(&first).succeeded();
}

#[test]
fn readers_and_separate_folders_run_side_by_side() {
    let (world, server) = setup();
    let writer = hold(&world, &server, json!({"cwd": world.dir("project/app")}));
    hold(&world, &server, json!({"read_only": true}));
    server.run(plain!("cwd": world.dir("project/app-two"))).succeeded();
    server.run(plain!("cwd": world.dir("project/app"), "read_only": true)).succeeded();
    server.status(&writer).is("status", "running");
}

#[test]
fn added_directories_are_claimed_too() {
    let (world, server) = setup();
    hold(&world, &server, json!({"add_dirs": [world.dir("library")]}));
    queued(&server, plain!("cwd": world.dir("elsewhere"), "add_dirs": [world.dir("library/part")]));
}

#[cfg(unix)]
#[test]
fn a_link_to_a_claimed_directory_is_the_same_directory() {
    let (world, server) = setup();
    std::os::unix::fs::symlink(&world.project, world.path("link")).unwrap();
    hold(&world, &server, json!({}));
    queued(&server, plain!("cwd": world.path("link")));
}

#[test]
fn a_job_never_overtakes_an_older_one_that_it_conflicts_with() {
    let (world, server) = setup();
    let first = hold(&world, &server, json!({"cwd": world.dir("project/a")}));
    let whole = server.start(plain!());
    let last = queued(&server, plain!("cwd": world.dir("project/b")));
    world.open_gate();
    server.result(&last).succeeded();
    let order: Vec<_> =
        world.runs().iter().map(|agy| agy["env"]["ANTIGRAVITY_MCP_JOB_ID"].clone()).collect();
    assert_eq!(order, [first.id(), whole.id(), last.id()]);
}

#[test]
fn no_more_jobs_run_than_the_cap() {
    for (variables, cap) in [(&[("ANTIGRAVITY_MCP_MAX_JOBS", "2")][..], 2), (&[], 8)] {
        let (world, server) = setup_with(variables);
        for _ in 0..cap {
            hold(&world, &server, json!({"read_only": true}));
        }
        let extra = queued(&server, plain!("read_only": true));
        world.open_gate();
        server.result(&extra).succeeded();
    }
}

#[test]
fn a_dead_job_in_the_way_is_recovered_first() {
    let (world, server) = setup();
    let dead = hold(&world, &server, json!({}));
    let next = server.start(plain!());
    os::kill(world.runner(&dead));
    server.result(&next).succeeded();
    world.assert_no_agy_left();
    server.status(&dead).failed("interrupted");
}

#[test]
fn a_repeated_writing_call_returns_the_unfinished_job() {
    let (world, server) = setup();
    let first = hold(&world, &server, json!({}));
    hold(&world, &world.server(), json!({})).is("job_id", first.id()).warns();
    world.open_gate();
    server.result(&first).succeeded();
    let again = server.run(task!([world.gate(), ["say", "Released."]])).succeeded();
    assert_ne!(again.id(), first.id());
}

#[test]
fn identical_calls_at_the_same_moment_make_one_job() {
    let world = World::new();
    let servers = [(); 4].map(|()| world.server());
    let calls =
        servers.each_ref().map(|server| server.begin("antigravity_start", task!([["hang"]])));
    let ids: Vec<_> = servers
        .iter()
        .zip(calls)
        .map(|(server, call)| server.reply(call).id().to_owned())
        .collect();
    assert_eq!(ids, [&*ids[0]; 4]);
}

#[test]
fn reading_calls_and_calls_that_differ_are_no_repeats() {
    let (world, server) = setup();
    let readers = [(); 2].map(|()| hold(&world, &server, json!({"read_only": true})));
    assert_ne!(readers[0].id(), readers[1].id());
    let writers =
        [task!([["hang"]]), task!([["hang"]], "effort": "low")].map(|task| server.start(task));
    assert_ne!(writers[0].id(), writers[1].id());
}

#[test]
#[cfg_attr(windows, ignore = "256 runners take minutes under Wine")]
fn too_many_unfinished_jobs_make_the_next_call_busy() {
    let (world, server) = setup_with(&[("STAND_IN_INSTANT", "1")]);
    let start = |number: usize| {
        server.start(task!([world.gate(), ["say", number.to_string()]], "read_only": true))
    };
    let jobs: Vec<_> = (0..256).map(|number| start(number).unfinished()).collect();
    let refusal = start(256);
    world.open_gate();
    refusal.refused("busy");
    // One at a time: on a busy machine the whole queue takes longer than a call waits.
    for (number, job) in jobs.iter().enumerate() {
        server.result(job).answered(&number.to_string());
    }
    start(257).lacks("reason");
}

#[test]
fn a_job_under_a_low_cap_is_not_overtaken_by_one_under_a_high_cap() {
    let (world, server) = setup();
    hold(&world, &server, json!({"read_only": true}));
    let strict = world.server_with(&[("ANTIGRAVITY_MCP_MAX_JOBS", "1")]);
    let older = strict.start(plain!("read_only": true));
    let younger = queued(&server, plain!("read_only": true));
    world.open_gate();
    server.result(&older).succeeded();
    server.result(&younger).succeeded();
}

#[test]
fn the_queue_goes_on_when_jobs_all_along_it_die() {
    let (world, server) = setup_with(&[("ANTIGRAVITY_MCP_MAX_JOBS", "1")]);
    let running = hold(&world, &server, json!({"read_only": true}));
    let [first, second, middle, last] = [(); 4].map(|()| server.start(plain!("read_only": true)));
    for dead in [&middle, &first, &running] {
        os::kill(world.runner(dead));
    }
    server.result(&last).succeeded();
    server.result(&second).succeeded();
    server.status(&middle).failed("interrupted");
}
