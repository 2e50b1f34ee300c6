//! Copies are kept and used again, within bounds, and by one job at a time.

use super::*;

fn own(slot: &Path, name: &str) -> PathBuf {
    slot.join(".own").join(name)
}

#[test]
fn a_copy_is_taken_for_a_job_and_idle_by_the_time_of_its_result() {
    let (world, server) = project(json!([]));
    let copy = Visit::new(&world, &server);
    assert_eq!(slots(&world), [copy.slot()]);
    assert!(copy.dir.ends_with("project"));
    let owner = fs::read_to_string(own(copy.slot(), "taken")).unwrap();
    assert!(owner.contains(copy.job.id()), "{owner}");
    copy.end().succeeded();
    assert!(own(copy.slot(), "idle").exists() && !own(copy.slot(), "taken").exists());
    #[cfg(unix)]
    assert_eq!(os::mode(&fs::metadata(world.path(WORK)).unwrap()), 0o700);
}

#[cfg(unix)]
#[test]
fn only_what_differs_is_written_again() {
    let same = ["src/main.rs", "node_modules/pad/index.js", ".env", "dist/where"];
    let (world, server) = project(writing(&same, "x"));
    world.edit(json!([["write", "dist/where", world.project]]));
    await_trust(&world);
    let first = Visit::new(&world, &server);
    let before = same.map(|name| identity(first.path(name)));
    first.edit(json!([["write", "a", "the job's"]]));
    let second = first.next_after(|_| world.edit(json!([["write", "b", "mine"]])));
    assert_eq!(same.map(|name| identity(second.path(name))), before);
    assert_eq!([second.read("a"), second.read("b")], ["mine\n", "mine"]);
}

#[test]
fn three_at_once_have_a_copy_each_and_leave_them_to_the_next_three() {
    let (world, server) = project(json!([]));
    let round = || {
        let names = ["one", "two", "three"];
        let jobs = names.map(|name| {
            let steps = json!([["write", name, "x"], world.gate(), ["say", "Done."]]);
            server.start(task!(steps, "isolate": true))
        });
        let mut dirs = jobs.each_ref().map(|job| world.await_agy(job)["cwd"].to_string());
        world.open_gate();
        for (job, name) in jobs.iter().zip(names) {
            server.result(job).succeeded().changed(&[name]);
        }
        fs::remove_file(world.path("gate")).unwrap();
        dirs.sort();
        dirs
    };
    let dirs = round();
    assert_eq!(slots(&world).len(), 3);
    assert_eq!(round(), dirs);
}

#[test]
#[cfg_attr(windows, ignore = "slow under Wine")]
fn at_most_four_idle_copies_are_kept_and_a_busy_one_is_left_alone() {
    let (world, server) = project(json!([]));
    let busy = Visit::new(&world, &server);
    let jobs =
        [(); 6].map(|()| server.start(task!([world.gate(), ["say", "Done."]], "isolate": true)));
    jobs.iter().for_each(|job| drop(world.await_agy(job)));
    assert_eq!(slots(&world).len(), 7);
    world.open_gate();
    jobs.iter().for_each(|job| drop(server.result(job).succeeded()));
    eventually("the surplus to go", || (slots(&world).len() == 5).then_some(()));
    busy.assert_mirrors_project();
    busy.end().succeeded().changed(&[]);
    eventually("the surplus to go", || (slots(&world).len() == 4).then_some(()));
}

#[test]
#[cfg_attr(windows, ignore = "slow under Wine")]
fn a_copy_idle_for_three_days_goes_after_any_projects_job() {
    let (world, server) = project(json!([]));
    let [old, recent] = [(); 2].map(|()| Visit::new(&world, &server));
    for (copy, days) in [(&recent, 2), (&old, 4)] {
        copy.end().succeeded();
        backdate(own(copy.slot(), "idle"), days);
    }
    server.run(plain!("isolate": true, "cwd": world.dir("other"))).succeeded();
    eventually("the old copy to go", || {
        (!old.slot().exists() && slots(&world).len() == 2).then_some(())
    });
    assert!(recent.has("a"));
}

