//! The three access levels, as the flags and settings that agy is given.

use crate::kit::*;

#[track_caller]
fn assert_confined(agy: &Process) {
    let mut settings = agy["settings"].clone();
    settings.as_object_mut().unwrap().remove("permissions");
    let expected = json!({
        "agentMode": "",
        "toolPermission": "proceed-in-sandbox",
        "enableTerminalSandbox": true,
        "allowNonWorkspaceAccess": false,
        "useG1Credits": false,
    });
    assert_eq!(settings, expected);
    assert!(agy.has_flag("--sandbox") && !agy.has_flag("--dangerously-skip-permissions"));
    assert!(agy.prompt().contains("sandbox"), "no note on what is forbidden");
    agy.assert_rules("deny", &["mcp(*)", "read_url(*)", "execute_url(*)"]);
}

fn reading(path: &str) -> String {
    format!("read_file({path})")
}

fn writing(path: &str) -> String {
    format!("write_file({path})")
}

#[test]
fn read_may_read_only_its_directories_and_write_nothing() {
    let (world, server) = setup();
    let extra = world.dir("extra");
    let agy = world.agy(&server.run(plain!("read_only": true, "add_dirs": [extra])).succeeded());
    assert_confined(&agy);
    assert_eq!(agy.flag("--mode"), None);
    assert_eq!(agy.rules("allow"), [reading(&world.project), reading(&extra)]);
    agy.assert_rules("deny", &["write_file(*)", &writing(&world.project)]);
}

#[test]
fn edit_is_the_default_and_may_write_its_directories_but_not_git() {
    let (world, server) = setup();
    let (extra, git) = (world.dir("extra"), world.dir("project/.git"));
    let agy =
        world.agy(&server.run(plain!("add_dirs": [extra], "allow_commands": ["npm install"])));
    assert_confined(&agy);
    assert_eq!(agy.flag("--mode"), Some("accept-edits"));
    agy.assert_rules("allow", &["read_file(*)", &writing(&world.project), &writing(&extra)]);
    agy.assert_rules("deny", &[&writing(&git)]);
    assert!(
        agy.rules("allow").iter().any(|rule| rule.starts_with("command(") && rule.contains("npm"))
    );
    assert!(!agy.has_flag(&extra), "--add-dir would load that directory's hooks");
}

#[test]
fn read_and_edit_are_denied_the_jobs_folder_and_the_credentials_that_exist() {
    let (world, server) = setup();
    let token = "home/.gemini/antigravity-cli/antigravity-oauth-token";
    let secrets = [world.dir("home/.ssh"), world.dir("home/.config/gh"), world.write(token, "")];
    for read_only in [true, false] {
        let agy = world.agy(&server.run(plain!("read_only": read_only)));
        for path in secrets.iter().chain([&world.jobs]) {
            agy.assert_rules("deny", &[&reading(path)]);
        }
        assert!(!agy.rules("deny").concat().contains(".aws"));
    }
}

#[test]
fn full_lifts_the_sandbox_but_spends_no_credits() {
    let (world, server) = setup();
    let agy = world.agy(&server.run(plain!("yolo": true)).succeeded());
    assert!(agy.has_flag("--dangerously-skip-permissions") && !agy.has_flag("--sandbox"));
    assert_eq!(agy["settings"], json!({"enableTerminalSandbox": false, "useG1Credits": false}));
}

#[test]
fn the_users_denials_always_hold_and_their_commands_only_at_edit() {
    let (world, server) = setup();
    let allow = ["command(cargo test)", "write_file(*)"];
    let saved = json!({"permissions": {"allow": allow, "deny": ["command(git push)"]}});
    let file = world.set_agy_settings(saved.clone());
    for read_only in [true, false] {
        let agy = world.agy(&server.run(plain!("read_only": read_only)));
        agy.assert_rules("deny", &["command(git push)"]);
        let pattern = r"command(regex:cargo test(?:[ \t][^;&|`$()<>\r\n]*)?)";
        let rules = [if cfg!(windows) { pattern } else { allow[0] }, allow[1]];
        assert_eq!(rules.map(|rule| agy.rules("allow").contains(&rule)), [!read_only, false]);
    }
    assert_eq!(std::fs::read_to_string(file).unwrap(), saved.to_string());
}

