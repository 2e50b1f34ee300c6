//! A database and the log beside it are one thing. If either goes back without the other, the next
//! program to open them plays the log onto the wrong pages, and destroys the data.

use crate::workspace::{Relative, snapshot};
use std::path::Path;

/// SQLite's two kinds of log, and DuckDB's.
const LOGS: [&[u8]; 3] = [b"-wal", b"-journal", b".wal"];
/// SQLite's index of its log, which it makes again whenever that is opened.
const INDEX: &[u8] = b"-shm";

/// The database whose log this would be, by its name.
pub fn of_log(path: &[u8]) -> Option<&[u8]> {
    LOGS.iter().find_map(|ending| path.strip_suffix(*ending))
}

pub fn logs(database: &[u8]) -> [Relative; 3] {
    LOGS.map(|ending| [database, ending].concat())
}

pub fn index(database: &[u8]) -> Relative {
    [database, INDEX].concat()
}

/// The paths that go together with this one, itself included. The database comes first.
pub fn family(path: &[u8]) -> Vec<Relative> {
    let database = of_log(path).unwrap_or(path);
    [database.into()].into_iter().chain(logs(database)).collect()
}

/// Whether a file is there and could be a database or a log, as a text of a like name could not.
pub fn is_binary(path: &Path) -> bool {
    let start = path.symlink_metadata().ok().and_then(|file| snapshot::start_of(path, &file, 4096));
    start.is_some_and(|start| start.contains(&0))
}

/// Whether something is there that is no database.
pub fn is_other_file(path: &Path) -> bool {
    path.exists() && !is_binary(path)
}
