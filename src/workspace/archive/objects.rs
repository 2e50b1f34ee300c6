//! The archive's content: the bytes of files and the listings of folders, each stored once.

use super::Sql;
use super::parts::{Reader, Writer};
use crate::util::{hash, hash_more};
use crate::workspace::node::{self, Entry, ObjectId};
use rusqlite::{Connection, OptionalExtension, Statement};
use std::collections::{HashMap, HashSet};
use std::io::{self, Cursor, Read, Seek, Write};

/// Longer content is streamed in pieces of this size.
pub const PIECE: u64 = 1 << 20;

pub struct Objects<'a> {
    db: &'a Connection,
    find: Statement<'a>,
    insert: Statement<'a>,
    read: Statement<'a>,
    /// The listings that paths were looked up in. Without them, a large folder would be decoded
    /// once for each of its files.
    searched: HashMap<ObjectId, Vec<Entry>>,
}

impl<'a> Objects<'a> {
    pub(super) fn new(db: &Connection) -> io::Result<Objects<'_>> {
        let read = "SELECT hash, iif(length(bytes) <= ?2, bytes, NULL) FROM objects WHERE id = ?1";
        Ok(Objects {
            db,
            // The hash only narrows the search: the bytes decide.
            find: db.prepare("SELECT id FROM objects WHERE hash = ?1 AND bytes = ?2").io()?,
            insert: db.prepare("INSERT INTO objects (hash, bytes) VALUES (?1, ?2)").io()?,
            read: db.prepare(read).io()?,
            searched: HashMap::new(),
        })
    }

    pub fn put(&mut self, bytes: &[u8]) -> io::Result<ObjectId> {
        if bytes.len() as u64 > PIECE {
            let put = self.put_stream(&mut Cursor::new(bytes), bytes.len() as u64, &|| false)?;
            return put.ok_or_else(node::damaged);
        }
        let row = (hash(bytes) as i64, bytes);
        let known: Option<i64> = self.find.query_row(row, |row| row.get(0)).optional().io()?;
        Ok(known.map_or_else(|| self.insert.insert(row), Ok).io()? as ObjectId)
    }

    /// Stores the first `length` bytes of `source`. None if they cannot be read, change meanwhile,
    /// or if we are stopped.
    pub fn put_stream(
        &mut self,
        source: &mut (impl Read + Seek),
        length: u64,
        stopped: &dyn Fn() -> bool,
    ) -> io::Result<Option<ObjectId>> {
        let mut pass = |each: &mut dyn FnMut(&[u8]) -> io::Result<bool>| match source.rewind() {
            Ok(()) => each_piece(source, length, |piece| Ok(each(piece)? && !stopped())),
            Err(_) => Ok(None),
        };
        let Some(sum) = pass(&mut |_| Ok(true))? else { return Ok(None) };
        let mut query = self.db.prepare("SELECT id FROM objects WHERE hash = ?1").io()?;
        let ids = query.query_map([sum as i64], |row| row.get::<_, i64>(0)).io()?;
        for id in ids.collect::<Result<Vec<_>, _>>().io()? {
            let (mut stored, mut theirs) = (Reader::open(self.db, id as ObjectId)?, Vec::new());
            let is_as_long = stored.length == length;
            let mut same = |piece: &[u8]| {
                theirs.resize(piece.len(), 0);
                stored.read_exact(&mut theirs).map(|()| theirs == piece)
            };
            if is_as_long && pass(&mut same)?.is_some() {
                return Ok(Some(id as ObjectId));
            }
        }
        self.db.execute_batch("SAVEPOINT stream").io()?;
        let mut object = Writer::create(self.db, sum, length)?;
        let (id, written) = (object.id, pass(&mut |piece| object.write(piece).map(|()| true))?);
        object.close()?;
        let whole = written == Some(sum);
        let end = if whole { "RELEASE stream" } else { "ROLLBACK TO stream; RELEASE stream" };
        self.db.execute_batch(end).io()?;
        Ok(whole.then_some(id))
    }

    /// The stored checksum, and the bytes unless there are more than `limit`. Damaged bytes are
    /// refused, so that they never reach the user's files.
    fn row(&mut self, id: ObjectId, limit: u64) -> io::Result<(u64, Option<Vec<u8>>)> {
        let row: Option<(i64, Option<Vec<u8>>)> =
            self.read.query_row([id as i64, limit as i64], |row| row.try_into()).optional().io()?;
        row.map(|(sum, bytes)| (sum as u64, bytes))
            .filter(|(sum, bytes)| bytes.as_ref().is_none_or(|bytes| *sum == hash(bytes)))
            .ok_or_else(node::damaged)
    }

    pub fn length(&self, id: ObjectId) -> io::Result<u64> {
        Ok(Reader::open(self.db, id)?.length)
    }

    /// None if the content is longer than `limit`, which is at most that of a file in a snapshot.
    pub fn get_up_to(&mut self, id: ObjectId, limit: u64) -> io::Result<Option<Vec<u8>>> {
        Ok(self.row(id, limit)?.1)
    }

    /// For a listing or a link's target. A file may be too large to hold.
    pub fn get(&mut self, id: ObjectId) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.copy_to(id, &mut bytes).map(|()| bytes)
    }

    /// Damage may show only at the end, so after an error what was written must not be used.
    pub fn copy_to(&mut self, id: ObjectId, out: &mut impl Write) -> io::Result<()> {
        let sum = match self.row(id, PIECE)? {
            (_, Some(bytes)) => return out.write_all(&bytes),
            (sum, None) => sum,
        };
        let mut stored = Reader::open(self.db, id)?;
        let length = stored.length;
        let read = each_piece(&mut stored, length, |piece| out.write_all(piece).map(|()| true))?;
        if read == Some(sum) { Ok(()) } else { Err(node::damaged()) }
    }

    /// A folder that is absent has no entries.
    pub fn listing(&mut self, id: Option<ObjectId>) -> io::Result<Vec<Entry>> {
        id.map_or(Ok(Vec::new()), |id| node::decode_listing(&self.get(id)?))
    }

    /// `same` is the listing that is known to hold just these entries, if there is one.
    pub fn put_listing(
        &mut self,
        entries: &[Entry],
        same: Option<ObjectId>,
    ) -> io::Result<ObjectId> {
        same.map_or_else(|| self.put(&node::encode_listing(entries)), Ok)
    }

    /// These listings, and all the listings and contents below them.
    pub fn reachable(
        &mut self,
        roots: impl IntoIterator<Item = ObjectId>,
    ) -> io::Result<HashSet<ObjectId>> {
        let mut listings = Vec::from_iter(roots);
        let (mut visited, mut contents) = (HashSet::new(), HashSet::new());
        while let Some(listing) = listings.pop() {
            if visited.insert(listing) {
                let entries = self.listing(Some(listing))?;
                listings.extend(entries.iter().filter_map(Entry::listing));
                contents.extend(entries.iter().filter_map(|entry| entry.node.content()));
            }
        }
        contents.extend(visited);
        Ok(contents)
    }

    /// The entry at a path, or the one on the way to it that is no saved folder.
    pub fn nearest(&mut self, root: ObjectId, path: &[u8]) -> io::Result<Option<Entry>> {
        let (mut listing, mut found) = (Some(root), None);
        for name in path.split(|&byte| byte == b'/') {
            let Some(id) = listing else { break };
            if !self.searched.contains_key(&id) {
                let entries = self.listing(listing)?;
                self.searched.insert(id, entries);
            }
            found = node::find(&self.searched[&id], name).cloned();
            listing = found.as_ref().and_then(Entry::listing);
        }
        Ok(found)
    }
}

/// Gives `each` the first `length` bytes of `source`, and returns their hash. None if they cannot
/// be read, or if `each` says not to go on.
fn each_piece(
    source: &mut impl Read,
    length: u64,
    mut each: impl FnMut(&[u8]) -> io::Result<bool>,
) -> io::Result<Option<u64>> {
    let (mut buffer, mut state) = (vec![0; PIECE as usize], length);
    for start in (0..length).step_by(PIECE as usize) {
        let piece = &mut buffer[..PIECE.min(length - start) as usize];
        if source.read_exact(piece).is_err() || !each(piece)? {
            return Ok(None);
        }
        state = hash_more(state, piece);
    }
    Ok(Some(state))
}
