//! What undo and apply share in choosing the recorded changes that they move.

use crate::util::error::{Result, invalid};
use crate::workspace::archive::{Archive, Recorded};
use crate::workspace::plan::Inspector;
use crate::workspace::project::is_named_by;
use crate::workspace::track::databases;
use crate::workspace::turns::Turns;
use crate::workspace::{Project, Relative, ancestors, node, on_disk, shown};
use std::collections::{BTreeSet, HashSet};

pub struct Selector<'s, 'a, 'db> {
    pub project: &'s Project,
    pub archive: &'s Archive,
    pub turns: &'s Turns,
    pub inspector: &'s mut Inspector<'a, 'db>,
    pub warnings: &'s mut Vec<String>,
    /// Ignored files that were asked for, but have changed since the job.
    pub skipped: &'s mut BTreeSet<Relative>,
}

impl Selector<'_, '_, '_> {
    pub fn warn(&mut self, what: &str, names: String) {
        self.warnings.extend((!names.is_empty()).then(|| format!("{what}: {names}.")));
    }

    /// The paths that the caller gave, each of which must name some change. A database's name
    /// stands for its log too.
    pub fn named(&self, records: &[Recorded], paths: &[String]) -> Result<Vec<Option<Relative>>> {
        let check = |typed: &String| {
            let path = self.project.typed_path(typed);
            match records.iter().any(|record| is_named_by(&record.path, &path)) {
                true => Ok(path),
                false => Err(invalid(format!(
                    "The job did not change {typed}, or made it as an ignored or built file that \
                     was not kept. Give paths as its report shows them."
                ))),
            }
        };
        let mut named = paths.iter().map(check).collect::<Result<Vec<_>>>()?;
        for database in records.iter().filter_map(|record| databases::of_log(&record.path)) {
            let family = databases::family(database).into_iter();
            let family: Vec<_> = family.map(|path| Some(shown(&path).into())).collect();
            if family.iter().any(|path| named.contains(path))
                && !databases::is_other_file(&on_disk(&self.project.root, database))
            {
                named.extend(family);
            }
        }
        Ok(named)
    }
}

/// Keeps the records of the chosen paths, and of the folders that were made or removed for them.
pub fn keep_chosen(records: &mut Vec<Recorded>, chosen: &HashSet<Relative>) {
    let folders: HashSet<_> = chosen.iter().flat_map(|path| ancestors(path)).collect();
    records.retain(|Recorded { path, change, .. }| {
        let only_mode = node::is_dir(change.old) && node::is_dir(change.new);
        chosen.contains(path) || (folders.contains(&path[..]) && !only_mode)
    });
}
