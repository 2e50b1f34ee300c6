//! Whether a file that appeared in a job was moved there from a place that was not saved. If so it
//! may be the only copy, and may hold secrets.

use crate::os;
use crate::workspace::changes::{Change, Changes};
use crate::workspace::node::{self, Node, ObjectId};
use crate::workspace::snapshot::MAX_FILE;
use crate::workspace::{Tracker, on_disk};
use std::cell::OnceCell;
use std::collections::HashSet;
use std::path::PathBuf;
use std::time::SystemTime;
use std::{fs, io};

impl Tracker {
    /// It says which files the first snapshot saved, under whatever name they turn up.
    pub(in crate::workspace) fn identities_file(&self) -> PathBuf {
        self.project.scratch.join("identities")
    }

    pub(in crate::workspace) fn note_identities(&self, identities: &[u64]) -> io::Result<()> {
        let bytes: Vec<_> = identities.iter().flat_map(|id| id.to_le_bytes()).collect();
        os::write_private(&self.identities_file(), &bytes)
    }
}

pub struct Origins<'a> {
    tracker: &'a Tracker,
    began: Option<SystemTime>,
    saved_contents: HashSet<ObjectId>,
    saved_files: OnceCell<HashSet<u64>>,
    /// Whether a file that was not saved is gone: any, and one among the listed changes.
    lost_any: bool,
    lost_listed: bool,
}

impl<'a> Origins<'a> {
    pub fn new(tracker: &'a Tracker, listed: &Changes, unlisted: &[Change]) -> Self {
        let is_lost = |change: &Change| !node::is_saved(change.old) && change.new.is_none();
        let all = || listed.values().chain(unlisted);
        Origins {
            tracker,
            began: tracker.began(),
            saved_contents: all().filter_map(|change| change.old?.content()).collect(),
            saved_files: OnceCell::new(),
            lost_any: all().any(is_lost),
            lost_listed: listed.values().any(is_lost),
        }
    }

    /// An edit can keep a file's old time too, so a replaced file counts only if one is missing.
    pub fn is_from_elsewhere(&self, path: &[u8], change: Change) -> bool {
        let is_new = |new: Node| new.content().is_none_or(|id| !self.saved_contents.contains(&id));
        let is_added = change.old.is_none();
        if !((is_added || self.lost_any)
            && change.of_files().and_then(|it| it.new).is_some_and(is_new))
        {
            return false;
        }
        let path = on_disk(&self.tracker.dir, path);
        let Ok(file) = path.symlink_metadata() else { return false };
        let is_old = |time: io::Result<_>| time.ok().map(|time| Some(time) < self.began);
        let born_before = is_old(file.created());
        let is_unedited = born_before != Some(false) && is_old(file.modified()) == Some(true);
        let is_stranger = || !self.saved_files().contains(&os::change_marks(|| path, &file).1);
        // An edit may have made a new file of it, and then only its size tells.
        let is_as_large = self.lost_listed && file.len() > MAX_FILE;
        is_unedited || (is_added && (is_as_large || (born_before == Some(true) && is_stranger())))
    }

    fn saved_files(&self) -> &HashSet<u64> {
        self.saved_files.get_or_init(|| {
            let bytes = fs::read(self.tracker.identities_file()).unwrap_or_default();
            bytes.as_chunks().0.iter().map(|&id| u64::from_le_bytes(id)).collect()
        })
    }
}
