//! What one should know after an apply.

use super::Move;
use crate::util::error::Error;
use crate::util::text::some_of;
use crate::workspace::git::refs::Refs;
use crate::workspace::plan::Plan;
use crate::workspace::{Project, last_name, on_disk, shown};
use std::io;

/// The files that pin dependencies.
const LOCK_FILES: &str = "\
    package-lock.json npm-shrinkwrap.json pnpm-lock.yaml yarn.lock bun.lock bun.lockb deno.lock \
    Cargo.lock go.sum go.work.sum uv.lock poetry.lock pdm.lock pixi.lock Pipfile.lock pylock.toml \
    conda-lock.yml Gemfile.lock composer.lock mix.lock pubspec.lock Podfile.lock Package.resolved \
    packages.lock.json gradle.lockfile flake.lock renv.lock conan.lock .terraform.lock.hcl";

impl Move<'_, '_, '_> {
    pub(super) fn add_cautions(&mut self, plan: &Plan) -> io::Result<()> {
        self.point_to_shelves(plan);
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

    fn point_to_shelves(&mut self, plan: &Plan) {
        for turn in self.turns.all.iter().filter(|_| !plan.unsaved.is_empty()) {
            let shelf = Project { scratch: turn.scratch.clone(), ..self.project.clone() }.shelf();
            if plan.unsaved.iter().any(|path| on_disk(&shelf, path).exists()) {
                self.warnings.push(format!(
                    "What was too large to save is in {}. Copy it into the project by hand; \
                     antigravity_job_discard then ends the wait for it.",
                    shelf.display()
                ));
            }
        }
    }

    /// A refusal with what may explain it.
    pub(super) fn explained(&self, mut refusal: Error) -> io::Result<Error> {
        for caution in self.undone.iter().chain(&self.project_has_moved()?) {
            refusal.message = format!("{} {caution}", refusal.message);
        }
        Ok(refusal)
    }

    fn project_has_moved(&self) -> io::Result<Option<String>> {
        let Some(oldest) = self.records.first() else { return Ok(None) };
        let mut began = self.heads(oldest.job())?.0;
        // A turn may begin at a commit that an earlier one made in the copy. They come newest first.
        for turn in self.turns.all.iter().filter(|turn| *turn.owner < *oldest.job()) {
            let (first, last) = self.heads(&turn.owner)?;
            if last == began {
                began = first;
            }
        }
        if began.is_empty() {
            return Ok(None);
        }
        let now = Refs::read(&self.project.root).head;
        Ok((now != began && !now.is_empty()).then(|| {
            format!(
                "The job began {}, and the project is now {}. Check that its work belongs there.",
                in_words(&began),
                in_words(&now)
            )
        }))
    }

    /// Where `HEAD` was when the job began, and when it ended.
    fn heads(&self, job: &str) -> io::Result<(String, String)> {
        let mut heads = self.archive.marks(job)?.into_iter().map(|mark| mark.head);
        Ok((heads.next().unwrap_or_default(), heads.next_back().unwrap_or_default()))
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
