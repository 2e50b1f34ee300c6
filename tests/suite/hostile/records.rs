//! Our own files, spoilt: a job's records, the queue's tickets and the cached probes.

use std::fs;
use std::path::{Path, PathBuf};

use crate::kit::*;

fn files_in(folder: impl AsRef<Path>) -> Vec<(PathBuf, Vec<u8>)> {
    let paths = fs::read_dir(folder).unwrap().flatten().map(|entry| entry.path());
    let mut paths: Vec<_> = paths.filter(|path| path.is_file()).collect();
    paths.sort();
    paths.into_iter().map(|path| (path.clone(), fs::read(path).unwrap())).collect()
}

fn spoil(dice: &mut Dice, path: &Path, sound: &[u8]) {
    let spoilt = dice.spoil(sound);
    println!("{path:?}: {:.1000}", String::from_utf8_lossy(&spoilt));
    fs::write(path, spoilt).unwrap();
}

#[track_caller]
fn assert_both_are_shown(server: &Server, damaged: &Reply, sound: &Reply) {
    assert_eq!(server.jobs(json!({})).len(), 2);
    let both =
        server.call("antigravity_job_result", json!({"job_ids": [damaged.id(), sound.id()]}));
    assert_eq!(column(&both["jobs"], "job_id"), [damaged.id(), sound.id()], "{}", *both);
    assert_eq!(both["jobs"][1]["answer"], "Done.");
}

#[test]
fn a_spoilt_record_hides_no_job() {
    let ((world, server), mut dice) = (setup(), Dice(10));
    let damaged = server.run(task!([["write", "a", "x"], ["say", "字", 40]])).succeeded();
    let sound = server.run(plain!()).succeeded();
    world.await_quiet();
    for name in ["job", "result", "journal"] {
        let path = world.job_file(&damaged, name);
        let bytes = fs::read(&path).unwrap();
        for _ in 0..80 {
            spoil(&mut dice, &path, &bytes);
            assert_both_are_shown(&server, &damaged, &sound);
            server.status(&damaged).is("job_id", damaged.id());
            server.diff(&damaged);
        }
        fs::write(path, bytes).unwrap();
    }
}

#[test]
fn an_answer_that_is_no_text_hides_no_other_job() {
    let (world, server) = setup();
    let [damaged, sound] = [(); 2].map(|()| server.run(plain!()).succeeded());
    let path = world.job_file(&damaged, "result");
    let bytes = fs::read(&path).unwrap();
    fs::write(path, [bytes.strip_suffix(b"Done.").unwrap(), b"\xffone."].concat()).unwrap();
    assert_both_are_shown(&server, &damaged, &sound);
}

#[test]
fn a_dead_job_is_never_recovered_as_a_success_whatever_it_left() {
    let ((world, server), mut dice) = (setup(), Dice(11));
    let sound = server.run(plain!()).succeeded();
    let dead = server.start(task!([["say", "Half."], ["hang"]], "read_only": true));
    world.await_agy(&dead);
    let output = world.job_file(&dead, "output.jsonl");
    eventually("the answer", || {
        fs::read_to_string(&output).ok().filter(|kept| kept.contains("Half."))
    });
    world.kill_runner(&dead);
    server.result(&dead).failed("interrupted");
    for name in ["job", "journal", "output.jsonl"] {
        let path = world.job_file(&dead, name);
        let bytes = fs::read(&path).unwrap();
        for _ in 0..12 {
            let _ = fs::remove_file(world.job_file(&dead, "result"));
            spoil(&mut dice, &path, &bytes);
            server.result(&dead).is("status", "failed").is("job_id", dead.id());
            assert_both_are_shown(&server, &dead, &sound);
        }
        fs::write(path, bytes).unwrap();
    }
}

#[test]
fn a_spoilt_ticket_holds_up_no_job() {
    let ((world, server), mut dice) = (setup(), Dice(12));
    let old = server.start(task!([world.gate(), ["say", "Done."]]));
    server.await_status(&old, "conversation_id", "-");
    let path = Path::new(&world.jobs).join("queue").join(old.id());
    let ticket = fs::read(&path).unwrap();
    let last = ticket.split_inclusive(|&byte| byte == b'\n').next_back().unwrap();
    world.open_gate();
    server.result(&old).succeeded();
    world.await_quiet();
    for _ in 0..40 {
        spoil(&mut dice, &path, last);
        server.run(plain!()).answered("Done.");
    }
}

#[test]
fn a_spoilt_cache_stops_no_job() {
    let ((world, server), mut dice) = (setup(), Dice(13));
    let execute = |server: &Server| {
        let steps = json!([["command", "make"], ["say", "Done."]]);
        let task = json!({"project_path": world.project, "task": script(steps), "allow_commands": ["make"]});
        server.call("antigravity_execute", task).succeeded()
    };
    execute(&server);
    world.await_quiet();
    let caches = files_in(Path::new(&world.jobs).join("cache"));
    assert!(caches.len() >= 3, "{caches:?}");
    for (path, bytes) in caches {
        for _ in 0..6 {
            spoil(&mut dice, &path, &bytes);
            execute(&world.server());
        }
        fs::write(path, bytes).unwrap();
    }
}

#[test]
fn a_result_that_is_altered_or_cut_short_is_no_success() {
    let (world, server) = setup();
    let failed = server.run(task!([["fail", "It broke."]])).failed("agy_error");
    let path = world.job_file(&failed, "result");
    fs::write(&path, fs::read_to_string(&path).unwrap().replace("failure", "failurd")).unwrap();
    server.result(&failed).failed("interrupted").mentions("message", "damaged");
    let cut = server.run(plain!()).succeeded();
    let path = world.job_file(&cut, "result");
    fs::write(&path, fs::read(&path).unwrap().strip_suffix(b"ne.").unwrap()).unwrap();
    server.result(&cut).failed("interrupted").mentions("message", "damaged");
}

#[test]
fn a_ticket_that_names_another_job_holds_up_nothing() {
    let (world, server) = setup();
    let [named, holder] = [(); 2].map(|()| server.run(plain!()).succeeded());
    let ticket = json!({"job": named.id(), "opener": named.id(), "place": 0, "slots": 8,
        "running": true, "dirs": [world.project]});
    fs::write(Path::new(&world.jobs).join("queue").join(holder.id()), ticket.to_string()).unwrap();
    server.run(plain!()).succeeded();
}
