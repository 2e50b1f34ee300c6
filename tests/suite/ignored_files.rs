//! What git ignores is restorable or named all the same, and never shown.

use crate::kit::*;

const SECRET: &str = "KEY=hunter2\n";

fn project() -> (World, Server) {
    let (world, server) = repository(json!([
        ["write", ".gitignore", ".env\ndata/\nbuild/\nnode_modules/\nenv/\n*.log\n*.o\n"],
        ["write", "main.c", "old\n"],
    ]));
    world.edit(json!([
        ["write", ".env", SECRET],
        ["write", "data/dev/app.db", "\0rows"],
        ["write", "run.log", "one\n"],
    ]));
    (world, server)
}

fn run(server: &Server, steps: &[Value]) -> Reply {
    let steps: Value = steps.iter().cloned().chain([json!(["say", "Done."])]).collect();
    server.run(json!({"prompt": script(steps)})).succeeded()
}

#[track_caller]
fn only_warning(job: &Reply) -> &str {
    let [warning] = strings(&job["warnings"])[..] else { panic!("not one warning: {}", **job) };
    warning
}

#[test]
fn what_a_command_overwrote_or_deleted_is_named_and_comes_back_with_all() {
    let (world, server) = project();
    let before = world.tree();
    let job = run(&server, &[by_command(".env", "KEY=\n"), json!(["delete", "data/dev/app.db"])]);
    assert!([".env", "data/dev/app.db"].iter().all(|name| only_warning(&job).contains(name)));
    server.undo(&job.changed(&[])).succeeded().is("total_files", 0).mentions("warnings", ".env");
    world.assert_reversible(&server, &job, &before);
}

#[test]
fn a_cleaned_tree_comes_back_with_its_folders_and_modes() {
    let (world, server) = project();
    world.edit(json!([
        ["write", "data/keys/id", "x"],
        ["chmod", "data/keys/id", "400"],
        ["chmod", "data/keys", "700"],
        ["mkdir", "data/empty"]
    ]));
    let before = world.tree();
    let job = run(&server, &[git_step("clean -fdx")]).mentions("warnings", "data/keys/id");
    world.assert_reversible(&server, &job, &before);
}

#[test]
fn a_database_or_a_log_is_restored_only_by_name() {
    let (world, server) = project();
    let before = world.tree();
    let job = run(
        &server,
        &[by_command("data/dev/app.db", "\0more"), by_command("run.log", "one\ntwo\n")],
    );
    let after = world.tree();
    server.undo_all(&job.mentions("warnings", "paths")).succeeded().mentions("warnings", "run.log");
    world.tree().assert_is(&after);
    server
        .undo_paths(&job, &["data", "run.log"])
        .is("files", json!(["data/dev/app.db", "run.log"]));
    world.tree().assert_is(&before);
    server.apply(&job).succeeded();
    world.tree().assert_is(&after);
}

#[test]
fn one_that_has_changed_since_is_skipped_and_named_until_it_is_gone() {
    let (world, server) = project();
    let steps = [
        by_command(".env", "KEY=\n"),
        json!(["delete", "run.log"]),
        json!(["write", "main.c", "new\n"]),
    ];
    let job = run(&server, &steps);
    world.edit(json!([["write", ".env", "KEY=newer\n"], ["write", "run.log", "fresh\n"]]));
    let undone = server.undo_all(&job).succeeded().is("files", json!(["main.c"]));
    undone.mentions("warnings", ".env").mentions("warnings", "run.log");
    server.undo_paths(&job, &[".env"]).succeeded().is("total_files", 0);
    assert_eq!([world.read(".env"), world.read("run.log")], ["KEY=newer\n", "fresh\n"]);
    world.edit(json!([["delete", ".env"]]));
    server.undo_paths(&job, &[".env"]).succeeded();
    assert_eq!(world.read(".env"), SECRET);
}

