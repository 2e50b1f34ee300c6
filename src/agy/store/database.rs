//! `conversations/<id>.db`: the conversation itself, with its steps in protobuf.

use super::index::path_of_uri;
use super::protobuf::Message;
use super::sqlite;
use super::transcript::{Role, Step, ToolCall};
use rusqlite::Connection;
use std::path::{Path, PathBuf};
use std::time::Duration;

const USER: u8 = 14;
const MODEL: u8 = 15;
const ERROR: u8 = 17;
const TOOL: u8 = 132;

pub struct Database(Connection);

impl Database {
    pub fn open(path: &Path) -> Option<Database> {
        sqlite::open(path).map(Database)
    }

    fn blob<T>(
        &self,
        query: &str,
        params: impl rusqlite::Params,
        read: impl FnOnce(Message) -> Option<T>,
    ) -> Option<T> {
        self.0
            .query_row(query, params, |row| {
                Ok(read(Message(row.get_ref(0)?.as_bytes().unwrap_or_default())))
            })
            .ok()?
    }

    fn about<T>(&self, read: impl FnOnce(Message) -> Option<T>) -> Option<T> {
        self.blob("SELECT data FROM trajectory_metadata_blob", [], read)
    }

    pub fn is_subagent(&self) -> bool {
        self.about(|about| Some(!about.at(&[5]).0.is_empty())).unwrap_or(false)
    }

    pub fn cwd(&self) -> Option<PathBuf> {
        self.about(|about| path_of_uri(&about.text(&[7])))
    }

    pub fn step_count(&self) -> u64 {
        self.0
            .query_row("SELECT count(*) FROM steps", [], |row| row.get::<_, u32>(0))
            .unwrap_or(0)
            .into()
    }

    pub fn last_step_time(&self) -> Option<Duration> {
        self.blob("SELECT step_payload FROM steps ORDER BY idx DESC LIMIT 1", [], |step| {
            step.at(&[5, 1]).number(1)
        })
        .map(Duration::from_secs)
    }

    pub fn first_prompt(&self) -> Option<String> {
        self.blob(
            "SELECT step_payload FROM steps WHERE step_type = ?1 ORDER BY idx LIMIT 1",
            [USER],
            |step| Some(step.text(&[19, 2])),
        )
    }

    /// The indexes of the steps that a user sees. From a damaged file, those that can be read.
    pub fn shown_steps(&self) -> Vec<u32> {
        let read = || {
            let query = "SELECT idx FROM steps WHERE step_type IN (?1, ?2, ?3, ?4) ORDER BY idx";
            let mut query = self.0.prepare(query).ok()?;
            Some(
                query
                    .query_map([USER, MODEL, ERROR, TOOL], |row| row.get(0))
                    .ok()?
                    .map_while(Result::ok)
                    .collect(),
            )
        };
        read().unwrap_or_default()
    }

    pub fn step(&self, index: u32) -> Option<Step> {
        let kind = self
            .0
            .query_row("SELECT step_type FROM steps WHERE idx = ?1", [index], |row| row.get(0))
            .ok()?;
        self.blob("SELECT step_payload FROM steps WHERE idx = ?1", [index], |payload| {
            let (role, text) = match kind {
                USER => (Role::User, payload.text(&[19, 2])),
                MODEL => (Role::Assistant, payload.text(&[20, 1])),
                TOOL => (Role::Tool, payload.text(&[140, 2, 1])),
                _ => (Role::Error, String::new()),
            };
            let call = |call: Message| ToolCall::new(call.text(&[2]), &call.text(&[3]), false);
            Some(Step {
                index,
                role,
                text,
                thinking: payload.text(&[20, 3]),
                tool_calls: payload.at(&[20]).all(7).map(call).collect(),
                cut: false,
            })
        })
    }
}
