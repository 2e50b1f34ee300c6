//! The repositories of a copy. Each has a whole `.git` of its own, even where the project is a
//! linked worktree or has submodules, so that nothing a job does with git reaches the user's.
//!
//! The objects are synced like any other folder. The rest is written anew for each job.

pub mod commits;
mod config;

use crate::os;
use crate::util::disk::{entries, is_real_dir, remove_all};
use crate::util::error::{At, if_present};
use crate::util::hash;
use crate::workspace::copy::pool::Slot;
use crate::workspace::copy::relocate::Relocation;
use crate::workspace::copy::sync::tree::{Item, Kind};
use crate::workspace::copy::sync::zone::Zone;
use crate::workspace::git::{self, refs::Refs};
use crate::workspace::node::Stamp;
use crate::workspace::{Relative, join, on_disk};
use config::Config;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, str};

/// The project's index, beside the copy's own.
const PROJECTS_INDEX: &str = "projects-index";

/// The files that belong to one worktree, and say what it holds or is in the middle of.
const STATE: [&str; 5] =
    ["info/sparse-checkout", "MERGE_HEAD", "MERGE_MSG", "CHERRY_PICK_HEAD", "REVERT_HEAD"];
/// Each takes a git command.
const MOST_MOVED_LINKS: usize = 50;

pub struct Repository {
    /// Its top, below that of the copy.
    pub at: Relative,
    /// Without the stashes.
    pub refs: Refs,
    /// What the file `HEAD` is to hold.
    head: String,
    /// The git folder of this worktree, and the one that all worktrees share.
    own: PathBuf,
    shared: PathBuf,
    config: Config,
}

impl Repository {
    /// None unless git takes `dir` for the top of a repository.
    pub fn read(dir: &Path, at: Relative) -> Option<Repository> {
        let query = ["rev-parse", "--show-toplevel", "--absolute-git-dir", "--git-common-dir"];
        let said = git::output(git::command(dir).args(query))?;
        let mut paths =
            said.split(|&byte| byte == b'\n').map(|it| dir.join(os::path_from_bytes(it)));
        let (top, own, shared) = (paths.next()?, paths.next()?, paths.next()?);
        if os::resolve(&top).ok()? != os::resolve(dir).ok()? {
            return None;
        }
        let mut refs = Refs::read(dir);
        refs.lines.retain(|line| line.contains(" refs/"));
        let head = match refs.head.split_once(" on ") {
            Some((commit, "HEAD")) => commit.into(),
            Some((_, branch)) => format!("ref: {branch}"),
            None => {
                let unborn = git::output(git::command(dir).args(["symbolic-ref", "HEAD"]))?;
                format!("ref: {}", str::from_utf8(&unborn).ok()?.trim())
            }
        };
        Some(Repository { at, refs, head, own, shared, config: Config::read(dir)? })
    }

