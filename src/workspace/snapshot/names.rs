//! Files and folders that are known by their names.

use crate::os;
use std::path::Path;

const VERSION_CONTROL: &[&str] =
    &[".git", ".hg", ".sl", ".svn", ".jj", ".bzr", "_darcs", ".pijul", ".fslckout", "_FOSSIL_"];

/// What desktops, editors and network disks leave beside the user's files.
const LITTER: &[&str] = &[
    ".DS_Store",
    "._*",
    ".Spotlight-V100",
    ".Trashes",
    ".fseventsd",
    "Thumbs.db",
    "ehthumbs.db",
    "desktop.ini",
    ".directory",
    ".*.swp",
    ".*.swo",
    ".*.swx",
    ".#*",
    ".~lock.*#",
    ".nfs0*",
    ".fuse_hidden*",
];

/// A tool can fetch these again, and make the caches again.
const DEPENDENCIES: &[&str] = &["node_modules", "bower_components", "vendor", "Pods", ".venv"];
const CACHES: &[&str] = &[
    ".tox",
    ".nox",
    "__pycache__",
    "*.pyc",
    ".*cache",
    ".hypothesis",
    ".gradle",
    ".next",
    ".nuxt",
    ".turbo",
    ".svelte-kit",
    ".pnpm-store",
    ".dart_tool",
    "*.tsbuildinfo",
];
/// A folder that holds one of these is a cache or a Python environment, whatever its name.
const MARKERS: &[&str] = &["CACHEDIR.TAG", "pyvenv.cfg", "conda-meta"];
/// Beside one of these, `target` is a build tool's cache. Elsewhere it may be data.
const BUILD_FILES: &[&str] = &["Cargo.toml", "pom.xml", "build.sbt", "project.clj"];

/// In any letter case. A pattern has at most one `*`.
pub fn matches(name: &[u8], patterns: &[&str]) -> bool {
    patterns.iter().any(|pattern| match pattern.split_once('*') {
        None => name.eq_ignore_ascii_case(pattern.as_bytes()),
        Some((start, end)) => {
            name.len() >= start.len() + end.len()
                && name[..start.len()].eq_ignore_ascii_case(start.as_bytes())
                && name[name.len() - end.len()..].eq_ignore_ascii_case(end.as_bytes())
        }
    })
}

pub fn is_version_control(name: &[u8]) -> bool {
    matches!(name.first(), Some(b'.' | b'_')) && matches(name, VERSION_CONTROL)
}

/// On Windows, a file named like a device counts too: opening it would open the device.
pub fn is_litter(name: &[u8]) -> bool {
    // This runs for every file of a project, and few names pass the first test.
    let may_be = name.starts_with(b".") || name.len() <= "desktop.ini".len();
    (may_be && matches(name, LITTER)) || os::is_device_name(name)
}

/// Whether a path is, or lies in, something that is never among a job's changes.
pub fn is_never_a_change(path: &[u8]) -> bool {
    path.split(|&byte| byte == b'/').any(|name| is_version_control(name) || is_litter(name))
}

pub fn is_dependency(name: &[u8]) -> bool {
    matches(name, DEPENDENCIES)
}

/// Whether an ignored file or folder is one that nobody misses.
pub fn is_cache(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    !is_dependency(name) && !path.join("pyvenv.cfg").exists() && is_replaceable(path, true)
}

/// Whether an ignored file or folder is a dependency or a cache.
pub fn is_replaceable(path: &Path, is_dir: bool) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    is_dependency(name)
        || matches(name, CACHES)
        || (is_dir && MARKERS.iter().any(|marker| path.join(marker).exists()))
        || (name == b"target" && BUILD_FILES.iter().any(|file| path.with_file_name(file).exists()))
}
