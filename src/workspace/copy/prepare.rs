//! Making a copy ready for a job, and opening the job's first turn in it.

use super::git::commits;
use super::listing::{self, Lister};
use super::manifest::Manifest;
use super::python::{self, Python};
use super::relocate::Relocation;
use super::scan::Scan;
use super::siblings::{self, Siblings};
use super::sync::{Sync, Synced};
use super::tree::Tree;
use super::turns::{Restorer, Unapplied};
use super::variables::{Setting, Variables};
use super::{MANIFEST, REFS, SHAPE, TOOLS, WorkCopy, allowance, cargo, pool};
use crate::os;
use crate::util::crew::Crew;
use crate::util::disk::{entries, remove_all};
use crate::util::json::Json;
use crate::workspace::archive::Archive;
use crate::workspace::node::{self, Entry, ObjectId};
use crate::workspace::snapshot::{OnStop, names};
use crate::workspace::{Summary, Tracker, last_name, on_disk, relative, with_ancestors};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

/// For a repository that keeps changing while it is copied.
const MOST_SYNCS: usize = 3;
/// A copy leaves this much of the disk free, or a tenth of a smaller disk.
const RESERVE: u64 = 1 << 30;

pub struct Request<'a> {
    pub home: &'a Path,
    /// The earlier jobs of the conversation in this project.
    pub turns: &'a [String],
    pub add_dirs: &'a [PathBuf],
    /// Whether commands can run in the copy.
    pub runs_commands: bool,
    pub stopped: &'a dyn Fn() -> bool,
}

#[derive(Default)]
pub struct Prepared {
    pub variables: Variables,
    /// A folder beside the copy that commands must be able to write.
    pub tools: Option<PathBuf>,
    /// Whether earlier turns worked in a copy whose ignored files are gone.
    pub is_renewed: bool,
    pub warnings: Vec<String>,
    /// Why a check would test the original, if it would.
    pub hazard: Option<String>,
}

struct Preparer<'a> {
    tracker: &'a Tracker,
    copy: &'a WorkCopy,
    request: &'a Request<'a>,
    relocation: Relocation,
    said: Summary,
    hazard: Option<String>,
}

impl Tracker {
    pub fn prepare_copy(&mut self, request: &Request) -> io::Result<Prepared> {
        let (project, stopped) = (self.project.clone(), request.stopped);
        let copy = &*self.copy.clone().ok_or_else(node::damaged)?;
        let find = |archive: &Archive| Unapplied::find(archive, &project.owner, request.turns);
        let unapplied = project.with_archive_until(stopped, |archive| {
            project.finish_journal(archive).and_then(|()| find(archive))
        })?;
        let last_job = unapplied.last.as_ref().map(|last| copy.job.with_file_name(&last.owner));
        let is_own = copy.slot.was_last_used_by(last_job.as_deref())? && copy.is_whole()?;
        let (relocation, said) = (copy.relocation.clone(), Summary::default());
        let mut preparer =
            Preparer { tracker: self, copy, request, relocation, said, hazard: None };
        let tree = if is_own { None } else { Some(preparer.sync()?) };
        let linked = preparer.link_siblings(tree.as_ref())?;
        let variables = preparer.variables(tree.as_ref())?;
        let Preparer { relocation, said, hazard, .. } = preparer;
        if self.leaves_sandbox {
            self.further.extend(linked);
        }
        Crew::run(stopped, &mut |crew| {
            for repository in tree.iter().flat_map(|tree| &tree.repositories) {
                crew.add(|crew| repository.index(&relocation, &|| crew.is_halted()));
            }
            match &tree {
                Some(tree) if unapplied.is_empty() => self.begin_synced(copy, tree, stopped),
                tree => project.with_archive_until(stopped, |archive| {
                    // What it refers to is safe from expiry only while the archive is held.
                    let unapplied = find(archive)?;
                    self.begin_follow_up(archive, copy, tree.as_ref(), &unapplied, stopped)
                }),
            }
        })?;
        os::write_private(&copy.slot.file(SHAPE), copy.shape()?.to_line().as_bytes())?;
        self.has_begun = true;
        Ok(Prepared {
            variables,
            tools: Some(copy.slot.file(TOOLS)).filter(|tools| tools.is_dir()),
            is_renewed: !is_own && !request.turns.is_empty(),
            warnings: said.warnings,
            hazard,
        })
    }

    fn begin_synced(
        &self,
        copy: &WorkCopy,
        tree: &Tree,
        stopped: &dyn Fn() -> bool,
    ) -> io::Result<()> {
        self.note_beginning()?;
        self.watch(&listing::unsaved_places(tree, &copy.inner), stopped)?;
        let top = tree.repositories.iter().find(|repository| repository.at.is_empty());
        self.project.with_archive_until(stopped, |archive| {
            let listing = self.list(archive, copy, tree, stopped)?;
            archive.add_mark(&self.project.owner, listing, top.map_or("", |top| &top.refs.head))
        })
    }

