//! The end of a failed job's advice: the options that the next call would otherwise lose.

use crate::config::Access;
use crate::job::outcome::Outcome;
use crate::job::spec::Spec;
use crate::util::error::{Error, Reason};
use crate::util::json::Json;

pub fn options_to_repeat(spec: &Spec, outcome: &Outcome, failure: &Error) -> Option<String> {
    let continues = failure.reason != Reason::ResumeFailed
        && (outcome.conversation.is_some() || outcome.requested_conversation.is_some());
    // The advice for a denial may be to give add_dirs, which replaces the inherited list.
    let loses_dirs = !continues || failure.reason == Reason::PermissionDenied;
    let options = [
        ("yolo", true.to_json(), spec.access == Access::Full),
        ("allow_commands", spec.allow_commands.to_json(), !spec.allow_commands.is_empty()),
        ("add_dirs", spec.add_dirs.to_json(), loses_dirs && !spec.add_dirs.is_empty()),
        (
            "verify_command",
            spec.verify_command.to_json(),
            !continues && spec.verify_command.is_some(),
        ),
        ("fix_rounds", spec.fix_rounds.to_json(), spec.fix_rounds > 0),
    ];
    let lost = options.iter().filter(|(_, _, lost)| *lost);
    let lost: Vec<_> = lost.map(|(name, value, _)| format!("{name}: {value}")).collect();
    (!lost.is_empty()).then(|| format!("\nIn the next call, also repeat {}.", lost.join(", ")))
}