#[test]
fn they_outlive_a_killed_runner() {
    let (world, server) = project();
    let before = world.tree();
    let job = server.start(task!([
        ["write", ".env", "KEY=\n"],
        ["delete", "data"],
        ["command", "make"],
        ["hang"]
    ]));
    server.await_status(&job, "progress", "make");
    world.kill_runner(&job);
    let job = server.result(&job).failed("interrupted").changed(&[".env"]);
    world.assert_reversible(&server, &job.mentions("warnings", "app.db"), &before);
}

#[test]
fn rebuilt_output_is_one_short_line_and_blocks_no_undo() {
    let (world, server) = project();
    let objects = |text: &str| -> Vec<_> {
        let names = (0..150).flat_map(|n| [format!("build/{n}.o"), format!("{n}.o")]);
        names.map(|name| json!(["write", name, text])).collect()
    };
    world.edit(objects("\0old").into());
    let rebuild = objects("\0newer").into_iter().map(|step| json!(["quietly", step])).collect();
    let steps = [
        json!(["write", "main.c", "new\n"]),
        world.long_script(rebuild),
        by_command("build/local.conf", "x"),
    ];
    let job = run(&server, &steps).changed(&["main.c"]);
    let warning = only_warning(&job);
    assert!(warning.len() < 250 && warning.contains("150 .o files in build"), "{warning}");
    job.mentions("warnings", "build/local.conf");
    assert!(!server.diff(&job).text("diff").contains(".o"));
    let named = server.call("antigravity_job_diff", json!({"job_id": job.id(), "path": "build"}));
    named.mentions("diff", "# build/149.o changed");
    server.undo(&job).succeeded().is("files", json!(["main.c"]));
}

#[test]
fn dependencies_caches_and_files_saved_again_as_they_were_go_unmentioned() {
    let (world, server) = project();
    let files =
        ["node_modules/a/index.js", "env/lib/a.py", "build/__pycache__/a.pyc", "data/tmp/a"];
    world.edit(json!([["write", "env/pyvenv.cfg", ""], ["write", "data/tmp/CACHEDIR.TAG", ""]]));
    world.edit(files.map(|name| json!(["write", name, "old"])).into());
    let mut steps = Vec::from(files.map(|name| by_command(name, "newer")));
    steps.push(by_command(".env", SECRET));
    run(&server, &steps).changed(&[]).lacks("warnings");
    run(&server, &[json!(["write", files[0], "patched"])])
        .changed(&[])
        .mentions("warnings", files[0]);
}

#[test]
fn what_is_too_large_to_hold_is_named_and_crowds_out_nothing_small() {
    let (world, server) = project();
    world.edit((0..5).map(|n| json!(["write", format!("build/{n}"), "x", 15 << 20])).collect());
    world.edit(json!([["write", "big.log", "x", 17 << 20], ["write", "data/rows", "x", 15 << 20]]));
    let data = Tree::of(world.path("project/data"));
    let job = run(&server, &["big.log", "build/4", "data"].map(|name| json!(["delete", name])));
    job.mentions("warnings", "cannot be restored: big.log, build/4");
    server.undo_all(&job).succeeded().mentions("warnings", "big.log");
    Tree::of(world.path("project/data")).assert_is(&data);
}

#[test]
fn undo_stores_nothing_of_a_file_that_it_cannot_restore() {
    let (world, server) = project();
    world.edit(json!([["write", "big.log", "x", 17 << 20]]));
    let job = run(&server, &[world.long_script(json!([by_command("big.log", "PRIVATE")]))]);
    server.undo_all(&job).succeeded().mentions("warnings", "big.log");
    assert!(!world.stores("PRIVATE"));
}

#[test]
fn what_agys_tools_write_is_listed_and_a_plain_undo_takes_it_out() {
    let (world, server) = project();
    let (before, names) = (world.tree(), [".env", "build/new/made", "data/dev/seed.json"]);
    let job = run(&server, &names.map(|name| json!(["write", name, "job\n"])));
    server.undo(&job.changed(&names).lacks("warnings")).succeeded();
    world.tree().assert_is(&before);
}

