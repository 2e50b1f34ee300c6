//! One project's snapshots and recorded changes, in one SQLite file under one lock.
//!
//! Commits go to SQLite's write-ahead log, which stays from one use to the next. We flush that log
//! ourselves, so a commit costs one flush where a rollback journal needs four.

mod expiry;
mod marks;
mod objects;
mod parts;
mod records;

pub use marks::{Mark, Note};
pub use objects::{Objects, PIECE};
pub use records::{IGNORED_OWNER, Journal, Origin, Place, Recorded};

use crate::os;
use crate::util::error::{At, if_present};
use crate::util::hash;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, Row};
use std::cell::Cell;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

const FORMAT: i64 = 1;
/// Each use of the archive reads the whole log.
const LONG_LOG: u64 = 1 << 20;
/// These sizes are fixed by SQLite's file format.
const LOG_HEADER: u64 = 32;
const FRAME_HEADER: u64 = 24;
const SCHEMA: &str = "
    PRAGMA page_size = 4096;
    PRAGMA auto_vacuum = FULL;
    BEGIN;
    CREATE TABLE objects (id INTEGER PRIMARY KEY, hash INTEGER NOT NULL, bytes BLOB NOT NULL);
    CREATE INDEX objects_by_hash ON objects (hash);
    -- The last snapshot of each folder, whose stamps spare the next one from reading every file.
    CREATE TABLE latest (dir BLOB PRIMARY KEY, listing INTEGER NOT NULL);
    -- A job's snapshots in order: before its first turn, and after each turn and each check.
    CREATE TABLE marks (id INTEGER PRIMARY KEY, owner TEXT NOT NULL, listing INTEGER NOT NULL,
        head TEXT NOT NULL);
    CREATE INDEX marks_by_owner ON marks (owner);
    CREATE TABLE changes (owner TEXT, path BLOB, old BLOB, new BLOB, origin TEXT NOT NULL,
        place TEXT NOT NULL, applied_by TEXT, sum INTEGER NOT NULL,
        PRIMARY KEY (owner, path)) WITHOUT ROWID;
    -- The steps of an undo or apply that has not ended, and whether its writes have begun.
    CREATE TABLE journal (path BLOB PRIMARY KEY, old BLOB, new BLOB, begun INTEGER NOT NULL,
        sum INTEGER NOT NULL) WITHOUT ROWID;
    PRAGMA user_version = 1;";
/// Without a sync for each commit, SQLite still syncs wherever order keeps the file sound.
const WITH_LOG: &str = "
    PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 0; BEGIN";
/// An archive of format 1 may lack these. The trigger holds for every version that expires jobs.
const ADDITIONS: &str = "
    CREATE TABLE IF NOT EXISTS notes (owner TEXT, kind TEXT, text TEXT NOT NULL,
        PRIMARY KEY (owner, kind));
    CREATE TABLE IF NOT EXISTS parts (id INTEGER PRIMARY KEY, object INTEGER NOT NULL,
        bytes BLOB NOT NULL);
    CREATE TRIGGER IF NOT EXISTS parts_go_along AFTER DELETE ON objects
        BEGIN DELETE FROM parts WHERE object = old.id; END";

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
    /// How many rows had been written at the last flush.
    flushed: Cell<u64>,
    _lock: File,
}

