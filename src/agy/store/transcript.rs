//! A conversation as its user saw it: from the log, and from the database where the log falls
//! short.

use super::Store;
use super::database::Database;
use super::log::{Log, Place};
use crate::util::json::json_enum;
use serde_json::{Map, Value};
use std::path::{Path, PathBuf};

json_enum! {
    pub enum Role {
        User = "user",
        Assistant = "assistant",
        Tool = "tool",
        System = "system",
        Error = "error",
    }
}

pub struct Step {
    pub index: u32,
    pub role: Role,
    pub text: String,
    pub thinking: String,
    pub tool_calls: Vec<ToolCall>,
    /// Only its start could be read.
    pub cut: bool,
}

pub struct ToolCall {
    pub name: String,
    pub args: Map<String, Value>,
}

impl ToolCall {
    /// The compact log has each argument's value encoded a second time.
    pub(super) fn new(name: String, args: &str, encoded_twice: bool) -> ToolCall {
        let mut args: Map<String, Value> = serde_json::from_str(args).unwrap_or_default();
        // Captions for agy's own screen.
        args.retain(|name, _| name != "toolAction" && name != "toolSummary");
        for value in args.values_mut().filter(|_| encoded_twice) {
            if let Some(decoded) = value.as_str().and_then(|text| serde_json::from_str(text).ok()) {
                *value = decoded;
            }
        }
        ToolCall { name, args }
    }
}

pub struct Transcript {
    database: Option<Database>,
    database_path: PathBuf,
    /// The steps that come from the database: all of them, or those that a fork inherited.
    stored: Vec<u32>,
    log: Option<(Log, Vec<Place>)>,
}

impl Store {
    /// None if neither the log nor the database can be read.
    pub fn transcript(&self, id: &str) -> Option<Transcript> {
        let logs = self.notes_dir().join(id).join(".system_generated").join("logs");
        let log = Log::find(&logs)
            .map(|log| (log.shown_steps(), log))
            .find(|((places, _), _)| !places.is_empty());
        let logged_from = log.as_ref().map_or(u32::MAX, |((_, first), _)| *first);
        let database_path = self.database(id);
        let database = (logged_from > 0).then(|| Database::open(&database_path)).flatten();
        let mut stored = database.as_ref().map(Database::shown_steps).unwrap_or_default();
        stored.retain(|&index| index < logged_from);
        let log = log.map(|((places, _), log)| (log, places));
        (log.is_some() || database.is_some()).then_some(Transcript {
            database,
            database_path,
            stored,
            log,
        })
    }
}

impl Transcript {
    pub fn len(&self) -> usize {
        self.stored.len() + self.log.as_ref().map_or(0, |(_, places)| places.len())
    }

    /// The step at a position, and the file that holds it.
    pub fn step(&self, position: usize) -> Option<(Step, &Path)> {
        let (mut step, file) = match self.stored.get(position) {
            Some(&index) => (self.database.as_ref()?.step(index)?, &self.database_path),
            None => self.log.as_ref().and_then(|(log, places)| {
                Some((log.step(*places.get(position - self.stored.len())?)?, &log.path))
            })?,
        };
        if step.role == Role::Tool {
            step.text = without_times(&step.text).trim().into();
        }
        Some((step, file))
    }
}

fn without_times(output: &str) -> &str {
    let skip = |output, label| {
        str::strip_prefix(output, label)
            .map_or(output, |rest: &str| rest.split_once('\n').map_or("", |(_, rest)| rest))
    };
    ["Created At:", "Completed At:"].into_iter().fold(output, skip)
}
