//! Making a copy hold what a tree says, whatever it held before. No link in it is ever followed.

use super::file::{Copier, Outcome};
use super::manifest::{self, Manifest};
use super::tree::{Folder, Item, Kind, Tree};
use super::zone::Zone;
use crate::os;
use crate::util::crew::Crew;
use crate::util::disk::remove_all;
use crate::util::error::At;
use crate::util::lock;
use crate::workspace::copy::pool::Slot;
use crate::workspace::copy::relocate::Relocation;
use crate::workspace::copy::toolchain::cargo;
use crate::workspace::node::Stamp;
use crate::workspace::snapshot::{self, Names};
use crate::workspace::{Relative, check_stop, join, last_name, on_disk};
use std::collections::{BTreeSet, HashMap};
use std::fs::{self, Metadata};
use std::io;
use std::mem::take;
use std::path::Path;
use std::sync::Mutex;
use std::time::SystemTime;

const OWNER_MAY_ENTER: u32 = 0o700;

pub struct Fill<'a> {
    pub relocation: &'a Relocation,
    pub slot: &'a Slot,
    pub manifest: &'a Manifest,
    /// The time that source files get.
    pub now: SystemTime,
    /// Whether Rust files are written even if they are up to date.
    pub renews_rust: bool,
}

#[derive(Default)]
pub struct Filled {
    /// Those of the next manifest.
    pub keys: Vec<u64>,
    /// The source files that hold the project's path.
    pub naming: BTreeSet<Relative>,
    pub unreadable: BTreeSet<Relative>,
    pub unfit: BTreeSet<Relative>,
    /// Whether something was written that is no source, but that a build may read.
    pub wrote_ignored: bool,
    /// Whether the repository, or cargo's files, changed while they were being copied.
    pub git_moved: bool,
    pub seeds_moved: bool,
    /// The folders that are to be read-only, with their modes.
    closed: Vec<(Relative, u32)>,
}

struct Filler<'a> {
    fill: &'a Fill<'a>,
    /// What sets the keys of rewritten files apart.
    salt: u64,
    waiting: Mutex<HashMap<Relative, Folder>>,
    done: Mutex<(HashMap<Relative, Folder>, Filled)>,
}

impl Fill<'_> {
    /// Afterwards the tree says what the copy holds.
    pub fn run(&self, tree: &mut Tree, stopped: &dyn Fn() -> bool) -> io::Result<Filled> {
        let (salt, waiting) = (self.relocation.fingerprint(), take(&mut tree.folders).into());
        let filler = Filler { fill: self, salt, waiting, done: Mutex::default() };
        let top = &self.relocation.to;
        Crew::run(stopped, &mut |crew| {
            filler.enter(Vec::new(), top.symlink_metadata().ok().as_ref(), crew).map(drop)
        })?;
        let (folders, mut filled) = take(&mut *lock(&filler.done));
        tree.folders = folders;
        for (at, mode) in take(&mut filled.closed).into_iter().rev() {
            os::set_mode(&on_disk(top, &at), mode)?;
        }
        Ok(filled)
    }
}

impl<'a> Filler<'a> {
    /// Makes a folder that we can fill, and has it filled. Returns false if the tree lacks it.
    fn enter(
        &'a self,
        at: Relative,
        there: Option<&Metadata>,
        crew: &Crew<'a>,
    ) -> io::Result<bool> {
        let (path, folder) =
            (on_disk(&self.fill.relocation.to, &at), lock(&self.waiting).remove(&at));
        let kept = there.filter(|there| there.is_dir() && folder.is_some());
        if there.is_some() && kept.is_none() {
            remove_all(&path)?;
        }
        let Some(mut folder) = folder else { return Ok(false) };
        if kept.is_none() {
            os::private_dir().create(&path).at(&path)?;
        }
        let (open, is_new) = (folder.mode | OWNER_MAY_ENTER, kept.is_none());
        if kept.map(os::mode) != Some(open) {
            os::set_mode(&path, open).at(&path)?;
        }
        if open != folder.mode && !at.is_empty() {
            lock(&self.done).1.closed.push((at.clone(), folder.mode));
        }
        crew.add(move |crew| {
            let present =
                if is_new { Vec::new() } else { snapshot::read_names(&path).at(&path)? };
            let keys = self.folder(&at, &path, &mut folder, &present, crew)?;
            let (folders, filled) = &mut *lock(&self.done);
            filled.keys.extend(keys);
            folders.insert(at, folder);
            Ok(())
        });
        Ok(true)
    }

