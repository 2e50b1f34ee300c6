//! The commands that would work on the original even when they run in its copy. They are refused,
//! since shell text cannot be rewritten safely.

use super::cargo;
use super::python::{self, Python};
use crate::os;
use crate::util::error::{Result, invalid};
use crate::util::sort_by;
use crate::util::text::clip;
use crate::workspace::copy::relocate::{Relocation, words};
use crate::workspace::copy::source::Source;
use crate::workspace::copy::sync::links;
use crate::workspace::on_disk;
use std::path::{Path, PathBuf};

const HOME: [&str; 5] = ["${HOME}", "$HOME", "%USERPROFILE%", "$env:USERPROFILE", "~"];
/// So many folders that a command names are tried as the start of its relative paths.
const MOST_BASES: usize = 8;

/// `what` is the argument that holds the command.
pub fn check(what: &str, command: &str, source: &Source, home: &Path) -> Result<()> {
    let refuse = |why: String| Err(invalid(format!("{what} cannot be used with isolate: {why}")));
    let project = Relocation::new(&source.top, &source.top);
    let text = expanded(command, home);
    // Quotes and escapes may stand in the middle of a path.
    let joined = text.replace(['"', '\''], "").replace("\\ ", " ");
    let words = [words(&text), words(&joined)].concat();
    let paths = paths_in(&words, source);
    let inside = paths.iter().find(|path| project.place_of(path).is_some());
    if let Some(path) = inside.or(project.is_in(joined.as_bytes()).then_some(&source.top)) {
        return refuse(format!(
            "it names {}, so it would work on the project itself and not on the job's copy. It \
             runs in the copy of cwd, so give paths relative to that.",
            clip(&path.to_string_lossy(), 300)
        ));
    }
    if cargo::is_sent_elsewhere(&words) {
        return refuse(
            "cargo would build in a folder that the project uses too. Leave the folder out: the \
             copy has its own."
                .into(),
        );
    }
    let installs = words.iter().any(|word| ["install", "uninstall", "sync"].contains(word));
    let dir = on_disk(&source.top, &source.inner);
    for (prefix, sites) in paths.iter().filter_map(|path| environment_of(path, &dir)) {
        let harm = match python::imports_project(&sites, &project) {
            true => "imports the project itself and not the job's copy",
            false if installs => "would be changed by the install",
            false => continue,
        };
        return refuse(format!(
            "the Python environment {} {harm}. Call python without a path, and start this server \
             with that environment active, or make one inside the project.",
            prefix.display()
        ));
    }
    Ok(())
}

/// The command with the home directory written out.
fn expanded(command: &str, home: &Path) -> String {
    HOME.iter().fold(command.into(), |text: String, name| {
        let mut pieces = text.split(name);
        let start = pieces.next().unwrap_or_default().to_owned();
        pieces.fold(start, |done, rest| {
            let is_word = !done.ends_with(char::is_alphanumeric)
                && !rest.starts_with(|c: char| c.is_alphanumeric() || c == '_');
            done + &if is_word { home.to_string_lossy() } else { (*name).into() } + rest
        })
    })
}

/// The places that the words lead to, apart from those that are relative to the copy.
fn paths_in(words: &[&str], source: &Source) -> Vec<PathBuf> {
    let (mut paths, mut bases) = (Vec::new(), Vec::new());
    for (at, word) in words.iter().map(Path::new).enumerate() {
        if word.is_absolute() && !word.as_os_str().as_encoded_bytes().starts_with(b"//") {
            let is_entered =
                words[..at].last().is_some_and(|it| ["cd", "pushd", "-C"].contains(it));
            bases.extend((is_entered && bases.len() < MOST_BASES).then_some(word));
            paths.push(word.into());
        } else if let Some((levels, way)) = links::leaves(&source.inner, word) {
            let outside = source.top.ancestors().nth(levels).map(|above| above.join(way));
            // From the copy, the way back in leads to the copy.
            paths.extend(outside.filter(|path| !os::is_within(path, &source.top)));
        } else {
            paths.extend(bases.iter().map(|base| base.join(word)).filter(|path| path.exists()));
        }
    }
    sort_by(&mut paths, Clone::clone);
    paths.dedup();
    paths
}

/// The Python environment that a path is, or is a program of, with its `site-packages` folders.
fn environment_of(path: &Path, dir: &Path) -> Option<(PathBuf, Vec<PathBuf>)> {
    let name = path.file_name()?.to_str()?;
    let stem = name.strip_suffix(".exe").unwrap_or(name);
    let is_python = stem.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') == "python";
    if let Some(environment) = python::environment_around(path) {
        return Some(environment);
    }
    let python = is_python.then(|| Python::ask(path, dir, &|| false))??;
    Some((python.prefix, python.sites))
}
