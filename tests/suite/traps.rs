//! Repositories in which snapshots taken through git would lose data. Trees are compared byte for
//! byte, `.git` included.

use std::fs;
use std::time::Duration;

use crate::kit::*;

/// A job that overwrites each of these files, and whose undo and apply are exact.
#[track_caller]
fn overwrite(world: &World, server: &Server, paths: &[&str]) -> Reply {
    let writes = paths.iter().map(|path| json!(["write", path, "the job's\n"]));
    world.round_trip(server, writes.chain([json!(["say", "Done."])]).collect(), paths)
}

fn project() -> (World, Server) {
    repository(json!([
        ["write", "a", "committed\n"],
        ["write", "in/b", "b\n"],
        ["write", "out/c", "c\n"]
    ]))
}

#[test]
fn line_endings_ident_and_encodings_are_not_converted() {
    let (world, server) = repository(json!([
        [
            "write",
            ".gitattributes",
            "*.crlf eol=crlf\n*.id ident\n*.wide working-tree-encoding=UTF-16LE\n"
        ],
        ["write", "clean", "a\nb\n"],
        ["write", "dirty", "a\n"],
        ["write", "a.crlf", "a\nb\r\n"],
        ["write", "a.id", "$Id: mine $\n"],
        ["write", "a.wide", "a\0\n\0"],
    ]));
    world.git("config core.autocrlf true");
    world.edit(json!([
        ["write", "dirty", "a\r\nb\n"],
        ["write", "untracked", "a\n"],
        ["write", "ends", "a\n"]
    ]));
    overwrite(&world, &server, &["clean", "dirty", "untracked", "a.crlf", "a.id", "a.wide"]);
    let job =
        world.round_trip(&server, json!([["write", "ends", "a\r\n"], ["say", "Done."]]), &["ends"]);
    job.counts("ends", "modified", 1, 1);
}

#[test]
fn filters_neither_lose_content_nor_run() {
    let (world, server) = project();
    let filters = "[filter \"lossy\"]\nclean = echo pointer\n\
                   [filter \"store\"]\nclean = cat >.git/lfs\nsmudge = cat >.git/lfs\n";
    world.edit(json!([
        ["write", ".git/config", world.read(".git/config") + filters],
        ["write", ".gitattributes", "a filter=lossy\nb filter=store\n"],
        ["write", "a", "precious\n"],
        ["write", "in/b", "precious\n"],
    ]));
    overwrite(&world, &server, &["a", "in/b"]);
}

#[test]
fn a_file_that_the_job_stops_ignoring_is_not_added_and_so_not_deleted() {
    let (world, server) = repository(json!([["write", ".gitignore", ".env\ndata/\n"]]));
    world.edit(json!([["write", ".env", "KEY=1"], ["write", "data/rows", "x"]]));
    overwrite(&world, &server, &[".gitignore"]);
}

#[test]
fn a_file_that_the_job_starts_ignoring_is_not_deleted_and_still_tracked() {
    let (world, server) = project();
    world.edit(json!([["write", "kept.txt", "x"], ["write", "edited.txt", "x"]]));
    let steps = json!([
        ["write", ".gitignore", "*.txt\n"],
        ["quietly", ["write", "edited.txt", "y"]],
        ["say", "Done."]
    ]);
    world.round_trip(&server, steps, &[".gitignore", "edited.txt"]);
}

#[test]
fn an_edit_that_keeps_size_and_time_is_seen() {
    let (world, server) = repository(json!([["write", "a", "1"], ["write", "b", "1"]]));
    let forge = |text: &str| json!([["quietly", ["forge", "a", text]], ["say", "Done."]]);
    world.edit(json!([["forge", "a", "2"]]));
    world.round_trip(&server, forge("3"), &["a"]);

    // Only files older than two seconds are recognised without being read.
    let age = || fs::metadata(world.path("project/a")).ok()?.modified().ok()?.elapsed().ok();
    eventually("the files to age", || age().filter(|age| *age > Duration::from_millis(2200)));
    world.round_trip(&server, forge("4"), &["a"]);
    world.edit(json!([["forge", "b", "2"]]));
    overwrite(&world, &server, &["b"]);
}

