//! One project's snapshots and recorded changes, in one SQLite file under one lock.

use super::changes::{Change, Changes};
use super::node::{self, Entry, Node, ObjectId};
use super::objects::Objects;
use super::{Project, Relative};
use crate::os;
use crate::util::error::At;
use crate::util::hash;
use crate::util::json::{Json, json_enum};
use rusqlite::{Connection, ErrorCode, OptionalExtension, Row};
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

pub trait Sql<T> {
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

pub struct Mark {
    /// Marks that were made later have larger ids.
    pub id: i64,
    pub listing: ObjectId,
    pub head: String,
}

json_enum! {
    /// Where a recorded change is now.
    pub enum Place {
        /// Made in a copy, and never applied.
        Unapplied = "unapplied",
        InProject = "in_project",
        /// An apply found it made by someone else, so it is not ours to undo.
        AlreadyThere = "already_there",
        Undone = "undone",
    }
}

impl Place {
    pub fn is_in_project(self) -> bool {
        matches!(self, Place::InProject | Place::AlreadyThere)
    }
}

json_enum! {
    /// Who made a change.
    pub enum Origin {
        Agent = "agent",
        /// A command, or the user.
        Unknown = "unknown",
        /// The file was moved here from a place that was not saved.
        Moved = "moved",
    }
}

#[derive(Clone)]
pub struct Recorded {
    pub owner: String,
    pub path: Relative,
    pub change: Change,
    pub origin: Origin,
    pub place: Place,
    /// The job whose apply last put it in.
    pub applied_by: Option<String>,
}

/// What is written is lost unless `commit` follows.
pub struct Archive {
    db: Connection,
    path: PathBuf,
    _lock: File,
}

impl Project {
    /// Runs `work` on the project's archive, and commits if it succeeds.
    pub(super) fn with_archive<T>(
        &self,
        work: impl FnOnce(&Archive) -> io::Result<T>,
    ) -> io::Result<T> {
        let path = self
            .archives
            .join(format!("{:016x}.db", hash(self.root.as_os_str().as_encoded_bytes())));
        let run = || {
            let archive = Archive::open(&self.archives, &path)?;
            let done = work(&archive)?;
            archive.close().map(|()| done)
        };
        run().map_err(|error| match error.kind() {
            io::ErrorKind::InvalidData => io::Error::other(format!(
                "{error}. Move {} away to start afresh; this project's earlier jobs \
                     then cannot be undone",
                path.display()
            )),
            _ => error,
        })
    }
}

impl Archive {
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
            "PRAGMA journal_mode = TRUNCATE; PRAGMA temp_store = MEMORY; PRAGMA fullfsync \
             = ON; BEGIN",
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

    pub fn latest(&self, dir: &Path) -> io::Result<Option<ObjectId>> {
        let dir = dir.as_os_str().as_encoded_bytes();
        let listing: Option<i64> = self
            .db
            .query_row("SELECT listing FROM latest WHERE dir = ?1", [dir], |row| row.get(0))
            .optional()
            .io()?;
        Ok(listing.map(|id| id as ObjectId))
    }

    pub fn set_latest(&self, dir: &Path, listing: ObjectId) -> io::Result<()> {
        let row = (dir.as_os_str().as_encoded_bytes(), listing as i64);
        self.db.execute("INSERT OR REPLACE INTO latest VALUES (?1, ?2)", row).map(drop).io()
    }

    pub fn marks(&self, owner: &str) -> io::Result<Vec<Mark>> {
        self.rows(
            "SELECT id, listing, head FROM marks WHERE owner = ?1 ORDER BY id",
            [owner],
            |row| {
                let (id, listing, head): (_, i64, _) = row.try_into().io()?;
                Ok(Mark { id, listing: listing as ObjectId, head })
            },
        )
    }

    pub fn add_mark(&self, owner: &str, listing: ObjectId, head: &str) -> io::Result<()> {
        self.db
            .execute(
                "INSERT INTO marks (owner, listing, head) VALUES (?1, ?2, ?3)",
                (owner, listing as i64, head),
            )
            .map(drop)
            .io()
    }

