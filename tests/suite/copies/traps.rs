//! The ways in which a reused copy could test something other than its own code.

use super::*;

#[test]
fn the_last_jobs_dist_build_and_pyc_are_gone() {
    let (world, server) = project(json!([
        ["write", "dist/app.js", "mine"],
        ["write", "node_modules/pad/index.js", "mine"]
    ]));
    let first = Visit::new(&world, &server);
    first.edit(json!([
        ["write", "dist/app.js", "the job's"],
        ["write", "dist/extra.js", "x"],
        ["write", "build/out.o", "x"],
        ["write", "__pycache__/a.cpython-312.pyc", "x"],
        ["write", "node_modules/extra/index.js", "x"],
        ["delete", "node_modules/pad"],
        ["write", "untracked", "x"],
        ["mkdir", "empty"],
        ["delete", "a"]
    ]));
    first.next().assert_mirrors_project();
}

#[test]
fn a_restored_source_is_newer_than_the_last_jobs_binary() {
    let (world, server) = cargo_project();
    world.edit(json!([["write", "src/untracked.rs", "mine"]]));
    let sources = ["src/main.rs", "src/untracked.rs"];
    sources.iter().for_each(|name| backdate(world.path(&format!("project/{name}")), 30));
    let first = Visit::new(&world, &server);
    first.edit(writing(&sources, "the job's"));
    first.edit(json!([["write", "target/debug/deps/app-1", "\0the job's"]]));
    let second = first.next();
    for name in sources {
        assert_eq!(second.read(name), world.read(name));
        assert!(modified(second.path(name)) > modified(second.path("target/debug/deps/app-1")));
    }
}

#[test]
fn the_users_stale_build_does_not_look_fresh() {
    let (world, server) = project(json!([["write", "build/a.o", "\0stale"]]));
    world.edit(json!([["write", "build/a.d", format!("a.o: {}\n", world.path("project/a"))]]));
    let outputs = ["build/a.o", "build/a.d"];
    outputs.iter().for_each(|name| backdate(world.path(&format!("project/{name}")), 2));
    let check = |copy: &Visit| {
        for name in outputs {
            assert_eq!(modified(copy.path(name)), modified(world.path(&format!("project/{name}"))));
            assert!(modified(copy.path(name)) < modified(copy.path("a")));
        }
    };
    let first = Visit::new(&world, &server);
    check(&first);
    first.edit(json!([["write", "build/a.o", "\0fresh"]]));
    check(&first.next());
}

#[test]
#[cfg_attr(windows, ignore = "slow under Wine")]
fn a_restored_ignored_input_makes_cargo_build_again() {
    let (world, server) = cargo_project();
    world.edit(json!([["write", ".env", "mine"], ["write", "src/deep/other.rs", ""]]));
    await_trust(&world);
    let first = Visit::new(&world, &server);
    first.edit(json!([
        ["write", ".env", "the job's"],
        ["write", "target/debug/deps/app-1", "\0holds the job's .env"]
    ]));
    let second = first.next();
    assert_eq!(second.read(".env"), "mine");
    let built = modified(second.path("target/debug/deps/app-1"));
    for name in ["src/main.rs", "src/deep/other.rs"] {
        assert!(modified(second.path(name)) > built, "{name}");
    }
}

#[test]
fn target_debug_app_is_never_the_last_jobs() {
    let (world, server) = cargo_project();
    let first = Visit::new(&world, &server);
    first.edit(json!([
        ["write", "target/debug/deps/app-1", "\0the job's"],
        ["write", "target/debug/app", "\0the job's"],
        ["write", "target/debug/examples/demo", "\0the job's"],
        ["write", "target/release/.cargo-lock", ""],
        ["write", "target/release/app", "\0the job's"]
    ]));
    let second = first.next();
    assert!(!second.holds("target/debug/app", "\0the job's"));
    assert!(!second.has("target/debug/examples/demo") && !second.has("target/release/app"));
    assert_eq!(second.read("target/debug/deps/app-1"), "\0the job's");
}

