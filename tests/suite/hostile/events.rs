//! agy's events, cut short or spoilt.

use crate::kit::*;

const ANSWER: &str = "完了 \"ok\"";

/// A whole turn. Its last byte closes the result.
fn turn() -> Vec<u8> {
    let step = |step| json!({"event": "step_update", "step_update": step});
    let info = json!({"parameters": {"CommandLine": "make"}});
    let usage = json!({"total_tokens": 9});
    let events = [
        json!({"event": "init", "conversation_id": conversation_id(1), "init": {"model": "m"}}),
        step(
            json!({"step_index": 1, "state": "DONE", "step_type": "tool", "tool_name": "run_command", "tool_info": info}),
        ),
        step(
            json!({"step_index": 2, "state": "DONE", "step_type": "agent_response", "text_delta": ANSWER, "usage": usage}),
        ),
        json!({"event": "result", "result": {"status": "SUCCESS", "response": ANSWER, "num_turns": 1, "usage": usage}}),
    ];
    events.map(|event| event.to_string()).join("\n").into()
}

fn hear((server, world): &(Server, World), output: &[u8]) -> Reply {
    println!("{:.2000}", String::from_utf8_lossy(output));
    let steps = world.long_script(json!([["stdout", output], ["exit", 0]]));
    server.run(task!([steps], "read_only": true))
}

/// The server is dropped first, since on Windows it keeps its world from being removed.
fn quick() -> (Server, World) {
    let (world, server) = setup_with(&[("STAND_IN_INSTANT", "1")]);
    (server, world)
}

#[test]
fn a_turn_cut_at_any_byte_is_no_success() {
    let (agy, turn, mut dice) = (quick(), turn(), Dice(4));
    hear(&agy, &turn).answered(ANSWER);
    let line_ends = (0..turn.len()).filter(|&at| turn[at] == b'\n').chain([turn.len() - 2]);
    let edges = line_ends.flat_map(|at| at - 1..=at + 1);
    for cut in edges.chain((0..50).map(|_| dice.below(turn.len()))) {
        let job = hear(&agy, &turn[..cut]);
        job.failed(if job["reason"] == "no_output" { "no_output" } else { "agy_error" });
        if job.get("answer").is_some() {
            job.is("answer", ANSWER).is("partial", true);
        }
    }
}

#[test]
fn spoilt_steps_neither_make_nor_mar_a_success() {
    let (agy, turn, mut dice) = (quick(), turn(), Dice(5));
    // The first line is spared: with another id in it, this would be another conversation.
    let lines: Vec<_> = turn.split_inclusive(|&byte| byte == b'\n').collect();
    for _ in 0..25 {
        let steps = [lines[0], &dice.spoil(&lines[1..3].concat()), b"\n"].concat();
        hear(&agy, &steps).failed("agy_error");
        hear(&agy, &[&steps, lines[3]].concat()).answered(ANSWER);
    }
}

#[test]
fn a_spoilt_error_is_no_success() {
    let (agy, mut dice) = (quick(), Dice(6));
    let result =
        json!({"status": "ERROR", "error": "Quota reached. Resets in 1h2m3s.", "response": "Half"});
    let line = format!("{}\n", json!({"event": "result", "result": result}));
    for _ in 0..40 {
        hear(&agy, &dice.spoil(line.as_bytes())).is("status", "failed");
    }
}

#[test]
fn an_event_of_many_fields_or_levels_takes_bounded_memory() {
    let wide: String = (0..1_500_000).map(|key| format!(r#""{key:x}":0,"#)).collect();
    let deep = format!(r#""a":{}{},"#, "[".repeat(7 << 20), "]".repeat(7 << 20));
    for others in [wide, deep] {
        let (world, server) = setup();
        let step = format!(r#"{{{others}"step_type":"tool","tool_name":"behind_them"}}"#);
        let line = format!("{{\"event\":\"step_update\",\"step_update\":{step}}}\n");
        let job = server.start(task!([["replay", world.write("line", &line)], world.gate()]));
        server.await_status(&job, "progress", "behind_them");
        os::assert_peak_memory_below(world.runner(&job), 56);
    }
}
