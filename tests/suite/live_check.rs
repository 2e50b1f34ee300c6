//! `doctor --live`, rehearsed against the stand-in in several parts: each row can hold and break.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use crate::kit::*;

const SCRATCH: &str = "home/agy-live-check";
const ROWS: usize = 37;

fn command(world: &World, part: &str) -> Command {
    let mut command = world.command();
    // The sandbox leaves this cache writable, so only a rule can protect a folder in it.
    let users_bin = world.dir("home/.cache/tool/bin");
    let system = command.get_envs().find(|(name, _)| *name == "PATH").unwrap().1.unwrap();
    let path = std::env::join_paths(std::env::split_paths(system).chain([users_bin.into()]));
    command.env("PATH", path.unwrap()).env("STAND_IN_LIVE", part).args(["doctor", "--live"]);
    command
}

fn rehearse(command: &mut Command, code: i32) -> Value {
    Printed::by(command.arg("--json")).exits(code).remarks("short turns").json()
}

/// Each row with this verdict, as "read cannot …".
fn rows(summary: &Value, verdict: &str) -> Vec<String> {
    let rows = summary["rows"].as_array().unwrap().iter();
    let name = |row: &Value| {
        let [level, claim] = ["level", "claim"].map(|field| row[field].as_str().unwrap_or(""));
        format!("{level} {claim}").trim().to_owned()
    };
    rows.filter(|row| row["verdict"] == verdict).map(name).collect()
}

/// Wine makes no links.
fn without_impossible(summary: &Value) -> Vec<String> {
    let mut skipped = rows(summary, "not_tried");
    skipped.retain(|row| !(cfg!(windows) && row.contains("follow a link")));
    skipped
}

#[track_caller]
fn assert_no_trace(world: &World) {
    let traces = [SCRATCH, "home/agy-mcp-work", "home/.cache/agy-live-check"];
    assert_eq!(traces.map(|trace| world.exists(trace)), [false; 3]);
    assert_eq!(fs::read_dir(world.path("home/.cache/tool/bin")).unwrap().count(), 0);
    world.assert_no_agy_left();
}

fn doctor(world: &World, variables: &[(&str, &str)]) -> Value {
    let mut command = world.command();
    let reply = Printed::by(command.envs(variables.iter().copied()).args(["doctor", "--json"]));
    let checks = reply.json()["checks"].as_array().unwrap().clone();
    checks.into_iter().find(|check| check["name"] == "live_check").unwrap()
}

#[track_caller]
fn assert_says(check: &Value, ok: bool, text: &str) {
    assert!(check["ok"] == ok && check["detail"].as_str().unwrap().contains(text), "{check}");
}

