//! A client that sends nonsense, or stops listening.

use crate::kit::*;

/// Sends a line, returns the code of the error that answers it, and checks that the server goes on.
#[track_caller]
fn error_for(server: &Server, line: impl AsRef<[u8]>) -> Value {
    server.send_line(line);
    let code = server.receive(|_| true)["error"]["code"].take();
    assert_eq!(json!(server.drain()), json!([]));
    code
}

#[test]
fn a_bad_line_gets_the_proper_error_and_the_next_is_served() {
    let (_world, server) = setup();
    assert_eq!(error_for(&server, "{\"jsonrpc\":"), -32700);
    assert_eq!(error_for(&server, b"\"\xff\xfe\""), -32700);
    assert_eq!(error_for(&server, "[".repeat(100_000)), -32700);
    let (no_method, odd_id) =
        (r#"{"jsonrpc":"2.0","id":1,"method":5}"#, r#"{"jsonrpc":"2.0","id":{},"method":"ping"}"#);
    for line in ["42", "[]", no_method, odd_id] {
        assert_eq!(error_for(&server, line), -32600, "{line}");
    }
}

#[test]
fn an_unknown_method_or_a_malformed_call_is_a_protocol_error() {
    let (_world, server) = setup();
    assert_eq!(server.request("resources/eat", json!({}))["error"]["code"], -32601);
    let listed = json!({"name": "run_antigravity", "arguments": ["Do it."]});
    for params in [json!({"name": "no_such_tool"}), json!({"name": 5}), json!({}), listed] {
        assert_eq!(server.request("tools/call", params)["error"]["code"], -32602);
    }
}

#[test]
fn blank_lines_and_notifications_get_no_answer() {
    let (_world, server) = setup();
    server.send_line("\r");
    server.notify("notifications/unheard_of", json!({}));
    server.send_line("{\"jsonrpc\":\"2.0\",\"id\":\"crlf\",\"method\":\"ping\"}\r");
    assert_eq!(column(&json!(server.drain()), "id"), ["crlf"]);
}

#[test]
fn a_request_line_is_limited_and_never_held_whole() {
    let (_world, server) = setup();
    let request = r#"{"jsonrpc":"2.0","id":"long","method":"ping"}"#;
    let padded = |bytes: usize| " ".repeat(bytes - request.len()) + request;
    server.send_line(padded(4 << 20));
    assert_eq!(server.receive(|_| true)["result"], json!({}));
    assert!(error_for(&server, padded((4 << 20) + 1)).is_i64());
    assert!(error_for(&server, padded(64 << 20)).is_i64());
    os::assert_peak_memory_below(server.pid(), 48);
}

#[test]
fn a_client_that_stops_reading_holds_up_no_job() {
    let (world, server) = setup();
    let call = server.begin("run_antigravity", task!([world.gate(), ["say", "Went on."]]));
    let job = world.await_only_job(&server);
    // Their answers are far more than a pipe holds, and the requests themselves far less.
    for _ in 0..50 {
        server.send("tools/list", json!({}));
    }
    world.open_gate();
    world.server().result(&job).answered("Went on.");
    server.reply(call).answered("Went on.");
}

#[test]
fn a_client_that_only_writes_is_made_to_wait() {
    let (_world, server) = setup();
    let requests = "{\"jsonrpc\":\"2.0\",\"id\":\"x\",\"method\":\"tools/list\"}\n".repeat(20_000);
    let mut stdin = server.stdin();
    let writer =
        std::thread::spawn(move || std::io::Write::write_all(&mut stdin, requests.as_bytes()));
    // By the time these have been read, an unbounded queue would have swallowed far more.
    for _ in 0..300 {
        server.receive(|_| true);
    }
    os::assert_peak_memory_below(server.pid(), 48);
    assert!(!writer.is_finished());
    drop(server);
    assert!(writer.join().unwrap().is_err());
}

#[test]
fn a_client_that_closes_stdout_causes_no_panic_and_stops_no_job() {
    let world = World::new();
    let stderr = world.path("stderr");
    let mut server = world.connect(world.command().stderr(std::fs::File::create(&stderr).unwrap()));
    server
        .begin("run_antigravity", task!([world.gate(), ["command", "make"], ["say", "Went on."]]));
    let job = world.await_only_job(&server);
    server.close_stdout();
    world.open_gate();
    world.server().result(&job).answered("Went on.");
    assert!(server.hang_up().success());
    assert!(!std::fs::read_to_string(stderr).unwrap().contains("panicked"));
}

#[test]
fn a_request_that_cannot_be_read_is_answered_by_its_id() {
    let (_world, server) = setup();
    let half_an_emoji = r#"{"params":{"x":["\ud83d"]},"method":"ping","jsonrpc":"2.0","id":7}"#;
    let crowded = format!(r#"{{"params":{{"id":1,"x":{:?}}},"id":7}}"#, vec![0; 60_000]);
    let overlong = format!(r#"{{"id":7,"params":{{"x":"{}"}}}}"#, "x".repeat(5 << 20));
    for line in [half_an_emoji, &crowded, &overlong] {
        server.send_line(line);
        let answer = server.receive(|_| true);
        assert!(answer["id"] == 7 && answer["error"].is_object(), "{answer}");
    }
}
