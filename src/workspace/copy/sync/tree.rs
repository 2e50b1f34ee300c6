//! What a copy should hold, as a scan of the project found it.

use super::zone::Zone;
use crate::os;
use crate::util::clock;
use crate::workspace::copy::git::Repository;
use crate::workspace::node::Stamp;
use crate::workspace::{Relative, join};
use std::collections::HashMap;
use std::fs::Metadata;
use std::path::PathBuf;
use std::time::Duration;

/// What a file takes on a disk, at the least.
const BLOCK: u64 = 4096;

#[derive(Default)]
pub struct Tree {
    /// The top is the empty path. A folder that no item leads to is not part of the tree.
    pub folders: HashMap<Relative, Folder>,
    pub repositories: Vec<Repository>,
    /// Source files that say what the project depends on.
    pub manifests: Vec<Relative>,
    /// Files in which a tool has noted where the project is.
    pub records: Vec<PathBuf>,
    /// What source links lead to outside the project, each from the folder that holds it.
    pub outward_links: Vec<(Relative, PathBuf)>,
    /// The folders elsewhere that links lead to.
    pub linked_folders: Vec<PathBuf>,
    /// The source links that have another target in the copy.
    pub moved_links: Vec<Relative>,
    /// The Python environments elsewhere that links lead to, each with the place of its overlay.
    pub environments: Vec<(PathBuf, PathBuf)>,
    /// Cargo's profile folders that this sync seeds.
    pub seeded: Vec<Relative>,
    pub unreadable: Vec<Relative>,
    pub too_large: Vec<Relative>,
    /// Whether there were ignore rules, and no git to apply them.
    pub git_failed: bool,
}

pub struct Folder {
    pub from: PathBuf,
    pub zone: Zone,
    pub mode: u32,
    /// In the order of their names.
    pub items: Vec<Item>,
}

pub struct Item {
    pub name: Vec<u8>,
    pub kind: Kind,
    pub zone: Zone,
    pub mode: u32,
    pub length: u64,
    pub modified: Duration,
    pub stamp: Stamp,
}

pub enum Kind {
    /// It is in the tree's folders, unless it could not be read.
    Folder,
    /// With its place, if that is not under its own name in the folder.
    File(Option<PathBuf>),
    /// With its target in the copy.
    Link(PathBuf),
    /// Whatever the copy has there stays.
    Own,
}

impl Item {
    pub fn new(name: Vec<u8>, kind: Kind, zone: Zone) -> Item {
        Item { name, kind, zone, mode: 0, length: 0, modified: Duration::ZERO, stamp: Stamp::NONE }
    }

    pub fn like(self, path: impl FnOnce() -> PathBuf, file: &Metadata) -> Item {
        let (mode, length, modified) = (os::mode(file), file.len(), clock::modified(file));
        Item { mode, length, modified, stamp: Stamp::of(path, file), ..self }
    }

    pub fn bytes(&self) -> u64 {
        self.length.max(1).next_multiple_of(BLOCK)
    }
}

impl Tree {
    /// Visits each item, with the folder that holds it.
    pub fn each(&self, dir: &[u8], visit: &mut dyn FnMut(&[u8], &Item)) {
        for item in self.folders.get(dir).into_iter().flat_map(|folder| &folder.items) {
            visit(dir, item);
            if matches!(item.kind, Kind::Folder) {
                self.each(&join(dir, &item.name), visit);
            }
        }
    }

    /// The zone of an item at this path. That of a folder can depend on what is in it.
    pub fn zone_of(&self, path: &[u8], item: &Item) -> Zone {
        match item.kind {
            Kind::Folder => self.folders.get(path).map_or(item.zone, |folder| folder.zone),
            _ => item.zone,
        }
    }
}
