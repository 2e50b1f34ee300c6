//! What a project finds at `../`, which must stand beside its copy too.

use crate::os;
use crate::util::disk::entries;
use crate::util::text::some_of;
use crate::workspace::copy::pool::OWN;
use crate::workspace::copy::relocate::{Relocation, words};
use crate::workspace::copy::sync::links;
use crate::workspace::copy::sync::tree::Tree;
use crate::workspace::copy::sync::zone::BUILD_RECORDS;
use crate::workspace::snapshot::names::matches;
use crate::workspace::{on_disk, parent};
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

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

/// A manifest's line with one of these names a dependency, and not just a script's folder.
const DEPENDS: &[&str] = &[
    "file:",
    "link:",
    "path =",
    "path=",
    "path:",
    "=>",
    "-e ",
    "add_subdirectory",
    "includeBuild",
    "ProjectReference",
];
/// Tools look for these in the folders above the project too. Those of the second kind make the
/// project part of something larger, which a link cannot stand for.
const INHERITED: [&str; 6] = [
    "node_modules",
    ".cargo",
    "rust-toolchain.toml",
    ".tool-versions",
    ".nvmrc",
    ".python-version",
];
const WORKSPACES: [&str; 2] = ["go.work", "pnpm-workspace.yaml"];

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

    /// Takes in what tools find above the project, and would not find above the copy.
    pub fn add_inherited(&mut self) {
        let Relocation { from, to, .. } = self.relocation;
        for above in from.ancestors().skip(1).take_while(|above| !os::is_within(to, above)) {
            // Node goes on to the next folder for each package that it does not find.
            let is_hidden = |name: &str| name != "node_modules" && from.join(name).exists();
            let there = |name: &&str| above.join(name).exists() && !is_hidden(name);
            self.missing.extend(WORKSPACES.into_iter().filter(there).map(|name| above.join(name)));
            for name in INHERITED.into_iter().filter(there) {
                let place = above.join(name);
                if has_link_into(&place, self.relocation) {
                    self.missing.insert(place);
                } else if self.linked.iter().all(|nearer| !nearer.ends_with(name)) {
                    self.linked.insert(place);
                }
            }
        }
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
    pub fn link(&mut self, private: &[PathBuf]) -> Vec<PathBuf> {
        let Relocation { from, to, .. } = self.relocation;
        let is_open = |dir: &PathBuf| {
            let dir = os::resolve_existing_part(dir);
            !private.iter().any(|it| os::is_within(it, &dir) || os::is_within(&dir, it))
        };
        self.linked.retain(|dir| dir != from && !dir.ends_with(OWN) && is_open(dir));
        for sibling in self.linked.clone() {
            let link = to.with_file_name(sibling.file_name().unwrap_or_default());
            // Windows may not allow a link to a file.
            if link.symlink_metadata().is_err()
                && os::symlink(sibling.clone(), &link, &link).is_err()
            {
                self.missing.extend(self.linked.take(&sibling));
            }
        }
        self.missing.retain(|place| !self.linked.iter().any(|dir| place.starts_with(dir)));
        self.linked.iter().cloned().collect()
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let names = |paths: Vec<&PathBuf>| {
            Some(some_of(paths.iter().map(|path| path.to_string_lossy())))
                .filter(|it| !it.is_empty())
        };
        let missing = names(self.missing.iter().collect()).map(|names| {
            format!(
                "The project finds these beside or above itself, and its copy does not: {names}. A \
                 package beside the project is linked if add_dirs names it."
            )
        });
        let back = self.linked.iter().filter(|dir| leads_back(dir, self.relocation));
        missing.into_iter().chain(names(back.collect()).map(|names| {
            format!(
                "These are built from the project itself, and not from the job's copy: {names}."
            )
        }))
    }
}

fn is_package(dir: &Path) -> bool {
    let mut names = entries(dir).map(|entry| entry.file_name());
    !BUILD_RECORDS.iter().any(|record| dir.join(record).exists())
        && names.any(|name| name == ".git" || is_manifest(name.as_encoded_bytes()))
}

/// Whether a package or a build folder outside the project has the project among its sources.
pub fn leads_back(dir: &Path, project: &Relocation) -> bool {
    let name = project.from.file_name().unwrap_or_default().to_string_lossy();
    let is_inside = |word: &&str| {
        word.contains(&*name)
            && word.contains(['/', '\\'])
            && project.place_of(&dir.join(word)).is_some()
    };
    entries(dir).any(|file| {
        let file_name = file.file_name().into_encoded_bytes();
        let is_build = matches(&file_name, &BUILD_RECORDS);
        let text = (is_build || is_manifest(&file_name)).then(|| fs::read_to_string(file.path()));
        let text = text.and_then(Result::ok).unwrap_or_default();
        let depends = |line: &&str| is_build || DEPENDS.iter().any(|mark| line.contains(mark));
        text.lines().filter(depends).any(|line| words(line).iter().any(is_inside))
    })
}

/// A workspace's `node_modules` has a link to each of its members, perhaps under a scope.
fn has_link_into(dir: &Path, project: &Relocation) -> bool {
    entries(dir).any(|entry| match entry.file_name().as_encoded_bytes() {
        [b'@', ..] if !entry.path().is_symlink() => has_link_into(&entry.path(), project),
        _ => entry.path().is_symlink() && project.place_of(&entry.path()).is_some(),
    })
}

/// All that stands beside a copy, but for the slot's own files.
pub fn beside(copy: &Path) -> impl Iterator<Item = PathBuf> {
    let all = copy.parent().into_iter().flat_map(entries).map(|entry| entry.path());
    all.filter(move |path| path != copy && !path.ends_with(OWN))
}