    /// Keeps what a folder was filled from for as long as its owner, without making it one of the
    /// owner's marks.
    pub fn hold(&self, owner: &str, dir: &Path, listing: ObjectId) -> io::Result<()> {
        self.add_mark(&format!("{owner}/held"), listing, &dir.to_string_lossy())
    }

    pub fn held(&self, owner: &str) -> io::Result<Option<(PathBuf, ObjectId)>> {
        Ok(self.marks(&format!("{owner}/held"))?.pop().map(|mark| (mark.head.into(), mark.listing)))
    }

    /// In the order of their paths.
    pub fn changes(&self, owner: &str) -> io::Result<Vec<Recorded>> {
        let query = "SELECT path, old, new, sum, origin, place, applied_by FROM changes WHERE \
             owner = ?1 ORDER BY path";
        self.rows(query, [owner], |row| {
            let (path, change) = read_change(row)?;
            let (origin, place, applied_by) =
                (read_word(row, 4)?, read_word(row, 5)?, row.get(6).io()?);
            Ok(Recorded { owner: owner.into(), path, change, origin, place, applied_by })
        })
    }

    pub fn record(&self, records: &[Recorded]) -> io::Result<()> {
        let mut insert = self
            .db
            .prepare("INSERT OR REPLACE INTO changes VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)")
            .io()?;
        records.iter().try_for_each(
            |Recorded { owner, path, change, origin, place, applied_by }| {
                let (old, new) = (change.old.map(Node::encode), change.new.map(Node::encode));
                insert
                    .execute((
                        owner,
                        path,
                        old,
                        new,
                        origin.word(),
                        place.word(),
                        applied_by,
                        checksum(path, *change),
                    ))
                    .map(drop)
                    .io()
            },
        )
    }

    /// The steps, and whether their writes have begun.
    pub fn journal(&self) -> io::Result<(Changes, bool)> {
        let steps = self.rows("SELECT path, old, new, sum FROM journal", [], read_change)?;
        let begun = self
            .db
            .query_row("SELECT EXISTS (SELECT 1 FROM journal WHERE begun)", [], |row| row.get(0))
            .io()?;
        Ok((steps.into_iter().collect(), begun))
    }

    pub fn set_journal(&self, steps: &Changes) -> io::Result<()> {
        self.db.execute("DELETE FROM journal", []).io()?;
        let mut insert = self.db.prepare("INSERT INTO journal VALUES (?1, ?2, ?3, 0, ?4)").io()?;
        steps.iter().try_for_each(|(path, step)| {
            insert
                .execute((
                    path,
                    step.old.map(Node::encode),
                    step.new.map(Node::encode),
                    checksum(path, *step),
                ))
                .map(drop)
                .io()
        })
    }

    pub fn begin_writes(&self) -> io::Result<()> {
        self.db.execute("UPDATE journal SET begun = 1", []).map(drop).io()
    }

    /// Removes some jobs, and the content that only they used.
    pub fn forget(&self, owners: &[String]) -> io::Result<()> {
        for owner in owners {
            self.db
                .execute("DELETE FROM marks WHERE owner IN (?1, ?1 || '/held')", [owner])
                .io()?;
            self.db.execute("DELETE FROM changes WHERE owner = ?1", [owner]).io()?;
        }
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

fn read_word<T: Json>(row: &Row, column: usize) -> io::Result<T> {
    T::from_json(&row.get::<_, String>(column).io()?.into()).ok_or_else(node::damaged)
}

fn read_change(row: &Row) -> io::Result<(Relative, Change)> {
    let node = |column| row.get::<_, Option<_>>(column).io()?.map(Node::decode).transpose();
    let (path, change): (Relative, _) = (row.get(0).io()?, Change { old: node(1)?, new: node(2)? });
    if row.get::<_, i64>(3).io()? == checksum(&path, change) {
        Ok((path, change))
    } else {
        Err(node::damaged())
    }
}

/// SQLite does not notice a damaged row, and these decide what is written where.
fn checksum(path: &[u8], change: Change) -> i64 {
    let [old, new] =
        [change.old, change.new].map(|node| node.map(Node::encode).unwrap_or_default());
    hash(&[path, &old, &new].concat()) as i64
}
