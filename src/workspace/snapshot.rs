//! Walking a folder into the archive.

pub mod budget;
pub mod names;

use super::archive::{Objects, PIECE};
use super::copy::WorkCopy;
use super::ignored::Ignored;
use super::node::{self, Entry, Node, ObjectId, Stamp};
use super::{Relative, check_stop, join, last_name, relative, with_ancestors};
use crate::os;
use crate::util::clock;
use crate::util::error::{At, if_present};
use budget::Budget;
use std::cell::{Cell, LazyCell};
use std::collections::BTreeSet;
use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

pub const MAX_FILE: u64 = 16 << 20;
/// The limit for a file that would otherwise be lost: one made in a copy, or grown from a saved
/// one.
const MAX_NEEDED_FILE: u64 = 256 << 20;
/// What a closing snapshot still saves once it is told to stop. Each file counts as 4 KiB at least.
const LAST_ROOM: u64 = 1 << 20;
const NEWEST: usize = 200;

/// What decides which paths are saved.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    /// The ignore rules as they are now.
    Fresh,
    /// What the previous snapshot saved stays in and what it did not stays out, whatever the rules
    /// now say.
    Continued,
}

/// What a walk does when it is told to stop.
#[derive(Clone, Copy, PartialEq)]
pub enum OnStop {
    /// It fails as `Interrupted`. Nothing has been changed yet that it must record.
    Abort,
    /// It notes the remaining changes by size and time, which is all that undo needs of them. In a
    /// copy it fails if there are any, since apply needs their content.
    Hurry,
}

/// A copy, and the folder in it that is walked.
#[derive(Clone, Copy)]
pub struct InCopy<'a> {
    pub copy: &'a WorkCopy,
    pub dir: &'a [u8],
}

pub struct Walk<'a, 'db> {
    pub objects: &'a mut Objects<'db>,
    pub scope: Scope,
    pub scratch: &'a Path,
    /// Paths that are never opened.
    pub private: &'a [PathBuf],
    pub in_copy: Option<InCopy<'a>>,
    /// Set if there were ignore rules, and no git to apply them.
    pub git_failed: &'a Cell<bool>,
    pub stopped: &'a dyn Fn() -> bool,
    pub on_stop: OnStop,
}

#[derive(Default)]
pub struct Snapshot {
    pub listing: ObjectId,
    /// The outermost paths that the ignore rules kept out.
    pub ignored: Vec<Relative>,
    pub links: Vec<Relative>,
    /// Those of the saved files.
    pub identities: Vec<u64>,
    /// The files that were modified last, each with its time.
    pub newest: BTreeSet<(Duration, Relative)>,
}

impl Snapshot {
    fn note(&mut self, at: &[u8], file: &Metadata) {
        let (modified, is_full) = (clock::modified(file), self.newest.len() == NEWEST);
        if file.is_symlink() {
            self.links.push(at.into());
        } else if !is_full || self.newest.first().is_some_and(|(oldest, _)| *oldest < modified) {
            self.newest.insert((modified, at.into()));
            is_full.then(|| self.newest.pop_first());
        }
    }
}

struct Walker<'w, 'a, 'db> {
    walk: &'w mut Walk<'a, 'db>,
    private: &'w [Relative],
    budget: Budget,
    found: Snapshot,
    /// The entries seen so far.
    count: u64,
    last_room: u64,
}

/// The repository that a folder belongs to. Git is asked only if a path needs its answer.
struct Repository<'a> {
    depth: usize,
    ignored: &'a dyn std::ops::Deref<Target = Ignored>,
}

impl Walk<'_, '_> {
    /// Files whose stamps match those in `previous` are not read.
    pub fn run(mut self, root: &Path, previous: Option<ObjectId>) -> io::Result<Snapshot> {
        let private: Vec<_> = self.private.iter().filter_map(|path| relative(root, path)).collect();
        let mut budget = Budget::new();
        loop {
            let names = if_present(read_names(root)).at(root)?.unwrap_or_default();
            let mut walker = Walker {
                walk: &mut self,
                private: &private,
                budget,
                found: Snapshot::default(),
                count: 0,
                last_room: LAST_ROOM,
            };
            let listing = walker.dir(root, &[], names, previous, None)?;
            // A git that was stopped has not said what is ignored.
            walker.check_stop()?;
            match walker.budget.revised() {
                Some(revised) => budget = revised,
                None => return Ok(Snapshot { listing, ..walker.found }),
            }
        }
    }
}

/// A folder's entries in order, each with its metadata if that could be read.
pub type Names = Vec<(Vec<u8>, Option<Metadata>)>;

pub fn named<'a>(names: &'a Names, name: &[u8]) -> Option<&'a Option<Metadata>> {
    names.binary_search_by(|(other, _)| other[..].cmp(name)).ok().map(|at| &names[at].1)
}

