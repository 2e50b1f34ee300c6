//! What lies around a project and its copy: what the copy finds there, and what a job leaves there.

use super::*;

fn with_check(mut options: Value) -> Value {
    options["verify_command"] = "test -d .".into();
    options
}

#[test]
fn a_recipe_that_uses_an_outside_environment_is_warned_of() {
    let (world, server) = project(json!([["write", "Makefile", "VENV ?= $(HOME)/envs/app\n"]]));
    let environment = venv(&world, "home/envs/app");
    let job = server.run(with_check(plain!("isolate": true))).succeeded();
    assert_warned(&job, &["Makefile", &environment], &[]);
}

#[test]
fn a_job_that_may_install_gets_an_overlay_without_any_manifest() {
    let (world, _) = project(json!([]));
    let outer = venv(&world, "env");
    let server = world.server_with(&[("PATH", &format!("{outer}/bin:/usr/bin:/bin"))]);
    let copy = Visit::with(&world, &server, json!({"allow_commands": ["pip install"]}));
    assert!(copy.variable("PATH").unwrap().starts_with(copy.slot().to_str().unwrap()));
}

#[test]
fn a_nested_worktree_finds_the_packages_above_it_unless_they_lead_back() {
    let (world, server) = project(json!([["write", "node_modules/pad/index.js", "x"]]));
    world.git("worktree add build/feature");
    let options = json!({"cwd": world.path("project/build/feature")});
    let copy = Visit::with(&world, &server, options.clone());
    assert_eq!(copy.read("../node_modules/pad/index.js"), "x");
    copy.end().succeeded().lacks("warnings");
    world.edit(json!([["symlink", "node_modules/feature", "../build/feature"]]));
    let copy = Visit::with(&world, &server, options);
    assert!(!copy.has("../node_modules"));
    assert_warned(&copy.end(), &["node_modules"], &[]);
}

#[test]
fn what_is_written_through_a_link_or_above_the_copy_is_named() {
    let (world, server) = project(json!([]));
    world.edit(json!([["symlink", "dist", world.dir("served")]]));
    let copy = Visit::with(&world, &server, with_check(json!({})));
    copy.edit(json!([["write", "dist/page", "x"], ["write", "../../stray/file", "x"]]));
    assert_warned(&copy.end().succeeded(), &["served/page", "agy-mcp-work/stray"], &[]);
    assert!(!world.cli(&["clean"]).exits(0).out.contains("stray"));
    assert!(world.exists("home/agy-mcp-work/stray/file"));
}

#[test]
fn each_turn_names_what_was_changed_outside_its_subfolder() {
    let (world, server) = project(json!([
        ["write", "app/a", "x"],
        ["write", "lib/dist/old", "x"],
        ["write", "lib/b", "x"]
    ]));
    let first = Visit::with(&world, &server, json!({"cwd": world.path("project/app")}));
    first.edit(writing(&["a", "../lib/b", "../lib/dist/new"], "job"));
    first.edit(json!([["symlink", "../lib/link", "b"]]));
    let job = first.end().succeeded();
    assert_warned(&job, &["lib/b", "lib/dist/new", "lib/link"], &[]);
    assert_warned(&Visit::after(&world, &server, &job).end(), &["lib/b"], &[]);
}

#[test]
fn commits_in_an_ignored_clone_are_kept() {
    let (world, server) = project(json!([["write", "build/clone/file", "x"]]));
    world.commit_in("build/clone");
    let copy = Visit::new(&world, &server);
    for words in ["switch -c idea", "commit --allow-empty -m Idea", "switch main"] {
        copy.git(&format!("-C build/clone {words}"));
    }
    assert_warned(&copy.end().succeeded(), &["build/clone", "idea", ".bundle"], &[]);
}

#[test]
fn ignored_rust_is_newer_than_whatever_the_last_job_compiled() {
    let (world, server) = cargo_project();
    world.edit(writing(&["dist/dep/src/lib.rs", "dist/dep/data"], "mine"));
    await_trust(&world);
    let first = Visit::new(&world, &server);
    first.edit(writing(&["dist/dep/data", "target/debug/deps/dep-1"], "job"));
    let compiled = modified(first.path("target/debug/deps/dep-1"));
    assert!(modified(first.next().path("dist/dep/src/lib.rs")) > compiled);
}

#[test]
fn a_tracked_link_that_must_lead_elsewhere_is_no_edit_and_a_merge_goes_on() {
    let (world, server) = setup();
    fill(&world, json!([["symlink", "own", world.path("project/a")]]));
    for words in [
        "switch -c side",
        "commit --allow-empty -m Side",
        "switch main",
        "merge --no-ff --no-commit side",
    ] {
        world.git(words);
    }
    let copy = Visit::new(&world, &server).next();
    assert_eq!(copy.git("status --porcelain"), "");
    assert_eq!(copy.git("rev-parse MERGE_HEAD"), world.git("rev-parse side"));
}

#[test]
fn a_copy_that_has_only_dot_files_left_is_damaged() {
    let (world, server) = project(writing(&["b", "c"], "x"));
    let copy = Visit::new(&world, &server);
    copy.edit(json!([["delete", "a"], ["delete", "b"], ["delete", "c"]]));
    copy.end().failed("incomplete").changed(&[]);
}
