//! What a job must pass before each turn. Access is refused here, and never widened.

use super::spec::Spec;
use super::{conversations, copies, verify};
use crate::agy::commands::check_command;
use crate::agy::extensions::Extensions;
use crate::agy::permissions::{Permissions, check_dir, secret_paths};
use crate::agy::settings::UserSettings;
use crate::agy::store::Store;
use crate::config::{ALLOWED_DIRS, Access, Config, MAX_ACCESS, spelling};
use crate::os;
use crate::util::error::{Reason, Result, invalid};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Whether a resolved directory lies where the settings confine jobs.
pub fn allows(config: &Config, dir: &Path) -> bool {
    let holds =
        |allowed: &PathBuf| os::resolve(allowed).is_ok_and(|allowed| os::is_within(dir, &allowed));
    config.allowed_dirs.as_ref().is_none_or(|allowed| allowed.iter().any(holds))
}

/// Whether advice may name a resolved folder for `add_dirs`.
pub fn may_suggest(config: &Config, dir: &Path) -> bool {
    let closed = [secret_paths(config), Store::new(&config.home).configuration()].concat();
    allows(config, dir)
        && !os::is_within(&os::resolve_existing_part(&config.home), dir)
        && !closed.iter().any(|path| os::is_within(dir, path) || os::is_within(path, dir))
        && !os::path_folders()
            .into_iter()
            .any(|folder| os::resolve(&folder).is_ok_and(|folder| folder == dir))
}

/// A conversation's history is as confined as jobs are. One whose directory is unknown is outside.
pub fn check_conversation(config: &Arc<Config>, conversation: &str) -> Result<()> {
    let inside = || {
        conversations::cwd(config, conversation)
            .is_some_and(|cwd| allows(config, &os::resolve_existing_part(&cwd)))
    };
    if config.allowed_dirs.is_none() || inside() {
        return Ok(());
    }
    Err(Reason::NotAllowed.because(format!(
        "Conversation {conversation} is not known to belong to a directory in {ALLOWED_DIRS}."
    )))
}

pub fn check_access(config: &Config, needed: Access, what: &str) -> Result<()> {
    if needed <= config.max_access {
        return Ok(());
    }
    let (needed, most) = (needed.word(), config.max_access.word());
    let instead = if config.max_access == Access::Read {
        "Only calls with read_only: true can run."
    } else {
        "Only calls without it can run."
    };
    Err(Reason::NotAllowed.because(format!(
        "{what} needs the access level {needed}, but {MAX_ACCESS} is {most}. {instead}"
    )))
}

pub fn check_verify_command(config: &Config, spec: &Spec) -> Result<()> {
    let Some(command) = &spec.verify_command else { return Ok(()) };
    check_access(config, Access::Full, "verify_command")?;
    verify::check_form(command)?;
    // The runner asks again once it knows where the copy is.
    verify::check_place(command, if spec.isolate { &config.home } else { &spec.cwd })
}

/// Whether this process may start any job.
pub fn check_server(config: &Config) -> Result<()> {
    if config.inside_job {
        return Err(Reason::NotAllowed.because(
            "This server runs inside an agy job, and a job may not start jobs. Do the work \
             yourself.",
        ));
    }
    spelling::check_restrictions()
}

/// The checks whose answer does not change while a job waits.
pub(super) fn check_request(config: &Config, spec: &Spec) -> Result<()> {
    check_server(config)?;
    check_access(
        config,
        spec.access,
        if spec.access == Access::Full { "yolo" } else { "A job that writes" },
    )?;
    if !spec.allow_commands.is_empty() {
        check_access(config, Access::Full, "allow_commands")?;
    }
    check_verify_command(config, spec)?;
    spec.allow_commands.iter().try_for_each(|command| check_command(command))?;
    for dir in [&spec.cwd].into_iter().chain(&spec.add_dirs) {
        check_dir(dir)?;
        if !allows(config, dir) {
            return Err(Reason::NotAllowed.because(format!(
                "{} is outside {ALLOWED_DIRS}. Use a directory beneath those.",
                dir.display()
            )));
        }
    }
    copies::check_commands(config, spec)
}

/// What agy is about to be given, as it is on disk now.
pub(super) struct Clearance {
    pub user: UserSettings,
    dir: PathBuf,
    home: PathBuf,
    extensions: Extensions,
}

impl Clearance {
    /// `tools` is the folder beside an isolated job's copy.
    pub fn permissions<'a>(&'a self, spec: &'a Spec, tools: Option<&'a Path>) -> Permissions<'a> {
        Permissions {
            access: spec.access,
            project: &self.dir,
            original: &spec.cwd,
            home: &self.home,
            agy: &spec.agy.path,
            extra_dirs: &spec.add_dirs,
            tools,
            commands: &spec.allow_commands,
            user: &self.user,
            sandbox: spec.sandbox,
            is_follow_up: spec.is_follow_up(),
        }
    }

    /// The names of the extensions that have been written since.
    pub fn new_extensions(&self) -> Option<String> {
        Extensions::find(&self.dir).written_since(&self.extensions)
    }
}

/// `dir` is where the turn will run. Trust is judged by the project that it stands for.
pub(super) fn clear_turn(config: &Config, spec: &Spec, dir: &Path) -> Result<Clearance> {
    if os::resolve(dir).ok().as_deref() != Some(dir) {
        return Err(invalid(format!(
            "{} was moved or removed after the job was accepted.",
            dir.display()
        )));
    }
    let user = match spec.access {
        Access::Full => UserSettings::default(),
        _ if spec.is_follow_up() && !spec.in_own_conversation => UserSettings::read(&config.home)?,
        _ => UserSettings::for_new_conversation(&config.home)?,
    };
    let extensions = Extensions::find(dir);
    if spec.access != Access::Full {
        extensions.check_trust(&spec.cwd, &user)?;
    }
    let clearance = Clearance { user, dir: dir.into(), home: config.home.clone(), extensions };
    clearance.permissions(spec, None).check_saved_rules()?;
    Ok(clearance)
}
