//! Deciding, before anything is written, which writes make some changes in the project as it is
//! now.

use super::archive::Objects;
use super::changes::{Change, Changes};
use super::merge::{self, Merged};
use super::node::{self, Node, is_dir};
use super::{Project, Relative, ancestors, join, on_disk, snapshot};
use crate::os;
use crate::util::error::{At, if_present};
use std::collections::{BTreeSet, HashMap};
use std::{fs, io};

const NEW_DIR: Node = Node::Dir { mode: 0o755 };

#[derive(Default)]
pub struct Plan {
    /// From what is there now to what should be.
    pub steps: Changes,
    pub conflicts: BTreeSet<Relative>,
    /// Files that were edited since, and keep those edits.
    pub merged: Vec<Relative>,
    /// Paths that are left alone, because what they were or would become is not saved.
    pub unsaved: Vec<Relative>,
    pub missed_git: bool,
}

/// For which paths an edit since is worth merging with.
#[derive(Clone, Copy)]
pub enum Merging<'a> {
    Never,
    Always,
    Only(&'a BTreeSet<&'a [u8]>),
}

impl Merging<'_> {
    fn covers(self, path: &[u8]) -> bool {
        match self {
            Merging::Never => false,
            Merging::Always => true,
            Merging::Only(paths) => paths.contains(path),
        }
    }
}

/// Reads the project without ever following a link.
pub struct Inspector<'a, 'db> {
    project: &'a Project,
    objects: &'a mut Objects<'db>,
    seen: HashMap<Relative, Option<Node>>,
}

impl<'a, 'db> Inspector<'a, 'db> {
    pub fn new(project: &'a Project, objects: &'a mut Objects<'db>) -> Self {
        Inspector { project, objects, seen: HashMap::new() }
    }

    /// What is at a path. Its content goes into the archive, so that a write can be rolled back.
    pub fn look(&mut self, path: &[u8]) -> io::Result<Option<Node>> {
        if let Some(&node) = self.seen.get(path) {
            return Ok(node);
        }
        if let Some(parent) = ancestors(path).next_back()
            && !is_dir(self.look(parent)?)
        {
            return Ok(None);
        }
        let (on_disk, mut bytes) = (on_disk(&self.project.root, path), Vec::new());
        let node = match if_present(os::exact_metadata(&on_disk)).at(&on_disk)? {
            None => None,
            Some(file) if file.is_dir() => Some(Node::Dir { mode: os::mode(&file) }),
            Some(file) if snapshot::read(&on_disk, &file, &mut bytes).is_ok() => {
                Some(snapshot::saved(&file, self.objects.put(&bytes)?))
            }
            Some(file) => Some(Node::Unsaved { stamp: node::outward_stamp(&file) }),
        };
        self.seen.insert(path.into(), node);
        Ok(node)
    }

    pub fn plan(&mut self, wanted: &Changes, merging: Merging) -> io::Result<Plan> {
        let mut plan = Plan::default();
        for (path, &change) in wanted {
            if self.is_cut_off(path, wanted)? {
                plan.conflicts.insert(path.clone());
            } else {
                self.decide(path, change, merging, &mut plan)?;
            }
        }
        self.keep_dirs_in_use(&mut plan)?;
        self.add_parents(&mut plan)?;
        Ok(plan)
    }

    /// Whether a link or file that is none of our business stands where one of the path's folders
    /// should.
    fn is_cut_off(&mut self, path: &[u8], wanted: &Changes) -> io::Result<bool> {
        for dir in ancestors(path) {
            let now = self.look(dir)?;
            if now.is_some() && !is_dir(now) {
                return Ok(wanted
                    .get(dir)
                    .is_none_or(|change| change.old != now && change.new != now));
            }
        }
        Ok(false)
    }

