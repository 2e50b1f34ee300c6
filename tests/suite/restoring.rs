//! Undo and apply go by the files as they are now, and whatever was saved can be restored.

use std::fs;

use crate::kit::*;

/// A finished job that edited `a` and added `b`.
fn edited(isolate: bool) -> (World, Server, Reply) {
    let (world, server) = repository(json!([["write", "a", lines_with(&[])]]));
    let steps = json!([
        ["write", "a", lines_with(&[(2, "job")])],
        ["write", "b", "1\n2\n"],
        ["say", "Done."]
    ]);
    let job = server.run(task!(steps, "isolate": isolate)).succeeded();
    (world, server, job)
}

fn crlf(text: &str) -> String {
    text.replace('\n', "\r\n")
}

#[test]
fn an_undo_on_another_branch_does_not_use_it_up() {
    let (world, server, job) = edited(false);
    world.git("switch -c feat");
    world.commit_in(".");
    world.git("switch main");
    server.undo(&job).succeeded().is("total_files", 0);
    for back in ["switch feat", "checkout ."] {
        world.git(back);
        server.undo(&job).succeeded().is("files", json!(["a", "b"]));
    }
}

#[test]
fn an_applied_job_is_applied_again_on_another_branch_wholly_or_not_at_all() {
    let (world, server, job) = edited(true);
    server.apply(&job).succeeded();
    world.git("stash -u");
    world.edit(json!([["write", "a", lines_with(&[(2, "theirs")])]]));
    server.apply(&job).refused("conflict");
    assert!(!world.exists("project/b"));
    world.edit(json!([["write", "a", lines_with(&[(17, "theirs")])]]));
    server.apply(&job).succeeded().is("merged", json!(["a"]));
    assert_eq!(world.read("a"), lines_with(&[(2, "job"), (17, "theirs")]));
}

#[test]
fn a_diff_that_was_applied_by_hand_can_be_undone_but_not_a_twins_work() {
    let (world, server, job) = edited(true);
    let before = world.tree();
    world.write("job.patch", server.diff(&job).text("diff"));
    world.git("apply ../job.patch");
    server.undo(&job).succeeded().is("files", json!(["a", "b"]));
    world.tree().assert_is(&before);

    let [kept, rejected] = [(); 2]
        .map(|()| server.run(task!([["write", "c", "x"], ["say", "Done."]], "isolate": true)));
    server.apply(&kept).succeeded();
    server.undo(&rejected).succeeded().is("total_files", 0);
}

#[test]
fn nor_is_a_part_of_it_that_the_user_wrote_too() {
    let (world, server) = repository(json!([["write", "a", lines_with(&[])]]));
    let (whole, part) = (lines_with(&[(3, "both"), (17, "job")]), lines_with(&[(3, "both")]));
    let job = server.run(task!([["write", "a", whole], ["say", "Done."]], "isolate": true));
    world.edit(json!([["write", "a", part]]));
    server.undo(&job).succeeded().is("total_files", 0);
    assert_eq!(world.read("a"), part);
}

#[test]
fn a_file_that_was_moved_from_an_unsaved_place_and_then_edited_stays() {
    let (world, server) = repository(json!([["write", "a", "x"]]));
    world.edit(json!([["write", "rows", "x", 17 << 20]]));
    let steps = json!([
        ["rename", "rows", "more"],
        ["quietly", ["write", "more", "x", 18 << 20]],
        ["say", "Done."]
    ]);
    server
        .undo_all(&server.run(task!(steps)))
        .succeeded()
        .mentions("warnings", "only copies: more");
    assert!(world.exists("project/more"));
    // A saved file that was renamed and edited is no such case.
    let steps = json!([["rename", "a", "b"], ["write", "b", "edited"], ["say", "Done."]]);
    server.undo_all(&server.run(task!(steps))).is("files", json!(["a", "b"]));
}

#[cfg(unix)]
#[test]
fn each_moved_and_edited_file_is_judged_by_where_it_came_from() {
    let (world, server) = repository(json!([["write", "a", "x"], ["write", "b", "y"]]));
    let outside = world.write("outside", "PRIVATE");
    // So that the job begins at a later tick of the disk's clock.
    server.run(plain!("read_only": true)).succeeded();
    let edit = |name| by_command(name, "edited");
    let steps = json!([
        ["rename", "a", "core"],
        edit("core"),
        by_command("a", "shim"),
        ["rename", outside, "taken"],
        by_command("taken", "PRIVATE, edited"),
        ["delete", "b"],
        ["say", "Done."]
    ]);
    let job = server.run(task!(steps)).changed(&["a", "b", "core", "taken"]);
    assert!(!server.diff(&job).mentions("diff", "+edited").to_string().contains("PRIVATE"));
    server.undo_all(&job).is("files", json!(["a", "b", "core"]));
}

