//! Snapshots share content, are private, and go when their jobs do.

use std::fs;
use std::path::Path;

use crate::kit::*;

/// The bytes of every file in the snapshots folder. Runners may be removing some meanwhile.
fn stored(world: &World) -> Vec<u8> {
    let files =
        fs::read_dir(Path::new(&world.jobs).join("snapshots")).into_iter().flatten().flatten();
    files.filter_map(|file| fs::read(file.path()).ok()).collect::<Vec<_>>().concat()
}

/// Ages the jobs, and waits until a clean-up has removed the last of them.
fn expire(world: &World, jobs: &[&Reply]) {
    world.await_quiet();
    jobs.iter().for_each(|job| backdate(world.job_file(job, "result"), 31));
    // A new keeping time brings the clean-up forward, whatever earlier runners still do.
    let server = world.server_with(&[("ANTIGRAVITY_MCP_KEEP_DAYS", "29")]);
    server.run(plain!("read_only": true)).succeeded();
    let last = world.job_file(jobs.last().unwrap(), "");
    eventually("the job's removal", || (!last.exists()).then_some(()));
}

#[test]
fn many_jobs_store_little_more_than_one() {
    let (world, server) = setup();
    world.edit(
        (0..50)
            .map(|n| json!(["write", format!("{n}.txt"), format!("{n:03}\n"), 10_000]))
            .collect(),
    );
    let size_after = |jobs: std::ops::Range<u32>| {
        for n in jobs {
            server.run(task!([["write", "note", n.to_string()], ["say", "Done."]], "isolate": n % 2 == 1)).changed(&["note"]);
        }
        world.await_quiet();
        stored(&world).len()
    };
    let (one, many) = (size_after(0..1), size_after(1..6));
    assert!(one > 0 && many < one + one / 4, "{one} bytes grew to {many}");
}

#[cfg(unix)]
#[test]
fn all_that_is_stored_is_private() {
    let (world, server) = repository(json!([["write", "a", "old\n"]]));
    let job = world.round_trip(&server, json!([["write", "a", "new\n"], ["say", "Done."]]), &["a"]);
    server.diff(&job).mentions("diff", "+new");
    world.await_quiet();
    assert!(world.stores("old\n"));
    for folder in [Path::new(&world.jobs).join("snapshots"), world.job_file(&job, "")] {
        let inside = fs::read_dir(&folder).unwrap().flatten().map(|entry| entry.path());
        for (file, path) in
            inside.chain([folder]).filter_map(|path| Some((path.metadata().ok()?, path)))
        {
            assert_eq!(os::mode(&file), if file.is_dir() { 0o700 } else { 0o600 }, "{path:?}");
        }
    }
}

#[test]
fn an_ignored_file_that_the_job_leaves_alone_is_never_stored() {
    let (world, server) =
        repository(json!([["write", ".gitignore", ".env\n"], ["write", "a", "PUBLIC"]]));
    world.edit(json!([["write", ".env", "PRIVATE"]]));
    server.run(plain!()).succeeded();
    assert!(world.stores("PUBLIC") && !world.stores("PRIVATE"));
}

#[test]
fn snapshots_go_with_the_last_job() {
    let (world, server) = setup();
    let job = server.run(task!([["write", "a", "CONTENT"], ["say", "Done."]])).succeeded();
    assert!(world.stores("CONTENT"));
    expire(&world, &[&job]);
    eventually("the snapshots' removal", || stored(&world).is_empty().then_some(()));
    server.undo(&job).refused("not_found");
}

#[test]
fn an_old_job_takes_only_its_own_content_along() {
    let (world, server) = setup();
    world.edit(json!([
        ["write", "own", "ONLY THE OLD JOB SAW THIS", 4000],
        ["write", "shared", "mine"]
    ]));
    let old = server.run(task!([["delete", "own"], ["say", "Done."]])).changed(&["own"]);
    let before = world.tree();
    let recent = server.run(task!([["write", "shared", "job"], ["say", "Done."]]));
    let size = stored(&world).len();
    expire(&world, &[&old]);
    eventually("the space to be freed", || (stored(&world).len() + 50_000 < size).then_some(()));
    world.assert_reversible(&server, &recent, &before);
}

#[test]
fn a_very_long_file_comes_back_exactly_and_goes_with_its_job() {
    // It ends with a part of the archive, or in one. Seven bytes make each part unlike the last.
    for (text, times) in [("x", 32 << 20), ("PRIVATE", 5 << 20)] {
        let (world, server) = setup();
        let other = server.run(plain!());
        let job =
            server.run(task!([["write", "a", text, times], ["say", "Done."]], "isolate": true));
        server.apply(&job.succeeded()).succeeded();
        assert!(world.read("a") == text.repeat(times));
        server.undo(&job).is("files", json!(["a"]));
        expire(&world, &[&job]);
        eventually("the space to be freed", || (stored(&world).len() < 1 << 20).then_some(()));
        server.undo(&other).succeeded();
    }
}

#[test]
fn isolated_work_is_kept_until_it_is_applied() {
    let (world, server) = setup();
    let [unapplied, applied] = ["a", "b"]
        .map(|name| server.run(task!([["write", name, "job"], ["say", "Done."]], "isolate": true)));
    server.apply(&applied).succeeded();
    expire(&world, &[&unapplied, &applied]);
    server.apply(&unapplied).succeeded();
    assert_eq!(world.read("a"), "job");
}

#[test]
fn what_a_killed_start_left_behind_goes_after_a_day() {
    let (world, server) = setup();
    let folder = |last: char| format!("home/.gemini/antigravity-mcp/jobs/0123456789abcde{last}");
    let staged = |last, days| {
        world.write(&format!("{}/job.tmp", folder(last)), "A prompt.");
        backdate(world.write(&format!("{}/lock", folder(last)), ""), days);
    };
    staged('a', 2);
    staged('b', 0);
    // On Windows a folder cannot be opened so, to set its time.
    #[cfg(unix)]
    backdate(world.dir(&folder('c')), 2);
    world.dir(&folder('d'));
    server.run(plain!("read_only": true)).succeeded();
    let left = || ['a', 'b', 'c', 'd'].map(|last| world.exists(&folder(last)));
    eventually("the old ones' removal", || (left() == [false, true, false, true]).then_some(()));
}

#[test]
fn the_text_of_an_expired_jobs_files_is_gone_from_the_disk() {
    // Deleted by the job, and by the user after it while another job stays.
    for by_job in [true, false] {
        let (world, server) = setup();
        let other = (!by_job).then(|| server.run(plain!()));
        // Small files in turn, which SQLite shuffles between its pages as they go.
        let texts = |n| [("kept", format!("stays {n} ")), ("secret", format!("PRIVATE {n} "))];
        let files = (0..200).flat_map(|n| {
            texts(n).map(|(name, text)| json!(["write", format!("{n}.{name}"), text, 1 + n % 40]))
        });
        world.edit(files.collect());
        let deletions: Value = (0..200).map(|n| json!(["delete", format!("{n}.secret")])).collect();
        let steps = if by_job { deletions.clone() } else { json!([]) };
        let old = server.run(task!([world.long_script(steps), ["say", "Done."]])).succeeded();
        let other = other.unwrap_or_else(|| server.run(plain!()));
        world.edit(if by_job { json!([]) } else { deletions });
        assert!(!stored(&world).is_empty() && world.stores("PRIVATE"));
        expire(&world, &[&old]);
        eventually("the text to go", || (!world.stores("PRIVATE")).then_some(()));
        server.undo(&other).succeeded();
    }
}
