//! Long replies come in pages. The kit checks the size of each.

use crate::kit::*;

/// Follows `next_offset` from the first page to the last, and joins them.
fn whole(server: &Server, first: &Reply, part: &str) -> String {
    let mut text = first.text(part).to_owned();
    let mut next = first["next_offset"].as_u64();
    while let Some(offset) = next {
        assert_eq!(offset, text.len() as u64);
        let arguments = json!({"job_id": first.id(), "part": part, "offset": offset});
        let page = server.call("antigravity_job_result", arguments);
        text += page.text(part);
        next = page["next_offset"].as_u64();
        assert_ne!(next, Some(offset), "an empty page");
    }
    text
}

#[test]
fn pages_join_to_the_exact_answer() {
    let (_world, server) = setup();
    // The second piece grows several times over when it is escaped for JSON.
    for (piece, times) in [("长长的回答，😀。", 12_000), ("\"\\\n\u{1}x", 10_000)] {
        let first = server.run(task!([["say", piece, times]])).succeeded();
        assert!(whole(&server, &first, "answer") == piece.repeat(times));
    }
}

#[test]
fn a_long_structured_output_is_paged_as_json_text() {
    let (_world, server) = setup();
    let value = json!({"rows": vec!["一行文字"; 5000]});
    let schema = json!({"type": "object"});
    let job = server.run(task!([["result", {"structured_output": value}]], "json_schema": schema));
    let arguments = json!({"job_id": job.succeeded().id(), "part": "structured_output"});
    let text =
        whole(&server, &server.call("antigravity_job_result", arguments), "structured_output");
    assert!(serde_json::from_str::<Value>(&text).unwrap() == value);
}

#[test]
fn an_offset_inside_a_character_or_past_the_end_does_no_harm() {
    let (_world, server) = setup();
    let job = server.run(task!([["say", "你好"]]));
    let page = |offset: i64| {
        server.call("antigravity_job_result", json!({"job_id": job.id(), "offset": offset}))
    };
    page(3).is("answer", "好").lacks("next_offset");
    page(-1).refused("invalid_argument");
    assert!(!page(1).to_string().contains('\u{fffd}'));
    page(1000).lacks("answer").lacks("next_offset");
}

#[test]
fn long_errors_denials_and_steps_still_fit_a_reply() {
    let (_world, server) = setup();
    let long = "命令".repeat(5000);
    server
        .run(task!([["command", long], ["say", long, 3], ["denied", long]]))
        .failed("permission_denied");
    server.run(task!([["fail", long.repeat(3)]])).failed("agy_error");
}

#[test]
fn several_long_results_share_one_reply() {
    let (_world, server) = setup();
    let jobs = ["甲", "乙", "丙"].map(|piece| server.run(task!([["say", piece, 20_000]])));
    let ids = jobs.each_ref().map(Reply::id);
    let reply = server.call("antigravity_job_result", json!({"job_ids": ids}));
    assert_eq!(column(&reply["jobs"], "status"), ["succeeded"; 3]);
    assert!(reply["jobs"].as_array().unwrap().iter().all(|job| job["next_offset"].is_u64()));
}
