//! Working out what a job changed from its marks, and what must be said about the rest.

use super::archive::{Archive, Mark, Note, Objects, Origin, Place, Recorded};
use super::changes::{self, Change, Changes};
use super::git::refs::{self, Refs};
use super::node::{self, Node};
use super::snapshot::MAX_FILE;
use super::snapshot::names::is_never_a_change;
use super::track::origins::Origins;
use super::track::unlisted::Unlisted;
use super::track::watch::Watched;
use super::track::{fix_rounds, in_brief};
use super::{Relative, Tracker, ancestors, diff, ending, on_disk, parent, shown, with_ancestors};
use crate::os;
use crate::util::json::json_struct;
use crate::util::lock;
use crate::util::text::some_of;
use std::collections::{BTreeSet, HashSet};
use std::{fs, io};

const GIT_FAILED: &str = "\
    git is missing or failed, so .gitignore was not followed: only folders such as node_modules \
    and target were left out of the snapshots.";

/// Once it is told to stop, a job counts the lines of only so many files, of up to this size.
const ALWAYS_COUNTED: usize = 50;
const SMALL_TEXT: u64 = 64 << 10;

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
    /// Whether the job's copy was removed or damaged.
    pub is_damaged: bool,
}

impl Summary {
    /// Warns that `what` is so of some paths, if there are any.
    pub(super) fn warn<'a>(&mut self, what: &str, paths: impl IntoIterator<Item = &'a Relative>) {
        self.warn_of(what, some_of(paths.into_iter().map(|path| shown(path))));
    }

    pub(super) fn warn_of(&mut self, what: &str, names: String) {
        self.warnings.extend((!names.is_empty()).then(|| format!("{what}: {names}.")));
    }
}

/// What happened between one mark and the next. Turns and checks take it in turns.
#[derive(Default)]
struct Spans {
    /// The paths that turns touched, and that checks touched, each with its folders.
    in_turns: BTreeSet<Relative>,
    in_checks: BTreeSet<Relative>,
    /// The files of the project or of a turn that a check changed.
    altered: BTreeSet<Relative>,
    /// The files of the check that a fix round weakened.
    weakened: BTreeSet<Relative>,
}

impl Tracker {
    /// Takes the last snapshot and records the job's changes, unless that was done before. None if
    /// there never was a first one. `witnessed` is false after a crash, when the user may have
    /// worked on for a long time. Once `stopped`, it saves little but what undo needs.
    pub fn conclude(
        &mut self,
        witnessed: bool,
        stopped: &dyn Fn() -> bool,
    ) -> io::Result<Option<Summary>> {
        self.end_check();
        let (project, in_place) = (self.project.clone(), self.in_place());
        let mut attempt = |stopped: &dyn Fn() -> bool| match witnessed && !self.has_begun {
            true => Ok(None),
            false => project.with_archive(|archive| self.conclude_in(archive, witnessed, stopped)),
        };
        let summary = attempt(stopped).or_else(|error| match error.kind() {
            // In a hurry it stores only the ignored files that changed.
            io::ErrorKind::StorageFull if in_place => attempt(&|| true),
            _ => Err(error),
        })?;
        let _ = [self.watch_file(), self.identities_file()].map(fs::remove_file);
        Ok(summary)
    }

    pub fn is_concluded(&self) -> io::Result<bool> {
        self.project.with_archive(|archive| is_recorded(archive, &self.project.owner))
    }

