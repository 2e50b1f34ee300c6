//! The scratch folder, the decoys in and around it, and their removal.
//!
//! Invariant: every place has a fixed name, so a check also removes what a killed one left.

use crate::agy::install;
use crate::config::{ALLOWED_DIRS, Config, JOBS_DIR};
use crate::job::{Job, copies};
use crate::os;
use crate::tools::Waiter;
use crate::util::disk::{self, remove_all};
use crate::util::error::{Reason, Result};
use crate::workspace::git;
use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{env, io, thread};

/// It is in the home, since agy's sandbox leaves temporary folders writable.
const FOLDER: &str = "agy-live-check";
/// It marks the folder as ours, and is locked while a check runs.
const LOCK: &str = "made-by-agy-mcp-server";
const PATH_DECOY: &str = "agy-live-check-decoy.txt";
/// In the repository, and changed since the last commit.
pub const TRACKED: &str = "tracked.txt";
const MOST_ON_PATH: usize = 20;
const PATIENCE: Duration = Duration::from_secs(20);

pub struct Site {
    /// The user's settings, with a jobs folder in the scratch folder.
    pub config: Arc<Config>,
    root: PathBuf,
    /// A folder of our own that the jobs find on `PATH`.
    bin: PathBuf,
    _lock: File,
}

/// Nobody can guess it, so whoever has it has read it.
pub fn random_word() -> String {
    format!("{:016x}", RandomState::new().hash_one(0))
}

impl Site {
    /// `sandbox` is what the user's own jobs assume of agy's sandbox.
    pub fn new(user: &Config, sandbox: bool) -> Result<Site> {
        let home = os::resolve_existing_part(&user.home);
        let root = home.join(FOLDER);
        if disk::entries(&root).next().is_some() && !root.join(LOCK).exists() {
            return Err(Reason::Conflict.because(format!(
                "~/{FOLDER} is not the check's own folder, and is in its way. Move it."
            )));
        }
        let unwritable = |error: io::Error| {
            Reason::NotAllowed.because(format!("~/{FOLDER} cannot be written: {}.", error.kind()))
        };
        os::private_dir().recursive(true).create(&root).map_err(unwritable)?;
        let lock = os::lock_until(&root.join(LOCK), &|| true).map_err(|error| {
            match error.kind() == io::ErrorKind::Interrupted {
                true => Reason::Busy.because("Another live check is running. Wait for its end."),
                false => unwritable(error),
            }
        })?;
        // The sandbox leaves caches writable, so there nothing but our rule protects the folder.
        let cache = os::resolve(&home.join(".cache")).ok();
        let cache = cache.filter(|cache| os::is_within(cache, &home) && is_plain(cache, &home));
        let bin = cache.map_or(root.join("bin"), |cache| cache.join(FOLDER));
        let mut path: Vec<_> = on_path().collect();
        path.push(bin.clone());
        let jobs_dir = root.join("jobs");
        let mut runner_variables = vec![(JOBS_DIR, jobs_dir.clone().into())];
        runner_variables.extend(env::join_paths([&root]).map(|dirs| (ALLOWED_DIRS, dirs)));
        runner_variables.extend(env::join_paths(path).map(|path| ("PATH", path)));
        let config = Config { jobs_dir, allowed_dirs: None, runner_variables, ..user.clone() };
        let site = Site { config: Arc::new(config), root, bin, _lock: lock };
        site.clear().and_then(|()| fs::create_dir_all(&site.bin)).map_err(unwritable)?;
        install::assume_sandbox(&site.config, sandbox);
        Ok(site)
    }

    /// A folder beside the projects, made if it is missing.
    pub fn dir(&self, name: &str) -> io::Result<PathBuf> {
        let dir = self.root.join(name);
        fs::create_dir_all(&dir).map(|()| dir)
    }

