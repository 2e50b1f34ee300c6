//! The answers of slow probes, kept on disk for a day.

use crate::config::Config;
use crate::os;
use crate::util::clock::{self, DAY};
use crate::util::json::Json;
use std::fs::{self, File};
use std::io::Read;
use std::path::PathBuf;

pub struct Cached(PathBuf);

impl Cached {
    pub fn new(config: &Config, name: &str) -> Cached {
        Cached(config.cache_dir().join(name))
    }

    pub fn get<T: Json>(&self) -> Option<T> {
        let mut file = File::open(&self.0).ok()?;
        let mut bytes = Vec::new();
        file.metadata().ok().filter(|metadata| clock::age(metadata) < DAY)?;
        file.read_to_end(&mut bytes).ok()?;
        T::from_slice(&bytes)
    }

    /// Failing to keep an answer only costs another probe.
    pub fn set(&self, value: &impl Json) {
        let _ = self.0.parent().map(|dir| os::private_dir().recursive(true).create(dir));
        let _ = os::write_whole(&self.0, |file| file.write_all(value.to_line().as_bytes()));
    }

    pub fn forget(&self) {
        let _ = fs::remove_file(&self.0);
    }
}
