//! A project's own hooks, MCP servers and plugins, which agy runs outside its sandbox.

use super::settings::UserSettings;
use crate::util::clock;
use crate::util::error::{Reason, Result};
use crate::util::lines::read_range;
use crate::util::text::some_of;
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

const FOLDERS: [&str; 4] = [".agents", ".agent", "_agents", "_agent"];
const UNCONFINED: [&str; 4] = ["hooks.json", "mcp_config.json", "plugins.json", "plugins"];
const DEEPEST: usize = 8;

/// Each file with its size and time, so that two looks show what was written in between.
#[derive(Default)]
pub struct Extensions(BTreeSet<(PathBuf, u64, Duration)>);

impl Extensions {
    /// agy loads them from each folder between a workspace and the top of its repository.
    pub fn find(workspace: &Path) -> Extensions {
        let depth = workspace.ancestors().position(|dir| dir.join(".git").exists()).unwrap_or(0);
        let mut found = Extensions::default();
        for folder in workspace.ancestors().take(depth + 1).flat_map(|dir| named(dir, &FOLDERS)) {
            named(&folder, &UNCONFINED).into_iter().for_each(|path| found.add(path, DEEPEST));
            let mut agents = Extensions::default();
            named(&folder, &["agents"]).into_iter().for_each(|path| agents.add(path, DEEPEST));
            found.0.extend(agents.0.into_iter().filter(|(path, ..)| declares_extensions(path)));
        }
        found
    }

    fn add(&mut self, path: PathBuf, depth: usize) {
        // Links are followed at the top only, so that no loop is.
        let Ok(file) =
            (if depth == DEEPEST { fs::metadata(&path) } else { fs::symlink_metadata(&path) })
        else {
            return;
        };
        if file.is_dir() && depth > 0 {
            fs::read_dir(&path)
                .into_iter()
                .flatten()
                .flatten()
                .for_each(|entry| self.add(entry.path(), depth - 1));
        }
        self.0.insert((path, file.len(), clock::modified(&file)));
    }

    /// Refuses them unless the user has told agy to trust the project that they belong to.
    pub fn check_trust(&self, project: &Path, settings: &UserSettings) -> Result<()> {
        if self.0.is_empty() || settings.trusts(project) {
            return Ok(());
        }
        Err(Reason::NotAllowed.because(format!(
            "agy would run this project's own hooks, MCP servers or plugins outside its sandbox: \
             {}. If you trust them, open agy in {} and trust the folder, which adds it to \
             trustedWorkspaces.",
            some_of(self.0.iter().map(|(path, ..)| path.to_string_lossy())),
            project.display()
        )))
    }

    /// The names of those that are new or changed since `earlier`.
    pub fn written_since(&self, earlier: &Extensions) -> Option<String> {
        Some(some_of(self.0.difference(&earlier.0).map(|(path, ..)| path.to_string_lossy())))
            .filter(|names| !names.is_empty())
    }
}

/// A custom agent is mere text, unless its front matter brings hooks, plugins or servers along.
fn declares_extensions(agent: &Path) -> bool {
    let start = agent
        .is_file()
        .then(|| File::open(agent).and_then(|file| read_range(&file, 0, 64 << 10)).ok());
    let start = String::from_utf8_lossy(&start.flatten().unwrap_or_default()).to_lowercase();
    start.lines().any(|line| {
        ["hooks:", "plugins:", "mcpservers:", "mcp_servers:"]
            .iter()
            .any(|key| line.starts_with(key))
    })
}

/// The entries of `dir` with one of these names, in any letter case.
fn named(dir: &Path, names: &[&str]) -> Vec<PathBuf> {
    match fs::read_dir(dir) {
        Ok(entries) => {
            let wanted = entries.flatten().filter(|entry| {
                names.iter().any(|name| entry.file_name().eq_ignore_ascii_case(name))
            });
            wanted.map(|entry| entry.path()).collect()
        }
        // A folder that cannot be listed can still be entered.
        Err(_) => names.iter().map(|name| dir.join(name)).collect(),
    }
}
