//! What a job made in its copy besides its changes. The next sync removes all that, so it is named,
//! and kept where it is small or cannot be made again.

use super::git::commits::{self, Places};
use super::relocate::Relocation;
use super::toolchain::siblings;
use super::turns::relocated;
use super::{REFS, WorkCopy};
use crate::util::sort_by;
use crate::util::text::some_of;
use crate::workspace::archive::{Archive, Note, Objects, Origin, Place, Recorded};
use crate::workspace::changes::{Change, Changes};
use crate::workspace::node::{self, Node, ObjectId};
use crate::workspace::snapshot::names::is_never_a_change;
use crate::workspace::track::in_brief;
use crate::workspace::track::unlisted::Unlisted;
use crate::workspace::{Summary, Tracker, ancestors, on_disk, shown, snapshot};
use std::collections::{BTreeMap, HashSet};
use std::io;

const LARGEST_KEPT: u64 = 1 << 20;
/// For all kept files together. Each counts as 4 KiB at least.
const ROOM: u64 = 8 << 20;

impl WorkCopy {
    fn way_back(&self) -> Relocation {
        Relocation::new(&self.relocation.to, &self.relocation.from)
    }

    /// Gives the ignored files among the listed `changes` the project's path again, and names the
    /// others that hold the copy's. `ends` are the job's first and last snapshot.
    pub(in crate::workspace) fn map_back(
        &self,
        objects: &mut Objects,
        changes: &mut Changes,
        ends: [ObjectId; 2],
        summary: &mut Summary,
    ) -> io::Result<()> {
        let (way_back, mut naming) = (self.way_back(), Vec::new());
        for (path, change) in changes {
            let mut is_ignored = false;
            for listing in ends {
                is_ignored |= node::is_ignored(objects.nearest(listing, path)?.map(|it| it.node));
            }
            if is_ignored {
                *change = both_relocated(objects, *change, &way_back)?;
            } else if let Some(Node::File { content, .. }) = change.new {
                let text = objects.get_up_to(content, LARGEST_KEPT)?;
                naming.extend(text.is_some_and(|text| way_back.is_in(&text)).then_some(path));
            }
        }
        summary.warn("These hold the path of the job's copy, which apply does not change", naming);
        Ok(())
    }

    /// The records of the small files among the `unlisted`, which apply writes if they are named.
    pub(in crate::workspace) fn keep_ignored(
        &self,
        tracker: &Tracker,
        archive: &Archive,
        objects: &mut Objects,
        unlisted: &Unlisted,
        summary: &mut Summary,
    ) -> io::Result<Vec<Recorded>> {
        let changed = unlisted.changes.iter().filter(|(_, (it, _))| it.of_files().is_some());
        let changed = changed.map(|(path, (change, _))| (path, change.old));
        let all: BTreeMap<_, _> =
            changed.chain(unlisted.made.iter().map(|it| (it, None))).collect();
        let top = |path| ancestors(path).next().unwrap_or(path);
        let (mut small, mut totals) = (Vec::new(), BTreeMap::new());
        for (&path, _) in
            all.iter().filter(|(at, old)| node::is_saved(**old) && !is_never_a_change(at))
        {
            let Ok(file) = on_disk(&tracker.dir, path).symlink_metadata() else { continue };
            *totals.entry(top(path)).or_insert(0) += file.len().max(4096);
            small.extend((!file.is_dir() && file.len() <= LARGEST_KEPT).then_some((path, file)));
        }
        // Small folders first, so that a large build does not crowd out a file beside it.
        sort_by(&mut small, |(path, _)| totals[top(path)]);
        let (mut records, mut used, way_back) = (Vec::new(), 0, self.way_back());
        for (path, file) in small {
            used += file.len().max(4096);
            if used > ROOM {
                break;
            }
            let new = snapshot::store(objects, &on_disk(&tracker.dir, path), &file, &|| false)?;
            let change =
                both_relocated(objects, Change { old: all[path], new: Some(new) }, &way_back)?;
            let owner = tracker.project.ignored_owner();
            records.push(Recorded::new(
                &owner,
                path.clone(),
                change,
                Origin::Unknown,
                Place::Unapplied,
            ));
        }
        records.retain(|record| record.change.is_saved());
        let kept: HashSet<_> = records.iter().map(|record| &record.path).collect();
        let (kept, lost): (Vec<_>, Vec<_>) = all.into_keys().partition(|path| kept.contains(path));
        let names: Vec<_> = lost.iter().map(|path| shown(path)).collect();
        archive.set_note(&tracker.project.owner, Note::NotKept, &names)?;
        let parts = [
            ("Apply writes these if paths names them", in_brief(kept)),
            ("Not kept", in_brief(lost)),
        ];
        let parts = parts.iter().filter(|(_, names)| !names.is_empty());
        let parts: String = parts.map(|(what, names)| format!(" {what}: {names}.")).collect();
        summary.warnings.extend((!parts.is_empty()).then(|| {
            format!(
                "Ignored or built files changed in the copy too, and are not in the diff.{parts}"
            )
        }));
        Ok(records)
    }

    /// Keeps the job's commits, and names what it put beside the copy.
    pub(in crate::workspace) fn keep_the_rest(
        &self,
        tracker: &Tracker,
        summary: &mut Summary,
    ) -> io::Result<()> {
        let places = Places { expiring: &self.job, lasting: &tracker.project.shelf() };
        summary.warnings.extend(commits::keep(self.top(), &self.slot.file(REFS), &places)?);
        let beside = siblings::beside(self.top()).filter(|path| !path.is_symlink());
        let name = |path: std::path::PathBuf| {
            format!("../{}", path.file_name().unwrap_or_default().to_string_lossy())
        };
        summary.warn_of("Made beside the copy, and not kept", some_of(beside.map(name)));
        Ok(())
    }
}

fn both_relocated(objects: &mut Objects, change: Change, way: &Relocation) -> io::Result<Change> {
    let mut side = |node: Option<Node>| node.map(|it| relocated(objects, it, way)).transpose();
    Ok(Change { old: side(change.old)?, new: side(change.new)? })
}
