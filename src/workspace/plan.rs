//! Deciding, before anything is written, which writes make some changes in the project as it is
//! now.

use super::archive::Objects;
use super::changes::{Change, Changes};
use super::merge::{self, Merged};
use super::node::{self, Node, ObjectId, Stamp, is_dir};
use super::restore::endings;
use super::snapshot::{self, MAX_FILE};
use super::{Project, Relative, ancestors, join, on_disk, parent};
use crate::os;
use crate::util::error::{At, if_present};
use std::collections::{BTreeSet, HashMap};
use std::fs::{self, Metadata};
use std::io;

const NEW_DIR: Node = Node::Dir { mode: 0o755 };
const OWNER_MAY_WRITE: u32 = 0o200;

#[derive(Default)]
pub struct Plan {
    /// From what is there now to what should be. A step that changes nothing is a read-only folder,
    /// which is opened for the steps inside it.
    pub steps: Changes,
    pub conflicts: BTreeSet<Relative>,
    /// Files that were edited since, and keep those edits.
    pub merged: Vec<Relative>,
    /// Paths that are left alone, because what they were or would become is not saved.
    pub unsaved: BTreeSet<Relative>,
    pub missed_git: bool,
}

/// For which paths an edit since is worth merging with.
pub type Merging<'a> = &'a dyn Fn(&[u8]) -> bool;

/// Reads the project without ever following a link.
pub struct Inspector<'a, 'db> {
    pub project: &'a Project,
    pub objects: &'a mut Objects<'db>,
    /// What was at each path, and its stamp.
    seen: HashMap<Relative, (Option<Node>, u64)>,
    /// A file whose stamp is still that in one of these need not be read.
    seen_before: HashMap<Relative, (Option<Node>, u64)>,
    snapshot: Option<ObjectId>,
}

impl<'a, 'db> Inspector<'a, 'db> {
    pub fn new(project: &'a Project, objects: &'a mut Objects<'db>) -> Self {
        Inspector {
            project,
            objects,
            seen: HashMap::new(),
            seen_before: HashMap::new(),
            snapshot: None,
        }
    }

    pub fn with_stamps_of(self, snapshot: Option<ObjectId>) -> Self {
        Inspector { snapshot, ..self }
    }

    /// From now on, each path is looked at afresh.
    pub fn look_again(&mut self) {
        self.seen_before = std::mem::take(&mut self.seen);
    }

    pub fn metadata(&mut self, path: &[u8]) -> io::Result<Option<Metadata>> {
        if !(parent(path).is_empty() || is_dir(self.look(parent(path))?)) {
            return Ok(None);
        }
        let path = on_disk(&self.project.root, path);
        if_present(os::exact_metadata(&path)).at(&path)
    }

    /// What is at a path. Its content goes into the archive, so that a write can be rolled back.
    pub fn look(&mut self, path: &[u8]) -> io::Result<Option<Node>> {
        if let Some(&(node, _)) = self.seen.get(path) {
            return Ok(node);
        }
        let seen = match self.metadata(path)? {
            None => (None, 0),
            Some(file) => {
                let root = &self.project.root;
                let on_disk = || on_disk(root, path);
                let stamp = Stamp::of(on_disk, &file);
                let node = match self.known_content(path, stamp.value)? {
                    Some(content) => snapshot::saved(&file, content),
                    None => snapshot::store(self.objects, &on_disk(), &file, &|| false)?,
                };
                (Some(node), stamp.trusted())
            }
        };
        self.seen.insert(path.into(), seen);
        Ok(seen.0)
    }

    fn known_content(&mut self, path: &[u8], stamp: u64) -> io::Result<Option<ObjectId>> {
        let known = match (self.seen_before.get(path), self.snapshot) {
            (Some(&known), _) => Some(known),
            (None, Some(listing)) => {
                self.objects.nearest(listing, path)?.map(|entry| (Some(entry.node), entry.detail))
            }
            (None, None) => None,
        };
        Ok(known.filter(|&(_, known)| known == stamp).and_then(|(node, _)| node?.content()))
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
        self.add_read_only_dirs(&mut plan)?;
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
        change @ Change { new, .. }: Change,
        merging: Merging,
        plan: &mut Plan,
    ) -> io::Result<()> {
        // Nothing can be made of a stamp, so the file is not read, which would store it.
        if !node::is_saved(new) {
            let now = self.metadata(path)?.map(|file| snapshot::unsaved(&file));
            plan.unsaved.extend((now != new).then(|| path.clone()));
            return Ok(());
        }
        let now = self.look(path)?;
        let target = self.target(path, change, now, merging, plan)?;
        if target != now {
            plan.steps.insert(path.clone(), Change { old: now, new: target });
        }
        Ok(())
    }

