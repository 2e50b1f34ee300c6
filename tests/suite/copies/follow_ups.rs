//! Which copy a follow-up gets, and what is in it.

use super::*;

const INSTALLED: &str = "node_modules/pad/index.js";

/// A finished job that changed source and installed a package.
fn installing<'a>(world: &'a World, server: &'a Server) -> (Visit<'a>, Reply) {
    let copy = Visit::new(world, server);
    copy.edit(json!([["write", "one", "1"], ["delete", "a"], ["write", INSTALLED, "x"]]));
    let job = copy.end().succeeded().changed(&["a", "one"]);
    (copy, job)
}

#[test]
fn a_follow_up_on_unapplied_work_keeps_what_it_installed() {
    let (world, server) = project(json!([]));
    let (first, job) = installing(&world, &server);
    let second = Visit::after(&world, &server, &job);
    assert_eq!(second.dir, first.dir);
    assert!(second.has(INSTALLED) && second.has("one") && !second.has("a"));
    second.end().succeeded().changed(&[]);
}

#[test]
#[cfg_attr(windows, ignore = "slow under Wine")]
fn each_of_two_conversations_gets_its_own_copy_back() {
    let (world, server) = project(json!([]));
    let copies = ["one", "two"].map(|name| (name, Visit::new(&world, &server)));
    for (name, copy) in &copies {
        copy.edit(json!([["write", name, "x"], ["write", INSTALLED, name]]));
        copy.end().succeeded();
    }
    for (name, copy) in &copies {
        let next = Visit::after(&world, &server, &copy.job);
        assert_eq!(next.read(INSTALLED), *name);
        next.end().succeeded();
    }
}

#[test]
fn after_another_job_used_its_copy_a_follow_up_has_its_own_work_and_none_of_that_jobs() {
    let (world, server) = project(json!([]));
    let (first, job) = installing(&world, &server);
    let other = first.next();
    other.assert_mirrors_project();
    other.edit(json!([["write", "other", "x"], ["write", "dist/other", "x"]]));
    other.end().succeeded();
    let second = Visit::after(&world, &server, &job);
    assert_eq!(second.git("status --porcelain --ignored"), " D a\n?? one\n");
    server.apply(&second.end().succeeded().changed(&[])).is("files", json!(["a", "one"]));
}

#[test]
#[cfg_attr(windows, ignore = "slow under Wine")]
fn work_written_into_a_synced_copy_reaches_no_later_job() {
    let (world, server) = project(json!([]));
    await_trust(&world);
    let (first, job) = installing(&world, &server);
    first.next().end().succeeded();
    let second = Visit::after(&world, &server, &job);
    assert!(second.has("one"));
    second.next().assert_mirrors_project();
}

#[test]
#[cfg_attr(windows, ignore = "slow under Wine")]
fn after_apply_or_discard_a_follow_up_sees_the_project_as_it_now_is() {
    for tool in ["antigravity_job_apply", "antigravity_job_discard"] {
        let (world, server) = project(json!([]));
        let (_, job) = installing(&world, &server);
        let reply = server.call(tool, json!({"job_id": job.id()}));
        assert_ne!(reply.envelope["isError"], true, "{}", *reply);
        world.edit(json!([["write", "later", "mine"]]));
        Visit::after(&world, &server, &job).assert_mirrors_project();
    }
}

#[test]
#[cfg_attr(windows, ignore = "slow under Wine")]
fn in_a_synced_copy_a_follow_up_has_its_work_on_top_of_the_project_as_it_now_is() {
    let (world, server) = project(json!([["write", "gone/old", "x"]]));
    let first = Visit::new(&world, &server);
    first.edit(json!([["write", "gone/new", "job"], ["write", "a", "job"]]));
    let job = first.end().succeeded();
    first.next().end().succeeded();
    world.edit(json!([["write", "later", "mine"], ["delete", "gone"]]));
    world.commit_in(".");
    let second = Visit::after(&world, &server, &job);
    assert_eq!(second.git("status --porcelain -uall"), " M a\n?? gone/new\n");
    server.apply(&second.end().succeeded().changed(&[])).is("files", json!(["a", "gone/new"]));
}

#[test]
#[cfg_attr(windows, ignore = "slow under Wine")]
fn after_a_part_was_applied_or_undone_a_follow_up_sees_that_part_as_it_now_is() {
    let (world, server) = project(json!([]));
    let first = Visit::new(&world, &server);
    first.edit(writing(&["a", "fixed", "pending"], "job"));
    let job = first.end().succeeded();
    let apply = json!({"job_id": job.id(), "paths": ["a", "fixed"]});
    server.call("antigravity_job_apply", apply).succeeded();
    server.call("antigravity_job_undo", json!({"job_id": job.id(), "paths": ["a"]})).succeeded();
    world.edit(json!([["write", "fixed", "by hand"]]));
    let second = Visit::after(&world, &server, &job);
    assert_eq!(
        ["a", "fixed", "pending"].map(|name| second.read(name)),
        ["mine\n", "by hand", "job"]
    );
}

#[test]
#[cfg_attr(windows, ignore = "slow under Wine")]
fn a_follow_up_never_gets_half_of_an_edit_that_touches_its_unapplied_files() {
    let (world, server) = project(json!([["write", "caller", "old"]]));
    let first = Visit::new(&world, &server);
    first.edit(writing(&["a"], "job"));
    let job = first.end().succeeded();
    first.next().end().succeeded();
    world.edit(writing(&["a", "caller"], "renamed"));
    let second = Visit::after(&world, &server, &job);
    assert_eq!([second.read("a"), second.read("caller")], ["job", "old"]);
    assert_warned(&second.end().succeeded(), &["after apply: a."], &[]);
}

#[test]
#[cfg_attr(windows, ignore = "slow under Wine")]
fn unapplied_source_is_written_into_a_folder_that_the_project_ignores() {
    let (world, server) = project(json!([]));
    let first = Visit::new(&world, &server);
    first.edit(json!([["write", "out/page", "job"]]));
    let job = first.end().succeeded();
    first.next().end().succeeded();
    world.edit(json!([["write", ".gitignore", "out\n"], ["write", "out/mine", "x"]]));
    let second = Visit::after(&world, &server, &job);
    assert_eq!([second.read("out/page"), second.read("out/mine")], ["job", "x"]);
    second.edit(json!([["write", "out/page", "job, twice"]]));
    second.end().succeeded().changed(&["out/page"]);
}

#[test]
#[cfg_attr(windows, ignore = "slow under Wine")]
fn a_file_that_is_rewritten_under_an_ignored_name_keeps_its_job() {
    let (world, server) = project(json!([]));
    let copy = Visit::new(&world, &server);
    copy.edit(json!([["write", "a.log", "edited\n", 300_000], ["delete", "a"]]));
    let job = copy.end().succeeded().changed(&["a", "a.log"]);
    assert_warned(&server.apply(&job).succeeded(), &["a.log"], &[]);
    assert_eq!(server.result(&job)["changes"]["state"], "partly");
}
