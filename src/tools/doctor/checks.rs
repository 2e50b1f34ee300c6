//! What the doctor checks. Each check says what it found, and for a problem how to fix it.

mod environment;
mod rules;

use crate::agy::settings::UserSettings;
use crate::agy::store::Store;
use crate::agy::{install, models};
use crate::config::{ALLOWED_DIRS, Access, Config, JOBS_DIR, KEEP_DAYS, SETTINGS, spelling};
use crate::job::{Job, copies};
use crate::util::disk;
use crate::util::error::{At, Error, Reason};
use crate::util::text::byte_size;
use crate::{os, workspace};
use serde_json::json;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

/// For all checks together.
pub const LIMIT: Duration = Duration::from_secs(13);
/// agy is reported to delete its oldest conversations beyond this many.
const PRUNED_BEYOND: usize = 500;

pub struct Problem {
    pub detail: String,
    pub fix: String,
}

pub type Finding = Result<String, Problem>;
type Check = fn(&Arc<Config>) -> Finding;

pub const CHECKS: [(&str, Check); 12] = [
    ("agy", agy),
    ("sign_in", sign_in),
    ("environment", environment::check),
    ("sandbox", sandbox),
    ("settings", settings),
    ("agy_settings", rules::settings),
    ("agy_grants", rules::grants),
    ("agy_hooks", rules::hooks),
    ("jobs", jobs),
    ("disk", disk_in_use),
    ("git", git),
    ("history", history),
];

pub fn problem(detail: impl Into<String>, fix: impl Into<String>) -> Problem {
    Problem { detail: detail.into(), fix: fix.into() }
}

/// Our messages say what happened first, and what to do after that.
impl From<Error> for Problem {
    fn from(Error { message, .. }: Error) -> Problem {
        if let Some((detail, fix)) = message.split_once('\n') {
            problem(detail, fix)
        } else if let Some((sentence, fix)) = message.split_once(". ") {
            problem(format!("{sentence}."), fix)
        } else {
            problem(message, "Mend that, and check again.")
        }
    }
}

fn agy(config: &Arc<Config>) -> Finding {
    let agy = install::usable(config)?;
    Ok(format!("agy {} at {}; it takes rules for each run.", agy.version(), agy.path.display()))
}

fn sign_in(config: &Arc<Config>) -> Finding {
    let agy = install::usable(config).map_err(|_| {
        problem("Not checked: no usable agy was found.", "Install or update agy first.")
    })?;
    let models = models::list(config, &agy.path).map_err(|error| match error.reason {
        // This message ends with agy's own words, which are no advice.
        Reason::AgyError => problem(error.message, "Run `agy models` in a terminal to see why."),
        _ => error.into(),
    })?;
    Ok(format!("Signed in; the account has {} models.", models.len()))
}

fn sandbox(config: &Arc<Config>) -> Finding {
    if install::sandbox_works(config) {
        return Ok("agy's sandbox can work here, so default jobs can build and test.".into());
    }
    let allowed =
        UserSettings::read(&config.home).map_or(0, |user| user.allowed_commands().count());
    let effect = if allowed == 0 {
        "can edit files but run no command".into()
    } else {
        format!("run only the {allowed} commands that agy's settings allow")
    };
    Err(problem(
        format!("agy's sandbox cannot work here, so default jobs {effect}."),
        format!(
            "Give jobs verify_command or allow_commands. The sandbox needs unprivileged user \
             namespaces on Linux, and 11 24H2 on Windows; after a change, delete {} to check \
             again.",
            config.cache_dir().join("sandbox").display()
        ),
    ))
}

fn settings(config: &Arc<Config>) -> Finding {
    if config.inside_job {
        return Err(problem(
            "This server runs inside an agy job, so it starts no jobs.",
            "Call it from outside the job.",
        ));
    }
    spelling::check_restrictions()?;
    let unknown = spelling::unknown_settings();
    if !unknown.is_empty() {
        return Err(problem(
            format!("These variables are no settings, and have no effect: {}.", unknown.join(", ")),
            format!("Correct or remove them. The settings are {}.", SETTINGS.join(", ")),
        ));
    }
    if let Some(missing) = config.allowed_dirs.iter().flatten().find(|dir| !dir.is_dir()) {
        return Err(problem(
            format!("The allowed directory {} does not exist.", missing.display()),
            format!("Correct {ALLOWED_DIRS}."),
        ));
    }
    let dirs = config
        .allowed_dirs
        .as_ref()
        .map_or("anywhere".into(), |dirs| format!("beneath {}", json!(dirs)));
    let access = if config.max_access == Access::Full {
        "any access".into()
    } else {
        format!("at most {} access", config.max_access.word())
    };
    Ok(format!(
        "Up to {} jobs at once, {dirs}, with {access}; kept for {} days.",
        config.max_jobs, config.keep_days
    ))
}

fn jobs(config: &Arc<Config>) -> Finding {
    let (dir, cache) = (&config.jobs_dir, config.cache_dir());
    let write = || {
        os::private_dir().recursive(true).create(&cache).at(&cache)?;
        let probe = dir.join(format!("probe-{}", std::process::id()));
        let written = os::write_synced(&probe, |file| file.write_all(&[0; 4096]));
        let _ = os::remove_file(&probe);
        written?;
        Ok::<_, std::io::Error>(Job::ids(config)?.len())
    };
    let count = write().map_err(|error| {
        problem(
            format!("Jobs cannot be saved: {error}"),
            format!("Free some space, mend the folder's permissions, or set {JOBS_DIR}."),
        )
    })?;
    Ok(format!("Jobs in {}: {count}. {KEEP_DAYS} limits that.", dir.display()))
}

fn disk_in_use(config: &Arc<Config>) -> Finding {
    let size = |dir: &Path| {
        let (bytes, is_whole) = disk::size_of(dir, LIMIT / 3);
        format!("{}{}", if is_whole { "" } else { "at least " }, byte_size(bytes))
    };
    let copies = copies::work_dir(config);
    Ok(format!(
        "Jobs and their snapshots take {}, and the copies in {} take {}. `agy-mcp-server clean` \
         removes expired jobs and idle copies.",
        size(&config.jobs_dir),
        copies.display(),
        size(&copies)
    ))
}

fn git(_: &Arc<Config>) -> Finding {
    workspace::git_version().ok_or_else(|| {
        problem(
            "git was not found. Diff and undo still work, but merges and .gitignore do not.",
            "Install git, and put it on the PATH that the client gives this server.",
        )
    })
}

fn history(config: &Arc<Config>) -> Finding {
    let store = Store::new(&config.home);
    let count = store.conversation_ids().map_err(Error::from)?.len();
    let detail = format!(
        "Conversations that agy keeps: {count}. It is reported to delete the oldest beyond \
         {PRUNED_BEYOND}."
    );
    if count < PRUNED_BEYOND * 9 / 10 {
        return Ok(detail);
    }
    Err(problem(
        detail,
        format!(
            "Each new job adds one. Back up {}, or delete those that you do not need.",
            store.root().display()
        ),
    ))
}
