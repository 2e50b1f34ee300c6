//! The stored form of a job and of its result: a line of JSON, its checksum, then a body.

use super::spec::Spec;
use crate::util::checksum_line;
use crate::util::error::{At, Error, Reason, Result};
use crate::util::json::Json;
use serde_json::Value;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;

const FORMAT: u64 = 1;
const MAX_HEADER: u64 = 32 << 20;

pub fn write_header(out: &mut dyn Write, header: &impl Json) -> io::Result<()> {
    let mut header = header.to_json();
    header["format"] = FORMAT.into();
    let line = format!("{header}\n");
    out.write_all((line.clone() + &checksum_line(line.as_bytes())).as_bytes())
}

/// The header and its length in bytes. `what` names the record in an error.
pub fn read_header<T: Json>(
    source: &mut impl BufRead,
    what: &dyn std::fmt::Display,
) -> Result<(T, u64)> {
    let mut line = Vec::new();
    source.take(MAX_HEADER).read_until(b'\n', &mut line).map_err(|error| damaged(what, &error))?;
    let header: Value = serde_json::from_slice(&line).map_err(|error| damaged(what, &error))?;
    if let Some(format) = header["format"].as_u64().filter(|&format| format != FORMAT) {
        return Err(Reason::NotAllowed.because(format!(
            "{what} has format {format}, which this version of agy-mcp-server does not know. \
             Restart the client, so that it uses the newest."
        )));
    }
    let (expected, mut found) = (checksum_line(&line), Vec::new());
    source
        .take(expected.len() as u64)
        .read_to_end(&mut found)
        .map_err(|error| damaged(what, &error))?;
    let header = T::from_json(&header).filter(|_| found == expected.as_bytes());
    Ok((
        header.ok_or_else(|| damaged(what, &"its checksum does not match"))?,
        (line.len() + found.len()) as u64,
    ))
}

/// A job's record, with at most `length` bytes of the prompt.
pub fn read_job(path: &Path, length: u64) -> Result<(Spec, String)> {
    let mut record = BufReader::new(File::open(path).at(path)?);
    let (spec, _) = read_header(&mut record, &path.display())?;
    let mut prompt = Vec::new();
    record.take(length).read_to_end(&mut prompt).at(path)?;
    Ok((spec, String::from_utf8_lossy(&prompt).into_owned()))
}

pub fn damaged(what: &dyn std::fmt::Display, problem: &dyn std::fmt::Display) -> Error {
    Reason::Interrupted.because(format!("{what} is damaged and cannot be read: {problem}."))
}

/// Whether a record is broken, rather than out of reach or written by a later version.
pub fn is_damage(error: &Error) -> bool {
    error.reason == Reason::Interrupted
}
