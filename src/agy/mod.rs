//! All that we know of agy: finding it, its flags and permissions, its events, the verdict on a
//! turn, its models and its history store.
//!
//! Invariant: nothing here knows of jobs or MCP, and nothing here writes to agy's own files.

pub mod batch;
mod cache;
mod causes;
mod command_line;
pub mod commands;
pub mod denial;
pub mod events;
pub mod extensions;
pub mod install;
pub mod invocation;
mod log;
pub mod models;
pub mod permissions;
pub mod phrases;
mod redact;
pub mod settings;
pub mod stderr;
pub mod store;
pub mod turn;
pub mod verdict;
