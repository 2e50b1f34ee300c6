//! A private copy of a project, in which a job's tests run as they would in the project itself.
//!
//! Invariant: a copy that is used again holds what a new one would, but for what cargo has
//! compiled. It is synced from the project's files, and the archive is not held meanwhile.

mod git;
mod leftovers;
mod listing;
pub mod pool;
mod prepare;
mod relocate;
mod source;
mod start;
mod sync;
mod toolchain;
mod turns;

pub use prepare::{Prepared, Request};
pub use source::Source;
pub use toolchain::{commands::Commands, variables::Variables};

use super::node::Stamp;
use super::{Relative, join, on_disk, relative};
use crate::os;
use crate::util::disk::entries;
use crate::util::json::{Json, json_struct};
use pool::Slot;
use relocate::Relocation;
use std::cell::OnceCell;
use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use sync::manifest::{self, Manifest};

/// The slot's own files.
const MANIFEST: &str = "manifest";
const SHAPE: &str = "shape";
const FINDINGS: &str = "findings";
const REFS: &str = "refs";
const TOOLS: &str = "tools";

pub struct WorkCopy {
    pub slot: Slot,
    /// From the top of the project to that of the copy.
    relocation: Relocation,
    /// The job's directory below that.
    inner: Relative,
    /// The folder of the job that has it.
    job: PathBuf,
    manifest: OnceCell<Manifest>,
}

json_struct! {
    /// What no job's work changes about a copy.
    struct Shape {
        identity: String,
        has_repository: bool,
        /// Counted up to two, since a job may well delete a project's only file.
        entries: u64,
        /// Those without a dot, counted up to three.
        visible: u64,
    }
}

json_struct! {
    /// What a sync has learnt, which holds for the turns that go on in the same copy too.
    struct Findings {
        /// Warnings for any job, and for one that can run commands.
        of_files: Vec<String>,
        of_commands: Vec<String>,
        /// Why a check would test the original, if it would.
        hazard: Option<String>,
        /// Whether it has a Python manifest, and any Python source.
        is_python: bool,
        has_python: bool,
    }
}

impl WorkCopy {
    /// The copy in the folder `work` whose directory `dir` stands for the `project`.
    pub fn at(work: &Path, dir: &Path, project: &Path, job: &Path) -> Option<WorkCopy> {
        let mut names = os::relative_to(dir, work)?.iter();
        let slot = Slot { dir: work.join(names.next()?) };
        let top = slot.dir.join(names.next()?);
        Some(WorkCopy {
            relocation: Relocation::new(project.ancestors().nth(names.count())?, &top),
            inner: relative(&top, dir)?,
            slot,
            job: job.into(),
            manifest: OnceCell::new(),
        })
    }

    pub fn top(&self) -> &Path {
        &self.relocation.to
    }

    /// Whether the job has not given it back yet.
    pub fn is_held(&self) -> io::Result<bool> {
        self.slot.is_held_by(&self.job)
    }

    /// Whether what is in it may be taken for the job's work.
    pub fn is_readable(&self) -> io::Result<bool> {
        let dir = on_disk(self.top(), &self.inner);
        let is_there = dir.is_dir() && os::resolve(&dir)? == dir;
        Ok(is_there && (self.is_held()? || self.slot.is_unclaimed()))
    }

    /// Whether a file that is missing from it was deleted by the job.
    pub fn is_whole(&self) -> io::Result<bool> {
        let is_readable = self.is_readable()?;
        if !is_readable || self.slot.is_single_use() {
            return Ok(is_readable);
        }
        let then = Shape::from_slice(&fs::read(self.slot.file(SHAPE)).unwrap_or_default());
        let now = self.shape()?;
        Ok(then.is_some_and(|then| {
            then.identity == now.identity
                && (now.has_repository || !then.has_repository)
                && (now.entries > 0 || then.entries < 2)
                && (now.visible > 0 || then.visible < 3)
        }))
    }

    fn note_shape(&self) -> io::Result<()> {
        let shape = self.shape()?.to_line();
        os::replace(&self.slot.file(SHAPE), |file| file.write_all(shape.as_bytes()))
    }

    fn shape(&self) -> io::Result<Shape> {
        let top = self.top();
        let names = || entries(top).map(|entry| entry.file_name().into_encoded_bytes());
        Ok(Shape {
            identity: os::folder_identity(top)?,
            has_repository: git::is_repository(top),
            entries: names().filter(|name| name != b".git").take(2).count() as u64,
            visible: names().filter(|name| !name.starts_with(b".")).take(3).count() as u64,
        })
    }

    /// Whether a file is as the sync left it, when the project's had the stamp `source`. `path` is
    /// below the copy's folder `dir`.
    pub(super) fn is_as_synced(
        &self,
        [dir, path]: [&[u8]; 2],
        file: &Metadata,
        stamp: Stamp,
        source: u64,
    ) -> bool {
        let manifest = self.manifest.get_or_init(|| Manifest::read(&self.slot.file(MANIFEST)));
        manifest.has(manifest::key(&join(dir, path), file, stamp, source))
    }

    /// A link that names a place in the copy is recorded as naming the project's, which outlives it.
    pub(super) fn original_of(&self, path: &Path) -> Option<PathBuf> {
        Some(self.relocation.from.join(os::relative_to(path, self.top())?).components().collect())
    }

    pub(super) fn inner(&self) -> &[u8] {
        &self.inner
    }

    /// Ends the job's hold on it. One that is not to be used again goes at the next sweep.
    pub fn release(&self, is_reusable: bool) -> io::Result<()> {
        match self.is_held()? {
            true if is_reusable && !self.slot.is_single_use() => self.slot.give_back(),
            false if !self.slot.is_unclaimed() => Ok(()),
            _ => self.slot.give_up().map(drop),
        }
    }
}
