//! What a job is asked to do. Every way of running a task builds one of these.

use super::JobId;
use crate::agy::install::Agy;
use crate::config::Access;
use crate::util::json::json_struct;
use std::path::PathBuf;

json_struct! {
    /// The prompt is not in here but in the record's body.
    pub struct Spec {
        pub agy: Agy,
        pub sandbox: bool,
        pub cwd: PathBuf,
        pub add_dirs: Vec<PathBuf>,
        pub access: Access,
        pub allow_commands: Vec<String>,
        pub model: Option<String>,
        pub effort: Option<String>,
        /// As JSON text.
        pub json_schema: Option<String>,
        pub limit_seconds: u64,
        pub isolate: bool,
        pub verify_command: Option<String>,
        pub fix_rounds: u64,
        pub conversation: Option<String>,
        /// The job that begins the conversation, when that had no id yet.
        pub after: Option<JobId>,
        /// Whether it follows up a conversation that a job began, which is in agy's default project.
        pub in_own_conversation: bool,
        /// An implementation task, run under the working rules.
        pub execute: bool,
        /// Progress names phases rather than steps.
        pub phases_only: bool,
        /// The model is not told what its rules forbid, since it is to try that.
        pub tests_rules: bool,
        pub warnings: Vec<String>,
    }
}

impl Spec {
    pub fn is_follow_up(&self) -> bool {
        self.conversation.is_some() || self.after.is_some()
    }

    /// Whether snapshots are taken of where it works.
    pub fn is_tracked(&self) -> bool {
        self.isolate || self.access != Access::Read
    }

    /// The user's directories that the job may write to.
    pub fn written_dirs(&self) -> Vec<PathBuf> {
        [&self.cwd]
            .into_iter()
            .filter(|_| !self.isolate)
            .chain(&self.add_dirs)
            .filter(|_| self.access != Access::Read)
            .cloned()
            .collect()
    }

    /// The same request, whichever way its conversation was named.
    pub fn without_conversation(&self) -> Spec {
        Spec { conversation: self.is_follow_up().then(String::new), after: None, ..self.clone() }
    }
}
