//! A text's edits as the hunks of a unified diff.

use super::lines::{Edit, lines};
use crate::util::text::head;
use std::io::{self, Write};
use std::ops::Range;

const CONTEXT: usize = 3;

pub fn write(out: &mut dyn Write, old: &str, new: &str, edits: &[Edit]) -> io::Result<()> {
    let total = lines(old).count();
    let (mut old, mut new) = (Reader::new(old), Reader::new(new));
    for hunk in edits.chunk_by(|a, b| b.old.start - a.old.end <= 2 * CONTEXT) {
        let (first, last) = (&hunk[0], &hunk[hunk.len() - 1]);
        let (before, after) = (first.old.start.min(CONTEXT), (total - last.old.end).min(CONTEXT));
        let old_lines = first.old.start - before..last.old.end + after;
        let new_lines = first.new.start - before..last.new.end + after;
        old.skip_to(old_lines.start);
        let heading = head(old.heading, 80).trim_end();
        let space = if heading.is_empty() { "" } else { " " };
        writeln!(out, "@@ -{} +{} @@{space}{heading}", span(&old_lines), span(&new_lines))?;
        for edit in hunk {
            old.print_to(edit.old.start, b' ', out)?;
            old.print_to(edit.old.end, b'-', out)?;
            new.skip_to(edit.new.start);
            new.print_to(edit.new.end, b'+', out)?;
        }
        old.print_to(old_lines.end, b' ', out)?;
    }
    Ok(())
}

fn span(lines: &Range<usize>) -> String {
    match lines.len() {
        0 => format!("{},0", lines.start),
        1 => lines.end.to_string(),
        count => format!("{},{count}", lines.start + 1),
    }
}

/// Goes through a text once, line by line.
struct Reader<'a> {
    rest: &'a str,
    read: usize,
    /// The last line so far that looks like the start of a definition.
    heading: &'a str,
}

impl<'a> Reader<'a> {
    fn new(text: &'a str) -> Reader<'a> {
        Reader { rest: text, read: 0, heading: "" }
    }

    fn next_before(&mut self, end: usize) -> Option<&'a str> {
        let line = lines(self.rest).next().filter(|_| self.read < end)?;
        (self.rest, self.read) = (&self.rest[line.len()..], self.read + 1);
        if line.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_' || c == '$') {
            self.heading = line;
        }
        Some(line)
    }

    fn skip_to(&mut self, end: usize) {
        while self.next_before(end).is_some() {}
    }

    fn print_to(&mut self, end: usize, sign: u8, out: &mut dyn Write) -> io::Result<()> {
        while let Some(line) = self.next_before(end) {
            out.write_all(&[sign])?;
            out.write_all(line.as_bytes())?;
            if !line.ends_with('\n') {
                out.write_all(b"\n\\ No newline at end of file\n")?;
            }
        }
        Ok(())
    }
}
