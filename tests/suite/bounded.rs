//! Large files and large jobs cost no more than they must, and never a small file its undo.

use crate::kit::*;

/// The step that makes a file this long, without writing it.
#[cfg(target_os = "linux")]
fn stretch(path: &str, bytes: u64) -> Value {
    json!(["run", "truncate", "-s", bytes.to_string(), path])
}

/// The same numbers in another order for each seed, a line each.
fn numbers(count: u64, seed: u64) -> String {
    (0..count).map(|n| format!("{}\n", n * seed % 10_007)).collect()
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_larger_than_all_our_memory_is_saved_and_restored() {
    let (world, _) = repository(json!([["write", "data", "small"]]));
    let capped = "ulimit -d 65536; exec \"$0\"";
    let server = world.connect(world.command_for("/bin/sh").args(["-c", capped, BINARY]));
    for isolate in [false, true] {
        let job =
            server.run(task!([stretch("data", 100 << 20), ["say", "Done."]], "isolate": isolate));
        assert!(job.succeeded().changed(&["data"]).change("data")["unsaved"].is_null());
        server.diff(&job).mentions("diff", "too large");
        for _ in 0..2 {
            server.apply(&job).succeeded();
            assert_eq!(std::fs::metadata(world.path("project/data")).unwrap().len(), 100 << 20);
            server.undo_all(&job).succeeded();
            assert_eq!(world.read("data"), "small");
        }
    }
}

#[test]
fn lines_that_cost_too_much_are_not_counted_and_the_diff_still_applies() {
    for count in [40_000, 600_000] {
        let (world, server) =
            repository(json!([["write", "data", numbers(count, 31)], ["write", "a", "old\n"]]));
        let steps = world
            .long_script(json!([["write", "data", numbers(count, 4999)], ["write", "a", "new\n"]]));
        let job =
            server.run(task!([steps, ["say", "Done."]])).succeeded().counts("a", "modified", 1, 1);
        assert!(job.change("data")["added"].is_null());
        let after = world.tree();
        world.write("job.patch", &world.cli(&["diff", job.id()]).exits(0).out);
        server.undo(&job).succeeded();
        world.git("apply ../job.patch");
        world.tree().assert_is(&after);
    }
}

#[test]
fn a_later_edit_of_a_large_regenerated_file_conflicts_without_a_merge() {
    let (world, server) = repository(json!([["write", "data", numbers(600_000, 31)]]));
    let steps = world.long_script(json!([["write", "data", numbers(600_000, 4999)]]));
    let job = server.run(task!([steps, ["say", "Done."]])).succeeded();
    world.edit(json!([["write", "data", numbers(600_000, 4999) + "mine\n"]]));
    // Without git, a merge that was tried would say so.
    world
        .server_without_git()
        .undo(&job)
        .refused("conflict")
        .mentions("message", "not merge cleanly");
}

#[test]
fn a_small_edit_of_a_long_file_is_counted() {
    let long = numbers(600_000, 31);
    let (world, server) = repository(json!([["write", "data", long]]));
    let steps =
        world.long_script(json!([["write", "data", long.replacen("\n31\n", "\nedited\n", 1)]]));
    server.run(task!([steps, ["say", "Done."]])).counts("data", "modified", 1, 1);
}

#[test]
fn a_cancel_ends_the_wait_for_the_archive() {
    let (world, server) = repository(json!([["write", "a", "old"]]));
    server.run(plain!()).succeeded();
    let _held = world.hold_archive();
    for isolate in [false, true] {
        let job =
            server.start(task!([["write", "a", "job"], ["say", "Done."]], "isolate": isolate));
        match isolate {
            true => _ = server.await_status(&job, "progress", "copying"),
            false => eventually("agy's start", || (world.runs().len() == 2).then_some(())),
        }
        server.cancel(&job).is("status", "cancelled").changed(&[]);
    }
}

#[test]
fn a_cancelled_job_with_much_to_save_lists_it_all_and_is_undone_whole() {
    let names: Vec<_> = (0..12).map(|n| format!("part{n}")).collect();
    let (world, server) =
        repository(names.iter().map(|name| json!(["write", name, "old"])).collect());
    let before = world.tree();
    let steps = names.iter().map(|name| json!(["write", name, name, 1 << 20])).collect();
    let job = server.start(task!([world.long_script(steps), ["hang"]]));
    world.await_agy(&job);
    server.cancel(&job).changed(&names.iter().map(String::as_str).collect::<Vec<_>>());
    world.assert_reversible(&server, &job, &before);
}

#[test]
fn the_later_pages_of_a_diff_need_no_second_look_at_the_archive() {
    let (world, server) = setup();
    let job = server.run(task!([["write", "long", "line\n", 10_000], ["say", "Done."]]));
    let next = server.diff(&job)["next_offset"].clone();
    let _held = world.hold_archive();
    server
        .call("antigravity_job_diff", json!({"job_id": job.id(), "offset": next}))
        .mentions("diff", "+line");
}

#[test]
fn thousands_of_files_in_one_folder_go_both_ways() {
    let count = if cfg!(windows) { 300 } else { 3000 };
    let fill = |text: &'static str| {
        (0..count).map(move |n| by_command(&format!("dir/{n}"), &format!("{text} {n}\n")))
    };
    let (world, server) = setup();
    world.edit(fill("old").map(|step| step[1].clone()).collect());
    let before = world.tree();
    let job = server.run(task!([world.long_script(fill("new").collect()), ["say", "Done."]]));
    assert_eq!(world.cli(&["diff", job.id()]).out.matches("\n+new ").count(), count);
    world.assert_reversible(&server, &job, &before);
}

#[cfg(target_os = "linux")]
#[test]
fn where_not_everything_fits_in_a_snapshot_small_files_are_saved_first() {
    let (world, server) = setup();
    world.edit(json!([["write", "src/main.c", "mine\n"], ["mkdir", "assets"]]));
    for n in 0..130 {
        let file = std::fs::File::create(world.path(&format!("project/assets/{n:03}"))).unwrap();
        file.set_len(16 << 20).unwrap();
    }
    let steps = json!([
        ["write", "src/main.c", "job\n"],
        ["write", "src/new.c", "job\n"],
        ["delete", "assets/126"],
        ["delete", "assets/127"],
        ["say", "Done."]
    ]);
    let job = server.run(task!(steps)).counts("src/main.c", "modified", 1, 1).counts(
        "src/new.c",
        "added",
        1,
        0,
    );
    // With `main.c`, 127 of the large files make up the 2 GiB.
    assert_eq!(
        ["assets/126", "assets/127"].map(|path| job.change(path)["unsaved"] == true),
        [false, true]
    );
    server.undo_paths(&job, &["src"]).succeeded();
    assert_eq!(world.read("src/main.c"), "mine\n");
}
