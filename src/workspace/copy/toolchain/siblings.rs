//! What a project finds at `../`, which must stand beside its copy too.

use crate::os;
use crate::util::disk::entries;
use crate::util::error::At;
use crate::util::text::some_of;
use crate::workspace::copy::pool::OWN;
use crate::workspace::copy::relocate::{Relocation, words};
use crate::workspace::copy::sync::links;
use crate::workspace::copy::sync::tree::Tree;
use crate::workspace::snapshot::names::matches;
use crate::workspace::{on_disk, parent};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

const PYTHON_MANIFESTS: &[&str] =
    &["pyproject.toml", "setup.py", "setup.cfg", "requirements*.txt", "Pipfile"];
const MANIFESTS: &[&str] = &[
    "Cargo.toml",
    "package.json",
    "pnpm-workspace.yaml",
    "tsconfig.json",
    "go.mod",
    "go.work",
    "CMakeLists.txt",
    "Makefile",
    "pom.xml",
    "settings.gradle*",
    "*.csproj",
    "Package.swift",
    "pubspec.yaml",
    "composer.json",
    "Gemfile",
    "mix.exs",
];

pub fn is_manifest(name: &[u8]) -> bool {
    matches(name, MANIFESTS) || is_python_manifest(name)
}

pub fn is_python_manifest(name: &[u8]) -> bool {
    matches(name, PYTHON_MANIFESTS)
}

pub struct Siblings<'a> {
    relocation: &'a Relocation,
    linked: BTreeSet<PathBuf>,
    /// What the project names outside itself, and the copy will not find.
    missing: BTreeSet<PathBuf>,
}

impl<'a> Siblings<'a> {
    pub fn new(relocation: &'a Relocation) -> Self {
        Siblings { relocation, linked: BTreeSet::new(), missing: BTreeSet::new() }
    }

    /// Takes in the folders that the caller has named.
    pub fn add_chosen(&mut self, dirs: &[PathBuf]) {
        let Some(above) = self.relocation.from.parent() else { return };
        let sibling = |dir: &PathBuf| Some(above.join(os::relative_to(dir, above)?.iter().next()?));
        self.linked.extend(dirs.iter().filter_map(sibling));
    }

    pub fn add_from_tree(&mut self, tree: &Tree) {
        for manifest in &tree.manifests {
            let text = fs::read_to_string(on_disk(&self.relocation.from, manifest));
            self.add_from_text(parent(manifest), &text.unwrap_or_default());
        }
        tree.outward_links.iter().for_each(|(dir, target)| self.add(dir, target, true));
    }

    /// `dir` is the folder, below the project's top, from which the text's paths begin.
    pub fn add_from_text(&mut self, dir: &[u8], text: &str) {
        for word in text.contains("..").then(|| words(text)).into_iter().flatten() {
            // What is left of `${SOURCE_DIR}/../x` and of `-I../x`.
            let word = word.trim_start_matches('/').trim_start_matches("-I").replace('\\', "/");
            self.add(dir, word.as_ref(), false);
        }
    }

    /// A folder that is no package may be where a build puts its output, so it is linked only if
    /// it `is_sure` to be needed.
    fn add(&mut self, dir: &[u8], path: &Path, is_sure: bool) {
        let Some((levels, way)) = links::leaves(dir, path) else { return };
        let above = self.relocation.from.ancestors().nth(levels);
        let Some((above, name)) = above.zip(way.iter().next()) else { return };
        let (sibling, place) = (above.join(name), above.join(&way));
        if !place.exists() || (levels == 1 && sibling == self.relocation.from) {
            return;
        }
        if levels == 1 && (is_sure || is_package(&sibling) || is_package(&place)) {
            self.linked.insert(sibling);
        } else {
            self.missing.insert(place);
        }
    }

    /// Makes the links, and returns what they lead to. No link leads to or above a `private` path.
    pub fn link(&mut self, private: &[PathBuf]) -> io::Result<Vec<PathBuf>> {
        let Relocation { from, to, .. } = self.relocation;
        let is_open = |dir: &PathBuf| {
            let dir = os::resolve_existing_part(dir);
            !private.iter().any(|it| os::is_within(it, &dir) || os::is_within(&dir, it))
        };
        self.linked.retain(|dir| dir != from && !dir.ends_with(OWN) && is_open(dir));
        for sibling in &self.linked {
            let link = to.with_file_name(sibling.file_name().unwrap_or_default());
            if link.symlink_metadata().is_err() {
                os::symlink(sibling.clone(), &link, &link).at(&link)?;
            }
        }
        self.missing.retain(|place| !self.linked.iter().any(|dir| place.starts_with(dir)));
        Ok(self.linked.iter().cloned().collect())
    }

    pub fn warning(&self) -> Option<String> {
        let names = some_of(self.missing.iter().map(|path| path.to_string_lossy()));
        (!names.is_empty()).then(|| {
            format!(
                "The project names these by relative paths, which do not lead there from its copy: \
                 {names}. A folder beside the project is linked if add_dirs names it."
            )
        })
    }
}

fn is_package(dir: &Path) -> bool {
    let mut names = entries(dir).map(|entry| entry.file_name());
    !dir.join("CMakeCache.txt").exists()
        && names.any(|name| name == ".git" || is_manifest(name.as_encoded_bytes()))
}

/// All that stands beside a copy, but for the slot's own files.
pub fn beside(copy: &Path) -> impl Iterator<Item = PathBuf> {
    let all = copy.parent().into_iter().flat_map(entries).map(|entry| entry.path());
    all.filter(move |path| path != copy && !path.ends_with(OWN))
}