    /// The files of `.git` that are synced, and its folders with their places.
    pub(super) fn items(&self) -> (Vec<Item>, Vec<(&'static str, PathBuf)>) {
        let names =
            entries(&self.own).map(|entry| entry.file_name().to_string_lossy().into_owned());
        let item = |name: String| {
            let from = self.own.join(&name);
            let file = from.metadata().ok()?;
            let name = if name == "index" { PROJECTS_INDEX.into() } else { name };
            let item = Item::new(name.into(), Kind::File(Some(from.clone())), Zone::Git);
            Some(item.like(|| from, &file))
        };
        let is_index = |name: &String| name == "index" || name.starts_with("sharedindex.");
        let mut items: Vec<_> = names.filter(is_index).filter_map(item).collect();
        items.push(Item::new("index".into(), Kind::Own, Zone::Git));
        // Without its keys, git-crypt's filter fails every `git status`.
        let folders = ["objects", "git-crypt"].map(|name| (name, self.shared.join(name)));
        (items, folders.into_iter().filter(|(_, from)| from.is_dir()).collect())
    }

    /// Writes what the sync has left out.
    pub fn write(&self, relocation: &Relocation) -> io::Result<()> {
        let dir = on_disk(&relocation.to, &self.at).join(".git");
        for folder in ["refs/heads", "refs/tags", "info", "objects/info"] {
            os::private_dir().recursive(true).create(dir.join(folder)).at(&dir)?;
        }
        let write = |name: &str, bytes: &[u8]| os::write_private(&dir.join(name), bytes);
        let refs: String = self.refs.lines.iter().map(|line| format!("{line}\n")).collect();
        write("packed-refs", refs.as_bytes())?;
        write("HEAD", format!("{}\n", self.head).as_bytes())?;
        let plain = &self.config.plain;
        write("config", relocation.apply(plain).as_ref().unwrap_or(plain))?;
        let shared = ["info/exclude", "info/attributes", "shallow"].map(|it| (&self.shared, it));
        for (from, name) in shared.into_iter().chain(STATE.map(|name| (&self.own, name))) {
            fs::read(from.join(name)).ok().map(|bytes| write(name, &bytes)).transpose()?;
        }
        let (objects, list) = (self.shared.join("objects"), "objects/info/alternates");
        let Ok(lenders) = fs::read_to_string(self.shared.join(list)) else { return Ok(()) };
        let absolute = |line: &str| match line.is_empty() || line.starts_with(['#', '"']) {
            true => format!("{line}\n"),
            false => format!("{}\n", objects.join(line).display()),
        };
        write(list, lenders.lines().map(absolute).collect::<String>().as_bytes())
    }

    /// Makes the copy's index list what the project's does. The one from the last job is kept if
    /// it can be, since with the project's own git must read every file again.
    pub fn index(
        &self,
        relocation: &Relocation,
        slot: &Slot,
        moved_links: &[Relative],
        stopped: &dyn Fn() -> bool,
    ) -> io::Result<()> {
        let dir = on_disk(&relocation.to, &self.at);
        let [index, projects, config] =
            ["index", PROJECTS_INDEX, "config"].map(|name| dir.join(".git").join(name));
        let run = |file: &Path, words: &[&str]| {
            git::output_until(hookless(&dir).env("GIT_INDEX_FILE", file).args(words), stopped)
        };
        // The stamps that the two had when they last listed the same.
        let note = slot.file(&format!("index-{:016x}", hash(&self.at)));
        let stamp = |path: &Path| Some(Stamp::of(|| path.into(), &path.metadata().ok()?).value);
        let stamps = || format!("{:?} {moved_links:?}", [stamp(&index), stamp(&projects)]);
        if fs::read_to_string(&note).ok() != Some(stamps()) {
            let list = |file| run(file, &["ls-files", "-z", "--stage", "-v"]);
            let wanted = index.is_file().then(|| list(&projects)).flatten();
            let is_right = || list(&index) == wanted;
            let follows_head = || run(&index, &["read-tree", "--reset", "HEAD"]).is_some();
            if !(wanted.is_some() && (is_right() || (follows_head() && is_right()))) {
                remove_all(&index)?;
                if_present(fs::copy(&projects, &index)).at(&index)?;
            }
        }
        // Such a link is not the job's edit. One that is not tracked fails, and no harm is done.
        let ours = moved_links.iter().filter_map(|link| link.strip_prefix(&*join(&self.at, b"")));
        for link in ours.filter_map(|link| str::from_utf8(link).ok()).take(MOST_MOVED_LINKS) {
            run(&index, &["update-index", "--assume-unchanged", "--", link]);
        }
        // Until then `git diff-index` and its like take every new file for edited.
        run(&index, &["update-index", "-q", "--refresh"]);
        os::write_private(&note, stamps().as_bytes())?;
        let filters = &self.config.filters;
        os::append(&config)?.write_all(relocation.apply(filters).as_ref().unwrap_or(filters))
    }
}

/// Where a job has taken `.git` apart, git would go on to a repository above the copy.
pub fn is_repository(dir: &Path) -> bool {
    let git = dir.join(".git");
    is_real_dir(&git) && ["HEAD", "objects", "refs"].iter().all(|part| git.join(part).exists())
}

/// From git 2.54 any file of settings can name a hook, so only the copy's own is read.
fn hookless(dir: &Path) -> Command {
    let mut git = git::command(dir);
    git.env("GIT_DIR", dir.join(".git"));
    git.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_SYSTEM", "/dev/null");
    git.env_remove("GIT_CONFIG_COUNT").env_remove("GIT_CONFIG_PARAMETERS");
    git
}
