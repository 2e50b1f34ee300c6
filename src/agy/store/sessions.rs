//! The list of conversations, newest first.

use super::database::Database;
use super::index::{Index, Labels};
use super::transcript::Role;
use super::{Store, is_conversation_id};
use crate::util::error::{At, if_present};
use crate::util::{both, clock};
use std::cmp::Reverse;
use std::collections::HashMap;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::time::Duration;
use std::{fs, io};

/// Starting agy can roll a row of the index back, so this many of the newest files are checked
/// against it.
const CHECKED: usize = 10;

pub struct Session {
    pub id: String,
    pub updated: Duration,
    pub title: String,
    pub first_prompt: String,
    pub cwd: Option<PathBuf>,
    pub steps: u64,
}

struct Candidate {
    id: String,
    updated: Duration,
    steps: u64,
}

impl Store {
    /// Visits the conversations that can be resumed, without subagents, newest first.
    pub fn each_session(
        &self,
        mut visit: impl FnMut(Session) -> ControlFlow<()>,
    ) -> io::Result<()> {
        let read_index = || {
            let index = Index::open(&self.root);
            (index.times(), index)
        };
        let (files, (times, index)) = both(|| self.files(), read_index)?;
        let mut label = index.labeller();
        for candidate in self.in_order(files?, &times) {
            let labels = label(&candidate.id);
            if self.session(candidate, labels).is_some_and(|session| visit(session).is_break()) {
                break;
            }
        }
        Ok(())
    }

    /// Each conversation's file, and when it or its write-ahead log was last written.
    fn files(&self) -> io::Result<Vec<Candidate>> {
        let dir = self.root.join("conversations");
        let entries: Vec<_> =
            if_present(fs::read_dir(&dir)).at(&dir)?.into_iter().flatten().flatten().collect();
        let describe = |entry: &fs::DirEntry| {
            let name = entry.file_name();
            let (id, kind) = name
                .to_str()?
                .split_once('.')
                .filter(|(id, kind)| matches!(*kind, "db" | "db-wal") && is_conversation_id(id))?;
            let file = entry
                .metadata()
                .ok()
                .filter(|file| !file.is_dir() && (kind == "db" || file.len() > 0))?;
            Some((
                kind == "db",
                Candidate { id: id.into(), updated: clock::modified(&file), steps: 0 },
            ))
        };
        // Asking for each file's time is most of the cost.
        let (front, back) = entries.split_at(entries.len() / 2);
        let describe_all =
            |entries: &[fs::DirEntry]| entries.iter().filter_map(describe).collect::<Vec<_>>();
        let (front, back) = both(|| describe_all(front), || describe_all(back))?;
        let (files, logs): (Vec<_>, Vec<_>) =
            front.into_iter().chain(back).partition(|(is_database, _)| *is_database);
        let logs: HashMap<_, _> = logs.into_iter().map(|(_, log)| (log.id, log.updated)).collect();
        let with_log = |(_, file): (_, Candidate)| Candidate {
            updated: logs.get(&file.id).map_or(file.updated, |&log| log.max(file.updated)),
            ..file
        };
        Ok(files.into_iter().map(with_log).collect())
    }

    /// A file's time also moves when it is merely copied or tidied, so the index's time is
    /// preferred.
    fn in_order(
        &self,
        mut files: Vec<Candidate>,
        times: &HashMap<String, Duration>,
    ) -> Vec<Candidate> {
        files.sort_unstable_by_key(|file| Reverse(file.updated));
        for (newer, file) in files.iter_mut().enumerate() {
            let Some(&indexed) = times.get(&file.id) else { continue };
            let database = (newer < CHECKED && file.updated > indexed)
                .then(|| Database::open(&self.database(&file.id)))
                .flatten();
            file.updated = indexed.max(
                database
                    .as_ref()
                    .and_then(Database::last_step_time)
                    .unwrap_or_default()
                    .min(file.updated),
            );
            file.steps = database.map_or(0, |database| database.step_count());
        }
        files.sort_unstable_by(|a, b| (b.updated, &a.id).cmp(&(a.updated, &b.id)));
        files
    }

    /// Fills what the index lacks from the conversation itself.
    fn session(
        &self,
        Candidate { id, updated, steps }: Candidate,
        labels: Labels,
    ) -> Option<Session> {
        let Labels { title, mut first_prompt, mut cwd, mut is_subagent, .. } = labels;
        let mut steps = steps.max(labels.steps);
        let unnamed = |first_prompt: &str| title.is_empty() && first_prompt.is_empty();
        if !is_subagent
            && (steps == 0 || cwd.is_none() || unnamed(&first_prompt))
            && let Some(database) = Database::open(&self.database(&id))
        {
            is_subagent = database.is_subagent();
            steps = steps.max(database.step_count());
            cwd = cwd.or_else(|| database.cwd());
            first_prompt =
                database.first_prompt().filter(|_| first_prompt.is_empty()).unwrap_or(first_prompt);
        }
        if !is_subagent
            && (steps == 0 || unnamed(&first_prompt))
            && let Some(transcript) = self.transcript(&id)
        {
            steps = steps.max(transcript.len() as u64);
            let mut early =
                (0..transcript.len().min(10)).filter_map(|position| transcript.step(position));
            first_prompt = early
                .find(|(step, _)| step.role == Role::User)
                .map_or(first_prompt, |(step, _)| step.text);
        }
        (!is_subagent && steps > 0).then_some(Session {
            id,
            updated,
            title,
            first_prompt,
            cwd,
            steps,
        })
    }
}
