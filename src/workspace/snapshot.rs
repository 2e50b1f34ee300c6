//! Walking a folder into the archive.

use super::archive::Objects;
use super::ignored::{DEPENDENCIES, Ignored};
use super::node::{self, Entry, Node, ObjectId};
use super::{Relative, ancestors, is_under, join, last_name, relative};
use crate::os;
use crate::util::clock;
use crate::util::error::{At, if_present};
use std::cell::{Cell, LazyCell};
use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

pub const MAX_FILE: u64 = 16 << 20;
/// The limit for a file that would otherwise be lost: one made in a copy, or grown from a saved
/// one.
const MAX_NEEDED_FILE: u64 = 256 << 20;
const MAX_BYTES: u64 = 2 << 30;
const MAX_FILES: u64 = 500_000;
/// A file this fresh can change again without its times changing.
const TOO_FRESH: Duration = Duration::from_secs(2);
const SPARE_FILE: u64 = 64 << 10;
const SPARE_ROOM: u64 = 512 << 10;

/// Small ignored files such as `.env`, held in memory in case the job edits one. Unless it does,
/// they are never stored.
#[derive(Default)]
pub struct Spares {
    pub files: BTreeMap<Relative, Spare>,
    used: u64,
}

pub struct Spare {
    pub bytes: Vec<u8>,
    pub mode: u32,
}

/// What decides which paths are saved.
pub enum Scope<'a> {
    /// The ignore rules as they are now.
    Fresh(&'a mut Spares),
    /// The same, to fill a copy from.
    Seed,
    /// What the previous snapshot saved stays in and what it did not stays out, whatever the rules
    /// now say. These paths are saved even if ignored.
    Continued(&'a BTreeSet<Relative>),
}

/// A directory in a copy, and the project that it stands for.
#[derive(Clone, Copy)]
pub struct InCopy<'a> {
    pub dir: &'a Path,
    pub project: &'a Path,
}

pub struct Walk<'a, 'db> {
    pub objects: &'a mut Objects<'db>,
    pub scope: Scope<'a>,
    pub scratch: &'a Path,
    /// Paths that are never opened.
    pub private: &'a [PathBuf],
    pub in_copy: Option<InCopy<'a>>,
    /// Set if a repository was met that git did not answer for.
    pub git_failed: &'a Cell<bool>,
    pub stopped: &'a dyn Fn() -> bool,
}

struct Walker<'a, 'db> {
    walk: Walk<'a, 'db>,
    private: Vec<Relative>,
    bytes: u64,
    files: u64,
    buffer: Vec<u8>,
}

/// The repository that a folder belongs to. Git is asked only if a path needs its answer.
struct Repository<'a> {
    depth: usize,
    ignored: &'a dyn std::ops::Deref<Target = Ignored>,
}

impl Walk<'_, '_> {
    /// Returns the root's listing. Files whose stamps match those in `previous` are not read.
    pub fn run(self, root: &Path, previous: Option<ObjectId>) -> io::Result<ObjectId> {
        let private = self.private.iter().filter_map(|path| relative(root, path)).collect();
        let names = if_present(read_names(root)).at(root)?.unwrap_or_default();
        let mut walker = Walker { walk: self, private, bytes: 0, files: 0, buffer: Vec::new() };
        walker.dir(root, &[], names, previous, None)
    }
}

/// A folder's entries in order, each with its metadata if that could be read.
type Names = Vec<(Vec<u8>, Option<Metadata>)>;