    /// Without a `tree`, the copy is as the last turn left it.
    fn begin_follow_up(
        &self,
        archive: &Archive,
        copy: &WorkCopy,
        tree: Option<&Tree>,
        unapplied: &Unapplied,
        stopped: &dyn Fn() -> bool,
    ) -> io::Result<()> {
        let now = match (tree, &unapplied.last) {
            (Some(tree), _) => self.list(archive, copy, tree, stopped)?,
            (None, last) => {
                let last =
                    last.as_ref().ok_or_else(|| io::Error::other("it was applied just now"))?;
                self.hold_around(archive, &last.owner, stopped)?;
                self.walk(archive, Some(last.end), OnStop::Abort, stopped)?.listing
            }
        };
        let (objects, relocation) = (&mut archive.objects()?, &copy.relocation);
        let start =
            Restorer { objects, relocation, inner: &copy.inner, stopped }.run(unapplied, now)?;
        self.begin(archive, Some(start), stopped)
    }

    /// The snapshot of the job's directory.
    fn list(
        &self,
        archive: &Archive,
        copy: &WorkCopy,
        tree: &Tree,
        stopped: &dyn Fn() -> bool,
    ) -> io::Result<ObjectId> {
        let (objects, relocation) = (&mut archive.objects()?, &copy.relocation);
        let whole =
            Lister { tree, relocation, objects, stopped }.run(archive.latest(&relocation.from)?)?;
        archive.set_latest(&relocation.from, whole)?;
        if copy.inner.is_empty() {
            return Ok(whole);
        }
        archive.hold(&self.project.owner, copy.top(), whole)?;
        let listing = objects.nearest(whole, &copy.inner)?.as_ref().and_then(Entry::listing);
        listing.ok_or_else(|| {
            io::Error::other(format!("{} cannot be read", self.project.root.display()))
        })
    }
}

