//! Taking a job's snapshots: one before its first turn, and one after each turn and each check.

use super::archive::{Archive, Note};
use super::changes;
use super::copy::WorkCopy;
use super::git::refs::Refs;
use super::node::{self, ObjectId};
use super::snapshot::{InCopy, OnStop, Scope, Snapshot, Walk};
use super::track::watch::Scan;
use super::{Project, Relative, Witness, on_disk, relative};
use crate::os;
use crate::util::{both, clock, lock};
use std::cell::Cell;
use std::collections::BTreeSet;
use std::io;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

/// An empty file whose time is the first snapshot's, by the clock that file systems use.
const BEGAN: &str = "began";

pub struct Tracker {
    pub project: Project,
    /// Where the job works: the project, or a copy of it.
    pub dir: PathBuf,
    pub copy: Option<Rc<WorkCopy>>,
    /// Whether its commands can write outside its directories.
    pub leaves_sandbox: bool,
    /// What it may write besides the project's files.
    pub further: Vec<PathBuf>,
    /// The command that checks its work.
    pub check: String,
    /// Whether it follows a job whose check failed, and so is a fix round from its start.
    pub is_fixing: bool,
    /// It is told of agy's steps while they happen.
    pub witness: Arc<Mutex<Witness>>,
    /// Whether this process took the job's first snapshot.
    pub(super) has_begun: bool,
    /// While the check runs: the files that the witness follows and the last snapshot saved.
    under_check: Option<Vec<PathBuf>>,
    /// Paths that are never opened.
    pub(super) private: Vec<PathBuf>,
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
            copy: None,
            leaves_sandbox: false,
            further: Vec::new(),
            check: String::new(),
            is_fixing: false,
            witness: Arc::default(),
            has_begun: false,
            under_check: None,
            private,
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

    pub(super) fn watch_file(&self) -> PathBuf {
        self.project.scratch.join("watched")
    }

    /// Notes a resolved path that the agent wrote with its own tools.
    pub fn attribute(&mut self, file: PathBuf) {
        match relative(&self.dir, &file) {
            Some(path) => self.named.insert(path),
            None => self.outside.insert(file),
        };
    }

    /// Takes a snapshot, unless the first was just taken for the job's copy.
    pub fn begin_turn(&mut self, stopped: &dyn Fn() -> bool) -> io::Result<()> {
        if self.end_check() {
            let mark = |archive: &Archive| self.add_mark(archive, stopped).map(drop);
            return self.project.with_archive_until(stopped, mark);
        } else if self.has_begun {
            return Ok(());
        }
        self.project.with_archive_until(stopped, |archive| {
            self.project.finish_journal(archive)?;
            self.begin(archive, None, stopped)
        })?;
        self.has_begun = true;
        Ok(())
    }

    /// The first snapshot, and all else that is compared in the end. That of a copy continues the
    /// `seed` from which it was filled.
    pub(super) fn begin(
        &self,
        archive: &Archive,
        seed: Option<ObjectId>,
        stopped: &dyn Fn() -> bool,
    ) -> io::Result<()> {
        let Project { owner, scratch, .. } = &self.project;
        self.note_beginning()?;
        let (dir, in_place) = (&self.dir, self.in_place());
        let repository = || match Refs::read(dir) {
            refs if in_place => refs.with_staged(dir, scratch),
            // A copy's refs are not the user's.
            Refs { head, .. } => Refs { head, lines: Vec::new() },
        };
        let (snapshot, Refs { head, lines: refs }) =
            both(|| self.walk(archive, seed, OnStop::Abort, stopped), repository)?;
        let snapshot = snapshot?;
        self.watch(&snapshot, stopped)?;
        archive.set_note(owner, Note::Refs, &refs)?;
        archive.add_mark(owner, snapshot.listing, &head)?;
        if let Some(began) = self.began().filter(|_| in_place) {
            self.note_identities(&snapshot.identities)?;
            let newest = snapshot.newest.iter().map(|(_, path)| on_disk(dir, path));
            lock(&self.witness).begin(clock::since_epoch(began), newest);
        }
        Ok(())
    }

