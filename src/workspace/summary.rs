//! Working out what a job changed from its marks, and what must be said about the rest.

use super::archive::{Archive, Mark, Objects, Origin, Place, Recorded};
use super::changes::{self, Change, Changes};
use super::node::{self, Node, ObjectId};
use super::plan::Inspector;
use super::snapshot::Spare;
use super::tracker::Edge;
use super::{Project, Relative, Tracker, ancestors, on_disk, patch, shown};
use crate::util::json::json_struct;
use crate::util::text::some_of;
use std::collections::{BTreeSet, HashSet};
use std::io;

const GIT_FAILED: &str = "\
    git is missing or refuses this repository (try `git status` there), so .gitignore was not \
    followed: only folders such as node_modules and target were left out of the snapshots.";

json_struct! {
    pub struct FileChange {
        pub path: String,
        pub status: String,
        pub added: Option<u64>,
        pub removed: Option<u64>,
        pub unattributed: Option<bool>,
        /// Known by size and time only.
        pub unsaved: Option<bool>,
    }
}

#[derive(Default)]
pub struct Summary {
    pub files: Vec<FileChange>,
    pub warnings: Vec<String>,
}

impl Summary {
    /// Warns that `what` is so of some paths, if there are any.
    pub(super) fn warn<'a>(&mut self, what: &str, paths: impl IntoIterator<Item = &'a Relative>) {
        let names = some_of(paths.into_iter().map(|path| shown(path)));
        self.warnings.extend((!names.is_empty()).then(|| format!("{what}: {names}.")));
    }
}

impl Tracker {
    /// Ends an open turn and records the job's changes. None if no turn ever began.
    /// `witnessed` is false after a crash, when the user may have worked on for a long time.
    pub fn conclude(&mut self, witnessed: bool) -> io::Result<Option<Summary>> {
        self.project.clone().with_archive(|archive| {
            // Only a verify command follows a turn that was ended before now.
            let verified = !self.mark_if_due(archive, Edge::TurnEnds, &|| false)?;
            let marks = archive.marks(&self.project.owner)?;
            let [first, .., last] = &marks[..] else { return Ok(None) };
            let (objects, mut summary) = (&mut archive.objects()?, Summary::default());
            let mut changes = changes::between(objects, first.listing, last.listing)?;
            let touched_between = keep_made_in_turns(objects, &marks, &mut changes)?;
            let lost_unsaved =
                changes.values().any(|change| !node::is_saved(change.old) && change.new.is_none());
            self.settle_ignored(objects, &mut changes, last.listing, &mut summary)?;
            if verified && witnessed {
                self.check_after_verify(objects, &changes, &mut summary)?;
            }
            self.set_aside(archive, objects, &changes, &mut summary)?;
            summary.warnings.extend(self.moved_head(first, last));
            summary.warnings.extend(self.git_failed.get().then(|| GIT_FAILED.into()));
            if !self.outside.is_empty() {
                let files = some_of(self.outside.iter().map(|file| file.to_string_lossy()));
                summary.warnings.push(format!(
                    "agy wrote outside the project, which cannot be undone: {files}."
                ));
            }
            let records = self.record(archive, changes, lost_unsaved, &|path| {
                witnessed && self.named.contains(path) && !touched_between.contains(path)
            })?;
            self.describe(objects, &records, &mut summary)?;
            Ok(Some(summary))
        })
    }

    /// Ignored paths are no changes, except those that the agent edited and we had a spare of.
    fn settle_ignored(
        &self,
        objects: &mut Objects,
        changes: &mut Changes,
        last: ObjectId,
        summary: &mut Summary,
    ) -> io::Result<()> {
        let ignored = |node| matches!(node, Some(Node::Ignored { .. }));
        let mut lost = BTreeSet::new();
        for (path, change) in changes.iter_mut().filter(|(_, change)| ignored(change.old)) {
            let edited = self.named.contains(path) && node::is_saved(change.new);
            match self.spares.files.get(path) {
                Some(Spare { bytes, mode }) if edited => {
                    change.old = Some(Node::File { content: objects.put(bytes)?, mode: *mode })
                }
                _ => _ = lost.insert(path.clone()),
            }
        }
        changes.retain(|_, change| {
            change.old != change.new && !ignored(change.old) && !ignored(change.new)
        });
        for path in self.named.iter().filter(|&path| !changes.contains_key(path)) {
            if !node::is_saved(objects.nearest(last, path)?.map(|entry| entry.node)) {
                lost.insert(path.clone());
            }
        }
        let fate = if self.in_place() { "cannot be undone" } else { "are not part of the result" };
        summary.warn(&format!("Ignored paths changed, which were not saved and {fate}"), &lost);
        Ok(())
    }

