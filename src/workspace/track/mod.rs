//! What a job's snapshots alone do not tell.

mod brief;
pub mod databases;
pub mod fix_rounds;
pub mod hidden;
pub mod moved_away;
pub mod origins;
pub mod taken_out;
pub mod unlisted;
pub mod watch;
pub mod witness;

pub use brief::in_brief;
