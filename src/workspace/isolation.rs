//! A private copy of a project, uncommitted work included, for a job to work in.

use super::archive::{Archive, Note, Objects};
use super::changes;
use super::ignored::{DEPENDENCIES, Ignored};
use super::node::{self, Entry, Node, ObjectId};
use super::project::any_unapplied;
use super::snapshot::names::is_never_a_change;
use super::snapshot::{OnStop, Scope, Walk};
use super::track::hidden;
use super::{
    Project, Relative, Tracker, check_stop, git, history, join, on_disk, relative, shown, writer,
};
use crate::os;
use crate::util::error::{At, if_present};
use crate::util::text::some_of;
use std::path::{Path, PathBuf};
use std::{fs, io};

/// Where a copy goes. For a subfolder of a repository, the whole repository is copied.
pub struct Isolation {
    source: PathBuf,
    is_repository: bool,
    copy: PathBuf,
    /// The project's path below the source.
    inner: Relative,
}

impl Isolation {
    /// `home` is the user's home directory, and `holder` the folder that is to hold the copy.
    pub fn plan(project: &Project, holder: &Path, home: &Path) -> Isolation {
        let root = &project.root;
        // A repository of dotfiles above the project, or one that ignores it, is not its
        // repository.
        let owns = |top: &PathBuf| {
            top == root
                || (!os::is_within(home, top)
                    && Ignored::ask(root, &project.scratch, &|| false).in_repository)
        };
        let top = git::path(root, &["--show-toplevel"])
            .and_then(|top| os::resolve(&top).ok())
            .filter(|top| os::is_within(root, top) && owns(top));
        let source = top.clone().unwrap_or_else(|| root.clone());
        // agy has ignored workspaces under folders whose names start with a dot.
        let name = source
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .trim_start_matches('.')
            .to_owned();
        let copy = holder.join(if name.is_empty() { "project" } else { &name });
        Isolation {
            inner: relative(&source, root).unwrap_or_default(),
            is_repository: top.is_some(),
            source,
            copy,
        }
    }

    /// The directory in the copy that stands for the project.
    pub fn dir(&self) -> PathBuf {
        on_disk(&self.copy, &self.inner)
    }

    /// Makes the copy and opens the job's first turn in it. If the `turns`, earlier jobs of the
    /// same conversation, have unapplied work, the copy goes on from the last of them. Returns
    /// warnings.
    pub fn create(
        &self,
        tracker: &mut Tracker,
        turns: &[String],
        stopped: &dyn Fn() -> bool,
    ) -> io::Result<Vec<String>> {
        // Another job may remove the empty work folder while its parts are being made.
        let make = || os::private_dir().recursive(true).create(&self.copy);
        make().or_else(|_| make()).or_else(|_| make()).at(&self.copy)?;
        let mut warnings = Vec::new();
        let has_history =
            self.is_repository && history::clone(&self.source, &self.copy, stopped).is_some();
        check_stop(stopped)?;
        if self.is_repository && !has_history {
            if_present(remove_all(&self.copy.join(".git")))?;
            warnings.push(
                "The repository could not be cloned, so the copy has the files but no git history."
                    .into(),
            );
        }
        let project = tracker.project.clone();
        let left_out = project.with_archive_until(stopped, |archive| {
            project.finish_journal(archive)?;
            let objects = &mut archive.objects()?;
            let walk = Walk {
                objects,
                scope: Scope::Seed,
                git_failed: &tracker.git_failed,
                scratch: &project.scratch,
                private: &tracker.private,
                in_copy: None,
                stopped,
                on_stop: OnStop::Abort,
            };
            let source = walk.run(&self.source, archive.latest(&self.source)?)?.listing;
            archive.set_latest(&self.source, source)?;
            let current = if self.inner.is_empty() {
                Some(source)
            } else {
                objects.nearest(source, &self.inner)?.as_ref().and_then(Entry::listing)
            };
            let seed = last_turn(archive, objects, &project.owner, turns)?
                .or(current)
                .ok_or_else(|| io::Error::other("it cannot be read"))
                .at(&project.root)?;
            let mut filler =
                Filler { isolation: self, objects, seed, left_out: Vec::new(), stopped };
            filler.fill(&[], Some(source), Some(source))?;
            tracker.begin(archive, Some(seed), stopped)?;
            if !self.inner.is_empty() {
                archive.hold(&project.owner, &self.copy, source)?;
            }
            Ok(filler.left_out)
        })?;
        tracker.has_begun = true;
        if has_history {
            history::refresh_index(&self.copy, stopped);
        }
        if !left_out.is_empty() {
            warnings.push(format!(
                "Ignored or too large, and so left out of the copy: {}.",
                some_of(left_out.iter().map(|path| shown(path)))
            ));
        }
        Ok(warnings)
    }

    /// Makes a link in the copy. One that names a place in the source is pointed at the copy's.
    fn link(&self, original: &Path, target: &Path, link: &Path) -> io::Result<()> {
        let resolved = target.is_absolute().then(|| os::resolve_existing_part(target));
        let inner = resolved.as_ref().and_then(|target| os::relative_to(target, &self.source));
        let target = inner.map_or(target.into(), |inner| self.copy.join(inner));
        os::copy_link(original, target, link).at(link)
    }
}

