//! Copying one file. It is always made anew: the old one may be a hard link to the user's.

use super::tree::Item;
use super::zone::Zone;
use crate::os;
use crate::util::error::At;
use crate::workspace::check_stop;
use crate::workspace::copy::relocate::Relocation;
use crate::workspace::node::Stamp;
use crate::workspace::snapshot::names::matches;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;
use std::time::{Duration, SystemTime};

/// Source files beyond this are not searched, and others are searched in pieces of it.
const PIECE: u64 = 1 << 20;
/// Copied between two looks at whether to stop.
const STRIDE: u64 = 16 << 20;
/// In 1980, which every disk can store.
const LONG_AGO: Duration = Duration::from_secs(316_000_000);
const PROSE: &[&str] = &["*.md", "*.txt", "*.rst", "*.log", "*.ipynb"];
const READ_BY_CMAKE: &[&str] = &["CMakeLists.txt", "CMakeCache.txt"];

pub enum Outcome {
    Written {
        /// It names the project still, and was not changed.
        names_project: bool,
        /// The original has not changed since the scan.
        is_as_scanned: bool,
    },
    Vanished,
    Unreadable,
    /// A program that would start the original's Python.
    Unfit,
}

pub struct Copier<'a> {
    pub relocation: &'a Relocation,
    pub now: SystemTime,
    pub stopped: &'a dyn Fn() -> bool,
}

impl Copier<'_> {
    pub fn copy(&self, item: &Item, from: &Path, to: &Path) -> io::Result<Outcome> {
        let mut source = match File::open(from) {
            Ok(source) => source,
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Outcome::Vanished),
            Err(_) => return Ok(Outcome::Unreadable),
        };
        let mut copy = os::private_file().write(true).create_new(true).open(to).at(to)?;
        let filled = self.fill(item, &mut source, &mut copy);
        let is_launcher = item.zone == Zone::Scripts && matches(&item.name, &["*.exe"]);
        let names_project = match filled {
            Ok(names_project) if !(names_project && is_launcher) => names_project,
            Err(error) if is_about_the_copy(&error) => return Err(error).at(to),
            _ => {
                drop(copy);
                os::remove_file(to).at(to)?;
                return Ok(if filled.is_ok() { Outcome::Unfit } else { Outcome::Unreadable });
            }
        };
        let modified = match item.zone {
            Zone::Source => self.now,
            // Cargo may have compiled the last job's version since.
            Zone::Ignored | Zone::Dependency if item.name.ends_with(b".rs") => self.now,
            // Then make and its like build it again.
            Zone::Ignored | Zone::Build if names_project => SystemTime::UNIX_EPOCH + LONG_AGO,
            _ => SystemTime::UNIX_EPOCH + item.modified,
        };
        copy.set_modified(modified).and_then(|()| os::set_file_mode(&copy, item.mode)).at(to)?;
        let stamp = source.metadata().map(|file| Stamp::of(|| from.into(), &file).value);
        Ok(Outcome::Written { names_project, is_as_scanned: stamp.ok() == Some(item.stamp.value) })
    }

    /// Returns whether the copy names the project.
    fn fill(&self, item: &Item, source: &mut File, copy: &mut File) -> io::Result<bool> {
        let mut names_project = false;
        if item.zone.is_relocated(self.relocation.is_distinctive()) || self.may_run(item) {
            names_project = self.copy_searching(item, source, copy)?;
        } else {
            while io::copy(&mut source.take(STRIDE), copy)? == STRIDE {
                check_stop(self.stopped)?;
            }
        }
        Ok(names_project)
    }

    /// Whether it is source through which a check could reach the original.
    fn may_run(&self, item: &Item) -> bool {
        let is_script = || item.mode & 0o100 != 0 || matches(&item.name, &["*.sh", "Makefile"]);
        item.zone == Zone::Source
            && item.length <= PIECE
            && (matches(&item.name, READ_BY_CMAKE)
                || (!matches(&item.name, PROSE)
                    && (self.relocation.is_distinctive() || is_script())))
    }

    fn copy_searching(&self, item: &Item, source: &mut File, copy: &mut File) -> io::Result<bool> {
        let mut buffer = Vec::with_capacity(item.length.min(PIECE) as usize + 1);
        let (mut is_text, mut names_project) = (None, false);
        loop {
            check_stop(self.stopped)?;
            let is_last = source.take(PIECE).read_to_end(&mut buffer)? < PIECE as usize;
            let is_first = is_text.is_none();
            let is_text = *is_text.get_or_insert_with(|| !buffer.contains(&0));
            // No path spans two lines.
            let line_end = || buffer.iter().rposition(|&byte| byte == b'\n').filter(|_| !is_last);
            let piece = &buffer[..line_end().map_or(buffer.len(), |end| end + 1)];
            let changed = match item.zone {
                Zone::Source => None,
                _ if is_text && is_first => self.relocation.apply_to_script(piece),
                _ if is_text => self.relocation.apply(piece),
                Zone::Scripts if is_first && is_last => self.launcher(piece),
                _ => None,
            };
            let is_searched = match item.zone {
                Zone::Source => is_text,
                Zone::Ignored | Zone::Build => !is_text,
                _ => !is_text && is_first && is_last && changed.is_none(),
            };
            names_project = names_project || (is_searched && self.relocation.is_in(piece));
            copy.write_all(changed.as_deref().unwrap_or(piece))?;
            if is_last {
                return Ok(names_project);
            }
            buffer.drain(..piece.len());
        }
    }

    /// A launcher that pip has made on Windows is a program, a `#!` line and a zip file.
    fn launcher(&self, bytes: &[u8]) -> Option<Vec<u8>> {
        let archive = bytes.windows(5).rposition(|start| start == b"\nPK\x03\x04")?;
        let line = bytes[..archive].windows(2).rposition(|start| start == b"#!")? + 2;
        let python = self.relocation.apply(bytes[line..archive].trim_ascii())?;
        let quote = &b"\""[..usize::from(!python.starts_with(b"\""))];
        Some([&bytes[..line], quote, &python, quote, &bytes[archive..]].concat())
    }
}

/// Any other error is taken to be the original's.
fn is_about_the_copy(error: &io::Error) -> bool {
    use ErrorKind::*;
    matches!(error.kind(), Interrupted | StorageFull | QuotaExceeded | FileTooLarge)
}