#[test]
fn files_that_git_is_told_not_to_look_at_are_seen() {
    let (world, server) = project();
    world.git("update-index --assume-unchanged a");
    world.git("update-index --skip-worktree in/b");
    world.edit(json!([["write", "a", "local\n"], ["write", "in/b", "local\n"]]));
    overwrite(&world, &server, &["a", "in/b"]);
}

#[test]
fn undo_needs_no_object_that_git_may_prune() {
    let (world, server) = project();
    let (before, blob) = (world.tree(), world.git("rev-parse HEAD:a"));
    let job = server.run(task!([
        ["write", "a", "job\n"],
        git_step("commit -a --amend -m Other"),
        git_step("reflog expire --expire=now --all"),
        git_step("gc --prune=now"),
        ["say", "Done."]
    ]));
    job.succeeded().changed(&["a"]).mentions("warnings", "HEAD");
    assert!(!world.try_git(&format!("cat-file -e {blob}")).status.success());
    world.assert_reversible(&server, &job, &before.with(".git", &world.tree()));
}

#[test]
fn submodules_and_nested_repositories_are_walked_under_their_own_rules() {
    let (world, server) = project();
    world.edit(json!([["write", "module/a", "x"], ["write", "nested/.gitignore", "*.log\n"]]));
    world.commit_in("module");
    world.git("submodule add ./module module");
    world.git("submodule absorbgitdirs");
    world.commit_in("nested");
    world.git("init unborn");
    overwrite(&world, &server, &["module/a", "nested/a", "unborn/a"]);
    server
        .run(task!([["quietly", ["write", "nested/run.log", "x"]], ["say", "Done."]]))
        .changed(&[]);
}

#[test]
fn a_sparse_checkout_is_tracked_outside_its_cone() {
    for index in ["--no-sparse-index", "--sparse-index"] {
        let (world, server) = project();
        world.git(&format!("sparse-checkout set --cone {index} in"));
        world.edit(json!([["write", "in/staged", "x"]]));
        world.git("add in/staged");
        overwrite(&world, &server, &["in/b", "out/c", "out/new"]);
    }
}

#[test]
fn a_split_index_gains_no_file() {
    let (world, server) = project();
    world.git("config core.splitIndex true");
    world.git("config splitIndex.maxPercentChange 0");
    world.git("update-index --split-index");
    overwrite(&world, &server, &["a", "new"]);
}

#[test]
fn where_git_cannot_say_what_is_ignored_a_built_in_list_does() {
    let check = |world: &World, server: &Server| {
        let cwd = world.dir("project/part");
        world.edit(json!([["write", "part/a", "mine"], ["write", "part/node_modules/x", "x"]]));
        let before = world.tree();
        let job = server.run(task!([["write", "a", "job"], ["quietly", ["write", "target/x", "x"]], ["say", "Done."]], "cwd": cwd));
        job.succeeded().changed(&["a"]);
        world.assert_reversible(server, &job, &before.with("part/target", &world.tree()));
    };
    let (world, server) = repository(json!([["write", ".gitignore", "part/\n"]]));
    check(&world, &server);
    let (world, server) = setup();
    check(&world, &server);
    let (world, _) = project();
    check(&world, &world.server_without_git());
}

#[cfg(unix)]
#[test]
fn unreadable_and_special_files_stop_nothing_and_are_never_deleted() {
    let (world, _) = project();
    let server = world.connect(os::obey_permissions(&mut world.command()));
    let before = world.tree();
    assert!(world.command_for("mkfifo").arg("pipe").status().unwrap().success());
    let mode_of = |path: &str| format!("{:o}", os::mode(&fs::metadata(world.path(path)).unwrap()));
    let reopen = json!([
        ["chmod", "in/b", mode_of("project/in/b")],
        ["chmod", "out", mode_of("project/out")]
    ]);
    world.edit(json!([["chmod", "in/b", "0"], ["chmod", "out", "0"]]));
    let job =
        server.run(task!([["write", "a", "job"], ["say", "Done."]])).succeeded().changed(&["a"]);
    server.undo_all(&job).succeeded();
    world.edit(reopen);
    world.edit(json!([["delete", "pipe"]]));
    world.tree().assert_is(&before);
}

