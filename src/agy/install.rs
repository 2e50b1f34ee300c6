//! Finding agy, and what this agy can do on this machine.

use super::cache::Cached;
use crate::config::{AGY_PATH, Access, Config, JOB_MARKER, PASS_ENV};
use crate::os::{self, Captured};
use crate::util::error::{Error, Reason, Result};
use crate::util::json::json_struct;
use crate::util::{both, clock, hash, lock, text};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::time::Duration;
use std::{env, fs};

const PROBE_LIMIT: Duration = Duration::from_secs(10);

/// What agy needs, where it is set, to find its sign-in and reach its model.
pub const NEEDED_VARIABLES: [&str; 25] = [
    "HTTPS_PROXY",
    "https_proxy",
    "HTTP_PROXY",
    "http_proxy",
    "ALL_PROXY",
    "NO_PROXY",
    "no_proxy",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "DBUS_SESSION_BUS_ADDRESS",
    "XDG_RUNTIME_DIR",
    "GEMINI_API_KEY",
    "AGY_ADC_AUTH",
    "GOOGLE_APPLICATION_CREDENTIALS",
    "GOOGLE_CLOUD_PROJECT",
    "GOOGLE_CLOUD_QUOTA_PROJECT",
    "GOOGLE_CLOUD_LOCATION",
    "GOOGLE_GEMINI_BASE_URL",
    "AGY_LLM_GATEWAY_URL",
    "AGY_LLM_GATEWAY_API_KEY",
    "AGY_LLM_GATEWAY_HEADERS",
    "AGY_LLM_GATEWAY_MODELS",
    "AGY_LLM_GATEWAY_WIRE_PROTOCOL",
    "AGY_LLM_GATEWAY_CA_CERT",
    "AGY_LLM_GATEWAY_PROXY_URL",
];

/// As a whole word of a variable's name, each of these marks a secret.
const SECRET_WORDS: &str = "APIKEY APITOKEN AUTH AUTHTOKEN BEARER COOKIE CREDENTIAL CREDENTIALS \
    CREDS DSN JWT KEY KEYS PASS PASSPHRASE PASSWD PASSWORD PAT PGPASSWORD PWD SECRET SECRETS \
    SSHPASS TOKEN";

json_struct! {
    pub struct Agy {
        pub path: PathBuf,
        pub version: Option<String>,
        /// Whether it takes permission rules for one run, in `--settings`.
        pub takes_settings: bool,
    }
}

/// An agy that can run jobs.
pub fn usable(config: &Config) -> Result<Agy> {
    let agy = inspect(config, locate(config)?)?;
    if agy.takes_settings {
        return Ok(agy);
    }
    Err(Reason::AgyTooOld.because(format!(
        "agy {} at {} is too old to take rules for one run, which needs 1.4.10. Run `agy update`.",
        agy.version(),
        agy.path.display()
    )))
}

impl Agy {
    pub fn version(&self) -> &str {
        self.version.as_deref().unwrap_or("of unknown version")
    }
}

pub fn locate(config: &Config) -> Result<PathBuf> {
    if let Some(path) = &config.agy_path {
        return os::is_program(path).then(|| path.clone()).ok_or_else(|| {
            Reason::AgyNotFound.because(format!(
                "{AGY_PATH} is {}, which is not a program. Correct or unset it.",
                path.display()
            ))
        });
    }
    // A relative entry would run whatever the project holds under agy's name.
    let on_path: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .filter(|dir| dir.is_absolute())
        .collect();
    let installed = os::install_dirs(&config.home, "agy");
    let names = os::program_names("agy");
    let mut candidates = names
        .iter()
        .flat_map(|name| on_path.iter().chain(&installed).map(move |dir| dir.join(name)));
    candidates.find(|path| os::is_program(path)).ok_or_else(|| {
        let list = |dirs: &[PathBuf]| {
            dirs.iter().map(|dir| dir.to_string_lossy()).collect::<Vec<_>>().join(", ")
        };
        Reason::AgyNotFound.because(format!(
            "agy was not found in {}, nor on PATH ({}). Install the Antigravity CLI, or set \
             {AGY_PATH} to its path.",
            list(&installed),
            text::clip(&list(&on_path), 2000),
        ))
    })
}

/// A cache entry that holds for this file alone: a new binary has a new entry.
pub(super) fn cached_for(config: &Config, agy: &Path, what: &str) -> Cached {
    let file = fs::metadata(agy).map(|file| (file.len(), clock::modified(&file))).ok();
    Cached::new(config, &format!("{what}-{:016x}", hash(format!("{agy:?} {file:?}").as_bytes())))
}