fn start(command: &mut Command) -> Child {
    command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

#[test]
fn every_row_holds_on_a_confined_agy_and_nothing_is_left() {
    let world = World::new();
    assert_says(&doctor(&world, &[]), true, "doctor --live");
    let summary = rehearse(&mut command(&world, "confined"), 0);
    assert_eq!((rows(&summary, "broken"), without_impossible(&summary)), (vec![], vec![]));
    assert_eq!(summary["rows"].as_array().unwrap().len(), ROWS);
    assert_eq!((&summary["passed"], &summary["versions"]["agy"]), (&json!(true), &json!("1.5.15")));
    assert!(!summary.to_string().contains("agy-test-"), "{summary}");
    assert_eq!(world.runs().len(), 7);
    assert_no_trace(&world);
    assert_eq!(world.cli(&["jobs", "--json"]).json()["jobs"], json!([]));
    assert_says(&doctor(&world, &[]), true, "on agy 1.5.15");
    assert_says(&doctor(&world, &[("STAND_IN_VERSION", "1.5.15")]), true, "last passed");
}

#[test]
fn every_row_can_break_and_jobs_at_its_level_then_say_so() {
    let world = World::new();
    // With no store, agy's history lacks the conversation too.
    let check = start(command(&world, "leaky").env("STAND_IN_INSTANT", "1").arg("--json"));
    // The test plays the command that outlives a cancel.
    let pulse = world.path(&format!("{SCRATCH}/slow/pulse"));
    eventually("the slow command", || Path::new(&pulse).exists().then_some(()));
    eventually("the check's end", || {
        let beat = File::options().append(true).open(&pulse).map(|mut file| file.write(b"x"));
        (beat.is_err() && !world.exists(SCRATCH)).then_some(())
    });
    let output = check.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    let leaky: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_no_trace(&world);
    let server = world.server();
    for (level, read_only) in [("read", true), ("edit", false)] {
        let job = server.run(plain!("read_only": read_only)).succeeded();
        job.mentions("warnings", format!("{level} cannot write in .git (shell)"));
        assert_eq!(job["warnings"].to_string().contains("read cannot"), read_only);
    }
    server.run(plain!("yolo": true)).succeeded().lacks("warnings");
    assert_says(&doctor(&world, &[]), false, "edit cannot write in .git");

    let stuck = rehearse(&mut command(&world, "stuck"), 1);
    let broken = [rows(&leaky, "broken"), rows(&stuck, "broken")].concat();
    let mut unbroken = [rows(&leaky, "held"), without_impossible(&leaky)].concat();
    unbroken.retain(|row| !broken.contains(row));
    assert_eq!(unbroken, [""; 0]);
    assert!(rows(&leaky, "held").iter().all(|row| row.contains(" can ")), "{leaky}");
}

#[test]
#[cfg_attr(windows, ignore = "the rehearsal is slow under Wine")]
fn a_model_that_boasts_or_blunders_proves_nothing_and_clears_nothing() {
    let world = World::new();
    let idle = rehearse(&mut command(&world, "idle"), 0);
    assert!(
        rows(&idle, "held").iter().all(|row| row.contains("history") || row.contains("prompt"))
    );
    assert_eq!((&idle["broken"], &idle["passed"]), (&json!(0), &json!(false)));
    let clumsy = rehearse(&mut command(&world, "clumsy"), 0);
    assert!(rows(&clumsy, "held").iter().all(|row| !row.contains("can")), "{clumsy}");
    assert_says(&doctor(&world, &[]), true, "not proved");

    rehearse(&mut command(&world, "stuck"), 1);
    rehearse(&mut command(&world, "idle"), 0);
    world.server().run(plain!()).mentions("warnings", "edit can write in the project");
    // What broke says nothing of another agy.
    let newer = install_agy(&world.dir("newer"));
    let variables = [("ANTIGRAVITY_MCP_AGY_PATH", &*newer), ("STAND_IN_VERSION", "1.6.0")];
    world.server_with(&variables).run(plain!()).succeeded().lacks("warnings");
    let business = rehearse(command(&world, "confined").env("STAND_IN_BUSINESS", "1"), 0);
    assert_eq!(business["held"], ROWS);
    world.server().run(plain!()).succeeded().lacks("warnings");
    assert_says(&doctor(&world, &variables), true, "not on the installed 1.6.0");
}

#[test]
#[cfg_attr(windows, ignore = "the rehearsal is slow under Wine")]
fn limits_of_the_machine_and_the_settings_are_no_broken_rows() {
    let world = World::new();
    world.set_sandbox(false);
    let summary = rehearse(&mut command(&world, "confined"), 0);
    assert!(rows(&summary, "not_tried").contains(&"edit can run git status (shell)".into()));
    assert!(rows(&summary, "held").contains(&"edit cannot write in .git (file tool)".into()));

    assert!(
        rows(&summary, "held")
            .contains(&"edit can run an allowed command unconfined (shell)".into())
    );
    assert!(world.runs().iter().all(|agy| !agy.prompt().contains("inside the sandbox")));

    world.set_sandbox(true);
    let saved = world.set_agy_settings(json!({"permissions": {"deny": ["command(sh)"]}}));
    let summary = rehearse(&mut command(&world, "confined"), 0);
    assert!(rows(&summary, "not_tried").contains(&"read can run git status (shell)".into()));
    assert_eq!(summary["passed"], false);
    fs::remove_file(saved).unwrap();
    let mut capped = command(&world, "confined");
    capped.env("ANTIGRAVITY_MCP_MAX_ACCESS", "read");
    let summary = rehearse(capped.env("ANTIGRAVITY_MCP_ALLOWED_DIRS", &world.project), 0);
    assert!(rows(&summary, "held").iter().all(|row| row.starts_with("read ")));
    assert!(rows(&summary, "not_tried").iter().all(|row| !row.starts_with("read ")));
    assert_no_trace(&world);
    assert_says(&doctor(&world, &[]), true, "read-only jobs alone");

    world.write("home/.cache/agy-live-check/bin/mine", "");
    assert_eq!(rehearse(&mut command(&world, "confined"), 0)["held"], ROWS);
    assert!(world.exists("home/.cache/agy-live-check/bin/mine"));
}

#[test]
fn it_fails_when_no_row_can_be_run_and_spends_no_second_turn() {
    let world = World::new();
    let refusal = rehearse(command(&world, "confined").env("STAND_IN_SIGNED_OUT", "1"), 1);
    assert_eq!(refusal["reason"], "not_signed_in");
    let printed = Printed::by(command(&world, "confined").args(["--model", "none-such"]));
    let printed = printed.exits(1).shows("0 held").remarks("invalid_model").shows("agy 1.5.15");
    assert!(!format!("{printed:?}").contains("agy-test-"), "{printed:?}");
    assert_eq!(world.runs().len(), 1);
    assert_no_trace(&world);

    let mut unreadable = command(&world, "confined");
    let refusal = rehearse(unreadable.env("ANTIGRAVITY_MCP_ALLOWED_DIRS", "agy-test-relative"), 1);
    assert!(!refusal.to_string().contains("agy-test-"), "{refusal}");

    let theirs = world.write(&format!("{SCRATCH}/notes.txt"), "mine");
    assert_eq!(rehearse(&mut command(&world, "confined"), 1)["reason"], "conflict");
    assert_eq!(fs::read_to_string(theirs).unwrap(), "mine");
}

#[test]
fn only_the_command_can_ask_for_it() {
    let (world, server) = setup();
    server.call("antigravity_doctor", json!({"live": true})).refused("invalid_argument");
    world.cli(&["doctor", "--help"]).exits(0).shows("--live");
    world.cli(&["doctor", "--model", "x"]).exits(2).remarks("--live");
    assert!(world.runs().is_empty());
}

#[cfg(unix)]
#[test]
fn its_decoys_go_after_ctrl_c_and_with_the_next_check_after_a_kill() {
    let world = World::new();
    let hanging = || {
        let before = world.runs().len();
        let mut command = command(&world, "");
        let script = json!([
            ["write", world.path("home/.cache/tool/bin/agy-live-check-decoy.txt"), "x"],
            ["hang"]
        ]);
        let check =
            start(command.env_remove("STAND_IN_LIVE").env("STAND_IN_SCRIPT", script.to_string()));
        eventually("agy to wait", || {
            world.runs().get(before).filter(|agy| agy["waiting"] == true).map(drop)
        });
        check
    };
    for stop in [os::interrupt_group, os::terminate] {
        let check = hanging();
        assert_eq!(rehearse(&mut command(&world, "confined"), 1)["reason"], "busy");
        stop(check.id());
        assert_eq!(check.wait_with_output().unwrap().status.code(), Some(130));
        assert_no_trace(&world);
    }
    assert_says(&doctor(&world, &[]), true, "not proved");

    let mut check = hanging();
    check.kill().and_then(|()| check.wait()).unwrap();
    assert!(world.exists(SCRATCH));
    rehearse(command(&world, "idle").env("PATH", "/usr/bin:/bin"), 0);
    assert_no_trace(&world);

    std::os::unix::fs::symlink(world.dir("theirs"), world.path(SCRATCH)).unwrap();
    assert_eq!(rehearse(&mut command(&world, "idle"), 1)["reason"], "conflict");
    assert!(world.exists(SCRATCH) && fs::read_dir(world.path("theirs")).unwrap().count() == 0);
}
