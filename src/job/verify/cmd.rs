//! Finding the failures that cmd would hide. It has nothing like `-e`: only `&&` stops at one.

use super::flaw::{Flaw, Found, Steps, is_second_try};

const NEVER_FAIL: [&str; 6] = ["echo", "set", "rem", "ver", "title", "setlocal"];
/// After a failure these show it or tidy up. They are no second way to pass.
const REPORTS: [&str; 5] = ["type", "more", "dir", "del", "taskkill"];

pub fn read(line: &str) -> Result<Steps, Found> {
    if line.contains(['\r', '\n']) {
        return Flaw::SeveralLines.at(line);
    }
    let (commands, mut steps) = (split(line), Steps::default());
    let exits = |command: &Command| command.name() == "exit" && !command.text.ends_with(" 0");
    // Whether a failure so far is only in the error level, which the next command overwrites.
    let mut open = false;
    for (at, command) in commands.iter().enumerate() {
        let name = command.name();
        let group = commands[at + 1..].iter().take_while(|next| next.depth >= command.depth.max(1));
        let last = group.last().filter(|_| command.opens_group).unwrap_or(command);
        let reads_level = command.text.to_lowercase().starts_with("if errorlevel");
        let never_fails = NEVER_FAIL.contains(&&*name) || (name == "exit" && !exits(command));
        let more_follows = at + 1 < commands.len();
        let tries_again =
            || at > 0 && is_second_try(&commands[at - 1].text, &command.text, more_follows);
        match command.after {
            "|" if open => return Flaw::Pipe.at(line),
            "&" if open && !reads_level => return Flaw::Sequence.at(line),
            "||" if exits(last) => open = false,
            "||" if open && (never_fails || REPORTS.contains(&&*name) || !tries_again()) => {
                return Flaw::Handled.at(line);
            }
            "||" => _ = steps.programs.pop(),
            _ => {}
        }
        // A `;` inside a word, as in a list of paths, separates nothing in any shell.
        let separates = |rest: &&str| name == "echo" || rest.is_empty() || rest.starts_with(' ');
        if name != "set" && command.unquoted.split(';').skip(1).any(|rest| separates(&rest)) {
            return Flaw::Semicolon.at(line);
        } else if name == "for" && !commands[at..].iter().any(exits) {
            return Flaw::Loop.at(line);
        }
        steps.changes_path |= ["set", "call", "cd", "pushd"].contains(&&*name);
        if !never_fails && !reads_level && name != "exit" && name != "start" {
            open = true;
            steps.programs.push(command.program().into());
        } else if reads_level {
            open = false;
        }
    }
    Ok(steps)
}

#[derive(Default)]
struct Command {
    /// The operator before it.
    after: &'static str,
    text: String,
    /// Its text without what is quoted or escaped.
    unquoted: String,
    /// How many brackets are open at its start, and whether the last opened just before it.
    depth: usize,
    opens_group: bool,
}

impl Command {
    fn program(&self) -> &str {
        let text = self.text.trim_start_matches('@');
        let quoted = text.strip_prefix('"').and_then(|rest| rest.split('"').next());
        quoted.or_else(|| text.split([' ', '\t', '<', '>']).next()).unwrap_or(text)
    }

    /// The program as cmd knows its own: in any letter case, and as in `echo.` or `exit/b`.
    fn name(&self) -> String {
        self.program().trim_end_matches('.').split('/').next().unwrap_or("").to_lowercase()
    }
}

fn split(line: &str) -> Vec<Command> {
    let (mut commands, mut command) = (Vec::new(), Command::default());
    let (mut chars, mut quoted, mut depth) = (line.chars().peekable(), false, 0);
    while let Some(c) = chars.next() {
        quoted ^= c == '"';
        match c {
            _ if quoted || c == '"' => command.text.push(c),
            '^' => command.text.extend(chars.next()),
            ' ' | '\t' if command.text.is_empty() => {}
            '(' if command.text.is_empty() => {
                depth += 1;
                (command.depth, command.opens_group) = (depth, true);
            }
            ')' if depth > 0 => depth -= 1,
            '&' | '|' if !command.text.ends_with(['<', '>']) => {
                let after = match (c, chars.next_if_eq(&c).is_some()) {
                    ('&', true) => "&&",
                    ('&', false) => "&",
                    (_, true) => "||",
                    (_, false) => "|",
                };
                let next = Command { after, depth, ..Command::default() };
                commands.push(std::mem::replace(&mut command, next));
            }
            _ => {
                command.text.push(c);
                command.unquoted.push(c);
            }
        }
    }
    commands.push(command);
    for command in &mut commands {
        command.text.truncate(command.text.trim_end().len());
    }
    commands.retain(|command| !command.text.is_empty());
    commands
}
