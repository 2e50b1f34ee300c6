//! What would allow a request that agy was refused.

use super::commands::check_command;

/// The entries for `allow_commands` that cover a command line: the plain start of each of its
/// commands.
pub(super) fn plain_commands(line: &str) -> Vec<String> {
    let start = |command: &str| {
        command
            .split_whitespace()
            .take_while(|word| check_command(word).is_ok())
            .collect::<Vec<_>>()
            .join(" ")
    };
    let redirected = |command: &String| command.bytes().all(|byte| byte.is_ascii_digit());
    line.split([';', '&', '|', '\n']).map(start).filter(|command| !redirected(command)).collect()
}
