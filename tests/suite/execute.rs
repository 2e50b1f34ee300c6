//! `antigravity_execute`: a task under fixed working rules.

use crate::kit::*;

const TOOL: &str = "antigravity_execute";

fn arguments(world: &World, mut options: Value) -> Value {
    let steps = json!([["write", "a.txt", "new"], ["command", "make check"], ["say", "Built."]]);
    options["project_path"] = json!(world.project);
    options["task"] = script(steps).into();
    options
}

#[test]
fn the_task_follows_the_rules_and_runs_at_edit() {
    let (world, server) = setup();
    let arguments = arguments(&world, json!({}));
    let job = server.call(TOOL, arguments.clone()).succeeded();
    job.is("stdout", "Built.")
        .lacks("answer")
        .is("exit_code", 0)
        .mentions("progress", "make check");
    let agy = world.agy(&job);
    let (rules, _) = agy.prompt().split_once(arguments["task"].as_str().unwrap()).unwrap();
    for topic in ["commit", "production", "subagents", "migrations"] {
        assert!(rules.to_lowercase().contains(topic), "nothing on {topic} in {rules}");
    }
    assert_eq!(
        (agy.flag("--mode"), agy.flag("--print-timeout")),
        (Some("accept-edits"), Some("1800s"))
    );
    assert!(world.exists("project/a.txt"));
    server.result(&job).is("stdout", "Built.");
}

#[test]
fn the_model_is_the_newest_flash_at_the_effort_asked() {
    let (world, server) = setup();
    for (effort, model) in
        [(None, "gemini-3.10-flash-high"), (Some("low"), "gemini-3.10-flash-low")]
    {
        server
            .call(TOOL, arguments(&world, json!({"effort": effort})))
            .succeeded()
            .is("model", model);
    }
}

#[test]
fn with_a_model_an_effort_is_passed_only_if_given() {
    let (world, server) = setup();
    for (model, effort) in [("claude-sonnet-4-6", None), ("gemini-3.9-flash", Some("low"))] {
        let job = server.call(TOOL, arguments(&world, json!({"model": model, "effort": effort})));
        let agy = world.agy(&job.succeeded());
        assert_eq!((agy.flag("--model"), agy.flag("--effort")), (Some(model), effort));
    }
}

#[test]
fn its_own_arguments_are_checked() {
    let (world, server) = setup();
    let bad = json!([
        {"timeout_seconds": 29}, {"timeout_seconds": 3601}, {"effort": "max"}, {"detail_level": "all"}, {"yolo": true},
    ]);
    for options in bad.as_array().unwrap() {
        server.call(TOOL, arguments(&world, options.clone())).refused("invalid_argument");
    }
    server
        .call(TOOL, json!({"task": "Do it."}))
        .refused("invalid_argument")
        .mentions("message", "project_path");
    let job = server.call(TOOL, arguments(&world, json!({"timeout_seconds": 3600}))).succeeded();
    assert_eq!(world.agy(&job).flag("--print-timeout"), Some("3600s"));
}

#[test]
fn a_summary_leaves_the_steps_out_of_progress() {
    let (world, server) = setup();
    for (level, shown) in [("detailed", true), ("summary", false)] {
        server
            .reply(server.begin(TOOL, arguments(&world, json!({"detail_level": level}))))
            .succeeded();
        assert_eq!(json!(server.drain()).to_string().contains("make check"), shown, "{level}");
    }
}

#[test]
fn it_returns_a_running_job_rather_than_outlast_the_wait() {
    let (world, server) = setup_with(&[("ANTIGRAVITY_MCP_WAIT_SECONDS", "1")]);
    let task = script(json!([world.gate(), ["say", "Built."]]));
    let job = server.call(TOOL, json!({"project_path": world.project, "task": task})).unfinished();
    world.open_gate();
    world.server().result(&job).succeeded().is("stdout", "Built.");
}

#[test]
fn it_is_incomplete_where_no_command_could_run() {
    let (world, server) = setup();
    world.set_sandbox(false);
    let job = server.call(TOOL, json!({"project_path": world.project, "task": "Do it."}));
    job.failed("incomplete").is("stdout", "Done.");
    server.call(TOOL, arguments(&world, json!({"allow_commands": ["make"]}))).succeeded();
}