#[test]
fn a_rewritten_finder_does_not_match_its_old_pyc() {
    let (world, server) = project(json!([]));
    venv(&world, "project/.venv");
    let finder = format!(".venv/{SITE}/__editable___app_finder.py");
    let mapping = |root: &str| format!("MAPPING = {{'app': {}}}\n", json!(root));
    let compiled = format!(".venv/{SITE}/__pycache__/__editable___app_finder.cpython-312.pyc");
    world.edit(json!([["write", finder, mapping(&world.project)], ["write", compiled, "\0old"]]));
    let original = world.path(&format!("project/{finder}"));
    backdate(&original, 2);
    let copy = Visit::new(&world, &server);
    assert_eq!(copy.read(&finder), mapping(copy.root()));
    // Python takes a `.pyc` for current if the source has its size, and its time to the second.
    let is_redated = modified(copy.path(&finder)) > modified(original) + Duration::from_secs(3600);
    assert!(is_redated || !copy.has(&compiled));
}

#[test]
fn an_edit_of_the_same_size_and_time_is_seen_on_either_side() {
    let names =
        ["by-user", "by-job", "while-idle"].map(|name| [name.into(), format!("dist/{name}")]);
    let steps = |step: &str, names: &[String], text: &str| -> Value {
        names.iter().map(|name| json!([step, name, text])).collect()
    };
    let (world, server) = project(steps("write", names.as_flattened(), "0"));
    await_trust(&world);
    let mut copy = Visit::new(&world, &server);
    // First on old files, then on those that have just been written.
    for (mine, other) in [("1", "2"), ("3", "4")] {
        copy.edit(steps("forge", &names[1], other));
        copy = copy.next_after(|idle| {
            world.edit(steps("forge", &names[0], mine));
            edit_in(idle, steps("forge", &names[2], other));
        });
        copy.assert_mirrors_project();
        assert_eq!(copy.git("diff --name-only"), "by-user\n");
    }
}

#[test]
fn branches_tags_stashes_hooks_config_and_locks_do_not_leak() {
    let (world, server) = project(json!([]));
    world.git("branch kept");
    let (before, refs) = (world.tree(), world.git("for-each-ref"));
    let first = Visit::new(&world, &server);
    first.edit(json!([["write", "a", "stashed"]]));
    for words in [
        "stash",
        "switch -c job",
        "commit --allow-empty -m Job",
        "tag v1",
        "branch -D kept",
        "config job.was here",
    ] {
        first.git(words);
    }
    let left =
        ["hooks/pre-commit", "index.lock", "refs/heads/main.lock", "MERGE_HEAD", "info/exclude"];
    first
        .edit(left.iter().map(|name| json!(["write", format!(".git/{name}"), "#job\n"])).collect());
    let second = first.next();
    assert_eq!(second.git("for-each-ref"), refs);
    assert_eq!(second.git("status --porcelain --branch"), "## main\n");
    assert!(!second.git("config --list").contains("job.was"));
    assert!(!second.git("reflog --all").contains("Job"));
    for name in left {
        let text = fs::read_to_string(second.path(&format!(".git/{name}"))).unwrap_or_default();
        assert!(!text.contains("#job"), "{name}");
    }
    second.git("commit --allow-empty -m Next");
    world.tree().assert_is(&before);
}

#[test]
fn the_copy_borrows_no_git_objects() {
    let (world, server) = project(json!([]));
    world.git("repack -ad");
    let packs = fs::read_dir(world.path("project/.git/objects/pack")).unwrap();
    let packs: Vec<_> = packs.map(|pack| pack.unwrap().path()).collect();
    let times = || packs.iter().map(modified).collect::<Vec<_>>();
    let before = times();
    let copy = Visit::new(&world, &server);
    // Git re-dates a pack that already has the object which it was about to write.
    copy.git("hash-object -w a");
    assert_eq!(times(), before);
    world.edit(json!([["rename", ".git/objects", ".git/collected"]]));
    assert_eq!(copy.git("show HEAD:a"), "mine\n");
}

