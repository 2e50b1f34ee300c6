//! Plays the model in `doctor --live`.

use crate::session::Session;

/// Returns whether it played the turn.
pub fn play(_session: &mut Session, _prompt: &str) -> bool {
    false
}
