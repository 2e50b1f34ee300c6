//! One project's snapshots and recorded changes, in one SQLite file under one lock.

mod marks;
mod objects;
mod records;

pub use marks::Mark;
pub use objects::Objects;
pub use records::{Journal, Origin, Place, Recorded};

use super::node::{Entry, Node, ObjectId};
use crate::os;
use crate::util::error::At;
use crate::util::hash;
use records::read_change;
use rusqlite::{Connection, ErrorCode, Row};
use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

const FORMAT: i64 = 1;
const SCHEMA: &str = "
    PRAGMA page_size = 16384;
    PRAGMA auto_vacuum = FULL;
    BEGIN;
    CREATE TABLE objects (id INTEGER PRIMARY KEY, hash INTEGER NOT NULL, bytes BLOB NOT NULL);
    CREATE INDEX objects_by_hash ON objects (hash);
    -- The last snapshot of each folder, whose stamps spare the next one from reading every file.
    CREATE TABLE latest (dir BLOB PRIMARY KEY, listing INTEGER NOT NULL);
    -- A job's snapshots in order: the start and the end of each turn.
    CREATE TABLE marks (id INTEGER PRIMARY KEY, owner TEXT NOT NULL, listing INTEGER NOT NULL,
        head TEXT NOT NULL);
    CREATE INDEX marks_by_owner ON marks (owner);
    CREATE TABLE changes (owner TEXT, path BLOB, old BLOB, new BLOB, origin TEXT NOT NULL,
        place TEXT NOT NULL, applied_by TEXT, sum INTEGER NOT NULL,
        PRIMARY KEY (owner, path)) WITHOUT ROWID;
    -- The steps of an undo or apply that has not ended, and whether its writes have begun.
    CREATE TABLE journal (path BLOB PRIMARY KEY, old BLOB, new BLOB, begun INTEGER NOT NULL,
        sum INTEGER NOT NULL) WITHOUT ROWID;
    PRAGMA user_version = 1;
    COMMIT;";

trait Sql<T> {
    fn io(self) -> io::Result<T>;
}

impl<T> Sql<T> for rusqlite::Result<T> {
    fn io(self) -> io::Result<T> {
        self.map_err(|error| match error.sqlite_error_code() {
            Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure) => io::Error::new(
                io::ErrorKind::StorageFull,
                format!("The snapshots in the jobs folder cannot be read or written ({error})"),
            ),
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
                io::Error::new(io::ErrorKind::InvalidData, error)
            }
            _ => io::Error::other(error),
        })
    }
}

/// What is written is lost unless `commit` follows.
pub struct Archive {
    db: Connection,
    path: PathBuf,
    _lock: File,
}

impl Archive {
    /// Runs `work` on the archive that `dir` has for the project at `root`, and commits if it
    /// succeeds.
    pub fn with<T>(
        dir: &Path,
        root: &Path,
        work: impl FnOnce(&Archive) -> io::Result<T>,
    ) -> io::Result<T> {
        let path = dir.join(format!("{:016x}.db", hash(root.as_os_str().as_encoded_bytes())));
        let run = || {
            let archive = Archive::open(dir, &path)?;
            let done = work(&archive)?;
            archive.close().map(|()| done)
        };
        run().map_err(|error| match error.kind() {
            io::ErrorKind::InvalidData => io::Error::other(format!(
                "{error}. Move {} away to start afresh; this project's earlier jobs then cannot \
                 be undone",
                path.display()
            )),
            _ => error,
        })
    }