    fn decide(
        &mut self,
        path: &Relative,
        Change { old, new }: Change,
        merging: Merging,
        plan: &mut Plan,
    ) -> io::Result<()> {
        let now = self.look(path)?;
        let target = match (old, now, new) {
            _ if now == new => now,
            _ if !(Change { old, new }).is_saved() => {
                plan.unsaved.push(path.clone());
                now
            }
            _ if now == old => new,
            (
                Some(Node::File { content: base, mode: base_mode }),
                Some(Node::File { content, mode }),
                Some(Node::File { content: other, mode: other_mode }),
            ) if merging.covers(path) => {
                let content = self.merge(path, [content, base, other], plan)?;
                Some(Node::File {
                    content,
                    mode: if mode == base_mode { other_mode } else { mode },
                })
            }
            (Some(Node::Dir { .. }), Some(Node::Dir { .. }), _) => new,
            // Someone else has made the folder, or has removed or replaced the one that was to go
            // or change.
            (_, Some(Node::Dir { .. }), Some(Node::Dir { .. }))
            | (Some(Node::Dir { .. }), _, None)
            | (Some(Node::Dir { .. }), None, Some(Node::Dir { .. })) => now,
            (_, None, _) if is_dir(old) || is_dir(new) => new,
            _ => {
                plan.conflicts.insert(path.clone());
                now
            }
        };
        if target != now {
            plan.steps.insert(path.clone(), Change { old: now, new: target });
        }
        Ok(())
    }

    fn merge(
        &mut self,
        path: &Relative,
        [current, base, other]: [node::ObjectId; 3],
        plan: &mut Plan,
    ) -> io::Result<node::ObjectId> {
        if current == base || current == other || base == other {
            return Ok(if current == base { other } else { current });
        }
        match merge::merge(
            &self.objects.get(current)?,
            &self.objects.get(base)?,
            &self.objects.get(other)?,
            &self.project.scratch,
        )? {
            Merged::Clean(bytes) => {
                plan.merged.push(path.clone());
                return self.objects.put(&bytes);
            }
            Merged::Conflict => {}
            Merged::NoGit => plan.missed_git = true,
        }
        plan.conflicts.insert(path.clone());
        Ok(current)
    }

    /// A folder goes only if the other steps empty it.
    fn keep_dirs_in_use(&mut self, plan: &mut Plan) -> io::Result<()> {
        let going: Vec<_> = plan
            .steps
            .iter()
            .filter(|(_, step)| is_dir(step.old) && !is_dir(step.new))
            .map(|(path, _)| path.clone())
            .collect();
        for dir in going.into_iter().rev() {
            let on_disk = on_disk(&self.project.root, &dir);
            let goes = |entry: fs::DirEntry| {
                plan.steps
                    .get(&join(&dir, entry.file_name().as_encoded_bytes()))
                    .is_some_and(|step| step.new.is_none())
            };
            let emptied = fs::read_dir(&on_disk).at(&on_disk)?.flatten().all(goes);
            if !emptied && plan.steps.remove(&dir).is_some_and(|step| step.new.is_some()) {
                plan.conflicts.insert(dir);
            }
        }
        Ok(())
    }

    /// Everything is written into real folders, which are made if they are missing.
    fn add_parents(&mut self, plan: &mut Plan) -> io::Result<()> {
        let written: Vec<_> = plan
            .steps
            .iter()
            .filter(|(_, step)| step.new.is_some())
            .map(|(path, _)| path.clone())
            .collect();
        for path in written {
            for dir in ancestors(&path) {
                match plan.steps.get(dir).map_or_else(|| self.look(dir), |step| Ok(step.new))? {
                    Some(Node::Dir { .. }) => {}
                    None if !plan.steps.contains_key(dir) => {
                        _ = plan.steps.insert(dir.into(), Change { old: None, new: Some(NEW_DIR) })
                    }
                    _ => {
                        plan.steps.remove(&path);
                        plan.conflicts.insert(path.clone());
                        break;
                    }
                }
            }
        }
        Ok(())
    }
}
