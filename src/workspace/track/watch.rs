//! The files that snapshots leave out but a job can change: ignored ones, and some outside the
//! project. Each is known by its stamp, and the ignored ones are held as far as they fit. All that
//! is one file in the job's folder, which goes once the job's changes are recorded.

use crate::os;
use crate::util::error::{At, if_present};
use crate::util::hash;
use crate::util::lines::read_range;
use crate::util::sort_by;
use crate::workspace::node::Stamp;
use crate::workspace::snapshot::{self, MAX_FILE, Snapshot, names};
use crate::workspace::{Relative, ancestors, check_stop, join, on_disk, parent, with_ancestors};
use std::collections::{BTreeMap, VecDeque};
use std::fs::{File, Metadata};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

const ROOM: u64 = 64 << 20;
pub const MAX_WATCHED: usize = 200_000;
const NOT_HELD: u64 = u64::MAX;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    File,
    Link,
    /// A folder whose entries are watched.
    Dir,
    /// A dependency or a cache.
    Replaceable,
    /// Version control, a protected path or an unreadable folder: only its presence is known.
    Closed,
    /// A folder whose entries were too many.
    Crowded,
}

const KINDS: [Kind; 6] =
    [Kind::File, Kind::Link, Kind::Dir, Kind::Replaceable, Kind::Closed, Kind::Crowded];

#[derive(Clone, Copy)]
pub struct Seen {
    pub kind: Kind,
    pub mode: u32,
    size: u64,
    stamp: u64,
    /// Where its bytes are in our file, and their hash.
    held_at: u64,
    sum: u64,
}

/// Paths in the project are relative. Those further away are absolute.
pub type Files = BTreeMap<Relative, Seen>;

pub fn is_further(path: &[u8]) -> bool {
    os::path_from_bytes(path).is_absolute()
}

pub struct Scan<'a> {
    pub root: &'a Path,
    /// Paths that are never opened.
    pub private: &'a [PathBuf],
    pub stopped: &'a dyn Fn() -> bool,
}

