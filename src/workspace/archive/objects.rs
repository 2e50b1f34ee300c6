//! The archive's content: the bytes of files and the listings of folders, each stored once.

use super::Sql;
use crate::util::hash;
use crate::workspace::node::{self, Entry, ObjectId};
use rusqlite::{Connection, OptionalExtension, Statement};
use std::io;

pub struct Objects<'a> {
    find: Statement<'a>,
    insert: Statement<'a>,
    read: Statement<'a>,
}

impl Objects<'_> {
    pub(super) fn new(db: &Connection) -> io::Result<Objects<'_>> {
        Ok(Objects {
            // The hash only narrows the search: the bytes decide.
            find: db.prepare("SELECT id FROM objects WHERE hash = ?1 AND bytes = ?2").io()?,
            insert: db.prepare("INSERT INTO objects (hash, bytes) VALUES (?1, ?2)").io()?,
            read: db.prepare("SELECT hash, bytes FROM objects WHERE id = ?1").io()?,
        })
    }

    pub fn put(&mut self, bytes: &[u8]) -> io::Result<ObjectId> {
        let row = (hash(bytes) as i64, bytes);
        let known: Option<i64> = self.find.query_row(row, |row| row.get(0)).optional().io()?;
        Ok(known.map_or_else(|| self.insert.insert(row), Ok).io()? as ObjectId)
    }

    /// Damaged bytes are refused, so that they never reach the user's files.
    pub fn get(&mut self, id: ObjectId) -> io::Result<Vec<u8>> {
        let row: Option<(i64, Vec<u8>)> =
            self.read.query_row([id as i64], |row| row.try_into()).optional().io()?;
        row.filter(|(sum, bytes)| *sum == hash(bytes) as i64)
            .map(|(_, bytes)| bytes)
            .ok_or_else(node::damaged)
    }

    /// A folder that is absent has no entries.
    pub fn listing(&mut self, id: Option<ObjectId>) -> io::Result<Vec<Entry>> {
        id.map_or(Ok(Vec::new()), |id| node::decode_listing(&self.get(id)?))
    }

    /// The entry at a path, or the one on the way to it that is no saved folder.
    pub fn nearest(&mut self, root: ObjectId, path: &[u8]) -> io::Result<Option<Entry>> {
        let (mut listing, mut found) = (Some(root), None);
        for name in path.split(|&byte| byte == b'/') {
            if listing.is_none() {
                break;
            }
            found = node::find(&self.listing(listing)?, name).cloned();
            listing = found.as_ref().and_then(Entry::listing);
        }
        Ok(found)
    }
}
