//! Carrying out a plan's steps. New content is written beside its place first, so a full disk stops
//! the work before any of the user's files is touched.

use super::archive::Objects;
use super::changes::{Change, Changes};
use super::node::{Node, is_dir};
use super::plan::Inspector;
use super::{ancestors, on_disk, shown};
use crate::os;
use crate::util::disk;
use crate::util::error::At;
use crate::util::text::some_of;
use std::collections::BTreeSet;
use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};

const STAGED: &str = ".agy-mcp-staged-";
const OWNER_MAY_ENTER: u32 = 0o700;

/// Steps whose new files are written, under temporary names.
pub struct Staged<'a> {
    root: &'a Path,
    steps: &'a Changes,
    files: Vec<Option<PathBuf>>,
    /// Each file that will lose something besides its bytes, and what.
    losses: Vec<String>,
}

impl<'a> Staged<'a> {
    pub fn new(
        root: &'a Path,
        objects: &mut Objects,
        steps: &'a Changes,
    ) -> io::Result<Staged<'a>> {
        let path = |at: &[u8]| on_disk(root, at);
        let mut staged = Staged { root, steps, files: Vec::new(), losses: Vec::new() };
        // One that is not ours to open may let us write all the same.
        read_only_dirs(steps)
            .for_each(|(at, mode)| _ = os::set_mode(&path(at), mode | OWNER_MAY_ENTER));
        let stays = |dir: &&[u8]| steps.get(*dir).is_none_or(|step| step.old == step.new);
        for (number, (at, step)) in steps.iter().enumerate() {
            let Some(node) = step.new.filter(|_| !(is_dir(step.old) && is_dir(step.new))) else {
                staged.files.push(None);
                continue;
            };
            let (place, beside) = (path(at), path(ancestors(at).rfind(stays).unwrap_or_default()));
            let temporary = beside.join(format!("{STAGED}{number}"));
            let present =
                place.symlink_metadata().ok().filter(|_| step.old.is_some() && !is_dir(step.old));
            let purpose = Purpose { place: &place, present };
            let lost = make(objects, node, &temporary, Some(purpose)).at(&place)?;
            staged
                .losses
                .extend((!lost.is_empty()).then(|| format!("{} ({})", shown(at), lost.join(", "))));
            staged.files.push(Some(temporary));
        }
        Ok(staged)
    }

    /// The files that must be durable before they are put in place.
    pub fn files(&self) -> Vec<PathBuf> {
        let all = self.steps.values().zip(&self.files);
        let files = all.filter(|(step, _)| matches!(step.new, Some(Node::File { .. })));
        files.filter_map(|(_, file)| file.clone()).collect()
    }

    pub fn warning(&self) -> Option<String> {
        let names = some_of(&self.losses);
        (!names.is_empty())
            .then(|| format!("These files were replaced, and could not keep: {names}."))
    }

    pub fn put_in_place(self, inspector: &mut Inspector) -> io::Result<()> {
        let Staged { root, steps, files: staged, .. } = self;
        let path = |at: &[u8]| on_disk(root, at);
        let changing = || steps.iter().filter(|(_, step)| step.old != step.new);
        // Staging takes time, in which the user may have saved a file.
        inspector.look_again();
        for (at, step) in changing() {
            if inspector.look(at)? != step.old {
                return Err(io::Error::other("it changed just now; call again")).at(&path(at));
            }
        }
        for (at, step) in changing() {
            if let Some(Node::Dir { mode }) = step.old
                && mode & OWNER_MAY_ENTER != OWNER_MAY_ENTER
            {
                os::set_mode(&path(at), mode | OWNER_MAY_ENTER).at(&path(at))?;
            }
        }
        changing().rev().try_for_each(|(at, step)| clear(&path(at), *step).at(&path(at)))?;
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
        for (at, step) in changing().rev() {
            if let Some(Node::Dir { mode }) = step.new {
                os::set_mode(&path(at), mode).at(&path(at))?;
            }
        }
        close_read_only_dirs(inspector, steps)?;
        os::flush_all(&folders(steps).into_iter().map(path).collect::<Vec<_>>())
    }
}

/// What a file is staged for.
pub struct Purpose<'a> {
    /// The path to which it will be renamed.
    place: &'a Path,
    /// The file or link that it will replace.
    present: Option<Metadata>,
}

/// Makes a new file, link or folder. A folder is left open for us to fill. Returns what it could
/// not take over from the file that it will replace.
pub fn make(
    objects: &mut Objects,
    node: Node,
    path: &Path,
    purpose: Option<Purpose>,
) -> io::Result<Vec<&'static str>> {
    let inherit_owner = || {
        let folder = purpose.as_ref().and_then(|_| path.parent()?.metadata().ok());
        folder.inspect(|folder| os::inherit_owner(path, folder));
    };
    let mut lost = Vec::new();
    match node {
        Node::File { content, mode } => {
            let mut file = os::private_file().write(true).create_new(true).open(path)?;
            objects.copy_to(content, &mut file)?;
            match &purpose {
                Some(Purpose { place, present: Some(present) }) => {
                    lost = os::keep_attributes(place, present, &file, path)
                }
                _ => inherit_owner(),
            }
            os::set_file_mode(&file, mode)?;
        }
        Node::Link { target } => {
            let place = purpose.as_ref().map_or(path, |purpose| purpose.place);
            os::symlink(os::path_from_bytes(&objects.get(target)?), path, place)?;
            inherit_owner();
        }
        Node::Dir { mode } => {
            os::private_dir().create(path)?;
            inherit_owner();
            os::set_mode(path, mode | OWNER_MAY_ENTER)?;
        }
        Node::Ignored { .. } | Node::Unsaved { .. } => {}
    }
    Ok(lost)
}

fn read_only_dirs(steps: &Changes) -> impl DoubleEndedIterator<Item = (&[u8], u32)> {
    steps.iter().filter_map(|(at, step)| match step.new {
        Some(Node::Dir { mode }) if step.old == step.new => Some((&at[..], mode)),
        _ => None,
    })
}

/// Closes those that are still as we opened them.
fn close_read_only_dirs(inspector: &mut Inspector, steps: &Changes) -> io::Result<()> {
    for (at, mode) in read_only_dirs(steps).rev() {
        let is_open = |dir: Metadata| dir.is_dir() && os::mode(&dir) == mode | OWNER_MAY_ENTER;
        if inspector.metadata(at)?.is_some_and(is_open) {
            let path = on_disk(&inspector.project.root, at);
            os::set_mode(&path, mode).at(&path)?;
        }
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
    steps
        .keys()
        .flat_map(|path| ancestors(path))
        .chain(steps.keys().next().map(|_| &[][..]))
        .collect()
}

pub fn is_staged(name: &[u8]) -> bool {
    name.starts_with(STAGED.as_bytes())
}

/// Removes what an attempt at these steps staged and did not use.
pub fn remove_staged(inspector: &mut Inspector, steps: &Changes) -> io::Result<()> {
    let project = inspector.project;
    for dir in folders(steps) {
        if dir.is_empty() || is_dir(inspector.look(dir)?) {
            let entries = disk::entries(&on_disk(&project.root, dir));
            let staged = |entry: &fs::DirEntry| is_staged(entry.file_name().as_encoded_bytes());
            for path in entries.filter(staged).map(|entry| entry.path()) {
                os::remove_file(&path).or_else(|_| fs::remove_dir(&path)).at(&path)?;
            }
        }
    }
    close_read_only_dirs(inspector, steps)
}
