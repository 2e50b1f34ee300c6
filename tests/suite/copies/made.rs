//! Nothing that a job made in its copy vanishes unnamed.

use super::*;

/// Commits a new file, and returns the commit.
fn commit(copy: &Visit, name: &str) -> String {
    copy.edit(json!([["write", name, name]]));
    copy.git("add -A");
    copy.git("commit -m Job");
    copy.git("rev-parse HEAD")
}

/// A bundle that the warnings name brings these commits into a repository of the project.
#[track_caller]
fn assert_recoverable(world: &World, job: &Reply, folder: &str, commits: &[&String]) {
    let warnings = strings(&job["warnings"]).join(" ");
    let words = warnings.split([' ', '`', '"', '\'', '(', ')']);
    let mut heads = Vec::new();
    for bundle in words.map(|word| word.trim_end_matches(['.', ',', ';', ':'])) {
        if bundle.ends_with(".bundle") {
            let listed = world.try_git(&format!("-C {folder} bundle unbundle {bundle}")).stdout;
            let listed = String::from_utf8(listed).unwrap();
            heads.extend(listed.lines().map(|line| line[..40].to_owned()));
        }
    }
    assert!(!heads.is_empty(), "no usable bundle in: {warnings}");
    let reached = world.git(&format!("-C {folder} rev-list --objects {}", heads.join(" ")));
    commits.iter().for_each(|&id| assert!(reached.contains(id), "{id} is lost: {warnings}"));
}

#[test]
fn commits_on_other_branches_stashes_and_tags_are_named_and_outlive_the_copy() {
    let (world, server) = project(json!([]));
    world.git("branch existing");
    world.git("branch untouched");
    let copy = Visit::new(&world, &server);
    copy.git("switch existing");
    let moved = commit(&copy, "one");
    copy.git("switch -c experiment main");
    let new = commit(&copy, "two");
    copy.git("switch --detach main");
    let tagged = commit(&copy, "three");
    copy.git("tag v9.9");
    copy.git("switch main");
    let [older, newer] = ["older", "newer"].map(|text| {
        copy.edit(json!([["write", "a", text]]));
        copy.git("stash");
        copy.git("rev-parse stash")
    });
    let job = copy.end().succeeded().changed(&[]);
    assert_warned(&job, &["existing", "experiment", "v9.9", "stash"], &["untouched"]);
    copy.next().end().succeeded().lacks("warnings");
    assert_recoverable(&world, &job, ".", &[&moved, &new, &tagged, &older, &newer]);
}

#[test]
#[cfg_attr(windows, ignore = "slow under Wine")]
fn commits_on_the_first_branch_or_on_none_are_kept() {
    for (before, after) in
        [("status", "status"), ("switch --detach", "status"), ("switch --detach", "switch main")]
    {
        println!("{before}, commit, {after}");
        let (world, server) = project(json!([]));
        let copy = Visit::new(&world, &server);
        copy.git(before);
        let made = commit(&copy, "one");
        copy.git(after);
        assert_recoverable(&world, &copy.end().succeeded(), ".", &[&made]);
    }
}

#[test]
#[cfg_attr(windows, ignore = "slow under Wine")]
fn a_new_branch_without_commits_is_named() {
    let (world, server) = project(json!([]));
    let copy = Visit::new(&world, &server);
    copy.git("branch bookmark");
    assert_warned(&copy.end().succeeded(), &["bookmark"], &[]);
}

#[test]
#[cfg_attr(windows, ignore = "slow under Wine")]
fn commits_outlive_a_killed_runner() {
    let (world, server) = project(json!([]));
    let copy = Visit::new(&world, &server);
    copy.git("switch -c experiment");
    let made = commit(&copy, "one");
    copy.git("switch main");
    copy.edit(json!([["write", "dist/report.html", "x"]]));
    world.kill_runner(&copy.job);
    let job = server.result(&copy.job).failed("interrupted");
    assert_warned(&job, &["experiment", "dist"], &[]);
    assert_recoverable(&world, &job, ".", &[&made]);
}

