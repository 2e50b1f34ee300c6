//! The steps that make a turn go wrong quietly.

use serde_json::Value;

use crate::session::Session;

/// Returns whether it knows the step.
pub fn play(_session: &mut Session, _step: &Value) -> bool {
    false
}
