//! agy's store, spoilt: its logs, its protobuf and its index.

use std::fs;

use rusqlite::Connection;

use crate::kit::*;

fn entries(arguments: &Value) -> [Entry<'_>; 4] {
    [
        Entry::User("Why 字?"),
        Entry::Call("run_command", arguments),
        Entry::Output("ok"),
        Entry::Answer("So."),
    ]
}

/// Every step of conversation 1, over as many pages as it takes.
#[track_caller]
fn steps(server: &Server) -> Value {
    let (mut steps, mut offset) = (Vec::new(), 0);
    loop {
        let arguments =
            json!({"conversation_id": conversation_id(1), "full": true, "offset": offset});
        let page = server.call("antigravity_transcript", arguments).lacks("reason");
        steps.extend(page["steps"].as_array().unwrap().clone());
        let Some(next) = page["next_offset"].as_u64() else { return steps.into() };
        assert!(next > offset, "paging is stuck at {offset}");
        offset = next;
    }
}

#[track_caller]
fn assert_lists_the_sound_conversation(server: &Server) {
    let list = server.call("antigravity_sessions", json!({}));
    assert!(
        column(&list["sessions"], "conversation_id").contains(&&*conversation_id(2)),
        "{}",
        *list
    );
}

#[test]
fn a_spoilt_line_of_a_log_costs_no_earlier_step() {
    let ((world, server), mut dice) = (setup(), Dice(7));
    world.store(1, &world.project, &[]);
    let arguments = json!({"CommandLine": "make"});
    let line = |(index, entry)| format!("{}\n", log_line(index, entry));
    let sound: String = (0..).zip(entries(&arguments)).map(line).collect();
    let later: Vec<_> = (4..).zip(entries(&arguments)).skip(1).map(line).collect();
    for _ in 0..500 {
        let line = dice.one_of(&later);
        let spoilt = dice.spoil(line.as_bytes());
        println!("{:.300}", String::from_utf8_lossy(&spoilt));
        world.store_log(1, "transcript_full.jsonl", [sound.as_bytes(), &spoilt].concat());
        let steps = steps(&server);
        assert!(["Why 字?", "ok", "So."].iter().all(|text| column(&steps, "text").contains(text)));
    }
}

#[test]
fn damaged_protobuf_costs_only_its_own_step() {
    let ((world, server), mut dice) = (setup(), Dice(8));
    world.store(1, &world.project, &entries(&json!({"CommandLine": "make"})));
    world.store_chat(2, "Sound");
    let (sound, database) = (steps(&server), Connection::open(world.conversation_file(1)).unwrap());
    database.execute_batch("PRAGMA synchronous = OFF").unwrap();
    for _ in 0..300 {
        let index = dice.below(4);
        let (read, write) = (
            format!("SELECT step_payload FROM steps WHERE idx = {index}"),
            format!("UPDATE steps SET step_payload = ? WHERE idx = {index}"),
        );
        let payload: Vec<u8> = database.query_row(&read, [], |row| row.get(0)).unwrap();
        database.execute(&write, [dice.damage(&payload)]).unwrap();
        let mut steps = steps(&server);
        steps[index] = sound[index].clone();
        assert_eq!(steps, sound);
        assert_lists_the_sound_conversation(&server);
        database.execute(&write, [payload]).unwrap();
    }
}

#[test]
fn a_damaged_database_hides_no_other_conversation() {
    let ((world, server), mut dice) = (setup(), Dice(9));
    world.store_chat(1, "Damaged");
    world.store_chat(2, "Sound");
    world.label(1, "Title");
    for file in [world.conversation_file(1), world.index_file()] {
        let sound = fs::read(&file).unwrap();
        for _ in 0..150 {
            fs::write(&file, dice.scratch(&sound)).unwrap();
            assert_lists_the_sound_conversation(&server);
            server.call("antigravity_transcript", json!({"conversation_id": conversation_id(1)}));
        }
        fs::write(&file, sound).unwrap();
    }
}