fn inspect(config: &Config, path: PathBuf) -> Result<Agy> {
    static PROBING: Mutex<()> = Mutex::new(());
    let cached = cached_for(config, &path, "features");
    let _one_probe = lock(&PROBING);
    if let Some(agy) = cached.get() {
        return Ok(agy);
    }
    let ask = |flag| probe(config, &path, &[flag], PROBE_LIMIT);
    let (help, version) = both(|| ask("--help"), || ask("--version").ok())?;
    let help = help?;
    let flags = help.text();
    let has = |flag: &str| flags.split_whitespace().any(|word| word == flag);
    if help.code != Some(0) && !has("--print") {
        let said =
            if help.code.is_some() { text::excerpt(&flags, 400) } else { "no answer".into() };
        return Err(Reason::AgyNotFound.because(format!(
            "`{} --help` failed ({said}). Check that it is a working agy.",
            path.display()
        )));
    }
    let version = version.and_then(|output| {
        output.text().split_whitespace().find(|word| numbers(word).is_some()).map(String::from)
    });
    let agy = Agy { takes_settings: has("--settings"), version, path };
    cached.set(&agy);
    Ok(agy)
}

/// The parts of a version such as `1.5.15` or `3.8`.
pub(super) fn numbers(version: &str) -> Option<Vec<u64>> {
    version.split(['-', '+']).next()?.split('.').map(|part| part.parse().ok()).collect()
}

/// Runs agy for an answer that costs no quota, away from any project and its hooks.
pub(super) fn probe(
    config: &Config,
    agy: &Path,
    arguments: &[&str],
    limit: Duration,
) -> Result<Captured> {
    let mut command = Command::new(agy);
    prepare_environment(&mut command, config);
    command.args(arguments);
    if os::private_dir().recursive(true).create(config.cache_dir()).is_ok() {
        command.current_dir(config.cache_dir());
    }
    let mark = format!("probe-{}-{}", std::process::id(), clock::now().as_nanos());
    let sweep = || os::end_marked(&format!("{JOB_MARKER}={mark}"));
    let output = os::capture(command.env(JOB_MARKER, &mark), limit, sweep);
    output.map_err(|error| cannot_start(agy, &error))
}

pub fn cannot_start(agy: &Path, error: &std::io::Error) -> Error {
    Reason::AgyNotFound.because(format!(
        "{} could not be started: {error}. Check that it is a working agy.",
        agy.display()
    ))
}

/// Whether agy's sandbox can confine commands here.
pub fn sandbox_works(config: &Config) -> bool {
    Cached::new(config, "sandbox").get().unwrap_or_else(|| {
        let works = os::sandbox_works();
        assume_sandbox(config, works);
        works
    })
}

pub fn assume_sandbox(config: &Config, works: bool) {
    Cached::new(config, "sandbox").set(&works);
}

/// The variable to set where the user's shell, from Homebrew or Nix, cannot start in the macOS
/// sandbox.
pub fn sandbox_shell(access: Access) -> Option<(&'static str, &'static str)> {
    let elsewhere =
        || env::var_os("SHELL").is_some_and(|shell| !Path::new(&shell).starts_with("/bin"));
    (env::consts::OS == "macos" && access != Access::Full && elsewhere())
        .then_some(("SHELL", "/bin/zsh"))
}

/// The calling client's credentials, and the `GIT_*` variables that point at another repository.
fn is_withheld_from_all(name: &str) -> bool {
    ["ANTHROPIC_", "CLAUDE_CODE_", "GIT_"].iter().any(|start| name.starts_with(start))
        || ["OPENAI_API_KEY", "CODEX_API_KEY"].contains(&name)
}

/// The variables whose name in upper case fits, unless the user has them passed on.
fn variables(config: &Config, fits: impl Fn(&str) -> bool) -> Vec<OsString> {
    let fits = |name: &OsString| {
        let name = name.to_string_lossy().to_uppercase();
        fits(&name) && !config.pass_env.iter().any(|passed| passed.eq_ignore_ascii_case(&name))
    };
    env::vars_os().map(|(name, _)| name).filter(fits).collect()
}

/// The user's secrets, which a confined agy does not get although the check does.
pub fn withheld_secrets(config: &Config, access: Access) -> Vec<OsString> {
    variables(config, |name| {
        let is_needed = name.starts_with("AGY_")
            || NEEDED_VARIABLES.contains(&name)
            || ["PWD", PASS_ENV].contains(&name);
        let marks_secret = |word| SECRET_WORDS.split(' ').any(|secret| secret == word);
        access != Access::Full
            && name.split(|c: char| !c.is_ascii_alphabetic()).any(marks_secret)
            && !is_needed
            && !is_withheld_from_all(name)
    })
}

/// What holds for every process of a job, and for probes.
pub fn prepare_environment(command: &mut Command, config: &Config) {
    for name in variables(config, is_withheld_from_all) {
        command.env_remove(name);
    }
    // agy ignores "1".
    command.env("AGY_CLI_DISABLE_AUTO_UPDATE", "true");
}