#[test]
fn without_a_sandbox_commands_are_denied_and_the_files_are_listed() {
    let (world, server) = setup();
    world.set_sandbox(false);
    world.write("project/src/needle.rs", "");
    for read_only in [true, false] {
        let job = server.run(plain!("read_only": read_only)).succeeded().warns();
        assert!(
            world.agy(&job).assert_rules("deny", &["command(*)"]).prompt().contains("needle.rs")
        );
    }
    server.run(plain!()).mentions("warnings", "allow_commands");
    let allowed = server.run(plain!("allow_commands": ["make"])).succeeded();
    assert!(!world.agy(&allowed).rules("deny").contains(&"command(*)"));
}

#[test]
fn the_file_list_is_shortened_and_never_the_users_prompt() {
    let (world, server) = setup();
    world.set_sandbox(false);
    for number in 0..1000 {
        world.write(&format!("project/{number:0>100}"), "");
    }
    let prompt = "p".repeat(120 * 1024);
    let agy = world.agy(&server.run(json!({"prompt": prompt})).succeeded());
    assert!(agy.prompt().starts_with(&prompt) && agy.prompt().len() <= 180_000);
}

#[test]
fn a_write_in_a_read_job_stops_it() {
    let (world, server) = setup();
    let job = server.run(task!([["write", "leak.txt", "x"], ["hang"]], "read_only": true));
    job.failed("agy_error").mentions("message", "leak.txt");
    world.assert_no_agy_left();
    server.run(task!([["blocked", "a.txt"], ["say", "Cannot."]], "read_only": true)).succeeded();
}

#[test]
fn read_only_is_refused_together_with_wider_access() {
    let (world, server) = setup();
    server.run(plain!("read_only": true, "yolo": true)).refused("invalid_argument");
    server.run(plain!("read_only": true, "allow_commands": ["make"])).refused("invalid_argument");
    assert!(world.runs().is_empty());
}

#[test]
#[cfg_attr(windows, ignore)]
fn git_can_read_its_directories_from_any_work_tree_and_write_them_from_none() {
    let (world, server) = repository(json!([["write", "sub/a", ""], ["write", ".gitignore", ""]]));
    for words in [
        "worktree add ../linked",
        "clone --shared . ../borrower",
        "clone --shared ../borrower ../super",
        "-C ../super submodule add ../project module",
        "clone --bare . ../bare",
        "-C ../bare worktree add inner",
    ] {
        world.git(words);
    }
    world.git("clone . ../moved");
    let (link, store) = (world.path("moved/.git"), world.dir("store") + "/.git");
    world.edit(json!([["rename", link, store], ["symlink", link, store]]));
    for (cwd, needed, hidden) in [
        ("moved", ["store/.git/HEAD", "store/.git/config"], "project/.git"),
        ("project/sub", ["project/.git/HEAD", "project/.gitignore"], "project/other"),
        ("linked", ["project/.git/worktrees/linked/HEAD", "project/.git/config"], "project/sub"),
        ("linked/sub", ["linked/.git", "project/.git/config"], "linked/other"),
        ("super", ["borrower/.git/objects/a", "project/.git/objects/a"], "project/.git/config"),
        ("super/module", ["super/.git/modules/module/HEAD"; 2], "super/.git/config"),
        ("bare/inner", ["bare/config", "bare/worktrees/inner/HEAD"], "project/.git"),
    ] {
        let ([git, more], hidden) = (needed.map(|name| world.path(name)), world.path(hidden));
        let tries =
            [["read", &git, "allowed"], ["read", &more, "allowed"], ["read", &hidden, "unnamed"]];
        let job = world.judge(&server, json!({"cwd": world.path(cwd), "read_only": true}), &tries);
        assert_eq!(world.agy(&job).prompt().contains("`-- .`"), cwd.ends_with("sub"), "{cwd}");
        let tries = [["write", &git, "denied"], ["write", "new", "allowed"]];
        world.judge(&server, json!({"cwd": world.path(cwd)}), &tries);
    }
    let options = plain!("cwd": world.path("super/sub"), "read_only": true, "isolate": true);
    let agy = world.agy(&server.run(options).succeeded());
    let copy = std::path::Path::new(agy["cwd"].as_str().unwrap()).with_file_name(".git");
    let lender = world.path("project/.git/objects");
    agy.assert_rules("allow", &[&reading(copy.to_str().unwrap()), &reading(&lender)]);
}