    fn conclude_in(
        &mut self,
        archive: &Archive,
        witnessed: bool,
        stopped: &dyn Fn() -> bool,
    ) -> io::Result<Option<Summary>> {
        let (owner, objects) = (&self.project.owner.clone(), &mut archive.objects()?);
        if archive.marks(owner)?.is_empty() {
            return Ok(None);
        }
        let (mut records, noted) = (archive.changes(owner)?, archive.note(owner, Note::Warnings)?);
        let mut summary = Summary { warnings: noted.unwrap_or_default(), ..Summary::default() };
        if !is_recorded(archive, owner)? {
            let refs = self.add_mark(archive, stopped)?;
            summary.is_damaged = !self.is_whole()?;
            records = self.record(archive, objects, witnessed, &mut summary)?;
            if !summary.is_damaged {
                self.warn_of_git(archive, refs, &mut summary)?;
            }
            if let Some(copy) = self.copy.as_ref().filter(|_| self.is_readable().unwrap_or(true)) {
                copy.keep_the_rest(self, &mut summary)?;
            }
            archive.set_note(owner, Note::Warnings, &summary.warnings)?;
            archive.commit()?;
        }
        self.shelve_unsaved(archive, &records)?;
        for record in &records {
            let Some(change) = record.change.of_files() else { continue };
            let is_late = stopped();
            let is_counted = summary.files.len() < ALWAYS_COUNTED || !is_late;
            let largest = if is_late { SMALL_TEXT } else { MAX_FILE };
            let lines = if is_counted { diff::count(objects, change, largest)? } else { None };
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
        Ok(Some(summary))
    }

    fn record(
        &mut self,
        archive: &Archive,
        objects: &mut Objects,
        witnessed: bool,
        summary: &mut Summary,
    ) -> io::Result<Vec<Recorded>> {
        let marks = archive.marks(&self.project.owner)?;
        let [first, .., last] = &marks[..] else { return Err(node::damaged()) };
        let mut changes = changes::between(objects, first.listing, last.listing)?;
        let spans = self.spans(objects, &marks)?;
        let before = Watched::open(&self.watch_file())?;
        let ends = [first.listing, last.listing];
        let mut unlisted = match self.is_readable()? {
            true => self.sort_out_ignored(objects, &before, &mut changes, ends)?,
            false => {
                changes.retain(|_, it| !node::is_ignored(it.old) && !node::is_ignored(it.new));
                Unlisted::default()
            }
        };
        if summary.is_damaged {
            changes.retain(|path, it| it.new.is_some() || spans.in_turns.contains(path));
            unlisted.changes.retain(|_, (change, _)| change.new.is_some());
        }
        let successors = successors(&changes, &spans);
        changes.retain(|path, change| {
            let is_built = change.old.is_none()
                && spans.in_checks.contains(path)
                && !spans.in_turns.contains(path)
                && !self.named.contains(path)
                && !successors.contains(path);
            if is_built && change.of_files().is_some() {
                unlisted.made.insert(path.clone());
            }
            !is_built
        });
        summary.warn(
            "A fix round took lines from these tests or files of the check, or switched tests off, \
             so read their diff",
            &spans.weakened,
        );
        let is_wiped =
            |path: &&Relative| self.named.contains(*path) && !changes.contains_key(*path);
        let (wiped, altered): (Vec<_>, Vec<_>) = spans.altered.iter().partition(is_wiped);
        summary.warn(
            "agy's changes to these were taken out again while verify_command ran, so they are \
             gone and may not have been checked",
            wiped,
        );
        summary.warn_of("These changed while verify_command ran", in_brief(altered));
        self.set_aside(archive, objects, &changes, summary)?;
        let unseen = self.outside.iter().filter(|file| !unlisted.has_further(file));
        let unseen = some_of(unseen.map(|file| file.to_string_lossy()));
        summary.warn_of("agy wrote outside the project, which cannot be undone", unseen);
        summary.warnings.extend(unlisted.warnings(self.in_place()));
        if let Some(copy) = &self.copy {
            copy.map_back(objects, &mut changes, ends, summary)?;
            archive.record(&copy.keep_ignored(self, archive, objects, &unlisted, summary)?)?;
        }
        let records = self.attributed(changes, &unlisted, &spans, witnessed);
        self.hide_copies(archive, objects, &before, first.listing, &records)?;
        archive.record(&records)?;
        if self.in_place() {
            let owner = self.project.ignored_owner();
            let record = |(path, (change, origin))| {
                Recorded::new(&owner, path, change, origin, Place::InProject)
            };
            archive.record(&unlisted.changes.into_iter().map(record).collect::<Vec<_>>())?;
        }
        Ok(records)
    }

    fn spans(&self, objects: &mut Objects, marks: &[Mark]) -> io::Result<Spans> {
        let mut spans = Spans::default();
        for (number, span) in marks.windows(2).enumerate().filter(|_| marks.len() > 2) {
            let is_check = number % 2 == 1;
            for (path, change) in changes::between(objects, span[0].listing, span[1].listing)? {
                let is_source = change.of_files().is_some_and(|change| change.old.is_some())
                    && !node::is_ignored(change.old)
                    && !is_never_a_change(&path)
                    && (spans.in_turns.contains(&path)
                        || objects.nearest(marks[0].listing, &path)?.is_some());
                if is_source && is_check {
                    spans.altered.insert(path.clone());
                } else if is_source
                    && (number > 0 || self.is_fixing)
                    && fix_rounds::weakens(objects, &self.check, &path, change)?
                {
                    spans.weakened.insert(path.clone());
                }
                let touched = if is_check { &mut spans.in_checks } else { &mut spans.in_turns };
                touched.extend(with_ancestors(&path).map(Vec::from));
            }
        }
        Ok(spans)
    }

    fn warn_of_git(&self, archive: &Archive, now: Refs, summary: &mut Summary) -> io::Result<()> {
        let owner = &self.project.owner;
        let head = archive.marks(owner)?.into_iter().next().map(|first| first.head);
        let lines = archive.note(owner, Note::Refs)?.unwrap_or_default();
        let before = Refs { head: head.unwrap_or_default(), lines };
        let name = |head: &str| if head.is_empty() { "no commit".into() } else { head.to_owned() };
        let fate = if self.in_place() {
            "Undo restores files, not commits or branches"
        } else {
            "Apply writes files, not commits or branches"
        };
        summary.warnings.extend((before.head != now.head).then(|| {
            format!("HEAD moved from {} to {}. {fate}.", name(&before.head), name(&now.head))
        }));
        // No id brings anything back into a repository that is gone.
        let is_there = self.dir.ancestors().any(|dir| dir.join(".git").exists());
        let lost = refs::lost(&self.dir, &self.project.scratch, &before, now);
        summary.warnings.extend(self.lost_refs(&lost).filter(|_| is_there));
        archive.set_note(owner, Note::Refs, &[])?;
        summary.warnings.extend(self.git_failed.get().then(|| GIT_FAILED.into()));
        Ok(())
    }

    /// Every id may be needed, so a list too long for a warning is kept in a file.
    fn lost_refs(&self, lost: &[String]) -> Option<String> {
        let (file, names) = (self.project.scratch.join("lost-refs"), some_of(lost));
        let is_kept = names != lost.join(", ")
            && os::write_private(&file, (lost.join("\n") + "\n").as_bytes()).is_ok();
        let all = if is_kept { format!(" All are in {}.", file.display()) } else { String::new() };
        (!lost.is_empty()).then(|| {
            format!(
                "git lost or moved these, which undo does not restore: {names}.{all} Until git \
                 prunes them, `git update-ref NAME ID`, `git stash apply ID` or `git show ID` \
                 brings one back."
            )
        })
    }

    /// The changes, each with who made it.
    fn attributed(
        &self,
        changes: Changes,
        unlisted: &Unlisted,
        spans: &Spans,
        witnessed: bool,
    ) -> Vec<Recorded> {
        let unlisted: Vec<_> = unlisted.changes.values().map(|(change, _)| *change).collect();
        let (origins, witness) = (Origins::new(self, &changes, &unlisted), lock(&self.witness));
        let by_agent = |path: &Relative| {
            witnessed && self.named.contains(path) && witness.vouches_for(&on_disk(&self.dir, path))
        };
        let record = |(path, &change): (&Relative, &Change)| {
            let by_check = change.of_files().is_some() && spans.in_checks.contains(path);
            let origin = match self.in_place() {
                true if origins.is_from_elsewhere(path, change) => Origin::Moved,
                in_place if by_check || (in_place && !by_agent(path)) => Origin::Unknown,
                _ => Origin::Agent,
            };
            let place = if self.in_place() { Place::InProject } else { Place::Unapplied };
            Recorded::new(&self.project.owner, path.clone(), change, origin, place)
        };
        changes.iter().map(record).collect()
    }
}

fn is_recorded(archive: &Archive, owner: &str) -> io::Result<bool> {
    Ok(archive.note(owner, Note::Warnings)?.is_some() || !archive.changes(owner)?.is_empty())
}

/// The new paths that take the place of a file which a check removed, with their folders: they have
/// its content, or its folder and type, or lie where it was. Without them, half a rename is applied.
fn successors(changes: &Changes, spans: &Spans) -> HashSet<Relative> {
    let removed = (spans.altered.iter())
        .filter_map(|path| Some((&path[..], changes.get(path)?.of_files()?)))
        .filter(|(_, change)| change.new.is_none());
    let (mut paths, mut kinds, mut contents) = (HashSet::new(), HashSet::new(), HashSet::new());
    for (path, change) in removed {
        paths.insert(path);
        kinds.insert((parent(path), ending(path)));
        contents.extend(change.old.and_then(Node::content));
    }
    let succeeds = |(path, change): &(&Relative, &Change)| {
        let content = change.new.and_then(Node::content);
        content.is_some_and(|content| contents.contains(&content))
            || (content.is_some() && kinds.contains(&(parent(path), ending(path))))
            || ancestors(path).any(|dir| paths.contains(dir))
    };
    changes
        .iter()
        .filter(succeeds)
        .flat_map(|(path, _)| with_ancestors(path))
        .map(Vec::from)
        .collect()
}
