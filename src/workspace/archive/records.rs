//! The rows that decide what is written where: jobs' changes, and the journal of a restore.

use super::{Archive, Sql};
use crate::util::hash;
use crate::util::json::{Json, json_enum};
use crate::workspace::Relative;
use crate::workspace::changes::{Change, Changes};
use crate::workspace::node::{self, NODE_SIZE, Node};
use rusqlite::Row;
use std::io;

/// After a job's id, the owner of its changes to ignored files that its report does not list.
pub const IGNORED_OWNER: &str = "/ignored";

json_enum! {
    /// Where a recorded change is now.
    pub enum Place {
        /// Made in a copy, and never applied.
        Unapplied = "unapplied",
        InProject = "in_project",
        /// An apply found it made by someone else, so it is not ours to undo.
        AlreadyThere = "already_there",
        Undone = "undone",
        /// Made in a copy, and rejected.
        Discarded = "discarded",
    }
}

impl Place {
    pub fn is_in_project(self) -> bool {
        matches!(self, Place::InProject | Place::AlreadyThere)
    }

    /// Whether an apply can still bring it in.
    pub fn is_waiting(self) -> bool {
        matches!(self, Place::Unapplied | Place::Undone)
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
        /// An ignored file that changed as a log, a database or build output does in normal use.
        Live = "live",
    }
}

#[derive(Clone)]
pub struct Recorded {
    pub owner: String,
    pub path: Relative,
    pub change: Change,
    pub origin: Origin,
    pub place: Place,
    /// The job whose apply last put it in, or else the newest turn when it was discarded.
    pub applied_by: Option<String>,
}

impl Recorded {
    pub fn new(owner: &str, path: Relative, change: Change, origin: Origin, place: Place) -> Self {
        Recorded { owner: owner.into(), path, change, origin, place, applied_by: None }
    }

    pub fn job(&self) -> &str {
        self.owner.split_once('/').map_or(&self.owner, |(job, _)| job)
    }

    /// Whether it is that job's own, or an earlier turn's that applying that job brought in.
    pub fn belongs_to(&self, job: &str) -> bool {
        self.job() == job || self.applied_by.as_deref() == Some(job)
    }

    pub fn is_unlisted(&self) -> bool {
        self.owner.ends_with(IGNORED_OWNER)
    }

    /// False for a change to a folder alone.
    pub fn is_file(&self) -> bool {
        self.change.of_files().is_some()
    }

    pub fn is_listed_file(&self) -> bool {
        self.is_file() && !self.is_unlisted()
    }
}

/// An undo or apply that has not ended.
pub struct Journal {
    pub steps: Changes,
    pub writes_begun: bool,
}

impl Archive {
    /// In the order of their paths.
    pub fn changes(&self, owner: &str) -> io::Result<Vec<Recorded>> {
        let query = "SELECT path, old, new, sum, origin, place, applied_by FROM changes \
                     WHERE owner = ?1 ORDER BY path";
        self.rows(query, [owner], |row| {
            let (path, change) = read_change(row)?;
            let (origin, place, applied_by) =
                (read_word(row, 4)?, read_word(row, 5)?, row.get(6).io()?);
            Ok(Recorded { owner: owner.into(), path, change, origin, place, applied_by })
        })
    }

    /// The changes of all jobs that are recorded as being in the project.
    pub fn changes_in_project(&self) -> io::Result<Vec<(Relative, Change)>> {
        let query = "SELECT path, old, new, sum FROM changes WHERE place = ?1";
        self.rows(query, [Place::InProject.word()], read_change)
    }

    pub fn record(&self, records: &[Recorded]) -> io::Result<()> {
        let mut insert = self
            .db
            .prepare("INSERT OR REPLACE INTO changes VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)")
            .io()?;
        for Recorded { owner, path, change, origin, place, applied_by } in records {
            let ([old, new], sum) = (encode(*change), checksum(path, *change));
            let row = (owner, path, old, new, origin.word(), place.word(), applied_by, sum);
            insert.execute(row).io()?;
        }
        Ok(())
    }

    pub fn journal(&self) -> io::Result<Journal> {
        let steps = self.rows("SELECT path, old, new, sum FROM journal", [], read_change)?;
        let writes_begun = self
            .db
            .query_row("SELECT EXISTS (SELECT 1 FROM journal WHERE begun)", [], |row| row.get(0))
            .io()?;
        Ok(Journal { steps: steps.into_iter().collect(), writes_begun })
    }

    pub fn set_journal(&self, steps: &Changes) -> io::Result<()> {
        self.db.execute("DELETE FROM journal", []).io()?;
        let mut insert = self.db.prepare("INSERT INTO journal VALUES (?1, ?2, ?3, 0, ?4)").io()?;
        for (path, &step) in steps {
            let [old, new] = encode(step);
            insert.execute((path, old, new, checksum(path, step))).io()?;
        }
        Ok(())
    }

    pub fn begin_writes(&self) -> io::Result<()> {
        self.db.execute("UPDATE journal SET begun = 1", []).map(drop).io()
    }
}

fn read_word<T: Json>(row: &Row, column: usize) -> io::Result<T> {
    T::from_json(&row.get::<_, String>(column).io()?.into()).ok_or_else(node::damaged)
}

pub(super) fn read_change(row: &Row) -> io::Result<(Relative, Change)> {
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
    let [old, new] = encode(change).map(Option::unwrap_or_default);
    hash(&[path, &old, &new].concat()) as i64
}

fn encode(change: Change) -> [Option<[u8; NODE_SIZE]>; 2] {
    [change.old, change.new].map(|node| node.map(Node::encode))
}
