//! The real binary, driven over stdio against the stand-in agy. One module for each behaviour.
//!
//! `clock` takes a minute of waiting; `cargo test -- --skip clock` leaves it out.

#[macro_use]
mod kit;

mod access;
mod accounts;
mod all_turns;
mod applying;
mod arguments;
mod attribution;
mod bounded;
mod cancellation;
mod changes;
mod check_shell;
mod cleaning;
mod cli;
#[cfg(unix)]
mod cli_terminal;
mod cli_usage;
mod clock;
mod copies;
mod databases;
mod diff;
mod discarding;
mod discovery;
mod doctor;
mod durability;
mod execute;
mod failures;
mod follow_ups;
mod git_state;
mod grants;
mod hooks;
mod hostile;
mod ignored_files;
mod inheritance;
mod interrupted_undo;
mod isolation;
mod letter_case;
mod live_check;
mod markers;
mod models;
mod output;
mod paging;
mod processes;
mod protocol;
mod queue;
mod random_jobs;
mod records;
mod reference;
mod refusals;
mod restoring;
mod secrets;
mod sessions;
mod settings;
mod silent_endings;
mod storage;
mod strangers;
mod transcripts;
mod transport;
mod traps;
mod undo;
mod verdict;
mod verify;
mod waiting;
mod whereabouts;
#[cfg(windows)]
mod windows_paths;
#[cfg(windows)]
mod windows_processes;
