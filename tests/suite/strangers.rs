//! Ending a job ends all of its processes, and none of the user's.
#![cfg(unix)]

use crate::kit::*;

const MARKER: &str = "ANTIGRAVITY_MCP_JOB_ID";

/// The step that starts a process which only waits.
fn idle(name: &str, variables: &Value) -> Value {
    json!(["spawn", name, [["hang"]], variables])
}

/// The same, in a session of its own.
fn daemon(name: &str, variables: &Value) -> Value {
    json!(["spawn", name, [["leave_session"], ["hang"]], variables])
}

/// The step that starts a process through a parent which exits at once.
fn orphaned(step: Value) -> Value {
    json!(["spawn", "go-between", [step]])
}

#[track_caller]
fn await_idle(world: &World, names: &[&str]) {
    for name in names {
        let waits = |process: &Process| process["waiting"] == true;
        eventually(name, || world.processes_with(name).pop().filter(waits));
    }
    let gone = || !world.processes_with("go-between").iter().any(Process::alive);
    eventually("the go-betweens' exit", || gone().then_some(()));
}

#[track_caller]
fn assert_alive(world: &World, names: &[&str], expected: bool) {
    for name in names {
        assert_eq!(world.processes_with(name)[0].alive(), expected, "whether {name} is alive");
    }
}

/// A launcher was there before the job, and so was an editor in its session. It starts programs
/// with the environment of whoever asks, as launchd does for `open`.
struct Launcher {
    leads_its_session: bool,
    /// Given the job's variables, the steps that start the programs.
    launches: fn(&Value) -> Value,
    programs: &'static [&'static str],
}

const LAUNCHERS: [Launcher; 4] = [
    // A desktop: the app joins the launcher's session, and opens a terminal.
    Launcher {
        leads_its_session: true,
        launches: |job| json!([["spawn", "app", [daemon("terminal", job), ["hang"]], job]]),
        programs: &["app", "terminal"],
    },
    // The same, but the app detaches from its parent.
    Launcher {
        leads_its_session: true,
        launches: |job| json!([orphaned(idle("app", job))]),
        programs: &["app"],
    },
    // A build daemon or a key agent, whose session's leader has exited.
    Launcher {
        leads_its_session: false,
        launches: |job| json!([idle("worker", job), orphaned(idle("helper", job))]),
        programs: &["worker", "helper"],
    },
    // A terminal multiplexer: each pane has a session, in which the user starts more.
    Launcher {
        leads_its_session: true,
        launches: |job| {
            let pane = json!([["leave_session"], orphaned(idle("disowned", job)), ["hang"]]);
            json!([["spawn", "pane", pane, job]])
        },
        programs: &["pane", "disowned"],
    },
];

impl Launcher {
    /// Runs a job for which this launcher starts its programs, and lets `end` end it.
    fn outlives(&self, world: &World, server: &Server, end: impl Fn(&Reply)) {
        let (asked, request) = (world.path("asked"), world.path("request"));
        let serve =
            json!([idle("editor", &json!({})), ["wait", asked], ["play", request], ["hang"]]);
        let launcher = match self.leads_its_session {
            true => json!([
                "spawn",
                "launcher",
                [["leave_session"], ["play", world.write("serve", &serve.to_string())]]
            ]),
            false => {
                json!(["spawn", "go-between", [["leave_session"], ["spawn", "launcher", serve]]])
            }
        };
        let login = world.verifier(json!([launcher]));
        assert!(world.command_for("/bin/sh").args(["-c", &login]).status().unwrap().success());
        await_idle(world, &["launcher", "editor"]);

        let job = server.start(task!([["grandchild"], world.gate(), ["say", "Done."]]));
        world.await_agy(&job);
        world.write("request", &(self.launches)(&json!({MARKER: job.id()})).to_string());
        world.write("asked", "");
        await_idle(world, self.programs);

        end(&job);
        assert_alive(world, &["--be-a-grandchild"], false);
        assert_alive(world, &["launcher", "editor"], true);
        assert_alive(world, self.programs, true);
    }
}

