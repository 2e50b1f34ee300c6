//! What comes along into a copy, and what does not.

use super::*;

#[test]
fn ignored_and_large_files_come_along_but_not_caches_or_other_version_control() {
    let (world, server) = project(json!([]));
    let (left_out, kept) =
        (["src/__pycache__", ".hg", ".jj"], format!(".venv/{SITE}/pad/__pycache__/a.pyc"));
    world.edit(left_out.iter().map(|name| json!(["write", format!("{name}/x"), "x"])).collect());
    world.edit(json!([
        ["write", ".env", "KEY=1"],
        ["write", "dist/app.js", "x"],
        ["write", "node_modules/pad/index.js", "x"],
        ["write", kept, "x"],
        ["write", "large", "sixteen letters.", 17 << 16],
        ["write", "tool", "x"],
        ["chmod", "tool", "555"],
        ["mkdir", "build/empty"]
    ]));
    let expected =
        left_out.iter().fold(world.tree().without(".git"), |tree, name| tree.without(name));
    let copy = Visit::new(&world, &server);
    Tree::of(&copy.dir).without(".git").assert_is(&expected);
    copy.end().succeeded().changed(&[]).lacks("warnings");
}

#[cfg(unix)]
#[test]
fn pipes_are_left_out_and_not_waited_for() {
    let (world, server) = project(json!([]));
    Printed::by(world.command_for("mkfifo").args(["pipe", "pipe.log"])).exits(0);
    let first = Visit::new(&world, &server);
    assert!(!first.has("pipe") && !first.has("pipe.log"));
    first.edit(json!([["delete", "a"]]));
    Printed::by(world.command_for("mkfifo").args([first.path("a"), first.path("left")])).exits(0);
    let second = first.next();
    assert!(!second.has("left") && second.read("a") == "mine\n");
}

#[test]
#[cfg_attr(windows, ignore = "slow under Wine")]
fn cargos_dependencies_are_seeded_once_and_then_the_copys_own() {
    let (world, server) = cargo_project();
    let seeded = "target/debug/deps/app-1";
    backdate(world.path(&format!("project/{seeded}")), 2);
    let first = Visit::new(&world, &server);
    assert_eq!(modified(first.path(seeded)), modified(world.path(&format!("project/{seeded}"))));
    assert!(first.has("target/debug/.fingerprint/app-1/bin-app"));
    assert!(!first.has("target/debug/incremental/app-1"));
    let own = ["deps/new", ".fingerprint/new/lib", "build/new/out"]
        .map(|name| format!("target/debug/{name}"));
    first.edit(writing(&own, "x"));
    let second = first.next_after(|_| {
        world
            .edit(json!([["write", seeded, "\0rebuilt"], ["write", "target/doc/index.html", "x"]]));
    });
    assert!(own.iter().all(|name| second.has(name)) && second.has("target/doc/index.html"));
    assert_eq!(second.read(seeded), "\0mine");
}

#[cfg(unix)]
const PAST_THE_CAP: u64 = (1 << 30) + 1;

/// A file that takes no room in the project.
#[cfg(unix)]
fn sparse(world: &World, name: &str, bytes: u64) -> fs::File {
    let file = fs::File::create(world.write(&format!("project/{name}"), "")).unwrap();
    file.set_len(bytes).unwrap();
    file
}

#[cfg(unix)]
#[test]
fn ignored_paths_come_smallest_first_up_to_a_gibibyte_and_the_rest_is_named() {
    let (world, server) = project(json!([["write", "dist/small", "x"], ["write", "z.log", "x"]]));
    sparse(&world, "build/huge", 1 << 30);
    sparse(&world, "__pycache__/huge", 2 << 30);
    let copy = Visit::new(&world, &server);
    assert!(copy.has("dist/small") && copy.has("z.log") && !copy.has("build/huge"));
    let job = copy.end().succeeded().changed(&[]);
    assert_warned(&job, &["build", ".worktreeinclude"], &["dist", "z.log", "__pycache__"]);
}

#[cfg(unix)]
#[test]
fn dependencies_come_whatever_their_size() {
    let (world, server) = project(json!([["write", "dist/small", "x"]]));
    sparse(&world, "node_modules/pad/huge", PAST_THE_CAP);
    let copy = Visit::new(&world, &server);
    assert_eq!(fs::metadata(copy.path("node_modules/pad/huge")).unwrap().len(), PAST_THE_CAP);
    assert!(copy.has("dist/small"));
    copy.end().succeeded().lacks("warnings");
}

