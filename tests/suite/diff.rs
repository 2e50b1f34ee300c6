//! `antigravity_job_diff`: a paged unified diff that git accepts.

use crate::kit::*;

fn page(server: &Server, job: &Reply, mut options: Value) -> Reply {
    options["job_id"] = job.id().into();
    server.call("antigravity_job_diff", options)
}

/// Undoes the job, and redoes it with `git apply` and all pages of its diff.
fn redo_with_git(world: &World, server: &Server, job: &Reply) {
    let (mut diff, mut next) = (String::new(), Some(0));
    while let Some(offset) = next {
        let page = page(server, job, json!({"offset": offset}));
        diff += page.text("diff");
        next = page["next_offset"].as_u64();
        assert_ne!(next, Some(offset), "an empty page");
    }
    server.undo_all(job).succeeded();
    world.write("job.patch", &diff);
    world.git("apply ../job.patch");
}

#[test]
fn git_applies_it_whatever_the_text() {
    let (world, server) = repository(json!([
        ["write", "a b.txt", lines_with(&[])],
        ["write", "crlf", "a\r\nb\r\n"],
        ["write", "open", "a"],
        ["write", "gone", "-- a\n"],
        ["write", "was-empty", ""],
        ["write", "emptied", "a\n"],
        ["write", "empty gone", ""],
        ["write", "swap", "a\n"],
    ]));
    let job = server.run(task!([
        ["write", "a b.txt", lines_with(&[(0, "++ b/x"), (19, "diff --git a/x b/x")])],
        ["write", "crlf", "a\r\nc\n"],
        ["write", "open", "a\nb"],
        ["delete", "gone"],
        ["write", "was-empty", "a\n"],
        ["write", "emptied", ""],
        ["delete", "empty gone"],
        ["write", "新/é.txt", "你好"],
        ["write", "new empty", ""],
        ["delete", "swap"],
        ["write", "swap/inner", "b\n"],
        ["say", "Done."]
    ]));
    let after = world.tree();
    redo_with_git(&world, &server, &job.succeeded());
    world.tree().assert_is(&after);
}

#[cfg(unix)]
#[test]
fn git_applies_modes_links_and_odd_names() {
    let (world, server) = repository(json!([
        ["write", "tool", "x\n"],
        ["chmod", "tool", "644"],
        ["symlink", "link", "tool"],
        ["write", "to-link", "x\n"],
    ]));
    let job = server.run(task!([
        ["chmod", "tool", "755"],
        ["delete", "link"],
        ["symlink", "link", "other"],
        ["delete", "to-link"],
        ["symlink", "to-link", "tool"],
        ["write", "new\nline\t\"\\", "x\n"],
        ["say", "Done."]
    ]));
    let after = world.tree().without("tool");
    redo_with_git(&world, &server, &job.succeeded());
    // The rest of a mode depends on the umask.
    assert!(matches!(world.tree().0[&b"tool"[..]], Node::File { mode, .. } if mode & 0o100 != 0));
    world.tree().without("tool").assert_is(&after);
}

#[test]
fn pages_join_to_a_diff_that_applies() {
    let (world, server) = repository(json!([["write", "long", "旧的一行\n", 3000]]));
    let job = server.run(task!([["write", "long", "新的\"一行\"😀\n", 3000], ["say", "Done."]]));
    assert!(server.diff(&job)["next_offset"].is_u64());
    let after = world.tree();
    redo_with_git(&world, &server, &job);
    world.tree().assert_is(&after);
}

#[test]
fn other_files_are_named_and_the_rest_still_applies() {
    let (world, server) = repository(json!([]));
    let job = server.run(task!([
        ["write", "image", "DUMPED\0"],
        ["write", "latin", b"DUMPED \xe9\n"],
        ["write", "b", "x\n"],
        ["say", "Done."]
    ]));
    let diff =
        server.diff(&job).mentions("diff", "# image changed").mentions("diff", "# latin changed");
    assert!(!diff.text("diff").contains("DUMPED"));
    let text_only = world.tree().without("image").without("latin");
    redo_with_git(&world, &server, &job);
    world.tree().assert_is(&text_only);
}

#[test]
fn a_path_narrows_it_to_a_file_or_folder() {
    let (_world, server) = setup();
    let job = server.run(task!([
        ["write", "src/a", "first\n"],
        ["write", "src/b", "second\n"],
        ["write", "src2", "third\n"],
        ["say", "Done."]
    ]));
    for (path, expected) in [("src/a", [true, false, false]), ("src", [true, true, false])] {
        let diff = page(&server, &job, json!({"path": path}));
        assert_eq!(
            ["+first", "+second", "+third"].map(|line| diff.text("diff").contains(line)),
            expected
        );
    }
}

#[test]
fn later_edits_and_undo_leave_it_as_it_was() {
    let (world, server) = setup();
    let job = server.run(task!([["write", "a", "job\n"], ["say", "Done."]]));
    let diff = server.diff(&job).mentions("diff", "+job");
    server.undo(&job).succeeded();
    world.edit(json!([["write", "a", "mine\n"]]));
    world.server().diff(&job).is("diff", diff.text("diff"));
}

#[test]
fn a_copy_of_an_ignored_file_stays_hidden_when_it_is_edited_renamed_or_deleted() {
    for isolate in [true, false] {
        let (world, server) = repository(json!([["write", ".gitignore", ".env\n"]]));
        world.edit(json!([["write", ".env", "KEY=SECRET\n"]]));
        let steps = json!([by_command("bak", "KEY=SECRET\n"), ["say", "Done."]]);
        let first = server.run(task!(steps, "isolate": isolate)).succeeded();
        let edit = by_command("bak", "KEY=SECRET\nMORE=1\n");
        for step in [edit, json!(["rename", "bak", "old"]), json!(["delete", "old"])] {
            let turn = server.resume(task!([step, ["say", "Done."]], "job_id": first.id()));
            let diff = server.diff(&turn).mentions("diff", "not shown");
            assert!(!diff.text("diff").contains("SECRET"), "{}", *diff);
            if turn["changes"]["total_files"] == 2 {
                server.apply(&turn).succeeded();
            }
        }
    }
}
