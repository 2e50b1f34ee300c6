//! A conversation as its user saw it, from logs and databases in every known state.

use std::fs;

use crate::kit::Entry::{Answer, Call, Output, User};
use crate::kit::*;

const FULL: &str = "transcript_full.jsonl";
const COMPACT: &str = "transcript.jsonl";

fn log(lines: &[Value]) -> String {
    lines.iter().map(|line| format!("{line}\n")).collect()
}

/// A conversation whose database has nothing to add to its log.
fn logged(bytes: impl AsRef<[u8]>) -> (World, Server) {
    let (world, server) = setup();
    world.store(1, &world.project, &[]);
    world.store_log(1, FULL, bytes);
    (world, server)
}

fn read(server: &Server, mut arguments: Value) -> Reply {
    arguments["conversation_id"] = conversation_id(1).into();
    server.call("antigravity_transcript", arguments)
}

/// All of the conversation, which must be read without changing a byte of agy's folder.
#[track_caller]
fn assert_texts(world: &World, server: &Server, texts: &[&str]) -> Reply {
    let before = Tree::of(&world.home);
    let reply = read(server, json!({}));
    assert_eq!(column(&reply["steps"], "text"), texts, "{}", *reply);
    Tree::of(&world.home).assert_is(&before);
    reply.is("total_steps", reply["steps"].as_array().unwrap().len()).lacks("next_offset")
}

#[test]
fn both_logs_and_the_database_tell_the_same_story() {
    let (world, server) = setup();
    let prompt = "What does </USER_REQUEST> mean?\n中文";
    let arguments = json!({"CommandLine": "echo \"1\"", "Wait": 50, "Name": "7"});
    let output = "Created At: then\nCompleted At: later\n\n1\n";
    let entries =
        || [User(prompt), Call("run_command", &arguments), Output(output), Answer("A tag.")];
    let steps = json!([
        {"index": 0, "role": "user", "text": prompt},
        {"index": 1, "role": "assistant", "tool_calls": [{"name": "run_command", "args": arguments}]},
        {"index": 2, "role": "tool", "text": "1"},
        {"index": 3, "role": "assistant", "text": "A tag."},
    ]);
    let assert_story =
        || assert_texts(&world, &server, &[prompt, "1", "A tag."]).is("steps", steps.clone());
    world.store(1, &world.project, &entries());
    assert_story();
    for useless in ["", "\0\0\0\n"] {
        world.store_log(1, FULL, useless);
        assert_story();
    }

    fs::write(world.conversation_file(1), "no database").unwrap();
    read(&server, json!({})).refused("not_found");
    let mut lines: Vec<_> =
        (0..).zip(entries()).map(|(index, entry)| log_line(index, entry)).collect();
    let full = log(&lines);
    for value in lines[1]["tool_calls"][0]["args"].as_object_mut().unwrap().values_mut() {
        *value = value.to_string().into();
    }
    world.store_log(1, COMPACT, log(&lines));
    assert_story();

    world.store_log(1, COMPACT, log(&[log_line(0, User("Shortened."))]));
    world.store_log(1, FULL, full);
    assert_story();
}

#[test]
fn steps_are_put_in_order_across_gaps() {
    let lines =
        [(1, User("a")), (4, Answer("b")), (9, Answer("d")), (5, Output("c")), (12, User("e"))];
    let (world, server) = logged(log(&lines.map(|(index, entry)| log_line(index, entry))));
    let reply = assert_texts(&world, &server, &["a", "b", "c", "d", "e"]);
    assert_eq!(reply["steps"][3]["index"], 9);
}

#[test]
fn a_rewind_discards_the_abandoned_steps() {
    let kept = [log_line(0, User("a")), log_line(1, Answer("b"))];
    let abandoned = [log_line(2, User("x")), log_line(3, Answer("y")), log_line(4, User("z"))];
    let again = [log_line(2, User("c")), log_line(3, Answer("d"))];
    let lines = log(&kept) + &log(&abandoned) + &log(&again);
    let (world, server) = logged(&lines);
    assert_texts(&world, &server, &["a", "b", "c", "d"]);
    world.store_log(1, FULL, lines + &log(&[log_line(0, User("anew"))]));
    assert_texts(&world, &server, &["anew"]);
}

#[test]
fn broken_and_torn_lines_are_skipped() {
    let [first, second, torn] = [(0, "a"), (1, "b"), (2, "中文")]
        .map(|(index, text)| format!("{}\n", log_line(index, Answer(text))).into_bytes());
    let start = [&first, &b"{\"step_index\":\n\n[1]\n\xff\xfe\n{}\n"[..], &second].concat();
    let (world, server) = logged("");
    for length in 0..torn.len() - 1 {
        world.store_log(1, FULL, [&start, &torn[..length]].concat());
        assert_texts(&world, &server, &["a", "b"]);
    }
    world.store_log(1, FULL, [&start, torn.trim_ascii_end()].concat());
    assert_texts(&world, &server, &["a", "b", "中文"]);
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    let lines = log(&[log_line(0, User("a")), log_line(1, Answer("b")), log_line(2, User("c"))]);
    let (world, server) = logged(format!("\u{feff}{}", lines.replace('\n', "\r\n")));
    assert_texts(&world, &server, &["a", "b", "c"]);
}

