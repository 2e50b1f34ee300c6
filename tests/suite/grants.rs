//! The rules that the user has saved in agy's three scopes, and the commands that leave the sandbox.

use crate::kit::*;

const SHARED: &str = "home/.gemini/config/config.json";
const DEFAULT_PROJECT: &str = "default-cli-project";

fn share(world: &World, lists: Value) -> String {
    world.write(SHARED, &json!({"userSettings": {"globalPermissionGrants": lists}}).to_string())
}

fn grant_in(world: &World, project: &str, lists: Value) -> String {
    let file = json!({"permissionGrants": {"permissionGrants": lists}});
    world.write(&format!("home/.gemini/config/projects/{project}.json"), &file.to_string())
}

fn save(world: &World, lists: Value) -> String {
    world.set_agy_settings(json!({"permissions": lists}))
}

fn read() -> Value {
    json!({"read_only": true})
}

fn doctor(server: &Server) -> Reply {
    server.call("antigravity_doctor", json!({}))
}

#[test]
fn an_allowed_command_leaves_the_sandbox_on_either_kind_of_account() {
    for account in [&[][..], &[("STAND_IN_BUSINESS", "1")]] {
        let (world, server) = setup_with(account);
        let refused = server.run(task!([["try", "bypass", "npm install"]]));
        let told = world.agy(&refused.failed("permission_denied")).prompt().to_owned();
        assert!(told.contains("Never ask to leave") && !told.contains("Bypass"), "{told}");

        save(&world, json!({"allow": ["command(make)", "unsandboxed(docker ps)"]}));
        let [own, other] =
            if account.is_empty() { ["make", "docker ps"] } else { ["docker ps", "make"] };
        let chain = format!("npm install a && {own}");
        let tries = [["bypass", &chain, "outside"]];
        // A saved rule allows no more in a job than it does in agy.
        server.run(task!([["try", "bypass", other]])).failed("permission_denied");
        let options =
            json!({"conversation_id": refused.conversation(), "allow_commands": ["npm install"]});
        let told = world.agy(&world.judge(&server, options, &tries)).prompt().to_owned();
        let promised = r#"are allowed outside it: ["npm install"]."#;
        let saved = r#"["make","docker ps"]. Try them inside the sandbox first"#;
        for words in [promised, saved, "BypassSandbox: true", "allowed now"] {
            assert!(told.contains(words) && !told.contains("Never ask"), "{told}");
        }
        server.run(task!([["try", "bypass", "make && ls"]])).failed("permission_denied");
        server
            .run(task!([["try", "bypass", "docker ps"]], "read_only": true))
            .is("status", "failed");
    }
}

#[test]
fn read_denies_what_other_scopes_grant_and_what_any_would_ask() {
    let (world, server) = setup_with(&[("STAND_IN_PROJECT", "desktop")]);
    let [cwd, sibling, notes] =
        ["home/code/app", "home/code/other", "notes"].map(|name| world.dir(name));
    let reads = [world.path("home/code"), cwd.clone()].map(|dir| format!("read_file({dir})"));
    let shared = share(&world, json!({"allow": ["command(make)", reads[0], reads[1]]}));
    let lists = json!({"allow": [format!("write_file({notes})")], "ask": ["command(cat)"]});
    grant_in(&world, DEFAULT_PROJECT, lists);
    grant_in(&world, "desktop", json!({"allow": ["command(curl)"]}));
    save(&world, json!({"ask": ["command(git log)", "read_file(.env)", "unsandboxed(*)"]}));
    let tries = [
        ["bypass", "make", "denied"],
        ["command", "cat a", "denied"],
        ["command", "git log", "denied"],
        ["command", "curl", "inside"],
        ["read", ".env", "denied"],
        ["read", "main.c", "allowed"],
        ["read", &sibling, "denied"],
        ["read", &notes, "denied"],
    ];
    let job = world.judge(&server, json!({"read_only": true, "cwd": cwd}), &tries);
    world.agy(&job).assert_rules("deny", &[&format!("write_file({notes})")]);
    let follow_up = json!({"conversation_id": world.conversation_in(&cwd), "read_only": true});
    world.judge(&server, follow_up.clone(), &[["bypass", "curl", "denied"]]);
    // A job in it does not make the conversation one of ours.
    world.judge(&server, follow_up, &[["bypass", "curl", "denied"]]);

    let job = world.judge(&server, json!({}), &[["bypass", "make", "outside"]]);
    assert!(world.agy(&job).prompt().contains("command(cat)"));
    let report = doctor(&server).passes("agy_settings");
    for named in [&format!("command(make) in {shared}"), "command(curl)", "command(git log)"] {
        report.finds("agy_grants", named, "Remove");
    }
}