#[test]
fn an_unattributed_change_that_is_gone_blocks_nothing() {
    let (world, server) = setup();
    let job =
        server.run(task!([["write", "a", "x"], by_command("scratch", "x"), ["say", "Done."]]));
    server.undo(&job).refused("conflict");
    world.edit(json!([["delete", "scratch"]]));
    server.undo(&job).succeeded().is("files", json!(["a"]));
}

#[test]
fn line_endings_that_git_has_converted_are_no_conflict() {
    let (world, server, job) = edited(false);
    for words in ["stash -u", "stash pop"] {
        world.git(&format!("-c core.autocrlf=true {words}"));
    }
    assert_eq!(world.read("b"), "1\r\n2\r\n");
    server.apply(&job).succeeded().is("total_files", 0);
    server.undo(&job).succeeded().is("files", json!(["a", "b"]));
    assert_eq!((world.read("a"), world.exists("project/b")), (crlf(&lines_with(&[])), false));
}

#[test]
fn converted_endings_merge_with_a_later_edit_and_are_kept() {
    let (world, server, job) = edited(true);
    world.edit(json!([["write", "a", crlf(&lines_with(&[(17, "mine")]))]]));
    server.apply(&job).succeeded().is("merged", json!(["a"]));
    assert_eq!(world.read("a"), crlf(&lines_with(&[(2, "job"), (17, "mine")])));
    world.edit(json!([["write", "a", crlf(&lines_with(&[(2, "mine")]))]]));
    server.undo(&job).refused("conflict");
}

#[test]
fn in_a_binary_file_they_are_content() {
    let (world, server) = setup();
    let job = server.run(task!([["write", "a", "\0\n"], ["say", "Done."]]));
    world.edit(json!([["write", "a", "\0\r\n"]]));
    server.undo(&job).refused("conflict");
}

#[cfg(unix)]
#[test]
fn files_in_read_only_folders_are_restored_and_the_folders_stay_so() {
    let world = World::new();
    let server = world.connect(os::obey_permissions(&mut world.command()));
    world.edit(json!([
        ["write", "top", "old"],
        ["write", "locked/a", "old"],
        ["chmod", "locked", "555"],
        ["chmod", ".", "555"]
    ]));
    let steps = json!([["write", "top", "job"], ["write", "locked/a", "job"], ["say", "Done."]]);
    world.round_trip(&server, steps, &["locked/a", "top"]);
    assert_eq!(os::mode(&fs::metadata(&world.project).unwrap()), 0o555);
}

