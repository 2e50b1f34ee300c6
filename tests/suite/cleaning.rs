//! The `clean` command, and the disk in use.

use std::fs;

use crate::kit::*;

fn clean(world: &World, flags: &[&str]) -> Value {
    world.cli(&[&["clean", "--json"], flags].concat()).exits(0).json()
}

fn age(world: &World, job: &Reply, days: u64) {
    world.await_quiet();
    backdate(world.job_file(job, "result"), days);
}

/// The clean-up by the first job's runner would race with the test's own.
fn cleaned_just_now() -> (World, Server) {
    let (world, server) = setup();
    world.write("home/.gemini/antigravity-mcp/jobs/cache/cleaned", "30");
    (world, server)
}

#[test]
fn it_removes_expired_jobs_or_all_of_an_age_and_says_what_it_freed() {
    let (world, server) = cleaned_just_now();
    let expired = server.in_place(&[("a", "1")]);
    let older = server.run(task!([["write", "b", "PRIVATE", 100_000], ["say", "Done."]]));
    world.edit(json!([["delete", "b"]]));
    let new = server.in_place(&[("c", "3")]);
    age(&world, &expired, 31);
    age(&world, &older, 8);
    world.cli(&["clean"]).exits(0).shows("MB: 1 job and 0 idle copies").shows("2 newer jobs");
    let cleaned = clean(&world, &["--older-than", "7"]);
    assert!(cleaned["removed_jobs"] == 1 && cleaned["newer_jobs"] == 1, "{cleaned}");
    assert!(cleaned["freed_bytes"].as_u64() > Some(700_000), "{cleaned}");
    assert!(!world.stores("PRIVATE"));
    assert_eq!(server.jobs(json!({})), [new.id()]);
    server.undo(&new).succeeded().is("files", json!(["c"]));
}

#[test]
fn it_keeps_what_is_still_wanted_and_says_why() {
    let (world, server) = cleaned_just_now();
    let [unapplied, discarded] = ["a", "b"].map(|name| server.isolated(&[(name, "job")]));
    let [unsaved, unreadable] = [(); 2].map(|()| server.in_place(&[]));
    server.discard(&discarded).succeeded();
    fs::create_dir(world.job_file(&unsaved, "unsaved")).unwrap();
    fs::write(world.job_file(&unreadable, "keep-days"), "for ever").unwrap();
    age(&world, &discarded, 1);
    let running = server.start(task!([world.gate(), ["say", "Done."]], "isolate": true));
    world.await_agy(&running);
    let cleaned = clean(&world, &["--older-than", "0"]);
    let kept = &cleaned["kept_jobs"];
    assert_eq!(
        column(kept, "job_id"),
        [&unapplied, &unsaved, &unreadable, &running].map(Reply::id)
    );
    assert_eq!(column(kept, "reason"), ["unapplied", "unsaved", "error", "unfinished"]);
    server.status(&discarded).refused("not_found");
    world.cli(&["clean", "--older-than", "0"]).exits(0).shows("`agy-mcp-server discard`");
    world.open_gate();
    server.result(&running).succeeded();
    server.apply(&unapplied).succeeded().is("files", json!(["a"]));
}

#[test]
fn isolated_work_that_was_undone_stays_until_it_expires() {
    let (world, server) = cleaned_just_now();
    let job = server.isolated(&[("a", "job")]);
    server.apply(&job).succeeded();
    server.undo(&job).succeeded();
    age(&world, &job, 8);
    assert_eq!(
        column(&clean(&world, &["--older-than", "7"])["kept_jobs"], "reason"),
        ["unapplied"]
    );
    age(&world, &job, 31);
    assert_eq!(clean(&world, &[])["removed_jobs"], 1);
}

#[test]
fn it_removes_idle_copies_but_not_one_in_use_and_the_doctor_counts_them() {
    let (world, server) = cleaned_just_now();
    world.edit(json!([["write", "large", "x", 3_000_000]]));
    let running = server.start(task!([world.gate(), ["say", "Done."]], "isolate": true));
    world.await_agy(&running);
    let done = server.isolated(&[("a", "job")]);
    let doctor = server.call("antigravity_doctor", json!({}));
    doctor.passes("disk").mentions("checks", "agy-mcp-work take 6.");
    let cleaned = clean(&world, &[]);
    assert!(cleaned["removed_copies"] == 1 && cleaned["removed_jobs"] == 0, "{cleaned}");
    assert!(cleaned["freed_bytes"].as_u64() >= Some(3_000_000), "{cleaned}");
    assert_eq!(strings(&cleaned["kept_copies"]).len(), 1);
    world.open_gate();
    server.result(&running).succeeded().changed(&[]);
    server.apply(&done).succeeded().is("files", json!(["a"]));
}