fn read_names(dir: &Path) -> io::Result<Names> {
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

impl Walker<'_, '_> {
    fn dir(
        &mut self,
        dir: &Path,
        at: &[u8],
        names: Names,
        previous: Option<ObjectId>,
        outer: Option<&Repository>,
    ) -> io::Result<ObjectId> {
        let Walk { scratch, git_failed, .. } = self.walk;
        let has_repository = names.iter().any(|(name, _)| name == b".git");
        let ignored = LazyCell::new(|| {
            let ignored = Ignored::ask(dir, scratch);
            git_failed.set(git_failed.get() || (has_repository && !ignored.git_answered()));
            ignored
        });
        let own =
            Repository { depth: if at.is_empty() { 0 } else { at.len() + 1 }, ignored: &ignored };
        let repository = outer.filter(|_| !has_repository).unwrap_or(&own);
        let before = self.walk.objects.listing(previous)?;
        let mut entries = Vec::with_capacity(names.len());
        for (name, file) in names {
            let (node, detail) = match file {
                Some(file) => self.entry(
                    dir,
                    &name,
                    &join(at, &name),
                    &file,
                    node::find(&before, &name),
                    repository,
                )?,
                None => (Node::Unsaved { stamp: 0 }, 0),
            };
            entries.push(Entry { name, node, detail });
        }
        match previous.filter(|_| entries == before) {
            Some(same) => Ok(same),
            None => self.walk.objects.put(&node::encode_listing(&entries)),
        }
    }

    /// The node and the detail of a listing's entry.
    fn entry(
        &mut self,
        dir: &Path,
        name: &[u8],
        at: &[u8],
        file: &Metadata,
        was: Option<&Entry>,
        repository: &Repository,
    ) -> io::Result<(Node, u64)> {
        let path = || dir.join(os::path_from_bytes(name));
        let unsaved = Ok((Node::Unsaved { stamp: node::outward_stamp(file) }, 0));
        let continued =
            was.filter(|_| matches!(self.walk.scope, Scope::Continued(_))).map(|was| was.node);
        let special = !(file.is_file() || file.is_dir() || file.is_symlink());
        if name == b".git"
            || self.private.iter().any(|private| private == at)
            || (special && continued.and_then(Node::content).is_none())
        {
            return Ok((Node::Ignored { stamp: 0 }, 0));
        }
        if self.is_ignored(at, file, continued, repository) {
            self.spare(&path, at, file);
            return Ok((Node::Ignored { stamp: node::outward_stamp(file) }, 0));
        }
        if special || matches!(continued, Some(Node::Unsaved { .. })) {
            return unsaved;
        }
        if self.files.is_multiple_of(256) && (self.walk.stopped)() {
            return Err(io::ErrorKind::Interrupted.into());
        }
        if file.is_dir() {
            let Ok(names) = read_names(&path()) else { return unsaved };
            let listing =
                self.dir(&path(), at, names, was.and_then(Entry::listing), Some(repository))?;
            return Ok((Node::Dir { mode: os::mode(file) }, listing));
        }
        let over_budget = self.bytes + file.len() > MAX_BYTES || self.files >= MAX_FILES;
        let needed = self.walk.in_copy.is_some() || continued.is_some();
        let largest = if needed { MAX_NEEDED_FILE } else { MAX_FILE };
        if file.len() > largest || (over_budget && continued.is_none()) {
            return unsaved;
        }
        self.bytes += file.len();
        self.files += 1;
        let (changed, identity) = os::change_marks(path, file);
        let stamp = node::full_stamp(file, changed, identity);
        let unchanged = was.filter(|was| was.detail == stamp).and_then(|was| was.node.content());
        let trusted = unchanged.is_some() || changed + TOO_FRESH < clock::now();
        let content = match unchanged {
            Some(content) => content,
            None if read(&path(), file, &mut self.buffer).is_ok() => {
                if file.is_symlink() {
                    self.point_link_at_project();
                }
                self.walk.objects.put(&self.buffer)?
            }
            None => return unsaved,
        };
        // A copy's stamps are of no later use, and would keep its listings from being shared.
        Ok((saved(file, content), if trusted && self.walk.in_copy.is_none() { stamp } else { 0 }))
    }

    /// A link that names a place in a copy is recorded as naming the project's, which outlives it.
    fn point_link_at_project(&mut self) {
        let target = os::path_from_bytes(&self.buffer);
        if let Some(InCopy { dir, project }) = self.walk.in_copy
            && let Some(inner) = os::relative_to(&target, dir)
        {
            self.buffer = project
                .join(inner)
                .components()
                .collect::<PathBuf>()
                .into_os_string()
                .into_encoded_bytes();
        }
    }

    fn is_ignored(
        &self,
        at: &[u8],
        file: &Metadata,
        continued: Option<Node>,
        repository: &Repository,
    ) -> bool {
        let inside = &at[repository.depth..];
        let Scope::Continued(wanted) = self.walk.scope else {
            // Git's usual `node_modules/` matches no link, and a copy must not link to the user's.
            let linked = matches!(self.walk.scope, Scope::Seed)
                && file.is_symlink()
                && last_name(at) == DEPENDENCIES;
            return linked || repository.ignored.contains(inside);
        };
        let leads_to_wanted = || {
            wanted.contains(at)
                || wanted.range([at, b"/"].concat()..).next().is_some_and(|path| is_under(path, at))
        };
        match continued {
            Some(Node::Ignored { .. }) => !(file.is_file() && wanted.contains(at)),
            Some(_) => false,
            None => {
                !leads_to_wanted()
                    && ancestors(inside)
                        .chain([inside])
                        .any(|path| repository.ignored.contains(path))
            }
        }
    }

    fn spare(&mut self, path: &dyn Fn() -> PathBuf, at: &[u8], file: &Metadata) {
        let cost = file.len().max(4096);
        if let Scope::Fresh(spares) = &mut self.walk.scope
            && file.is_file()
            && cost <= SPARE_FILE.min(SPARE_ROOM - spares.used)
            && read(&path(), file, &mut self.buffer).is_ok()
        {
            spares.used += cost;
            spares
                .files
                .insert(at.into(), Spare { bytes: self.buffer.clone(), mode: os::mode(file) });
        }
    }
}

/// The node for a file or link whose bytes are this object.
pub fn saved(file: &Metadata, content: ObjectId) -> Node {
    if file.is_symlink() {
        Node::Link { target: content }
    } else {
        Node::File { content, mode: os::mode(file) }
    }
}

/// Reads a file's bytes or a link's target. Anything else, or anything too large, is an error.
pub fn read(path: &Path, file: &Metadata, bytes: &mut Vec<u8>) -> io::Result<()> {
    bytes.clear();
    if file.is_symlink() {
        bytes.extend(fs::read_link(path)?.as_os_str().as_encoded_bytes());
        return Ok(());
    }
    if file.is_file() && file.len() <= MAX_NEEDED_FILE {
        bytes.reserve(file.len() as usize + 1);
        if File::open(path)?.take(MAX_NEEDED_FILE + 1).read_to_end(bytes)? as u64 <= MAX_NEEDED_FILE
        {
            return Ok(());
        }
    }
    Err(io::ErrorKind::FileTooLarge.into())
}