#[test]
#[cfg_attr(windows, ignore)]
fn a_rule_about_every_command_leaves_read_without_commands() {
    let (world, server) = setup();
    world.write("project/needle.rs", "");
    for (list, rule) in [
        ("allow", "command(*)"),
        ("allow", "unsandboxed(*)"),
        ("allow", "command(regex:.*)"),
        ("ask", "command(*)"),
        ("deny", "command(*)"),
    ] {
        share(&world, json!({list: [rule]}));
        let job = world.judge(&server, read(), &[["command", "ls", "denied"]]).warns();
        let told = world.agy(&job).prompt().to_owned();
        assert!(told.contains("cannot run commands") && told.contains("needle.rs"), "{told}");
    }
}

#[test]
#[cfg_attr(windows, ignore)]
fn read_is_refused_only_where_denying_cannot_work() {
    let (world, server) = setup();
    for (list, target) in [
        ("allow", "*"),
        ("allow", "/"),
        ("allow", &world.home),
        ("ask", "*"),
        ("ask", &world.project),
    ] {
        let rule = format!("read_file({target})");
        let file = share(&world, json!({list: [rule]}));
        let refusal = server.run(plain!("read_only": true)).refused("not_allowed");
        refusal.mentions("message", format!("{rule} in {file}"));
        server.run(plain!()).succeeded();
    }
    share(&world, json!({"allow": ["read_file(*)", "command(make)"]}));
    doctor(&server)
        .finds("agy_grants", "read_file(*)", "Narrow")
        .mentions("checks", "command(make)");
    share(&world, json!({"allow": ["write_file(*)", "read_file(/usr)", "mcp(a/b)"]}));
    let tries = [["write", "a", "denied"], ["read", "a", "allowed"], ["read", "/usr", "allowed"]];
    world.judge(&server, read(), &tries);
}

#[test]
fn relative_paths_are_resolved_so_that_the_sandbox_works() {
    let (world, server) = setup();
    let deny = ["write_file(secrets/)", "write_file(.git/)", "read_file(~/x)", "read_file(../y)"];
    save(&world, json!({"deny": deny, "ask": ["write_file(./docs)"], "allow": ["read_file(*.c)"]}));
    let [original, x, y] = ["project/secrets/a", "home/x", "y"].map(|name| world.path(name));
    let tries = [
        ["command", "ls", "inside"],
        ["write", "secrets/a", "denied"],
        ["write", &original, "denied"],
        ["write", "a", "allowed"],
        ["read", &x, "denied"],
        ["read", &y, "denied"],
    ];
    for isolate in [false, true] {
        world.judge(&server, json!({"isolate": isolate}), &tries);
    }
    server.run(task!([["try", "write", "docs/a"]])).failed("permission_denied");
    doctor(&server).passes("agy_settings").mentions("checks", "write_file(secrets/)");
    save(&world, json!({"deny": ["write_file(.)"]}));
    world.judge(&server, read(), &[tries[0], ["read", "a", "allowed"]]);

    // This is what agy does with that rule when it is left as it is.
    let mut agy = world.command_for(install_agy(&world.dir("bin")));
    let said = agy.args(["-p", &script(json!([["try", "command", "ls"]]))]).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&said.stdout).trim(), "command ls: broken;");
}

#[test]
#[cfg_attr(windows, ignore)]
fn a_rule_for_a_part_of_the_project_holds_in_its_copy() {
    let (world, server) = repository(json!([["write", "app/main.c", ""]]));
    let [keys, notes] = ["project/keys", "project/app/notes"].map(|name| world.dir(name));
    let whole = format!("write_file({})", world.project);
    save(&world, json!({"deny": [format!("read_file({keys})"), whole]}));
    share(&world, json!({"ask": [format!("write_file({notes})")]}));
    let tries = [
        ["read", "keys/a", "denied"],
        ["write", "app/notes/a", "denied"],
        ["write", "a", "allowed"],
    ];
    world.judge(&server, json!({"isolate": true}), &tries);
    let options = json!({"isolate": true, "cwd": world.path("project/app")});
    world.judge(&server, options, &[["write", "notes/a", "denied"], ["write", "a", "allowed"]]);
}

#[test]
#[cfg_attr(windows, ignore)]
fn a_path_that_cannot_be_mended_is_refused_by_name_where_the_sandbox_is_on() {
    let in_project = |world: &World, lists| grant_in(world, DEFAULT_PROJECT, lists);
    for (write, list, rule) in [
        (save as fn(&World, Value) -> String, "deny", "read_file(**/.env)"),
        (save, "ask", "write_file(/a/*.pem)"),
        (share, "deny", "write_file(.git/)"),
        (in_project, "allow", "write_file(~/x)"),
    ] {
        let (world, server) = setup();
        let named = format!("{rule} in {}", write(&world, json!({list: [rule]})));
        for read_only in [true, false] {
            let refusal = server.run(plain!("read_only": read_only)).refused("not_allowed");
            refusal.mentions("message", &named);
        }
        assert!(world.runs().is_empty());
        doctor(&server).finds("agy_settings", &named, "absolute path");
        server.run(plain!("yolo": true)).succeeded();
        world.set_sandbox(false);
        let agy = world.agy(&server.run(plain!()).succeeded());
        assert_eq!(agy.rules(list).contains(&rule), rule.contains('*'));
        doctor(&server).passes("agy_settings");
    }
}