    pub(super) fn note_beginning(&self) -> io::Result<()> {
        os::write_private(&self.project.scratch.join(BEGAN), b"")
    }

    /// Notes how the files are that the first `snapshot` leaves out.
    pub(super) fn watch(&self, snapshot: &Snapshot, stopped: &dyn Fn() -> bool) -> io::Result<()> {
        let scan = Scan { root: &self.dir, private: &self.private, stopped };
        scan.begin(snapshot, &self.further, &self.watch_file())
    }

    /// False for a copy that was removed or damaged.
    pub(super) fn is_whole(&self) -> io::Result<bool> {
        self.copy.as_ref().map_or(Ok(true), |copy| copy.is_whole())
    }

    /// Whether the files in the job's directory are its own. A copy may have gone to another job.
    pub(super) fn is_readable(&self) -> io::Result<bool> {
        self.copy.as_ref().map_or(Ok(true), |copy| copy.is_readable())
    }

    /// Takes a snapshot before the job's check runs. Returns false if its copy is damaged.
    pub fn end_turn(&mut self, stopped: &dyn Fn() -> bool) -> io::Result<bool> {
        if !self.is_whole()? {
            return Ok(false);
        }
        let saved = self.project.with_archive_until(stopped, |archive| {
            self.add_mark(archive, stopped)?;
            let last = archive.marks(&self.project.owner)?.pop().ok_or_else(node::damaged)?;
            let (objects, mut saved) = (&mut archive.objects()?, Vec::new());
            for file in lock(&self.witness).look_at_all() {
                let path = relative(&self.dir, &file).unwrap_or_default();
                let entry = objects.nearest(last.listing, &path)?;
                saved.extend(entry.and_then(|entry| entry.node.content()).map(|_| file));
            }
            Ok(saved)
        })?;
        self.under_check = Some(saved);
        Ok(true)
    }

    /// The snapshots around a check tell what it changed, so a file that it only touched or wrote
    /// again as it was stays agy's. Returns whether one was running.
    pub(super) fn end_check(&mut self) -> bool {
        let files = self.under_check.take();
        files.map(|files| lock(&self.witness).expect_as_they_are(&files)).is_some()
    }

    /// Returns the repository's refs at that moment.
    pub(super) fn add_mark(
        &self,
        archive: &Archive,
        stopped: &dyn Fn() -> bool,
    ) -> io::Result<Refs> {
        let (dir, owner) = (&self.dir, &self.project.owner);
        let previous = archive.marks(owner)?.pop().map(|mark| mark.listing);
        let walk = || match previous {
            Some(previous) if !self.is_readable()? => Ok(previous),
            _ => self.walk(archive, previous, OnStop::Hurry, stopped).map(|now| now.listing),
        };
        let (listing, refs) = both(walk, || Refs::read(dir))?;
        let mut listing = listing?;
        // What a damaged copy lacks was not deleted by the job.
        if let Some(previous) = previous
            && !self.is_whole()?
        {
            let objects = &mut archive.objects()?;
            let mut written = changes::between(objects, previous, listing)?;
            written.retain(|_, change| change.new.is_some());
            listing = changes::make_in(objects, &[], Some(previous), &written)?;
        }
        archive.add_mark(owner, listing, &refs.head).map(|()| refs)
    }

    /// A snapshot that keeps the scope of the one that it `continues`, if any.
    pub(super) fn walk(
        &self,
        archive: &Archive,
        continues: Option<ObjectId>,
        on_stop: OnStop,
        stopped: &dyn Fn() -> bool,
    ) -> io::Result<Snapshot> {
        let dir = &self.dir;
        let walk = Walk {
            objects: &mut archive.objects()?,
            scope: if continues.is_some() { Scope::Continued } else { Scope::Fresh },
            scratch: &self.project.scratch,
            private: &self.private,
            git_failed: &self.git_failed,
            in_copy: self.copy.as_deref().map(|copy| InCopy { copy, dir: copy.inner() }),
            stopped,
            on_stop,
        };
        let snapshot = walk.run(dir, continues.or(archive.latest(dir)?))?;
        if self.in_place() {
            archive.set_latest(dir, snapshot.listing)?;
        }
        Ok(snapshot)
    }
}
