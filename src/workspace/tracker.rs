//! Marking the start and end of each of a job's turns, and working out what the job changed.

use super::archive::{Archive, Mark, Place, Recorded};
use super::changes::{self, Change, Changes};
use super::node::{self, Node, ObjectId};
use super::objects::Objects;
use super::snapshot::{Scope, Spares, Walk};
use super::{Project, Relative, ancestors, git, on_disk, patch, relative, shown};
use crate::os;
use crate::util::json::json_struct;
use crate::util::text::some_of;
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::{fs, io, thread};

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

pub struct Tracker {
    pub(super) project: Project,
    /// Where the job works: the project, or a copy of it.
    pub dir: PathBuf,
    /// Paths that are never opened.
    pub(super) private: Vec<PathBuf>,
    spares: Spares,
    /// The files that the agent's own tools wrote, in the project and outside it.
    named: BTreeSet<Relative>,
    outside: BTreeSet<PathBuf>,
}

impl Tracker {
    pub fn new(project: Project, dir: PathBuf, private: Vec<PathBuf>) -> Tracker {
        Tracker {
            project,
            dir,
            private,
            spares: Spares::default(),
            named: BTreeSet::new(),
            outside: BTreeSet::new(),
        }
    }

    fn in_place(&self) -> bool {
        self.dir == self.project.root
    }

    /// Notes a resolved path that the agent wrote with its own tools.
    pub fn attribute(&mut self, file: PathBuf) {
        match relative(&self.dir, &file) {
            Some(path) => self.named.insert(path),
            None => self.outside.insert(file),
        };
    }

    /// Takes a snapshot unless a turn is open. What happens between turns is not the job's doing.
    pub fn begin_turn(&mut self, stopped: &dyn Fn() -> bool) -> io::Result<()> {
        let project = self.project.clone();
        project.with_archive(|archive| {
            project.roll_back_in(archive)?;
            self.mark_if(archive, false, stopped)
        })
    }

    pub fn end_turn(&mut self) -> io::Result<()> {
        self.project.clone().with_archive(|archive| self.mark_if(archive, true, &|| false))
    }

    fn mark_if(
        &mut self,
        archive: &Archive,
        turn_is_open: bool,
        stopped: &dyn Fn() -> bool,
    ) -> io::Result<()> {
        let marks = archive.marks(&self.project.owner)?;
        if marks.len() % 2 == usize::from(turn_is_open) {
            self.mark(archive, marks.last().map(|mark| mark.listing), stopped)
        } else {
            Ok(())
        }
    }

    /// A snapshot that keeps the scope of the one that it `continues`, if any.
    pub(super) fn mark(
        &mut self,
        archive: &Archive,
        continues: Option<ObjectId>,
        stopped: &dyn Fn() -> bool,
    ) -> io::Result<()> {
        let (dir, in_place) = (&self.dir, self.in_place());
        let previous =
            continues.map_or_else(|| archive.latest(dir), |listing| Ok(Some(listing)))?;
        let scope = if continues.is_some() {
            Scope::Continued(&self.named)
        } else {
            Scope::Fresh(Some(&mut self.spares))
        };
        let objects = &mut archive.objects()?;
        let walk = Walk {
            objects,
            scope,
            scratch: &self.project.scratch,
            private: &self.private,
            keep_stamps: in_place,
            stopped,
        };
        let (listing, head) = thread::scope(|threads| {
            let head = thread::Builder::new()
                .name("git-head".into())
                .spawn_scoped(threads, || git::head(dir))?;
            io::Result::Ok((walk.run(dir, previous)?, head.join().unwrap_or_default()))
        })?;
        if in_place {
            archive.set_latest(dir, listing)?;
        }
        archive.add_mark(&self.project.owner, listing, &head)
    }

    /// Ends an open turn and records the job's changes. None if no turn ever began.
    /// `witnessed` is false after a crash, when the user may have worked on for a long time.
    pub fn conclude(&mut self, witnessed: bool) -> io::Result<Option<Summary>> {
        self.project.clone().with_archive(|archive| {
            self.mark_if(archive, true, &|| false)?;
            let marks = archive.marks(&self.project.owner)?;
            let [first, .., last] = &marks[..] else { return Ok(None) };
            let objects = &mut archive.objects()?;
            let mut changes = made_in_turns(objects, &marks)?;
            let mut warnings = self.settle_ignored(objects, &mut changes, last.listing)?;
            warnings.extend(self.save_the_unsaved(&changes)?);
            warnings.extend(self.moved_head(first, last));
            if !self.outside.is_empty() {
                let files = some_of(self.outside.iter().map(|file| file.to_string_lossy()));
                warnings.push(format!(
                    "agy wrote outside the project, which cannot be undone: {files}."
                ));
            }
            let place = if self.in_place() { Place::InProject } else { Place::Unapplied };
            let attributed =
                |path: &Relative| !self.in_place() || (witnessed && self.named.contains(path));
            let recorded: Vec<_> = changes
                .into_iter()
                .map(|(path, change)| Recorded {
                    attributed: attributed(&path),
                    path,
                    change,
                    place,
                })
                .collect();
            archive.record(&self.project.owner, &recorded)?;
            let files = self.describe(objects, &recorded, &mut warnings)?;
            Ok(Some(Summary { files, warnings }))
        })
    }

