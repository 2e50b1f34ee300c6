//! Telling agy's edits of a file from anybody else's, by its stamp whenever agy reads or writes it.
//!
//! agy does not wait for us, so by the time we look it may be at a later step. A stamp that we do
//! not expect counts only once we have heard of every step so far, and none is a write of that file.

use crate::os;
use crate::util::{clock, hash};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// Files beyond this many bytes of paths are not followed, and so are unattributed.
const ROOM: usize = 2 << 20;
const LOOK_EVERY: Duration = Duration::from_millis(100);
/// The stamp of a file that changed before agy first touched it.
const NO_FILES_STAMP: u64 = u64::MAX;

#[derive(Default)]
pub struct Witness {
    /// When the first snapshot began. Nothing is followed before that, or in a copy.
    began: Option<Duration>,
    files: HashMap<PathBuf, File>,
    used: usize,
    /// When agy was last known to have no step that we had not heard of.
    caught_up: Duration,
    /// The files that agy has read since then.
    just_read: Vec<PathBuf>,
    looked_at_all: Duration,
}

#[derive(Default)]
struct File {
    expected: u64,
    /// A change up to this time is accounted for.
    since: Option<Duration>,
    is_being_written: bool,
    /// Another stamp that it was seen with, while agy was not writing it.
    found: Option<u64>,
    /// Whether a change that we had found was put down to a write that agy reported later.
    was_excused: bool,
}

/// A file's stamp, 0 if it is absent, and when it last changed. Unlike the change time, the stamp
/// is not moved by an indexer or a backup that tags the file.
fn look(path: &Path) -> (u64, Option<Duration>) {
    os::glance(path).map_or((0, None), |(marks, changed)| {
        (hash(marks.map(u64::to_le_bytes).as_flattened()), Some(changed))
    })
}

impl Witness {
    /// The `likely` files are followed from the start, since agy may write one without reading it.
    pub(in crate::workspace) fn begin(
        &mut self,
        began: Duration,
        likely: impl Iterator<Item = PathBuf>,
    ) {
        self.began = Some(began);
        likely.for_each(|path| _ = self.file(&path));
    }

    fn file(&mut self, path: &Path) -> Option<&mut File> {
        let began = self.began?;
        if !self.files.contains_key(path) && self.used < ROOM {
            self.used += path.as_os_str().len() + 64;
            let (stamp, changed) = look(path);
            let expected = if changed > Some(began) { NO_FILES_STAMP } else { stamp };
            let file = File { expected, since: Some(began), ..File::default() };
            self.files.insert(path.into(), file);
        }
        self.files.get_mut(path)
    }

    pub fn read(&mut self, path: PathBuf) {
        if self.file(&path).is_some() && self.just_read.len() < 256 {
            self.just_read.push(path);
        }
    }

    pub fn write_begins(&mut self, path: &Path) {
        let before_this_step = self.caught_up.saturating_sub(LOOK_EVERY);
        if let Some(file) = self.file(path).filter(|file| !file.is_being_written) {
            let (stamp, changed) = look(path);
            // While agy's write empties the file, it has its new size and still its old time.
            let is_earlier = changed > file.since && changed < Some(before_this_step);
            if stamp != file.expected && is_earlier {
                file.found.get_or_insert(stamp);
            }
            file.is_being_written = true;
        }
    }

    pub fn write_ends(&mut self, path: &Path, succeeded: bool) {
        let Some(file) = self.file(path) else { return };
        file.is_being_written = false;
        if succeeded {
            (file.expected, file.since) = look(path);
            // If that is what we found, it was this very write, and agy reported it late.
            file.was_excused |= file.found.take_if(|found| *found == file.expected).is_some();
        }
    }

    /// For a write that may have been cancelled. It stands only if it came `in_time` to run, and
    /// the file did not change before it.
    pub fn doubt(&mut self, path: &Path, in_time: bool) {
        if let Some(file) = self.files.get_mut(path).filter(|file| !in_time || file.was_excused) {
            file.found = Some(NO_FILES_STAMP);
        }
    }

    /// How long to wait between two calls of `catch_up`. None while there is nothing to follow.
    pub fn interval(&self) -> Option<Duration> {
        self.began.map(|_| LOOK_EVERY * (1 + self.files.len() as u32 / 1000))
    }

    /// For when every step that has arrived is handled. It looks at the files that were just read,
    /// and now and then at all. `is_quiet` tells whether still no further step has arrived.
    pub fn catch_up(&mut self, is_quiet: &dyn Fn() -> bool) {
        let (now, just_read) = (clock::now(), std::mem::take(&mut self.just_read));
        let all = Some(now.abs_diff(self.looked_at_all)) >= self.interval();
        let differs = |path: &PathBuf| {
            let file = self.files.get(path).filter(|file| !file.is_being_written)?;
            let (stamp, _) = look(path);
            (stamp != file.expected).then(|| (path.clone(), stamp))
        };
        let others = all.then(|| self.files.keys()).into_iter().flatten();
        let changed: Vec<_> = just_read.iter().chain(others).filter_map(differs).collect();
        if !is_quiet() {
            self.just_read = just_read;
            return;
        }
        self.caught_up = now;
        if all {
            self.looked_at_all = now;
        }
        for (path, stamp) in changed {
            self.files.entry(path).and_modify(|file| _ = file.found.get_or_insert(stamp));
        }
    }

    /// For when agy has ended. Returns the files that are followed.
    pub(in crate::workspace) fn look_at_all(&mut self) -> Vec<PathBuf> {
        self.looked_at_all = Duration::ZERO;
        self.catch_up(&|| true);
        self.files.keys().cloned().collect()
    }

    pub(in crate::workspace) fn expect_as_they_are(&mut self, paths: &[PathBuf]) {
        for path in paths {
            if let Some(file) = self.files.get_mut(path) {
                (file.expected, file.since) = look(path);
            }
        }
    }

    /// Whether, as far as can be told, only agy's own writes have changed the file.
    pub(in crate::workspace) fn vouches_for(&self, path: &Path) -> bool {
        self.files.get(path).is_some_and(|file| {
            file.found.is_none() && (file.is_being_written || look(path).0 == file.expected)
        })
    }
}
