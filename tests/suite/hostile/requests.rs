//! Random JSON-RPC lines and tool arguments.

use crate::kit::*;

const INTERNAL_ERROR: i64 = -32603;

/// Requests that are answered before the next line is read.
fn requests() -> Vec<Value> {
    let info = json!({"name": "x", "version": "1"});
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": MODERN,
        "io.modelcontextprotocol/clientCapabilities": {},
        "io.modelcontextprotocol/clientInfo": info,
    });
    let request = |(method, params)| json!({"jsonrpc": "2.0", "id": "odd", "method": method, "params": params});
    let requests = [
        ("ping", json!({})),
        ("initialize", json!({"protocolVersion": LEGACY, "capabilities": {}, "clientInfo": info})),
        ("server/discover", json!({"_meta": meta})),
        ("tools/call", json!({"name": "none", "arguments": {}, "_meta": {"progressToken": 1}})),
        ("notifications/cancelled", json!({"requestId": 1})),
    ];
    requests.map(request).into()
}

/// The responses to a line, which are all well formed.
#[track_caller]
fn responses(server: &Server, line: &[u8]) -> Vec<Value> {
    server.send_line(line);
    let sent = server.drain();
    let shown =
        format!("{:.500} got {:.500}", String::from_utf8_lossy(line), json!(sent).to_string());
    assert!(sent.len() <= 1, "{shown}");
    let unpack = |sent: Value| sent.as_array().cloned().unwrap_or(vec![sent]);
    let responses: Vec<_> = sent.into_iter().flat_map(unpack).collect();
    for response in &responses {
        let error = &response["error"];
        let explained = error["code"].is_i64() && error["message"].is_string();
        assert!(response["result"].is_object() != explained, "{shown}");
        assert!(response["jsonrpc"] == "2.0" && error["code"] != INTERNAL_ERROR, "{shown}");
    }
    responses
}

#[test]
fn a_damaged_line_is_a_parse_error_exactly_if_it_is_no_json() {
    let ((_world, server), mut dice, requests) = (setup(), Dice(1), requests());
    for _ in 0..2000 {
        let request = dice.one_of(&requests).to_string();
        let mut line = dice.damage(request.as_bytes());
        line.retain(|&byte| byte != b'\n');
        let broken = serde_json::from_slice::<Value>(&line).is_err() && !line.is_empty();
        let refused = responses(&server, &line).iter().any(|sent| sent["error"]["code"] == -32700);
        assert_eq!(refused, broken, "{}", String::from_utf8_lossy(&line));
    }
}

#[test]
fn every_request_of_a_distorted_batch_is_answered_once_under_its_id() {
    let ((_world, server), mut dice, requests) = (setup(), Dice(2), requests());
    for _ in 0..500 {
        let mut batch = Vec::new();
        for number in 0..=dice.below(4) {
            let mut request = dice.one_of(&requests);
            request["id"] = format!("odd {number}").into();
            batch.push(dice.distort(&request));
        }
        let responses = json!(responses(&server, json!(batch).to_string().as_bytes()));
        assert_eq!(column(&responses, "id"), column(&json!(batch), "id"));
    }
}

#[test]
fn odd_arguments_get_a_reply_that_fits_and_an_invalid_call_starts_nothing() {
    let ((world, server), mut dice) = (setup(), Dice(3));
    let job = server.run(task!([["write", "a", "字"], ["say", "字字字"]])).succeeded();
    let sound = json!({
        "prompt": "Do it.", "task": "Do it.", "project_path": world.project,
        "job_id": job.id(), "conversation_id": job.conversation(),
    });
    let tools = server.request("tools/list", json!({}))["result"]["tools"].take();
    let mut started = std::collections::BTreeSet::from([job.id().to_owned()]);
    for tool in tools.as_array().unwrap() {
        let (name, schema) = (tool["name"].as_str().unwrap(), &tool["inputSchema"]);
        let mut usual = json!({});
        for required in strings(&schema["required"]) {
            usual[required] = sound[required].clone();
        }
        if name == "antigravity_continue" || name == "antigravity_job_result" {
            usual["job_id"] = job.id().into();
        }
        let arguments = schema["properties"].as_object().unwrap().keys();
        // Random text is never given to a shell.
        for argument in arguments.filter(|&argument| argument != "verify_command") {
            for _ in 0..3 {
                let mut given = usual.clone();
                given[argument] = dice.odd_value();
                println!("{name} {:.300}", given.to_string());
                let reply = server.call(name, given);
                if reply["job_id"].is_string() {
                    started.insert(reply.id().into());
                    let job = server.result(&reply);
                    assert!(
                        job["status"] == "succeeded"
                            || ["invalid_model", "incomplete"].contains(&job.text("reason")),
                        "{}",
                        *job
                    );
                } else if reply.envelope["isError"] == true {
                    let reason = reply.text("reason");
                    assert!(
                        ["invalid_argument", "not_found", "conflict"].contains(&reason),
                        "{}",
                        *reply
                    );
                    reply.refused(reason);
                }
            }
        }
    }
    let folders = std::fs::read_dir(&world.jobs).unwrap().flatten();
    assert_eq!(folders.filter(|job| job.path().join("job").exists()).count(), started.len());
}

#[test]
fn a_schema_that_is_no_json_is_refused_with_the_place_of_the_fault() {
    let (_world, server) = setup();
    let refusal = server.run(plain!("json_schema": "{\n\"type\": \"object\",\n}"));
    refusal.refused("invalid_argument").mentions("message", "trailing comma at line 3");
}
