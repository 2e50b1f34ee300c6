//! Marking the start and the end of each of a job's turns with a snapshot.

use super::archive::Archive;
use super::node::ObjectId;
use super::snapshot::{InCopy, Scope, Spares, Walk};
use super::{Project, Relative, git, relative};
use crate::os;
use crate::util::both;
use std::cell::Cell;
use std::collections::BTreeSet;
use std::io;
use std::path::PathBuf;
use std::time::SystemTime;

/// An empty file whose time is the first snapshot's, by the clock that file systems use.
const BEGAN: &str = "began";

/// A job's marks alternate between these.
#[derive(Clone, Copy, PartialEq)]
pub enum Edge {
    TurnBegins,
    TurnEnds,
}

pub struct Tracker {
    pub(super) project: Project,
    /// Where the job works: the project, or a copy of it.
    pub dir: PathBuf,
    /// Paths that are never opened.
    pub(super) private: Vec<PathBuf>,
    pub(super) spares: Spares,
    pub(super) git_failed: Cell<bool>,
    /// The files that the agent's own tools wrote, in the project and outside it.
    pub(super) named: BTreeSet<Relative>,
    pub(super) outside: BTreeSet<PathBuf>,
}

impl Tracker {
    pub fn new(project: Project, dir: PathBuf, private: Vec<PathBuf>) -> Tracker {
        Tracker {
            project,
            dir,
            private,
            spares: Spares::default(),
            git_failed: Cell::default(),
            named: BTreeSet::new(),
            outside: BTreeSet::new(),
        }
    }

    pub(super) fn in_place(&self) -> bool {
        self.dir == self.project.root
    }

    pub(super) fn began(&self) -> Option<SystemTime> {
        self.project.scratch.join(BEGAN).metadata().and_then(|file| file.modified()).ok()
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
            project.finish_journal(archive)?;
            self.mark_if_due(archive, Edge::TurnBegins, stopped).map(drop)
        })
    }

    pub fn end_turn(&mut self) -> io::Result<()> {
        self.project
            .clone()
            .with_archive(|archive| self.mark_if_due(archive, Edge::TurnEnds, &|| false).map(drop))
    }

    /// Returns whether that edge was the job's next, and so was marked.
    pub(super) fn mark_if_due(
        &mut self,
        archive: &Archive,
        edge: Edge,
        stopped: &dyn Fn() -> bool,
    ) -> io::Result<bool> {
        let marks = archive.marks(&self.project.owner)?;
        let next = if marks.len() % 2 == 0 { Edge::TurnBegins } else { Edge::TurnEnds };
        let due = edge == next;
        if due {
            self.mark(archive, marks.last().map(|mark| mark.listing), stopped)?;
        }
        Ok(due)
    }

    /// A snapshot that keeps the scope of the one that it `continues`, if any.
    pub(super) fn mark(
        &mut self,
        archive: &Archive,
        continues: Option<ObjectId>,
        stopped: &dyn Fn() -> bool,
    ) -> io::Result<()> {
        let (dir, scratch) = (&self.dir, &self.project.scratch);
        let in_copy = (!self.in_place()).then_some(InCopy { dir, project: &self.project.root });
        let (scope, previous) = match continues {
            Some(_) => (Scope::Continued(&self.named), continues),
            None => {
                os::write_private(&scratch.join(BEGAN), b"")?;
                (Scope::Fresh(&mut self.spares), archive.latest(dir)?)
            }
        };
        let walk = Walk {
            objects: &mut archive.objects()?,
            scope,
            scratch,
            private: &self.private,
            git_failed: &self.git_failed,
            in_copy,
            stopped,
        };
        let (listing, head) = both(|| walk.run(dir, previous), || git::head(dir))?;
        let listing = listing?;
        if in_copy.is_none() {
            archive.set_latest(dir, listing)?;
        }
        archive.add_mark(&self.project.owner, listing, &head)
    }
}
