//! One object's bytes as a stream. SQLite cannot be stopped while it makes room for a value, so a
//! very long one is cut into parts: the first is in the object's own row, and the rest in `parts`.

use super::Sql;
use crate::workspace::node::ObjectId;
use rusqlite::Connection;
use rusqlite::blob::Blob;
use std::io::{self, Read};

/// More than is ever read into memory as a file, which thus needs only the object's own row.
const PART: u64 = 32 << 20;

fn blob<'a>(db: &'a Connection, table: &str, row: i64, read_only: bool) -> io::Result<Blob<'a>> {
    db.blob_open("main", table, "bytes", row, read_only).io()
}

pub struct Reader<'a> {
    db: &'a Connection,
    part: Blob<'a>,
    /// The rows of the parts still to come, last first.
    rest: Vec<i64>,
    pub length: u64,
}

impl Reader<'_> {
    pub fn open(db: &Connection, id: ObjectId) -> io::Result<Reader<'_>> {
        let part = blob(db, "objects", id as i64, true)?;
        let mut reader = Reader { db, length: part.len() as u64, part, rest: Vec::new() };
        if reader.length == PART {
            let query = "SELECT id, length(bytes) FROM parts WHERE object = ?1 ORDER BY id DESC";
            let mut query = db.prepare(query).io()?;
            for row in query.query_map([id as i64], |row| row.try_into()).io()? {
                let (row, length): (i64, i64) = row.io()?;
                reader.rest.push(row);
                reader.length += length as u64;
            }
        }
        Ok(reader)
    }
}

impl Read for Reader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.part.read(buffer)?;
        let Some(next) = self.rest.pop_if(|_| read == 0 && !buffer.is_empty()) else {
            return Ok(read);
        };
        self.part = blob(self.db, "parts", next, true)?;
        self.part.read(buffer)
    }
}

pub struct Writer<'a> {
    db: &'a Connection,
    pub id: ObjectId,
    part: Blob<'a>,
    /// How much of this part is written, and how many bytes later parts will hold.
    at: usize,
    later: u64,
}

impl Writer<'_> {
    /// Makes an object with this hash, for exactly `length` bytes.
    pub fn create(db: &Connection, sum: u64, length: u64) -> io::Result<Writer<'_>> {
        let (insert, first) =
            ("INSERT INTO objects (hash, bytes) VALUES (?1, zeroblob(?2))", length.min(PART));
        db.execute(insert, [sum as i64, first as i64]).io()?;
        let id = db.last_insert_rowid();
        let part = blob(db, "objects", id, false)?;
        Ok(Writer { db, id: id as ObjectId, part, at: 0, later: length - first })
    }

    /// No piece may reach across the end of a part.
    pub fn write(&mut self, piece: &[u8]) -> io::Result<()> {
        if self.at == self.part.len() {
            let (insert, next) = (
                "INSERT INTO parts (object, bytes) VALUES (?1, zeroblob(?2))",
                self.later.min(PART),
            );
            self.db.execute(insert, [self.id as i64, next as i64]).io()?;
            self.part = blob(self.db, "parts", self.db.last_insert_rowid(), false)?;
            (self.at, self.later) = (0, self.later - next);
        }
        self.part.write_at(piece, self.at).io()?;
        self.at += piece.len();
        Ok(())
    }

    pub fn close(self) -> io::Result<()> {
        self.part.close().io()
    }
}
