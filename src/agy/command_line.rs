//! Reading a command line of the model's far enough to say which rules would match it.

use super::commands::check_command;
use crate::util::text;
use std::env;

const MOST_COMMANDS: usize = 10;
const LONGEST_ENTRY: usize = 200;
/// What follows these is not a command's arguments, or is a whole command line again.
const KEYWORDS: [&str; 9] = ["if", "for", "foreach", "while", "until", "case", "eval", "{", "!"];
const SHELLS: &str = "sh bash zsh dash ksh fish cmd powershell pwsh";
/// Launchers and interpreters run whatever their arguments say.
const LAUNCHERS: &str = "env sudo doas su xargs nohup nice time timeout command exec setsid stdbuf \
    watch ssh wsl npx bunx uvx";
const INTERPRETERS: &str = "python py pypy node nodejs deno bun ruby perl php lua awk osascript";

/// The commands of a chain, and whether that is all that the line runs: it has no substitution,
/// group, here-document or open quote.
pub fn split(line: &str) -> (Vec<&str>, bool) {
    split_on(line, env::consts::FAMILY == "windows")
}

fn split_on(line: &str, windows: bool) -> (Vec<&str>, bool) {
    let (mut commands, mut is_plain) = (Vec::new(), true);
    let (mut start, mut quote, mut escaped, mut last) = (0, None, false, ' ');
    for (at, c) in line.char_indices() {
        match (quote, c) {
            _ if std::mem::take(&mut escaped) => {}
            (Some(open), _) if c == open => quote = None,
            (Some('\''), _) => {}
            (_, '\\') => escaped = !windows,
            (_, '`') | (None, '(') => is_plain = false,
            (Some(_), '(') => is_plain &= last != '$',
            (None, '<') => is_plain &= last != '<',
            (None, '"' | '\'') => quote = Some(c),
            // As in `2>&1` and `&>log`.
            (None, '&') if last == '>' || last == '<' || line[at..].starts_with("&>") => {}
            (None, ';' | '&' | '|' | '\n') => {
                commands.push(line[start..at].trim());
                start = at + 1;
            }
            _ => {}
        }
        last = c;
    }
    commands.push(line[start..].trim());
    commands.retain(|command| !command.is_empty());
    (commands, is_plain && quote.is_none())
}

/// The entries for `allow_commands` that match every command of a line. None if no entries can.
pub fn entries(line: &str) -> Option<Vec<&str>> {
    entries_on(line, env::consts::FAMILY == "windows")
}

fn entries_on(line: &str, windows: bool) -> Option<Vec<&str>> {
    let (commands, is_plain) = split_on(line, windows);
    let mut entries = Vec::new();
    for command in commands {
        // There an entry becomes a pattern that matches no shell syntax, not even inside quotes.
        if windows && check_command(&command.replace(['*', '\t'], " ")).is_err() {
            return None;
        }
        let entry = plain_start(command, windows)?;
        if !entries.contains(&entry) {
            entries.push(entry);
        }
        if entries.len() > MOST_COMMANDS {
            return None;
        }
    }
    // A line that we had to cut may go on to other commands.
    (is_plain && !entries.is_empty() && !line.ends_with('…')).then_some(entries)
}

/// A command's first words, up to one that is quoted or that an entry may not hold.
fn plain_start(command: &str, windows: bool) -> Option<&str> {
    let is_plain = |word: &&str| {
        let is_quoted = word.contains(['"', '\'', '#']) || (!windows && word.contains('\\'));
        word.is_empty() || (!is_quoted && check_command(word).is_ok())
    };
    let room = text::head(command, LONGEST_ENTRY).len();
    let ends = command.split(' ').take_while(is_plain).scan(0, |next, word| {
        *next += word.len() + 1;
        Some(*next - 1)
    });
    let start = command[..ends.take_while(|&end| end <= room).last()?].trim_end();
    let program = program(start.split(' ').next()?);
    let hides_rest = command[start.len()..].contains(['"', '\'']);
    // `bash -c` would look narrow, and allow everything.
    let is_wide = (hides_rest && is_among(&program, SHELLS)) || names_no_task(start, hides_rest);
    (!KEYWORDS.contains(&&*program) && !is_wide).then_some(start)
}