#[test]
fn a_copy_whose_save_failed_stays_with_its_job() {
    let (world, server) = cleaned_just_now();
    let job = server
        .start(task!([["write", "a", "job"], world.gate(), ["say", "Done."]], "isolate": true));
    world.await_agy(&job);
    let (snapshots, away) = (format!("{}/snapshots", world.jobs), world.path("away"));
    fs::rename(&snapshots, &away).unwrap();
    fs::write(&snapshots, "in the way").unwrap();
    world.open_gate();
    server.result(&job).failed("incomplete");
    fs::remove_file(&snapshots).unwrap();
    fs::rename(&away, &snapshots).unwrap();
    age(&world, &job, 31);
    let cleaned = clean(&world, &["--older-than", "0"]);
    assert_eq!(column(&cleaned["kept_jobs"], "reason"), ["copy"]);
    assert_eq!(cleaned["removed_copies"], 0);
    server.diff(&job).mentions("diff", "+job");
    server.discard(&job).is("discarded", json!([job.id()]));
    age(&world, &job, 31);
    assert_eq!(clean(&world, &[])["removed_jobs"], 1);
}

#[test]
fn it_leaves_jobs_outside_the_allowed_folders_alone() {
    let (world, server) = cleaned_just_now();
    let other = world.dir("other");
    let (hidden, shown) = (server.run(plain!()), server.run(plain!("cwd": other)));
    [&hidden, &shown].iter().for_each(|job| age(&world, job, 31));
    let mut confined = world.command();
    confined.env("ANTIGRAVITY_MCP_ALLOWED_DIRS", &other).arg("clean");
    Printed::by(&mut confined).exits(0).shows("1 job and");
    assert_eq!(server.jobs(json!({})), [hidden.id()]);
}

#[test]
fn it_is_no_tool_and_takes_only_a_number_of_days() {
    let (world, server) = setup();
    let call = json!({"name": "antigravity_clean", "arguments": {}});
    assert!(server.request("tools/call", call)["error"].is_object());
    for days in ["-1", "soon", ""] {
        world.cli(&["clean", "--older-than", days]).exits(2).remarks("--older-than");
    }
    world.cli(&["clean"]).prints("freed  0.0 MB: 0 jobs and 0 idle copies\n");
}

#[test]
fn an_expired_question_does_not_stand_in_the_way_of_all_turns() {
    let (world, server) = setup();
    let first = server.isolated(&[("one", "1\n")]);
    let question = server.next_turn(&first, &[]);
    server.apply(&first).succeeded();
    let last = server.next_turn(&first, &[("two", "2\n")]);
    server.undo(&first).succeeded();
    world.await_quiet();
    world.cli(&["clean", "--older-than", "0"]).exits(0);
    assert!(!world.job_file(&question, "job").exists());
    server.on(&last, "diff", json!({"all_turns": true})).mentions("diff", "+2");
}

#[test]
fn a_conversation_whose_isolated_jobs_are_gone_asks_for_its_project() {
    let (world, server) = setup();
    let job = server.isolated(&[]);
    world.await_quiet();
    world.cli(&["clean", "--older-than", "0"]).exits(0);
    let refusal = server.resume(plain!("conversation_id": job.conversation()));
    refusal.refused("invalid_argument").mentions("message", "ran in a private copy");
}

#[test]
fn a_crashed_job_with_unapplied_work_is_named_at_once() {
    let (world, server) = setup();
    let job = server.start(task!([["write", "one", "1"], ["hang"]], "isolate": true));
    let agy = world.await_agy(&job);
    let file = std::path::Path::new(agy["cwd"].as_str().unwrap()).join("one");
    eventually("the file", || file.exists().then_some(()));
    world.kill_runner(&job);
    world.cli(&["clean", "--older-than", "0"]).exits(0).shows(job.id());
}
