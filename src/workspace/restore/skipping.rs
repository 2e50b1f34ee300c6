//! The files that a restore leaves as they are, while it goes on with the rest.

use crate::os;
use crate::util::error::{Error, Reason};
use crate::workspace::changes::Changes;
use crate::workspace::plan::{Inspector, Plan};
use crate::workspace::track::databases::{self, is_binary};
use crate::workspace::track::in_brief;
use crate::workspace::{Relative, on_disk};
use std::collections::{BTreeSet, HashSet};
use std::io;

const DATABASE: &str = "a database is open, or cannot be moved together with its log";

#[derive(Default)]
pub struct Skipped {
    /// Ignored files that have changed since the job.
    pub changed: BTreeSet<Relative>,
    /// Databases and logs that cannot be moved together.
    pub databases: BTreeSet<Relative>,
}

impl Skipped {
    pub fn contains(&self, path: &Relative) -> bool {
        self.changed.contains(path) || self.databases.contains(path)
    }

    /// The plan for what is `wanted`, less what is skipped. An `unlisted` file never conflicts.
    pub fn plan(
        &mut self,
        inspector: &mut Inspector,
        wanted: &mut Changes,
        unlisted: &HashSet<Relative>,
    ) -> io::Result<Plan> {
        let merging = |path: &[u8]| !unlisted.contains(path);
        let plan = inspector.plan(wanted, &merging)?;
        self.changed.extend(plan.conflicts.iter().filter(|path| !merging(path)).cloned());
        let files = plan.steps.iter().filter(|(_, step)| step.of_files().is_some());
        let written: BTreeSet<_> =
            files.map(|(path, _)| databases::of_log(path).unwrap_or(path)).collect();
        for database in written {
            let family = databases::family(database);
            if self.would_part(inspector, &family, wanted, &plan)? {
                let members = family.into_iter().chain([databases::index(database)]);
                self.databases.extend(members.filter(|path| plan.steps.contains_key(path)));
            }
        }
        let count = wanted.len();
        wanted.retain(|path, _| !self.contains(path));
        if wanted.len() == count { Ok(plan) } else { inspector.plan(wanted, &merging) }
    }

    /// An apply does not go on without a database that the job's report lists.
    pub fn refusal(&self, unlisted: &HashSet<Relative>) -> Option<Error> {
        let held = in_brief(self.databases.iter().filter(|path| !unlisted.contains(*path)));
        (!held.is_empty()).then(|| {
            Reason::Conflict.because(format!(
                "Nothing was written, because {DATABASE}: {held}. Close the database, and call again."
            ))
        })
    }

    pub fn warnings(&self, plan: &Plan) -> Vec<String> {
        let mut warnings = Vec::new();
        for (why, paths) in [
            ("they were never saved", &plan.unsaved),
            ("they are ignored, and have changed since the job", &self.changed),
            (DATABASE, &self.databases),
        ] {
            let warning = format!("Left as they are, because {why}: {}.", in_brief(paths));
            warnings.extend((!paths.is_empty()).then_some(warning));
        }
        warnings
    }

    /// Whether the plan would move some of these without the others, or from under a program.
    fn would_part(
        &self,
        inspector: &mut Inspector,
        family: &[Relative],
        wanted: &Changes,
        plan: &Plan,
    ) -> io::Result<bool> {
        let mut has_log = false;
        for log in &family[1..] {
            has_log |= wanted.contains_key(log) || inspector.metadata(log)?.is_some();
        }
        if !has_log {
            return Ok(false);
        }
        let root = &inspector.project.root;
        let stays = |path: &Relative| !wanted.contains_key(path) || plan.unsaved.contains(path);
        let binary: Vec<_> = family.iter().filter(|path| is_binary(&on_disk(root, path))).collect();
        Ok(!binary.is_empty()
            && (binary.into_iter().any(stays)
                || family.iter().any(|path| self.changed.contains(path))
                || os::is_locked_by_another(&on_disk(root, &family[0]))))
    }
}
