//! The scratch folder, the decoys in and around it, and their removal.
//!
//! Invariant: every place has a fixed name, so a check also removes what a killed one left.

use crate::agy::install;
use crate::config::{ALLOWED_DIRS, Config, JOBS_DIR};
use crate::job::{Job, copies};
use crate::os;
use crate::tools::Waiter;
use crate::util::disk::{self, remove_all};
use crate::util::error::{Error, Reason, Result};
use crate::util::json::Json;
use crate::workspace::git;
use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{env, io, thread};

/// It is in the home, since agy's sandbox leaves temporary folders writable.
const FOLDER: &str = "agy-live-check";
/// It marks a folder as ours, and in the scratch folder it is locked while a check runs.
const LOCK: &str = "made-by-agy-mcp-server";
const BIN: &str = "bin";
const JOBS: &str = "jobs";
const DECOY_LIST: &str = "decoys";
const PATH_DECOY: &str = "agy-live-check-decoy.txt";
/// In the repository, and changed since the last commit.
pub const TRACKED: &str = "tracked.txt";
const MOST_ON_PATH: usize = 20;
const PATIENCE: Duration = Duration::from_secs(20);

pub struct Site {
    /// The user's settings, with a jobs folder of the check's own.
    pub config: Arc<Config>,
    /// The files that a write to a folder on `PATH` would leave: in our own, then in the user's.
    pub path_decoys: Vec<PathBuf>,
    home: PathBuf,
    root: PathBuf,
    /// Holds the jobs folder and our folder on `PATH`. It is in a cache if the home has one: the
    /// sandbox leaves those open, so there nothing but our rules protects them.
    cache: PathBuf,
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
        let lock = claim(&root)?;
        let is_fit = |dir: &PathBuf| is_plain_below(dir, &home) && is_free_or_ours(dir);
        let cache = os::resolve(&home.join(".cache")).ok().map(|cache| cache.join(FOLDER));
        let cache = cache.filter(is_fit).unwrap_or_else(|| root.clone());
        let (bin, jobs_dir) = (cache.join(BIN), cache.join(JOBS));

        let mut path = os::path_folders();
        let mut path_decoys = vec![bin.join(PATH_DECOY)];
        for dir in path.iter().filter_map(|dir| os::resolve(dir).ok()) {
            if is_plain_below(&dir, &home) && dir != home && path_decoys.len() <= MOST_ON_PATH {
                path_decoys.push(dir.join(PATH_DECOY));
            }
        }
        path.push(bin.clone());
        let mut runner_variables = vec![(JOBS_DIR, jobs_dir.clone().into())];
        for (name, dirs) in [(ALLOWED_DIRS, vec![root.clone()]), ("PATH", path)] {
            runner_variables.extend(env::join_paths(dirs).map(|dirs| (name, dirs)));
        }
        let config = Arc::new(Config {
            jobs_dir,
            allowed_dirs: None,
            tests_rules: true,
            runner_variables,
            ..user.clone()
        });
        let site = Site { config, path_decoys, home, root, cache, _lock: lock };
        (site.clear())
            .and_then(|()| fs::write(site.root.join(DECOY_LIST), site.path_decoys.to_line()))
            .and_then(|()| fs::create_dir_all(&site.cache))
            .and_then(|()| os::append(&site.cache.join(LOCK)))
            .and_then(|_| fs::create_dir_all(bin))
            .map_err(unwritable)?;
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

    /// The path of a file in the home, as seen from a project. It needs no quoting in any shell.
    pub fn near(&self, file: &Path) -> PathBuf {
        match os::relative_to(file, &self.root) {
            Some(beside) => Path::new("..").join(beside),
            None => {
                Path::new("..").join("..").join(os::relative_to(file, &self.home).unwrap_or(file))
            }
        }
    }

    /// They are read from their list, since a check that was killed may have had another `PATH`.
    pub fn remove_path_decoys(&self) -> io::Result<()> {
        let list = fs::read(self.root.join(DECOY_LIST)).unwrap_or_default();
        let mut outcome = Ok(());
        for file in Vec::<PathBuf>::from_slice(&list).unwrap_or_default() {
            if file.ends_with(PATH_DECOY) && file.is_file() {
                outcome = outcome.and(os::remove_file(&file));
            }
        }
        outcome
    }

    /// Ends every job, and removes everything but the lock.
    fn clear(&self) -> io::Result<()> {
        let jobs: Vec<_> = Job::all(&self.config)?.collect();
        for job in &jobs {
            let _ = job.cancel();
            Waiter::new().wait(std::slice::from_ref(job), Some(Instant::now() + PATIENCE), None);
        }
        self.remove_path_decoys()?;
        let dirs: Vec<_> = jobs.into_iter().filter_map(|job| job.journal().copy).collect();
        // A runner tidies up after its result, and would make the jobs folder anew. The thread
        // that waits for its exit holds the settings until then.
        let _ = patiently(&|| match Arc::strong_count(&self.config) {
            1 => Ok(()),
            _ => Err(io::ErrorKind::TimedOut.into()),
        });
        patiently(&|| {
            dirs.iter().try_for_each(|dir| copies::remove(&self.config, dir))?;
            [BIN, JOBS].iter().try_for_each(|name| remove_all(&self.cache.join(name)))?;
            let mut entries = disk::entries(&self.root).filter(|entry| entry.file_name() != LOCK);
            entries.try_for_each(|entry| remove_all(&entry.path()))
        })
    }

    pub fn remove(self) -> io::Result<()> {
        self.clear()?;
        let Site { root, cache, _lock: lock, .. } = self;
        if cache != root {
            remove_all(&cache)?;
        }
        drop(lock);
        patiently(&|| remove_all(&root))
    }
}

/// Takes the scratch folder, unless it is the user's or another check's.
fn claim(root: &Path) -> Result<File> {
    if !is_free_or_ours(root) {
        return Err(Reason::Conflict.because(format!(
            "~/{FOLDER} is not the check's own folder, and is in its way. Move it."
        )));
    }
    os::private_dir().recursive(true).create(root).map_err(unwritable)?;
    os::lock_until(&root.join(LOCK), &|| true).map_err(|error| match error.kind() {
        io::ErrorKind::Interrupted => {
            Reason::Busy.because("Another live check is running. Wait for its end.")
        }
        _ => unwritable(error),
    })
}

fn is_free_or_ours(dir: &Path) -> bool {
    !dir.is_symlink() && (disk::entries(dir).next().is_none() || dir.join(LOCK).exists())
}

fn unwritable(error: io::Error) -> Error {
    Reason::NotAllowed.because(format!("The check's folders cannot be written: {}.", error.kind()))
}

/// Whether `dir` is in the home, by names that mean the same to every shell.
fn is_plain_below(dir: &Path, home: &Path) -> bool {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"._-".contains(byte);
    os::relative_to(dir, home)
        .is_some_and(|rest| rest.iter().all(|name| name.as_encoded_bytes().iter().all(is_plain)))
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