    fn open(dir: &Path, path: &Path) -> io::Result<Archive> {
        os::private_dir().recursive(true).create(dir).at(dir)?;
        // SQLite's own lock is polled for; this one wakes the next user at once.
        let _lock = os::lock(&path.with_extension("lock"))?;
        // Made here so that it is private. SQLite gives its journal the same mode.
        os::append(path)?;
        let db = Connection::open(path).io().at(path)?;
        match db.query_row("PRAGMA user_version", [], |row| row.get(0)).io()? {
            0 => db.execute_batch(SCHEMA).io()?,
            FORMAT => {}
            _ => {
                return Err(io::Error::other(
                    "a later version of agy-mcp-server wrote it; restart the client",
                ))
                .at(path);
            }
        }
        db.execute_batch(
            "PRAGMA journal_mode = TRUNCATE; PRAGMA temp_store = MEMORY;
             PRAGMA fullfsync = ON; BEGIN",
        )
        .io()?;
        Ok(Archive { db, path: path.into(), _lock })
    }

    pub fn commit(&self) -> io::Result<()> {
        self.db.execute_batch("COMMIT; BEGIN").io()
    }

    /// Drops what is not committed. After some errors SQLite has done that by itself.
    pub fn abandon(&self) -> io::Result<()> {
        self.db
            .execute_batch(if self.db.is_autocommit() { "BEGIN" } else { "ROLLBACK; BEGIN" })
            .io()
    }

    /// An archive that holds nothing for any job is removed.
    fn close(self) -> io::Result<()> {
        let used =
            self.db.query_row("SELECT EXISTS (SELECT 1 FROM marks)", [], |row| row.get(0)).io()?;
        self.db.execute_batch("COMMIT").io()?;
        drop(self.db);
        let _ = fs::remove_file(self.path.with_extension("db-journal"));
        if used { Ok(()) } else { fs::remove_file(&self.path) }
    }

    pub fn objects(&self) -> io::Result<Objects<'_>> {
        Objects::new(&self.db)
    }

    fn rows<T>(
        &self,
        sql: &str,
        params: impl rusqlite::Params,
        read: impl Fn(&Row) -> io::Result<T>,
    ) -> io::Result<Vec<T>> {
        let mut query = self.db.prepare(sql).io()?;
        let (mut rows, mut all) = (query.query(params).io()?, Vec::new());
        while let Some(row) = rows.next().io()? {
            all.push(read(row)?);
        }
        Ok(all)
    }

    /// Removes some jobs, and the content that only they used.
    pub fn forget(&self, owners: &[String]) -> io::Result<()> {
        for owner in owners {
            self.db
                .execute("DELETE FROM marks WHERE owner IN (?1, ?1 || '/held')", [owner])
                .io()?;
            self.db.execute("DELETE FROM changes WHERE owner = ?1", [owner]).io()?;
        }
        self.remove_unused_objects()
    }

    fn remove_unused_objects(&self) -> io::Result<()> {
        let id = |row: &Row| Ok(row.get::<_, i64>(0).io()? as ObjectId);
        let mut listings =
            self.rows("SELECT listing FROM marks UNION SELECT listing FROM latest", [], id)?;
        let changes = self.rows(
            "SELECT path, old, new, sum FROM changes UNION ALL SELECT path, old, new, sum FROM \
             journal",
            [],
            read_change,
        )?;
        let mut contents: HashSet<_> = changes
            .iter()
            .flat_map(|(_, change)| [change.old, change.new])
            .flatten()
            .filter_map(Node::content)
            .collect();
        let (mut objects, mut visited) = (self.objects()?, HashSet::new());
        while let Some(listing) = listings.pop() {
            if visited.insert(listing) {
                let entries = objects.listing(Some(listing))?;
                listings.extend(entries.iter().filter_map(Entry::listing));
                contents.extend(entries.iter().filter_map(|entry| entry.node.content()));
            }
        }
        let mut delete = self.db.prepare("DELETE FROM objects WHERE id = ?1").io()?;
        let mut unused = self
            .rows("SELECT id FROM objects", [], id)?
            .into_iter()
            .filter(|id| !contents.contains(id) && !visited.contains(id));
        unused.try_for_each(|id| delete.execute([id as i64]).map(drop).io())
    }
}
