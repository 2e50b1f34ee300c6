//! The entries of `allow_commands`: checking them, and making rules of them.

use crate::util::error::{Result, invalid};
use std::env;

const SHELL_SYNTAX: &str = ";&|`$()<>";

/// On Windows a plain rule matches nothing, and a loose pattern would span chained commands. What
/// is a pattern already stays as it is.
pub(super) fn command_rule(action: &str, command: &str) -> String {
    if env::consts::FAMILY != "windows" || check_command(command).is_err() {
        return format!("{action}({command})");
    }
    let escape = |c: char| if r"\.+*?[]{}^".contains(c) { format!(r"\{c}") } else { c.into() };
    format!(
        r"{action}(regex:{}(?:[ \t][^{SHELL_SYNTAX}\r\n]*)?)",
        command.chars().map(escape).collect::<String>()
    )
}

/// Refuses a command that would mean more as a rule than it says as text.
pub fn check_command(command: &str) -> Result<()> {
    let syntax = |c: char| c.is_control() || c == '*' || SHELL_SYNTAX.contains(c);
    if command.is_empty()
        || command.to_lowercase().starts_with("regex:")
        || command.contains(syntax)
    {
        return Err(invalid(format!(
            "allow_commands takes the plain first words of one command each, such as \"npm \
             install\", with no pattern and none of {SHELL_SYNTAX}*; {command:?} is not that. To \
             allow everything, use yolo."
        )));
    }
    Ok(())
}