#[test]
fn recovery_spares_a_launcher_and_what_it_started_with_the_jobs_marker() {
    for launcher in LAUNCHERS {
        let (world, server) = setup();
        launcher.outlives(&world, &server, |job| {
            world.kill_runner(job);
            server.result(job).failed("interrupted");
        });
    }
}

/// Starts a job that leaves processes in every way that can be traced without adopting them.
fn start_scattered(world: &World, server: &Server) -> Reply {
    let (marked, unmarked) = (json!({}), json!({MARKER: null}));
    let leader = json!([["leave_session"], orphaned(idle("mate", &unmarked)), ["hang"]]);
    let job = server.start(task!([
        ["ignore_sigterm"],
        daemon("child", &unmarked),
        orphaned(daemon("daemon", &marked)),
        orphaned(json!(["spawn", "leader", leader])),
        ["spawn", "go-between", [["leave_session"], idle("leaderless", &marked)]],
        world.gate(),
        ["say", "Done."],
    ]));
    await_idle(world, &["child", "daemon", "leader", "mate", "leaderless"]);
    job
}

#[test]
fn recovery_ends_the_processes_of_a_job_wherever_they_moved() {
    let (world, server) = setup();
    let job = start_scattered(&world, &server);
    world.kill_runner(&job);
    server.result(&job).failed("interrupted");
    world.assert_no_agy_left();
}

#[cfg(target_os = "linux")]
mod linux {
    use super::*;
    use os::Call;

    const EPERM: u32 = 1;
    const EINVAL: u32 = 22;

    /// Its runners find a job's processes as they do on macOS.
    fn server_without(world: &World, call: Call, errno: u32) -> Server {
        world.connect(os::refuse(&mut world.command(), call, errno))
    }

    #[test]
    fn a_runner_that_cannot_adopt_orphans_spares_launchers_too() {
        for launcher in LAUNCHERS {
            let world = World::new();
            let server = server_without(&world, Call::BECOME_SUBREAPER, EINVAL);
            launcher.outlives(&world, &server, |job| {
                world.open_gate();
                server.await_status(job, "status", "succeeded");
            });
        }
    }

    #[test]
    fn a_runner_that_cannot_adopt_orphans_leaves_no_process() {
        // As under qemu, under a strict filter, and where the call is only feigned.
        for (call, errno) in
            [(Call::BECOME_SUBREAPER, EINVAL), (Call::PRCTL, EPERM), (Call::PRCTL, 0)]
        {
            let world = World::new();
            let server = server_without(&world, call, errno);
            let job = start_scattered(&world, &server);
            world.open_gate();
            // Only a child that has hidden its marker can be lost with its parent.
            server.await_status(&job, "status", "succeeded");
            assert_alive(&world, &["daemon", "leader", "mate", "leaderless"], false);
        }
    }

    #[test]
    fn a_runner_that_cannot_adopt_orphans_leaves_none_of_a_check_or_a_cancelled_job() {
        let world = World::new();
        let server = server_without(&world, Call::BECOME_SUBREAPER, EINVAL);
        let check = world.verifier(json!([["grandchild"]]));
        server.run(plain!("verify_command": check)).succeeded();
        assert_alive(&world, &["--be-a-grandchild"], false);

        let job = server.start(task!([daemon("child", &json!({MARKER: null})), ["hang"]]));
        await_idle(&world, &["child"]);
        server.cancel(&job).is("status", "cancelled");
        world.assert_no_agy_left();
    }

    #[test]
    fn recovery_ends_orphans_that_a_subreaper_above_it_adopted() {
        let world = World::new();
        let server = world.connect(os::adopt_orphans(&mut world.command()));
        let job = start_scattered(&world, &server);
        world.kill_runner(&job);
        server.result(&job).failed("interrupted");
        world.assert_no_agy_left();
    }
}