#[cfg(unix)]
#[test]
fn worktreeinclude_lifts_the_cap_for_what_it_lists() {
    use std::os::unix::fs::FileExt;
    let (world, server) = project(json!([["write", ".worktreeinclude", "# Data\n/build/\n"]]));
    sparse(&world, "unlisted.log", PAST_THE_CAP);
    let huge = sparse(&world, "build/huge", PAST_THE_CAP);
    // A debug build is slow to search it, unless it finds the project's path and line ends at once.
    huge.write_all_at(world.project.as_bytes(), 1).unwrap();
    (1..=1024).for_each(|mebibytes| huge.write_all_at(b"\n", (mebibytes << 20) - 1).unwrap());
    let copy = Visit::new(&world, &server);
    assert_eq!(fs::metadata(copy.path("build/huge")).unwrap().len(), PAST_THE_CAP);
    assert!(!copy.has("unlisted.log"));
    assert_warned(&copy.end().succeeded(), &["unlisted.log"], &["build"]);
}

#[cfg(unix)]
#[test]
fn no_copy_is_made_that_would_fill_the_disk() {
    let (world, _) = project(json!([]));
    sparse(&world, "node_modules/pad/huge", 15 << 40);
    // The limit protects the real disk, should the copy be tried.
    let server = world.server_with_room_for(20_000);
    server.run(plain!("isolate": true)).is("status", "failed").mentions("message", "disk");
    assert!(world.runs().is_empty());
}

#[cfg(target_os = "linux")]
#[test]
fn an_unreadable_cache_is_passed_over_in_silence() {
    let world = World::new();
    fill(
        &world,
        json!([
            ["write", ".git/info/exclude", ".mypy_cache\n"],
            ["write", ".mypy_cache/3.12/a.json", "x"],
            ["write", "node_modules/.cache/babel/a", "x"],
            ["write", "node_modules/pad/index.js", "x"]
        ]),
    );
    let locked = [".mypy_cache/3.12/a.json", "node_modules/.cache"];
    world.edit(locked.iter().map(|name| json!(["chmod", name, "000"])).collect());
    let server = unprivileged(&world);
    let copy = Visit::new(&world, &server).next();
    assert!(copy.has("node_modules/pad/index.js"));
    copy.end().succeeded().changed(&[]).lacks("warnings");
}

#[cfg(target_os = "linux")]
#[test]
fn unreadable_source_is_named_and_not_taken_for_deleted() {
    let world = World::new();
    fill(&world, json!([["write", "locked.py", "x"], ["write", "closed/b", "x"]]));
    world.edit(json!([["chmod", "locked.py", "000"], ["chmod", "closed", "000"]]));
    let server = unprivileged(&world);
    let job = server.run(plain!("isolate": true)).succeeded().changed(&[]);
    assert_warned(&job, &["locked.py", "closed"], &[]);
}

#[test]
fn a_cache_that_a_build_has_locked_fails_no_job() {
    let (world, server) = cargo_project();
    let _held = ["target/debug/.cargo-lock", "node_modules/.cache/lock"].map(|name| {
        let file = fs::File::open(world.write(&format!("project/{name}"), "busy")).unwrap();
        file.lock().unwrap();
        file
    });
    let steps = json!([["require", "target/debug/deps/app-1"], ["say", "Done."]]);
    server.run(task!(steps, "isolate": true)).succeeded().lacks("warnings");
}

#[cfg(unix)]
#[test]
fn links_lead_into_the_copy_or_to_the_same_place_outside() {
    let (world, server) = project(json!([["write", "packages/ui/index.js", "x"]]));
    world.write("data/set", "theirs");
    world.edit(json!([
        ["symlink", "node_modules/relative", "../packages/ui"],
        ["symlink", "node_modules/absolute", world.path("project/packages/ui")],
        ["symlink", "node_modules/roundabout", "../../project/packages/ui"],
        ["symlink", "node_modules/dangling", "../nothing"],
        ["symlink", "dist/data", "../../data"]
    ]));
    let copy = Visit::new(&world, &server);
    let real = |name: &str| fs::canonicalize(copy.path(name)).unwrap();
    for name in ["relative", "absolute", "roundabout"] {
        assert_eq!(real(&format!("node_modules/{name}")), real("packages/ui"), "{name}");
    }
    assert!(copy.has("node_modules/dangling"));
    assert_eq!(real("dist/data"), Path::new(&world.path("data")));
}

