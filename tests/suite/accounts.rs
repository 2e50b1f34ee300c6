//! Accounts that differ from the usual one: other models, an API key, or a company's gateway.

use crate::kit::*;

const ROUTING: &str = "GEMINI_API_KEY AGY_ADC_AUTH HTTPS_PROXY GOOGLE_GEMINI_BASE_URL \
    GOOGLE_CLOUD_QUOTA_PROJECT GOOGLE_CLOUD_LOCATION AGY_LLM_GATEWAY_URL AGY_LLM_GATEWAY_API_KEY \
    AGY_LLM_GATEWAY_HEADERS AGY_LLM_GATEWAY_MODELS AGY_LLM_GATEWAY_WIRE_PROTOCOL \
    AGY_LLM_GATEWAY_CA_CERT AGY_LLM_GATEWAY_PROXY_URL";

fn execute(world: &World, server: &Server, effort: &str) -> Reply {
    let task = script(json!([["write", effort, "new"], ["say", "Built."]]));
    let arguments = json!({"project_path": world.project, "task": task, "effort": effort});
    server.call("antigravity_execute", arguments).succeeded()
}

#[test]
fn every_variable_that_routes_agy_is_forwarded_and_reaches_it() {
    let variables: Vec<_> = ROUTING.split(' ').map(|name| (name, "s3cret")).collect();
    let (world, server) = setup_with(&variables);
    let agy = world.agy(&server.run(plain!("read_only": true)).succeeded());
    let mut snippet = world.cli(&["config", "codex"]);
    for (name, value) in variables {
        assert_eq!(agy["env"][name], value, "{name}");
        snippet = snippet.shows(&format!("\"{name}\""));
    }
}

#[test]
fn the_doctor_finds_half_a_route_and_shows_no_value() {
    let world = World::new();
    let examine = |variables: &[(&str, &str)]| {
        let server = world.connect(world.command_with_clean_parent().envs(variables.to_vec()));
        let report = server.call("antigravity_doctor", json!({}));
        assert!(server.hang_up().success() && !report.to_string().contains("s3cret"));
        report
    };
    let (key, url) = ("AGY_LLM_GATEWAY_API_KEY", "AGY_LLM_GATEWAY_URL");
    examine(&[(key, "s3cret"), (url, "")]).finds("environment", key, url);
    world.set_agy_settings(json!({"modelProvider": "gemini"}));
    examine(&[]).finds("environment", "modelProvider", "GEMINI_API_KEY");
    examine(&[(key, "s3cret"), (url, "s3cret"), ("GEMINI_API_KEY", "s3cret")])
        .passes("environment");
}

#[test]
fn effort_picks_a_fast_model_from_any_list_or_a_warning_says_why_not() {
    let world = World::new();
    let ids = "gemini-4-argon-low,gemini-4-hydrogen-high,gemini-4-hydrogen-low";
    let server = world.server_with(&[("STAND_IN_MODEL_IDS", ids)]);
    execute(&world, &server, "low").is("model", "gemini-4-hydrogen-low").lacks("warnings");
    execute(&world, &server, "medium").lacks("model").mentions("warnings", "medium had no effect");

    // The list that was kept for the other account is not this one's.
    let ids = "corp/coder,corp/gemini-3.8-flash-high";
    let gateway = world.server_with(&[("AGY_LLM_GATEWAY_MODELS", ids)]);
    execute(&world, &gateway, "high").is("model", "corp/gemini-3.8-flash-high");
    execute(&world, &gateway, "low").lacks("model").mentions("warnings", "lists no Gemini");
    gateway.run(plain!("model": "corp/coder", "effort": "low")).failed("invalid_model");

    let (world, server) = setup_with(&[("STAND_IN_MODELS", r#"[["exit", 1]]"#)]);
    execute(&world, &server, "low").mentions("warnings", "could not be read");
}

#[test]
fn a_follow_ups_effort_replaces_the_one_in_the_inherited_model() {
    let (world, server) = setup();
    let job = execute(&world, &server, "high").is("model", "gemini-3.10-flash-high");
    for options in [plain!("job_id": job.id(), "effort": "low"), plain!("job_id": job.id())] {
        let agy = world.agy(&server.resume(options).succeeded());
        assert_eq!(
            [agy.flag("--model"), agy.flag("--effort")],
            ["gemini-3.10-flash", "low"].map(Some)
        );
    }
    let job = server.run(plain!("model": "Gemini 3.10 Flash (Low)"));
    let job = server.resume(plain!("job_id": job.id(), "effort": "high")).succeeded();
    assert_eq!(world.agy(&job).flag("--model"), Some("gemini-3.10-flash"));
}

#[test]
fn subagents_share_the_workspace_and_no_wording_of_the_rules_shows_in_history() {
    let (world, server) = setup();
    let told = world.agy(&execute(&world, &server, "high")).prompt().to_owned();
    assert!(told.contains("one workspace") && !told.contains("isolated"), "{told}");
    let opening = "Carry out the task below under these rules.\n";
    let (task, own) = ("Add a flag.\n\nTask:\nmore", format!("{opening}Mine.\n\nTask:\nThis."));
    world.store_chat(1, &format!("{opening}- An earlier rule.\n- Another.\n\nTask:\n{task}"));
    world.store_chat(2, &own);
    for (number, words) in [(1, task), (2, &own)] {
        let arguments = json!({"conversation_id": conversation_id(number)});
        assert_eq!(server.call("antigravity_transcript", arguments)["steps"][0]["text"], words);
    }
}