pub fn read_names(dir: &Path) -> io::Result<Names> {
    let mut names = Vec::new();
    for entry in fs::read_dir(dir)? {
        let entry = entry?;
        if let Some(file) = if_present(entry.metadata()).transpose() {
            names.push((entry.file_name().into_encoded_bytes(), file.ok()));
        }
    }
    names.sort_unstable_by(|(a, _), (b, _)| a.cmp(b));
    Ok(names)
}

impl Walker<'_, '_, '_> {
    fn check_stop(&self) -> io::Result<()> {
        if self.walk.on_stop == OnStop::Abort { check_stop(self.walk.stopped) } else { Ok(()) }
    }

    fn dir(
        &mut self,
        dir: &Path,
        at: &[u8],
        names: Names,
        previous: Option<ObjectId>,
        outer: Option<&Repository>,
    ) -> io::Result<ObjectId> {
        let Walk { scratch, git_failed, stopped, on_stop, .. } = *self.walk;
        let has = |wanted: &[u8]| named(&names, wanted).is_some();
        let has_repository = has(b".git");
        let has_rules = has_repository || has(b".gitignore");
        let ignored = LazyCell::new(|| {
            let ignored = Ignored::ask(dir, scratch, &|| on_stop == OnStop::Abort && stopped());
            git_failed.set(git_failed.get() || (has_rules && !ignored.git_answered()));
            ignored
        });
        let own =
            Repository { depth: if at.is_empty() { 0 } else { at.len() + 1 }, ignored: &ignored };
        let repository = outer.filter(|_| !has_repository).unwrap_or(&own);
        let before = self.walk.objects.listing(previous)?;
        let mut entries = Vec::with_capacity(names.len());
        for (name, file) in names {
            let at = join(at, &name);
            let (node, detail) = match file {
                _ if names::is_never_a_change(&name) || self.private.contains(&at) => {
                    (Node::Ignored { stamp: 0 }, 0)
                }
                Some(file) => self.entry(dir, at, &file, node::find(&before, &name), repository)?,
                None => (Node::Unsaved { stamp: 0 }, 0),
            };
            entries.push(Entry { name, node, detail });
        }
        self.walk.objects.put_listing(&entries, previous.filter(|_| entries == before))
    }

    /// The node and the detail of a listing's entry.
    fn entry(
        &mut self,
        dir: &Path,
        at: Relative,
        file: &Metadata,
        was: Option<&Entry>,
        repository: &Repository,
    ) -> io::Result<(Node, u64)> {
        let path = || dir.join(os::path_from_bytes(last_name(&at)));
        let continued = was.filter(|_| self.walk.scope == Scope::Continued).map(|was| was.node);
        if is_special(file) && continued.is_none_or(|node| node::is_ignored(Some(node))) {
            return Ok((Node::Ignored { stamp: 0 }, 0));
        }
        if self.is_ignored(&at, continued, repository) {
            self.found.ignored.push(at);
            return Ok((Node::Ignored { stamp: node::outward_stamp(file) }, 0));
        }
        if is_special(file) || matches!(continued, Some(Node::Unsaved { .. })) {
            return Ok((unsaved(file), 0));
        }
        self.count += 1;
        if self.count.is_multiple_of(16) {
            self.check_stop()?;
        }
        if !file.is_dir() {
            self.found.note(&at, file);
            return self.file(&at, &path, file, was, continued.is_some());
        }
        let Some(names) = list(&path(), file) else { return Ok((unsaved(file), 0)) };
        let listing =
            self.dir(&path(), &at, names, was.and_then(Entry::listing), Some(repository))?;
        Ok((Node::Dir { mode: os::mode(file) }, listing))
    }

    /// A file or link. One that is `continued` was saved before, and so is within the budget.
    fn file(
        &mut self,
        at: &[u8],
        path: &dyn Fn() -> PathBuf,
        file: &Metadata,
        was: Option<&Entry>,
        continued: bool,
    ) -> io::Result<(Node, u64)> {
        let Walk { in_copy, stopped, .. } = *self.walk;
        let stamp = Stamp::of(path, file);
        // A copy's first snapshot has the stamps of the project's files.
        let is_synced = |source| {
            in_copy.is_some_and(|it| it.copy.is_as_synced([it.dir, at], file, stamp, source))
        };
        let same = was.filter(|was| was.detail == stamp.value || is_synced(was.detail));
        let stored = same.and_then(|was| was.node.content());
        let largest = if in_copy.is_some() || continued { MAX_NEEDED_FILE } else { MAX_FILE };
        let fits = file.len() <= largest
            && (continued || self.budget.admits(file.len(), stored.is_some()));
        let node = match stored {
            _ if !fits => unsaved(file),
            Some(content) => saved(file, content),
            None if file.is_symlink() => self.link(&path(), file)?,
            None if self.has_time_for(file) || self.is_in_doubt(file, was)? => {
                store(self.walk.objects, &path(), file, &|| file.len() > MAX_FILE && stopped())?
            }
            None => unsaved(file),
        };
        if node.content().is_none() {
            let is_cut_short = in_copy.is_some() && fits;
            return check_stop(&|| is_cut_short && stopped()).map(|()| (node, 0));
        }
        self.found.identities.push(stamp.identity);
        Ok((node, same.filter(|_| stored.is_some()).map_or(stamp.trusted(), |was| was.detail)))
    }

    fn has_time_for(&mut self, file: &Metadata) -> bool {
        if self.walk.on_stop == OnStop::Abort || !(self.walk.stopped)() {
            return true;
        }
        let left = self.last_room.checked_sub(file.len().max(4096));
        left.inspect(|&left| self.last_room = left).is_some()
    }

    /// Whether only reading it can tell that it changed: it has its old size, and had no stamp.
    fn is_in_doubt(&self, file: &Metadata, was: Option<&Entry>) -> io::Result<bool> {
        let content = was.filter(|was| was.detail == 0).and_then(|was| was.node.content());
        Ok(content.map(|id| self.walk.objects.length(id)).transpose()? == Some(file.len()))
    }

    fn link(&mut self, path: &Path, file: &Metadata) -> io::Result<Node> {
        let Ok(target) = fs::read_link(path) else { return Ok(unsaved(file)) };
        let target =
            self.walk.in_copy.and_then(|it| it.copy.original_of(&target)).unwrap_or(target);
        Ok(saved(file, self.walk.objects.put(target.as_os_str().as_encoded_bytes())?))
    }

    fn is_ignored(&self, at: &[u8], continued: Option<Node>, repository: &Repository) -> bool {
        let inside = &at[repository.depth..];
        match self.walk.scope {
            Scope::Fresh => repository.ignored.contains(inside),
            Scope::Continued if continued.is_some() => node::is_ignored(continued),
            Scope::Continued => {
                with_ancestors(inside).any(|path| repository.ignored.contains(path))
            }
        }
    }
}

