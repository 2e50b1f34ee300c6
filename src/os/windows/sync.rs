//! Making files survive a power cut. There is one kind of sync, and it is for one file.

use super::files::{mode, set_mode};
use crate::util::error::At;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

pub use {flush as write_out, flush_dir as write_out_dir};

pub fn flush(file: &File) -> io::Result<()> {
    file.sync_all()
}

/// NTFS journals names by itself, and a folder cannot be flushed.
pub fn flush_dir(_dir: &Path) -> io::Result<()> {
    Ok(())
}

/// Makes these files durable. Folders, links and paths that are gone are passed over. An error on
/// one file does not keep the others from their flush.
pub fn flush_all(paths: &[PathBuf]) -> io::Result<()> {
    let flush_one = |path: &PathBuf| match flush_path(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(())
        }
        flushed => flushed.at(path),
    };
    paths.iter().map(flush_one).fold(Ok(()), Result::and)
}

fn flush_path(path: &Path) -> io::Result<()> {
    let present = path.symlink_metadata()?;
    if !present.is_file() {
        return Ok(());
    }
    let open = || File::options().write(true).open(path);
    if !present.permissions().readonly() {
        return flush(&open()?);
    }
    // A flush needs write access, which an open file keeps when it is made read-only again.
    set_mode(path, 0o644)?;
    let file = open();
    set_mode(path, mode(&present))?;
    flush(&file?)
}
