//! Which jobs expire: never one that is merely not understood, and none before its own term.

use std::fs;
use std::path::Path;

use crate::kit::*;

const KEEP_DAYS: &str = "ANTIGRAVITY_MCP_KEEP_DAYS";

fn writing(name: &str, isolate: bool) -> Value {
    task!([["write", name, "job"], ["say", "Done."]], "isolate": isolate)
}

fn age(world: &World, jobs: &[&Reply], days: u64) {
    world.await_quiet();
    jobs.iter().for_each(|job| backdate(world.job_file(job, "result"), days));
}

/// Runs a job with this setting, which must be a new one, and returns it once its clean-up has gone
/// through all jobs. Old answers of probes are the last thing that it removes.
fn clean_up(world: &World, days: &str) -> Reply {
    let last = world.write("home/.gemini/antigravity-mcp/jobs/cache/models-old", "");
    backdate(&last, 2);
    let job = world.server_with(&[(KEEP_DAYS, days)]).run(plain!("read_only": true)).succeeded();
    eventually("the clean-up", || (!Path::new(&last).exists()).then_some(()));
    job
}

fn is_kept(world: &World, job: &Reply) -> bool {
    world.job_file(job, "result").exists()
}

/// The checksum of format 1, which may never change.
fn checksum(line: &[u8]) -> u64 {
    let (words, rest) = line.as_chunks::<8>();
    let words = words.iter().map(|word| u64::from_le_bytes(*word));
    words.chain(rest.iter().map(|&byte| byte.into())).fold(line.len() as u64, |state, word| {
        let product = u128::from(state ^ word) * 0x9e37_79b9_7f4a_7c15;
        product as u64 ^ (product >> 64) as u64
    })
}

/// Writes a record as another version might, with a field set or, for null, left out. Returns what
/// was there.
fn rewrite(path: &Path, field: &str, value: Value) -> String {
    let sound = fs::read_to_string(path).unwrap();
    let [header, _, body] = sound.splitn(3, '\n').collect::<Vec<_>>()[..] else {
        panic!("{sound}")
    };
    let mut header: Value = serde_json::from_str(header).unwrap();
    header[field] = value;
    header.as_object_mut().unwrap().retain(|_, value| !value.is_null());
    let line = format!("{header}\n");
    fs::write(path, format!("{line}{:016x}\n{body}", checksum(line.as_bytes()))).unwrap();
    sound
}

#[test]
fn a_record_of_another_version_is_left_alone_and_says_so() {
    let (world, server) = setup();
    let forms = [
        ("job", "limit_seconds", Value::Null, true),
        ("job", "access", json!("review"), false),
        ("job", "format", json!(2), false),
        ("job", "format", json!("1.1"), false),
        ("result", "failure", json!({"reason": "out_of_ink", "message": "No ink."}), false),
        ("result", "answer_bytes", Value::Null, false),
        ("result", "format", json!(2), false),
    ];
    let mut altered = Vec::new();
    for (n, (file, field, value, isolate)) in forms.into_iter().enumerate() {
        let job = server.run(writing(&n.to_string(), isolate)).succeeded();
        let path = world.job_file(&job, file);
        let sound = rewrite(&path, field, value);
        server
            .status(&job)
            .mentions(if file == "job" { "warnings" } else { "message" }, "left alone");
        server.diff(&job).refused("not_allowed").mentions("message", "this version");
        altered.push((job, path, sound));
    }
    let ordinary = server.run(plain!()).succeeded();
    age(&world, &altered.iter().map(|(job, ..)| job).chain([&ordinary]).collect::<Vec<_>>(), 99);
    clean_up(&world, "29");
    assert!(!is_kept(&world, &ordinary));
    for (job, path, sound) in &altered {
        fs::write(path, sound).unwrap();
        server.diff(job).mentions("diff", "+job");
    }
    server.apply(&altered[0].0).succeeded();
    assert_eq!(world.read("0"), "job");
}

#[test]
fn a_field_that_a_later_version_adds_is_passed_over() {
    let (world, server) = setup();
    let job = server.run(writing("a", false)).succeeded();
    for file in ["job", "result"] {
        rewrite(&world.job_file(&job, file), "added_later", json!([1]));
    }
    server.result(&job).answered("Done.").is("warnings", job["warnings"].clone());
    server.undo(&job).succeeded().is("total_files", 1);
}

#[test]
fn a_job_with_a_file_that_cannot_be_read_is_left_alone() {
    let (world, server) = setup();
    let names = ["job", "result", "journal", "keep-days"];
    let jobs = names.map(|name| server.run(writing(name, false)).succeeded());
    age(&world, &jobs.each_ref(), 99);
    // Permissions would not stop root; a folder in the file's place does.
    for (job, name) in jobs.iter().zip(names) {
        backdate(world.job_file(job, "lock"), 99);
        fs::rename(world.job_file(job, name), world.job_file(job, "aside")).unwrap();
        fs::create_dir(world.job_file(job, name)).unwrap();
    }
    // On Windows a folder cannot be opened so, to set its time.
    #[cfg(unix)]
    backdate(world.job_file(&jobs[1], "result"), 99);
    server.status(&jobs[1]).failed("not_allowed").mentions("message", "left alone");
    clean_up(&world, "29");
    for (job, name) in jobs.iter().zip(names) {
        fs::remove_dir(world.job_file(job, name)).unwrap();
        fs::rename(world.job_file(job, "aside"), world.job_file(job, name)).unwrap();
        server.undo(job).succeeded().is("total_files", 1);
    }
}

