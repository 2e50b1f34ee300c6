//! What a job does to the repository cannot be undone, so the report says how to get it back.

use crate::kit::*;

/// A repository with a branch, a tag, two stashes and a staged version that only git has.
fn project() -> (World, Server) {
    let (world, server) = repository(json!([["write", "a", "committed"]]));
    for words in ["switch -c wip", "commit --allow-empty -m Unique", "tag v1", "switch main"] {
        world.git(words);
    }
    for (text, words) in [("older", "stash"), ("newer", "stash"), ("staged", "add a")] {
        world.edit(json!([["write", "a", text]]));
        world.git(words);
    }
    world.edit(json!([["write", "a", "unstaged"]]));
    (world, server)
}

#[test]
fn what_git_lost_or_moved_is_named_with_its_id() {
    for (words, revision, name) in [
        ("branch -D wip", "wip", "refs/heads/wip"),
        ("branch -f wip main", "wip", "refs/heads/wip"),
        ("tag -d v1", "v1", "refs/tags/v1"),
        ("stash drop stash@{1}", "stash@{1}", "stash"),
        ("reset", ":a", "staged a"),
    ] {
        let (world, server) = project();
        let id = world.git(&format!("rev-parse {revision}"));
        let job = server.run(task!([git_step(words), ["say", "Done."]], "yolo": true)).succeeded();
        job.changed(&[]).mentions("warnings", name).mentions("warnings", &id[..12]);
    }
}

#[test]
fn what_is_only_added_is_not_mentioned() {
    let (_world, server) = project();
    server.run(task!([git_step("branch new"), ["say", "Done."]])).succeeded().lacks("warnings");
    let job = server.run(task!([git_step("commit -m Staged"), ["say", "Done."]]));
    assert_eq!(strings(&job.mentions("warnings", "HEAD")["warnings"]).len(), 1);
}

#[test]
fn a_long_list_is_kept_whole_even_after_a_crash() {
    let (world, server) = project();
    let names: Vec<_> = (0..10).map(|n| format!("topic{n}")).collect();
    names.iter().for_each(|name| _ = world.git(&format!("branch {name} wip")));
    let job = server.start(task!([git_step(&format!("branch -D {}", names.join(" "))), ["hang"]]));
    world.await_agy(&job);
    world.kill_runner(&job);
    server.result(&job).failed("interrupted").mentions("warnings", "lost-refs");
    let kept = std::fs::read_to_string(world.job_file(&job, "lost-refs")).unwrap();
    assert!(names.iter().all(|name| kept.contains(name)), "{kept}");
}

#[cfg(unix)]
#[test]
fn a_git_that_does_not_work_is_asked_once() {
    for isolate in [false, true] {
        let (world, _) = project();
        let asked = world.path("asked");
        // Written by another process: a fork of ours could inherit the open file and make it "busy".
        let source =
            world.write("git.txt", &format!("#!/bin/sh\necho \"$*\" >>'{asked}'\nexit 1\n"));
        world.edit(json!([["chmod", source, "755"]]));
        os::copy_program(source.as_ref(), format!("{}/git", world.dir("stub")).as_ref());
        let server = world.server_with(&[("PATH", &world.path("stub"))]);
        let job = server.run(task!([["write", "new", "x"], ["say", "Done."]], "isolate": isolate));
        server
            .diff(&job.succeeded().changed(&["new"]).mentions("warnings", "git"))
            .mentions("diff", "+x");
        assert_eq!(world.read("../asked"), "--version\n");
    }
}
