//! The commands that would work on the original even when they run in its copy. They are refused,
//! since shell text cannot be rewritten safely.

use super::python::{self, Python};
use super::{cargo, siblings};
use crate::os;
use crate::util::error::{Result, invalid};
use crate::util::sort_by;
use crate::util::text::clip;
use crate::workspace::copy::relocate::{self, Relocation, words};
use crate::workspace::copy::source::Source;
use crate::workspace::copy::sync::links;
use crate::workspace::snapshot::names::matches;
use crate::workspace::{on_disk, snapshot};
use std::collections::HashSet;
use std::env;
use std::path::{Path, PathBuf};

/// The variables that have other values in a copy.
const REPLACED: &[&str] = &["PATH", "PWD", "OLDPWD", "VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT"];
/// These start the program that follows them.
const WRAPPERS: &[&str] = &["env", "exec", "nice", "nohup", "time", "timeout", "xargs", "!"];
/// So many folders that a command names are tried as the start of its relative paths.
const MOST_BASES: usize = 8;
/// The files that hold a project's own commands.
const RECIPES: [&str; 4] = ["Makefile", "justfile", "package.json", "tox.ini"];
const LARGEST_RECIPE: u64 = 64 << 10;

const INSTEAD: &str = "\
    Call python without a path, and start this server with that environment active, or make one \
    inside the project";

pub struct Commands<'a> {
    source: &'a Source,
    home: &'a Path,
    project: Relocation,
    /// The job's directory in the project.
    dir: PathBuf,
}

impl<'a> Commands<'a> {
    pub fn new(source: &'a Source, home: &'a Path) -> Self {
        let project = Relocation::new(&source.top, &source.top);
        Commands { source, home, project, dir: on_disk(&source.top, &source.inner) }
    }

    /// `what` is the argument that holds the command.
    pub fn check(&self, what: &str, command: &str) -> Result<()> {
        let refuse = |why| Err(invalid(format!("{what} cannot be used with isolate: it {why}.")));
        let text = self.expanded(command);
        // Quotes and escapes may stand in the middle of a path.
        let joined = text.replace(['"', '\''], "").replace("\\ ", " ");
        let words = [words(&text), words(&joined)].concat();
        let paths = [self.paths_in(&words), self.programs_in(&joined)].concat();
        let literal = self.project.is_in(joined.as_bytes()).then_some(&self.source.top);
        if let Some(why) = paths.iter().chain(literal).find_map(|path| self.way_back(path)) {
            return refuse(why);
        } else if cargo::is_sent_elsewhere(&words) {
            return refuse(
                "has cargo build in a folder that the project uses too. Leave the folder out: the \
                 copy has its own"
                    .into(),
            );
        }
        let is_install = |step: &&str| {
            let has = |names| step.split_whitespace().any(|it| matches(it.as_bytes(), names));
            has(&["pip", "pip3*", "*/pip", "*/pip3", "*\\pip", "*\\pip.exe"])
                && has(&["install", "uninstall"])
                && !has(&["--target*", "-t"])
        };
        let installs = text.split(['&', ';', '|', '\n']).filter(is_install);
        let mut targets = self.paths_in(&installs.flat_map(relocate::words).collect::<Vec<_>>());
        targets
            .extend(paths.into_iter().filter(|it| it.ends_with("activate") && is_install(&&*text)));
        match targets.iter().find_map(|path| self.environment_of(path)) {
            Some((prefix, _)) => refuse(format!("installs into {}. {INSTEAD}", prefix.display())),
            None => Ok(()),
        }
    }

    /// A warning if a recipe in the job's directory, or a script that the `check` names, has a way
    /// to the original. The check may never take it.
    pub fn suspicion(&self, check: &str) -> Option<String> {
        RECIPES.into_iter().chain(words(check)).find_map(|name| {
            let file = Some(self.dir.join(name)).filter(|file| file.starts_with(&self.dir))?;
            let bytes = snapshot::read(&file, &file.metadata().ok()?, LARGEST_RECIPE)?;
            // The sync names the files that spell the project's path out.
            let text =
                String::from_utf8(bytes).ok().filter(|it| !self.project.is_in(it.as_bytes()))?;
            let paths = [self.paths_in(&words(&self.expanded(&text))), self.programs_in(&text)];
            let why = (paths.iter().flatten()).find_map(|it| self.way_back(it))?;
            Some(format!("A test that uses {name} may not test the job's work, because it {why}."))
        })
    }

