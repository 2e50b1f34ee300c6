//! `isolate`: the job works in a private copy, and the project waits for apply.

use std::fs;
use std::path::{Path, PathBuf};

use crate::kit::*;

const WORK: &str = "home/agy-mcp-work";

fn project() -> (World, Server) {
    repository(json!([
        ["write", "a", lines_with(&[])],
        ["write", ".gitignore", "node_modules\n.env\ndist/\n"]
    ]))
}

fn writing(path: &str, text: &str) -> Value {
    task!([["write", path, text], ["say", "Done."]], "isolate": true)
}

/// A follow-up that leaves `isolate` to be inherited.
fn follow(server: &Server, job: &Reply, path: &str, text: &str) -> Reply {
    server.resume(task!([["write", path, text], ["say", "Done."]], "job_id": job.id())).succeeded()
}

fn copy_of(world: &World, job: &Reply) -> PathBuf {
    world.agy(job)["cwd"].as_str().unwrap().into()
}

/// Starts an isolated job that waits at the gate, and returns it with its copy.
fn held(world: &World, server: &Server) -> (Reply, PathBuf) {
    let job = server.start(task!([world.gate(), ["say", "Done."]], "isolate": true));
    world.await_agy(&job);
    let copy = copy_of(world, &job);
    (job, copy)
}

/// Removes the copies, none of which may be held by a job still.
fn remove_idle_copies(world: &World) {
    for slot in fs::read_dir(world.path(WORK)).into_iter().flatten().flatten() {
        assert!(slot.path().join(".own/idle").exists() && !slot.path().join(".own/taken").exists());
    }
    world.cli(&["clean"]).exits(0);
    assert!(!world.exists(WORK));
}

#[test]
fn the_copy_is_private_holds_uncommitted_work_and_is_explained_to_agy() {
    let (world, server) = project();
    world.edit(json!([["write", "a", "dirty"], ["write", "untracked/b", "x"], ["mkdir", "empty"]]));
    let (job, copy) = held(&world, &server);
    assert!(copy.starts_with(world.path(WORK)), "{copy:?}");
    Tree::of(&copy).without(".git").assert_is(&world.tree().without(".git"));
    #[cfg(unix)]
    assert_eq!(os::mode(&fs::metadata(world.path(WORK)).unwrap()), 0o700);
    let agy = world.agy(&job);
    let (_, note) = agy.prompt().split_once("</script>").unwrap();
    assert!(
        note.lines().any(|line| line.contains("copy") && line.contains(&world.project)),
        "{note}"
    );
    world.open_gate();
    server.result(&job).succeeded().changed(&[]);
    remove_idle_copies(&world);
}

#[test]
fn the_result_outlives_the_copy_and_reaches_the_project_only_by_apply() {
    let (world, server) = project();
    let before = world.tree();
    let job = server
        .run(task!([["delete", "a"], ["write", "b", "new\n"], ["say", "Done."]], "isolate": true));
    job.succeeded().changed(&["a", "b"]).counts("a", "deleted", 0, 20);
    assert!(job.change("a")["unattributed"].is_null());
    remove_idle_copies(&world);
    let server = world.server();
    server.diff(&job).mentions("diff", "+new");
    server.undo(&job).succeeded().is("total_files", 0);
    world.tree().assert_is(&before);
    server.apply(&job).succeeded().is("files", json!(["a", "b"]));
    assert_eq!((world.exists("project/a"), &*world.read("b")), (false, "new\n"));
    server.undo(&job).succeeded();
    world.tree().assert_is(&before);
}

#[test]
fn ignored_paths_are_really_copied_and_need_no_warning() {
    let (world, server) = project();
    world.edit(json!([
        ["write", "node_modules/pad/index.js", "mine"],
        ["write", ".env", "x"],
        ["write", "dist/out", "x"]
    ]));
    let before = world.tree();
    let (job, copy) = held(&world, &server);
    let dependency = copy.join("node_modules/pad/index.js");
    assert_eq!(fs::read_to_string(&dependency).unwrap(), "mine");
    assert!(copy.join(".env").exists() && copy.join("dist/out").exists());
    fs::write(dependency, "reinstalled").unwrap();
    world.open_gate();
    server.result(&job).changed(&[]).lacks("warnings");
    server.apply(&job).succeeded();
    world.tree().assert_is(&before);
}

