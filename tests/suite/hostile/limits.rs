//! Limits just under and just over, where no other module tries them, and the memory they take.

use crate::kit::*;

const MIB: usize = 1 << 20;

#[test]
fn a_snapshot_saves_a_file_of_16_mib_and_not_a_byte_more() {
    let (world, server) = setup();
    let block = "x".repeat(1024);
    world.edit(json!([["write", "fits", block, 16 * 1024]]));
    world.write("project/over", &(world.read("fits") + "x"));
    let job = server.start(task!([
        ["write", "fits", "cut"],
        ["write", "over", "cut"],
        world.gate(),
        ["say", "Done."]
    ]));
    world.await_agy(&job);
    os::assert_peak_memory_below(world.runner(&job), 96);
    world.open_gate();
    server.undo(&server.result(&job).succeeded()).succeeded().mentions("warnings", "over");
    assert_eq!((world.read("fits").len(), &*world.read("over")), (16 * MIB, "cut"));
    os::assert_peak_memory_below(server.pid(), 96);
}

#[test]
fn output_is_kept_whole_up_to_64_mib() {
    let (world, server) = setup();
    // Blank lines, since their size is exact and they are quick to read.
    let blank = world.write("blank", &(" ".repeat(MIB - 1) + "\n").repeat(63));
    let job_of = |last_mib: usize| {
        let rest = world.write("rest", &(" ".repeat(last_mib - 1) + "\n"));
        server.run(task!([["replay", blank], ["replay", rest], ["say", "Read."]])).answered("Read.")
    };
    job_of(MIB - 4096).lacks("warnings");
    job_of(MIB).mentions("warnings", "64 MiB");
}

#[test]
fn a_batch_holds_up_to_100_requests() {
    let (_world, server) = setup();
    let answer = |size| {
        let ping = |id| json!({"jsonrpc": "2.0", "id": id, "method": "ping"});
        server.send_line((0..size).map(ping).collect::<Value>().to_string());
        server.receive(|_| true)
    };
    assert_eq!(answer(100).as_array().map(Vec::len), Some(100));
    assert_eq!(answer(101)["error"]["code"], -32600);
}

#[test]
fn a_number_is_taken_at_the_ends_of_its_range_and_refused_beyond() {
    let (world, server) = setup();
    let verifier = world.verifier(json!([]));
    let task = json!({"project_path": world.project, "task": "Do it.", "verify_command": verifier});
    for (tool, usual, name, least, most) in [
        ("antigravity_execute", &task, "timeout_seconds", 30, 3600),
        ("antigravity_execute", &task, "fix_rounds", 0, 5),
        ("antigravity_job_status", &json!({}), "limit", 1, 1000),
    ] {
        let call = |number: i64| {
            let mut arguments = usual.clone();
            arguments[name] = number.into();
            server.call(tool, arguments)
        };
        for (within, beyond) in [(least, least - 1), (most, most + 1)] {
            call(within).lacks("reason");
            call(beyond).refused("invalid_argument").mentions("message", name);
        }
    }
}

#[test]
fn a_request_of_many_small_values_takes_bounded_memory() {
    let (_world, server) = setup();
    let answer = |values: Value| {
        server.send("ping", json!({"values": values}));
        server.receive(|_| true)
    };
    assert_eq!(answer(json!(vec![0; 49_990]))["result"], json!({}));
    assert_eq!(answer(json!(vec![0; 50_000]))["error"]["code"], -32600);
    assert_eq!(answer(json!("\\\",[{".repeat(100_000)))["result"], json!({}));
    let values = r#"{"":0},"#.repeat(4 * MIB / 7 - 1);
    server.send_line(format!("[{values}0]"));
    assert_eq!(server.receive(|_| true)["error"]["code"], -32600);
    os::assert_peak_memory_below(server.pid(), 64);
}

#[test]
fn an_event_of_many_small_values_takes_bounded_memory() {
    let (world, server) = setup();
    let values = "0,".repeat(8 * MIB - 100);
    let line = world.write("line", &format!(r#"{{"event":"result","result":{{"status":"SUCCESS","response":"x","denied_actions":[{values}0]}}}}{}"#, "\n"));
    let job = server.start(task!([["replay", line], ["stdout", " ".repeat(100000)], world.gate()]));
    world.await_agy(&job);
    os::assert_peak_memory_below(world.runner(&job), 64);
}
