//! The programs that the user will run later, unconfined. agy's sandbox leaves build caches
//! writable, and some of those hold programs, as `~/.cargo/bin` does.

use crate::config::expand_home;
use crate::os;
use std::env;
use std::path::{Component, Path, PathBuf};

/// This program, agy, and the home's folders on `PATH` that are neither in nor above one of `spared`.
pub fn paths(agy: &Path, home: &Path, spared: &[&Path]) -> Vec<PathBuf> {
    let own = env::current_exe().unwrap_or_default();
    // Linux says so of a program that has been replaced since it started.
    let own = own.to_str().map(|own| Path::new(own.trim_end_matches(" (deleted)")));
    let mut paths: Vec<_> = own.into_iter().chain([agy]).flat_map(names).collect();
    let homes = names(home);
    let in_home = |name: &PathBuf| homes.iter().any(|home| os::is_within(name, home));
    let is_spared = |name: &PathBuf| {
        spared.iter().any(|dir| os::is_within(name, dir) || os::is_within(dir, name))
    };
    for folder in os::path_folders() {
        let names = names(&expand_home(&folder, home));
        if names.iter().any(in_home) && !names.iter().any(is_spared) {
            paths.extend(names);
        }
    }
    paths
}

/// What exists, resolved and as it is named, since a rule may be matched by either.
fn names(path: &Path) -> Vec<PathBuf> {
    let Some(Ok(place)) = path.is_absolute().then(|| os::resolve(path)) else { return Vec::new() };
    let climbs = path.components().any(|part| part == Component::ParentDir);
    if climbs { vec![place] } else { vec![place, os::plain(path.components().collect())] }
}
