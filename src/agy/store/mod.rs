//! agy's own files. The conversation files decide what exists; the index only adds labels.
//!
//! Invariant: read only, and only the paths named here. The token files are named to be denied.

mod database;
mod index;
mod log;
mod protobuf;
mod sessions;
mod sqlite;
mod transcript;

pub use index::path_of_uri;
pub use sessions::Session;
pub use transcript::{Role, Step, ToolCall};

use crate::os;
use crate::util::disk;
use crate::util::error::{At, Reason, Result, if_present, invalid};
use crate::util::text::{clip, some_of};
use std::path::{Path, PathBuf};
use std::{fs, io};

const ID_SHAPE: &str = "00000000-0000-0000-0000-000000000000";
const DEFAULT_PROJECT: &str = "default-cli-project.json";
const SHORTEST_PREFIX: usize = 8;

pub struct Store {
    home: PathBuf,
    root: PathBuf,
}

/// Whether this is a conversation id, and so safe as a file name and as an argument.
pub fn is_conversation_id(text: &str) -> bool {
    text.len() == ID_SHAPE.len() && starts_an_id(text)
}

fn starts_an_id(text: &str) -> bool {
    let fits = |(found, shape): (u8, u8)| {
        if shape == b'-' { found == b'-' } else { matches!(found, b'0'..=b'9' | b'a'..=b'f') }
    };
    text.len() <= ID_SHAPE.len() && text.bytes().zip(ID_SHAPE.bytes()).all(fits)
}

impl Store {
    pub fn new(home: &Path) -> Store {
        Store { home: home.into(), root: home.join(".gemini").join("antigravity-cli") }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn settings_file(&self) -> PathBuf {
        self.root.join("settings.json")
    }

    fn config_dir(&self) -> PathBuf {
        self.home.join(".gemini").join("config")
    }

    /// What the CLI shares with the desktop app, whose "always allow" lands here.
    pub fn shared_file(&self) -> PathBuf {
        self.config_dir().join("config.json")
    }

    /// What decides what agy may do, by name and where it leads. It need not exist.
    pub fn configuration(&self) -> Vec<PathBuf> {
        let mut paths = Vec::new();
        for path in [self.config_dir(), self.settings_file()] {
            paths.extend([os::resolve_existing_part(&path), path]);
        }
        paths
    }

    pub fn hooks_file(&self) -> PathBuf {
        self.config_dir().join("hooks.json")
    }

    /// The project of every conversation that a job begins, in whichever folder.
    pub fn default_project_file(&self) -> PathBuf {
        self.config_dir().join("projects").join(DEFAULT_PROJECT)
    }

    pub fn other_project_files(&self) -> Vec<PathBuf> {
        let is_other = |name: &str| {
            name.ends_with(".json") && !name.starts_with('.') && name != DEFAULT_PROJECT
        };
        disk::entries(&self.config_dir().join("projects"))
            .filter(|entry| is_other(&entry.file_name().to_string_lossy()))
            .map(|entry| entry.path())
            .filter(|path| path.is_file())
            .collect()
    }

    /// Where agy keeps its plans and notes, which are not the user's files.
    pub fn notes_dir(&self) -> PathBuf {
        self.root.join("brain")
    }

    pub fn token_files(&self) -> [PathBuf; 7] {
        let names = [
            ".gemini/antigravity-cli/antigravity-oauth-token",
            ".gemini/antigravity-cli/plugin_data",
            ".gemini/oauth_creds.json",
            ".gemini/jetski-standalone-oauth-token",
            ".gemini/antigravity-acp/acp_token.json",
            ".gemini/config/mcp_config.json",
            ".config/antigravity/plugin-secrets.json",
        ];
        names.map(|name| self.home.join(name))
    }

    fn database(&self, id: &str) -> PathBuf {
        self.root.join("conversations").join(format!("{id}.db"))
    }

    /// The conversations that agy can resume.
    pub fn conversation_ids(&self) -> io::Result<Vec<String>> {
        let dir = self.root.join("conversations");
        let entries = if_present(fs::read_dir(&dir)).at(&dir)?.into_iter().flatten().flatten();
        let id =
            |entry: fs::DirEntry| Some(entry.file_name().to_str()?.strip_suffix(".db")?.to_owned());
        Ok(entries.filter_map(id).filter(|id| is_conversation_id(id)).collect())
    }

    /// The one conversation that a full id or a prefix names.
    pub fn find(&self, given: &str) -> Result<String> {
        let mut prefix = given.trim().to_ascii_lowercase();
        if !prefix.contains('-') && prefix.is_ascii() {
            for (dash, _) in ID_SHAPE.match_indices('-') {
                if dash < prefix.len() {
                    prefix.insert(dash, '-');
                }
            }
        }
        if prefix.len() < SHORTEST_PREFIX || !starts_an_id(&prefix) {
            return Err(invalid(format!(
                "conversation_id must be a conversation's id, or its first 8 or more hex digits; \
                 {:?} is neither.",
                clip(given, 100)
            )));
        }
        if is_conversation_id(&prefix) && self.database(&prefix).is_file() {
            return Ok(prefix);
        }
        let mut matches = self.conversation_ids()?;
        matches.retain(|id| id.starts_with(&prefix));
        match matches.len() {
            0 => Err(Reason::NotFound.because(format!(
                "agy has no conversation {prefix} on this machine. antigravity_sessions \
                 lists those it has."
            ))),
            1 => Ok(matches.remove(0)),
            _ => Err(invalid(format!(
                "{prefix} matches several conversations: {}. Give more of the id.",
                some_of(&matches)
            ))),
        }
    }

    /// The directory in which a conversation was begun, if agy recorded it.
    pub fn cwd(&self, id: &str) -> Option<PathBuf> {
        let indexed = index::Index::open(&self.root).labeller()(id).cwd;
        indexed.or_else(|| database::Database::open(&self.database(id))?.cwd())
    }
}
