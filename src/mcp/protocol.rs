//! The shapes of MCP's results, and what differs between its two eras.

use super::clients::Client;
use super::message::{Fault, INVALID_PARAMS};
use crate::tools::Reply;
use crate::tools::table::{Effect, INSTRUCTIONS, TOOLS, Tool};
use crate::util::text::clip;
use serde_json::{Map, Value, json};

const STATELESS: &str = "2026-07-28";
/// The revisions that open with `initialize`, newest first.
const WITH_HANDSHAKE: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
const UNSUPPORTED_VERSION: i64 = -32022;
const CACHE_MILLIS: u64 = 60 * 60 * 1000;

/// Who sent a request, and under which era's rules.
#[derive(Clone, Copy)]
pub struct Peer {
    pub stateless: bool,
    pub client: Client,
}

impl Peer {
    pub fn new(client_info: &Value, stateless: bool) -> Peer {
        Peer {
            stateless,
            client: Client::named(client_info["name"].as_str().unwrap_or_default(), stateless),
        }
    }

    /// A stateless request describes its own sender. Any other belongs to the handshake's
    /// `session`.
    pub fn of(method: &str, params: &Value, session: Peer) -> Result<Peer, Fault> {
        let meta = |name: &str| &params["_meta"][format!("io.modelcontextprotocol/{name}")];
        let (version, capabilities) = (meta("protocolVersion"), meta("clientCapabilities"));
        match version.as_str() {
            None if version.is_null() && capabilities.is_null() && method != "server/discover" => {
                Ok(session)
            }
            Some(STATELESS) if capabilities.is_object() => Ok(Peer::new(meta("clientInfo"), true)),
            Some(version) if WITH_HANDSHAKE.contains(&version) && method != "server/discover" => {
                Ok(session)
            }
            None | Some(STATELESS) => Err(Fault::new(
                INVALID_PARAMS,
                "_meta must hold io.modelcontextprotocol/protocolVersion and \
                 io.modelcontextprotocol/clientCapabilities.",
            )),
            Some(requested) => Err(Fault {
                code: UNSUPPORTED_VERSION,
                message: "Unsupported protocol version.".into(),
                data: Some(json!({"supported": supported(), "requested": clip(requested, 100)})),
            }),
        }
    }

    fn complete(&self, mut result: Value) -> Value {
        if self.stateless {
            result["resultType"] = "complete".into();
            result["_meta"] = json!({"io.modelcontextprotocol/serverInfo": server_info()});
        }
        result
    }

    /// Codex does not connect without these hints.
    fn cacheable(&self, mut result: Value) -> Value {
        if self.stateless {
            result["ttlMs"] = CACHE_MILLIS.into();
            result["cacheScope"] = "public".into();
        }
        self.complete(result)
    }

    pub fn discover(&self) -> Value {
        self.cacheable(json!({
            "supportedVersions": supported(),
            "capabilities": {"tools": {}},
            "instructions": INSTRUCTIONS,
        }))
    }

    pub fn tool_list(&self) -> Value {
        self.cacheable(Value::from_iter([(
            "tools",
            TOOLS.iter().copied().map(describe).collect::<Value>(),
        )]))
    }

    pub fn tool_result(&self, Reply { body, is_error }: Reply) -> Value {
        let mut result = json!({"content": [{"type": "text", "text": body.to_string()}]});
        if is_error {
            result["isError"] = true.into();
        }
        if self.client.takes_structured_content {
            result["structuredContent"] = body;
        }
        self.complete(result)
    }
}

pub fn initialize(params: &Value) -> Value {
    let version = WITH_HANDSHAKE
        .into_iter()
        .find(|&known| params["protocolVersion"] == known)
        .unwrap_or(WITH_HANDSHAKE[0]);
    json!({
        "protocolVersion": version,
        "capabilities": {"tools": {}},
        "serverInfo": server_info(),
        "instructions": INSTRUCTIONS,
    })
}

fn supported() -> Vec<&'static str> {
    [STATELESS].into_iter().chain(WITH_HANDSHAKE).collect()
}

fn server_info() -> Value {
    json!({"name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION")})
}

fn describe(tool: &Tool) -> Value {
    let mut schema = json!({"type": "object"});
    schema["properties"] =
        tool.args().map(|arg| (arg.name.to_owned(), arg.schema())).collect::<Map<_, _>>().into();
    let required: Vec<_> = tool.args().filter(|arg| arg.required).map(|arg| arg.name).collect();
    if !required.is_empty() {
        schema["required"] = required.into();
    }
    let annotations = match tool.effect {
        Effect::Reads => json!({"readOnlyHint": true, "openWorldHint": false}),
        Effect::Writes => {
            json!({
                "readOnlyHint": false,
                "destructiveHint": true,
                "idempotentHint": true,
                "openWorldHint": false,
            })
        }
        Effect::StartsJob => {
            json!({"readOnlyHint": false, "destructiveHint": true, "openWorldHint": true})
        }
    };
    Value::from_iter([
        ("name", tool.name.into()),
        ("description", tool.description.into()),
        ("inputSchema", schema),
        ("annotations", annotations),
    ])
}