#[test]
#[cfg_attr(windows, ignore = "slow under Wine")]
fn commits_in_a_nested_repository_are_kept() {
    let (world, server) = project(json!([]));
    world.edit(json!([["write", "inner/b", "mine"]]));
    world.commit_in("inner");
    let copy = Visit::new(&world, &server);
    copy.git("-C inner switch -c experiment");
    copy.git("-C inner commit --allow-empty -m Job");
    let made = copy.git("-C inner rev-parse HEAD");
    let job = copy.end().succeeded();
    assert_warned(&job, &["experiment"], &[]);
    assert_recoverable(&world, &job, "inner", &[&made]);
}

#[test]
#[cfg_attr(windows, ignore = "slow under Wine")]
fn the_commits_of_a_follow_up_are_kept_too() {
    let (world, server) = project(json!([]));
    let first = Visit::new(&world, &server);
    let one = commit(&first, "one");
    let second = Visit::after(&world, &server, &first.end().succeeded());
    let two = commit(&second, "two");
    assert_recoverable(&world, &second.end().succeeded(), ".", &[&one, &two]);
}

#[test]
#[cfg_attr(windows, ignore = "slow under Wine")]
fn a_repository_that_the_job_began_is_named() {
    for (folder, is_in_repository) in [(".", false), ("tool", true)] {
        let (world, server) = if is_in_repository { project(json!([])) } else { setup() };
        let copy = Visit::new(&world, &server);
        copy.edit(json!([["write", format!("{folder}/b"), "x"]]));
        for words in ["init -b experiment", "add -A", "commit -m Job"] {
            copy.git(&format!("-C {folder} {words}"));
        }
        let job = copy.end().succeeded();
        let warnings = job["warnings"].to_string();
        assert!(warnings.contains("experiment") || warnings.contains(".git"), "{folder}: {}", *job);
    }
}

#[test]
#[cfg_attr(windows, ignore = "slow under Wine")]
fn what_the_job_made_beside_its_copy_is_named() {
    let (world, server) = project(json!([]));
    let copy = Visit::new(&world, &server);
    copy.edit(json!([["write", "../report.html", "x"]]));
    copy.git("worktree add -b experiment ../second");
    copy.git("-C ../second commit --allow-empty -m Job");
    let (made, job) = (copy.git("rev-parse experiment"), copy.end().succeeded());
    assert_warned(&job, &["report.html", "experiment"], &[]);
    assert_recoverable(&world, &job, ".", &[&made]);
}

#[test]
#[cfg_attr(windows, ignore = "slow under Wine")]
fn ignored_output_and_commits_outside_a_subfolder_are_named() {
    let (world, server) = project(json!([["write", "app/b", "x"]]));
    let copy = Visit::with(&world, &server, json!({"cwd": world.path("project/app")}));
    copy.edit(json!([["write", "../coverage.log", "x"]]));
    copy.git("switch -c experiment");
    let (made, job) = (commit(&copy, "one"), copy.end().succeeded());
    assert_recoverable(&world, &job, ".", &[&made]);
    assert_warned(&job, &["experiment", "coverage.log"], &[]);
    Visit::new(&world, &server).assert_mirrors_project();
}

#[test]
#[cfg_attr(windows, ignore = "slow under Wine")]
fn what_the_user_commits_meanwhile_is_not_the_jobs() {
    let (world, server) = project(json!([]));
    world.git("branch finished");
    let copy = Visit::new(&world, &server);
    world.git("commit --amend -m Reworded");
    world.git("branch -D finished");
    copy.end().succeeded().lacks("warnings");
}

