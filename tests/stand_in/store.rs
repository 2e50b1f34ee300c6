//! agy's files: a database and two transcripts for each conversation, and the index of all of them.

use std::collections::hash_map::RandomState;
use std::fs::{self, File};
use std::hash::BuildHasher;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::{env, process};

use rusqlite::{Connection, params};
use serde_json::{Value, json};

use crate::format::{
    CONVERSATION_TABLES, Entry, INDEX_TABLE, MODEL, USER, describe, field, timestamp, uri,
};
use crate::{instant, now, os};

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

/// A job may have removed its own folder.
fn workspace_uri() -> String {
    uri(&env::current_dir().unwrap_or_default())
}

fn seconds() -> Vec<u8> {
    timestamp(now().as_secs())
}
