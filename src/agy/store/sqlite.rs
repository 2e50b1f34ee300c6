//! Opening one of agy's databases without changing it or its folder.

use rusqlite::{Connection, OpenFlags};
use std::path::Path;
use std::time::Duration;

const BUSY: Duration = Duration::from_millis(250);

pub fn open(path: &Path) -> Option<Connection> {
    // Even a read-only open makes `-wal` and `-shm` files. Without a log, the file is all there is.
    let has_log = ["db-wal", "db-journal"]
        .iter()
        .any(|log| path.with_extension(log).metadata().is_ok_and(|log| log.len() > 0));
    let open = |options: &str| {
        let escape = |&byte: &u8| {
            if byte.is_ascii_alphanumeric() {
                char::from(byte).into()
            } else {
                format!("%{byte:02x}")
            }
        };
        let uri = format!(
            "file:{}?{options}",
            path.as_os_str().as_encoded_bytes().iter().map(escape).collect::<String>()
        );
        let db = Connection::open_with_flags(
            uri,
            OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI,
        )
        .ok()?;
        db.busy_timeout(BUSY).ok()?;
        db.prepare("SELECT 1 FROM sqlite_schema").ok()?;
        Some(db)
    };
    // A plain reader rewrites the `-shm` file. Only where there is none must SQLite make one.
    let has_memory = || path.with_extension("db-shm").exists();
    let with_log = || open(if has_memory() { "mode=ro&readonly_shm=1" } else { "mode=ro" });
    // If it is locked, what has been written back from the log is better than nothing.
    has_log.then(with_log).flatten().or_else(|| open("immutable=1"))
}