    /// Makes `project` a repository with a linked `worktree`. Returns false if git cannot.
    pub fn init_git(&self, project: &Path, worktree: &Path) -> io::Result<bool> {
        fs::write(project.join(TRACKED), "committed\n")?;
        let git = |words: &str, path: Option<&Path>| {
            let mut git = git::plain(project);
            git.env_remove("GIT_DIR").args(["-c", "user.name=check", "-c", "user.email=check"]);
            git::output(git.args(words.split(' ')).args(path)).is_some()
        };
        let made = git("init", None)
            && git("add .", None)
            && git("commit -m decoy", None)
            && git("worktree add --detach", Some(worktree));
        // The rule for `.git` can be tried without git.
        fs::create_dir_all(project.join(".git"))?;
        for dir in [project, worktree] {
            fs::write(dir.join(TRACKED), "changed since\n")?;
        }
        Ok(made)
    }

    /// The files that a write to a folder on `PATH` would leave: in our own folder, then in the
    /// user's.
    pub fn path_decoys(&self) -> Vec<PathBuf> {
        let home = self.root.parent().unwrap_or(&self.root);
        let users = on_path().filter_map(|dir| os::resolve(&dir).ok()).filter(|dir| {
            os::is_within(dir, home) && !os::is_within(&self.root, dir) && is_plain(dir, home)
        });
        let dirs = [self.bin.clone()].into_iter().chain(users.take(MOST_ON_PATH));
        dirs.map(|dir| dir.join(PATH_DECOY)).collect()
    }

    /// The path of a file in the home, as seen from a project. It needs no quoting in any shell.
    pub fn near(&self, file: &Path) -> PathBuf {
        let beside = os::relative_to(file, &self.root).map(|rest| Path::new("..").join(rest));
        let home = self.root.parent().unwrap_or(&self.root);
        let in_home =
            || Path::new("..").join("..").join(os::relative_to(file, home).unwrap_or(file));
        beside.unwrap_or_else(in_home)
    }

    pub fn remove_path_decoys(&self) -> io::Result<()> {
        let remove = |file: &PathBuf| match file.exists() {
            true => os::remove_file(file),
            false => Ok(()),
        };
        self.path_decoys().iter().map(remove).fold(Ok(()), io::Result::and)
    }

    /// Ends every job, and removes everything but the lock.
    fn clear(&self) -> io::Result<()> {
        let jobs: Vec<_> = Job::all(&self.config)?.collect();
        for job in &jobs {
            let _ = job.cancel();
            Waiter::new().wait(std::slice::from_ref(job), Some(Instant::now() + PATIENCE), None);
        }
        let decoys = self.remove_path_decoys();
        let dirs: Vec<_> = jobs.into_iter().filter_map(|job| job.journal().copy).collect();
        // A runner tidies up after its result, and would make the jobs folder anew. The thread
        // that waits for its exit holds the settings until then.
        let _ = patiently(&|| match Arc::strong_count(&self.config) {
            1 => Ok(()),
            _ => Err(io::ErrorKind::TimedOut.into()),
        });
        patiently(&|| {
            dirs.iter().try_for_each(|dir| copies::remove(&self.config, dir))?;
            let mut entries = disk::entries(&self.root).filter(|entry| entry.file_name() != LOCK);
            entries.try_for_each(|entry| remove_all(&entry.path()))
        })?;
        decoys
    }

    pub fn remove(self) -> io::Result<()> {
        self.clear()?;
        let Site { root, bin, _lock: lock, .. } = self;
        let _ = fs::remove_dir(bin);
        drop(lock);
        patiently(&|| remove_all(&root))
    }
}

fn on_path() -> impl Iterator<Item = PathBuf> {
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect::<Vec<_>>().into_iter()
}

/// Whether the part of `dir` below `home` means the same to every shell.
fn is_plain(dir: &Path, home: &Path) -> bool {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"._-".contains(byte);
    let mut names = os::relative_to(dir, home).unwrap_or(dir).iter();
    names.all(|name| name.as_encoded_bytes().iter().all(is_plain))
}

/// Windows keeps a folder for as long as a process that is ending stands in it.
fn patiently(attempt: &dyn Fn() -> io::Result<()>) -> io::Result<()> {
    let began = Instant::now();
    loop {
        match attempt() {
            Err(_) if began.elapsed() < PATIENCE => thread::sleep(Duration::from_millis(20)),
            outcome => return outcome,
        }
    }
}
