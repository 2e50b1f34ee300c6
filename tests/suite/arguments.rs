//! Arguments are checked before anything starts.

use crate::kit::*;

#[test]
fn an_unknown_argument_is_refused_and_the_valid_ones_are_named() {
    let (world, server) = setup();
    let refusal = server.run(plain!("readonly": true)).refused("invalid_argument");
    refusal.mentions("message", "readonly").mentions("message", "read_only");
    assert!(world.runs().is_empty());
}

#[test]
fn a_bad_value_is_refused_by_name() {
    let (world, server) = setup();
    let bad = json!([
        ["prompt", null], ["prompt", ""], ["prompt", 7], ["read_only", "perhaps"], ["model", ["a"]],
        ["timeout_seconds", -1], ["timeout_seconds", "soon"], ["allow_commands", [1]],
        ["print_timeout_seconds", 59], ["print_timeout_seconds", 86_401],
        ["json_schema", 5], ["json_schema", {"type": "array"}],
    ]);
    for case in bad.as_array().unwrap() {
        let (name, mut arguments) = (case[0].as_str().unwrap(), plain!());
        arguments[name] = case[1].clone();
        server.run(arguments).refused("invalid_argument").mentions("message", name);
    }
    assert!(world.runs().is_empty());
}

#[test]
fn null_is_absent_and_strings_mean_what_they_say() {
    let (world, server) = setup();
    for seconds in ["60", "86400"] {
        let job = server
            .run(plain!("model": null, "read_only": "true", "print_timeout_seconds": seconds));
        let agy = world.agy(&job.succeeded());
        assert_eq!(agy.flag("--print-timeout"), Some(&*format!("{seconds}s")));
        assert_eq!((agy.flag("--model"), agy.flag("--mode")), (None, None));
    }
}

#[test]
fn a_prompt_is_limited_in_bytes() {
    let (world, server) = setup();
    let longest = "字".repeat(40 * 1024);
    assert!(
        world.agy(&server.run(json!({"prompt": longest})).succeeded()).prompt().contains(&longest)
    );
    let too_long = longest + "!";
    server.run(json!({"prompt": too_long})).refused("invalid_argument").mentions("message", "file");
    let task = json!({"project_path": world.project, "task": too_long});
    server.call("antigravity_execute", task).refused("invalid_argument");
}

#[test]
fn an_id_is_never_a_path_or_a_pattern() {
    let (world, server) = setup();
    let job = server.run(plain!());
    // Each of the first three would lead to something real if it were followed.
    let around =
        [format!("../jobs/{}", job.id()), format!("../conversations/{}", job.conversation())];
    let absolute = world.job_file(&job, "").display().to_string();
    for id in [&*around[0], &around[1], &absolute, "../x", "%", "________", "********"] {
        for tool in ["antigravity_job_status", "antigravity_job_result", "antigravity_job_cancel"] {
            server.call(tool, json!({"job_id": id})).refused("invalid_argument");
        }
        server.call("antigravity_job_result", json!({"job_ids": [id]})).refused("invalid_argument");
        server.resume(plain!("job_id": id)).refused("invalid_argument");
        server.resume(plain!("conversation_id": id)).refused("invalid_argument");
    }
    assert_eq!(world.runs().len(), 1);
}

#[test]
fn a_mistyped_directory_is_named_and_never_created() {
    let (world, server) = setup();
    world.dir("project/relative");
    for path in [world.path("porject"), world.write("a-file", ""), "relative".into()] {
        let execute =
            server.call("antigravity_execute", json!({"project_path": path, "task": "Do it."}));
        for refusal in
            [server.run(plain!("cwd": path)), server.run(plain!("add_dirs": [path])), execute]
        {
            refusal.refused("invalid_argument").mentions("message", &path);
        }
    }
    assert!(!world.exists("porject") && world.runs().is_empty());
}

#[test]
fn an_inherited_directory_that_is_gone_is_not_replaced() {
    let (world, server) = setup();
    let cwd = world.dir("short-lived");
    let first = server.run(plain!("cwd": cwd));
    eventually("the folder's removal", || std::fs::remove_dir(&cwd).ok());
    server.resume(plain!("job_id": first.id())).is("status", "failed").mentions("message", &cwd);
    assert_eq!(world.runs().len(), 1);
}

#[test]
fn the_servers_directory_is_no_default_where_it_means_nothing() {
    let world = World::new();
    let root = std::path::Path::new(&world.home).ancestors().last().unwrap();
    for server in [
        world.connect(world.command().current_dir(&world.home)),
        world.connect(world.command().current_dir(root)),
        world.client("claude-ai", LEGACY),
        world.client("cursor-vscode", LEGACY),
    ] {
        server
            .run(plain!("read_only": true))
            .refused("invalid_argument")
            .mentions("message", "cwd");
        server.run(plain!("cwd": world.project)).succeeded();
    }
}

#[test]
fn an_empty_optional_argument_is_absent() {
    let (world, server) = setup();
    let job = server.run(plain!(
        "cwd": "", "model": "", "effort": " ", "verify_command": "", "fix_rounds": "", "yolo": "",
        "add_dirs": [], "allow_commands": "[]", "json_schema": {}
    ));
    let agy = world.agy(&job.succeeded().lacks("verify"));
    assert_eq!(agy["cwd"], world.project);
    assert_eq!(["--model", "--effort", "--json-schema"].map(|flag| agy.flag(flag)), [None; 3]);
    server.resume(plain!("job_id": job.id(), "conversation_id": "", "add_dirs": [""])).succeeded();
    let result = json!({"job_id": job.id(), "job_ids": [], "part": ""});
    server.call("antigravity_job_result", result).answered("Done.");
    assert_eq!(server.jobs(json!({"job_id": "", "cwd": ""})).len(), 2);
    let task = json!({"project_path": "", "task": "Do it."});
    server.call("antigravity_execute", task).refused("invalid_argument");
}

#[test]
fn on_the_command_line_an_empty_value_is_a_mistake() {
    let world = World::new();
    for flag in ["--verify-command", "--cwd"] {
        world.cli(&["run", "Do it.", flag, ""]).exits(2).remarks("is empty");
    }
    world.cli(&["undo", "job", ""]).exits(2).remarks("is empty");
    assert!(world.runs().is_empty());
}

#[test]
fn a_tilde_is_the_home() {
    let (world, server) = setup();
    let (cwd, extra) = (world.dir("home/x"), world.dir("home/y"));
    let agy = world.agy(&server.run(plain!("cwd": "~/x", "add_dirs": ["~/y"])).succeeded());
    assert_eq!(agy.assert_rules("allow", &[&format!("write_file({extra})")])["cwd"], cwd);
    world.cli(&["run", "Do it.", "--cwd=~/x"]).exits(0);
    assert_eq!(server.jobs(json!({"cwd": "~"})).len(), 2);
    server.run(plain!("cwd": "~x")).refused("invalid_argument");
}
