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