#[cfg(unix)]
#[test]
fn modes_that_git_does_not_keep_are_restored() {
    let (world, server) = project();
    world.git("config core.fileMode false");
    world.edit(json!([["chmod", "in/b", "600"], ["chmod", "in", "710"]]));
    world.round_trip(
        &server,
        json!([["chmod", "a", "755"], ["delete", "in"], ["say", "Done."]]),
        &["a", "in/b"],
    );
}

#[test]
fn empty_folders_are_restored_and_removed() {
    let (world, server) = project();
    world.edit(json!([["mkdir", "empty/inner"], ["mkdir", "filled"]]));
    let steps = json!([
        ["delete", "empty"],
        ["mkdir", "made"],
        ["write", "filled/a", "x"],
        ["say", "Done."]
    ]);
    world.round_trip(&server, steps, &["filled/a"]);
}

#[test]
fn no_monitor_or_hook_runs() {
    let (world, server) = project();
    let program = "#!/bin/sh\necho $0 >>\"$HOME/ran\"\n";
    for hook in ["monitor", "post-index-change", "post-checkout", "reference-transaction"] {
        let path = format!(".git/hooks/{hook}");
        world.edit(json!([["write", path, program]]));
    }
    // Git has a `chmod` on every system.
    world.git("-c alias.chmod=!chmod chmod -R +x .git/hooks");
    world.git("config core.fsmonitor .git/hooks/monitor");
    overwrite(&world, &server, &["a"]);
    server.run(plain!("isolate": true)).succeeded();
    assert!(!world.exists("home/ran"), "{}", world.read("../home/ran"));
    world.git("status");
    assert!(world.exists("home/ran"), "the trap was not set");
}

#[test]
fn attributes_and_diff_drivers_do_not_bend_line_counts() {
    let (world, server) = project();
    let drivers =
        "[diff]\nexternal = echo\n[diff \"odd\"]\ntextconv = echo\n[color]\nui = always\n";
    world.write("home/.gitconfig", drivers);
    world.write("home/.config/git/attributes", "* -diff\n");
    world.edit(json!([["write", ".gitattributes", "a -diff\nb diff=odd\n"]]));
    let job = overwrite(&world, &server, &["a", "in/b"]);
    job.counts("a", "modified", 1, 1).counts("in/b", "modified", 1, 1);
    server.diff(&job).mentions("diff", "-committed\n+the job's\n");
}

#[test]
fn inherited_git_variables_reach_neither_our_git_nor_the_job() {
    let (world, _) = project();
    world.write("other/file", "x");
    world.commit_in("../other");
    world.write("other/.git/info/exclude", "a\n");
    let (other, index) = (world.path("other/.git"), world.path("other/.git/index"));
    let theirs = Tree::of(&other);
    let server = world.server_with(&[("GIT_DIR", &other), ("GIT_INDEX_FILE", &index)]);
    let job = world.round_trip(&server, json!([["delete", "a"], ["say", "Done."]]), &["a"]);
    assert!(world.agy(&job)["env"]["GIT_DIR"].is_null());
    Tree::of(&other).assert_is(&theirs);
}

#[test]
fn an_unborn_branch_is_no_obstacle() {
    let (world, server) = setup();
    world.git("init");
    overwrite(&world, &server, &["a"]).lacks("warnings");
}

#[test]
fn a_merge_in_progress_stays_in_progress() {
    let (world, server) = project();
    for words in ["switch -c side", "switch main"] {
        world.git(words);
        world.edit(json!([["write", "a", words]]));
        world.commit_in(".");
    }
    world.try_git("merge side");
    assert!(world.read("a").contains("<<<<<<<"));
    overwrite(&world, &server, &["a"]);
}

#[test]
fn a_linked_worktree_leaves_its_repository_alone() {
    let (world, server) = project();
    world.git("worktree add linked");
    let before = world.tree();
    for isolate in [true, false] {
        let job = server.run(task!([["write", "a", "job"], ["say", "Done."]], "cwd": world.path("project/linked"), "isolate": isolate));
        server.apply(&job.succeeded().changed(&["a"])).succeeded();
        assert_eq!(world.read("linked/a"), "job");
        server.undo(&job).succeeded();
        world.tree().assert_is(&before);
    }
}
