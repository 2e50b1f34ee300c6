//! Bringing a copy up to date: scan the project, then write what differs.

mod allowance;
mod file;
mod fill;
pub mod links;
pub mod manifest;
mod scan;
pub mod tree;
pub mod zone;

use super::git::commits;
use super::relocate::Relocation;
use super::toolchain::{cargo, siblings};
use super::{Findings, MANIFEST, REFS, TOOLS, WorkCopy, pool};
use crate::os;
use crate::util::disk::entries;
use crate::workspace::snapshot::names;
use crate::workspace::{Summary, Tracker, join, last_name, on_disk, relative, with_ancestors};
use fill::{Fill, Filled};
use manifest::Manifest;
use scan::Scan;
use std::mem::take;
use std::time::SystemTime;
use std::{fs, io};
use tree::Tree;
use zone::Zone;

/// For a repository that keeps changing while it is copied.
const MOST_PASSES: usize = 3;
/// A copy leaves this much of the disk free, or a tenth of a smaller disk.
const RESERVE: u64 = 1 << 30;

pub struct Sync<'a> {
    pub tracker: &'a Tracker,
    pub copy: &'a WorkCopy,
    /// It learns the other ways in which the project's path is spelt.
    pub relocation: &'a mut Relocation,
    pub stopped: &'a dyn Fn() -> bool,
}

impl Sync<'_> {
    /// Afterwards only the indexes of its repositories are still to do.
    pub fn run(&mut self) -> io::Result<(Tree, Findings)> {
        let slot = &self.copy.slot;
        self.clear_around()?;
        let mut manifest = Manifest::read(&slot.file(MANIFEST));
        let (is_new, mut passes, mut renews_rust) = (!self.copy.top().exists(), 0, false);
        let (tree, filled) = loop {
            let (tree, filled) = self.pass(&mut manifest, renews_rust)?;
            // An ignored file keeps its old time, so cargo would not build what includes it.
            let is_rust = tree.manifests.iter().any(|it| last_name(it) == b"Cargo.toml");
            renews_rust = filled.wrote_ignored && is_rust && !is_new && passes == 0;
            passes += 1;
            if !(renews_rust || (filled.git_moved && passes < MOST_PASSES)) {
                break (tree, filled);
            }
        };
        tree.repositories.iter().try_for_each(|repository| repository.write(self.relocation))?;
        commits::note_start(&tree.repositories, &slot.file(REFS))?;
        manifest.write(&slot.file(MANIFEST))?;
        self.tracker.git_failed.set(tree.git_failed);
        let findings = self.findings(&tree, filled);
        Ok((tree, findings))
    }

    /// Removes what the last job had beside the copy.
    fn clear_around(&self) -> io::Result<()> {
        let slot = &self.copy.slot;
        let tools = entries(&slot.file(TOOLS)).map(|entry| entry.path());
        let own = slot.file(TOOLS).join(cargo::OWN_FOLDER);
        siblings::beside(self.copy.top()).chain(tools).try_for_each(|path| match path == own {
            true => cargo::keep_only_compiled(&path).map(drop),
            false => slot.throw_away(&path),
        })
    }

    fn pass(&mut self, manifest: &mut Manifest, renews_rust: bool) -> io::Result<(Tree, Filled)> {
        let (mut tree, bytes) = self.scan(manifest.bytes)?;
        for record in tree.records.iter().flat_map(fs::read_to_string) {
            self.relocation.learn(&record);
        }
        let (relocation, slot, now) = (&*self.relocation, &self.copy.slot, SystemTime::now());
        let fill = Fill { relocation, slot, manifest, now, renews_rust };
        let mut filled = fill.run(&mut tree, self.stopped)?;
        let Tree { folders, repositories, .. } = &mut tree;
        repositories.retain(|repository| folders.contains_key(&join(&repository.at, b".git")));
        *manifest = Manifest::new(bytes, take(&mut filled.keys));
        for profile in &tree.seeded {
            if !filled.seeds_moved && tree.folders.contains_key(profile) {
                cargo::mark_seeded(&on_disk(&relocation.to, profile))?;
            }
        }
        Ok((tree, filled))
    }

    /// Returns the tree and its size. `present` is what the copy takes already.
    fn scan(&self, present: u64) -> io::Result<(Tree, u64)> {
        let (copy, relocation) = (self.copy, &*self.relocation);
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
            let (tree, mut bytes) = (scan.run(self.stopped)?, 0);
            tree.each(b"", &mut |_, item| bytes += item.bytes());
            let needed = bytes.saturating_sub(present);
            if let Some(work) = copy.slot.dir.parent().filter(|_| needed > room()) {
                pool::sweep(work, 0);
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

    fn findings(&self, tree: &Tree, mut filled: Filled) -> Findings {
        let original = |path: &[u8]| on_disk(&self.relocation.from, path);
        let matters =
            |path: &&Vec<u8>| !with_ancestors(path).any(|it| names::is_cache(&original(it)));
        let too_large = format!(
            "Ignored, and past the {} GiB that a copy takes unless {} lists them, so left out of it",
            allowance::MOST_BYTES >> 30,
            allowance::INCLUDE_FILE
        );
        filled.unreadable.extend(tree.unreadable.iter().cloned());
        let (mut of_files, mut of_commands) = (Summary::default(), Summary::default());
        of_files.warn(&too_large, tree.too_large.iter().filter(matters));
        of_files
            .warn("Unreadable, so left out of the copy", filled.unreadable.iter().filter(matters));
        of_commands.warn(
            "These would start the project's own Python, so the copy lacks them; use python -m",
            &filled.unfit,
        );
        of_commands.warn(
            "These hold the project's full path, so a test that uses them may reach the original \
             and not the copy",
            &filled.naming,
        );
        let build = filled.naming.iter().find(|path| last_name(path) == b"CMakeCache.txt");
        let hazard = |build: &Vec<u8>| {
            let build = original(build);
            format!(
                "{} names the project and is not ignored. Have git ignore that build's files",
                build.display()
            )
        };
        Findings {
            of_files: of_files.warnings,
            of_commands: of_commands.warnings,
            hazard: build.map(hazard),
            has_python: tree
                .folders
                .values()
                .flat_map(|folder| &folder.items)
                .any(|item| item.zone == Zone::Source && item.name.ends_with(b".py")),
            is_python: tree.manifests.iter().any(|it| siblings::is_python_manifest(last_name(it))),
        }
    }
}
