//! Both eras of MCP, the tool list, and what each client is sent.

use crate::kit::*;

#[test]
fn the_handshake_echoes_a_known_version_and_offers_its_newest_otherwise() {
    let world = World::new();
    let known =
        ["2024-11-05", "2025-03-26", "2025-06-18", LEGACY].map(|version| (version, version));
    for (asked, agreed) in known.into_iter().chain([("1999-01-01", LEGACY)]) {
        let result = Server::spawn(&mut world.command()).initialize("test-client", asked);
        assert_eq!(result["protocolVersion"], agreed);
        assert_eq!(result["serverInfo"]["name"], "agy-mcp-server");
        assert!(result["capabilities"]["tools"].is_object());
        assert!(
            format!("{:.250}", result["instructions"].as_str().unwrap())
                .contains("run_antigravity")
        );
    }
}

#[test]
fn modern_discovery_and_lists_carry_cache_hints() {
    let world = World::new();
    let server = world.client("test-client", MODERN);
    let [discovery, list] =
        ["server/discover", "tools/list"].map(|method| server.request(method, json!({})));
    assert!(strings(&discovery["result"]["supportedVersions"]).contains(&MODERN));
    for result in [&discovery["result"], &list["result"]] {
        assert_eq!(result["resultType"], "complete");
        assert!(result["ttlMs"].is_u64() && result["cacheScope"].is_string());
        assert_eq!(result["_meta"]["io.modelcontextprotocol/serverInfo"]["name"], "agy-mcp-server");
    }
}

#[test]
fn a_modern_call_needs_no_handshake() {
    let world = World::new();
    let job = world.client("test-client", MODERN).run(plain!()).answered("Done.");
    assert_eq!(job.envelope["resultType"], "complete");
}

#[test]
fn a_modern_request_must_name_a_known_version_and_its_capabilities() {
    let (_world, server) = setup();
    let error = |meta: Value| server.request("tools/list", json!({"_meta": meta}))["error"].take();
    let version = "io.modelcontextprotocol/protocolVersion";
    assert_eq!(error(json!({version: MODERN}))["code"], -32602);
    let unknown =
        error(json!({version: "2099-01-01", "io.modelcontextprotocol/clientCapabilities": {}}));
    assert_eq!(
        (&unknown["code"], &unknown["data"]["requested"]),
        (&json!(-32022), &json!("2099-01-01"))
    );
    assert!(strings(&unknown["data"]["supported"]).contains(&MODERN));
}

#[test]
fn the_modern_protocol_has_no_initialize() {
    let world = World::new();
    assert_eq!(
        world.client("test-client", MODERN).request("initialize", json!({}))["error"]["code"],
        -32601
    );
}

#[test]
fn tools_have_flat_schemas_and_honest_hints() {
    let (_world, server) = setup();
    server.send_line(r#"{"jsonrpc":"2.0","id":"list","method":"tools/list"}"#);
    let tools = server.receive(|message| message["id"] == "list")["result"]["tools"].take();
    let reading = ["antigravity_job_status", "antigravity_job_result", "antigravity_models"];
    let writing = [
        "run_antigravity",
        "antigravity_continue",
        "antigravity_start",
        "antigravity_execute",
        "antigravity_job_cancel",
        "antigravity_job_discard",
    ];
    for name in reading.iter().chain(&writing) {
        let tool = tools.as_array().unwrap().iter().find(|tool| tool["name"] == *name).expect(name);
        assert_eq!(tool["annotations"]["readOnlyHint"] == true, reading.contains(name), "{name}");
        assert!(tool["description"].is_string(), "{name}");
        let schema = &tool["inputSchema"];
        assert!(schema["type"] == "object" && !schema.to_string().contains("Of\":"), "{name}");
        for (argument, property) in schema["properties"].as_object().into_iter().flatten() {
            assert!(property["type"].is_string(), "{name}.{argument}");
        }
    }
}

#[test]
fn only_codex_goes_without_structured_content() {
    let world = World::new();
    let others =
        ["claude-code", "gemini-cli-mcp-client", "claude-ai", "cursor-vscode", "unheard-of"];
    for client in others.into_iter().chain(["codex-mcp-client"]) {
        for protocol in ["2025-06-18", MODERN] {
            let reply = world.client(client, protocol).call("antigravity_job_status", json!({}));
            assert_eq!(
                reply.envelope.get("structuredContent").is_some(),
                others.contains(&client),
                "{client}"
            );
        }
    }
}

#[test]
fn a_batch_is_answered_as_one_where_the_protocol_has_batches() {
    let world = World::new();
    let server = world.client("test-client", "2025-03-26");
    let batch = json!([
        {"jsonrpc": "2.0", "id": "a", "method": "ping"},
        {"jsonrpc": "2.0", "method": "notifications/initialized"},
        {"jsonrpc": "2.0", "id": "b", "method": "tools/call", "params": {"name": "antigravity_job_status"}},
    ]);
    server.send_line(batch.to_string());
    let answers = server.receive(|_| true);
    let mut ids = column(&answers, "id");
    ids.sort_unstable();
    assert_eq!(ids, ["a", "b"]);
}
