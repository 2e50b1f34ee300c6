//! The variables of agy and of the check lead into the copy.

use super::*;

fn path_list(folders: [String; 3]) -> String {
    std::env::join_paths(folders).unwrap().into_string().unwrap()
}

#[test]
fn the_projects_path_is_mapped_in_variables_by_whole_components() {
    let (world, _) = project(json!([]));
    let other = world.path("project2");
    let list = path_list([world.path("project/src"), other.clone(), world.project.clone()]);
    let config = world.path("project/.config");
    let server = world.server_with(&[
        ("PYTHONPATH", &list),
        ("APP_FLAGS", &format!("--root={} -v", world.project)),
        ("APP_OTHER", &other),
        ("ANTIGRAVITY_MCP_ALLOWED_DIRS", &world.project),
        ("APP_CONFIG", &config),
    ]);
    let copy = Visit::with(&world, &server, json!({"verify_command": world.verifier(json!([]))}));
    copy.end().succeeded();
    let check = world.processes_with("--play").remove(0);
    for variables in [&world.agy(&copy.job)["env"], &check["env"]] {
        assert_eq!(
            variables["PYTHONPATH"],
            path_list([copy.path("src"), other.clone(), copy.root().into()])
        );
        assert_eq!(variables["APP_FLAGS"], format!("--root={} -v", copy.root()));
        assert_eq!(variables["APP_CONFIG"], copy.path(".config"));
        assert_eq!(variables["APP_OTHER"], other);
        assert_ne!(variables["ANTIGRAVITY_MCP_ALLOWED_DIRS"], copy.root());
    }
    let in_place = server.run(plain!()).succeeded();
    assert_eq!(world.agy(&in_place)["env"]["PYTHONPATH"], list);
}

#[cfg(unix)]
#[test]
fn a_home_inside_the_project_is_not_mapped() {
    let (world, _) = project(json!([]));
    let home = world.dir("project/build/home");
    let server = world.server_with(&[("HOME", &home), ("ANTIGRAVITY_MCP_JOBS_DIR", &world.jobs)]);
    let first = Visit::new(&world, &server);
    assert_eq!(first.variable("HOME"), Some(home));
    assert!(!first.next().has("build/home/agy-mcp-work"));
}

#[test]
fn a_shared_cargo_folder_is_replaced_by_one_of_the_copys_which_is_no_change() {
    let (world, _) = cargo_project();
    let names = ["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"];
    let shared = world.dir("shared-target");
    let server = world.server_with(&names.map(|name| (name, &*shared)));
    let copy = Visit::new(&world, &server);
    for name in names {
        let folder = copy.variable(name).unwrap();
        assert!(Path::new(&folder).starts_with(copy.slot()), "{name} is {folder}");
        edit_in(
            folder,
            json!([["write", "debug/.cargo-lock", ""], ["write", "debug/app", "\0job"]]),
        );
    }
    copy.end().succeeded().changed(&[]).lacks("warnings");
    let next = copy.next();
    for name in names {
        assert!(!Path::new(&next.variable(name).unwrap()).join("debug/app").exists(), "{name}");
    }
}

#[test]
#[cfg_attr(windows, ignore = "slow under Wine")]
fn a_shared_folder_in_a_cargo_config_is_overridden() {
    for config in ["home/.cargo/config.toml", "project/.cargo/config.toml"] {
        let (world, server) = cargo_project();
        let shared = world.dir("shared-target");
        world.write(config, &format!("[build]\ntarget-dir = '{shared}'\nbuild-dir = '{shared}'\n"));
        let copy = Visit::new(&world, &server);
        let target = copy.variable("CARGO_TARGET_DIR").or(copy.variable("CARGO_BUILD_TARGET_DIR"));
        for folder in [target, copy.variable("CARGO_BUILD_BUILD_DIR")] {
            let is_own = |folder: &String| Path::new(folder).starts_with(copy.slot());
            assert!(folder.as_ref().is_some_and(is_own), "{config}: {folder:?}");
        }
    }
}

#[test]
#[cfg_attr(windows, ignore = "slow under Wine")]
fn folders_of_cargo_and_uv_are_mapped_if_inside_and_uvs_is_replaced_if_outside() {
    let (world, _) = cargo_project();
    let [target, inside, outside] =
        ["project/target", "project/.venv", "env"].map(|name| world.path(name));
    let server =
        world.server_with(&[("CARGO_TARGET_DIR", &target), ("UV_PROJECT_ENVIRONMENT", &inside)]);
    let copy = Visit::new(&world, &server);
    assert_eq!(copy.variable("CARGO_TARGET_DIR"), Some(copy.path("target")));
    assert_eq!(copy.variable("UV_PROJECT_ENVIRONMENT"), Some(copy.path(".venv")));
    let server = world.server_with(&[("UV_PROJECT_ENVIRONMENT", &outside)]);
    let copy = Visit::new(&world, &server);
    let folder = copy.variable("UV_PROJECT_ENVIRONMENT").unwrap();
    assert!(Path::new(&folder).starts_with(copy.slot()), "{folder}");
}