    /// A check that also reformats would otherwise seem to have passed on the recorded files.
    fn check_after_verify(
        &self,
        objects: &mut Objects,
        changes: &Changes,
        summary: &mut Summary,
    ) -> io::Result<()> {
        let here = Project { root: self.dir.clone(), ..self.project.clone() };
        let (mut inspector, mut altered) = (Inspector::new(&here, objects), Vec::new());
        for (path, change) in
            changes.iter().filter(|(_, change)| matches!(change.new, Some(Node::File { .. })))
        {
            if inspector.look(path)? != change.new {
                altered.push(path);
            }
        }
        summary.warn(
            "These changed again while verify_command ran, which is not part of the job's changes",
            altered,
        );
        Ok(())
    }

    fn moved_head(&self, first: &Mark, last: &Mark) -> Option<String> {
        let name = |head: &str| if head.is_empty() { "no commit".into() } else { head.to_owned() };
        let fate = if self.in_place() {
            "Undo restores files, not commits or branches"
        } else {
            "The copy's files are kept, but not its commits"
        };
        (first.head != last.head).then(|| {
            format!("HEAD moved from {} to {}. {fate}.", name(&first.head), name(&last.head))
        })
    }

    fn record(
        &self,
        archive: &Archive,
        changes: Changes,
        lost_unsaved: bool,
        by_agent: &dyn Fn(&Relative) -> bool,
    ) -> io::Result<Vec<Recorded>> {
        let began = self.began();
        let saved_before: HashSet<_> =
            changes.values().filter_map(|change| change.old?.content()).collect();
        // New content in a file that is older than the job came from somewhere that we did not
        // save.
        let is_moved = |path: &Relative, change: Change| {
            let is_old = |file: std::fs::Metadata| {
                [file.created(), file.modified()]
                    .into_iter()
                    .flatten()
                    .all(|time| Some(time) < began)
            };
            // An edit can keep a file's old time too, so a replaced file counts only if something
            // is missing.
            (lost_unsaved || change.old.is_none())
                && change
                    .new
                    .and_then(Node::content)
                    .is_some_and(|content| !saved_before.contains(&content))
                && on_disk(&self.dir, path).symlink_metadata().is_ok_and(is_old)
        };
        let record = |(path, change): (Relative, Change)| {
            let (origin, place) = match self.in_place() {
                false => (Origin::Agent, Place::Unapplied),
                true if is_moved(&path, change) => (Origin::Moved, Place::InProject),
                true if by_agent(&path) => (Origin::Agent, Place::InProject),
                true => (Origin::Unknown, Place::InProject),
            };
            Recorded {
                owner: self.project.owner.clone(),
                path,
                change,
                origin,
                place,
                applied_by: None,
            }
        };
        let records: Vec<_> = changes.into_iter().map(record).collect();
        archive.record(&records).map(|()| records)
    }

    fn describe(
        &self,
        objects: &mut Objects,
        records: &[Recorded],
        summary: &mut Summary,
    ) -> io::Result<()> {
        let files: Vec<_> =
            records.iter().filter_map(|record| Some((record, record.change.of_files()?))).collect();
        let changes: Vec<_> =
            files.iter().map(|(record, change)| (&record.path[..], *change)).collect();
        let patched = patch::write(objects, &changes, &self.project.scratch, &mut io::sink())?;
        summary.warnings.extend(patched.warning.map(String::from));
        for ((record, change), lines) in files.into_iter().zip(patched.lines) {
            summary.files.push(FileChange {
                path: shown(&record.path),
                status: String::from(match change {
                    Change { old: None, .. } => "added",
                    Change { new: None, .. } => "deleted",
                    _ => "modified",
                }),
                added: lines.map(|lines| lines.added),
                removed: lines.map(|lines| lines.removed),
                unattributed: (record.origin != Origin::Agent).then_some(true),
                unsaved: (!change.is_saved()).then_some(true),
            });
        }
        Ok(())
    }
}

/// Keeps the changes to paths that a turn touched. Returns the paths that changed between turns.
fn keep_made_in_turns(
    objects: &mut Objects,
    marks: &[Mark],
    changes: &mut Changes,
) -> io::Result<BTreeSet<Relative>> {
    let [mut in_turns, mut between_turns] = [BTreeSet::new(), BTreeSet::new()];
    if marks.len() > 2 {
        for (number, span) in marks.windows(2).enumerate() {
            let touched = if number % 2 == 0 { &mut in_turns } else { &mut between_turns };
            for path in changes::between(objects, span[0].listing, span[1].listing)?.keys() {
                touched.extend(ancestors(path).chain([&path[..]]).map(Vec::from));
            }
        }
        changes.retain(|path, _| in_turns.contains(path));
    }
    Ok(between_turns)
}
