//! The settings, read once from the environment. One that cannot be read is an error, never a
//! default.

pub mod spelling;

use crate::os;
use crate::util::error::{Error, Result, invalid};
use crate::util::json::{Json, json_enum};
use std::env;
use std::ffi::OsString;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub const AGY_PATH: &str = "ANTIGRAVITY_MCP_AGY_PATH";
pub const JOBS_DIR: &str = "ANTIGRAVITY_MCP_JOBS_DIR";
pub const MAX_JOBS: &str = "ANTIGRAVITY_MCP_MAX_JOBS";
pub const WAIT_SECONDS: &str = "ANTIGRAVITY_MCP_WAIT_SECONDS";
pub const ALLOWED_DIRS: &str = "ANTIGRAVITY_MCP_ALLOWED_DIRS";
pub const MAX_ACCESS: &str = "ANTIGRAVITY_MCP_MAX_ACCESS";
pub const KEEP_DAYS: &str = "ANTIGRAVITY_MCP_KEEP_DAYS";
pub const PASS_ENV: &str = "ANTIGRAVITY_MCP_PASS_ENV";
pub const SETTINGS: [&str; 8] =
    [AGY_PATH, JOBS_DIR, MAX_JOBS, WAIT_SECONDS, ALLOWED_DIRS, MAX_ACCESS, KEEP_DAYS, PASS_ENV];
/// Holds the job's id in every process of a job.
pub const JOB_MARKER: &str = "ANTIGRAVITY_MCP_JOB_ID";

json_enum! {
    /// What agy may do, narrowest first.
    pub enum Access {
        Read = "read",
        Edit = "edit",
        Full = "full",
    }
}

#[derive(Clone)]
pub struct Config {
    pub home: PathBuf,
    pub agy_path: Option<PathBuf>,
    pub jobs_dir: PathBuf,
    pub max_jobs: u64,
    pub wait: Option<Duration>,
    pub allowed_dirs: Option<Vec<PathBuf>>,
    pub max_access: Access,
    pub keep_days: u64,
    pub pass_env: Vec<String>,
    pub inside_job: bool,
    /// Whether its jobs are to test agy's rules, so that the model is not asked to keep them.
    pub tests_rules: bool,
    /// What a runner's environment needs, where these settings are not those of ours.
    pub runner_variables: Vec<(&'static str, OsString)>,
}

impl Config {
    pub fn from_env() -> Result<Config> {
        let home = filled(os::HOME_VARIABLE)?
            .map(|home| os::plain(home.into()))
            .filter(|home| home.is_absolute());
        let home = home.ok_or_else(|| {
            unreadable(os::HOME_VARIABLE, "the absolute path of the home directory")
        })?;
        let path =
            |name| filled(name)?.map(|text| absolute(name, Path::new(&text), &home)).transpose();
        Ok(Config {
            agy_path: path(AGY_PATH)?,
            jobs_dir: path(JOBS_DIR)?
                .unwrap_or_else(|| home.join(".gemini").join("antigravity-mcp").join("jobs")),
            max_jobs: number(MAX_JOBS, 1..=1_000_000)?.unwrap_or(8),
            wait: number(WAIT_SECONDS, 0..=1_000_000)?.map(Duration::from_secs),
            allowed_dirs: text(ALLOWED_DIRS)?.map(|list| allowed_dirs(&list, &home)).transpose()?,
            max_access: text(MAX_ACCESS)?.map_or(Ok(Access::Full), |word| {
                Access::from_json(&word.to_lowercase().into())
                    .ok_or_else(|| unreadable(MAX_ACCESS, "read, edit or full"))
            })?,
            keep_days: number(KEEP_DAYS, 0..=1_000_000)?.unwrap_or(30),
            pass_env: text(PASS_ENV)?
                .iter()
                .flat_map(|list| list.split(','))
                .map(|name| name.trim().into())
                .collect(),
            inside_job: env::var_os(JOB_MARKER).is_some_and(|id| !id.is_empty()),
            tests_rules: false,
            runner_variables: Vec::new(),
            home,
        })
    }

    /// Where the answers of slow probes are kept.
    pub fn cache_dir(&self) -> PathBuf {
        self.jobs_dir.join("cache")
    }
}

fn unreadable(name: &str, expected: &str) -> Error {
    let value = env::var_os(name).unwrap_or_default();
    invalid(format!(
        "The setting {name} is {value:?}, but it must be {expected}. Correct it where this \
         server is registered, then restart the client."
    ))
}

fn text(name: &str) -> Result<Option<String>> {
    match env::var(name) {
        Ok(value) => Ok(Some(value.trim().into())),
        Err(env::VarError::NotPresent) => Ok(None),
        Err(env::VarError::NotUnicode(_)) => Err(unreadable(name, "valid UTF-8")),
    }
}

/// An empty value means the default, except in the settings that restrict: there it would widen.
fn filled(name: &str) -> Result<Option<String>> {
    Ok(text(name)?.filter(|value| !value.is_empty()))
}

fn number(name: &str, range: RangeInclusive<u64>) -> Result<Option<u64>> {
    let expected =
        || unreadable(name, &format!("a whole number from {} to {}", range.start(), range.end()));
    filled(name)?
        .map(|value| {
            value.parse().ok().filter(|number| range.contains(number)).ok_or_else(expected)
        })
        .transpose()
}

/// Clients pass paths without a shell, so `~` arrives unexpanded.
pub fn expand_home(path: &Path, home: &Path) -> PathBuf {
    path.strip_prefix("~").map_or_else(|_| path.into(), |rest| home.join(rest))
}

fn absolute(name: &str, path: &Path, home: &Path) -> Result<PathBuf> {
    let path = expand_home(path, home);
    if path.is_absolute() { Ok(os::plain(path)) } else { Err(unreadable(name, "an absolute path")) }
}

fn allowed_dirs(list: &str, home: &Path) -> Result<Vec<PathBuf>> {
    let dirs = env::split_paths(list).filter(|dir| !dir.as_os_str().is_empty());
    let dirs = dirs.map(|dir| absolute(ALLOWED_DIRS, &dir, home)).collect::<Result<Vec<_>>>()?;
    if dirs.is_empty() {
        Err(unreadable(ALLOWED_DIRS, "a list of absolute paths, like PATH"))
    } else {
        Ok(dirs)
    }
}
