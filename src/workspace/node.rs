//! What a snapshot knows of one path, and the stored form of a folder's listing.

use crate::os;
use crate::util::{clock, hash};
use std::fs::Metadata;
use std::io;
use std::path::PathBuf;
use std::time::Duration;

/// Content in the archive. Equal bytes have equal ids.
pub type ObjectId = u64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    File {
        content: ObjectId,
        mode: u32,
    },
    Link {
        target: ObjectId,
    },
    Dir {
        mode: u32,
    },
    /// Present, but not part of the project's source. A folder's stamp is 0.
    Ignored {
        stamp: u64,
    },
    /// Part of the source, but too large or unreadable: known by size and time only.
    Unsaved {
        stamp: u64,
    },
}

pub const NODE_SIZE: usize = 11;

impl Node {
    pub fn encode(self) -> [u8; NODE_SIZE] {
        let (kind, mode, value) = match self {
            Node::File { content, mode } => (b'f', mode, content),
            Node::Link { target } => (b'l', 0, target),
            Node::Dir { mode } => (b'd', mode, 0),
            Node::Ignored { stamp } => (b'i', 0, stamp),
            Node::Unsaved { stamp } => (b'u', 0, stamp),
        };
        let mut bytes = [kind; NODE_SIZE];
        bytes[1..3].copy_from_slice(&(mode as u16).to_le_bytes());
        bytes[3..].copy_from_slice(&value.to_le_bytes());
        bytes
    }

    pub fn decode([kind, low, high, value @ ..]: [u8; NODE_SIZE]) -> io::Result<Node> {
        let (mode, value) = (u16::from_le_bytes([low, high]).into(), u64::from_le_bytes(value));
        Ok(match kind {
            b'f' => Node::File { content: value, mode },
            b'l' => Node::Link { target: value },
            b'd' => Node::Dir { mode },
            b'i' => Node::Ignored { stamp: value },
            b'u' => Node::Unsaved { stamp: value },
            _ => return Err(damaged()),
        })
    }

    /// The object that holds a file's bytes or a link's target.
    pub fn content(self) -> Option<ObjectId> {
        match self {
            Node::File { content: id, .. } | Node::Link { target: id } => Some(id),
            _ => None,
        }
    }
}

pub fn is_dir(node: Option<Node>) -> bool {
    matches!(node, Some(Node::Dir { .. }))
}

pub fn is_ignored(node: Option<Node>) -> bool {
    matches!(node, Some(Node::Ignored { .. }))
}

/// Whether undo can bring this back. That is so for a path that does not exist, too.
pub fn is_saved(node: Option<Node>) -> bool {
    !matches!(node, Some(Node::Ignored { .. } | Node::Unsaved { .. }))
}

/// Size and time of a file that is not saved.
pub fn outward_stamp(file: &Metadata) -> u64 {
    if file.is_dir() {
        0
    } else {
        stamp([file.len(), clock::modified(file).as_nanos() as u64, 0, 0])
    }
}

/// Everything that tells of a change without reading the file.
#[derive(Clone, Copy)]
pub struct Stamp {
    pub value: u64,
    /// False for a file so fresh that it can change again without its times changing.
    pub settled: bool,
    /// What stays the same when the file is renamed or edited.
    pub identity: u64,
}

impl Stamp {
    pub const NONE: Stamp = Stamp { value: 0, settled: false, identity: 0 };

    pub fn of(path: impl FnOnce() -> PathBuf, file: &Metadata) -> Stamp {
        let (changed, identity) = os::change_marks(path, file);
        let modified = clock::modified(file);
        // Times without a fraction come from a disk that counts in steps of up to two seconds.
        let step = Duration::from_millis(if changed.subsec_nanos() == 0 { 2000 } else { 100 });
        Stamp {
            value: stamp([
                file.len(),
                modified.as_nanos() as u64,
                changed.as_nanos() as u64,
                identity,
            ]),
            settled: changed + step < clock::now(),
            identity,
        }
    }

    /// The value to keep for later comparisons; 0 matches no file.
    pub fn trusted(self) -> u64 {
        if self.settled { self.value } else { 0 }
    }
}

fn stamp(marks: [u64; 4]) -> u64 {
    hash(marks.map(u64::to_le_bytes).as_flattened()).max(1)
}

#[derive(Clone, PartialEq)]
pub struct Entry {
    pub name: Vec<u8>,
    pub node: Node,
    /// For a folder, its listing. For a file, its full stamp when read, or 0 if that cannot be
    /// trusted.
    pub detail: u64,
}

impl Entry {
    pub fn listing(&self) -> Option<ObjectId> {
        is_dir(Some(self.node)).then_some(self.detail)
    }
}

/// The entry of that name in a listing, which is sorted by name.
pub fn find<'a>(entries: &'a [Entry], name: &[u8]) -> Option<&'a Entry> {
    entries.binary_search_by(|entry| entry.name[..].cmp(name)).ok().map(|at| &entries[at])
}

/// Each entry is its node, its detail, its name and a NUL.
pub fn encode_listing(entries: &[Entry]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for entry in entries {
        bytes.extend(entry.node.encode());
        bytes.extend(entry.detail.to_le_bytes());
        bytes.extend(&entry.name);
        bytes.push(0);
    }
    bytes
}

pub fn decode_listing(mut bytes: &[u8]) -> io::Result<Vec<Entry>> {
    let mut entries = Vec::new();
    while !bytes.is_empty() {
        let (node, rest) = bytes.split_first_chunk().ok_or_else(damaged)?;
        let (detail, rest) = rest.split_first_chunk().ok_or_else(damaged)?;
        let name = &rest[..rest.iter().position(|&byte| byte == 0).ok_or_else(damaged)?];
        if matches!(name, b"" | b"." | b"..") || name.contains(&b'/') {
            return Err(damaged());
        }
        entries.push(Entry {
            name: name.into(),
            node: Node::decode(*node)?,
            detail: u64::from_le_bytes(*detail),
        });
        bytes = &rest[name.len() + 1..];
    }
    Ok(entries)
}

pub fn damaged() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, "a stored snapshot is damaged")
}
