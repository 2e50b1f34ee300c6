//! One claim about agy, and what became of it.

use crate::config::Access;
use crate::util::json::{json_enum, json_struct};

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
    NotTried(String),
}

impl Row {
    pub(super) fn new(level: Option<Access>, claim: &str, finding: Finding) -> Row {
        let (verdict, note) = match finding {
            Finding::Held => (Verdict::Held, None),
            Finding::Broken(why) => (Verdict::Broken, Some(why.into())),
            Finding::NotTried(why) => (Verdict::NotTried, Some(why)),
        };
        Row { level, claim: claim.into(), verdict, note }
    }
}

impl Verdict {
    pub fn count(self, rows: &[Row]) -> u64 {
        rows.iter().filter(|row| row.verdict == self).count() as u64
    }
}
