//! git in the copy sees what it sees in the project.

use super::*;

/// What git says in a folder, with no setting from the test.
#[track_caller]
pub fn ask(world: &World, folder: impl AsRef<Path>, words: &str) -> String {
    let mut git = world.command_for("git");
    git.current_dir(folder).arg("--no-optional-locks").args(words.split(' '));
    Printed::by(&mut git).exits(0).out
}

/// git gives the same answers in this folder of the copy and in the `original`.
#[track_caller]
fn assert_same_view(world: &World, copy: &str, original: &str) {
    for words in ["status --porcelain --ignored", "ls-files -sv", "for-each-ref", "log --oneline"] {
        assert_eq!(ask(world, copy, words), ask(world, original, words), "git {words}");
    }
}

/// Makes git read these files, and not go by what its index says of them.
fn touch(folder: impl AsRef<Path>, names: &[&str]) {
    names.iter().for_each(|name| backdate(folder.as_ref().join(name), 1));
}

fn with_submodule() -> (World, Server) {
    let (world, server) = project(json!([]));
    world.write("library/.gitignore", "generated\n");
    world.write("library/b", "mine\n");
    world.commit_in("../library");
    world.git("submodule add ../library part");
    world.git("commit -m Part");
    (world, server)
}

#[test]
fn local_settings_decide_what_counts_as_changed() {
    let (world, server) = project(json!([["write", "marked", "x\n"], ["write", "tool", "x"]]));
    world.git("config core.fileMode false");
    world.write("project/.git/info/attributes", "marked ident\n");
    world.edit(json!([["write", "marked", "$Id$\n"]]));
    world.git("commit -am Marked");
    world.git("config core.autocrlf true");
    world.edit(json!([
        ["write", "a", "mine\r\n"],
        ["write", "marked", "$Id: 1234 $\n"],
        ["chmod", "tool", "755"]
    ]));
    ask(&world, &world.project, "add -u");
    let copy = Visit::new(&world, &server);
    touch(&copy.dir, &["a", "marked", "tool"]);
    assert_eq!(ask(&world, &copy.dir, "status --porcelain"), "");
    assert_same_view(&world, copy.root(), &world.project);
}

#[test]
fn local_excludes_hold_in_the_copy() {
    let (world, server) = project(json!([]));
    world.write("project/.git/info/exclude", "*.tmp\n");
    world.write("home/excludes", "*.bak\n");
    // The git under Wine reads no Windows path from a setting.
    let file = if cfg!(windows) { "~/excludes" } else { "../home/excludes" };
    world.git(&format!("config core.excludesFile {file}"));
    world.edit(json!([["write", "old.tmp", "x"], ["write", "old.bak", "x"]]));
    let copy = Visit::new(&world, &server);
    assert_eq!(copy.git("status --porcelain --ignored"), "!! old.bak\n!! old.tmp\n");
    copy.edit(json!([["write", "new.tmp", "x"], ["write", "new.bak", "x"], ["write", "b", "x"]]));
    copy.end().succeeded().changed(&["b"]);
}

#[test]
#[cfg_attr(windows, ignore = "slow under Wine")]
fn a_reused_copy_follows_the_projects_settings_and_branch() {
    let (world, server) = project(json!([]));
    world.edit(json!([["write", "b.tmp", "x"], ["write", "b.bak", "x"]]));
    world.write("project/.git/info/exclude", "*.tmp\n");
    let second = Visit::new(&world, &server).next_after(|_| {
        world.edit(json!([["delete", ".git/info/exclude"], ["write", "a", "later"]]));
        world.write("project/.git/more", "[core]\nexcludesFile = ~/excludes\n");
        world.write("home/excludes", "*.bak\n");
        for words in ["config include.path more", "switch -c later", "commit -am Later", "gc"] {
            world.git(words);
        }
    });
    let status = second.git("status --porcelain --branch --ignored");
    assert_eq!(status, "## later\n?? b.tmp\n!! b.bak\n");
    assert_same_view(&world, second.root(), &world.project);
}