impl Scan<'_> {
    /// What is at and below these paths, nearest first. What `earlier` knows keeps its kind, and
    /// does not count against the limit.
    pub fn run(&self, tops: &[Relative], earlier: &Files) -> io::Result<Files> {
        let (mut files, mut dirs, mut room) = (Files::new(), VecDeque::new(), MAX_WATCHED);
        let mut next: Vec<_> = tops.iter().map(|path| (path.clone(), None)).collect();
        loop {
            check_stop(self.stopped)?;
            for (at, file) in next {
                let path = on_disk(self.root, &at);
                // A directory that the caller chose is watched whatever its name.
                let is_chosen = file.is_none() && is_further(&at);
                let Some(file) = file.or_else(|| path.symlink_metadata().ok()) else { continue };
                if let Some(seen) = self.see(&path, &file, earlier.get(&at), is_chosen) {
                    dirs.extend((seen.kind == Kind::Dir).then(|| (at.clone(), file)));
                    files.insert(at, seen);
                }
            }
            let Some((at, dir)) = dirs.pop_front() else { return Ok(files) };
            let is_known = earlier.contains_key(&at);
            let names = match is_known || room > 0 {
                true => snapshot::list(&on_disk(self.root, &at), &dir).ok_or(Kind::Closed),
                false => Err(Kind::Crowded),
            };
            let fits = |names: Vec<_>| match is_known || names.len() <= room {
                true => Ok(names),
                false => Err(Kind::Crowded),
            };
            let names = names.and_then(fits).unwrap_or_else(|kind| {
                files.entry(at.clone()).and_modify(|seen| seen.kind = kind);
                Vec::new()
            });
            room -= if is_known { 0 } else { names.len() };
            next = names.into_iter().map(|(name, file)| (join(&at, &name), file)).collect();
        }
    }

    /// None for what is nobody's work.
    fn see(
        &self,
        path: &Path,
        file: &Metadata,
        earlier: Option<&Seen>,
        is_chosen: bool,
    ) -> Option<Seen> {
        let name = path.file_name().unwrap_or_default().as_encoded_bytes();
        if names::is_litter(name) || snapshot::is_special(file) {
            return None;
        }
        let is_private = || self.private.iter().any(|private| private == path);
        let kind = match earlier.map(|seen| seen.kind) {
            Some(kind @ (Kind::Replaceable | Kind::Closed | Kind::Crowded)) => kind,
            None if names::is_version_control(name) || is_private() || path == self.root => {
                Kind::Closed
            }
            None if !is_chosen && names::is_replaceable(path, file.is_dir()) => Kind::Replaceable,
            _ if file.is_dir() => Kind::Dir,
            _ if file.is_symlink() => Kind::Link,
            _ => Kind::File,
        };
        let mut seen =
            Seen { kind, mode: os::mode(file), size: 0, stamp: 0, held_at: NOT_HELD, sum: 0 };
        if seen.has_content() {
            (seen.size, seen.stamp) = (file.len(), Stamp::of(|| path.into(), file).value);
        }
        Some(seen)
    }

    /// Writes to `to` what is at and below the paths that the snapshot ignored and the `further`
    /// ones, and the files elsewhere that the project's links lead to.
    pub fn begin(&self, snapshot: &Snapshot, further: &[PathBuf], to: &Path) -> io::Result<()> {
        let mut files = self.run(&snapshot.ignored, &Files::new())?;
        let order = holding_order(&files);
        let links = files.iter().filter(|(_, seen)| seen.kind == Kind::Link).map(|(at, _)| at);
        let linked = (links.chain(&snapshot.links))
            .filter_map(|at| os::resolve(&on_disk(self.root, at)).ok())
            .filter(|target| target.is_file() && !os::is_within(target, self.root))
            .filter(|target| !self.private.iter().any(|private| os::is_within(target, private)));
        let further: Vec<_> = (further.iter().cloned().chain(linked))
            .map(|path| path.into_os_string().into_encoded_bytes())
            .collect();
        files.append(&mut self.run(&further, &Files::new())?);
        if files.values().all(|seen| seen.kind == Kind::Replaceable) {
            return Ok(());
        }
        os::write_synced(to, |out| {
            let mut used = 0;
            for at in order {
                check_stop(self.stopped)?;
                let Some(seen) = files.get_mut(&at).filter(|seen| used + seen.size <= ROOM) else {
                    continue;
                };
                used += hold(&on_disk(self.root, &at), seen, used, out)?;
            }
            let list = encode(&files);
            out.write_all(&list)?;
            out.write_all([used, hash(&list)].map(u64::to_le_bytes).as_flattened())
        })?;
        to.parent().map_or(Ok(()), os::write_out_dir)
    }
}

/// The files that can be held. Small ignored folders come first, so that a large build does not
/// crowd out `.env` or a database beside it, and in each folder the small files.
fn holding_order(files: &Files) -> Vec<Relative> {
    let fitting = || files.iter().filter(|(_, seen)| seen.has_content() && seen.size <= MAX_FILE);
    let top = |path| ancestors(path).find(|&dir| files.contains_key(dir)).unwrap_or(path);
    let mut totals = BTreeMap::new();
    fitting().for_each(|(path, seen)| *totals.entry(top(path)).or_insert(0) += seen.size);
    let mut order: Vec<_> =
        fitting().map(|(path, seen)| (totals[top(path)], seen.size, path)).collect();
    sort_by(&mut order, |&place| place);
    order.into_iter().map(|(.., path)| path.clone()).collect()
}

/// Returns how many bytes it wrote.
fn hold(path: &Path, seen: &mut Seen, at: u64, out: &mut dyn Write) -> io::Result<u64> {
    let Ok(file) = path.symlink_metadata() else { return Ok(0) };
    let stamp = Stamp::of(|| path.into(), &file).trusted();
    let Some(bytes) = snapshot::read(path, &file, MAX_FILE) else { return Ok(0) };
    *seen = Seen { size: bytes.len() as u64, stamp, held_at: at, sum: hash(&bytes), ..*seen };
    out.write_all(&bytes).map(|()| seen.size)
}

