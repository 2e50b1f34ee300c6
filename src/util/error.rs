//! Why a call was refused or a job failed.

use super::json::{json_enum, json_struct};
use std::io;
use std::path::Path;

json_enum! {
    pub enum Reason {
        InvalidArgument = "invalid_argument",
        NotFound = "not_found",
        Conflict = "conflict",
        NotAllowed = "not_allowed",
        Busy = "busy",
        AgyNotFound = "agy_not_found",
        AgyTooOld = "agy_too_old",
        ResumeFailed = "resume_failed",
        NotSignedIn = "not_signed_in",
        InvalidModel = "invalid_model",
        QuotaExhausted = "quota_exhausted",
        TimedOut = "timed_out",
        PermissionDenied = "permission_denied",
        Unavailable = "unavailable",
        Interrupted = "interrupted",
        AgyError = "agy_error",
        Blocked = "blocked",
        NoOutput = "no_output",
        Incomplete = "incomplete",
        VerifyFailed = "verify_failed",
    }
}

json_struct! {
    pub struct Error {
        pub reason: Reason,
        /// What happened, to what, and what to do next.
        pub message: String,
    }
}

pub type Result<T> = std::result::Result<T, Error>;

impl Reason {
    pub fn because(self, message: impl Into<String>) -> Error {
        Error { reason: self, message: message.into() }
    }
}

pub fn invalid(message: impl Into<String>) -> Error {
    Reason::InvalidArgument.because(message)
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        let next = match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                " Free some disk space and call again."
            }
            io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => {
                " Check its permissions."
            }
            _ => "",
        };
        Reason::NotAllowed.because(format!("{error}.{next}"))
    }
}

/// Makes an I/O error name the file that it is about.
pub trait At<T> {
    fn at(self, path: &Path) -> io::Result<T>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, path: &Path) -> io::Result<T> {
        self.map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", path.display())))
    }
}

/// Reads "no such file" as an answer rather than a failure.
pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(error)
            if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) =>
        {
            Ok(None)
        }
        Err(error) => Err(error),
    }
}