#[test]
fn what_the_job_does_with_git_stays_in_the_copy() {
    let (world, server) = project();
    let before = world.tree();
    let job = server.run(task!([
        git_step("cat-file -e HEAD:a"), ["write", "a", "stashed"], git_step("stash"), git_step("switch -c job"),
        git_step("config job.was here"), ["write", "a", "job"], git_step("commit -am Job"), ["say", "Done."]
    ], "isolate": true));
    job.succeeded().changed(&["a"]).mentions("warnings", "HEAD");
    world.tree().assert_is(&before);
    server.apply(&job).succeeded();
    assert_eq!(world.read("a"), "job");
    world.tree().without("a").assert_is(&before.without("a"));
}

#[test]
fn it_needs_no_commit_no_repository_and_no_git() {
    let (world, with_git) = setup();
    world.edit(json!([["write", "mine", "x"]]));
    let check = |server: &Server, name: &str| {
        let job = server.run(
            task!([["require", "mine"], ["write", name, "job"], ["say", "Done."]], "isolate": true),
        );
        assert!(!world.exists(&format!("project/{name}")));
        server.apply(&job.succeeded().changed(&[name])).succeeded();
        assert_eq!(world.read(name), "job");
    };
    check(&with_git, "no-repository");
    world.git("init");
    check(&with_git, "no-commit");
    check(&world.server_without_git(), "no-git");
}

#[test]
fn a_subfolder_is_copied_with_its_repository_and_never_under_a_dot_folder() {
    let (world, server) = setup();
    world.edit(json!([["write", ".hidden/top", "x"], ["write", ".hidden/part/a", "x"]]));
    world.commit_in(".hidden");
    let steps = task!(
        [["require", "../top"], ["write", "a", "job"], ["say", "Done."]],
        "isolate": true, "cwd": world.path("project/.hidden/part")
    );
    let job = server.run(steps).succeeded().changed(&["a"]);
    let copy = copy_of(&world, &job);
    let mut folders = copy.strip_prefix(Path::new(&world.home)).unwrap().iter();
    assert!(folders.all(|name| !name.to_string_lossy().starts_with('.')), "{copy:?}");
    server.apply(&job).succeeded();
    assert_eq!(world.read(".hidden/part/a"), "job");
}

#[test]
fn a_follow_up_goes_on_at_the_same_path_and_apply_brings_in_every_turn() {
    let (world, server) = project();
    let before = world.tree();
    let first = server.run(writing("one", "1\n")).succeeded();
    let second = follow(&server, &first, "two", "2\n").changed(&["two"]);
    let third = follow(&server, &second, "two", "2\nmore\n").counts("two", "modified", 1, 0);
    assert_eq!(copy_of(&world, &third), copy_of(&world, &first));
    world.tree().assert_is(&before);
    server.apply(&third).succeeded().is("files", json!(["one", "two"]));
    assert_eq!([world.read("one"), world.read("two")], ["1\n", "2\nmore\n"]);
    server.apply(&first).succeeded().is("total_files", 0);
    world.assert_reversible(&server, &third, &before);
}

#[test]
fn after_an_apply_a_follow_up_sees_the_project_as_it_now_is() {
    let (world, server) = project();
    let first = server.run(writing("one", "1\n"));
    server.apply(&first).succeeded();
    world.edit(json!([["write", "one", "mine\n"], ["write", "later", "x"]]));
    let second = server.resume(task!([["require", "later"], ["write", "two", "2"], ["say", "Done."]], "job_id": first.id()));
    server.apply(&second.succeeded()).succeeded().is("files", json!(["two"]));
    assert_eq!(world.read("one"), "mine\n");
}

