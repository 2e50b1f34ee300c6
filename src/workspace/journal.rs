//! Making a plan's writes wholly or not at all, whenever the process dies.
//!
//! The steps are journalled, then their files are staged, and then one commit says that the writes
//! have begun. Whoever finds a journal removes what was staged, and finishes the writes if they had
//! begun: that needs no guess about which of them happened.

use super::Project;
use super::archive::Archive;
use super::changes::Changes;
use super::plan::Inspector;
use super::writer::{self, Staged};
use crate::os;
use std::io;

impl Project {
    /// `record(true)` notes the outcome in the archive, and `record(false)` takes that back.
    pub(super) fn write_journalled(
        &self,
        archive: &Archive,
        steps: &Changes,
        record: impl Fn(bool) -> io::Result<()>,
    ) -> io::Result<()> {
        let begin = || {
            archive.set_journal(steps)?;
            archive.commit()?;
            let staged = Staged::new(self, &mut archive.objects()?, steps)?;
            archive.begin_writes()?;
            record(true)?;
            archive.commit().map(|()| staged)
        };
        let with = |error: io::Error, state: &str| {
            io::Error::new(error.kind(), format!("{error}. {state}"))
        };
        let staged = begin().map_err(|error| {
            let _ = archive.abandon().and_then(|()| self.finish_journal(archive));
            with(error, "The project is as it was")
        })?;
        if let Err(error) = staged.put_in_place() {
            let back = steps.iter().map(|(path, step)| (path.clone(), step.reversed())).collect();
            let rolled_back = self
                .force(archive, &back, false)
                .and_then(|()| record(false))
                .and_then(|()| end(archive));
            return Err(with(
                error,
                if rolled_back.is_ok() {
                    "The project is as it was"
                } else {
                    "The next call finishes the work"
                },
            ));
        }
        // The work is done, and a journal that stays has nothing left to do.
        end(archive).or_else(|_| archive.abandon())
    }

    /// Completes an undo or apply that was cut short, if there is one.
    pub fn settle(&self) -> io::Result<()> {
        self.with_archive(|archive| self.finish_journal(archive))
    }

    pub(super) fn finish_journal(&self, archive: &Archive) -> io::Result<()> {
        let (steps, begun) = archive.journal()?;
        if steps.is_empty() {
            return Ok(());
        }
        if self.is_still_there() {
            writer::remove_staged(self, &mut archive.objects()?, &steps)?;
            if begun {
                self.force(archive, &steps, true)?;
            }
        }
        end(archive)
    }

    /// Takes the steps that still apply. What the user has written since is kept.
    fn force(&self, archive: &Archive, steps: &Changes, may_merge: bool) -> io::Result<()> {
        let objects = &mut archive.objects()?;
        writer::remove_staged(self, objects, steps)?;
        let plan = Inspector::new(self, objects).plan(steps, &|_| may_merge)?;
        let written = Staged::new(self, objects, &plan.steps).and_then(Staged::put_in_place);
        written.inspect_err(|_| _ = writer::remove_staged(self, objects, steps))
    }

    pub(super) fn is_still_there(&self) -> bool {
        os::resolve(&self.root).is_ok_and(|root| root == self.root)
    }
}

fn end(archive: &Archive) -> io::Result<()> {
    archive.set_journal(&Changes::new())?;
    archive.commit()
}
