//! Making a copy ready for a job, and opening the job's first turn in it.

use super::listing::ignored_around;
use super::relocate::{Relocation, words};
use super::sync::Sync;
use super::sync::tree::Tree;
use super::toolchain::siblings::Siblings;
use super::toolchain::variables::{Setting, Variables};
use super::turns::Unapplied;
use super::{FINDINGS, Findings, TOOLS, WorkCopy};
use crate::os;
use crate::util::crew::Crew;
use crate::util::json::Json;
use crate::workspace::archive::Archive;
use crate::workspace::snapshot::names::{is_replaceable, matches};
use crate::workspace::{Tracker, node};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

const PYTHON_TOOLS: &[&str] = &["python*", "pip", "pip3", "pytest"];

pub struct Request<'a> {
    pub home: &'a Path,
    /// The earlier jobs of the conversation in this project.
    pub turns: &'a [String],
    pub add_dirs: &'a [PathBuf],
    /// The commands that may leave the sandbox.
    pub allowed: &'a [String],
    /// Whether commands can run in the copy.
    pub runs_commands: bool,
    pub stopped: &'a dyn Fn() -> bool,
}

pub struct Prepared {
    pub variables: Variables,
    /// A folder beside the copy that commands must be able to write.
    pub tools: Option<PathBuf>,
    /// Whether earlier turns worked in a copy whose ignored files are gone.
    pub is_renewed: bool,
    pub warnings: Vec<String>,
    /// Why a check would test the original, if it would.
    pub hazard: Option<String>,
}

impl Tracker {
    pub fn prepare_copy(&mut self, request: &Request) -> io::Result<Prepared> {
        let (project, stopped) = (self.project.clone(), request.stopped);
        let copy = &*self.copy.clone().ok_or_else(node::damaged)?;
        let find = |archive: &Archive| Unapplied::find(archive, &project.owner, request.turns);
        let unapplied = project.with_archive_until(stopped, |archive| {
            project.finish_journal(archive).and_then(|()| find(archive))
        })?;
        let mut relocation = copy.relocation.clone();
        let (tree, findings) = match copy.as_left_for(&unapplied)? {
            Some(findings) => (None, findings),
            None => {
                let mut sync = Sync { tracker: self, copy, relocation: &mut relocation, stopped };
                sync.run().map(|(tree, findings)| (Some(tree), findings))?
            }
        };
        let mut prepared =
            self.set_up_tools(request, copy, &relocation, tree.as_ref(), findings)?;
        copy.note_shape()?;
        let (slot, links) = (&copy.slot, tree.as_ref().map_or(&[][..], |tree| &tree.moved_links));
        Crew::run(stopped, &mut |crew| {
            for repository in tree.iter().flat_map(|tree| &tree.repositories) {
                crew.add(|crew| repository.index(&relocation, slot, links, &|| crew.is_halted()));
            }
            match &tree {
                Some(tree) if unapplied.is_empty() => self.begin_synced(copy, tree, stopped),
                tree => project.with_archive_until(stopped, |archive| {
                    // What it refers to is safe from expiry only while the archive is held.
                    let unapplied = find(archive)?;
                    let said =
                        self.begin_follow_up(archive, copy, tree.as_ref(), &unapplied, stopped)?;
                    prepared.warnings.extend(said);
                    copy.note_shape()
                }),
            }
        })?;
        self.has_begun = true;
        Ok(prepared)
    }

    /// There is a `tree` if the copy was just synced.
    fn set_up_tools(
        &mut self,
        request: &Request,
        copy: &WorkCopy,
        relocation: &Relocation,
        tree: Option<&Tree>,
        mut findings: Findings,
    ) -> io::Result<Prepared> {
        let mut siblings = Siblings::new(relocation);
        siblings.add_chosen(request.add_dirs);
        siblings.add_from_text(&copy.inner, &self.check);
        if let Some(tree) = tree {
            siblings.add_from_tree(tree);
            siblings.add_inherited();
        }
        let linked = siblings.link(&self.private);
        // These are the real ones, so what a command changes there is named.
        let real =
            linked.into_iter().chain(tree.iter().flat_map(|tree| tree.linked_folders.clone()));
        self.further.extend(real.filter(|it| self.leaves_sandbox && !is_replaceable(it, true)));
        self.further.extend(tree.iter().flat_map(|tree| ignored_around(tree, copy)));
        findings.of_commands.extend(siblings.warnings());

        let (dir, tools) = (&self.project.root, &copy.slot.file(TOOLS));
        let (relocation, variables) = (relocation.clone(), Variables::new());
        let mut setting = Setting { request, relocation, dir, tools, variables, exposed: None };
        setting.map_paths();
        setting.redirect_builds()?;
        for (prefix, overlay) in tree.iter().flat_map(|tree| &tree.environments) {
            setting.overlay_linked(prefix, overlay)?;
        }
        findings.hazard = findings.hazard.or(setting.hazard());
        os::write_private(&copy.slot.file(FINDINGS), findings.to_line().as_bytes())?;
        // Without a manifest nothing imports the project, but an install could still change Python.
        let commands = request.allowed.iter().chain([&self.check]);
        let may_install = findings.has_python
            || ["VIRTUAL_ENV", "CONDA_PREFIX"].iter().any(|name| env::var_os(name).is_some())
            || commands.flat_map(|it| words(it)).any(|it| matches(it.as_bytes(), PYTHON_TOOLS));
        if request.runs_commands && (findings.is_python || (self.leaves_sandbox && may_install)) {
            setting.overlay_active()?;
        }
        let of_commands = findings.of_commands.into_iter().filter(|_| request.runs_commands);
        Ok(Prepared {
            hazard: findings.hazard.or(setting.hazard()).filter(|_| request.runs_commands),
            variables: setting.variables,
            tools: Some(tools.clone()).filter(|tools| tools.is_dir()),
            is_renewed: tree.is_some() && !request.turns.is_empty(),
            warnings: findings.of_files.into_iter().chain(of_commands).collect(),
        })
    }
}

impl WorkCopy {
    /// What its last sync found, if the turn that this job goes on from was the last to use it.
    fn as_left_for(&self, unapplied: &Unapplied) -> io::Result<Option<Findings>> {
        let last = unapplied.last.as_ref().map(|last| self.job.with_file_name(&last.owner));
        let is_own = self.slot.was_last_used_by(last.as_deref())? && self.is_whole()?;
        let stored = is_own.then(|| fs::read(self.slot.file(FINDINGS)).ok()).flatten();
        Ok(stored.and_then(|stored| Findings::from_slice(&stored)))
    }
}