    fn folder(
        &'a self,
        at: &[u8],
        dir: &Path,
        folder: &mut Folder,
        present: &Names,
        crew: &Crew<'a>,
    ) -> io::Result<Vec<u64>> {
        // First, since a disk that ignores letter case would take a stray for one of the items.
        for (name, _) in present {
            let Err(place) = folder.items.binary_search_by(|item| item.name.cmp(name)) else {
                continue;
            };
            let (stray, stopped) = (on_disk(dir, name), || crew.is_halted());
            check_stop(&stopped)?;
            let is_target = name == b"target" && folder.from.join("Cargo.toml").is_file();
            if !(is_target || folder.zone == Zone::Target) {
                self.fill.slot.throw_away(&stray)?;
            } else if cargo::keep_only_compiled(&stray)? {
                folder.items.insert(place, Item::new(name.clone(), Kind::Own, Zone::Target));
            }
        }
        let mut keys = Vec::with_capacity(folder.items.len());
        for mut item in take(&mut folder.items) {
            check_stop(&|| crew.is_halted())?;
            let at = join(at, &item.name);
            let there = snapshot::named(present, &item.name).and_then(Option::as_ref);
            let is_made = match &item.kind {
                Kind::Folder => self.enter(at, there, crew)?,
                Kind::Own if there.is_some_and(Metadata::is_symlink) => {
                    remove_all(&on_disk(dir, &item.name)).map(|()| true)?
                }
                Kind::Own => true,
                Kind::Link(target) => {
                    let (from, link) =
                        (on_disk(&folder.from, &item.name), on_disk(dir, &item.name));
                    if there.is_none() || fs::read_link(&link).ok().as_ref() != Some(target) {
                        remove_all(&link)?;
                        os::copy_link(&from, target.clone(), &link).at(&link)?;
                    }
                    if item.zone == Zone::Source {
                        keys.push(self.key(&at, &item, &link.symlink_metadata().at(&link)?));
                    }
                    true
                }
                Kind::File(_) => self.file(at, &folder.from, &mut item, there, &mut keys, crew)?,
            };
            folder.items.extend(is_made.then_some(item));
        }
        Ok(keys)
    }

    fn key(&self, at: &[u8], item: &Item, there: &Metadata) -> u64 {
        let salt = match item.zone {
            Zone::Source => 0,
            zone if zone.is_relocated(true) => self.salt.wrapping_add(zone as u64),
            zone => zone as u64,
        };
        let stamp = Stamp::of(|| on_disk(&self.fill.relocation.to, at), there);
        manifest::key(at, there, stamp, item.stamp.trusted() ^ salt)
    }

    /// Returns whether the copy has the file now.
    fn file(
        &self,
        at: Relative,
        from: &Path,
        item: &mut Item,
        there: Option<&Metadata>,
        keys: &mut Vec<u64>,
        crew: &Crew,
    ) -> io::Result<bool> {
        let Fill { relocation, manifest, now, renews_rust, .. } = *self.fill;
        let is_renewed = renews_rust
            && matches!(item.zone, Zone::Source | Zone::Ignored)
            && at.ends_with(b".rs");
        let is_kept =
            |there: &&Metadata| item.stamp.settled && !is_renewed && os::mode(there) == item.mode;
        let known = there.filter(is_kept).map(|there| self.key(&at, item, there));
        // A file that names the project has a second key, with all bits turned.
        let (key, names_project) = match known.filter(|&key| manifest.has(key)) {
            Some(key) => (key, item.zone == Zone::Source && manifest.has(!key)),
            None => {
                let (to, stopped) = (on_disk(&relocation.to, &at), || crew.is_halted());
                there.map(|_| remove_all(&to)).transpose()?;
                let from = match &item.kind {
                    Kind::File(Some(from)) => from.clone(),
                    _ => on_disk(from, last_name(&at)),
                };
                let outcome =
                    Copier { relocation, now, stopped: &stopped }.copy(item, &from, &to)?;
                self.note(&at, item, &outcome);
                let Outcome::Written { names_project, is_as_scanned } = outcome else {
                    return Ok(false);
                };
                item.stamp.settled &= is_as_scanned;
                (self.key(&at, item, &to.symlink_metadata().at(&to)?), names_project)
            }
        };
        keys.push(key);
        if names_project && item.zone == Zone::Source {
            keys.push(!key);
            lock(&self.done).1.naming.insert(at);
        }
        Ok(true)
    }

    fn note(&self, at: &[u8], item: &Item, outcome: &Outcome) {
        let filled = &mut lock(&self.done).1;
        let has_moved = !matches!(outcome, Outcome::Written { is_as_scanned: true, .. });
        filled.git_moved |= has_moved && item.zone == Zone::Git;
        filled.seeds_moved |= has_moved && item.zone == Zone::Seed;
        match outcome {
            Outcome::Unreadable => _ = filled.unreadable.insert(at.into()),
            Outcome::Unfit => _ = filled.unfit.insert(at.into()),
            Outcome::Written { .. } => {
                filled.wrote_ignored |=
                    !matches!(item.zone, Zone::Source | Zone::Git | Zone::Target)
            }
            Outcome::Vanished => {}
        }
    }
}
