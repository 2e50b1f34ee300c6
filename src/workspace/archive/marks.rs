//! What an archive keeps by name: a job's marks and notes, and each folder's latest snapshot.

use super::{Archive, Sql};
use crate::util::json::{Json, json_enum};
use crate::workspace::node::ObjectId;
use rusqlite::OptionalExtension;
use std::io;
use std::path::{Path, PathBuf};

pub struct Mark {
    /// Marks that were made later have larger ids.
    pub id: i64,
    pub listing: ObjectId,
    pub head: String,
}

json_enum! {
    /// A list of lines that is kept for a job.
    pub enum Note {
        /// What the repository held when the job began.
        Refs = "refs",
        /// What was said of the job's changes. It is there once they are recorded.
        Warnings = "warnings",
        /// Paths that its snapshots saved, but that hold what an ignored file did.
        Hidden = "hidden",
        /// Ignored paths that changed in its copy, and have no record.
        NotKept = "not_kept",
    }
}

impl Archive {
    pub fn note(&self, owner: &str, kind: Note) -> io::Result<Option<Vec<String>>> {
        let query = "SELECT text FROM notes WHERE owner = ?1 AND kind = ?2";
        let text: Option<String> =
            self.db.query_row(query, [owner, kind.word()], |row| row.get(0)).optional().io()?;
        Ok(text.map(|text| Vec::from_slice(text.as_bytes()).unwrap_or_default()))
    }

    pub fn owners_who_hide(&self) -> io::Result<Vec<String>> {
        let query = "SELECT owner FROM notes WHERE kind = ?1 AND text != '[]'";
        self.rows(query, [Note::Hidden.word()], |row| row.get(0).io())
    }

    pub fn set_note(&self, owner: &str, kind: Note, lines: &[String]) -> io::Result<()> {
        let row = (owner, kind.word(), serde_json::json!(lines).to_string());
        self.db.execute("INSERT OR REPLACE INTO notes VALUES (?1, ?2, ?3)", row).map(drop).io()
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
}
