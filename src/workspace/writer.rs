//! Carrying out a plan's steps. New content is written beside its place first, so a full disk stops
//! the work before any of the user's files is touched.

use super::archive::Objects;
use super::changes::{Change, Changes};
use super::node::{Node, is_dir};
use super::plan::Inspector;
use super::{Project, ancestors, on_disk};
use crate::os;
use crate::util::error::At;
use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

const STAGED: &str = ".agy-mcp-staged-";
const OWNER_MAY_ENTER: u32 = 0o700;

/// Steps whose new files are written and synced, under temporary names.
pub struct Staged<'a> {
    root: &'a Path,
    steps: &'a Changes,
    files: Vec<Option<PathBuf>>,
}

impl<'a> Staged<'a> {
    pub fn new(
        project: &'a Project,
        objects: &mut Objects,
        steps: &'a Changes,
    ) -> io::Result<Staged<'a>> {
        let path = |at: &[u8]| on_disk(&project.root, at);
        let mut staged = Vec::new();
        for (number, (at, step)) in steps.iter().enumerate() {
            let beside = ancestors(at).rfind(|&dir| !steps.contains_key(dir)).unwrap_or_default();
            let temporary = path(beside).join(format!("{STAGED}{number}"));
            let new = step.new.filter(|_| !(is_dir(step.old) && is_dir(step.new)));
            new.map(|node| make(objects, node, &temporary, Purpose::StagedFor(&path(at))))
                .transpose()
                .at(&path(at))?;
            staged.push(new.map(|_| temporary));
        }
        // Staging takes time, in which the user may have saved a file.
        let mut inspector = Inspector::new(project, objects);
        for (at, step) in steps {
            if inspector.look(at)? != step.old {
                return Err(io::Error::other("it changed just now; call again")).at(&path(at));
            }
        }
        Ok(Staged { root: &project.root, steps, files: staged })
    }

    pub fn put_in_place(self) -> io::Result<()> {
        let Staged { root, steps, files: staged } = self;
        let path = |at: &[u8]| on_disk(root, at);
        for (at, step) in steps {
            if let Some(Node::Dir { mode }) = step.old
                && mode & OWNER_MAY_ENTER != OWNER_MAY_ENTER
            {
                os::set_mode(&path(at), mode | OWNER_MAY_ENTER).at(&path(at))?;
            }
        }
        steps.iter().rev().try_for_each(|(at, step)| clear(&path(at), *step).at(&path(at)))?;
        for ((at, step), staged) in steps.iter().zip(staged) {
            let path = path(at);
            if step.old.is_none() && path.symlink_metadata().is_ok() {
                return Err(io::Error::other(
                    "a file of that name, in some letter case, is in the way",
                ))
                .at(&path);
            }
            staged.map(|staged| os::rename(&staged, &path)).transpose().at(&path)?;
        }
        for (at, step) in steps.iter().rev() {
            if let Some(Node::Dir { mode }) = step.new {
                os::set_mode(&path(at), mode).at(&path(at))?;
            }
        }
        // Some of these folders are gone, and some file systems cannot sync one.
        folders(steps).into_iter().for_each(|dir| _ = os::flush_dir(&path(dir)));
        Ok(())
    }
}

pub enum Purpose<'a> {
    /// It is to be renamed to this path.
    StagedFor(&'a Path),
    /// A part of a copy, which need not survive a power cut.
    Copy,
}

/// Makes a new file, link or folder. A folder is left open for us to fill.
pub fn make(objects: &mut Objects, node: Node, path: &Path, purpose: Purpose) -> io::Result<()> {
    match node {
        Node::File { content, mode } => {
            let mut file = os::private_file().write(true).create_new(true).open(path)?;
            file.write_all(&objects.get(content)?)?;
            os::set_mode(path, mode)?;
            if let Purpose::StagedFor(_) = purpose {
                os::flush(&file)?;
            }
        }
        Node::Link { target } => {
            let place = if let Purpose::StagedFor(place) = purpose { place } else { path };
            os::symlink(os::path_from_bytes(&objects.get(target)?), path, place)?;
        }
        Node::Dir { mode } => {
            os::private_dir().create(path)?;
            os::set_mode(path, mode | OWNER_MAY_ENTER)?;
        }
        Node::Ignored { .. } | Node::Unsaved { .. } => {}
    }
    Ok(())
}

/// Removes what a rename cannot replace.
fn clear(path: &Path, Change { old, new }: Change) -> io::Result<()> {
    match (is_dir(old), is_dir(new)) {
        (true, false) => os::remove_dir(path),
        (false, becomes_dir) if old.is_some() && (becomes_dir || new.is_none()) => {
            os::remove_file(path)
        }
        _ => Ok(()),
    }
}

/// Every folder that a step lies in, the root included.
fn folders(steps: &Changes) -> BTreeSet<&[u8]> {
    steps.keys().flat_map(|path| ancestors(path)).chain([&[][..]]).collect()
}

/// Removes what an attempt at these steps staged and did not use.
pub fn remove_staged(project: &Project, objects: &mut Objects, steps: &Changes) -> io::Result<()> {
    let mut inspector = Inspector::new(project, objects);
    for dir in folders(steps) {
        if dir.is_empty() || is_dir(inspector.look(dir)?) {
            let entries = fs::read_dir(on_disk(&project.root, dir)).into_iter().flatten().flatten();
            let staged = |entry: &fs::DirEntry| {
                entry.file_name().as_encoded_bytes().starts_with(STAGED.as_bytes())
            };
            for path in entries.filter(staged).map(|entry| entry.path()) {
                os::remove_file(&path).or_else(|_| fs::remove_dir(&path)).at(&path)?;
            }
        }
    }
    Ok(())
}
