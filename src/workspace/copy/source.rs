//! What is copied for a job: its directory, or for a subfolder the whole repository.

use super::pool::Slot;
use crate::os;
use crate::workspace::ignored::Ignored;
use crate::workspace::{Relative, git, on_disk, relative};
use std::path::{Path, PathBuf};

pub struct Source {
    pub top: PathBuf,
    /// The job's directory below that.
    pub inner: Relative,
}

impl Source {
    /// `home` is the user's home directory, and `scratch` a private folder for git to write in.
    pub fn of(dir: &Path, home: &Path, scratch: &Path) -> Source {
        // A repository of dotfiles above the project, or one that ignores it, is not its
        // repository.
        let owns = |top: &PathBuf| {
            os::is_within(dir, top)
                && !os::is_within(home, top)
                && Ignored::ask(dir, scratch, &|| false).in_repository
        };
        let above = || os::resolve(&git::path(dir, &["--show-toplevel"])?).ok().filter(owns);
        let top = (!dir.join(".git").exists()).then(above).flatten().unwrap_or_else(|| dir.into());
        Source { inner: relative(&top, dir).unwrap_or_default(), top }
    }

    /// The job's directory, if its copy is in this slot.
    pub fn dir_in(&self, slot: &Slot) -> PathBuf {
        // agy has ignored workspaces under folders whose names start with a dot.
        let name = self.top.file_name().unwrap_or_default().to_string_lossy();
        let name = Some(name.trim_start_matches('.')).filter(|name| !name.is_empty());
        on_disk(&slot.dir.join(name.unwrap_or("project")), &self.inner)
    }
}