    /// How a command that names this path reaches the original, and what to do instead.
    fn way_back(&self, path: &Path) -> Option<String> {
        let name = clip(&path.to_string_lossy(), 300);
        if self.project.place_of(path).is_some() {
            return Some(format!(
                "names {name}, which is in the project itself and not in the job's copy. Commands \
                 run in the copy of cwd, so give paths relative to that"
            ));
        } else if let Some((prefix, sites)) = self.environment_of(path) {
            return python::imports_project(&sites, &self.project).then(|| {
                let prefix = prefix.display();
                format!("uses {prefix}, which imports the project itself and not the job's copy. {INSTEAD}")
            });
        }
        // A folder that holds the project too is not one that the command has chosen.
        let is_apart = |dir: &&Path| *dir == path || !os::is_within(&self.source.top, dir);
        let mut folders = path.ancestors().take(3).take_while(is_apart);
        folders.any(|dir| siblings::leads_back(dir, &self.project)).then(|| {
            format!(
                "names {name}, which is built from the project itself and not from the job's copy. \
                 Build inside the project, or leave out isolate"
            )
        })
    }

    /// The text with `~` and the variables that lead outside the project written out.
    fn expanded(&self, text: &str) -> String {
        let home = self.home.to_string_lossy();
        let mut names: Vec<_> =
            ["~", "$HOME", "${HOME}", "$(HOME)"].map(|it| (it.to_owned(), home.to_string())).into();
        for (name, value) in env::vars_os() {
            let (Some(name), Some(value)) = (name.to_str(), value.to_str()) else { continue };
            let is_outside = || {
                Path::new(value).is_absolute() && self.project.place_of(value.as_ref()).is_none()
            };
            if text.contains(name)
                && !REPLACED.contains(&name)
                && !name.starts_with("CARGO_")
                && is_outside()
                && !self.project.is_in(value.as_bytes())
            {
                let forms = [("$", ""), ("${", "}"), ("$(", ")"), ("%", "%"), ("$env:", "")];
                names.extend(
                    forms.map(|(start, end)| (format!("{start}{name}{end}"), value.into())),
                );
            }
        }
        names.iter().fold(text.into(), |text: String, (name, value)| {
            let mut pieces = text.split(name);
            let start = pieces.next().unwrap_or_default().to_owned();
            pieces.fold(start, |done, rest| {
                let is_word = !done.ends_with(char::is_alphanumeric)
                    && !rest.starts_with(|c: char| c.is_alphanumeric() || c == '_');
                done + if is_word { value } else { name } + rest
            })
        })
    }

    /// The places that the words lead to, apart from those that are relative to the copy.
    fn paths_in(&self, words: &[&str]) -> Vec<PathBuf> {
        let (Source { top, inner }, mut paths, mut bases) = (self.source, Vec::new(), Vec::new());
        for (at, word) in words.iter().map(Path::new).enumerate() {
            if word.is_absolute() && !word.as_os_str().as_encoded_bytes().starts_with(b"//") {
                let is_entered =
                    words[..at].last().is_some_and(|it| ["cd", "pushd", "-C"].contains(it));
                bases.extend((is_entered && bases.len() < MOST_BASES).then_some(word));
                paths.push(word.into());
            } else if let Some((levels, way)) = links::leaves(inner, word) {
                let outside = top.ancestors().nth(levels).map(|above| above.join(&way));
                // From the copy, the way back in leads to the copy, and `..` alone to its slot.
                paths.extend(
                    outside.filter(|it| !os::is_within(it, top) && !os::is_within(top, it)),
                );
            } else {
                paths.extend(bases.iter().map(|base| base.join(word)).filter(|path| path.exists()));
            }
        }
        sort_by(&mut paths, Clone::clone);
        paths.dedup();
        paths
    }

    /// Where the text's programs really are. On `PATH`, pipx and npm put only links.
    fn programs_in(&self, text: &str) -> Vec<PathBuf> {
        let path = os::path_folders();
        let steps = text.split(['&', ';', '|', '\n', '(']);
        let is_program = |word: &&str| {
            let is_option = word.starts_with(|c: char| c == '-' || c.is_ascii_digit());
            !(is_option || word.contains('=') || WRAPPERS.contains(word))
        };
        let names: HashSet<_> =
            steps.filter_map(|step| step.split_whitespace().find(is_program)).collect();
        let found = (names.into_iter())
            .filter(|name| !name.contains(['/', '\\']))
            .filter_map(|name| python::find_in(&path, &[name.trim_start_matches('@')]));
        // In a copy, the project's folders on `PATH` are the copy's, and Python's is an overlay.
        let python = python::first_on(&path);
        let is_replaced = |program: &PathBuf| {
            program.parent() == python.as_deref().and_then(Path::parent)
                || program.parent().is_some_and(|dir| self.project.place_of(dir).is_some())
        };
        found.filter(|it| !is_replaced(it)).map(|it| os::resolve_existing_part(&it)).collect()
    }

    /// The Python environment that a path is, or is a program of, with its `site-packages` folders.
    fn environment_of(&self, path: &Path) -> Option<(PathBuf, Vec<PathBuf>)> {
        let name = path.file_name()?.to_str()?;
        let stem = name.strip_suffix(".exe").unwrap_or(name);
        let is_python = stem.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') == "python";
        if let Some(environment) = python::environment_around(path) {
            return Some(environment);
        }
        let python = is_python.then(|| Python::ask(path, &self.dir, &|| false))??;
        Some((python.prefix, python.sites))
    }
}