#[test]
#[cfg_attr(windows, ignore)]
fn grants_are_read_as_people_save_them_and_never_guessed() {
    let (world, server) = setup();
    let saved = "\u{feff}{\"UserSettings\": {\r\n\"globalpermissiongrants\": \
                 {\"Allow\": [\" command(a) \"], \"ask\": null}}, \"userSettings\": {}}\r\n";
    for (text, is_denied) in [(saved, true), ("", false), ("null", false), ("{}", false)] {
        world.write(SHARED, text);
        let agy = world.agy(&server.run(plain!("read_only": true)).succeeded());
        assert_eq!(agy.rules("deny").contains(&"command(a)"), is_denied, "{text}");
    }
    for text in ["{broken", "[]", r#"{"userSettings": {"globalPermissionGrants": {"allow": 1}}}"#] {
        let file = world.write(SHARED, text);
        server.run(plain!()).refused("invalid_argument").mentions("message", &file);
        doctor(&server).finds("agy_settings", &file, "Repair");
    }
    world.write(SHARED, "");
    let file = world.write("home/.gemini/config/projects/other.json", "{broken");
    let job = server.run(plain!()).succeeded();
    for _ in 0..2 {
        server.resume(plain!("job_id": job.id())).succeeded();
    }
    let foreign = plain!("conversation_id": world.conversation_in(&world.project));
    server.resume(foreign).refused("invalid_argument").mentions("message", file);
}

#[test]
fn the_doctor_names_a_global_hook_that_can_approve() {
    let (world, server) = setup();
    let hook = json!([{"command": "decide"}]);
    let mut hooks = json!({"bell": {"Stop": hook}, "off": {"enabled": false, "PreToolUse": hook}});
    hooks["log"] = json!({"PostToolUse": [{"command": "~/pretool.sh"}]});
    world.write("home/.gemini/config/hooks.json", &hooks.to_string());
    doctor(&server).passes("agy_hooks").passes("agy_grants");
    hooks["gate"] = json!({"PreToolUse": hook});
    let file = world.write("home/.gemini/config/hooks.json", &hooks.to_string());
    doctor(&server).finds("agy_hooks", &file, "auto_approve").finds("agy_hooks", ": gate.", "");
}

#[test]
#[cfg_attr(windows, ignore)]
fn read_spares_the_granted_places_that_ordinary_work_needs() {
    let world = World::new();
    let [cwd, other, bin, cache] = ["code/app", "code/other", ".nvm/v1/bin", ".cache"]
        .map(|name| world.dir(&format!("home/{name}")));
    let [current, inner, config, notes, lib] = [
        "code/current",
        "code/inner",
        ".gemini/config",
        ".gemini/antigravity-cli/brain/a",
        ".nvm/v1/lib",
    ]
    .map(|name| world.path(&format!("home/{name}")));
    let src = world.dir("home/code/app/src");
    world.edit(json!([["symlink", current, "app"], ["symlink", inner, src]]));
    let [code, nvm, gemini] = ["home/code", "home/.nvm", "home/.gemini"].map(|it| world.path(it));
    let reads = ["/nix", "/opt/homebrew", "/dev", &code, &nvm, &gemini, &cache];
    let mut allow = reads.map(|path| format!("read_file({path})")).to_vec();
    allow.push(format!("write_file({cache})"));
    share(&world, json!({"allow": allow}));
    let spared = ["/nix", "/opt/homebrew", "/dev/null", &current, &inner, &lib, &notes, &cache];
    let mut tries = spared.map(|path| ["read", path, "allowed"]).to_vec();
    let beside_bin = world.dir("home/.nvm/v1/share");
    tries.extend([&other, &config, &beside_bin].map(|path| ["read", path, "denied"]));
    let server = world.server_with(&[("PATH", &bin)]);
    world.judge(&server, json!({"read_only": true, "cwd": cwd}), &tries);
}

#[test]
#[cfg_attr(windows, ignore)]
fn agys_configuration_is_writable_only_for_a_job_inside_it() {
    let (world, server) = setup();
    let [hooks, settings, other] = ["config/hooks.json", "antigravity-cli/settings.json", "a"]
        .map(|name| world.path(&format!("home/.gemini/{name}")));
    let tries =
        [["write", &hooks, "denied"], ["write", &settings, "denied"], ["write", &other, "allowed"]];
    world.judge(&server, json!({"add_dirs": [world.home]}), &tries);
    share(&world, json!({"allow": [format!("write_file({})", world.home)]}));
    world.judge(&server, json!({}), &tries);
    let inside = json!({"cwd": world.dir("home/.gemini/config/skills")});
    world.judge(&server, inside, &[["write", "a", "allowed"]]);
}