#[test]
fn a_dead_job_is_not_recovered_while_its_journal_cannot_be_read() {
    let (world, server) = setup();
    let job = server.start(task!([["write", "a", "job"], ["hang"]], "isolate": true));
    world.await_agy(&job);
    world.kill_runner(&job);
    let [journal, aside] = ["journal", "aside"].map(|name| world.job_file(&job, name));
    fs::rename(&journal, &aside).unwrap();
    fs::create_dir(&journal).unwrap();
    server.status(&job).failed("not_allowed").mentions("message", "left alone");
    fs::remove_dir(&journal).unwrap();
    fs::rename(&aside, &journal).unwrap();
    server.status(&job).failed("interrupted").changed(&["a"]);
}

#[test]
fn a_damaged_job_expires_with_its_snapshots() {
    let (world, server) = setup();
    let jobs = ["a", "b", "c"].map(|name| server.run(writing(name, false)).succeeded());
    fs::write(world.job_file(&jobs[0], "job"), b"\0\0").unwrap();
    fs::write(world.job_file(&jobs[1], "result"), b"{").unwrap();
    fs::remove_file(world.job_file(&jobs[2], "job")).unwrap();
    age(&world, &jobs.each_ref(), 31);
    clean_up(&world, "29");
    assert!(!jobs.iter().any(|job| is_kept(&world, job)));
    let stored = fs::read_dir(Path::new(&world.jobs).join("snapshots")).unwrap().flatten();
    assert_eq!(stored.map(|file| file.metadata().unwrap().len()).sum::<u64>(), 0);
}

#[test]
fn a_damaged_job_takes_no_work_along() {
    let (world, server) = setup();
    let [unapplied, unplaced, shelved] =
        ["a", "b", "c"].map(|name| server.run(writing(name, true)).succeeded());
    server.apply(&shelved).succeeded();
    fs::create_dir(world.job_file(&shelved, "unsaved")).unwrap();
    fs::write(world.job_file(&shelved, "unsaved/big"), "work").unwrap();
    fs::write(world.job_file(&unplaced, "journal"), "").unwrap();
    let jobs = [&unapplied, &unplaced, &shelved];
    let sound = jobs.map(|job| fs::read(world.job_file(job, "job")).unwrap());
    jobs.iter().for_each(|job| fs::write(world.job_file(job, "job"), b"\0\0").unwrap());
    age(&world, &jobs, 31);
    clean_up(&world, "29");
    assert!(world.job_file(&shelved, "unsaved/big").exists());
    for (job, sound) in jobs.iter().zip(sound) {
        fs::write(world.job_file(job, "job"), sound).unwrap();
        server.apply(job).succeeded();
    }
    assert_eq!(["a", "b"].map(|name| world.read(name)), ["job"; 2]);
}

#[test]
fn a_job_keeps_the_term_it_was_made_with() {
    let world = World::new();
    let [long, short, shortened] = ["365", "2", "365"].map(|days| clean_up(&world, days));
    fs::write(world.job_file(&shortened, "keep-days"), "7\n").unwrap();
    age(&world, &[&long, &shortened], 364);
    age(&world, &[&short], 3);
    clean_up(&world, "");
    assert_eq!([&long, &short, &shortened].map(|job| is_kept(&world, job)), [true, false, false]);
    age(&world, &[&long], 366);
    clean_up(&world, "999");
    assert!(!is_kept(&world, &long));
}

#[test]
fn a_term_is_read_as_editors_save_it_and_one_that_is_no_number_keeps_its_job() {
    let world = World::new();
    let terms: [&[u8]; 4] =
        [b"\xef\xbb\xbf7\r\n", b"\xef\xbb\xbf365", b"\xff\xfe9\09\0", b"a year"];
    let mut settings = 1..;
    let jobs = terms.map(|term| {
        let job = clean_up(&world, &settings.next().unwrap().to_string());
        fs::write(world.job_file(&job, "keep-days"), term).unwrap();
        job
    });
    age(&world, &jobs.each_ref(), 31);
    clean_up(&world, "29");
    assert_eq!(jobs.map(|job| is_kept(&world, &job)), [false, true, true, true]);
}

#[test]
fn a_job_without_a_term_gets_the_longest_that_the_folder_has_seen() {
    let (world, server) = setup();
    let [younger, older] = [(); 2].map(|()| server.run(plain!()).succeeded());
    clean_up(&world, "29");
    // All that an earlier version leaves of its setting.
    world.write("home/.gemini/antigravity-mcp/jobs/cache/cleaned", "365");
    for (job, days) in [(&younger, 364), (&older, 366)] {
        fs::remove_file(world.job_file(job, "keep-days")).unwrap();
        age(&world, &[job], days);
    }
    for days in ["1", "2"] {
        clean_up(&world, days);
        assert_eq!([&younger, &older].map(|job| is_kept(&world, job)), [true, false]);
    }
}

#[test]
fn undo_renews_the_term() {
    let (world, server) = setup();
    let [undone, other] = ["a", "b"].map(|name| server.run(writing(name, false)).succeeded());
    age(&world, &[&undone, &other], 31);
    server.undo(&undone).succeeded().lacks("warnings");
    clean_up(&world, "29");
    assert!(!is_kept(&world, &other));
    server.apply(&undone).succeeded();
    assert_eq!(world.read("a"), "job");
}

#[test]
fn apply_and_undo_renew_the_earlier_turns_that_they_move() {
    let (world, server) = setup();
    let first = server.run(writing("a", true)).succeeded();
    let second =
        server.resume(task!([["write", "b", "job"], ["say", "Done."]], "job_id": first.id()));
    age(&world, &[&first, &second], 31);
    server.apply(&second).succeeded().is("total_files", 2);
    clean_up(&world, "29");
    age(&world, &[&first, &second], 31);
    server.undo(&second).succeeded().is("total_files", 2);
    clean_up(&world, "28");
    server.apply(&second).succeeded().is("total_files", 2);
}