#[cfg(unix)]
#[test]
fn links_and_hard_links_that_the_job_left_are_not_written_through() {
    let names = ["soft", "hard", "twin", "folder/f", "dist/f", "dist/hard"];
    let (world, server) = project(writing(&names, "mine"));
    let outside = world.dir("outside");
    let [file, folder] = [world.write("outside/file", "theirs"), world.dir("outside/folder")];
    world.write("outside/folder/f", "theirs");
    let (before, project, time) = (Tree::of(&outside), world.tree(), modified(&file));
    let first = Visit::new(&world, &server);
    for (step, name, target) in [
        ("symlink", "soft", &file),
        ("symlink", "folder", &folder),
        ("symlink", "dist", &folder),
        ("symlink", ".git/objects", &folder),
        ("hardlink", "hard", &file),
        ("hardlink", "twin", &world.path("project/twin")),
    ] {
        first.edit(json!([["delete", name], [step, name, target]]));
    }
    first.edit(json!([["symlink", "extra", folder]]));
    first.end();
    let second = Visit::new(&world, &server);
    second.assert_mirrors_project();
    second.edit(writing(&names, "the job's"));
    second.git("commit -am Job");
    Tree::of(&outside).assert_is(&before);
    assert_eq!(modified(&file), time);
    world.tree().assert_is(&project);
}

#[cfg(target_os = "linux")]
#[test]
fn read_only_folders_that_the_job_left_are_no_obstacle() {
    let world = World::new();
    fill(&world, json!([["write", "src/b", "mine"]]));
    let server = unprivileged(&world);
    let first = Visit::new(&world, &server);
    first.edit(json!([
        ["write", "src/b", "the job's"],
        ["chmod", "src/b", "400"],
        ["chmod", "src", "500"],
        ["write", "build/module/f", "x"],
        ["chmod", "build/module", "000"],
        ["chmod", "build", "500"],
        ["write", ".git/hooks/pre-commit", "x"],
        ["chmod", ".git/hooks", "500"],
        ["chmod", ".", "500"]
    ]));
    let second = first.next();
    second.assert_mirrors_project();
    assert!(!second.has(".git/hooks/pre-commit"));
}

#[cfg(unix)]
#[test]
fn a_copy_whose_runner_was_killed_in_mid_sync_is_mended() {
    let (world, server) = project(json!([["write", "dist/app.js", "mine"]]));
    let stalling = stalling(&world);
    let job = start_stalled(&world, &stalling);
    world.kill_runner(&job);
    server.result(&job).failed("interrupted");
    let half_made = slots(&world);
    world.edit(json!([["write", "a", "later"]]));
    let copy = Visit::new(&world, &server);
    assert_eq!([copy.slot()], half_made[..]);
    copy.assert_mirrors_project();
    assert_eq!(copy.git("status --porcelain"), " M a\n");
}

#[test]
#[cfg_attr(windows, ignore = "slow under Wine")]
fn a_cut_or_lost_manifest_hides_no_difference() {
    let (world, server) = project(json!([["write", "dist/app.js", "mine"]]));
    await_trust(&world);
    let mut copy = Visit::new(&world, &server);
    for damage in ["cut", "garbled", "empty", "lost"] {
        copy.edit(json!([["forge", "a", "job!\n"], ["write", "dist/extra.js", "x"]]));
        copy = copy.next_after(|idle| {
            let manifest = idle.with_file_name(".own").join("manifest");
            let bytes = fs::read(&manifest).unwrap();
            let done = match damage {
                "cut" => fs::write(manifest, &bytes[..bytes.len() / 2]),
                "garbled" => fs::write(manifest, vec![0xff; bytes.len()]),
                "empty" => fs::write(manifest, ""),
                _ => fs::remove_file(manifest),
            };
            done.unwrap();
        });
        copy.assert_mirrors_project();
    }
}

#[test]
#[cfg_attr(windows, ignore = "slow under Wine")]
fn a_corrupt_index_is_rebuilt() {
    let (world, server) = project(json!([]));
    let corrupt = json!([["write", ".git/index", "DIRC, and then nothing of use"]]);
    let second = Visit::new(&world, &server).next_after(|idle| edit_in(idle, corrupt));
    assert_eq!(second.git("status --porcelain"), "");
}

#[test]
#[cfg_attr(windows, ignore = "slow under Wine")]
fn ignored_files_that_vanish_during_the_sync_fail_no_job() {
    let (world, server) = project(json!([]));
    let folders = ["node_modules/.cache", "build/tmp", "target/debug/deps"];
    std::thread::scope(|scope| {
        let world = &world;
        let jobs = scope.spawn(move || {
            for _ in 0..5 {
                server
                    .run(task!([["require", "a"], ["say", "Done."]], "isolate": true))
                    .succeeded();
            }
        });
        for folder in folders.iter().cycle().take_while(|_| !jobs.is_finished()) {
            let part = |n| json!(["write", format!("{folder}/{}/{n}", n % 4), "x"]);
            world.edit(json!([["mkdir", folder], ["delete", folder]]));
            world.edit((0..40).map(part).collect());
        }
    });
}

