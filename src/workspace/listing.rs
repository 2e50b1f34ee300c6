//! The names of a project's files, for a reader who cannot list them.

use super::ignored::Ignored;
use super::join;
use super::snapshot::names::is_never_a_change;
use crate::util::sort_by;
use std::collections::VecDeque;
use std::fs;
use std::path::Path;

/// One name a line, those nearest the top first, until about `room` bytes are used.
pub fn list_files(root: &Path, scratch: &Path, room: usize) -> String {
    let ignored = Ignored::ask(root, scratch, &|| false);
    let mut list = String::new();
    let mut dirs = VecDeque::from([(root.to_owned(), Vec::new())]);
    while let Some((dir, relative)) = dirs.pop_front() {
        let mut entries: Vec<_> = fs::read_dir(dir)
            .into_iter()
            .flatten()
            .flatten()
            .filter(|entry| !is_never_a_change(entry.file_name().as_encoded_bytes()))
            .collect();
        sort_by(&mut entries, fs::DirEntry::file_name);
        for entry in entries {
            let path = join(&relative, entry.file_name().as_encoded_bytes());
            if ignored.contains(&path) {
                continue;
            } else if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                dirs.push_back((entry.path(), path));
            } else if list.len() < room {
                list += &String::from_utf8_lossy(&path).replace(char::is_control, "?");
                list.push('\n');
            } else {
                return list + "(and more)\n";
            }
        }
    }
    list
}
