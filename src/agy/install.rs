//! Finding agy, and what this agy can do on this machine.

use super::cache::Cached;
use super::redact::quote;
use crate::config::{AGY_PATH, Access, Config, JOB_MARKER, PASS_ENV};
use crate::os::{self, Captured};
use crate::util::error::{Error, Reason, Result};
use crate::util::json::json_struct;
use crate::util::{clock, hash, lock, text};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::time::Duration;
use std::{env, fs};

const PROBE_LIMIT: Duration = Duration::from_secs(10);

/// What agy needs, where it is set, to find its sign-in and reach its model.
pub const NEEDED_VARIABLES: [&str; 26] = [
    "HTTPS_PROXY",
    "https_proxy",
    "HTTP_PROXY",
    "http_proxy",
    "ALL_PROXY",
    "all_proxy",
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
        /// The editor has a launcher that is also called `agy`.
        pub is_launcher: bool,
    }
}

impl Agy {
    pub fn version(&self) -> &str {
        self.version.as_deref().unwrap_or("of unknown version")
    }

    fn check(self) -> Result<Agy> {
        let path = self.path.display();
        if self.is_launcher {
            Err(Reason::AgyNotFound.because(format!(
                "{path} is the Antigravity editor's launcher; the CLI of the same name is not \
                 installed where this server looks. Install the Antigravity CLI, or set \
                 {AGY_PATH} to its path."
            )))
        } else if !self.takes_settings {
            Err(Reason::AgyTooOld.because(format!(
                "agy {} at {path} is too old to take rules for one run, which needs 1.4.10. Run \
                 `agy update`.",
                self.version()
            )))
        } else {
            Ok(self)
        }
    }
}

/// An agy that can run jobs: the one that the settings name, or else the first that is found.
pub fn usable(config: &Config) -> Result<Agy> {
    match &config.agy_path {
        None => search(config),
        Some(path) if os::is_program(path) => inspect(config, path)?.check(),
        Some(path) => Err(Reason::AgyNotFound.because(format!(
            "{AGY_PATH} is {}, which is not a program. Correct or unset it.",
            path.display()
        ))),
    }
}

fn search(config: &Config) -> Result<Agy> {
    // A relative entry would run whatever the project holds under agy's name.
    let on_path: Vec<_> = os::path_folders().into_iter().filter(|dir| dir.is_absolute()).collect();
    let mut installed = os::install_dirs(&config.home, "agy");
    // The editor's extension installs the CLI here.
    installed.push(config.home.join(".gemini").join("bin"));
    let names = os::program_names("agy");
    let candidates = names
        .iter()
        .flat_map(|name| on_path.iter().chain(&installed).map(move |dir| dir.join(name)));
    let (mut failed, mut of_cli, mut of_launcher) = (Vec::new(), None, None);
    let mut consider = |path: PathBuf| {
        let found = inspect(config, &path).inspect_err(|_| failed.push(path));
        let is_launcher = found.as_ref().is_ok_and(|agy| agy.is_launcher);
        let first = if is_launcher { &mut of_launcher } else { &mut of_cli };
        found.and_then(Agy::check).map_err(|error| _ = first.get_or_insert(error)).ok()
    };
    // One whose probe has failed goes last, so that it delays no job while there is another.
    let mark = |path: &Path| cached_for(config, path, "failed");
    let mut last = Vec::new();
    let found = candidates.filter(|path| os::is_program(path)).find_map(|path| {
        if mark(&path).get() != Some(true) {
            return consider(path);
        }
        last.push(path);
        None
    });
    if let Some(agy) = found.or_else(|| last.into_iter().find_map(consider)) {
        failed.iter().for_each(|path| mark(path).set(&true));
        return Ok(agy);
    }
    let list = |dirs: &[PathBuf]| {
        dirs.iter().map(|dir| dir.to_string_lossy()).collect::<Vec<_>>().join(", ")
    };
    Err(of_cli.or(of_launcher).unwrap_or_else(|| {
        Reason::AgyNotFound.because(format!(
            "agy was not found in {}, nor on PATH ({}). Install the Antigravity CLI, or set \
             {AGY_PATH} to its path.",
            list(&installed),
            text::clip(&list(&on_path), 2000),
        ))
    }))
}

/// A cache entry that holds for this file alone: a new binary has a new entry.
pub(super) fn cached_for(config: &Config, agy: &Path, what: &str) -> Cached {
    let file = fs::metadata(agy).map(|file| (file.len(), clock::modified(&file))).ok();
    Cached::new(config, &format!("{what}-{:016x}", hash(format!("{agy:?} {file:?}").as_bytes())))
}

fn inspect(config: &Config, path: &Path) -> Result<Agy> {
    static PROBING: Mutex<()> = Mutex::new(());
    let cached = cached_for(config, path, "features");
    let _one_probe = lock(&PROBING);
    if let Some(agy) = cached.get() {
        return Ok(agy);
    }
    let ask = |flag| probe(config, path, &[flag], PROBE_LIMIT);
    // The launcher is asked nothing else: it opens a window for what it does not know.
    let said = ask("--version")?;
    if said.code.is_none() {
        return Err(not_working(path, "--version", &said));
    }
    let version =
        said.text().split_whitespace().find(|word| numbers(word).is_some()).map(String::from);
    let is_launcher = is_launchers_version(&String::from_utf8_lossy(&said.stdout));
    let takes_settings = !is_launcher && takes_settings(path, &ask("--help")?)?;
    let agy = Agy { path: path.into(), version, takes_settings, is_launcher };
    cached.set(&agy);
    Ok(agy)
}

/// The CLI prints its version alone. The launcher adds a commit and a processor, a line each.
fn is_launchers_version(said: &str) -> bool {
    let lines: Vec<_> = said.trim().lines().map(str::trim).collect();
    matches!(lines[..], [.., version, commit, processor]
        if numbers(version).is_some() && !commit.contains(' ') && !processor.contains(' '))
}

fn takes_settings(path: &Path, help: &Captured) -> Result<bool> {
    let flags = help.text();
    let has = |flag: &str| flags.split_whitespace().any(|word| word == flag);
    if help.code != Some(0) && !has("--print") {
        return Err(not_working(path, "--help", help));
    }
    Ok(has("--settings"))
}

fn not_working(path: &Path, flag: &str, output: &Captured) -> Error {
    let said =
        output.code.map_or("no answer".into(), |_| text::excerpt(&quote(&output.text(), 400), 400));
    Reason::AgyNotFound.because(format!(
        "`{} {flag}` failed ({said}). Check that it is a working agy.",
        path.display()
    ))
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