    /// Ignored paths are no changes, except those that the agent edited and we had a spare of.
    fn settle_ignored(
        &self,
        objects: &mut Objects,
        changes: &mut Changes,
        last: ObjectId,
    ) -> io::Result<Vec<String>> {
        let mut lost = BTreeSet::new();
        for (path, change) in changes
            .iter_mut()
            .filter(|(_, change)| matches!(change.old, Some(Node::Ignored { .. })))
        {
            match self
                .spares
                .files
                .get(path)
                .filter(|_| self.named.contains(path) && node::is_saved(change.new))
            {
                Some((bytes, mode)) => {
                    change.old = Some(Node::File { content: objects.put(bytes)?, mode: *mode })
                }
                None => _ = lost.insert(path.clone()),
            }
        }
        let ignored = |node| matches!(node, Some(Node::Ignored { .. }));
        changes.retain(|_, change| {
            change.old != change.new && !ignored(change.old) && !ignored(change.new)
        });
        for path in self.named.iter().filter(|&path| !changes.contains_key(path)) {
            if !node::is_saved(objects.nearest(last, path)?.map(|entry| entry.node)) {
                lost.insert(path.clone());
            }
        }
        let fate = if self.in_place() { "cannot be undone" } else { "are not part of the result" };
        let warning = format!(
            "Ignored paths changed, which were not saved and {fate}: {}.",
            some_of(lost.iter().map(|path| shown(path)))
        );
        Ok(Vec::from_iter((!lost.is_empty()).then_some(warning)))
    }

    /// Files that the archive cannot hold would vanish with a copy, so they are moved out of it.
    fn save_the_unsaved(&self, changes: &Changes) -> io::Result<Option<String>> {
        let unsaved: Vec<_> =
            changes.iter().filter(|(_, change)| !change.is_saved()).map(|(path, _)| path).collect();
        let names = some_of(unsaved.iter().map(|path| shown(path)));
        if unsaved.is_empty() || self.in_place() {
            let warning = format!(
                "Too large or unreadable to save, so undo and apply cannot bring back these: {names}."
            );
            return Ok((!unsaved.is_empty()).then_some(warning));
        }
        let shelf = self.project.scratch.join("unsaved");
        for path in unsaved {
            let (from, to) = (on_disk(&self.dir, path), on_disk(&shelf, path));
            if from.symlink_metadata().is_ok() {
                os::private_dir().recursive(true).create(to.parent().unwrap_or(&shelf))?;
                fs::rename(&from, &to).or_else(|_| fs::copy(&from, &to).map(drop))?;
            }
        }
        Ok(Some(format!(
            "Too large or unreadable to save, so apply leaves out these: {names}. They are kept in {}.",
            shelf.display()
        )))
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

    fn describe(
        &self,
        objects: &mut Objects,
        recorded: &[Recorded],
        warnings: &mut Vec<String>,
    ) -> io::Result<Vec<FileChange>> {
        let files: Vec<_> = recorded
            .iter()
            .filter_map(|record| Some((record, record.change.of_files()?)))
            .collect();
        let changes: Vec<_> =
            files.iter().map(|(record, change)| (&record.path[..], *change)).collect();
        let patched = patch::write(objects, &changes, &self.project.scratch, &mut io::sink())?;
        warnings.extend(patched.warning.map(String::from));
        let describe =
            |((record, change), lines): ((&Recorded, Change), Option<(u64, u64)>)| FileChange {
                path: shown(&record.path),
                status: match change {
                    Change { old: None, .. } => "added",
                    Change { new: None, .. } => "deleted",
                    _ => "modified",
                }
                .into(),
                added: lines.map(|(added, _)| added),
                removed: lines.map(|(_, removed)| removed),
                unattributed: (!record.attributed).then_some(true),
                unsaved: (!change.is_saved()).then_some(true),
            };
        Ok(files.into_iter().zip(patched.lines).map(describe).collect())
    }
}

/// What differs between the first mark and the last, among the paths that a turn touched.
fn made_in_turns(objects: &mut Objects, marks: &[Mark]) -> io::Result<Changes> {
    let [first, .., last] = marks else { return Ok(Changes::new()) };
    let mut changes = changes::between(objects, first.listing, last.listing)?;
    if marks.len() > 2 {
        let mut touched = BTreeSet::new();
        for [start, end] in marks.as_chunks().0 {
            for path in changes::between(objects, start.listing, end.listing)?.keys() {
                touched.extend(ancestors(path).chain([&path[..]]).map(Vec::from));
            }
        }
        changes.retain(|path, _| touched.contains(path));
    }
    Ok(changes)
}
