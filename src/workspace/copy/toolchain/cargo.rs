//! Cargo in a copy: it keeps what it has compiled there, and never builds in the user's folders.

use crate::os;
use crate::util::disk::{entries, is_real_dir, remove_all};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

pub const INCREMENTAL: &str = "incremental";
/// The folders of a profile whose content cargo checks before it uses it.
pub const COMPILED: [&str; 4] = [".fingerprint", "build", "deps", INCREMENTAL];
/// Each setting that can move cargo's output, with the variables that override it.
const SETTINGS: [(&str, &[&str]); 2] = [
    ("target-dir", &["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR"]),
    ("build-dir", &["CARGO_BUILD_BUILD_DIR"]),
];
pub const OWN_FOLDER: &str = "cargo";

/// Whether a folder that `has` these entries is one such as `target/debug`.
pub fn is_profile(has: &dyn Fn(&str) -> bool) -> bool {
    has(".fingerprint") || has(".cargo-lock")
}

/// It goes when `cargo clean` takes the rest.
fn seed_mark(profile: &Path) -> PathBuf {
    profile.join("build").join(".seeded")
}

pub fn is_seeded(profile: &Path) -> bool {
    seed_mark(profile).is_file()
}

pub fn mark_seeded(profile: &Path) -> io::Result<()> {
    let mark = seed_mark(profile);
    os::private_dir().recursive(true).create(mark.parent().unwrap_or(profile))?;
    os::write_private(&mark, b"")
}

/// Removes all at or below a path but what cargo has compiled. Returns whether any of that is left.
pub fn keep_only_compiled(path: &Path) -> io::Result<bool> {
    let mut is_kept = false;
    if is_real_dir(path) && os::set_mode(path, 0o755).is_ok() {
        let is_profile = is_profile(&|name| path.join(name).exists());
        for entry in entries(path).map(|entry| entry.path()) {
            if !is_profile {
                is_kept |= keep_only_compiled(&entry)?;
            } else if COMPILED.iter().any(|name| entry.ends_with(name)) && is_real_dir(&entry) {
                is_kept = true;
            } else {
                remove_all(&entry)?;
            }
        }
    }
    if is_kept { Ok(true) } else { remove_all(path).map(|()| false) }
}

/// The variables that keep cargo, started in `dir`, from building in a folder that it would share
/// with the project. `top` is the top of the project, and `own` the folder to use instead.
pub fn variables(dir: &Path, top: &Path, home: &Path, own: &Path) -> Vec<(&'static str, PathBuf)> {
    let cargo_home = env::var_os("CARGO_HOME").map_or(home.join(".cargo"), PathBuf::from);
    let places = dir.ancestors().map(|dir| dir.join(".cargo")).chain([cargo_home]);
    let files = places.flat_map(|place| [place.join("config"), place.join("config.toml")]);
    let configs: Vec<_> =
        files.filter_map(|file| Some((fs::read_to_string(&file).ok()?, file))).collect();
    let mut variables = Vec::new();
    for (setting, names) in SETTINGS {
        let leaves = |value: &Path| value.iter().any(|name| name == "..");
        // A variable that names a place in the project is mapped to the copy like any other.
        let by_variable = names.iter().find_map(env::var_os).map(|value| {
            leaves(value.as_ref())
                || !os::is_within(&os::resolve_existing_part(&dir.join(value)), top)
        });
        let by_file = || {
            configs.iter().find_map(|(text, file)| {
                let value = Path::new(value_of(setting, text)?);
                let is_own = os::is_within(file, top) && value.is_relative() && !leaves(value);
                Some(!is_own || value.starts_with("{cargo-cache-home}"))
            })
        };
        if by_variable.or_else(by_file) == Some(true) {
            variables.extend(names.iter().map(|&name| (name, own.join(setting))));
        }
    }
    variables
}

/// The string after the key, whether that stands in a table, is dotted, or is inline.
fn value_of<'a>(key: &str, toml: &'a str) -> Option<&'a str> {
    let lines = toml.lines().map(|line| line.trim_start_matches('\u{feff}').trim_start());
    lines.filter(|line| !line.starts_with('#')).find_map(|line| {
        let rest =
            line.split_once(key)?.1.trim_start_matches(['"', ' ', '\t']).strip_prefix('=')?;
        rest.split(['"', '\'']).nth(1)
    })
}

/// Whether a check chooses a folder for cargo's output that is not below where it runs.
pub fn is_sent_elsewhere(words: &[&str]) -> bool {
    let chooses = |word: &str| {
        SETTINGS.iter().any(|(setting, names)| word.ends_with(setting) || names.contains(&word))
    };
    words.windows(2).any(|pair| chooses(pair[0]) && Path::new(pair[1]).is_absolute())
}