impl Preparer<'_> {
    fn sync(&mut self) -> io::Result<Tree> {
        let (slot, stopped) = (&self.copy.slot, self.request.stopped);
        siblings::clear(self.copy.top())?;
        for tool in entries(&slot.file(TOOLS)).map(|entry| entry.path()) {
            match tool.ends_with(cargo::OWN_FOLDER) {
                true => cargo::keep_only_compiled(&tool).map(drop)?,
                false => remove_all(&tool)?,
            }
        }
        let mut manifest = Manifest::read(&slot.file(MANIFEST));
        let (is_new, mut syncs, mut renews_rust) = (!self.copy.top().exists(), 0, false);
        let (tree, synced) = loop {
            let (mut tree, bytes) = self.scan(manifest.bytes)?;
            tree.records
                .iter()
                .flat_map(fs::read_to_string)
                .for_each(|it| self.relocation.learn(&it));
            let (relocation, now) = (&self.relocation, SystemTime::now());
            let sync = Sync { relocation, manifest: &manifest, now, renews_rust };
            let mut synced = sync.run(&mut tree, stopped)?;
            manifest = Manifest::new(bytes, std::mem::take(&mut synced.keys));
            for profile in tree
                .seeded
                .iter()
                .filter(|it| !synced.seeds_moved && tree.folders.contains_key(*it))
            {
                cargo::mark_seeded(&on_disk(&relocation.to, profile))?;
            }
            // An ignored file keeps its old time, so cargo would not build what includes it.
            let is_rust = tree.manifests.iter().any(|it| last_name(it) == b"Cargo.toml");
            let needs_renewal = synced.wrote_ignored && is_rust && !is_new && syncs == 0;
            (syncs, renews_rust) = (syncs + 1, needs_renewal);
            if !(needs_renewal || (synced.git_moved && syncs < MOST_SYNCS)) {
                break (tree, synced);
            }
        };
        tree.repositories.iter().try_for_each(|repository| repository.write(&self.relocation))?;
        commits::note_start(&tree.repositories, &slot.file(REFS))?;
        manifest.write(&slot.file(MANIFEST))?;
        self.tracker.git_failed.set(tree.git_failed);
        self.warn_of(&tree, synced);
        Ok(tree)
    }

    /// Returns the tree and its size. `present` is what the copy takes already.
    fn scan(&self, present: u64) -> io::Result<(Tree, u64)> {
        let (copy, relocation) = (self.copy, &self.relocation);
        let private = self.tracker.private.iter().filter_map(|it| relative(&relocation.from, it));
        let mut scan = Scan {
            relocation,
            inner: &copy.inner,
            scratch: &self.tracker.project.scratch,
            private: private.collect(),
            tools: copy.slot.file(TOOLS),
            with_seeds: true,
        };
        let room = || {
            let disk = os::disk_space(&copy.slot.dir);
            disk.map_or(u64::MAX, |(free, all)| free.saturating_sub(RESERVE.min(all / 10)))
        };
        loop {
            let (tree, mut bytes) = (scan.run(self.request.stopped)?, 0);
            tree.each(b"", &mut |_, item| bytes += item.bytes());
            let needed = bytes.saturating_sub(present);
            if needed > room() {
                copy.slot.dir.parent().map(|work| pool::sweep(work, 0));
            }
            if needed <= room() {
                return Ok((tree, bytes));
            } else if tree.seeded.is_empty() {
                let why = format!("its copy needs {} MB, which would fill the disk", needed >> 20);
                return Err(io::Error::new(io::ErrorKind::StorageFull, why));
            }
            scan.with_seeds = false;
        }
    }

    fn warn_of(&mut self, tree: &Tree, mut synced: Synced) {
        let original = |path: &[u8]| on_disk(&self.relocation.from, path);
        let matters =
            |path: &&Vec<u8>| !with_ancestors(path).any(|it| names::is_cache(&original(it)));
        let too_large = format!(
            "Ignored, and past the {} GiB that a copy takes unless {} lists them, so left out of it",
            allowance::MOST_BYTES >> 30,
            allowance::INCLUDE_FILE
        );
        self.said.warn(&too_large, tree.too_large.iter().filter(matters));
        synced.unreadable.extend(tree.unreadable.iter().cloned());
        for list in [&mut synced.unreadable, &mut synced.unfit, &mut synced.naming] {
            list.sort_unstable();
        }
        self.said
            .warn("Unreadable, so left out of the copy", synced.unreadable.iter().filter(matters));
        self.said.warn(
            "These would start the project's own Python, so the copy lacks them; use python -m",
            &synced.unfit,
        );
        if self.request.runs_commands {
            self.said.warn(
                "These hold the project's full path, so a test that uses them may reach the \
                 original and not the copy",
                &synced.naming,
            );
        }
        let build = synced.naming.iter().find(|path| last_name(path) == b"CMakeCache.txt");
        self.hazard = build.map(|build| {
            format!(
                "{} is not ignored and names the project. Have git ignore that build's files",
                original(build).display()
            )
        });
    }

    /// Returns the folders that were linked.
    fn link_siblings(&mut self, tree: Option<&Tree>) -> io::Result<Vec<PathBuf>> {
        let mut siblings = Siblings::new(&self.relocation);
        siblings.add_chosen(self.request.add_dirs);
        siblings.add_from_text(&self.copy.inner, &self.tracker.check);
        tree.inspect(|tree| siblings.add_from_tree(tree));
        let linked = siblings.link(&self.tracker.private)?;
        let missing = siblings.missing.iter().filter(|_| self.request.runs_commands);
        self.said.warn_of(
            "The project reaches these by relative paths, which do not lead there from its copy; a \
             folder beside the project is linked if add_dirs names it",
            crate::util::text::some_of(missing.map(|path| path.to_string_lossy())),
        );
        Ok(linked)
    }

    fn variables(&mut self, tree: Option<&Tree>) -> io::Result<Variables> {
        let Preparer { request, tracker, .. } = *self;
        let (dir, tools) = (&tracker.project.root, &self.copy.slot.file(TOOLS));
        let (relocation, variables) = (self.relocation.clone(), Variables::new());
        let mut setting = Setting { request, relocation, dir, tools, variables };
        setting.map_paths();
        setting.redirect_cargo()?;
        let mut exposed = None;
        for (prefix, overlay) in tree.iter().flat_map(|tree| &tree.environments) {
            let ask = |program: PathBuf| Python::ask(&program, dir, request.stopped);
            match python::interpreter_of(prefix).filter(|_| python::HAS_OVERLAYS).and_then(ask) {
                Some(python) => python.overlay(overlay, &self.relocation)?,
                None => {
                    exposed = exposed.or(Some(prefix.clone())).filter(|_| !python::HAS_OVERLAYS)
                }
            }
        }
        let is_python = match tree {
            Some(tree) => {
                tree.manifests.iter().any(|it| siblings::is_python_manifest(last_name(it)))
            }
            None => entries(tools).any(|tool| tool.file_name() != cargo::OWN_FOLDER),
        };
        let words = super::relocate::words(&tracker.check);
        let is_tool =
            |word: &&str| names::matches(word.as_bytes(), &["python*", "pip", "pip3", "pytest"]);
        if request.runs_commands && (is_python || words.iter().any(is_tool)) {
            exposed = setting.overlay_python()?.or(exposed);
        }
        self.hazard = self.hazard.take().or(exposed.map(|prefix| {
            format!(
                "the Python environment {} leads to the project itself. Make one inside the project",
                prefix.display()
            )
        }));
        Ok(setting.variables)
    }
}
