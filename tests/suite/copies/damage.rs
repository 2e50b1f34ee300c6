//! A copy that is missing or damaged fails its job, and never reads as "every file deleted".

use super::*;

/// Steps to play in the copy's slot.
fn emptying() -> Value {
    let names = [".git", ".gitignore", "a", "src"];
    names.iter().map(|name| json!(["delete", format!("project/{name}")])).collect()
}

/// The job fails, neither it nor a follow-up takes anything from the project, and that gets a whole copy.
#[track_caller]
fn assert_fails_without_loss(damage: impl FnOnce(&World) -> Value) {
    let (world, server) = project(json!([["write", "src/b", "mine"]]));
    let damage = damage(&world);
    let before = world.tree();
    let copy = Visit::new(&world, &server);
    edit_in(copy.slot(), damage);
    let job = copy.end().failed("incomplete");
    assert!(!column(&job["changes"]["files"], "status").contains(&"deleted"), "{}", *job);
    server.apply(&job);
    world.tree().assert_is(&before);

    let next = Visit::after(&world, &server, &job);
    next.assert_mirrors_project();
    next.edit(json!([["write", "new", "x"]]));
    server.apply(&next.end().succeeded()).succeeded().is("files", json!(["new"]));
    world.tree().without("new").assert_is(&before);
}

#[test]
fn an_emptied_copy() {
    assert_fails_without_loss(|_| emptying());
}

#[test]
#[cfg_attr(windows, ignore = "slow under Wine")]
fn a_copy_emptied_but_for_git() {
    assert_fails_without_loss(|_| emptying().as_array().unwrap()[1..].into());
}

// Windows removes no folder in which a process works.
#[cfg(unix)]
#[test]
fn a_missing_copy() {
    assert_fails_without_loss(|_| json!([["delete", "project"]]));
}

#[cfg(unix)]
#[test]
fn a_missing_work_folder() {
    assert_fails_without_loss(|world| json!([["delete", world.path(WORK)]]));
}

#[cfg(unix)]
#[test]
fn a_copy_replaced_by_a_new_folder() {
    assert_fails_without_loss(|_| {
        json!([["delete", "project"], ["mkdir", "project/.git"], ["write", "project/a", "mine\n"]])
    });
}

#[cfg(unix)]
#[test]
fn a_copy_replaced_by_a_link_to_the_project() {
    assert_fails_without_loss(|world| {
        json!([["delete", "project"], ["symlink", "project", world.project]])
    });
}

#[test]
fn what_was_written_in_a_copy_that_lost_its_git_is_kept() {
    let (world, server) = project(json!([]));
    let copy = Visit::new(&world, &server);
    copy.edit(json!([["delete", ".git"], ["delete", "a"], ["write", "new", "the job's"]]));
    let job = copy.end().failed("incomplete").changed(&["new"]);
    server.apply(&job).succeeded();
    assert_eq!([world.read("a"), world.read("new")], ["mine\n", "the job's"]);
}

#[test]
#[cfg_attr(windows, ignore = "slow under Wine")]
fn an_emptied_copy_passes_no_check() {
    let (world, server) = project(json!([["write", "src/b", "mine"]]));
    let copy = Visit::with(&world, &server, json!({"verify_command": world.verifier(json!([]))}));
    edit_in(copy.slot(), emptying());
    let job = copy.end().failed("incomplete");
    assert_ne!(job["verify"]["passed"], true, "{}", *job);
}

#[cfg(unix)]
#[test]
fn a_copy_that_goes_missing_after_its_runner_was_killed_deletes_nothing() {
    let (world, server) = project(json!([]));
    let before = world.tree();
    let copy = Visit::new(&world, &server);
    world.kill_runner(&copy.job);
    edit_in(copy.slot(), json!([["delete", "project"]]));
    let job = server.result(&copy.job).is("status", "failed");
    assert!(column(&job["changes"]["files"], "path").is_empty(), "{}", *job);
    server.apply(&job);
    world.tree().assert_is(&before);
}

#[test]
#[cfg_attr(windows, ignore = "slow under Wine")]
fn earlier_turns_outlive_a_turn_whose_copy_was_emptied() {
    let (world, server) = project(json!([["write", "src/b", "mine"]]));
    let before = world.tree();
    let first = server.run(task!([["write", "src/one", "1"], ["say", "Done."]], "isolate": true));
    let second = Visit::after(&world, &server, &first);
    edit_in(second.slot(), emptying());
    let third = Visit::after(&world, &server, &second.end().failed("incomplete"));
    assert_eq!([third.read("a"), third.read("src/one")], ["mine\n", "1"]);
    server.apply(&third.end().succeeded()).succeeded().is("files", json!(["src/one"]));
    world.tree().without("src/one").assert_is(&before);
}

#[test]
#[cfg_attr(windows, ignore = "slow under Wine")]
fn a_follow_up_gets_a_whole_copy_if_its_own_was_damaged_while_idle() {
    let damages = [
        emptying(),
        json!([["delete", "project"]]),
        json!([["delete", "project/.git"]]),
        json!([["delete", "project/a"], ["write", "project/src/one", "spoiled"]]),
    ];
    for damage in damages {
        println!("{damage}");
        let (world, server) = project(json!([["write", "src/b", "mine"]]));
        let before = world.tree();
        let first = Visit::new(&world, &server);
        first.edit(json!([["write", "src/one", "1"]]));
        let job = first.end().succeeded();
        edit_in(first.slot(), damage);
        let second = Visit::after(&world, &server, &job);
        assert_eq!(second.git("status --porcelain"), "?? src/one\n");
        assert_eq!(second.read("src/one"), "1");
        server.apply(&second.end().succeeded()).succeeded();
        world.tree().without("src/one").assert_is(&before);
    }
}

#[cfg(unix)]
#[test]
fn an_idle_copy_replaced_by_a_link_is_not_synced_through_it() {
    let (world, server) = project(json!([]));
    let theirs = world.write("outside/theirs", "x");
    let first = Visit::new(&world, &server);
    first.end().succeeded();
    let link = json!([["delete", "project"], ["symlink", "project", world.path("outside")]]);
    edit_in(first.slot(), link);
    Visit::new(&world, &server).assert_mirrors_project();
    assert!(Path::new(&theirs).exists() && !world.exists("outside/a"));
}
