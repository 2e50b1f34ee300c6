//! JSON-RPC 2.0 messages.

use crate::util::raw_json;
use crate::util::text::lossy;
use serde_json::{Map, Value, json};

pub const PARSE_ERROR: i64 = -32700;
pub const INVALID_REQUEST: i64 = -32600;
pub const METHOD_NOT_FOUND: i64 = -32601;
pub const INVALID_PARAMS: i64 = -32602;
pub const INTERNAL_ERROR: i64 = -32603;

pub struct Fault {
    pub code: i64,
    pub message: String,
    pub data: Option<Value>,
}

impl Fault {
    pub fn new(code: i64, message: impl Into<String>) -> Fault {
        Fault { code, message: message.into(), data: None }
    }
}

pub enum Message {
    Request {
        id: Value,
        method: String,
        params: Value,
    },
    Notification {
        method: String,
        params: Value,
    },
    /// We send no requests, so a response needs nothing from us.
    Response,
    Invalid {
        id: Value,
        fault: Fault,
    },
}

impl Message {
    pub fn from(value: Value) -> Message {
        let invalid =
            |id, problem| Message::Invalid { id, fault: Fault::new(INVALID_REQUEST, problem) };
        let Value::Object(mut fields) = value else {
            return invalid(Value::Null, "A request must be a JSON object.");
        };
        let (id, method) = (fields.remove("id"), fields.remove("method"));
        if method.is_none() && (fields.contains_key("result") || fields.contains_key("error")) {
            return Message::Response;
        }
        if id.as_ref().is_some_and(|id| !is_id(id)) {
            return invalid(Value::Null, "id must be a string or an integer.");
        }
        let Some(Value::String(method)) =
            method.filter(|_| fields.get("jsonrpc").is_some_and(|version| version == "2.0"))
        else {
            return invalid(
                id.unwrap_or_default(),
                "A request needs jsonrpc \"2.0\" and a method name.",
            );
        };
        let params = fields
            .remove("params")
            .filter(|params| !params.is_null())
            .unwrap_or(Value::Object(Map::new()));
        match id {
            Some(id) if !params.is_object() => Message::Invalid {
                id,
                fault: Fault::new(INVALID_PARAMS, "params must be an object."),
            },
            Some(id) => Message::Request { id, method, params },
            None => Message::Notification { method, params },
        }
    }
}

/// Request ids and progress tokens are strings or integers.
pub fn is_id(value: &Value) -> bool {
    value.is_string() || value.is_i64() || value.is_u64()
}

/// The id of a request that is refused whole, so that its caller need not wait in vain.
pub fn salvage_id(line: &[u8]) -> Value {
    let line = lossy(line);
    let [id] = raw_json::salvage(&line, ["id"]);
    let id = id.json().filter(|id| !id.starts_with(['[', '{']));
    id.and_then(|id| serde_json::from_str(id).ok()).filter(is_id).unwrap_or_default()
}

pub fn response(id: Value, answer: Result<Value, Fault>) -> Value {
    let mut response = json!({"jsonrpc": "2.0"});
    // MCP's schemas leave an unknown id out, where JSON-RPC has `null`.
    if !id.is_null() {
        response["id"] = id;
    }
    match answer {
        Ok(result) => response["result"] = result,
        Err(Fault { code, message, data }) => {
            response["error"] = json!({"code": code, "message": message});
            if let Some(data) = data {
                response["error"]["data"] = data;
            }
        }
    }
    response
}

pub fn notification(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "method": method, "params": params})
}