    /// What a change would make of `node`, which need not be on the disk. None if they conflict.
    pub fn made_in(
        &mut self,
        path: &Relative,
        change: Change,
        node: Option<Node>,
    ) -> io::Result<Option<Option<Node>>> {
        if node == change.old || !node::is_saved(change.new) {
            return Ok(Some(change.new));
        }
        let mut plan = Plan::default();
        let target = self.target(path, change, node, &|_| true, &mut plan)?;
        Ok((plan.conflicts.is_empty() && plan.unsaved.is_empty()).then_some(target))
    }

    /// What a change makes of a path that holds `now`. The plan is told why that falls short.
    fn target(
        &mut self,
        path: &Relative,
        Change { old, new }: Change,
        now: Option<Node>,
        merging: Merging,
        plan: &mut Plan,
    ) -> io::Result<Option<Node>> {
        Ok(match (old, now, new) {
            _ if now == new => now,
            _ if is_beyond_saving(Change { old, new }) => {
                plan.unsaved.insert(path.clone());
                now
            }
            _ if now == old => new,
            (Some(Node::File { content: other, .. }), Some(Node::File { content, .. }), None)
            | (None, Some(Node::File { content, .. }), Some(Node::File { content: other, .. }))
                if self.are_alike(content, other)? =>
            {
                new.and(now)
            }
            (
                Some(Node::File { content: base, mode: base_mode }),
                Some(Node::File { content, mode }),
                Some(Node::File { content: other, mode: other_mode }),
            ) if merging(path) => {
                let content = self.merge(path, [content, base, other], plan)?;
                Some(Node::File { content, mode: merge::mode([mode, base_mode, other_mode]) })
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
        })
    }

    /// Whether two contents differ in their line endings at most.
    fn are_alike(&mut self, a: ObjectId, b: ObjectId) -> io::Result<bool> {
        Ok(a == b || self.contents([a, b])?.is_some_and(|[a, b]| endings::are_alike(&a, &b)))
    }

    /// None if any is too large to merge.
    pub fn contents<const N: usize>(
        &mut self,
        ids: [ObjectId; N],
    ) -> io::Result<Option<[Vec<u8>; N]>> {
        let mut contents = Vec::new();
        for id in ids {
            contents.extend(self.objects.get_up_to(id, MAX_FILE)?);
        }
        Ok(contents.try_into().ok())
    }

    fn merge(
        &mut self,
        path: &Relative,
        [current, base, other]: [ObjectId; 3],
        plan: &mut Plan,
    ) -> io::Result<ObjectId> {
        if current == base || current == other || base == other {
            return Ok(if current == base { other } else { current });
        }
        let merged = match self.contents([current, base, other])? {
            Some(sides) => {
                merge::merge(sides.each_ref().map(Vec::as_slice), &self.project.scratch)?
            }
            None => Merged::Conflict,
        };
        match merged {
            Merged::Converted(bytes) => return self.objects.put(&bytes),
            Merged::Clean(bytes) => {
                let merged = self.objects.put(&bytes)?;
                plan.merged.extend((merged != current).then(|| path.clone()));
                return Ok(merged);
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

    fn add_read_only_dirs(&mut self, plan: &mut Plan) -> io::Result<()> {
        let dirs: BTreeSet<_> = plan.steps.keys().map(|path| parent(path)).collect();
        for dir in dirs.into_iter().map(Vec::from).collect::<Vec<_>>() {
            if let now @ Some(Node::Dir { mode }) = self.look(&dir)?
                && mode & OWNER_MAY_WRITE == 0
            {
                plan.steps.entry(dir).or_insert(Change { old: now, new: now });
            }
        }
        Ok(())
    }
}

/// A file that is too large to save can still be replaced by a saved one, and is then set aside.
/// Nothing is gained by removing one.
fn is_beyond_saving(Change { old, new }: Change) -> bool {
    let replaces_file = matches!(old, Some(Node::Unsaved { stamp: 1.. })) && new.is_some();
    !(node::is_saved(old) || replaces_file)
}