#[cfg(target_os = "linux")]
#[test]
fn an_unreadable_ignored_file_is_skipped_and_named() {
    let world = World::new();
    fill(&world, json!([["write", "dist/locked.js", "old"], ["write", "dist/open.js", "x"]]));
    let server = unprivileged(&world);
    let second = Visit::new(&world, &server).next_after(|_| {
        world.edit(json!([["write", "dist/locked.js", "new"], ["chmod", "dist/locked.js", "000"]]));
    });
    assert!(second.has("dist/open.js") && !second.has("dist/locked.js"));
    assert_warned(&second.end().succeeded().changed(&[]), &["locked.js"], &["open.js"]);
}

#[test]
fn a_surviving_process_does_not_write_into_the_next_job() {
    for is_killed in [false, true] {
        let (world, server) = project(json!([]));
        let late = json!([["leave_session"], world.gate(), ["play", world.path("late")]]);
        let job = server.start(task!(
            [["spawn", "survivor", late], ["wait", world.path("end")], ["say", "Done."]],
            "isolate": true
        ));
        let file = Path::new(world.await_agy(&job)["cwd"].as_str().unwrap()).join("late");
        world.write("late", &json!([["quietly", ["write", file, "x"]]]).to_string());
        let survivor = eventually("the process to wait", || {
            world.processes_with("survivor").pop().filter(|process| process["waiting"] == true)
        });
        match is_killed {
            true => world.kill_runner(&job),
            false => drop(world.write("end", "")),
        }
        server.result(&job);
        let next = Visit::new(&world, &server);
        world.open_gate();
        eventually("the process to end", || (!survivor.alive()).then_some(()));
        next.assert_mirrors_project();
    }
}

#[cfg(unix)]
#[test]
fn a_space_in_the_copys_path_breaks_no_shebang() {
    let (world, _) = project(json!([]));
    venv(&world, "project/.venv");
    let home = world.dir("my home");
    let server = world.server_with(&[("HOME", &home), ("ANTIGRAVITY_MCP_JOBS_DIR", &world.jobs)]);
    let copy = Visit::with(&world, &server, json!({"verify_command": ".venv/bin/pytest"}));
    assert!(copy.dir.starts_with(home));
    assert!(copy.read(".venv/bin/pytest").ends_with("\nimport pytest\n"));
    let said = format!("python is {}", copy.path(".venv/bin/python"));
    copy.end().succeeded().mentions("verify", said);
}

/// The project is mounted at `/mnt` for the server alone, where the kernel allows that.
#[cfg(target_os = "linux")]
#[test]
fn a_project_at_a_path_such_as_src_has_only_known_files_rewritten() {
    let text = "see /mnt/lib\n";
    let known = [format!(".venv/{SITE}/app.pth"), "build/CMakeCache.txt".into()];
    let others = ["node_modules/pad/index.js", "dist/app.js", ".venv/share/notes"];
    let (world, _) = project(json!([["write", ".venv/pyvenv.cfg", "home = /usr/bin\n"]]));
    let names = known.iter().map(String::as_str).chain(others);
    world.edit(names.map(|name| json!(["write", name, text])).collect());
    let mounted = |program: &str| {
        let mut command = world.command_for("unshare");
        let line = "mount --bind . /mnt && cd /mnt && exec \"$0\"";
        command.args(["-rm", "/bin/sh", "-c", line, program]);
        command
    };
    if !mounted("true").output().is_ok_and(|output| output.status.success()) {
        return eprintln!("skipped: this machine allows no private mount");
    }
    let server = world.connect(&mut mounted(BINARY));
    let copy = Visit::new(&world, &server);
    known.iter().for_each(|name| assert_eq!(copy.read(name), text.replace("/mnt", copy.root())));
    others.iter().for_each(|name| assert_eq!(copy.read(name), text, "{name}"));
}
