//! The kinds of place in a project, which decide how its files are copied.

use crate::workspace::snapshot::names::{is_dependency, matches};

#[derive(Clone, Copy, PartialEq)]
pub enum Zone {
    /// What snapshots hold. It is copied as it is, and dated now so that builds take it for new.
    Source,
    /// Any other ignored place.
    Ignored,
    /// A build folder that is known to name its project.
    Build,
    /// The top of a Python environment.
    Environment,
    /// The top of `node_modules` or `site-packages`.
    Packages,
    /// Where installers put launchers and their records.
    Scripts,
    /// Other people's code, which does not know where it is.
    Dependency,
    /// Cargo's target folder.
    Target,
    /// What cargo has compiled. It is copied once, and from then on is the copy's own.
    Seed,
    Git,
}

/// A folder with one of these is a Python environment.
pub const ENVIRONMENT_MARKS: [&str; 2] = ["pyvenv.cfg", "conda-meta"];
/// In these, a build folder notes where its source is.
pub const BUILD_RECORDS: [&str; 3] = ["CMakeCache.txt", "build.ninja", "config.status"];
const PACKAGES: &[&str] = &["node_modules", "site-packages", "dist-packages"];

impl Zone {
    /// The zone of a folder in this one, as far as its name tells.
    pub fn of_folder(self, name: &[u8]) -> Zone {
        match self {
            Zone::Source | Zone::Target | Zone::Seed | Zone::Git => self,
            _ if matches(name, PACKAGES) => Zone::Packages,
            Zone::Packages if matches(name, &[".bin", "*.dist-info"]) => Zone::Scripts,
            Zone::Environment if matches(name, &["bin", "Scripts"]) => Zone::Scripts,
            Zone::Ignored if name == b".venv" => Zone::Environment,
            Zone::Ignored if is_dependency(name) => Zone::Dependency,
            Zone::Ignored | Zone::Build => self,
            _ => Zone::Dependency,
        }
    }

    /// The zone of a folder that a tool has made, by the entries that it `has`.
    pub fn by_content(name: &[u8], has: &dyn Fn(&str) -> bool) -> Option<Zone> {
        if ENVIRONMENT_MARKS.into_iter().any(has) {
            Some(Zone::Environment)
        } else if has(".rustc_info.json") || (name == b"target" && has("CACHEDIR.TAG")) {
            Some(Zone::Target)
        } else {
            let is_build = BUILD_RECORDS.into_iter().any(has);
            let has_source = ["CMakeLists.txt", "configure", ".git"].into_iter().any(has);
            (is_build && !has_source).then_some(Zone::Build)
        }
    }

    /// Whether it comes along however large it is.
    pub fn is_needed(self) -> bool {
        !matches!(self, Zone::Ignored | Zone::Build)
    }

    /// Whether the project's path is replaced in its text files.
    pub fn is_relocated(self, is_path_distinctive: bool) -> bool {
        matches!(self, Zone::Build | Zone::Environment | Zone::Packages | Zone::Scripts)
            || (self == Zone::Ignored && is_path_distinctive)
    }
}
