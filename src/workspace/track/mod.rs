//! What a job's snapshots alone do not tell.

pub mod fix_rounds;
pub mod taken_out;
pub mod unlisted;
pub mod watch;
pub mod witness;
