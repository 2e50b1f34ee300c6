//! `conversation_summaries.db`, which may be absent, locked, damaged or out of date.

use rusqlite::{Connection, OpenFlags};
use std::path::{Path, PathBuf};
use std::time::Duration;

pub fn cwd(root: &Path, id: &str) -> Option<PathBuf> {
    let index = Connection::open_with_flags(
        root.join("conversation_summaries.db"),
        OpenFlags::SQLITE_OPEN_READ_ONLY,
    )
    .ok()?;
    index.busy_timeout(Duration::from_millis(250)).ok()?;
    let query = "SELECT workspace_uris FROM conversation_summaries WHERE conversation_id = ?1";
    let uris: String = index.query_row(query, [id], |row| row.get(0)).ok()?;
    path_of_uri(serde_json::from_str::<Vec<String>>(&uris).ok()?.first()?)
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