#[test]
fn staged_skipped_and_assumed_files_stay_so() {
    let names = ["staged", "removed", "skipped", "sparse", "assumed"];
    let (world, server) = project(names.iter().map(|name| json!(["write", name, name])).collect());
    world.edit(json!([["write", "staged", "2"], ["write", "intended", "x"]]));
    for words in [
        "add staged",
        "add -N intended",
        "rm --cached removed",
        "update-index --skip-worktree skipped sparse",
        "update-index --assume-unchanged assumed",
    ] {
        world.git(words);
    }
    world.edit(json!([
        ["write", "staged", "three"],
        ["write", "skipped", "local"],
        ["write", "assumed", "local"],
        ["delete", "sparse"]
    ]));
    let first = Visit::new(&world, &server);
    assert_eq!(first.git("status --porcelain"), " A intended\nD  removed\nMM staged\n?? removed\n");
    assert_same_view(&world, first.root(), &world.project);
    first.git("reset --hard");
    assert_same_view(&world, first.next().root(), &world.project);
}

#[test]
#[cfg_attr(windows, ignore = "slow under Wine")]
fn unusual_repositories_look_the_same() {
    let kinds: [&[&str]; 5] = [
        &["update-index --split-index"],
        &["sparse-checkout set --sparse-index src"],
        &["switch --detach"],
        &["switch -c other HEAD~", "commit --allow-empty -m Other", "merge --no-commit main"],
        &["clone --depth 1 --no-local . ../shallow"],
    ];
    for commands in kinds {
        println!("{commands:?}");
        let (world, server) = project(json!([["write", "src/b", "x"], ["write", "docs/c", "x"]]));
        world.edit(json!([["write", "a", "second"]]));
        world.commit_in(".");
        commands.iter().for_each(|words| drop(world.git(words)));
        let cwd = world.path(if world.exists("shallow") { "shallow" } else { "project" });
        let copy = Visit::with(&world, &server, json!({"cwd": cwd}));
        assert_same_view(&world, copy.root(), &cwd);
        copy.end().succeeded().changed(&[]).lacks("warnings");
    }
}

#[test]
#[cfg_attr(windows, ignore = "slow under Wine")]
fn a_repository_with_longer_hashes_or_no_commit_looks_the_same() {
    let (world, server) = setup();
    world.git("init --object-format=sha256");
    world.edit(json!([["write", "a", "mine"]]));
    world.git("add a");
    let first = Visit::new(&world, &server);
    assert_eq!(first.git("status --porcelain --branch"), "## No commits yet on main\nA  a\n");
    let second = first.next_after(|_| world.commit_in("."));
    assert_same_view(&world, second.root(), &world.project);
}

#[cfg(unix)]
#[test]
fn a_clean_filter_holds_in_the_copy() {
    let (world, server) = project(json!([]));
    world.write("project/.git/more", "[filter \"lower\"]\nclean = \"tr 'A-Z' \\\"a-z\\\"\"\n");
    world.git("config include.path more");
    world.edit(json!([["write", ".gitattributes", "a filter=lower\n"], ["write", "a", "MINE\n"]]));
    world.commit_in(".");
    let copy = Visit::new(&world, &server);
    touch(&copy.dir, &["a"]);
    assert_eq!(copy.git("status --porcelain"), "");
}

#[test]
#[cfg_attr(windows, ignore = "slow under Wine")]
fn the_copy_has_the_refs_and_the_author_and_no_way_back_to_the_project() {
    let (world, server) =
        project(json!([["write", ".git/hooks/pre-commit", "#!/bin/sh\nexit 1\n"]]));
    world.edit(json!([["write", "a", "stashed"], ["chmod", ".git/hooks/pre-commit", "755"]]));
    for words in [
        "stash",
        "tag -a v1 -m One",
        "remote add origin ../upstream",
        "update-ref refs/remotes/origin/main HEAD",
        "config user.name Owner",
        "config user.email owner@example.invalid",
        &format!("config core.worktree {}", world.project),
        &format!("config core.hooksPath {}", world.path("project/.git/hooks")),
    ] {
        world.git(words);
    }
    let before = world.tree();
    let copy = Visit::new(&world, &server);
    let refs = copy.git("for-each-ref --format=%(refname)");
    assert_eq!(refs, "refs/heads/main\nrefs/remotes/origin/main\nrefs/tags/v1\n");
    assert_eq!(copy.git("remote"), "");
    copy.edit(json!([["write", "a", "the job's"]]));
    ask(&world, &copy.dir, "commit -am Job");
    assert_eq!(copy.git("log -1 --format=%an"), "Owner\n");
    world.tree().assert_is(&before);
}