impl Archive {
    /// Runs `work` on the archive that `dir` has for the project at `root`. If it succeeds, what it
    /// wrote survives a power cut. `stopped` ends the wait for the archive's lock.
    pub fn with<T>(
        dir: &Path,
        root: &Path,
        stopped: &dyn Fn() -> bool,
        work: impl FnOnce(&Archive) -> io::Result<T>,
    ) -> io::Result<T> {
        let path = file_of(dir, root);
        let run = || {
            let archive = Archive::open(dir, &path, stopped)?;
            let done = work(&archive).and_then(|done| archive.commit().map(|()| done));
            if done.is_err() {
                let _ = archive.abandon().and_then(|()| archive.trim_log());
            }
            done.and_then(|done| archive.close().map(|()| done))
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

    /// Writes the archive anew if content was deleted from it, and moves a long log into its file.
    /// It is for a moment when no reply waits.
    pub fn tidy(dir: &Path, root: &Path) -> io::Result<()> {
        let path = file_of(dir, root);
        if successor_of(&path).exists() {
            Archive::open(dir, &path, &|| false)?.rebuild()?;
        } else if log_of(&path).metadata().is_ok_and(|log| log.len() > LONG_LOG) {
            Archive::with(dir, root, &|| false, Archive::empty_log)?;
        }
        Ok(())
    }

    fn open(dir: &Path, path: &Path, stopped: &dyn Fn() -> bool) -> io::Result<Archive> {
        if !dir.is_dir() {
            os::private_dir().recursive(true).create(dir).at(dir)?;
            dir.parent().map_or(Ok(()), os::write_out_dir)?;
        }
        // SQLite's own lock is polled for; this one wakes the next user at once.
        let _lock = os::lock_until(&path.with_extension("lock"), stopped)?;
        // Made here so that it is private. SQLite gives its log the same mode.
        os::append(path)?;
        let db = Connection::open(path).io().at(path)?;
        db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true).io()?;
        // Alone with the file, SQLite needs no shared memory, which network disks lack.
        db.execute_batch(
            "PRAGMA locking_mode = EXCLUSIVE; PRAGMA temp_store = MEMORY; PRAGMA fullfsync = ON;
             PRAGMA secure_delete = FAST",
        )
        .io()?;
        match db.query_row("PRAGMA user_version", [], |row| row.get(0)).io()? {
            // The first snapshot is the largest, and through a log it would be written twice.
            0 => db.execute_batch(SCHEMA).io()?,
            FORMAT => db.execute_batch(WITH_LOG).io()?,
            _ => {
                return Err(io::Error::other(
                    "a later version of agy-mcp-server wrote it; restart the client",
                ))
                .at(path);
            }
        }
        db.execute_batch(ADDITIONS).io()?;
        Ok(Archive { db, path: path.into(), flushed: 0.into(), _lock })
    }

    /// From here on it survives the death of this process, and after `flush` a power cut too.
    pub fn commit(&self) -> io::Result<()> {
        self.db.execute_batch("COMMIT; BEGIN").io()
    }

    /// Makes the commits so far durable, in one go with these other files.
    pub fn flush(&self, mut others: Vec<PathBuf>) -> io::Result<()> {
        let written = self.db.total_changes();
        others.extend((written != self.flushed.replace(written)).then(|| log_of(&self.path)));
        os::flush_all(&others)
    }

    /// Drops what is not committed. After some errors SQLite has done that by itself.
    pub fn abandon(&self) -> io::Result<()> {
        self.db
            .execute_batch(if self.db.is_autocommit() { "BEGIN" } else { "ROLLBACK; BEGIN" })
            .io()
    }

    /// What was rolled back stays at the end of the log, where it takes room, perhaps the last on
    /// the disk, and would be flushed too.
    fn trim_log(&self) -> io::Result<()> {
        let number =
            |query, column| self.db.query_row(query, [], |row| row.get::<_, i64>(column)).io();
        // It is -1 while there is no log.
        let Ok(frames) = u64::try_from(number("PRAGMA wal_checkpoint(NOOP)", 1)?) else {
            return Ok(());
        };
        let used = LOG_HEADER + frames * (FRAME_HEADER + number("PRAGMA page_size", 0)? as u64);
        let log = File::options().write(true).open(log_of(&self.path))?;
        if log.metadata()?.len() > used { log.set_len(used) } else { Ok(()) }
    }

    fn empty_log(&self) -> io::Result<()> {
        self.db.execute_batch("COMMIT; PRAGMA wal_checkpoint(TRUNCATE); BEGIN").io()
    }

    /// An archive that holds nothing for any job is removed.
    fn close(self) -> io::Result<()> {
        self.trim_log()?;
        let used: bool =
            self.db.query_row("SELECT EXISTS (SELECT 1 FROM marks)", [], |row| row.get(0)).io()?;
        if used {
            return self.flush(Vec::new());
        }
        drop(self.db);
        [self.path.clone(), log_of(&self.path), successor_of(&self.path)]
            .iter()
            .try_for_each(|file| if_present(fs::remove_file(file)).at(file).map(drop))
    }

    /// SQLite may leave copies of deleted content in its pages. The empty successor says so until
    /// a rebuild has succeeded.
    fn ask_for_rebuild(&self) -> io::Result<()> {
        os::write_private(&successor_of(&self.path), b"")
    }

    /// Replaces the file with one that has only what is in use.
    fn rebuild(self) -> io::Result<()> {
        let successor = successor_of(&self.path);
        // Whoever held the lock before us has done it.
        if !successor.exists() {
            return self.close();
        }
        // A log that came back after a power cut would be played onto the wrong pages.
        self.empty_log()?;
        os::flush_all(&[log_of(&self.path)])?;
        self.ask_for_rebuild()?;
        self.db.execute_batch("COMMIT").io()?;
        if let Err(error) = self.db.execute("VACUUM INTO ?1", [successor.to_string_lossy()]).io() {
            // The disk may be full, so what was written must go.
            return self.ask_for_rebuild().and(Err(error));
        }
        os::flush(&os::append(&successor)?)?;
        drop(self.db);
        os::rename(&successor, &self.path).at(&self.path)?;
        self.path.parent().map_or(Ok(()), os::flush_dir)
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
}

fn file_of(dir: &Path, root: &Path) -> PathBuf {
    dir.join(format!("{:016x}.db", hash(root.as_os_str().as_encoded_bytes())))
}

fn log_of(archive: &Path) -> PathBuf {
    archive.with_extension("db-wal")
}

fn successor_of(archive: &Path) -> PathBuf {
    archive.with_extension("rebuilt")
}
