//! The protected paths: where credentials and other jobs are kept.

use crate::agy::store::Store;
use crate::config::{Config, expand_home};
use crate::os;
use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};

const IN_HOME: &[&str] = &[
    ".ssh",
    ".aws",
    ".azure",
    ".gnupg",
    ".kube",
    ".docker",
    ".codex",
    ".claude",
    ".claude.json",
    ".cursor",
    ".config/gh",
    ".config/glab-cli",
    ".config/gcloud",
    ".config/git/credentials",
    ".git-credentials",
    ".netrc",
    "_netrc",
    ".npmrc",
    ".pypirc",
    ".pgpass",
    ".my.cnf",
    ".vault-token",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".gem/credentials",
    ".terraform.d/credentials.tfrc.json",
    "AppData/Roaming/GitHub CLI",
    "AppData/Roaming/gcloud",
];

/// Variables that name another place for a path in the home, or for a part of one.
const MOVED_BY: &[(&str, &str)] = &[
    ("CODEX_HOME", ".codex"),
    ("CLAUDE_CONFIG_DIR", ".claude"),
    ("CARGO_HOME", ".cargo"),
    ("XDG_CONFIG_HOME", ".config"),
    ("GH_CONFIG_DIR", ".config/gh"),
    ("CLOUDSDK_CONFIG", ".config/gcloud"),
    ("GOOGLE_APPLICATION_CREDENTIALS", ".config/gcloud"),
    ("AWS_CONFIG_FILE", ".aws"),
    ("AWS_SHARED_CREDENTIALS_FILE", ".aws"),
    ("AZURE_CONFIG_DIR", ".azure"),
    ("DOCKER_CONFIG", ".docker"),
    ("GNUPGHOME", ".gnupg"),
    ("KUBECONFIG", ".kube"),
    ("NETRC", ".netrc"),
    ("NPM_CONFIG_USERCONFIG", ".npmrc"),
    ("PGPASSFILE", ".pgpass"),
];

/// A client that drops one of these leaves the place that it names unprotected.
pub fn location_variables() -> impl Iterator<Item = &'static str> {
    MOVED_BY.iter().map(|(variable, _)| *variable)
}

/// The places that hold credentials or other jobs, and that exist here. A link is listed under its
/// own name and resolved, since a rule may be matched by either.
pub fn secret_paths(config: &Config) -> Vec<PathBuf> {
    let home = os::resolve_existing_part(&config.home);
    let listed = (IN_HOME.iter().map(|name| config.home.join(name)))
        .chain(MOVED_BY.iter().flat_map(|(variable, usual)| moved(variable, usual, &config.home)))
        .chain(Store::new(&config.home).token_files())
        .chain([config.jobs_dir.clone()]);
    let mut names = BTreeSet::new();
    // A variable may well be set to `/dev/null`, or to the home itself.
    for path in listed.filter(|path| path.is_file() || path.is_dir()) {
        let Ok(place) = os::resolve(&path) else { continue };
        if place == os::resolve_existing_part(&config.jobs_dir) || !os::is_within(&home, &place) {
            let link = path.parent().zip(path.file_name());
            names.extend(link.map(|(dir, name)| os::resolve_existing_part(dir).join(name)));
            names.extend([place, path.components().collect()]);
        }
    }
    names.into_iter().collect()
}

/// The secrets that are usually at or below `usual`, in the places that the variable names.
fn moved(variable: &str, usual: &str, home: &Path) -> Vec<PathBuf> {
    let places = env::var_os(variable).unwrap_or_default();
    let places = env::split_paths(&places).map(|place| expand_home(&place, home));
    let within = || IN_HOME.iter().filter_map(|name| Path::new(name).strip_prefix(usual).ok());
    places
        .filter(|place| place.is_absolute())
        .flat_map(|place| within().map(move |rest| place.iter().chain(rest).collect()))
        .collect()
}
