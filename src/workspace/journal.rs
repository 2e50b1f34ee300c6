//! Making a plan's writes wholly or not at all, whenever the process dies.
//!
//! The steps are journalled, then their files are staged, and then one commit says that the writes
//! have begun. Whoever finds a journal removes what was staged, and finishes the writes if they had
//! begun: that needs no guess about which of them happened.

use super::archive::{Archive, Journal, Recorded};
use super::changes::Changes;
use super::node::is_saved;
use super::plan::{Inspector, Merging};
use super::writer::{self, Staged};
use super::{Project, Relative, on_disk, shown};
use crate::os;
use crate::util::clock;
use crate::util::error::At;
use crate::util::text::some_of;
use std::path::{Path, PathBuf};
use std::{fs, io};

const UNTOUCHED: &str = "The project is as it was";

impl Project {
    /// The archive's records go from `before` to `after` together with the project's files. Returns
    /// warnings. What the `overruled` files hold is set aside, as no record would bring it back.
    pub(super) fn write_journalled(
        &self,
        archive: &Archive,
        inspector: &mut Inspector,
        steps: &Changes,
        before: &[Recorded],
        after: &[Recorded],
        overruled: &[Relative],
    ) -> io::Result<Vec<String>> {
        let unsaved = steps.iter().filter(|(_, step)| !is_saved(step.old)).map(|(at, _)| at);
        let unsaved: Vec<_> = unsaved.chain(overruled).collect();
        let aside = self.scratch.join(format!("replaced-{}", clock::now_millis()));
        let mut begin = || {
            archive.set_journal(steps)?;
            archive.commit()?;
            archive.flush(Vec::new())?;
            let staged = Staged::new(&self.root, inspector.objects, steps)?;
            let kept = self.keep_unsaved(&unsaved, &aside)?;
            archive.begin_writes()?;
            archive.record(after)?;
            archive.commit().map(|()| (staged, kept))
        };
        let with = |error: io::Error, state: &str| {
            io::Error::new(error.kind(), format!("{error}. {state}"))
        };
        let (staged, kept) = begin().map_err(|error| {
            let _ = archive.abandon().and_then(|()| self.finish_journal(archive));
            let _ = fs::remove_dir_all(&aside);
            with(error, UNTOUCHED)
        })?;
        let unsaved = some_of(unsaved.iter().map(|at| shown(at)));
        let set_aside = (!unsaved.is_empty()).then(|| {
            format!(
                "No apply can bring back what these held, so it is in {} until the job expires: \
                 {unsaved}.",
                aside.display()
            )
        });
        let warnings = staged.warning().into_iter().chain(set_aside.clone()).collect();
        // One flush will do: if the commit outlives a staged file, that is staged again.
        let durable = archive.flush([staged.files(), kept].concat());
        if let Err(error) = durable.and_then(|()| staged.put_in_place(inspector)) {
            let back = steps.iter().map(|(path, step)| (path.clone(), step.reversed())).collect();
            let rolled_back = self
                .force(archive, &back, &|_| false)
                .and_then(|()| archive.record(before))
                .and_then(|()| end(archive));
            let state = match rolled_back {
                Ok(()) => set_aside.as_deref().map_or(UNTOUCHED, |said| said.trim_end_matches('.')),
                Err(_) => "The next call finishes the work",
            };
            return Err(with(error, state));
        }
        // The work is done, and a journal that stays has nothing left to do.
        end(archive).or_else(|_| archive.abandon()).map(|()| warnings)
    }

    /// Keeps files that are about to be replaced. Returns what it made.
    fn keep_unsaved(&self, paths: &[&Relative], aside: &Path) -> io::Result<Vec<PathBuf>> {
        let mut made = Vec::new();
        for at in paths {
            let (from, to) = (on_disk(&self.root, at), on_disk(aside, at));
            os::private_dir().recursive(true).create(to.parent().unwrap_or(aside)).at(aside)?;
            // A pipe or socket holds nothing, and reading one would never end.
            if from.is_file() {
                fs::hard_link(&from, &to).or_else(|_| fs::copy(&from, &to).map(drop)).at(&from)?;
                made.extend(
                    to.ancestors()
                        .take_while(|path| path.starts_with(&self.scratch))
                        .map(PathBuf::from),
                );
            }
        }
        Ok(made)
    }

    /// Completes an undo or apply that was cut short, if there is one.
    pub fn settle(&self) -> io::Result<()> {
        self.with_archive(|archive| self.finish_journal(archive))
    }

    pub(super) fn finish_journal(&self, archive: &Archive) -> io::Result<()> {
        let Journal { steps, writes_begun } = archive.journal()?;
        if steps.is_empty() {
            return Ok(());
        }
        if self.is_still_there() {
            writer::remove_staged(&mut Inspector::new(self, &mut archive.objects()?), &steps)?;
            if writes_begun {
                self.force(archive, &steps, &|_| true)?;
            }
        }
        end(archive)
    }

    /// Takes the steps that still apply. What the user has written since is kept.
    fn force(&self, archive: &Archive, steps: &Changes, merging: Merging) -> io::Result<()> {
        let objects = &mut archive.objects()?;
        let inspector = &mut Inspector::new(self, objects);
        writer::remove_staged(inspector, steps)?;
        inspector.look_again();
        let mut wanted = steps.clone();
        wanted.retain(|_, step| step.old != step.new);
        let plan = inspector.plan(&wanted, merging)?;
        let written = Staged::new(&self.root, inspector.objects, &plan.steps).and_then(|staged| {
            os::flush_all(&staged.files())?;
            staged.put_in_place(inspector)
        });
        written.inspect_err(|_| _ = writer::remove_staged(inspector, &plan.steps))
    }

    pub(super) fn is_still_there(&self) -> bool {
        os::resolve(&self.root).is_ok_and(|root| root == self.root)
    }
}

fn end(archive: &Archive) -> io::Result<()> {
    archive.set_journal(&Changes::new())?;
    archive.commit()
}
