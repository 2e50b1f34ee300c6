//! The stored form of a job and of its result: a line of JSON, its checksum, then a body.
//!
//! Within a format, a new field must be one that an older version can safely pass over.

use super::spec::Spec;
use crate::util::checksum_line;
use crate::util::error::{Error, Reason, Result};
use crate::util::json::Json;
use serde_json::Value;
use std::fmt::Display;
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
pub fn read_header<T: Json>(source: &mut impl BufRead, what: &dyn Display) -> Result<(T, u64)> {
    let (mut line, mut found) = (Vec::new(), Vec::new());
    let unread = |error| out_of_reach(what, error);
    source.take(MAX_HEADER).read_until(b'\n', &mut line).map_err(unread)?;
    let header: Value = serde_json::from_slice(&line).unwrap_or_default();
    // Another format may have another kind of checksum.
    if let Some(format) = header["format"].as_u64().filter(|&format| format != FORMAT) {
        return Err(of_another_version(what, &format!("format {format}")));
    }
    let expected = checksum_line(&line);
    source.take(expected.len() as u64).read_to_end(&mut found).map_err(unread)?;
    if found != expected.as_bytes() {
        return Err(damaged(what, &"its checksum does not match"));
    }
    let understood = T::from_json(&header).filter(|_| header["format"] == FORMAT);
    let header = understood.ok_or_else(|| of_another_version(what, "fields or values"))?;
    Ok((header, (line.len() + found.len()) as u64))
}

/// A job's record, with at most `length` bytes of the prompt.
pub fn read_job(path: &Path, length: u64) -> Result<(Spec, String)> {
    let unread = |error| out_of_reach(&path.display(), error);
    let mut record = BufReader::new(File::open(path).map_err(unread)?);
    let (spec, _) = read_header(&mut record, &path.display())?;
    let mut prompt = Vec::new();
    record.take(length).read_to_end(&mut prompt).map_err(unread)?;
    Ok((spec, String::from_utf8_lossy(&prompt).into_owned()))
}

pub fn damaged(what: &dyn Display, problem: &dyn Display) -> Error {
    Reason::Interrupted.because(format!("{what} is damaged and cannot be read: {problem}."))
}

fn of_another_version(what: &dyn Display, unknown: &str) -> Error {
    Reason::NotAllowed.because(format!(
        "{what} has {unknown} that this version of agy-mcp-server does not know, so it is left \
         alone. Restart the client, so that it uses the newest."
    ))
}

pub fn out_of_reach(what: &dyn Display, error: io::Error) -> Error {
    let Error { reason, message } = error.into();
    reason.because(format!("{what} cannot be read just now, so it is left alone: {message}"))
}

/// Whether a record is broken, rather than out of reach or written by another version.
pub fn is_damage(error: &Error) -> bool {
    error.reason == Reason::Interrupted
}