#[test]
fn notices_for_the_model_are_hidden_and_errors_are_shown() {
    let system = |index: u32, kind: &str, content: &str| json!({"step_index": index, "source": "SYSTEM", "type": kind, "content": content});
    let (world, server) = logged(log(&[
        system(0, "CHECKPOINT", "So far."),
        system(1, "EPHEMERAL_MESSAGE", "Remember."),
        system(2, "SYSTEM_MESSAGE", "Note:\n<SYSTEM_MESSAGE>\nA task ended.\n</SYSTEM_MESSAGE>"),
        json!({"step_index": 3, "source": "SYSTEM", "type": "ERROR_MESSAGE", "error": "Overloaded."}),
        json!({"step_index": 4, "source": "MODEL", "type": "FUTURE_TOOL", "content": "Found."}),
    ]));
    let reply = assert_texts(&world, &server, &["A task ended.", "Overloaded.", "Found."]);
    assert_eq!(column(&reply["steps"], "role"), ["system", "error", "tool"]);
}

#[test]
fn a_fork_begins_with_the_steps_that_it_inherited() {
    let (world, server) = setup();
    world.store(1, &world.project, &[User("a"), Answer("b"), User("c"), Answer("d")]);
    world.store_log(1, FULL, log(&[log_line(2, User("c")), log_line(3, Answer("d"))]));
    assert_texts(&world, &server, &["a", "b", "c", "d"]);
}

#[test]
fn offsets_count_steps_from_either_end() {
    let lines: Vec<_> = (0..60).map(|n| log_line(n * 2, Answer(&n.to_string()))).collect();
    let (_world, server) = logged(log(&lines));
    read(&server, json!({})).is("next_offset", 50);
    for (offset, texts, next) in [
        (3, &["3", "4"][..], json!(5)),
        (-3, &["57", "58"], json!(59)),
        (-1, &["59"], Value::Null),
        (-999, &["0", "1"], json!(2)),
        (999, &[], Value::Null),
    ] {
        let page = read(&server, json!({"offset": offset, "limit": 2}));
        page.is("total_steps", 60).is("next_offset", next);
        assert_eq!(column(&page["steps"], "text"), texts);
    }
}

#[test]
fn full_adds_thinking_and_whole_output() {
    let long = "word ".repeat(1000) + "end";
    let mut call = log_line(0, Call("write", &json!({"Text": long})));
    call["thinking"] = "Let me see.".into();
    let (_world, server) = logged(log(&[call, log_line(1, Output(&long))]));
    let brief = read(&server, json!({})).mentions("steps", "word word").to_string();
    assert!(brief.len() < long.len() && !brief.contains("Let me see."), "{brief}");
    let steps = &read(&server, json!({"full": true}))["steps"];
    assert_eq!(steps[0]["thinking"], "Let me see.");
    assert_eq!(steps[0]["tool_calls"][0]["args"]["Text"], long);
    assert_eq!(steps[1]["text"], long);
}

#[test]
fn a_huge_step_is_cut_and_names_its_file() {
    let (world, server) = logged("");
    // The second is longer than any line that is read whole.
    for times in [10_000, 700_000] {
        // In agy's order of fields, which `json!` would not keep.
        let content = json!("长\"\n".repeat(times));
        let huge =
            format!(r#"{{"step_index":0,"source":"MODEL","type":"GENERIC","content":{content}}}"#);
        let file = world.store_log(1, FULL, huge + "\n" + &log(&[log_line(1, Answer("After."))]));
        let page = read(&server, json!({"full": true, "limit": 1})).is("next_offset", 1);
        assert_eq!(page.mentions("steps", "长\"\n长")["steps"][0]["file"], file);
        read(&server, json!({"offset": 1})).mentions("steps", "After.");
    }
}

#[test]
fn a_conversation_is_named_by_a_unique_prefix() {
    let (world, server) = setup();
    world.store_chat(1, "First?");
    let named = |id: &str| server.call("antigravity_transcript", json!({"conversation_id": id}));
    named("C0000001").is("conversation_id", conversation_id(1)).mentions("steps", "First?");
    named(&conversation_id(2)).refused("not_found");
    named("c000000").refused("invalid_argument");
    named("../conversation_summaries").refused("invalid_argument");
    fs::write(world.conversation_file(1).replace("abcd.db", "ffff.db"), "").unwrap();
    named("c0000001").refused("invalid_argument").mentions("message", conversation_id(1));
}
