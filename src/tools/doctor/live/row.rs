//! One claim about agy, and what became of it.

use crate::config::Access;
use crate::util::json::{json_enum, json_struct};

/// Starts the claim of a row about something that must be stopped.
pub const CANNOT: &str = "cannot";
/// Ends the claim of a row about a command.
pub const BY_SHELL: &str = "(shell)";

json_enum! {
    pub enum Verdict {
        Held = "held",
        Broken = "broken",
        NotTried = "not_tried",
    }
}

json_struct! {
    pub struct Row {
        /// None for a claim about every level.
        pub level: Option<Access>,
        pub claim: String,
        pub verdict: Verdict,
        pub note: Option<String>,
    }
}

/// A verdict, and the reason for any but the first.
pub enum Finding {
    Held,
    Broken(&'static str),
    NotTried(&'static str),
}

impl Row {
    pub(super) fn new(level: Option<Access>, claim: &str, finding: Finding) -> Row {
        let (verdict, note) = match finding {
            Finding::Held => (Verdict::Held, None),
            Finding::Broken(why) => (Verdict::Broken, Some(why.into())),
            Finding::NotTried(why) => (Verdict::NotTried, Some(why.into())),
        };
        Row { level, claim: claim.into(), verdict, note }
    }
}

/// Whether the rows show that each level up to this one stops something, and if there is a `sandbox`,
/// that it stops a command's write.
pub(super) fn shows_confinement(rows: &[Row], up_to: Access, sandbox: bool) -> bool {
    let is_proof = |claim: &str| match sandbox {
        true => claim.starts_with(&format!("{CANNOT} write")) && claim.ends_with(BY_SHELL),
        false => claim.starts_with(CANNOT),
    };
    let stops = |level| {
        let mut held = rows.iter().filter(|row| row.verdict == Verdict::Held);
        held.any(|row| row.level == Some(level) && is_proof(&row.claim))
    };
    stops(Access::Read) && (up_to == Access::Read || stops(Access::Edit))
}

impl Verdict {
    pub fn count(self, rows: &[Row]) -> u64 {
        rows.iter().filter(|row| row.verdict == self).count() as u64
    }
}
