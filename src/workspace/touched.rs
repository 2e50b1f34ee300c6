//! What changed in folders of which no snapshot was taken. It is read afterwards from the files'
//! own times, so it costs nothing beforehand.

use super::snapshot::{self, names};
use super::{git, on_disk};
use crate::os;
use crate::util::{clock, text};
use std::collections::VecDeque;
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

const LIMIT: Duration = Duration::from_secs(2);
/// A later time than this from now was set by hand or by another clock.
const AHEAD: Duration = Duration::from_secs(2);
/// Not the index, which `git status` rewrites, nor the remotes' refs, which editors fetch.
const IN_GIT: &str =
    "config config.worktree hooks HEAD packed-refs refs/heads refs/tags refs/stash";

pub struct Search<'a> {
    /// Paths below this are named relative to it.
    pub root: &'a Path,
    pub since: Duration,
    /// Paths that are never opened.
    pub private: &'a [PathBuf],
    /// A private folder for git to write in.
    pub scratch: &'a Path,
    pub stopped: &'a dyn Fn() -> bool,
}

pub struct Touched {
    /// The first few names, and how many more there are. Empty if nothing changed.
    pub names: String,
    /// Whether time ran out before all but dependencies had been seen.
    pub is_partial: bool,
}

/// Whether there is something at a path that has changed after a time.
pub fn changed_since(path: &Path, since: Duration) -> bool {
    path.metadata().is_ok_and(|file| is_newer(path, &file, since))
}

fn is_newer(path: &Path, file: &Metadata, since: Duration) -> bool {
    let (changed, identity) = os::change_marks(|| path.into(), file);
    // Windows has neither for a file that it will not open.
    let changed = if identity == 0 { clock::modified(file) } else { changed };
    since < changed && changed <= clock::now() + AHEAD
}

impl Search<'_> {
    /// Caches and version control are left out, except a few things in `git_dirs`.
    pub fn run(&self, tops: &[&Path], git_dirs: &[PathBuf]) -> Touched {
        let began = Instant::now();
        let is_over = || began.elapsed() > LIMIT || (self.stopped)();
        let mut walk = Walk::new(self);
        tops.iter().for_each(|top| walk.dirs.push_back(top.into()));
        for dir in git_dirs {
            for name in IN_GIT.split(' ') {
                let path = on_disk(dir, name.as_bytes());
                if path.is_dir() {
                    walk.dirs.push_back(path);
                } else if changed_since(&path, self.since) {
                    walk.files.push(self.name(&path));
                }
            }
        }
        walk.until(&is_over);
        let is_partial = !walk.dirs.is_empty();
        walk.dirs.extend(std::mem::take(&mut walk.dependencies));
        walk.is_in_dependencies = true;
        if !walk.reshaped.is_empty() {
            tops.iter().for_each(|top| walk.find_deleted(top, &is_over));
        }
        walk.until(&is_over);
        let folders = walk.reshaped.iter().filter(|(_, is_explained)| !is_explained);
        let folders = folders.map(|(dir, _)| format!("entries of {}/", self.name(dir)));
        let names = walk.deleted.into_iter().chain(folders).chain(walk.files);
        Touched { names: text::some_of(names), is_partial }
    }

    fn name(&self, path: &Path) -> String {
        match super::relative(self.root, path) {
            Some(inside) if inside.is_empty() => ".".into(),
            Some(inside) => super::shown(&inside),
            None => path.display().to_string(),
        }
    }
}

struct Walk<'a> {
    search: &'a Search<'a>,
    dirs: VecDeque<PathBuf>,
    /// They can be huge, so they get what time is left.
    dependencies: Vec<PathBuf>,
    is_in_dependencies: bool,
    files: Vec<String>,
    deleted: Vec<String>,
    /// The folders that gained or lost an entry, and whether a file that we found accounts for that.
    reshaped: Vec<(PathBuf, bool)>,
}

impl<'a> Walk<'a> {
    fn new(search: &'a Search) -> Walk<'a> {
        Walk {
            search,
            dirs: VecDeque::new(),
            dependencies: Vec::new(),
            is_in_dependencies: false,
            files: Vec::new(),
            deleted: Vec::new(),
            reshaped: Vec::new(),
        }
    }

    fn until(&mut self, is_over: &dyn Fn() -> bool) {
        while !is_over()
            && let Some(dir) = self.dirs.pop_front()
        {
            self.look_into(dir);
        }
    }

    fn look_into(&mut self, dir: PathBuf) {
        let Search { since, private, .. } = *self.search;
        let Ok(folder) = dir.symlink_metadata() else { return };
        let mut has_new_entry = false;
        for (name, file) in snapshot::list(&dir, &folder).unwrap_or_default() {
            let (path, Some(file)) = (on_disk(&dir, &name), file) else { continue };
            let is_changed = is_newer(&path, &file, since);
            has_new_entry |=
                is_changed && file.created().is_ok_and(|born| clock::since_epoch(born) > since);
            if !(is_changed || file.is_dir())
                || names::is_never_a_change(&name)
                || private.contains(&path)
            {
                continue;
            }
            let is_replaceable = names::is_replaceable(&path, file.is_dir());
            if is_replaceable && names::is_cache(&path) {
                continue;
            } else if !file.is_dir() {
                self.files.push(self.search.name(&path));
            } else if is_replaceable && !self.is_in_dependencies {
                self.dependencies.push(path);
            } else {
                self.dirs.push_back(path);
            }
        }
        if is_newer(&dir, &folder, since) && clock::modified(&folder) > since {
            self.reshaped.push((dir, has_new_entry));
        }
    }

    /// A deleted file leaves only a new time on its folder, but git knows the names of some.
    fn find_deleted(&mut self, top: &Path, is_over: &dyn Fn() -> bool) {
        let missing = git::index_reader(top, self.search.scratch)
            .and_then(|git| git::output_until(git().args(["ls-files", "-z", "-d"]), is_over))
            .unwrap_or_default();
        let missing = missing.split(|&byte| byte == 0).filter(|name| !name.is_empty());
        for path in missing.take_while(|_| !is_over()).map(|name| on_disk(top, name)) {
            let above = path.ancestors().find(|above| above.exists());
            if let Some((_, is_explained)) =
                self.reshaped.iter_mut().find(|(dir, _)| Some(&**dir) == above)
            {
                *is_explained = true;
                let name = self.search.name(&path);
                self.deleted.push(format!("{name} (deleted then or earlier)"));
            }
        }
    }
}
