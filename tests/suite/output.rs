//! Reading what agy prints, however odd or large.

use crate::kit::*;

const MIB: usize = 1 << 20;

fn result_line(answer: &str) -> String {
    json!({"event": "result", "result": {"status": "SUCCESS", "response": answer}}).to_string()
}

#[test]
fn lines_that_cannot_be_understood_are_skipped() {
    let (_world, server) = setup();
    let job = server.run(task!([
        ["stdout", [255, 254, 0, 10]],
        ["stderr", [255, 254, 10]],
        ["stdout", "Update available!\n\n[1, 2]\n{\"event\":\n"],
        ["stdout", "{\"event\":\"novelty\",\"novelty\":{}}\n"],
        ["stdout", "{\"event\":\"step_update\",\"step_update\":7}\n"],
        ["say", "Unharmed."]
    ]));
    job.answered("Unharmed.");
}

#[test]
fn a_result_may_end_in_crlf_or_in_nothing() {
    let (_world, server) = setup();
    for ending in ["\r\n", ""] {
        server
            .run(task!([["stdout", result_line("Read.") + ending], ["exit", 0]]))
            .answered("Read.");
    }
}

#[test]
fn the_final_answer_wins_over_garbled_pieces() {
    let (_world, server) = setup();
    let job = server
        .run(task!([["say", "你\u{fffd}\u{fffd}世界"], ["result", {"response": "你好世界"}]]));
    job.answered("你好世界");
}

#[test]
fn the_pieces_are_the_answer_when_agy_dies_before_its_result() {
    let (_world, server) = setup();
    let job = server.run(task!([["partial", "One, "], ["partial", "two"], ["exit", 9]]));
    job.failed("agy_error")
        .is("answer", "One, two")
        .is("partial", true)
        .mentions("conversation_id", "-");
}

fn survives_a_flood(line_bytes: usize) {
    let (world, server) = setup();
    let job =
        server.start(task!([["flood", 200 * MIB, line_bytes], world.gate(), ["say", "Dry."]]));
    let call =
        server.begin("antigravity_job_result", json!({"job_id": job.id(), "timeout_seconds": 300}));
    server.ping();
    world.await_agy(&job);
    os::assert_peak_memory_below(world.runner(&job), 64);
    world.open_gate();
    server.reply(call).answered("Dry.").warns();
    os::assert_peak_memory_below(server.pid(), 64);
    assert!(world.job_file(&job, "output.jsonl").metadata().unwrap().len() < 65 * MIB as u64);
}

#[test]
fn a_flood_of_lines_takes_bounded_memory_and_disk() {
    survives_a_flood(16_000);
}

#[test]
fn a_flood_in_one_line_takes_bounded_memory_and_disk() {
    survives_a_flood(200 * MIB);
}

#[test]
fn only_a_line_over_the_limit_is_skipped() {
    let (_world, server) = setup();
    let with_a_line_of =
        |bytes: usize| server.run(task!([["flood", bytes, bytes], ["say", "Read."]]));
    with_a_line_of(16 * MIB - 1).answered("Read.").lacks("warnings");
    with_a_line_of(16 * MIB + 2).answered("Read.").warns();
}

fn with_keys(count: usize) -> Value {
    (0..count).map(|number| (format!("K{number}"), json!(number))).collect()
}

#[test]
fn a_structured_output_of_any_width_or_depth_is_read() {
    let (_world, server) = setup();
    let deep = (0..30).fold(json!("bottom"), |inner, _| json!({"in": inner}));
    let rows: Value = (0..40).map(|row| (format!("row{row}"), with_keys(15))).collect();
    let sizes = (485..=515).step_by(3).chain([1100]).map(with_keys);
    for value in sizes.chain([deep, rows]) {
        let schema = json!({"type": "object"});
        let job =
            server.run(task!([["result", {"structured_output": value}]], "json_schema": schema));
        job.succeeded().is("structured_output", value);
    }
}

#[test]
fn a_field_is_found_behind_any_number_of_others() {
    let (_world, server) = setup();
    // Keys are written in order, so these come before every field that we know.
    let behind_others = |known: Value| {
        let mut object = with_keys(2000);
        object.as_object_mut().unwrap().extend(known.as_object().unwrap().clone());
        object
    };
    let result = behind_others(json!({"status": "SUCCESS", "response": "Found."}));
    let line = behind_others(json!({"event": "result", "result": result})).to_string();
    server.run(task!([["stdout", line], ["exit", 0]])).answered("Found.");
}

#[test]
fn a_result_with_broken_punctuation_is_no_result() {
    let (_world, server) = setup();
    let with = |fields: &str, end: &str| {
        let line = format!(r#" {{ "event" : "result" , "result" : {{ {fields} }} {end}"#);
        server.run(task!([["stdout", line], ["exit", 0]]))
    };
    let fields = r#""status":"SUCCESS","response":"Read.""#;
    with(fields, "} ").answered("Read.");
    for end in ["", ",}", "}}", "} x", r#""a":1}"#, r#",1:1}"#, r#","a"}"#, r#","a":}"#, "]"] {
        with(fields, end).is("status", "failed");
    }
    with(&fields.replace(',', " "), "}").is("status", "failed");
}