#[test]
fn the_diff_names_an_ignored_file_and_never_shows_it() {
    let appended = format!("{SECRET}PORT=3\n");
    for (step, name) in [
        (json!(["write", ".env", appended]), ".env"),
        (json!(["write", "data/copy", SECRET]), "data/copy"),
        (json!(["rename", ".env", "settings"]), "settings"),
        (by_command(".env.bak", SECRET), ".env.bak"),
    ] {
        let (world, server) = project();
        let job = run(&server, &[step]).changed(&[name]);
        let diff = server.diff(&job).mentions("diff", format!("# {name} changed"));
        let printed = world.cli(&["diff", job.id()]).shows(name);
        assert!(!format!("{} {} {}", *job, *diff, printed.out).contains("hunter2"));
    }
}

#[test]
fn a_copy_of_source_is_shown_though_an_ignored_file_has_the_same_text() {
    let (world, server) = project();
    world.edit(json!([["write", "build/main.c", "old\n"]]));
    server.diff(&run(&server, &[by_command("copy.c", "old\n")])).mentions("diff", "+old");
}

#[test]
fn nor_does_the_diff_of_a_follow_up_in_a_copy() {
    let (_world, server) = project();
    let write =
        |line: &str| json!([["write", "data/new", format!("{SECRET}{line}")], ["say", "Done."]]);
    let mut job = server.run(task!((write("")), "isolate": true)).succeeded();
    for line in ["PORT=1\n", "PORT=2\n"] {
        job = server.resume(task!((write(line)), "job_id": job.id())).changed(&["data/new"]);
        let diff = server.diff(&job).mentions("diff", "# data/new changed");
        assert!(!diff.to_string().contains("hunter2"));
    }
}

#[test]
fn ignore_files_are_heeded_without_a_repository_and_in_one_that_git_refuses() {
    for (cwd, refused) in [("project", false), ("project", true), ("project/part", true)] {
        let (world, server) = setup();
        world.edit(json!([
            ["write", ".gitignore", "\u{feff}.env\r\n"],
            ["write", "part/.gitignore", "*.key"]
        ]));
        if refused {
            world.commit_in(".");
            world.git("config core.repositoryFormatVersion 99");
        }
        world.edit(json!([
            ["write", "part/.env", SECRET],
            ["write", "part/a.key", SECRET],
            ["write", "part/a", "PUBLIC"]
        ]));
        server.run(plain!("cwd": world.path(cwd))).succeeded().lacks("warnings");
        assert!(world.stores("PUBLIC") && !world.stores("hunter2"), "{cwd} {refused}");
    }
}

#[test]
fn git_settings_from_the_environment_reach_our_git() {
    let (world, _) = repository(json!([["write", "a", "PUBLIC"]]));
    world.edit(json!([["write", "secret", SECRET]]));
    let excludes = world.write("excludes", "secret\n");
    let server = world.server_with(&[
        ("GIT_CONFIG_COUNT", "1"),
        ("GIT_CONFIG_KEY_0", "core.excludesFile"),
        ("GIT_CONFIG_VALUE_0", &excludes),
    ]);
    server.run(plain!()).succeeded();
    assert!(world.stores("PUBLIC") && !world.stores("hunter2"));
}

#[test]
fn what_a_command_changes_in_add_dirs_is_named() {
    for isolate in [false, true] {
        let (world, server) = project();
        let [edited, deleted, _] = ["edited", "deep/deleted", "same"]
            .map(|name| world.write(&format!("vendor/{name}"), "old"));
        let steps = json!([
            by_command(&edited, "newer"),
            ["delete", deleted],
            by_command(&world.path("vendor/added"), "x"),
            ["say", "Done."]
        ]);
        let job = server.run(task!(steps, "add_dirs": [world.path("vendor")], "isolate": isolate));
        let said = job.succeeded().changed(&[]).mentions("warnings", "cannot restore")["warnings"]
            .to_string();
        assert_eq!(
            ["edited", "deleted", "added", "same"].map(|name| said.contains(name)),
            [true, true, true, false]
        );
    }
}

#[cfg(unix)]
#[test]
fn so_is_a_file_elsewhere_that_a_link_leads_to() {
    let (world, server) = project();
    let [env, config] = ["env", "config"].map(|name| world.write(&format!("common/{name}"), "old"));
    world.edit(json!([
        ["delete", ".env"],
        ["symlink", ".env", env],
        ["symlink", "config", config]
    ]));
    let job = run(&server, &[by_command(".env", "newer"), by_command("config", "newer")]);
    job.changed(&[]).mentions("warnings", "common/env").mentions("warnings", "common/config");
}

