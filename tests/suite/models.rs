//! The account's models and quota.

use crate::kit::*;

fn models_with(variables: &[(&str, &str)]) -> Reply {
    let (_world, server) = setup_with(variables);
    server.call("antigravity_models", json!({}))
}

fn printed(text: &str) -> Reply {
    models_with(&[("STAND_IN_MODELS", &json!([["stdout", text]]).to_string())])
}

#[test]
fn models_come_with_labels_and_quota() {
    let reply = models_with(&[]);
    assert_eq!(
        reply["models"][0],
        json!({"id": "gemini-3.9-flash-high", "label": "Gemini 3.9 Flash (High)"})
    );
    assert_eq!(column(&reply["models"], "id").len(), 7);
    let bucket = json!({
        "group": "Gemini Models",
        "window": "5h",
        "remaining_fraction": 0.5,
        "reset_time": "2031-05-06T07:08:09Z",
    });
    assert_eq!(reply["quota"][1], bucket);
    assert_eq!(column(&reply["quota"], "group").len(), 3);
}

#[test]
fn each_text_format_is_read_past_a_banner() {
    let banner = "Fetching available models...\n";
    let both = printed(&format!("{banner}a-1-high\tA 1 (High)\r\nb-2\tB 2\r\n"));
    both.is(
        "models",
        json!([{"id": "a-1-high", "label": "A 1 (High)"}, {"id": "b-2", "label": "B 2"}]),
    );
    let ids = printed(&format!("{banner}a-1-high\nb-2\n"));
    assert_eq!(column(&ids["models"], "id"), ["a-1-high", "b-2"]);
    let labels = printed(&format!("{banner}A 1 (High)\nB 2 (Low)\n"));
    assert_eq!(column(&labels["models"], "label"), ["A 1 (High)", "B 2 (Low)"]);
}

#[test]
fn json_is_read_past_a_banner() {
    let models = json!([{"id": "a-1", "label": "A 1"}]);
    let result =
        json!({"status": "SUCCESS", "command": {"name": "models", "data": {"models": models}}});
    printed(&format!("Fetching available models...\n{result}\n")).is("models", models);
}

#[test]
fn quota_that_cannot_be_read_is_left_out() {
    models_with(&[("STAND_IN_USAGE", r#"[["exit", 2]]"#)])
        .mentions("models", "flash")
        .lacks("quota");
}

#[test]
fn a_signed_out_agy_is_never_asked_for_its_quota() {
    let (world, server) = setup_with(&[("STAND_IN_SIGNED_OUT", "1")]);
    server.call("antigravity_models", json!({})).refused("not_signed_in");
    assert!(world.processes_with("/usage").is_empty(), "that would wait for a sign-in");
}

#[test]
fn a_list_that_cannot_be_read_never_blocks_a_run() {
    let (world, server) =
        setup_with(&[("STAND_IN_MODELS", r#"[["stdout", [255, 0]], ["exit", 1]]"#)]);
    server.call("antigravity_models", json!({})).is("status", "failed");
    let job = server.run(plain!("model": "gemini-4-pro", "effort": "high")).succeeded();
    assert_eq!(world.agy(&job.is("model", "gemini-4-pro")).flag("--effort"), Some("high"));
    let job = server
        .call("antigravity_execute", json!({"project_path": world.project, "task": "Do it."}));
    assert_eq!(world.agy(&job.succeeded()).flag("--model"), None);
}
