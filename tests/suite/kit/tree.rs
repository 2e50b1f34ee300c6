//! A folder's exact content, to compare with what it holds later.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use super::os;

#[derive(Clone, Debug, PartialEq)]
pub enum Node {
    Dir { mode: u32 },
    File { mode: u32, bytes: Vec<u8> },
    Link(PathBuf),
}

/// Every path below a folder, `.git` included, as bytes with `/`.
#[derive(Clone, Default, PartialEq)]
pub struct Tree(pub BTreeMap<Vec<u8>, Node>);

impl Tree {
    pub fn of(root: impl AsRef<Path>) -> Self {
        let mut tree = Self::default();
        tree.read(root.as_ref(), &[]);
        tree
    }

    fn read(&mut self, folder: &Path, prefix: &[u8]) {
        for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
            let name = [prefix, entry.file_name().as_encoded_bytes()].concat();
            let (path, file) = (entry.path(), entry.metadata().unwrap());
            let node = if file.is_symlink() {
                Node::Link(fs::read_link(path).unwrap())
            } else if file.is_dir() {
                self.read(&path, &[&name[..], b"/"].concat());
                Node::Dir { mode: os::mode(&file) }
            } else {
                Node::File { mode: os::mode(&file), bytes: fs::read(path).unwrap() }
            };
            self.0.insert(name, node);
        }
    }

    /// Leaves out a path and all below it.
    pub fn without(mut self, path: &str) -> Self {
        self.0.retain(|name, _| !is_under(name, path));
        self
    }

    /// Takes a path and all below it from another tree.
    pub fn with(self, path: &str, other: &Self) -> Self {
        let mut tree = self.without(path);
        tree.0.extend(other.0.clone().into_iter().filter(|(name, _)| is_under(name, path)));
        tree
    }

    /// The files and links that differ, as a report shows them.
    pub fn changed_files(&self, other: &Self) -> Vec<String> {
        let files = |tree: &Self| {
            let mut files = tree.clone();
            files.0.retain(|_, node| !matches!(node, Node::Dir { .. }));
            files
        };
        files(self).differences(&files(other))
    }

    fn differences(&self, other: &Self) -> Vec<String> {
        let names: BTreeSet<_> = self.0.keys().chain(other.0.keys()).collect();
        let differing = names.into_iter().filter(|&name| self.0.get(name) != other.0.get(name));
        differing.map(|name| String::from_utf8_lossy(name).into()).collect()
    }

    #[track_caller]
    pub fn assert_is(&self, expected: &Self) {
        let paths = self.differences(expected);
        if let Some(first) = paths.first() {
            let [is, not] =
                [self, expected].map(|tree| format!("{:?}", tree.0.get(first.as_bytes())));
            panic!(
                "{first} is {is:.200}, not {not:.200}; all that differ: {:.1000}",
                paths.join(", ")
            );
        }
    }
}

fn is_under(name: &[u8], path: &str) -> bool {
    name.strip_prefix(path.as_bytes()).is_some_and(|rest| matches!(rest, [] | [b'/', ..]))
}