impl Seen {
    pub fn has_content(&self) -> bool {
        matches!(self.kind, Kind::File | Kind::Link)
    }

    /// Whether its stamp shows that nothing has happened to it.
    pub fn is_still(&self, now: &Seen) -> bool {
        self.kind == now.kind && self.stamp == now.stamp
    }
}

/// Each entry is six numbers, its path and a NUL.
fn encode(files: &Files) -> Vec<u8> {
    let mut bytes = Vec::new();
    for (path, &Seen { kind, mode, size, stamp, held_at, sum }) in files {
        let numbers = [kind as u64, mode.into(), size, stamp, held_at, sum];
        bytes.extend([numbers.map(u64::to_le_bytes).as_flattened(), path, b"\0"].concat());
    }
    bytes
}

fn numbers<const N: usize>(bytes: &mut &[u8]) -> Option<[u64; N]> {
    let words = bytes.split_off(..8 * N)?.as_chunks().0;
    Some(std::array::from_fn(|at| u64::from_le_bytes(words[at])))
}

fn decode(mut bytes: &[u8]) -> Option<Files> {
    let mut files = Files::new();
    while !bytes.is_empty() {
        let [kind, mode, size, stamp, held_at, sum] = numbers(&mut bytes)?;
        let path = bytes.split_off(..=bytes.iter().position(|&byte| byte == 0)?)?;
        let (kind, mode) = (*KINDS.get(kind as usize)?, mode as u32);
        files.insert(path[..path.len() - 1].into(), Seen { kind, mode, size, stamp, held_at, sum });
    }
    Some(files)
}

/// How things were when the job began.
#[derive(Default)]
pub struct Watched {
    pub files: Files,
    held: Option<File>,
}

impl Watched {
    /// If the file is missing or damaged, nothing is known.
    pub fn open(path: &Path) -> io::Result<Watched> {
        let Some(held) = if_present(File::open(path)).at(path)? else {
            return Ok(Watched::default());
        };
        let end = held.metadata()?.len().saturating_sub(16);
        let [start, sum] = numbers(&mut &read_range(&held, end, 16)?[..]).unwrap_or_default();
        let list = read_range(&held, start.min(end), end.saturating_sub(start))?;
        let files = Some(&list[..]).filter(|list| hash(list) == sum).and_then(decode);
        Ok(Watched { files: files.unwrap_or_default(), held: Some(held) })
    }

    /// The paths from which the scan began.
    pub fn tops(&self) -> impl Iterator<Item = &Relative> {
        let is_listed = |dir| self.files.get(dir).is_some_and(|seen| seen.kind == Kind::Dir);
        self.files.keys().filter(move |path| !is_listed(parent(path)))
    }

    /// The entry at a path, or else the nearest above it.
    pub fn nearest<'a>(&self, path: &'a [u8]) -> Option<(&'a [u8], &Seen)> {
        let mut upwards = with_ancestors(path).rev();
        upwards.find_map(|path| Some((path, self.files.get(path)?)))
    }

    /// The length and the hash of each held file that is not empty.
    pub fn held_contents(&self) -> impl Iterator<Item = (u64, u64)> {
        let held = self.files.values().filter(|seen| seen.held_at != NOT_HELD && seen.size > 0);
        held.filter(|seen| seen.kind == Kind::File).map(|seen| (seen.size, seen.sum))
    }

    /// A file's bytes or a link's target, if they are held.
    pub fn bytes(&self, seen: &Seen) -> io::Result<Option<Vec<u8>>> {
        let Some(held) = self.held.as_ref().filter(|_| seen.held_at != NOT_HELD) else {
            return Ok(None);
        };
        let bytes = read_range(held, seen.held_at, seen.size)?;
        Ok(Some(bytes).filter(|bytes| hash(bytes) == seen.sum))
    }
}