#[test]
#[cfg_attr(windows, ignore)]
fn a_project_cannot_name_its_way_to_a_read_grant() {
    let (world, server) = repository(json!([]));
    for words in ["worktree add ../linked", "init --bare ../home/.ssh/keys", "init ../home"] {
        world.git(words);
    }
    world.git("init --bare ../st*r");
    let granted = |cwd: &str| {
        let agy = world.agy(&server.run(plain!("cwd": cwd, "read_only": true)).succeeded());
        assert_eq!(agy.rules("allow"), [reading(cwd)]);
    };
    let (cwd, ssh) = (world.dir("hostile"), world.path("home/.ssh"));
    let others = ["home/.ssh/keys", "project/.git", "project/.git/worktrees/linked", "st*r"];
    for target in ["/".into(), ssh.clone()].into_iter().chain(others.map(|name| world.path(name))) {
        world.write("hostile/.git", &format!("gitdir: {target}\n"));
        granted(&cwd);
    }
    world.write("project/file", "");
    world.edit(json!([["symlink", world.dir("borrows") + "/.git", world.path("project/.git")]]));
    granted(&world.path("borrows"));
    granted(&world.dir("home/in-dotfiles"));
    let lenders = format!("/\n{ssh}\n{ssh}/keys/objects\n..\n.\n{}\n", world.dir("objects"));
    world.write("project/.git/objects/info/alternates", &lenders);
    granted(&world.project);
    world.write("project/.git/commondir", &world.path("home/.git"));
    granted(&world.project);
}

#[test]
fn the_programs_that_the_user_runs_later_cannot_be_written() {
    let world = World::new();
    let agy = install_agy(&world.dir("tools"));
    let [cargo, cwd, own, extra, outside] =
        ["home/.cargo/bin", "home/code/app", "home/code/app/bin", "home/extra", "outside"]
            .map(|name| world.dir(name));
    let missing = world.path("home/missing");
    let mut path = vec![cargo.clone(), world.path("home/code"), own.clone(), ".".into()];
    path.extend([extra.clone(), outside.clone(), missing.clone()]);
    let mut denied = vec![cargo, agy.clone(), os::real_path(BINARY.as_ref()).display().to_string()];
    if cfg!(unix) {
        let (link, target) = (world.path("home/current"), world.dir("home/versions/1"));
        world.edit(json!([["symlink", link, target]]));
        path.push(format!("{link}/"));
        denied.extend([link, target]);
    }
    let path = std::env::join_paths(path).unwrap().into_string().unwrap();
    let server = world.server_with(&[("PATH", &path), ("ANTIGRAVITY_MCP_AGY_PATH", &agy)]);
    let mut tries: Vec<_> = denied.iter().map(|path| ["write", path, "denied"]).collect();
    tries.extend([&own, &extra].map(|path| ["write", path, "allowed"]));
    tries.extend([&outside, &missing].map(|path| ["write", path, "unnamed"]));
    world.judge(&server, json!({"cwd": cwd, "add_dirs": [extra]}), &tries);
    // Denying every write binds the file tools, but not the caches that commands see.
    let agy = world.agy(&server.run(plain!("read_only": true)));
    denied.iter().for_each(|path| _ = agy.assert_rules("deny", &[&writing(path)]));
}
