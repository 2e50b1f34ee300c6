//! agy's store, built by hand in any state.

use std::fs::{self, File};
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use rusqlite::{Connection, params};

use super::format::{CONVERSATION_TABLES, INDEX_TABLE, describe, field, timestamp, uri};
use super::{Entry, Value, World, json};

pub const STORE: &str = "home/.gemini/antigravity-cli";
/// 2020-01-01T00:00:00Z. Conversation n was last used n minutes later.
const EPOCH: u64 = 1_577_836_800;

pub fn conversation_id(number: u32) -> String {
    format!("c{number:07}-0000-4000-8000-00000000abcd")
}

pub fn log_line(index: u32, entry: Entry) -> Value {
    let (.., mut line) = describe(&entry);
    line["step_index"] = index.into();
    line
}

fn last_used(number: u32) -> u64 {
    EPOCH + 60 * u64::from(number)
}

impl World {
    pub fn conversation_file(&self, number: u32) -> String {
        self.dir(&format!("{STORE}/conversations"));
        self.path(&format!("{STORE}/conversations/{}.db", conversation_id(number)))
    }

    pub fn index_file(&self) -> String {
        self.dir(STORE);
        self.path(&format!("{STORE}/conversation_summaries.db"))
    }

    /// A conversation's database, with no log and no row in the index.
    pub fn store(&self, number: u32, cwd: &str, entries: &[Entry]) {
        self.store_about(number, field(7, uri(Path::new(cwd)).as_bytes()), entries);
    }

    /// One question and its answer, in the project.
    pub fn store_chat(&self, number: u32, prompt: &str) {
        self.store(number, &self.project, &[Entry::User(prompt), Entry::Answer("Yes.")]);
    }

    pub fn store_subagent(&self, number: u32, parent: u32) {
        let about = field(5, conversation_id(parent).as_bytes());
        self.store_about(number, about, &[Entry::User("Help me.")]);
    }

    fn store_about(&self, number: u32, about: Vec<u8>, entries: &[Entry]) {
        let path = self.conversation_file(number);
        let database = open(&path);
        database.execute_batch(CONVERSATION_TABLES).unwrap();
        database
            .execute("INSERT INTO trajectory_metadata_blob VALUES ('main', ?)", [about])
            .unwrap();
        let time = field(5, &field(1, &timestamp(last_used(number))));
        for (index, (kind, payload, _)) in (0..).zip(entries.iter().map(describe)) {
            let step = params![index, kind, [time.clone(), payload].concat()];
            database.execute("INSERT INTO steps VALUES (?, ?, 3, ?)", step).unwrap();
        }
        drop(database);
        let file = File::options().write(true).open(path).unwrap();
        file.set_modified(UNIX_EPOCH + Duration::from_secs(last_used(number))).unwrap();
    }

    /// The index, made if need be. What is written stays in its write-ahead log while it is open.
    pub fn index(&self) -> Connection {
        let index = open(&self.index_file());
        index.execute_batch(INDEX_TABLE).unwrap();
        index
    }

    /// Gives a conversation its row in the index.
    pub fn label(&self, number: u32, title: &str) {
        let insert = "
            INSERT INTO conversation_summaries
                (conversation_id, title, preview, step_count, workspace_uris, last_modified_time)
            VALUES (?, ?, '', 2, ?, datetime(?, 'unixepoch') || '+00:00')";
        let workspaces = json!([uri(Path::new(&self.project))]).to_string();
        let row = params![conversation_id(number), title, workspaces, last_used(number) as i64];
        self.index().execute(insert, row).unwrap();
    }

    /// Writes one of a conversation's logs, and returns its path.
    pub fn store_log(&self, number: u32, name: &str, bytes: impl AsRef<[u8]>) -> String {
        let id = conversation_id(number);
        let path = self.write(&format!("{STORE}/brain/{id}/.system_generated/logs/{name}"), "");
        fs::write(&path, bytes).unwrap();
        path
    }
}

fn open(path: &str) -> Connection {
    let database = Connection::open(path).unwrap();
    database.execute_batch("PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL;").unwrap();
    database
}
