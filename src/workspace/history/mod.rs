//! The repository of a job's copy. It is a clone of its own: a linked worktree would put the job's
//! branches and config in the user's repository.

mod hookless;

use super::git;
use hookless::Hookless;
use std::fs;
use std::path::Path;

const SETTINGS: &str = "hookless-config";

/// Gives an empty `copy` the commits and branches of `source`, and no way back to it.
pub fn clone(source: &Path, copy: &Path, stopped: &dyn Fn() -> bool) -> Option<()> {
    let repository = copy.join(".git");
    // Git wants the repository's folder empty, and the project's files come only after this.
    let hookless = Hookless::new(source, copy.join(SETTINGS))?;
    // A bare clone has every branch under its own name, so that `git diff main` works. Through
    // hard links, a `chmod -R` in the copy would reach the user's objects.
    let mut clone = hookless.command(copy);
    clone.env("GIT_ALLOW_PROTOCOL", "file").args(["-c", "clone.defaultRemoteName=origin"]);
    clone.args(["clone", "-q", "--bare", "--no-hardlinks", "--template=", "--"]);
    git::output_until(clone.args([source, &repository]), stopped)?;
    let configure = |words: [&str; 2]| {
        git::output(git::command(copy).args(["config", "--file", ".git/config"]).args(words))
    };
    configure(["core.bare", "false"])?;
    configure(["--remove-section", "remote.origin"])?;
    // Without it, every file that was checked out with CRLF would seem edited.
    if let Some(endings) = git::output(git::command(source).args(["config", "core.autocrlf"])) {
        configure(["core.autocrlf", String::from_utf8_lossy(&endings).trim()]);
    }
    if let Some(excludes) =
        git::path(source, &["--git-path", "info/exclude"]).filter(|file| file.is_file())
    {
        fs::create_dir_all(repository.join("info"))
            .and_then(|()| fs::copy(excludes, repository.join("info").join("exclude")))
            .ok()?;
    }
    // This fails where there is no commit yet, and then the empty index is right.
    git::output(hookless.command(copy).args(["read-tree", "HEAD"]));
    Some(())
}

/// Once the files are there. Until then `git diff-index` and its like take them all for edited.
pub fn refresh_index(copy: &Path, stopped: &dyn Fn() -> bool) {
    if let Some(hookless) = Hookless::new(copy, copy.join(".git").join(SETTINGS)) {
        git::output_until(
            hookless.command(copy).args(["update-index", "-q", "--refresh"]),
            stopped,
        );
    }
}
