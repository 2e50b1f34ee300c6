//! What one should know after an apply that went well.

use super::Move;
use crate::util::text::some_of;
use crate::workspace::git::refs::Refs;
use crate::workspace::plan::Plan;
use crate::workspace::{last_name, shown};
use std::io;

/// The files that pin dependencies.
const LOCK_FILES: &str = "\
    package-lock.json npm-shrinkwrap.json pnpm-lock.yaml yarn.lock bun.lock bun.lockb deno.lock \
    Cargo.lock go.sum go.work.sum uv.lock poetry.lock pdm.lock pixi.lock Pipfile.lock pylock.toml \
    conda-lock.yml Gemfile.lock composer.lock mix.lock pubspec.lock Podfile.lock Package.resolved \
    packages.lock.json gradle.lockfile flake.lock renv.lock conan.lock .terraform.lock.hcl";

impl Move<'_, '_, '_> {
    pub(super) fn add_cautions(&mut self, plan: &Plan) -> io::Result<()> {
        if plan.steps.is_empty() {
            return Ok(());
        }
        self.warnings.extend(self.project_has_moved()?);
        let is_lock_file =
            |path: &[u8]| LOCK_FILES.split(' ').any(|name| name.as_bytes() == last_name(path));
        let locks = plan.steps.keys().filter(|path| is_lock_file(path));
        let locks = some_of(locks.map(|path| shown(path)));
        if !locks.is_empty() {
            self.warnings.push(format!(
                "Lock files changed, so install the project's dependencies again: {locks}."
            ));
        }
        Ok(())
    }

    /// The oldest turn counts, since a later one may begin at a commit that was made in the copy.
    fn project_has_moved(&self) -> io::Result<Option<String>> {
        let Some(oldest) = self.records.first() else { return Ok(None) };
        let first = self.archive.marks(oldest.job())?.into_iter().next();
        let Some(began) = first.map(|mark| mark.head).filter(|head| !head.is_empty()) else {
            return Ok(None);
        };
        let now = Refs::read(&self.project.root).head;
        Ok((now != began && !now.is_empty()).then(|| {
            format!(
                "The job began {}, and the project is now {}. Check that its work belongs there.",
                in_words(&began),
                in_words(&now)
            )
        }))
    }
}

fn in_words(head: &str) -> String {
    let (id, name) = head.split_once(" on ").unwrap_or((head, ""));
    let id: String = id.chars().take(12).collect();
    match name.strip_prefix("refs/heads/") {
        Some(branch) => format!("on `{branch}` at {id}"),
        None => format!("on no branch at {id}"),
    }
}
