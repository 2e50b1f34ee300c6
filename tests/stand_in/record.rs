//! What a process tells the tests about itself, in the folder `STAND_IN_RECORD`.
//!
//! `<time>-<pid>.json` holds `argv`, `cwd`, `env`, `pid`, `os`, `settings`, `json_schema`, `conversation_id`,
//! `prompt` and `waiting`, each once it is known. `<time>-<pid>.lock` is locked while the process lives, which
//! a reused pid cannot fake. A file named `stop` in the folder, or the folder's removal, ends every wait.

use std::fs::{self, File};
use std::path::PathBuf;
use std::{env, process};

use serde_json::{Map, Value, json};

use crate::{instant, now, os};

pub struct Record(Option<Kept>);

struct Kept {
    path: PathBuf,
    fields: Value,
    _alive: File,
}

impl Record {
    pub fn begin() -> Self {
        let Some(folder) = env::var_os("STAND_IN_RECORD").filter(|_| !instant()) else {
            return Self(None);
        };
        let path =
            PathBuf::from(folder).join(format!("{}-{}.json", now().as_nanos(), process::id()));
        let alive =
            File::create(path.with_extension("lock")).expect("STAND_IN_RECORD names a folder");
        alive.lock().unwrap();
        let variables: Map<_, _> = env::vars_os()
            .map(|(name, value)| (name.display().to_string(), value.to_string_lossy().into()))
            .collect();
        let fields = json!({
            "argv": env::args().skip(1).collect::<Vec<_>>(),
            "cwd": env::current_dir().unwrap(),
            "env": variables,
            "pid": process::id(),
        });
        let mut record = Self(Some(Kept { path, fields, _alive: alive }));
        record.set("os", os::surroundings());
        record
    }

    pub fn set(&mut self, field: &str, value: Value) {
        let Some(kept) = self.0.as_mut().filter(|kept| kept.fields[field] != value) else { return };
        kept.fields[field] = value;
        let draft = kept.path.with_extension("draft");
        fs::write(&draft, kept.fields.to_string()).unwrap();
        // Windows may refuse while a test is reading the old one.
        while fs::rename(&draft, &kept.path).is_err() && draft.exists() {
            std::thread::yield_now();
        }
    }

    pub fn test_is_over(&self) -> bool {
        self.0
            .as_ref()
            .is_some_and(|kept| kept.path.with_file_name("stop").exists() || !kept.path.exists())
    }
}