/// A pipe, socket or device.
pub fn is_special(file: &Metadata) -> bool {
    !(file.is_file() || file.is_dir() || file.is_symlink())
}

/// A folder's entries. None if it cannot be read, or if that would download it.
pub fn list(path: &Path, dir: &Metadata) -> Option<Names> {
    if os::is_placeholder(dir) { None } else { read_names(path).ok() }
}

/// The node for a file or link whose bytes are this object.
pub fn saved(file: &Metadata, content: ObjectId) -> Node {
    if file.is_symlink() {
        Node::Link { target: content }
    } else {
        Node::File { content, mode: os::mode(file) }
    }
}

pub fn unsaved(file: &Metadata) -> Node {
    Node::Unsaved { stamp: node::outward_stamp(file) }
}

/// Puts what is at a path into the archive, and returns its node. That is `Unsaved` if it is too
/// large or unreadable, or if we are stopped in the middle of a large file.
pub fn store(
    objects: &mut Objects,
    path: &Path,
    file: &Metadata,
    stopped: &dyn Fn() -> bool,
) -> io::Result<Node> {
    if file.is_dir() {
        return Ok(Node::Dir { mode: os::mode(file) });
    }
    let content = match read(path, file, PIECE) {
        Some(bytes) => Some(objects.put(&bytes)?),
        None => match open(path, file, MAX_NEEDED_FILE).filter(|_| file.len() > PIECE) {
            Some(mut source) => objects.put_stream(&mut source, file.len(), stopped)?,
            None => None,
        },
    };
    Ok(content.map_or_else(|| unsaved(file), |content| saved(file, content)))
}

/// At most `length` bytes of a file, or a link's target.
pub fn start_of(path: &Path, file: &Metadata, length: usize) -> Option<Vec<u8>> {
    if file.is_symlink() {
        return read(path, file, MAX_FILE);
    }
    let mut start = Vec::new();
    open(path, file, u64::MAX)?.take(length as u64).read_to_end(&mut start).ok()?;
    Some(start)
}

/// A file's bytes or a link's target. None for anything else, and for more than `limit` bytes.
pub fn read(path: &Path, file: &Metadata, limit: u64) -> Option<Vec<u8>> {
    if file.is_symlink() {
        return Some(fs::read_link(path).ok()?.into_os_string().into_encoded_bytes());
    }
    let mut source = open(path, file, limit)?.take(limit + 1);
    let mut bytes = Vec::with_capacity(file.len() as usize + 1);
    (source.read_to_end(&mut bytes).ok()? as u64 <= limit).then_some(bytes)
}

/// A cloud placeholder is never opened, since that would download it.
pub fn open(path: &Path, file: &Metadata, limit: u64) -> Option<File> {
    let readable = file.is_file() && file.len() <= limit && !os::is_placeholder(file);
    readable.then(|| File::open(path).ok())?
}
