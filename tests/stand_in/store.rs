//! agy's files: a database and two transcripts for each conversation, and the index of all of them.

use std::collections::hash_map::RandomState;
use std::fs::{self, File};
use std::hash::BuildHasher;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::{env, process};

use rusqlite::{Connection, params};
use serde_json::{Value, json};

use crate::{instant, now, os};

const USER: u32 = 14;
const MODEL: u32 = 15;
const TOOL: u32 = 132;

const CONVERSATION_TABLES: &str = "
    PRAGMA user_version = 1;
    CREATE TABLE trajectory_meta (trajectory_id text PRIMARY KEY, cascade_id text, source integer);
    CREATE TABLE trajectory_metadata_blob (id text PRIMARY KEY, data blob);
    CREATE TABLE steps (idx integer PRIMARY KEY, step_type integer, status integer, step_payload blob);";

const INDEX_TABLE: &str = "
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

#[derive(Default)]
pub struct Conversation {
    pub id: String,
    pub steps: u32,
    pub turns: u32,
    pub model_calls: u32,
    preview: String,
    database: Option<Connection>,
}

impl Conversation {
    pub fn create() -> Self {
        let random = || RandomState::new().hash_one((now(), process::id()));
        let hex = format!("{:016x}{:016x}", random(), random());
        let id = format!(
            "{}-{}-4{}-8{}-{}",
            &hex[..8],
            &hex[8..12],
            &hex[13..16],
            &hex[17..20],
            &hex[20..]
        );
        let database = (!instant()).then(|| {
            let database = open(&database_path(&id));
            let metadata = [field(2, &seconds()), field(7, workspace_uri().as_bytes())].concat();
            database.execute_batch(CONVERSATION_TABLES).unwrap();
            database.execute("INSERT INTO trajectory_meta VALUES (?1, ?1, 17)", [&id]).unwrap();
            database
                .execute("INSERT INTO trajectory_metadata_blob VALUES ('main', ?)", [metadata])
                .unwrap();
            database
        });
        Self { id, database, ..Self::default() }
    }

    pub fn resume(id: &str) -> Option<Self> {
        if instant() {
            return Some(Self { id: id.into(), ..Self::default() });
        }
        let database = open(&Some(database_path(id)).filter(|path| path.is_file())?);
        let query = "SELECT count(*), count(*) FILTER (WHERE step_type = ?), count(*) FILTER (WHERE step_type = ?)
                     FROM steps";
        let (steps, turns, model_calls) =
            database.query_row(query, [USER, MODEL], |row| row.try_into()).ok()?;
        Some(Self {
            id: id.into(),
            steps,
            turns,
            model_calls,
            preview: String::new(),
            database: Some(database),
        })
    }

    /// The conversation's own folder, unless nothing is stored.
    pub fn folder(&self) -> Option<PathBuf> {
        self.database.as_ref().map(|_| root().join("brain").join(&self.id))
    }

    pub fn append(&mut self, entry: Entry) {
        let (kind, payload, mut line) = describe(&entry);
        let index = self.steps;
        self.steps += 1;
        self.turns += u32::from(kind == USER);
        self.model_calls += u32::from(kind == MODEL);
        let (Some(database), Some(folder)) = (&self.database, self.folder()) else { return };
        let payload = [field(5, &field(1, &seconds())), payload].concat();
        database
            .execute("INSERT INTO steps VALUES (?, ?, 3, ?)", params![index, kind, payload])
            .unwrap();

        let time: String =
            database.query_row("SELECT strftime('%FT%TZ')", [], |row| row.get(0)).unwrap();
        line["step_index"] = index.into();
        line["status"] = "DONE".into();
        line["created_at"] = time.into();
        let logs = folder.join(".system_generated").join("logs");
        append_line(&logs.join("transcript_full.jsonl"), &line);
        // The compact log encodes each argument a second time.
        if let Some(Value::Object(arguments)) = line.pointer_mut("/tool_calls/0/args") {
            arguments.values_mut().for_each(|value| *value = value.to_string().into());
        }
        append_line(&logs.join("transcript.jsonl"), &line);
        if let Entry::User(prompt) = entry {
            self.preview = prompt.chars().take(100).collect();
            self.index();
        }
    }

    pub fn index(&self) {
        if self.database.is_none() {
            return;
        }
        // SQLite's busy timeout does not cover two processes that both switch a new file to WAL.
        let turn = File::create(root().join("stand-in.lock")).unwrap();
        turn.lock().unwrap();
        let index = open(&root().join("conversation_summaries.db"));
        index.execute_batch(INDEX_TABLE).unwrap();
        let upsert = "
            INSERT INTO conversation_summaries
                (conversation_id, preview, step_count, workspace_uris, last_modified_time, last_user_input_time)
            VALUES (?1, ?2, ?3, ?4, strftime('%F %H:%M:%f+00:00'), strftime('%F %H:%M:%f+00:00'))
            ON CONFLICT DO UPDATE SET step_count = ?3, last_modified_time = excluded.last_modified_time";
        index
            .execute(
                upsert,
                params![self.id, self.preview, self.steps, json!([workspace_uri()]).to_string()],
            )
            .unwrap();
    }
}

/// An entry's step type, protobuf payload and transcript line.
fn describe(entry: &Entry) -> (u32, Vec<u8>, Value) {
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

fn root() -> PathBuf {
    PathBuf::from(env::var_os(os::HOME).expect("a home directory"))
        .join(".gemini")
        .join("antigravity-cli")
}

fn database_path(id: &str) -> PathBuf {
    root().join("conversations").join(format!("{id}.db"))
}

fn open(path: &Path) -> Connection {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    let database = Connection::open(path).unwrap();
    database.execute_batch("PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL;").unwrap();
    database
}

fn append_line(path: &Path, line: &Value) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    File::options()
        .create(true)
        .append(true)
        .open(path)
        .unwrap()
        .write_all(format!("{line}\n").as_bytes())
        .unwrap();
}

fn workspace_uri() -> String {
    let path =
        env::current_dir().unwrap().display().to_string().replace(std::path::MAIN_SEPARATOR, "/");
    let encode = |byte: u8| match byte.is_ascii_alphanumeric() || b"/:._-~".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    format!("file:///{}", path.trim_start_matches('/').bytes().map(encode).collect::<String>())
}

/// A protobuf timestamp of now.
fn seconds() -> Vec<u8> {
    [varint(1 << 3), varint(now().as_secs())].concat()
}

fn field(number: u64, content: &[u8]) -> Vec<u8> {
    [&varint((number << 3) | 2), &varint(content.len() as u64), content].concat()
}

fn varint(value: u64) -> Vec<u8> {
    if value < 0x80 {
        vec![value as u8]
    } else {
        [vec![value as u8 | 0x80], varint(value >> 7)].concat()
    }
}
