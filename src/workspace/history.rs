//! The repository of a job's copy. It is a clone of its own: a linked worktree would put the job's
//! branches and config in the user's repository.

use super::git;
use std::fs;
use std::path::Path;

/// Gives an empty `copy` the commits and branches of `source`, and no way back to it.
pub fn clone(source: &Path, copy: &Path) -> Option<()> {
    let repository = copy.join(".git");
    // A bare clone has every branch under its own name, so that `git diff main` works. Through
    // hard links, a `chmod -R` in the copy would reach the user's objects.
    let mut clone = git::command(copy);
    clone.env("GIT_ALLOW_PROTOCOL", "file").args(["-c", "clone.defaultRemoteName=origin"]);
    clone.args(["clone", "-q", "--bare", "--no-hardlinks", "--template=", "--"]);
    git::output(clone.args([source, &repository]))?;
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
    git::output(git::command(copy).args(["read-tree", "HEAD"]));
    Some(())
}

/// Once the files are there. Until then `git diff-index` and its like take them all for edited.
pub fn refresh_index(copy: &Path) {
    git::run(git::command(copy).args(["update-index", "-q", "--refresh"]));
}
