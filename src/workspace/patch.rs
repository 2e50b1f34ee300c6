//! Which changes a job's diff shows, and which it only names.

use super::archive::{Archive, Objects, Recorded};
use super::joining::{self, Joined};
use super::plan::Inspector;
use super::project::is_named_by;
use super::restore::markers;
use super::track::hidden::{self, Hidden};
use super::turns::{Turns, jobs_of};
use super::{Project, Relative, diff, shown};
use crate::os;
use crate::util::error::{At, Result};
use crate::util::hash;
use crate::util::text::some_of;
use std::collections::BTreeSet;
use std::fs::File;
use std::io;

impl Project {
    /// The unified diff for the paths under `within`, and warnings. It is made for a reader at
    /// `offset` 0, and kept for the pages that follow.
    pub fn diff(&self, turns: &Turns, within: &str, offset: u64) -> Result<(File, Vec<String>)> {
        let kind = if turns.as_one { "-all" } else { "" };
        let path = self.scratch.join(format!("diff-{:016x}{kind}", hash(within.as_bytes())));
        let mut warnings = Vec::new();
        if offset == 0 || !path.exists() {
            self.with_history(turns, |archive, history| {
                os::replace(&path, |out| {
                    warnings = self.write_diff(archive, history, turns, within, out)?;
                    Ok(())
                })?;
                // What was merged to join the turns need not be kept.
                archive.abandon().map(Ok)
            })?;
        }
        Ok((File::open(&path).at(&path)?, warnings))
    }

    fn write_diff(
        &self,
        archive: &Archive,
        mut records: Vec<Recorded>,
        turns: &Turns,
        within: &str,
        out: &mut dyn io::Write,
    ) -> io::Result<Vec<String>> {
        let (objects, typed) = (&mut archive.objects()?, self.typed_path(within));
        let as_one = turns.as_one;
        records.retain(|record| as_one || self.includes(record));
        let withdrawn = if as_one { joining::take_withdrawn(&mut records) } else { Vec::new() };
        records.retain(|record| is_named_by(&record.path, &typed));
        let hidden = hidden_among(archive, objects, &records)?;
        let unlisted: BTreeSet<_> = (records.iter())
            .filter(|record| record.is_unlisted() && record.is_file())
            .map(|record| record.path.clone())
            .collect();
        records.retain(|record| !record.is_unlisted());
        if as_one {
            markers::bridge(archive, turns, &mut records)?;
        }
        let Joined { changes, apart } = match as_one {
            true => joining::join(&mut Inspector::new(self, objects), &records)?,
            false => Joined { changes: joining::combine(&mut records.iter()), ..Joined::default() },
        };
        let one_by_one = records.iter().filter(|record| apart.contains(&record.path));
        for (path, change) in changes.iter().chain(one_by_one.map(|it| (&it.path, &it.change))) {
            match (change.of_files(), hidden.get(&shown(path))) {
                (None, _) => {}
                (Some(_), Some(why)) => diff::name_only(out, path, why)?,
                (Some(change), None) => diff::write(objects, path, change, out)?,
            }
        }
        // A build may have rewritten thousands, so they are named only for one who asks.
        for path in unlisted.iter().filter(|_| !within.is_empty()) {
            diff::name_only(out, path, hidden::IGNORED)?;
        }
        Ok(warnings(&withdrawn, &apart))
    }
}

/// The listed paths that any of their turns hides.
pub(super) fn hidden_among(
    archive: &Archive,
    objects: &mut Objects,
    records: &[Recorded],
) -> io::Result<Hidden> {
    let mut all = Hidden::new();
    for turn in records.chunk_by(|a, b| a.owner == b.owner) {
        let Some(first) = turn.first().filter(|first| !first.is_unlisted()) else { continue };
        for (path, why) in hidden::find(archive, objects, &first.owner, turn)? {
            // A later turn's copy may have had an ignored file as source.
            if all.get(&path) != Some(&hidden::IGNORED) {
                all.insert(path, why);
            }
        }
    }
    Ok(all)
}

fn warnings(withdrawn: &[Recorded], apart: &BTreeSet<Relative>) -> Vec<String> {
    let mut warnings = Vec::new();
    let jobs = jobs_of(&mut withdrawn.iter().filter(|record| record.is_listed_file()));
    if !jobs.is_empty() {
        let jobs = some_of(jobs);
        warnings.push(format!("Left out: what was undone or discarded of the turns {jobs}."));
    }
    if !apart.is_empty() {
        warnings.push(format!(
            "These were edited between turns, where a turn had changed them, so they come last, \
             turn by turn: {}.",
            some_of(apart.iter().map(|path| shown(path)))
        ));
    }
    warnings
}
