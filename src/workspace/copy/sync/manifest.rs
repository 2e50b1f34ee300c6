//! What a sync left in a copy, so that the next one and the job's snapshots can skip it.
//!
//! Each file has one key, made of its path, its stamp in the copy and its stamp in the project. A
//! change on either side gives a key that is not in here. So a manifest that is lost, cut or older
//! than the copy costs time and nothing else.

use crate::os;
use crate::util::{hash, hash_more};
use crate::workspace::node::Stamp;
use std::collections::HashSet;
use std::fs::{self, Metadata};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

/// The coarsest step of any disk's clock, and a little more.
const LONGEST_TICK: u32 = 2100;

#[derive(Default)]
pub struct Manifest {
    /// What the copy's files took.
    pub bytes: u64,
    keys: HashSet<u64>,
}

/// `path` is below the copy's top, and `file` what is there.
pub fn key(path: &[u8], file: &Metadata, copy: Stamp, source: u64) -> u64 {
    let marks = [copy.value, os::mode(file).into(), source];
    hash_more(hash(path), marks.map(u64::to_le_bytes).as_flattened())
}

impl Manifest {
    pub fn new(bytes: u64, keys: Vec<u64>) -> Manifest {
        Manifest { bytes, keys: keys.into_iter().collect() }
    }

    pub fn read(path: &Path) -> Manifest {
        let stored = fs::read(path).unwrap_or_default();
        let mut numbers = stored.as_chunks().0.iter().map(|&number| u64::from_le_bytes(number));
        Manifest::new(numbers.next().unwrap_or(0), numbers.collect())
    }

    pub fn has(&self, key: u64) -> bool {
        self.keys.contains(&key)
    }

    /// Returns once the disk's clock has moved on. Until then a file could change and keep its stamp.
    pub fn write(&self, path: &Path) -> io::Result<()> {
        let changed = || -> io::Result<Duration> {
            Ok(os::change_marks(|| PathBuf::from(path), &path.metadata()?).0)
        };
        let numbers = [&self.bytes].into_iter().chain(&self.keys);
        os::replace(path, |out| { numbers }.try_for_each(|it| out.write_all(&it.to_le_bytes())))?;
        let written = changed()?;
        for _ in 0..LONGEST_TICK {
            // One more key, which no file has.
            os::append(path)?.write_all(&[0; 8])?;
            if changed()? > written {
                break;
            }
            thread::sleep(Duration::from_millis(1));
        }
        Ok(())
    }
}
