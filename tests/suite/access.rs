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
fn edit_is_denied_the_jobs_folder_and_the_credentials_that_exist() {
    let (world, server) = setup();
    let token = "home/.gemini/antigravity-cli/antigravity-oauth-token";
    let secrets = [world.dir("home/.ssh"), world.dir("home/.config/gh"), world.write(token, "")];
    let agy = world.agy(&server.run(plain!()));
    for path in secrets.iter().chain([&world.jobs]) {
        agy.assert_rules("deny", &[&reading(path)]);
    }
    assert!(!agy.rules("deny").concat().contains(".aws"));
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