/// Whether these words leave open what is run: they are only launchers and their options, or end
/// with one whose script is hidden.
fn names_no_task(words: &str, hides_rest: bool) -> bool {
    let (mut has_task, mut is_open, mut interprets, mut last) = (false, true, false, "");
    for word in words.split_whitespace() {
        let name = program(word);
        // A long option at the end is a task of its own, as in `node --version`.
        let is_task = word.starts_with("--") || word.eq_ignore_ascii_case("-v");
        let is_option = word.starts_with('-') && (hides_rest || !is_task);
        let is_number =
            word.trim_end_matches(['s', 'm', 'h']).bytes().all(|it| it.is_ascii_digit());
        let is_value = is_number || word.contains('=');
        let is_user = last == "-u" && !word.contains('.');
        let may_be_program = !has_task || matches!(last, "run" | "exec");
        if may_be_program && (is_among(&name, SHELLS) || is_among(&name, INTERPRETERS)) {
            (is_open, interprets) = (true, true);
        } else if !has_task && is_among(&name, LAUNCHERS) {
            is_open = true;
        } else if !(is_option || is_value || is_user) {
            (has_task, is_open) = (true, false);
        }
        last = word;
    }
    let takes_code = interprets && hides_rest && matches!(last, "-c" | "-e");
    takes_code || (is_open && (hides_rest || !has_task))
}

/// A program's name without its folder, its `.exe` and its version.
fn program(word: &str) -> String {
    let name = word.rsplit(['/', '\\']).next().unwrap_or(word).to_lowercase();
    name.trim_end_matches(".exe").trim_end_matches(|c: char| c.is_ascii_digit() || c == '.').into()
}

fn is_among(program: &str, names: &str) -> bool {
    names.split(' ').any(|name| name == program)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_match_the_whole_line_or_there_are_none() {
        let none: &[&str] = &[];
        // The line, its entries on Unix, and whether Windows has the same.
        let cases = [
            ("cd web && npm  ci; cd web", &["cd web", "npm  ci"][..], true),
            (r#"git commit -m "one two" | tee log"#, &["git commit -m", "tee log"], true),
            (r#"find . -name "*.go""#, &["find . -name"], true),
            ("bash build.sh", &["bash build.sh"], true),
            (r#"git commit -m "fix(a): b; rm c""#, &["git commit -m"], false),
            ("grep 'a|$(b)' c", &["grep"], false),
            (r#"echo "a \" ; b""#, &["echo"], false),
            ("make 2>&1 &>log", &["make"], false),
            (r#"cmd /c "echo hello > b.txt""#, none, true),
            ("/bin/sh -c 'make'", none, true),
            (r#"echo "$(date)""#, none, true),
            ("python3.12 -c 'import os'", none, true),
            ("uv run python -c 'import os'", none, true),
            ("A=b timeout 5s node --eval 'a'", none, true),
            ("sudo -u root 'a b'", none, true),
            ("env 'A=b' make", none, true),
            ("cat a | xargs -0", none, true),
            ("sudo apt install python3", &["sudo apt install python3"], true),
            ("python -u run.py 'a b'", &["python -u run.py"], true),
            ("node --version", &["node --version"], true),
            ("node -v", &["node -v"], true),
            ("grep -r node 'src'", &["grep -r node"], true),
            ("npm run watch -- 'x'", &["npm run watch --"], true),
            ("python3 -W ignore -c 'import os'", none, true),
            ("echo `date`", none, true),
            ("(cd a; make)", none, true),
            ("cat <<END\nwords\nEND", none, true),
            ("for a in b; do make; done", none, true),
            (r#""my tool" run"#, none, true),
            ("echo 'open", none, true),
            ("", none, true),
        ];
        for (line, expected, same) in cases {
            assert_eq!(entries_on(line, false).unwrap_or_default(), expected, "{line}");
            let on_windows = if same { expected } else { none };
            assert_eq!(entries_on(line, true).unwrap_or_default(), on_windows, "{line}");
        }
    }
}