#[test]
fn a_follow_up_queued_behind_its_job_builds_on_it() {
    let (world, server) = project();
    let first = server
        .start(task!([["write", "one", "1"], world.gate(), ["say", "Done."]], "isolate": true));
    world.await_agy(&first);
    let next = task!([["require", "one"], ["write", "two", "2"], ["say", "Done."]], "job_id": first.id(), "timeout_seconds": 0);
    let second = server.resume(next).unfinished();
    world.open_gate();
    server.result(&second).succeeded().changed(&["two"]);
    server.apply(&second).succeeded().is("files", json!(["one", "two"]));
}

#[test]
fn leaving_unapplied_work_behind_is_a_conflict() {
    let (world, server) = project();
    let job = server.run(writing("one", "1")).succeeded();
    let moves = [
        plain!("job_id": job.id(), "isolate": false),
        plain!("job_id": job.id(), "cwd": world.dir("other")),
    ];
    for arguments in &moves {
        server.resume(arguments.clone()).refused("conflict");
    }
    assert_eq!(world.runs().len(), 1);
    server.apply(&job).succeeded();
    let in_place = server.resume(moves[0].clone()).succeeded();
    assert_eq!(copy_of(&world, &in_place), Path::new(&world.project));
}

#[test]
fn three_run_at_once_and_apply_one_after_another() {
    let (world, server) = project();
    let edits = [(1, "first"), (9, "second"), (18, "third")];
    let jobs = edits.map(|edit| {
        server.start(task!([["write", "a", lines_with(&[edit])], world.gate(), ["say", "Done."]], "isolate": true))
    });
    jobs.iter().for_each(|job| drop(world.await_agy(job)));
    world.open_gate();
    for job in &jobs {
        server.result(job).succeeded().counts("a", "modified", 1, 1);
        server.apply(job).succeeded();
    }
    assert_eq!(world.read("a"), lines_with(&edits));
    remove_idle_copies(&world);
}

#[test]
fn a_conflicting_apply_writes_nothing_and_can_be_tried_again() {
    let (world, server) = project();
    let job = server.run(
        task!([["write", "a", "job"], ["write", "b", "job"], ["say", "Done."]], "isolate": true),
    );
    world.edit(json!([["write", "a", "mine"]]));
    let mine = world.tree();
    server.apply(&job).refused("conflict");
    world.tree().assert_is(&mine);
    world.git("checkout a");
    server.apply(&job).succeeded().is("files", json!(["a", "b"]));
}

#[test]
fn the_work_of_a_cancelled_or_crashed_job_is_kept_and_its_copy_is_given_back() {
    let (world, server) = project();
    for name in ["cancelled", "crashed"] {
        let job = server.start(task!([["write", name, "half"], ["hang"]], "isolate": true));
        world.await_agy(&job);
        match name {
            "crashed" => world.kill_runner(&job),
            _ => drop(server.cancel(&job)),
        }
        server.result(&job).changed(&[name]);
        remove_idle_copies(&world);
        server.apply(&job).succeeded();
        assert_eq!(world.read(name), "half");
    }
}

#[test]
fn undo_leaves_a_file_that_apply_found_already_there() {
    let (world, server) = project();
    let job = server.run(writing("twin", "same\n")).succeeded();
    world.edit(json!([["write", "twin", "same\n"]]));
    server.apply(&job).succeeded();
    server.undo(&job).succeeded();
    assert_eq!(world.read("twin"), "same\n");
}

#[test]
fn apply_puts_back_what_was_reset_since() {
    let (world, server) = project();
    let job = server.run(writing("one", "1\n")).succeeded();
    server.apply(&job).succeeded();
    world.edit(json!([["delete", "one"]]));
    server.apply(&job).succeeded().is("files", json!(["one"]));
}

#[test]
fn a_large_file_made_in_the_copy_is_applied() {
    let (world, server) = project();
    let job =
        server.run(task!([["write", "large", "x", 17 << 20], ["say", "Done."]], "isolate": true));
    server.apply(&job.succeeded()).succeeded();
    assert_eq!(world.read("large").len(), 17 << 20);
}

