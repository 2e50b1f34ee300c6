//! `conversation_summaries.db`, which may be absent, locked, damaged or out of date.

use super::sqlite;
use crate::util::{clock, text};
use rusqlite::{Connection, Row};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub struct Index(Option<Connection>);

/// What the index says of one conversation. Columns that it lacks are empty.
#[derive(Default)]
pub struct Labels {
    pub title: String,
    pub first_prompt: String,
    pub cwd: Option<PathBuf>,
    pub steps: u64,
    pub is_subagent: bool,
}

impl Index {
    pub fn open(root: &Path) -> Index {
        Index(sqlite::open(&root.join("conversation_summaries.db")))
    }

    /// When each conversation last changed. From a damaged file, the rows that can be read.
    pub fn times(&self) -> HashMap<String, Duration> {
        let time = |row: &Row| {
            Some((row.get(0).ok()?, clock::parse(row.get_ref(1).ok()?.as_str().ok()?)?))
        };
        let read = |db: &Connection| {
            let mut query = db
                .prepare("SELECT conversation_id, last_modified_time FROM conversation_summaries")
                .ok()?;
            Some(
                query
                    .query_map([], |row| Ok(time(row)))
                    .ok()?
                    .map_while(Result::ok)
                    .flatten()
                    .collect(),
            )
        };
        self.0.as_ref().and_then(read).unwrap_or_default()
    }

    /// A way to look up labels, which is quick when used many times.
    pub fn labeller(&self) -> impl FnMut(&str) -> Labels {
        let mut query = self.0.as_ref().and_then(|db| {
            db.prepare("SELECT * FROM conversation_summaries WHERE conversation_id = ?1").ok()
        });
        move |id| {
            query
                .as_mut()
                .and_then(|query| query.query_row([id], |row| Ok(labels(row))).ok())
                .unwrap_or_default()
        }
    }
}

fn labels(row: &Row) -> Labels {
    let text =
        |column| row.get_ref(column).ok().and_then(|value| value.as_str().ok()).unwrap_or_default();
    let number = |column| row.get::<_, u32>(column).unwrap_or(0);
    let workspaces: Vec<String> = serde_json::from_str(text("workspace_uris")).unwrap_or_default();
    Labels {
        // Old versions made a title of the whole prompt.
        title: text::head(text("title"), 4000).into(),
        first_prompt: text::head(text("preview"), 4000).into(),
        cwd: workspaces.first().and_then(|uri| path_of_uri(uri)),
        steps: number("step_count").into(),
        is_subagent: !text("parent_conversation_id").is_empty() || number("nesting_depth") > 0,
    }
}

/// Reads `file:///home/a%20b`, `file:///c%3A/Work` and `file://server/share`.
pub fn path_of_uri(uri: &str) -> Option<PathBuf> {
    let mut pieces = uri.strip_prefix("file://")?.split('%');
    let mut bytes = pieces.next()?.as_bytes().to_vec();
    for piece in pieces {
        let (code, rest) = piece.split_at_checked(2)?;
        bytes.push(u8::from_str_radix(code, 16).ok()?);
        bytes.extend(rest.as_bytes());
    }
    let path = String::from_utf8_lossy(&bytes);
    Some(match path.as_bytes() {
        [b'/', drive, b':', ..] if drive.is_ascii_alphabetic() => {
            path[1..].replace('/', "\\").into()
        }
        [b'/', ..] => path.as_ref().into(),
        _ => format!("//{path}").into(),
    })
}