#[test]
#[cfg_attr(windows, ignore = "slow under Wine")]
fn a_project_of_the_same_name_gets_another_copy() {
    let (world, server) = project(json!([]));
    let first = Visit::new(&world, &server);
    first.end().succeeded();
    let other = Visit::with(&world, &server, json!({"cwd": world.dir("elsewhere/project")}));
    assert_ne!(other.slot(), first.slot());
    assert!(!other.has("a"));
}

#[test]
#[cfg_attr(windows, ignore = "slow under Wine")]
fn a_server_with_another_jobs_folder_takes_no_busy_copy() {
    let (world, server) = project(json!([]));
    let other = world.server_with(&[("ANTIGRAVITY_MCP_JOBS_DIR", &world.dir("other-jobs"))]);
    let busy = Visit::new(&world, &server);
    busy.edit(json!([["write", "b", "the job's"]]));
    let job = other.run(plain!("isolate": true)).succeeded().changed(&[]);
    assert_ne!(world.agy(&job)["cwd"], busy.root());
    busy.end().succeeded().changed(&["b"]);
}

#[test]
fn the_copy_of_a_killed_runner_is_kept_until_its_work_is_saved_and_no_longer() {
    let (world, server) = project(json!([]));
    let killed = Visit::new(&world, &server);
    killed.edit(json!([["write", "half", "done"]]));
    world.kill_runner(&killed.job);
    Visit::new(&world, &server).assert_mirrors_project();
    server.result(&killed.job).failed("interrupted").changed(&["half"]);
    eventually("the copy to go", || (!killed.has("half")).then_some(()));
    server.apply(&killed.job).succeeded();
    assert_eq!(world.read("half"), "done");
}

#[cfg(unix)]
#[test]
fn a_copy_whose_save_failed_goes_to_no_other_job() {
    let (world, server) = project(json!([]));
    let cramped = world.server_with_room_for(2000);
    let failed = Visit::new(&world, &cramped);
    let mut dice = Dice(1);
    let noise: Vec<_> = (0..3 << 20).map(|_| dice.below(256) as u8).collect();
    fs::write(failed.path("large"), &noise).unwrap();
    let report = failed.end().to_string();
    assert!(report.contains(failed.root()), "{report}");
    assert_ne!(Visit::new(&world, &server).dir, failed.dir);
    assert!(fs::read(failed.path("large")).unwrap() == noise);
}

#[cfg(unix)]
#[test]
fn a_job_cancelled_in_mid_sync_leaves_its_copy_to_the_next() {
    let (world, server) = project(json!([]));
    let stalling = stalling(&world);
    let job = start_stalled(&world, &stalling);
    stalling.cancel(&job).is("status", "cancelled");
    assert!(world.runs().is_empty());
    let half_made = slots(&world);
    let copy = Visit::new(&world, &server);
    assert_eq!([copy.slot()], half_made[..]);
    copy.assert_mirrors_project();
    assert_eq!(copy.git("status --porcelain"), "");
}

#[cfg(unix)]
#[test]
fn a_diff_and_other_jobs_are_answered_while_a_copy_is_being_made() {
    let (world, server) = project(json!([]));
    let earlier = server.run(task!([["write", "b", "new\n"], ["say", "Done."]])).succeeded();
    let stalling = stalling(&world);
    let job = start_stalled(&world, &stalling);
    server.diff(&earlier).mentions("diff", "+new");
    server.run(plain!("isolate": true)).succeeded();
    server.status(&job).unfinished().mentions("progress", "copying");
    world.open_gate();
    server.result(&job).succeeded().changed(&[]);
}

#[cfg(unix)]
#[test]
fn files_are_copied_without_the_archives_lock() {
    let names = bulk();
    let (world, server) = project(writing(&names, "mine"));
    let copy = Visit::new(&world, &server);
    copy.end().succeeded();
    // A sync that ends before the test has looked shows nothing, and is followed by another.
    eventually("the lock to be free in mid-sync", || {
        copy.edit(writing(&names, "left"));
        let job = server.start(plain!("isolate": true));
        let any = |text| names.iter().any(|name| copy.holds(name, text));
        eventually("the sync to begin", || any("mine").then_some(()));
        let archive = world.hold_archive();
        let is_under_way = any("left");
        drop(archive);
        server.result(&job).succeeded();
        is_under_way.then_some(())
    });
}