/// The last of these turns' start with its changes made, if any of their work is unapplied. What a
/// check built is not in it, since the project never gets that. Its ignored files are in it as if
/// they were source, so the `heir` is told to hide them too.
fn last_turn(
    archive: &Archive,
    objects: &mut Objects,
    heir: &str,
    turns: &[String],
) -> io::Result<Option<ObjectId>> {
    let mut last = None;
    for owner in turns {
        last = last.max(archive.marks(owner)?.first().map(|mark| (mark.id, mark.listing, owner)));
    }
    let unapplied = any_unapplied(archive, turns)?;
    let Some((_, start, owner)) = last.filter(|_| unapplied) else { return Ok(None) };
    let records = archive.changes(owner)?;
    let hidden: Vec<_> = hidden::find(archive, objects, owner, &records)?.into_keys().collect();
    archive.set_note(heir, Note::Hidden, &hidden)?;
    let made = records.into_iter().map(|record| (record.path, record.change));
    changes::make_in(objects, &[], Some(start), &made.collect()).map(Some)
}

struct Filler<'a, 'db> {
    isolation: &'a Isolation,
    objects: &'a mut Objects<'db>,
    seed: ObjectId,
    left_out: Vec<Relative>,
    stopped: &'a dyn Fn() -> bool,
}

impl Filler<'_, '_> {
    /// Writes what `listing` saved. `current` is the same folder in the source as it is now.
    fn fill(
        &mut self,
        dir: &[u8],
        listing: Option<ObjectId>,
        current: Option<ObjectId>,
    ) -> io::Result<()> {
        let Isolation { source, copy, inner, .. } = self.isolation;
        let entries = self.objects.listing(if dir == inner { Some(self.seed) } else { listing })?;
        let current = self.objects.listing(current)?;
        for entry in &entries {
            check_stop(self.stopped)?;
            let at = join(dir, &entry.name);
            let path = on_disk(copy, &at);
            if let Node::Dir { mode } = entry.node {
                os::private_dir().create(&path).at(&path)?;
                self.fill(
                    &at,
                    entry.listing(),
                    node::find(&current, &entry.name).and_then(Entry::listing),
                )?;
                os::set_mode(&path, mode).at(&path)?;
            } else if let Node::Link { target } = entry.node {
                let target = os::path_from_bytes(&self.objects.get(target)?);
                self.isolation.link(&on_disk(source, &at), &target, &path)?;
            } else {
                writer::make(self.objects, entry.node, &path, None).at(&path)?;
            }
        }
        let filled = |name: &[u8]| {
            node::find(&entries, name).is_some_and(|entry| node::is_saved(Some(entry.node)))
        };
        for Entry { name, .. } in current.iter().filter(|entry| {
            !node::is_saved(Some(entry.node))
                && !is_never_a_change(&entry.name)
                && !filled(&entry.name)
        }) {
            let at = join(dir, name);
            if name == DEPENDENCIES && on_disk(source, &at).is_dir() {
                self.copy_all(&on_disk(source, &at), &on_disk(copy, &at))?;
            } else {
                self.left_out.push(at);
            }
        }
        Ok(())
    }

    /// A real copy: through a link, an install in the copy would change the user's dependencies.
    fn copy_all(&self, from: &Path, to: &Path) -> io::Result<()> {
        fs::create_dir(to).at(to)?;
        for entry in fs::read_dir(from).at(from)? {
            check_stop(self.stopped)?;
            let entry = entry?;
            let (kind, from, to) = (entry.file_type()?, entry.path(), to.join(entry.file_name()));
            if os::is_device_name(entry.file_name().as_encoded_bytes()) {
                continue;
            } else if kind.is_dir() {
                self.copy_all(&from, &to)?;
            } else if kind.is_symlink() {
                self.isolation.link(&from, &fs::read_link(&from).at(&from)?, &to)?;
            } else if kind.is_file() && !os::is_placeholder(&entry.metadata()?) {
                fs::copy(&from, &to).at(&from)?;
            }
        }
        Ok(())
    }
}

/// Removes the folder that holds a copy, and the work folder above it if that leaves it empty.
pub fn remove_copy(holder: &Path) -> io::Result<()> {
    if_present(remove_all(holder)).at(holder)?;
    let _ = holder.parent().map(fs::remove_dir);
    Ok(())
}

fn remove_all(dir: &Path) -> io::Result<()> {
    fs::remove_dir_all(dir).or_else(|_| {
        open_up(dir);
        fs::remove_dir_all(dir)
    })
}

/// Some tools leave read-only folders, whose entries cannot be removed. On some Windows disks, nor
/// can read-only files such as git's objects, except one by one.
fn open_up(path: &Path) {
    if path.symlink_metadata().is_ok_and(|file| file.is_dir()) {
        let _ = os::set_mode(path, 0o700);
        fs::read_dir(path).into_iter().flatten().flatten().for_each(|entry| open_up(&entry.path()));
    } else {
        let _ = os::remove_file(path);
    }
}
