//! The answers of slow probes, kept on disk for a day.

use crate::config::Config;
use crate::os;
use crate::util::checksum_line;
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
        let (value, sum) = bytes.split_at(
            bytes.iter().position(|&byte| byte == b'\n').map_or(bytes.len(), |end| end + 1),
        );
        // A bare yes or no cannot be damaged into the other.
        let sound = sum == checksum_line(value).as_bytes() || matches!(value, b"true" | b"false");
        T::from_slice(value).filter(|_| sound)
    }

    /// Failing to keep an answer only costs another probe.
    pub fn set(&self, value: &impl Json) {
        let _ = self.0.parent().map(|dir| os::private_dir().recursive(true).create(dir));
        let line = value.to_line();
        let _ =
            os::replace(&self.0, |file| write!(file, "{line}{}", checksum_line(line.as_bytes())));
    }

    pub fn forget(&self) {
        let _ = fs::remove_file(&self.0);
    }
}
