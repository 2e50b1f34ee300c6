//! What a runner notes while it works, for those who look on and for whoever finds it dead.

use super::{Job, record};
use crate::agy::events::Usage;
use crate::os;
use crate::util::error::{Result, if_present};
use crate::util::json::{Json, json_struct};
use serde_json::{Map, Value};
use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

json_struct! {
    /// Each line of the file sets some of these fields, and the last line to set one wins.
    #[derive(Default)]
    pub struct Journal {
        /// For people who want to find the process. We never signal it.
        pub runner: Option<u64>,
        /// The job's `cwd` once more, by which its snapshots are found if its record is damaged.
        pub project: Option<PathBuf>,
        pub waiting_for: Option<String>,
        pub started_millis: Option<u64>,
        pub conversation: Option<String>,
        /// Where an isolated job works.
        pub copy: Option<PathBuf>,
        /// Where the current turn starts in the output file.
        pub turn_start: Option<u64>,
        pub earlier_usage: Option<Usage>,
        pub warnings: Option<Vec<String>>,
    }
}

impl Job {
    pub(super) fn note(&self, news: Journal) -> io::Result<()> {
        os::append(&self.file("journal"))?.write_all(news.to_line().as_bytes())
    }

    pub fn journal(&self) -> Journal {
        self.read_journal().unwrap_or_default()
    }

    /// For those who must not take a journal that is out of reach for an empty one.
    pub(super) fn read_journal(&self) -> Result<Journal> {
        let path = self.file("journal");
        let bytes = if_present(fs::read(&path))
            .map_err(|error| record::out_of_reach(&path.display(), error))?
            .unwrap_or_default();
        let lines = bytes
            .split(|&byte| byte == b'\n')
            .filter_map(|line| serde_json::from_slice::<Map<_, _>>(line).ok());
        Ok(Journal::from_json(&Value::Object(lines.flatten().collect())).unwrap_or_default())
    }
}