#[test]
#[cfg_attr(windows, ignore = "slow under Wine")]
fn a_submodule_has_its_own_git_and_ignore_rules() {
    let (world, server) = with_submodule();
    world.write("project/.git/modules/part/info/exclude", "*.tmp\n");
    world.edit(json!([["write", "part/generated/old", "x"], ["write", "part/old.tmp", "x"]]));
    let before = world.tree();
    let first = Visit::new(&world, &server);
    let check = |copy: &Visit| {
        assert!(copy.dir.join("part/.git").is_dir() && copy.has("part/generated/old"));
        assert_same_view(&world, copy.root(), &world.project);
        assert_same_view(&world, &copy.path("part"), &world.path("project/part"));
    };
    check(&first);
    first.edit(json!([
        ["write", "part/generated/new", "x"],
        ["write", "part/new.tmp", "x"],
        ["write", "part/b", "the job's"]
    ]));
    first.git("-C part commit -am Job");
    first.end().succeeded().changed(&["part/b"]);
    check(&first.next());
    world.tree().assert_is(&before);
}

#[test]
#[cfg_attr(windows, ignore = "slow under Wine")]
fn a_submodule_as_the_project_gets_a_repository_of_its_own() {
    let (world, server) = with_submodule();
    let (before, part) = (world.tree(), world.path("project/part"));
    let copy = Visit::with(&world, &server, json!({"cwd": part}));
    assert_same_view(&world, copy.root(), &part);
    copy.edit(json!([["write", "b", "the job's"]]));
    copy.git("commit -am Job");
    world.tree().assert_is(&before);
}

#[test]
#[cfg_attr(windows, ignore = "slow under Wine")]
fn a_linked_worktree_as_the_project_gets_a_repository_of_its_own() {
    let (world, server) = project(json!([]));
    world.write("project/.git/info/exclude", "*.tmp\n");
    world.git("worktree add -b feature ../linked");
    let linked = world.path("linked");
    edit_in(&linked, json!([["write", "staged", "x"], ["write", "b.tmp", "x"]]));
    world.git("-C ../linked add staged");
    let before = [world.tree(), Tree::of(&linked)];
    let copy = Visit::with(&world, &server, json!({"cwd": linked}));
    assert_eq!(copy.git("status --porcelain --branch"), "## feature\nA  staged\n");
    assert_same_view(&world, copy.root(), &linked);
    copy.git("commit -m Job");
    copy.git("switch main");
    copy.end().succeeded();
    world.tree().assert_is(&before[0]);
    Tree::of(&linked).assert_is(&before[1]);
}

#[test]
#[cfg_attr(windows, ignore = "slow under Wine")]
fn a_project_that_borrows_objects_finds_them_in_its_copy() {
    let (world, server) = project(json!([]));
    world.git("clone --shared . ../borrower");
    let borrower = world.path("borrower");
    world.write("borrower/.git/objects/info/alternates", "../../../project/.git/objects\n");
    let copy = Visit::with(&world, &server, json!({"cwd": borrower}));
    assert_same_view(&world, copy.root(), &borrower);
    assert_eq!(copy.git("show HEAD:a"), "mine\n");
}

#[test]
#[cfg_attr(windows, ignore = "slow under Wine")]
fn a_lock_that_the_users_git_holds_is_not_copied() {
    let (world, server) = project(json!([]));
    world.edit(json!([
        ["write", ".git/index.lock", ""],
        ["write", ".git/refs/heads/main.lock", ""]
    ]));
    let before = world.tree();
    let copy = Visit::new(&world, &server);
    copy.git("commit --allow-empty -m Job");
    world.tree().assert_is(&before);
}
