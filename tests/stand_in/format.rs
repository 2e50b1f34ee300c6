//! How agy lays out its store. The suite builds its fixtures with this too.

use std::path::Path;

use serde_json::{Value, json};

pub const USER: u32 = 14;
pub const MODEL: u32 = 15;
const TOOL: u32 = 132;

pub const CONVERSATION_TABLES: &str = "
    PRAGMA user_version = 1;
    CREATE TABLE trajectory_meta (trajectory_id text PRIMARY KEY, cascade_id text, source integer);
    CREATE TABLE trajectory_metadata_blob (id text PRIMARY KEY, data blob);
    CREATE TABLE steps (idx integer PRIMARY KEY, step_type integer, status integer, step_payload blob);";

pub const INDEX_TABLE: &str = "
    PRAGMA user_version = 3;
    CREATE TABLE IF NOT EXISTS conversation_summaries (
        conversation_id text PRIMARY KEY, title text DEFAULT '', preview text, step_count integer,
        last_modified_time datetime, last_user_input_time datetime, workspace_uris text,
        status text DEFAULT 'CASCADE_RUN_STATUS_IDLE', parent_conversation_id text DEFAULT '',
        nesting_depth integer DEFAULT 0, app_data_dir text DEFAULT 'antigravity-cli');";

pub enum Entry<'a> {
    User(&'a str),
    Answer(&'a str),
    Call(&'a str, &'a Value),
    Output(&'a str),
}

/// An entry's step type, protobuf payload and transcript line.
pub fn describe(entry: &Entry) -> (u32, Vec<u8>, Value) {
    let text = |number, text: &str| field(number, text.as_bytes());
    match *entry {
        Entry::User(prompt) => {
            let content = format!(
                "<USER_REQUEST>\n{prompt}\n</USER_REQUEST>\n<ADDITIONAL_METADATA>\n</ADDITIONAL_METADATA>"
            );
            let line = json!({"source": "USER_EXPLICIT", "type": "USER_INPUT", "content": content});
            (USER, field(19, &text(2, prompt)), line)
        }
        Entry::Answer(answer) => {
            let line = json!({"source": "MODEL", "type": "PLANNER_RESPONSE", "content": answer});
            (MODEL, field(20, &text(1, answer)), line)
        }
        Entry::Call(name, arguments) => {
            let calls = json!([{"name": name, "args": arguments}]);
            let line = json!({"source": "MODEL", "type": "PLANNER_RESPONSE", "tool_calls": calls});
            (
                MODEL,
                field(20, &field(7, &[text(2, name), text(3, &arguments.to_string())].concat())),
                line,
            )
        }
        Entry::Output(output) => {
            let line = json!({"source": "MODEL", "type": "GENERIC", "content": output});
            (TOOL, field(140, &field(2, &text(1, output))), line)
        }
    }
}

pub fn uri(folder: &Path) -> String {
    let path = folder.display().to_string().replace(std::path::MAIN_SEPARATOR, "/");
    let encode = |byte: u8| match byte.is_ascii_alphanumeric() || b"/:._-~".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    format!("file:///{}", path.trim_start_matches('/').bytes().map(encode).collect::<String>())
}

/// A protobuf timestamp.
pub fn timestamp(seconds: u64) -> Vec<u8> {
    [varint(1 << 3), varint(seconds)].concat()
}

pub fn field(number: u64, content: &[u8]) -> Vec<u8> {
    [&varint((number << 3) | 2), &varint(content.len() as u64), content].concat()
}

fn varint(value: u64) -> Vec<u8> {
    if value < 0x80 {
        vec![value as u8]
    } else {
        [vec![value as u8 | 0x80], varint(value >> 7)].concat()
    }
}
