//! Reading lines and the ends of files in bounded memory.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

const BUFFER: usize = 32 * 1024;
const LINE_END: usize = "\r\n".len();

pub struct Lines<R> {
    reader: BufReader<R>,
    line: Vec<u8>,
    limit: usize,
    /// The room that `line` keeps after a long one.
    kept: usize,
    position: u64,
}

#[derive(Clone, Copy)]
pub enum Line<'a> {
    /// Without its line ending, which the last line may lack.
    Whole(&'a [u8]),
    /// The start of a line that was longer than the limit.
    TooLong(&'a [u8]),
}

impl<R: Read> Lines<R> {
    pub fn new(source: R, limit: usize) -> Self {
        Lines {
            reader: BufReader::with_capacity(BUFFER, source),
            line: Vec::new(),
            limit,
            kept: BUFFER,
            position: 0,
        }
    }

    /// For many long lines: growing and shrinking for each would leave the heap full of holes.
    pub fn roomy(source: R, limit: usize) -> Self {
        let kept = limit + LINE_END;
        Lines { line: Vec::with_capacity(kept), kept, ..Lines::new(source, limit) }
    }

    /// The next line. A read error ends the stream as its end does.
    pub fn next(&mut self) -> Option<Line<'_>> {
        self.line.clear();
        self.line.shrink_to(self.kept);
        let most = (self.limit + LINE_END) as u64;
        let read = self
            .reader
            .by_ref()
            .take(most)
            .read_until(b'\n', &mut self.line)
            .ok()
            .filter(|&read| read > 0)?;
        self.position += read as u64;
        if read as u64 == most && !self.line.ends_with(b"\n") {
            self.position += self.reader.skip_until(b'\n').ok()? as u64;
            return Some(Line::TooLong(&self.line));
        }
        let line = self.line.strip_suffix(b"\n").unwrap_or(&self.line);
        let line = line.strip_suffix(b"\r").unwrap_or(line);
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
        Some(if line.len() > self.limit { Line::TooLong(line) } else { Line::Whole(line) })
    }

    /// How many bytes the lines so far have taken.
    pub fn position(&self) -> u64 {
        self.position
    }

    /// Whether the next line is already here, so that asking for it will not block.
    pub fn has_more(&self) -> bool {
        self.reader.buffer().contains(&b'\n')
    }
}

/// Up to `length` bytes of a file, from `start`.
pub fn read_range(mut file: &File, start: u64, length: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(length.min(BUFFER as u64) as usize);
    file.seek(SeekFrom::Start(start))?;
    file.take(length).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The whole lines among the last `length` bytes of a file; nothing if it cannot be read.
pub fn tail(path: &Path, length: u64) -> String {
    let read = || {
        let file = File::open(path)?;
        let start = file.metadata()?.len().saturating_sub(length);
        let bytes = read_range(&file, start, length)?;
        let cut = if start == 0 {
            0
        } else {
            bytes.iter().position(|&byte| byte == b'\n').map_or(0, |end| end + 1)
        };
        io::Result::Ok(String::from_utf8_lossy(&bytes[cut..]).into_owned())
    };
    read().unwrap_or_default()
}
