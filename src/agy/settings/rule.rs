//! One permission rule that the user has saved.

use crate::agy::permissions::check_dir;
use crate::config::expand_home;
use crate::os;
use crate::util::error::{Error, Reason, Result};
use crate::util::text::clip;
use std::path::{Component, Path, PathBuf};

pub const READ: &str = "read_file";
pub const WRITE: &str = "write_file";
pub const COMMAND: &str = "command";
pub const UNSANDBOXED: &str = "unsandboxed";

#[derive(Clone, Copy, PartialEq)]
pub enum List {
    Allow,
    Ask,
    Deny,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    /// `settings.json`, whose lists a job's own replace.
    Global,
    /// The shared grants and those of the default project, which join every run.
    Shared,
    /// Another project's, which join if a resumed conversation belongs to it.
    OtherProject,
}

pub struct Rule {
    pub text: String,
    pub list: List,
    pub scope: Scope,
    pub file: PathBuf,
}

/// A rule's action and target.
pub fn parts(rule: &str) -> (&str, &str) {
    let parts = rule.strip_suffix(')').and_then(|rule| rule.split_once('('));
    parts.map_or(("", ""), |(action, target)| (action.trim(), target.trim()))
}

impl Rule {
    pub fn action(&self) -> &str {
        parts(&self.text).0
    }

    pub fn is_about_commands(&self) -> bool {
        [COMMAND, UNSANDBOXED].contains(&self.action())
    }

    /// Whether it allows something in spite of a job's own lists.
    pub fn is_grant(&self) -> bool {
        self.list == List::Allow && self.scope != Scope::Global
    }

    pub fn covers_all(&self) -> bool {
        let target = parts(&self.text).1;
        let pattern = target.strip_prefix("regex:").map(|pattern| pattern.trim_matches(['^', '$']));
        target == "*" || matches!(pattern, Some(".*" | ".+"))
    }

    fn file_target(&self) -> Option<&str> {
        let (action, target) = parts(&self.text);
        ([READ, WRITE].contains(&action) && !["*", ""].contains(&target)).then_some(target)
    }

    /// The one file or folder that it names, as it was written.
    pub fn path(&self) -> Option<&Path> {
        let target = self.file_target().filter(|target| !target.starts_with("regex:"));
        target.map(Path::new).filter(|path| check_dir(path).is_ok())
    }

    pub fn is_relative(&self) -> bool {
        self.path().is_some_and(Path::is_relative)
    }

    /// That path as an absolute one.
    pub fn place(&self, project: &Path, home: &Path) -> Option<PathBuf> {
        let mut place = PathBuf::new();
        for part in project.join(expand_home(self.path()?, home)).components() {
            match part {
                Component::ParentDir => _ = place.pop(),
                _ => place.push(part),
            }
        }
        Some(place)
    }

    pub fn covers_home(&self, home: &Path) -> bool {
        let holds_home = |path: PathBuf| {
            path.has_root()
                && os::is_within(
                    &os::resolve_existing_part(home),
                    &os::resolve_existing_part(&path),
                )
        };
        self.covers_all() || self.path().map(|path| expand_home(path, home)).is_some_and(holds_home)
    }

    /// To deny so wide a rule would be to deny the project, or what agy itself must read.
    pub fn check_for_reading(&self, home: &Path) -> Result<()> {
        let applies = self.action() == READ && (self.is_grant() || self.list == List::Ask);
        if applies && self.covers_home(home) { Err(self.against_reading()) } else { Ok(()) }
    }

    pub fn against_reading(&self) -> Error {
        let effect = if self.is_grant() {
            "lets agy read more than a read-only job may, and is too wide to deny"
        } else {
            "asks before agy reads the project, which would end a read-only job"
        };
        self.refusal(effect, "Narrow or remove it")
    }

    /// A pattern or a relative path fails every sandboxed command. Only global paths can be resolved.
    pub fn check_for_sandbox(&self) -> Result<()> {
        let is_pattern = self.file_target().is_some() && self.path().is_none();
        let breaks = match self.scope {
            Scope::Global => is_pattern && self.list != List::Allow,
            Scope::Shared => is_pattern || self.is_relative(),
            Scope::OtherProject => false,
        };
        if !breaks {
            return Ok(());
        }
        Err(self.refusal(
            "would make every command fail in agy's sandbox",
            "Write it as an absolute path without * or ?, or remove it",
        ))
    }

    fn refusal(&self, effect: &str, advice: &str) -> Error {
        Reason::NotAllowed.because(format!("The rule {} {effect}.\n{advice}.", self.named()))
    }

    pub fn named(&self) -> String {
        format!("{} in {}", clip(&self.text, 200), self.file.display())
    }
}
