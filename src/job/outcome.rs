//! How a job ended. It is written once and never changes.

use crate::agy::events::Usage;
use crate::util::error::{Error, Result};
use crate::util::json::json_struct;
use crate::util::lines::read_range;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

json_struct! {
    /// The record's body holds the parts: the structured output, the changes, then the answer.
    #[derive(Default)]
    pub struct Outcome {
        pub cancelled: bool,
        pub failure: Option<Error>,
        pub partial: bool,
        pub conversation: Option<String>,
        pub requested_conversation: Option<String>,
        pub resumed: Option<bool>,
        pub num_turns: Option<u64>,
        pub model: Option<String>,
        pub exit_code: Option<i64>,
        pub millis: Option<u64>,
        pub usage: Option<Usage>,
        pub denied: Vec<String>,
        pub retry_at: Option<String>,
        pub warnings: Vec<String>,
        pub progress: Vec<String>,
        pub verify: Option<Verify>,
        /// Whether the project's archive holds the job's changes.
        pub tracked: bool,
        /// None for a job that cannot write, or whose changes could not be recorded.
        pub total_files: Option<u64>,
        pub structured_bytes: u64,
        pub changes_bytes: u64,
        pub answer_bytes: u64,
    }
}

json_struct! {
    pub struct Verify {
        pub passed: bool,
        pub exit_code: Option<i64>,
        pub rounds: u64,
        pub output: String,
    }
}

impl Outcome {
    pub fn succeeded(&self) -> bool {
        !self.cancelled && self.failure.is_none()
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    StructuredOutput,
    Changes,
    Answer,
}

/// A finished job's result, open for reading any range of its parts.
pub struct Finished {
    pub outcome: Outcome,
    file: File,
    /// Where each part starts, and where the last one ends.
    bounds: [u64; 4],
}

impl Finished {
    pub(super) fn read(file: File, path: &Path) -> Result<Finished> {
        let (outcome, start): (Outcome, _) =
            super::record::read_header(&mut BufReader::new(&file), &path.display())?;
        let changes = start.saturating_add(outcome.structured_bytes);
        let answer = changes.saturating_add(outcome.changes_bytes);
        let bounds = [start, changes, answer, answer.saturating_add(outcome.answer_bytes)];
        if file.metadata()?.len() != bounds[3] {
            return Err(super::record::damaged(&path.display(), &"its length is wrong"));
        }
        Ok(Finished { outcome, file, bounds })
    }

    pub fn len(&self, part: Part) -> u64 {
        self.bounds[part as usize + 1] - self.bounds[part as usize]
    }

    /// The changed files, one JSON object each.
    pub fn changes(&self) -> io::Result<impl Iterator<Item = Vec<u8>>> {
        (&self.file).seek(SeekFrom::Start(self.bounds[Part::Changes as usize]))?;
        Ok(BufReader::new((&self.file).take(self.len(Part::Changes)))
            .split(b'\n')
            .map_while(io::Result::ok))
    }

    pub fn range(&self, part: Part, offset: u64, length: u64) -> io::Result<Vec<u8>> {
        let offset = offset.min(self.len(part));
        read_range(
            &self.file,
            self.bounds[part as usize] + offset,
            length.min(self.len(part) - offset),
        )
    }
}
