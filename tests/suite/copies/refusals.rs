//! A command that would test or change the user's own files is refused before there is a job.

use super::*;

#[track_caller]
fn assert_refused(server: &Server, checks: &[String]) {
    for check in checks {
        println!("{check}");
        let reply = server.run(plain!("isolate": true, "verify_command": check));
        reply.refused("invalid_argument").lacks("job_id");
    }
    assert!(server.jobs(json!({})).is_empty());
}

#[test]
fn a_command_that_names_the_project() {
    let (world, server) = project(json!([]));
    let (root, file) = (&world.project, world.path("project/a"));
    assert_refused(
        &server,
        &[
            format!("cd {root} && make"),
            format!("make -C \"{root}\""),
            format!("pytest --rootdir={root}"),
            format!("python {}", world.path("project/not/yet/written.py")),
            format!("sort < {file}"),
        ],
    );
    let allowed = plain!("isolate": true, "allow_commands": [format!("make -C {root}")]);
    server.run(allowed).refused("invalid_argument").mentions("message", root);
    assert!(world.runs().is_empty() && slots(&world).is_empty());
}

#[cfg(unix)]
#[test]
fn a_command_that_reaches_the_project_by_a_link_or_the_home_folder() {
    let (world, server) = project(json!([]));
    world.edit(json!([["symlink", world.path("home/alias"), world.project]]));
    let checks = [
        &format!("cd {} && make", world.path("home/alias")),
        "cd ~/alias && make",
        "cd ~/../project && make",
        "make -C $HOME/alias",
        "make -C \"${HOME}/alias\"",
        "PYTHONPATH=/opt/lib:$HOME/alias/src pytest",
        &format!("bash -c 'cd {} && make'", world.project),
    ];
    assert_refused(&server, &checks.map(String::from));
}

#[test]
fn a_check_with_a_cargo_folder_of_its_own() {
    let (world, server) = cargo_project();
    let shared = world.dir("shared-target");
    let checks = [
        format!("cargo test --target-dir {shared}"),
        format!("cargo test --target-dir={shared}"),
        #[cfg(unix)]
        format!("CARGO_TARGET_DIR={shared} cargo test"),
    ];
    assert_refused(&server, &checks);
}

#[test]
fn an_outside_environment_that_would_import_the_project() {
    let (world, server) = project(json!([["write", "pyproject.toml", ""]]));
    venv(&world, "by-pth");
    let finder = format!("MAPPING = {{'app': {}}}\n", json!(world.path("project/app")));
    edit_in(
        Path::new(&venv(&world, "by-finder")).join(SITE),
        json!([["delete", "app.pth"], ["write", "__editable___app_finder.py", finder]]),
    );
    let program = |venv: &str, name: &str| world.path(&format!("{venv}/{BIN}/{name}"));
    let checks = [
        program("by-pth", "python") + " -m pytest",
        program("by-pth", "pytest"),
        program("by-finder", "python") + " -m pytest",
        #[cfg(unix)]
        format!(". {} && pytest", program("by-pth", "activate")),
    ];
    assert_refused(&server, &checks);
}

#[cfg(unix)]
#[test]
fn an_unrelated_environment_may_be_used_but_not_installed_into() {
    let (world, server) = project(json!([["write", "pyproject.toml", ""]]));
    let tools = venv(&world, "tools");
    edit_in(&tools, json!([["delete", format!("{SITE}/app.pth")]]));
    assert_refused(&server, &[format!("{tools}/bin/python -m pip install -e . && pytest")]);
    let check = format!("{tools}/bin/python -m pytest");
    server.run(plain!("isolate": true, "verify_command": check)).succeeded();
}

#[cfg(unix)]
#[test]
fn a_check_that_stays_in_its_folder_or_runs_in_place_is_accepted() {
    let (world, server) = project(json!([["write", "src/b", "x"]]));
    let other = world.dir("project2");
    let check = format!("test -f ./a && cd src && test -f ../a -a -d {other} -a -d \"$HOME\"");
    server.run(plain!("isolate": true, "verify_command": check)).succeeded();
    server.run(plain!("verify_command": format!("cd {} && test -f a", world.project))).succeeded();
}

#[cfg(unix)]
#[test]
fn a_follow_up_is_held_to_the_same_rule() {
    let (world, server) = project(json!([]));
    let check = format!("cd {} && test -f a", world.project);
    let in_place = server.run(plain!("verify_command": check)).succeeded();
    server.resume(plain!("job_id": in_place.id(), "isolate": true)).refused("invalid_argument");
    let isolated = server.run(plain!("isolate": true)).succeeded();
    let next = plain!("job_id": isolated.id(), "verify_command": check);
    server.resume(next).refused("invalid_argument");
}

#[cfg(unix)]
#[test]
fn a_build_folder_or_a_package_elsewhere_that_is_built_from_the_project() {
    let (world, server) = project(json!([]));
    let home = format!("CMAKE_HOME_DIRECTORY:INTERNAL={}\n", world.project);
    world.write("out/CMakeCache.txt", &home);
    world.write("app/package.json", r#"{"dependencies": {"lib": "file:../project"}}"#);
    world.write("app/test/all.js", "");
    let checks = [
        format!("cmake --build {}", world.path("out")),
        "cmake --build ../out".into(),
        "cd ../app && npm test".into(),
        "node ../app/test/all.js".into(),
    ];
    assert_refused(&server, &checks);
    let added = server.run(plain!("isolate": true, "add_dirs": [world.path("out")])).succeeded();
    assert_warned(&added, &[&world.path("out")], &[]);
}

#[cfg(unix)]
#[test]
fn an_outside_environment_behind_a_variable_or_a_program_on_the_path() {
    let (world, _) = project(json!([]));
    let (environment, programs) = (venv(&world, "envs/app"), world.dir("programs"));
    edit_in(&programs, json!([["symlink", "mytool", format!("{environment}/bin/pytest")]]));
    let path = format!("{programs}:/usr/bin:/bin");
    let server = world.server_with(&[("WORKON_HOME", &world.path("envs")), ("PATH", &path)]);
    let checks =
        ["$WORKON_HOME/app/bin/python -m pytest", "true && A=1 timeout 9 mytool --version"];
    assert_refused(&server, &checks.map(String::from));
}

#[cfg(unix)]
#[test]
fn an_outside_python_may_make_an_environment_for_the_check_to_install_into() {
    let (world, server) = project(json!([]));
    let tools = venv(&world, "tools");
    edit_in(&tools, json!([["delete", format!("{SITE}/app.pth")]]));
    let check = format!("{tools}/bin/python -m venv .venv && echo .venv/bin/pip install .");
    server.run(plain!("isolate": true, "verify_command": check)).succeeded();
}

#[cfg(unix)]
#[test]
fn a_mere_mention_of_the_project_or_of_an_install_is_no_ground_for_refusal() {
    let (world, server) = project(json!([]));
    world.write("api/package.json", r#"{"scripts": {"dev": "npm --prefix ../project run dev"}}"#);
    let tools = venv(&world, "tools");
    edit_in(&tools, json!([["delete", format!("{SITE}/app.pth")]]));
    let check =
        format!("test -f ../api/package.json && {tools}/bin/python pipeline.py installer.py");
    server.run(plain!("isolate": true, "verify_command": check)).succeeded().lacks("warnings");
}