#[cfg(unix)]
#[test]
fn a_restored_file_keeps_its_owner_and_a_lost_hard_link_is_named() {
    use std::os::unix::fs::{MetadataExt, chown};
    let (world, server) =
        repository(json!([["write", "dir/a", "old"], ["write", "dir/gone", "old"]]));
    let path = |name: &str| world.path(&format!("project/{name}"));
    // Only root can give a file away. For anyone else, the owner is theirs throughout.
    for name in ["dir", "dir/a", "dir/gone"] {
        let _ = chown(path(name), Some(1234), Some(5678));
    }
    let owner = |name| fs::metadata(path(name)).map(|file| (file.uid(), file.gid())).unwrap();
    let theirs = owner("dir/a");
    fs::hard_link(path("dir/a"), world.path("twin")).unwrap();
    let job =
        server.run(task!([["write", "dir/a", "job"], ["delete", "dir/gone"], ["say", "Done."]]));
    server.undo_all(&job).succeeded().mentions("warnings", "dir/a (hard links)");
    assert_eq!([owner("dir/a"), owner("dir/gone")], [theirs; 2]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_restored_file_keeps_its_extended_attributes() {
    use std::ffi::{CString, c_char};
    unsafe extern "C" {
        fn setxattr(
            path: *const c_char,
            name: *const c_char,
            value: *const u8,
            size: usize,
            flags: i32,
        ) -> i32;
        fn getxattr(path: *const c_char, name: *const c_char, value: *mut u8, size: usize)
        -> isize;
    }
    let (world, server, job) = edited(false);
    let (path, name) = (CString::new(world.path("project/a")).unwrap(), c"user.colour");
    // SAFETY: the names are C strings, and the sizes those of the buffers.
    let (set, get) = (
        || unsafe { setxattr(path.as_ptr(), name.as_ptr(), b"red".as_ptr(), 3, 0) },
        |value: &mut [u8; 3]| unsafe {
            getxattr(path.as_ptr(), name.as_ptr(), value.as_mut_ptr(), 3)
        },
    );
    // A disk without attributes has none to lose.
    let (expected, mut found) = (if set() == 0 { *b"red" } else { [0; 3] }, [0; 3]);
    server.undo(&job).succeeded().lacks("warnings");
    get(&mut found);
    assert_eq!(found, expected);
}

#[cfg(unix)]
#[test]
fn a_disk_too_full_for_the_closing_snapshot_still_gives_a_list_and_an_undo() {
    let (world, _) = repository(json!([
        ["write", "a", "old\n"],
        ["write", "b", "old\n"],
        ["write", "c", "old\n"]
    ]));
    let before = world.tree();
    let steps = ["a", "b", "c"].map(|name| json!(["write", name, name, 3 << 20]));
    let job = world.server_with_room_for(8192).run(task!([
        steps[0],
        steps[1],
        steps[2],
        ["say", "Done."]
    ]));
    assert_eq!(job.succeeded().changed(&["a", "b", "c"]).change("c")["unsaved"], true);
    world.assert_reversible(&world.server(), &job, &before);
}

#[test]
fn changes_that_could_not_be_recorded_at_all_are_recorded_when_asked_for() {
    for isolate in [false, true] {
        let (world, server) = repository(json!([["write", "a", "old\n"]]));
        let commit = git_step("commit -q --allow-empty -m empty");
        let job = server.start(
            task!([["write", "a", "job\n"], commit, world.gate(), ["say", "Done."]], "isolate": isolate),
        );
        let dir = world.await_agy(&job)["cwd"].as_str().unwrap().to_owned();
        let (snapshots, away) = (format!("{}/snapshots", world.jobs), world.path("away"));
        fs::rename(&snapshots, &away).unwrap();
        fs::write(&snapshots, "in the way").unwrap();
        world.open_gate();
        server.result(&job).lacks("changes");
        fs::remove_file(&snapshots).unwrap();
        fs::rename(&away, &snapshots).unwrap();
        server.diff(&job).mentions("diff", "+job").mentions("warnings", "HEAD moved");
        assert_eq!(fs::exists(&dir).unwrap(), !isolate);
        server.apply(&job).succeeded().mentions("warnings", "HEAD moved");
        assert_eq!(world.read("a"), "job\n");
        let before = world.tree().without("a");
        server.undo_all(&job).succeeded();
        assert_eq!(world.read("a"), "old\n");
        world.tree().without("a").assert_is(&before);
    }
}

#[test]
fn a_runner_that_dies_between_recording_and_its_result_loses_nothing() {
    let (world, server) =
        repository(json!([["write", ".gitignore", ".env\n*.log\n"], ["write", "a", "old"]]));
    world.edit(json!([["write", ".env", "old"], ["write", "run.log", "old"]]));
    let before = world.tree();
    let job = server.run(task!([
        ["write", ".env", "job"],
        ["write", "a", "job"],
        ["delete", "run.log"],
        ["say", "Done."]
    ]));
    world.await_quiet();
    fs::remove_file(world.job_file(&job, "result")).unwrap();
    world.edit(json!([["write", "later", "mine"]]));
    let again = server.result(&job).failed("interrupted").is("changes", job["changes"].clone());
    let expected = before.with("later", &world.tree());
    world.assert_reversible(&server, &again.mentions("warnings", "run.log"), &expected);
}

#[cfg(unix)]
#[test]
fn a_file_that_grew_past_all_limits_is_restored_and_what_it_held_is_kept() {
    const SIZE: u64 = 300 << 20;
    for touched_since in [false, true] {
        let (world, server) = repository(json!([["write", "data", "small"]]));
        let before = world.tree();
        let grow = json!(["run", "dd", "if=/dev/null", "of=data", "bs=1", format!("seek={SIZE}")]);
        let job = server.run(task!([grow, ["say", "Done."]])).changed(&["data"]);
        let undone = if touched_since {
            backdate(world.path("project/data"), 1);
            server.undo_all(&job).refused("conflict").mentions("message", "paths");
            server.undo_paths(&job, &["data"])
        } else {
            server.undo_all(&job)
        };
        world.tree().assert_is(&before);
        let said = undone.succeeded()["warnings"][0].as_str().unwrap().to_owned();
        let folder = said.split(' ').find(|word| word.contains("replaced-")).unwrap();
        assert_eq!(fs::metadata(format!("{folder}/data")).unwrap().len(), SIZE);
    }
}
