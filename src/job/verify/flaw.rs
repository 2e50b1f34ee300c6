//! What reading a check yields: its steps, or the flaw for which it is refused.

use crate::util::error::{Error, invalid};
use crate::util::text::excerpt;

/// What is known of a check before it runs.
#[derive(Debug, Default)]
pub struct Steps {
    /// The programs whose failure fails the check, as they are written.
    pub programs: Vec<String>,
    /// The programs whose failure lets the check pass, as in `! rg TODO`. They must at least exist.
    pub inverted: Vec<String>,
    pub has_pipe: bool,
    /// The check may find programs that are not on our `PATH`.
    pub changes_path: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Flaw {
    Unreadable,
    SeveralLines,
    Pipe,
    TestedPipe,
    Tested,
    Negated,
    AndList,
    Sequence,
    Handled,
    Unheeded,
    Background,
    Input,
    Find,
    SwitchedOff,
    NeverFails,
    Semicolon,
    Loop,
}

/// A flaw, and the part of the check that has it.
pub type Found = (Flaw, String);

/// Whether, in `first || second`, the second does the same again, as in `pytest || python -m
/// pytest`, or installs what a later step needs. Anything else is there to show the failure or to
/// tidy up, and will succeed.
pub fn is_second_try(first: &str, second: &str, more_follows: bool) -> bool {
    fn words(text: &str) -> Vec<&str> {
        let words = text.split(|c: char| c.is_whitespace() || "(){};\"'".contains(c));
        let command = words.take_while(|word| !word.contains('>'));
        command.filter(|word| !word.is_empty() && !word.starts_with('-')).collect()
    }
    let (first, second) = (words(first), words(second));
    let ([one, arguments @ ..], [other, theirs @ ..]) = (&first[..], &second[..]) else {
        return false;
    };
    // As `python3` and `python` are, or `./gradlew` and `gradle`.
    let is_alike = arguments == theirs && (one.contains(other) || other.contains(one));
    if second.contains(&"install") { more_follows } else { is_alike || second.ends_with(&first) }
}

impl Flaw {
    pub fn at<T>(self, part: &str) -> Result<T, Found> {
        Err((self, part.into()))
    }

    pub fn explain(self, shell: &str, part: &str) -> Error {
        let (what, advice) = match self {
            Flaw::Unreadable => (
                "a quote or bracket is not closed, or the syntax is not known",
                "Correct it, or put the steps in a script and run that.",
            ),
            Flaw::SeveralLines => ("only the first line would run", "Join the lines with `&&`."),
            Flaw::Pipe => (
                "only the last command of the pipe would count",
                "Leave the pipe out, since only the end of the output is kept anyway, or go \
                 through a file: `a > out && b < out`.",
            ),
            Flaw::TestedPipe => (
                "a command that fails in a negated or tested pipe would let the check pass",
                "Run the command first, then test its output: `a > out && ! grep X out`. If `a` \
                 fails when it finds nothing, as grep does: `a > out || true; ! grep X out`.",
            ),
            Flaw::Tested => (
                "a failure of the command that `if` tests would let the check pass",
                "Write `a && b`, or add `else exit 1`.",
            ),
            Flaw::Negated => (
                "a negated command does not stop what follows it",
                "Write `! a || exit 1`, or join it to what follows with `&&`.",
            ),
            Flaw::AndList => (
                "a failure before `&&` does not stop the statement or loop pass that follows",
                "Join all steps with `&&`, or end this list with `|| exit 1`. For a condition, \
                 use `if`.",
            ),
            Flaw::Sequence => (
                "a failure here does not stop what follows",
                "Join the steps with `&&`, or end this one with `|| exit 1`.",
            ),
            Flaw::Handled => (
                "what follows `||` would turn a failure into a pass",
                "Leave it out, or end it with `exit 1`. A single step that may fail takes \
                 `|| true`, and a real fallback `if ! a; then b; fi`.",
            ),
            Flaw::Unheeded => (
                "the failure is noted in a variable that nothing acts on",
                "End the check with `exit $VARIABLE`.",
            ),
            Flaw::Input => (
                "a shell that reads its commands from its input goes on after a failure",
                "Give those commands as the check itself.",
            ),
            Flaw::Find => (
                "find ignores the failure of a command that ends in `;`",
                "End it with `{} +`, or pipe `find -print0` into `xargs -0 -n 1`.",
            ),
            Flaw::Background => (
                "the failure of a background command would be lost",
                "Run the steps one after the other, joined with `&&`.",
            ),
            Flaw::SwitchedOff => (
                "later failures would not fail the check",
                "Leave that out. A single step that may fail takes `|| true`.",
            ),
            Flaw::NeverFails => (
                "its failure is ignored and no other step can fail",
                "Run that command on its own.",
            ),
            Flaw::Semicolon => {
                ("`;` does not separate commands, so what follows would not run", "Use `&&`.")
            }
            Flaw::Loop => (
                "only the last pass of the loop would count",
                "End the loop's command with `|| exit 1`.",
            ),
        };
        let part = excerpt(part, 300);
        invalid(format!(
            "verify_command cannot be relied on in {shell}: in `{part}`, {what}. {advice}"
        ))
    }
}