/// A server started from a shell in which this environment is active.
fn activated(world: &World, venv: &str) -> Server {
    let mut command = world.command();
    let path = command.get_envs().find(|(name, _)| *name == "PATH").and_then(|(_, value)| value);
    let folders =
        [Path::new(venv).join(BIN)].into_iter().chain(std::env::split_paths(path.unwrap()));
    let path = std::env::join_paths(folders).unwrap();
    world.connect(command.env("VIRTUAL_ENV", venv).env("PATH", path))
}

fn python_project() -> World {
    project(json!([["write", "pyproject.toml", ""], ["write", "src/app.py", ""]])).0
}

/// The environment sees the packages of the `outer` one, and the copy's code in place of the project's.
#[cfg(unix)]
#[track_caller]
fn assert_overlay(world: &World, copy: &Visit, overlay: &Path, outer: &str) {
    let overlay = overlay.canonicalize().unwrap();
    assert!(overlay.starts_with(copy.slot()), "{overlay:?}");
    let files = fs::read_dir(overlay.join(SITE)).unwrap().map(|file| file.unwrap().path());
    let lists = files.filter(|path| path.extension() == Some("pth".as_ref()));
    let text: String = lists.map(|path| fs::read_to_string(path).unwrap()).collect();
    assert!(
        text.contains(&format!("{outer}/{SITE}")) && text.contains(&copy.path("src")),
        "{text}"
    );
    assert!(!text.contains(&world.project), "{text}");
    let tool = fs::read_to_string(overlay.join("bin/pytest")).unwrap();
    assert!(tool.contains(copy.slot().to_str().unwrap()) && !tool.contains(outer), "{tool}");
}

#[cfg(unix)]
#[test]
fn an_active_environment_in_the_project_becomes_the_copys() {
    let world = python_project();
    let server = activated(&world, &venv(&world, "project/.venv"));
    let copy = Visit::with(&world, &server, json!({"verify_command": "pytest"}));
    assert_eq!(copy.variable("VIRTUAL_ENV"), Some(copy.path(".venv")));
    copy.end().succeeded().mentions("verify", copy.path(".venv/bin/python"));
}

#[cfg(unix)]
#[test]
fn an_outside_environment_gets_an_overlay_whose_installs_reach_no_one_else() {
    let world = python_project();
    let outer = venv(&world, "env");
    let (before, server) = (Tree::of(&outer), activated(&world, &outer));
    for _ in ["new", "reused"] {
        let copy = Visit::with(&world, &server, json!({"verify_command": "pytest"}));
        let overlay = PathBuf::from(copy.variable("VIRTUAL_ENV").unwrap());
        assert_overlay(&world, &copy, &overlay, &outer);
        assert!(copy.variable("PATH").unwrap().starts_with(&format!("{}/bin:", overlay.display())));
        assert!(!overlay.join(SITE).join("extra.py").exists());
        edit_in(overlay.join(SITE), json!([["write", "extra.py", ""], ["write", "app.pth", "x"]]));
        copy.end().succeeded().changed(&[]).mentions("verify", overlay.to_str().unwrap());
    }
    Tree::of(&outer).assert_is(&before);
}

#[cfg(unix)]
#[test]
fn the_first_python_on_the_path_gets_an_overlay_in_a_python_project_alone() {
    let (world, _) = project(json!([["write", "src/app.py", ""]]));
    let outer = venv(&world, "env");
    let path = format!("{outer}/bin:/usr/bin:/bin");
    let server = world.server_with(&[("PATH", &path)]);
    let first = Visit::new(&world, &server);
    assert_eq!(first.variable("PATH"), Some(path));
    let second = first.next_after(|_| world.edit(json!([["write", "requirements-dev.txt", ""]])));
    let programs = std::env::split_paths(&second.variable("PATH").unwrap()).next().unwrap();
    assert_overlay(&world, &second, programs.parent().unwrap(), &outer);
}

#[cfg(unix)]
#[test]
fn a_follow_up_keeps_what_it_installed_in_the_overlay() {
    let world = python_project();
    let server = activated(&world, &venv(&world, "env"));
    let installed =
        |copy: &Visit| format!("{}/{SITE}/extra.py", copy.variable("VIRTUAL_ENV").unwrap());
    let first = Visit::new(&world, &server);
    first.edit(json!([["write", "b", "x"], ["write", installed(&first), "x"]]));
    let second = Visit::after(&world, &server, &first.end().succeeded());
    assert!(Path::new(&installed(&second)).exists());
    assert!(!world.exists(&format!("env/{SITE}/extra.py")));
}

#[cfg(unix)]
#[test]
fn a_link_to_an_outside_environment_leads_to_an_overlay() {
    let world = python_project();
    let (outer, server) = (venv(&world, "env"), world.server());
    world.edit(json!([["symlink", ".venv", outer]]));
    let copy = Visit::new(&world, &server);
    assert_overlay(&world, &copy, &copy.dir.join(".venv"), &outer);
}

#[cfg(windows)]
#[test]
fn an_outside_environment_that_names_the_project_is_refused() {
    let world = python_project();
    let server = activated(&world, &venv(&world, "env"));
    fs::rename(install_agy(&world.dir("env")), world.path("env/Scripts/python.exe")).unwrap();
    server.run(plain!("isolate": true, "verify_command": "pytest")).refused("invalid_argument");
    assert!(world.runs().is_empty());
}
