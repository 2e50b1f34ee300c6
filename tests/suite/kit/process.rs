//! A process of the stand-in, as it recorded itself.

use std::fs::{self, File, TryLockError};
use std::ops::Deref;
use std::path::{Path, PathBuf};

use super::{Value, strings};

pub struct Process {
    record: Value,
    lock: PathBuf,
}

impl Process {
    /// Oldest first.
    pub(super) fn all_in(folder: &Path) -> Vec<Self> {
        let read = |path: PathBuf| {
            let record = serde_json::from_slice(&fs::read(&path).ok()?).ok()?;
            Some(Self { record, lock: path.with_extension("lock") })
        };
        let mut paths: Vec<_> =
            fs::read_dir(folder).unwrap().flatten().map(|entry| entry.path()).collect();
        paths.retain(|path| path.extension().is_some_and(|extension| extension == "json"));
        paths.sort();
        paths.into_iter().filter_map(read).collect()
    }

    pub fn alive(&self) -> bool {
        is_locked(&self.lock)
    }

    pub fn has_flag(&self, flag: &str) -> bool {
        strings(&self["argv"]).contains(&flag)
    }

    pub fn flag(&self, flag: &str) -> Option<&str> {
        strings(&self["argv"]).into_iter().skip_while(|argument| *argument != flag).nth(1)
    }

    pub fn prompt(&self) -> &str {
        self["prompt"].as_str().expect("agy was given a prompt")
    }

    /// The `allow` or `deny` list of its settings.
    pub fn rules(&self, list: &str) -> Vec<&str> {
        strings(&self["settings"]["permissions"][list])
    }

    #[track_caller]
    pub fn assert_rules(&self, list: &str, expected: &[&str]) -> &Self {
        let rules = self.rules(list);
        for rule in expected {
            assert!(rules.contains(rule), "{list} lacks {rule}: {rules:?}");
        }
        self
    }
}

impl Deref for Process {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.record
    }
}

pub(super) fn is_locked(path: &Path) -> bool {
    File::open(path)
        .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}
