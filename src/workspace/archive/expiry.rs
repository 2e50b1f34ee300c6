//! Removing what only expired jobs used, so that none of it stays in the file.

use super::records::read_change;
use super::{Archive, Sql};
use crate::workspace::node::{Node, ObjectId};
use rusqlite::Row;
use std::io;

impl Archive {
    /// Removes some jobs, and the content that only they used.
    pub fn forget(&self, owners: &[String]) -> io::Result<()> {
        for owner in owners {
            self.db
                .execute("DELETE FROM marks WHERE owner IN (?1, ?1 || '/held')", [owner])
                .io()?;
        }
        // A folder's latest snapshot would otherwise keep a deleted file for as long as any job.
        self.db
            .execute_batch(
                "DELETE FROM changes WHERE owner NOT IN
                     (SELECT owner FROM marks UNION SELECT owner || '/ignored' FROM marks
                      UNION SELECT owner || '/marked' FROM marks);
                 DELETE FROM notes WHERE owner NOT IN (SELECT owner FROM marks);
                 DELETE FROM latest WHERE listing NOT IN (SELECT listing FROM marks);",
            )
            .io()?;
        self.remove_unused_objects()
    }

    fn remove_unused_objects(&self) -> io::Result<()> {
        let id = |row: &Row| Ok(row.get::<_, i64>(0).io()? as ObjectId);
        let listings = self.rows("SELECT DISTINCT listing FROM marks", [], id)?;
        let changes = self.rows(
            "SELECT path, old, new, sum FROM changes UNION ALL SELECT path, old, new, sum FROM \
             journal",
            [],
            |row| Ok(read_change(row)?.1),
        )?;
        let mut used = self.objects()?.reachable(listings)?;
        let nodes = changes.iter().flat_map(|change| [change.old, change.new]).flatten();
        used.extend(nodes.filter_map(Node::content));
        let mut delete = self.db.prepare("DELETE FROM objects WHERE id = ?1").io()?;
        let mut unused = self.rows("SELECT id FROM objects", [], id)?;
        unused.retain(|id| !used.contains(id));
        for &id in &unused {
            delete.execute([id as i64]).io()?;
        }
        if unused.is_empty() { Ok(()) } else { self.ask_for_rebuild() }
    }
}
