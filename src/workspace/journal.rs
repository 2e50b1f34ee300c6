//! Making a plan's writes wholly or not at all, whenever the process dies.
//!
//! The steps are journalled, then their files are staged, and then one commit says that the writes
//! have begun. Whoever finds a journal removes what was staged, and finishes the writes if they had
//! begun: that needs no guess about which of them happened.

use super::Project;
use super::archive::{Archive, Journal, Recorded};
use super::changes::Changes;
use super::plan::{Inspector, Merging};
use super::writer::{self, Staged};
use crate::os;
use std::io;

const UNTOUCHED: &str = "The project is as it was";

impl Project {
    /// The archive's records go from `before` to `after` together with the project's files.
    pub(super) fn write_journalled(
        &self,
        archive: &Archive,
        steps: &Changes,
        before: &[Recorded],
        after: &[Recorded],
    ) -> io::Result<()> {
        let begin = || {
            archive.set_journal(steps)?;
            archive.commit()?;
            let staged = Staged::new(self, &mut archive.objects()?, steps)?;
            archive.begin_writes()?;
            archive.record(after)?;
            archive.commit().map(|()| staged)
        };
        let with = |error: io::Error, state: &str| {
            io::Error::new(error.kind(), format!("{error}. {state}"))
        };
        let staged = begin().map_err(|error| {
            let _ = archive.abandon().and_then(|()| self.finish_journal(archive));
            with(error, UNTOUCHED)
        })?;
        if let Err(error) = staged.put_in_place() {
            let back = steps.iter().map(|(path, step)| (path.clone(), step.reversed())).collect();
            let rolled_back = self
                .force(archive, &back, Merging::Never)
                .and_then(|()| archive.record(before))
                .and_then(|()| end(archive));
            let state =
                if rolled_back.is_ok() { UNTOUCHED } else { "The next call finishes the work" };
            return Err(with(error, state));
        }
        // The work is done, and a journal that stays has nothing left to do.
        end(archive).or_else(|_| archive.abandon())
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
            writer::remove_staged(self, &mut archive.objects()?, &steps)?;
            if writes_begun {
                self.force(archive, &steps, Merging::Always)?;
            }
        }
        end(archive)
    }

    /// Takes the steps that still apply. What the user has written since is kept.
    fn force(&self, archive: &Archive, steps: &Changes, merging: Merging) -> io::Result<()> {
        let objects = &mut archive.objects()?;
        writer::remove_staged(self, objects, steps)?;
        let plan = Inspector::new(self, objects).plan(steps, merging)?;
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