#[test]
fn work_outside_a_subfolder_is_named_and_kept() {
    let (world, server) = repository(json!([["write", "app/a", "a"], ["write", "lock", "old"]]));
    let steps = json!([["quietly", ["write", "../lock", "new"]], ["say", "Done."]]);
    let job = server
        .run(json!({"prompt": script(steps), "isolate": true, "cwd": world.path("project/app")}));
    job.succeeded().mentions("warnings", "outside cwd");
    let kept = world.job_file(&job, "unsaved").join("repository").join("lock");
    assert_eq!([std::fs::read_to_string(kept).unwrap(), world.read("lock")], ["new", "old"]);
}

#[cfg(unix)]
#[test]
fn a_link_into_the_project_leads_into_the_copy() {
    let (world, server) = repository(json!([["write", "real/f", "mine"]]));
    std::os::unix::fs::symlink(world.path("project/real"), world.path("project/current")).unwrap();
    server.run(writing("current/f", "job")).succeeded().changed(&["real/f"]);
    assert_eq!(world.read("real/f"), "mine");
}

#[test]
fn the_copy_has_the_other_branches_and_the_local_excludes() {
    let (world, server) = project();
    world.git("branch other");
    world.write("project/.git/info/exclude", "out\n");
    let steps = json!([
        git_step("rev-parse --verify other"),
        ["quietly", ["write", "out/x", "x"]],
        ["say", "Done."]
    ]);
    server.run(json!({"prompt": script(steps), "isolate": true})).succeeded().changed(&[]);
}

#[test]
fn work_outside_a_subfolder_survives_a_killed_runner() {
    let (world, server) = repository(json!([["write", "app/a", "a"], ["write", "lock", "old"]]));
    let steps = json!([["quietly", ["write", "../lock", "new"]], ["read", "a"], ["hang"]]);
    let cwd = world.path("project/app");
    let job = server.start(json!({"prompt": script(steps), "isolate": true, "cwd": cwd}));
    server.await_status(&job, "progress", "read_file");
    world.kill_runner(&job);
    server.result(&job).failed("interrupted").mentions("warnings", "outside cwd");
    assert!(world.job_file(&job, "unsaved").join("repository").join("lock").exists());
}

#[cfg(unix)]
#[test]
fn an_absolute_link_that_the_job_removes_is_removed_by_apply() {
    let (world, server) = repository(json!([["write", "real", "mine"]]));
    std::os::unix::fs::symlink(world.path("project/real"), world.path("project/current")).unwrap();
    let job = server.run(task!([["delete", "current"], ["say", "Done."]], "isolate": true));
    server.apply(&job.succeeded()).succeeded().is("files", json!(["current"]));
}

#[test]
fn git_in_the_copy_has_no_remote_and_sees_no_edit_that_nobody_made() {
    let (world, server) = project();
    world.write("home/.gitconfig", "[clone]\ndefaultRemoteName = upstream\n");
    world.git("config core.autocrlf true");
    world.edit(json!([["write", "a", lines_with(&[]).replace('\n', "\r\n")]]));
    world.git("-c core.autocrlf=true add a");
    let check = "git diff-files --quiet && git remote && echo That was all.";
    let job = server.run(plain!("isolate": true, "verify_command": check)).succeeded();
    let said = job["verify"]["output"].as_str().unwrap();
    assert!(said.ends_with("That was all.") && !said.contains("upstream"), "{said}");
}

#[test]
fn a_new_folder_with_only_ignored_files_is_still_part_of_its_repository() {
    let (world, server) = project();
    world.edit(json!([["write", "new/.env", "secret"]]));
    let options =
        task!([world.gate(), ["say", "Done."]], "isolate": true, "cwd": world.path("project/new"));
    let job = server.start(options);
    world.await_agy(&job);
    let copy = copy_of(&world, &job);
    assert!(copy.with_file_name("a").exists() && copy.join(".env").exists());
}
