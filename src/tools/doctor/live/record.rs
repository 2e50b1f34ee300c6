//! What the live checks found, kept for the plain doctor and for later jobs.

use super::{Row, Verdict};
use crate::agy::install::Agy;
use crate::config::{Access, Config};
use crate::os;
use crate::util::clock;
use crate::util::json::{Json, json_struct};
use std::path::PathBuf;
use std::{fs, io};

json_struct! {
    #[derive(Default)]
    pub struct Record {
        /// The version on which the rows broke.
        pub agy: Option<String>,
        pub broken: Vec<Row>,
        pub last_pass: Option<Pass>,
    }
}

json_struct! {
    pub struct Pass {
        pub at: String,
        pub agy: String,
        pub only_read: bool,
        pub held: u64,
        pub not_tried: u64,
    }
}

fn file(config: &Config) -> PathBuf {
    config.cache_dir().join("live-check")
}

impl Record {
    /// Rows that broke on another version say nothing of this one, so they are left out.
    pub fn read(config: &Config, agy: &Agy) -> Record {
        let stored = fs::read(file(config)).ok().and_then(|bytes| Record::from_slice(&bytes));
        let mut record = stored.unwrap_or_default();
        if record.agy != agy.version {
            (record.agy, record.broken) = (agy.version.clone(), Vec::new());
        }
        record
    }

    /// The broken claims that `keep` picks, as a list in a sentence. None if there are none.
    pub fn broken_claims(&self, keep: &dyn Fn(&Row) -> bool) -> Option<String> {
        let claim = |row: &Row| match row.level {
            Some(level) => format!("\"{} {}\"", level.word(), row.claim),
            None => format!("\"{}\"", row.claim),
        };
        let claims: Vec<_> = self.broken.iter().filter(|row| keep(row)).map(claim).collect();
        (!claims.is_empty()).then(|| claims.join(", "))
    }
}

/// Adds a check's rows. It passes if it has proved the levels `up_to` one and nothing is broken.
/// Returns whether it did.
pub(super) fn add(record: &mut Record, agy: &Agy, rows: &[Row], up_to: Option<Access>) -> bool {
    // A row that the model did not try this time is still broken.
    let was_tried = |old: &Row| {
        rows.iter().any(|row| {
            row.verdict != Verdict::NotTried && (row.level, &row.claim) == (old.level, &old.claim)
        })
    };
    record.broken.retain(|old| !was_tried(old));
    record.broken.extend(rows.iter().filter(|row| row.verdict == Verdict::Broken).cloned());
    let passed = up_to.is_some() && record.broken.is_empty();
    if passed {
        record.last_pass = Some(Pass {
            at: clock::rfc3339(clock::now()),
            agy: agy.version().into(),
            only_read: up_to == Some(Access::Read),
            held: Verdict::Held.count(rows),
            not_tried: Verdict::NotTried.count(rows),
        });
    }
    passed
}

pub(super) fn save(config: &Config, record: &Record) -> io::Result<()> {
    os::private_dir().recursive(true).create(config.cache_dir())?;
    os::write_whole(&file(config), |file| file.write_all(record.to_line().as_bytes()))
}

/// What a job at this level must tell its caller.
pub fn warning(config: &Config, agy: &Agy, access: Access) -> Option<String> {
    let claims = Record::read(config, agy).broken_claims(&|row| row.level == Some(access))?;
    Some(format!(
        "`agy-mcp-server doctor --live` found that on agy {} these claims do not hold: {claims}.",
        agy.version()
    ))
}
