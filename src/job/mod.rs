//! Jobs: their records, the queue, the runner that owns each one, and following one from outside.
//!
//! Invariant: a job's folder is the only truth about it. A runner holds the job's lock from before
//! the job is visible until its result is on disk, so a free lock without a result means it died.
//!
//! ```text
//! queued ──▶ running ──▶ succeeded | failed | cancelled
//!    └─────────────────────────────▶ failed | cancelled
//! ```

pub mod brief;
pub mod cleanup;
pub mod conversations;
pub mod copies;
mod draft;
mod expiry;
pub mod follow;
mod id;
mod journal;
mod last_words;
pub mod launch;
mod order;
pub mod outcome;
pub mod policy;
mod queue;
mod record;
mod recorder;
pub mod recovery;
mod restoring;
pub mod runner;
pub mod spec;
mod store;
mod supervisor;
mod term;
mod ticket;
pub mod tracking;
mod turn;
mod turns;
mod verify;
mod whereabouts;
mod work;

pub use expiry::Kept;
pub use id::JobId;
pub use restoring::Discarded;
pub use store::{Job, State};
pub use turns::Extent;