#[test]
fn so_is_what_leaves_the_sandbox_and_changes_the_rest_of_the_repository() {
    let (world, server) = project();
    let [cwd, _] = ["part", ".git/hooks"].map(|name| world.dir(&format!("project/{name}")));
    let check = world.verifier(json!([
        by_command("../main.c", "formatted"),
        ["delete", "../.env"],
        by_command("../.git/hooks/pre-commit", "x"),
        git_step("config user.name Other"),
    ]));
    let job = server.run(plain!("cwd": cwd, "verify_command": check)).succeeded().changed(&[]);
    let warning = only_warning(&job);
    assert!(
        ["main.c", ".env", "pre-commit", "config"].iter().all(|name| warning.contains(name)),
        "{warning}"
    );
    server.run(plain!("cwd": cwd, "verify_command": world.verifier(json!([])))).lacks("warnings");
}

#[test]
fn a_parent_in_add_dirs_does_not_name_the_project_or_our_own_files() {
    let (world, server) = setup();
    let cwd = world.dir("home/work");
    let job = server
        .run(task!([["write", "a", "x"], ["say", "Done."]], "cwd": cwd, "add_dirs": [world.home]));
    job.succeeded().changed(&["a"]).lacks("warnings");
}

#[test]
fn version_control_and_desktop_litter_are_never_changes() {
    for store in [".hg", ".svn", "part/.jj"] {
        let (world, server) = setup();
        let commits = format!("{store}/store/log");
        world.edit(json!([["write", commits, "one"], ["write", "part/a", "old"]]));
        let litter =
            [".DS_Store", "part/thumbs.DB", "part/.a.swp"].map(|name| by_command(name, "x"));
        let steps =
            [&litter[..], &[by_command(&commits, "one, two"), json!(["write", "part/a", "job"])]]
                .concat();
        let job = run(&server, &steps).changed(&["part/a"]).lacks("warnings");
        server.undo(&job).succeeded();
        server.apply(&job).succeeded();
        server.undo_all(&job).is("files", json!(["part/a"]));
        assert_eq!(world.read(&commits), "one, two");
    }
}

#[test]
fn litter_that_agy_writes_itself_is_named() {
    let (_world, server) = project();
    run(&server, &[json!(["write", "desktop.ini", "x"])]).mentions("warnings", "desktop.ini");
}

#[test]
fn a_long_list_says_how_many_files_it_leaves_out() {
    let (world, server) = project();
    let rare = (0..9).map(|n| format!("build/a.{n}"));
    let names = rare.chain((0..100).map(|n| format!("build/{n}.js")));
    let steps = world.long_script(names.map(|name| by_command(&name, "x")).collect());
    run(&server, &[steps]).mentions("warnings", "and 101 more");
}

#[test]
fn a_deleted_repository_is_named() {
    let (world, server) = project();
    for folder in ["nested", "data/clone"] {
        world.edit(json!([["write", format!("{folder}/a"), "x"]]));
        world.commit_in(folder);
    }
    let job = run(&server, &[json!(["delete", "nested"]), json!(["delete", "data/clone"])]);
    job.changed(&["nested/a"])
        .mentions("warnings", "nested/.git")
        .mentions("warnings", "data/clone/.git");
}

#[cfg(windows)]
#[test]
fn a_file_named_like_a_device_is_skipped() {
    let (world, server) = project();
    let devices = ["nul", "AUX.txt"].map(|name| format!(r"\\?\{}\{name}", world.project));
    devices.iter().for_each(|path| std::fs::write(path, "x").unwrap());
    for isolate in [true, false] {
        let job =
            server.run(task!([["write", "main.c", "new"], ["say", "Done."]], "isolate": isolate));
        job.succeeded().changed(&["main.c"]);
    }
    devices.iter().for_each(|path| std::fs::remove_file(path).unwrap());
}