#[test]
fn ignored_output_is_named_and_applied_only_by_name_with_the_projects_path() {
    let (world, server) = project(json!([["write", "old.log", "x"], ["write", "same.log", "x"]]));
    world.edit(json!([["write", ".env", format!("ROOT={}\n", world.project)]]));
    let before = world.tree();
    let copy = Visit::new(&world, &server);
    copy.edit(json!([
        ["write", "b", "source"],
        ["write", "new.log", format!("ran in {}\n", copy.root())],
        ["write", "old.log", "longer"],
        ["write", ".env", copy.read(".env") + "DEBUG=1\n"],
        ["write", "__pycache__/a.cpython-312.pyc", "x"]
    ]));
    let job = copy.end().succeeded().changed(&["b"]);
    assert_warned(&job, &["new.log", "old.log", ".env"], &["same.log", "__pycache__"]);
    edit_in(copy.slot(), json!([["delete", "project/new.log"]]));
    server.apply(&job).succeeded();
    world.tree().without("b").assert_is(&before);
    let named = json!({"job_id": job.id(), "paths": ["new.log", ".env"]});
    server.call("antigravity_job_apply", named).succeeded();
    assert_eq!(world.read("new.log"), format!("ran in {}\n", world.project));
    assert_eq!(world.read(".env"), format!("ROOT={}\nDEBUG=1\n", world.project));
    assert_eq!(world.read("old.log"), "x");
}

#[test]
#[cfg_attr(windows, ignore = "slow under Wine")]
fn an_ignored_file_that_agy_wrote_is_listed_and_applied_only_by_name() {
    let (world, server) = project(json!([]));
    let first = Visit::new(&world, &server);
    first.end().succeeded();
    let steps = json!([["write", ".env", first.path("data")], ["say", "Done."]]);
    let job = server.run(task!(steps, "isolate": true)).succeeded().changed(&[".env"]);
    server.apply(&job);
    assert!(!world.exists("project/.env"));
    server
        .call("antigravity_job_apply", json!({"job_id": job.id(), "paths": [".env"]}))
        .succeeded();
    assert_eq!(world.read(".env"), world.path("project/data"));
}

#[test]
#[cfg_attr(windows, ignore = "slow under Wine")]
fn ignored_output_too_large_to_keep_is_named_all_the_same() {
    let (world, server) = project(json!([]));
    let copy = Visit::new(&world, &server);
    fs::File::create(copy.path("huge.log")).unwrap().set_len(300 << 20).unwrap();
    assert_warned(&copy.end().succeeded(), &["huge.log"], &[]);
}

#[test]
#[cfg_attr(windows, ignore = "slow under Wine")]
fn source_that_a_new_ignore_rule_hides_is_named_and_can_be_applied() {
    for rules in [".gitignore", ".git/info/exclude"] {
        let (world, server) = project(json!([]));
        world.edit(json!([["write", "lib/old.py", "mine"]]));
        let copy = Visit::new(&world, &server);
        copy.edit(json!([
            ["write", rules, format!("{IGNORED}lib\nparser\n")],
            ["write", "parser/new.py", "the job's"]
        ]));
        let job = copy.end().succeeded();
        assert!(job.to_string().contains("parser"), "{rules}: {}", *job);
        server.apply(&job);
        let named = json!({"job_id": job.id(), "paths": ["parser/new.py"]});
        server.call("antigravity_job_apply", named).succeeded();
        assert_eq!([world.read("parser/new.py"), world.read("lib/old.py")], ["the job's", "mine"]);
    }
}

#[test]
fn a_usual_job_has_no_warning() {
    let (world, server) = cargo_project();
    venv(&world, "project/.venv");
    world.edit(json!([
        ["write", ".git/info/exclude", ".pytest_cache\n"],
        ["write", "node_modules/pad/index.js", "x"],
        ["write", "__pycache__/a.cpython-312.pyc", "x"],
        ["write", "dist/app.js", "x"],
        ["write", ".env", "x"]
    ]));
    let caches = [
        "__pycache__/b.cpython-312.pyc",
        ".pytest_cache/v/cache/lastfailed",
        "node_modules/.cache/x",
        "target/debug/deps/app-2",
        "target/debug/app",
    ];
    for _ in ["new", "reused"] {
        let check = world.verifier(caches.iter().map(|name| by_command(name, "built")).collect());
        let steps = json!([["write", "a", "job"], git_step("status"), ["say", "Done."]]);
        let job = server.run(task!(steps, "isolate": true, "verify_command": check));
        job.succeeded().changed(&["a"]).lacks("warnings");
    }
}