#[cfg(unix)]
#[test]
fn an_install_or_build_through_a_link_to_outside_stays_in_the_copy() {
    let (world, server) = project(json!([["write", "Cargo.toml", ""]]));
    let files = ["node_modules/pad/index.js", "target/.rustc_info.json", "build/CMakeCache.txt"];
    for file in files {
        world.write(&format!("shared/{file}"), "mine");
        let folder = file.split('/').next().unwrap();
        world.edit(json!([["symlink", folder, world.path(&format!("shared/{folder}"))]]));
    }
    let before = Tree::of(world.path("shared"));
    let mut copy = Visit::new(&world, &server);
    for _ in ["new", "reused"] {
        assert_eq!(copy.read(files[0]), "mine");
        assert!(!copy.has(files[1]) && !copy.has(files[2]));
        copy.edit(writing(&files, "the job's"));
        Tree::of(world.path("shared")).assert_is(&before);
        copy = copy.next();
    }
}

#[cfg(unix)]
#[test]
fn a_target_link_to_an_outside_folder_is_left_out_before_the_first_build_too() {
    let (world, server) = project(json!([["write", "Cargo.toml", ""]]));
    world.edit(json!([["symlink", "target", world.dir("shared")]]));
    Visit::new(&world, &server).edit(json!([["write", "target/debug/app", "the job's"]]));
    assert!(!world.exists("shared/debug"));
}

#[cfg(unix)]
#[test]
fn siblings_that_the_project_names_stand_beside_the_copy() {
    let (world, server) = project(json!([
        ["write", "Cargo.toml", "[dependencies]\nx = { path = \"../crate\" }\n"],
        ["write", "web/package.json", r#"{"dependencies": {"x": "file:../../package"}}"#],
        ["write", "go.mod", "module app\nreplace example.invalid/x => ../module\n"],
        ["write", "pyproject.toml", "[tool.uv.sources]\nx = { path = '../wheel' }\n"],
        ["write", "CMakeLists.txt", "add_subdirectory(../library library)\n"],
        ["symlink", "link", "../linked/file"]
    ]));
    let named = ["crate", "package", "module", "wheel", "library", "linked", "added"];
    for name in named.iter().chain(&["unrelated"]) {
        world.write(&format!("{name}/file"), name);
    }
    for manifest in [
        "crate/Cargo.toml",
        "package/package.json",
        "module/go.mod",
        "wheel/pyproject.toml",
        "library/CMakeLists.txt",
        "unrelated/Cargo.toml",
    ] {
        world.write(manifest, "");
    }
    let first = Visit::with(&world, &server, json!({"add_dirs": [world.path("added")]}));
    named.iter().for_each(|name| assert_eq!(first.read(&format!("../{name}/file")), *name));
    assert!(!first.has("../unrelated") && first.git("status --porcelain").is_empty());
    first.end().succeeded().changed(&[]);
    let second = first.next();
    assert!(second.has("../crate/file") && !second.has("../added"));
    assert!(world.exists("added/file"));
}

#[test]
#[cfg_attr(windows, ignore = "slow under Wine")]
fn what_a_job_left_beside_its_copy_does_not_reach_the_next() {
    let (world, server) = project(json!([]));
    let first = Visit::new(&world, &server);
    first.edit(json!([
        ["write", "../node_modules/pad/index.js", "x"],
        ["write", "../conftest.py", "x"]
    ]));
    let second = first.next();
    assert!(!second.has("../node_modules") && !second.has("../conftest.py"));
}

#[test]
#[cfg_attr(windows, ignore = "slow under Wine")]
fn a_dependency_further_away_than_a_sibling_is_named() {
    let (world, server) = setup();
    world.write("distant/Cargo.toml", "");
    world.write("project/app/Cargo.toml", "[dependencies]\nx = { path = \"../../distant\" }\n");
    let job = server.run(plain!("isolate": true, "cwd": world.path("project/app")));
    assert_warned(&job.succeeded(), &["distant"], &[]);
}
