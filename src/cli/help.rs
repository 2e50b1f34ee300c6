//! `--help`, from the tool table.

use super::commands::{COMMANDS, Command, EITHER_ID, flag};
use super::terminal::Terminal;
use super::wording::in_our_words;
use super::{PROGRAM, registration};
use crate::tools::args::{Arg, Kind};

const CONFIG: &str = "Print what registers this program in a client";

pub fn overview() {
    let out = Terminal::stdout();
    out.paragraph(
        "",
        "Hands coding tasks to Google's Antigravity CLI (agy). With no arguments, it \
         serves MCP on stdin and stdout.",
    );
    out.line(&format!("\nUsage: {PROGRAM} [COMMAND [ARGUMENTS]]\n\nCommands:"));
    for (name, summary) in
        COMMANDS.iter().map(|command| (command.name, command.summary)).chain([("config", CONFIG)])
    {
        out.paragraph(&format!("  {name:<12}"), summary);
    }
    out.line("");
    out.paragraph(
        "",
        "COMMAND --help describes a command; --version prints the version. The exit status \
         is 0 for success, 1 for a failed job or a refused call, and 2 for bad usage.",
    );
}

pub fn config() {
    let out = Terminal::stdout();
    out.line(&format!("Usage: {PROGRAM} config CLIENT\n"));
    out.paragraph(
        "",
        &format!(
            "{CONFIG}. It writes nothing. CLIENT is one of {}.",
            registration::CLIENTS.join(", ")
        ),
    );
}

pub fn command(command: &Command) {
    let out = Terminal::stdout();
    let arg = |name: &str| command.args().find(|arg| arg.name == name);
    let placeholder = |&name: &&str| match arg(name) {
        _ if command.repeats => format!(" {}...", name.to_uppercase()),
        Some(Arg { kind: Kind::Texts, .. }) => format!(" [{}...]", name.to_uppercase()),
        Some(Arg { required: false, .. }) if command.name != "result" => {
            format!(" [{}]", name.to_uppercase())
        }
        _ => format!(" {}", name.to_uppercase()),
    };
    out.line(&format!(
        "Usage: {PROGRAM} {}{} [FLAGS]\n",
        command.name,
        command.positional.iter().map(placeholder).collect::<String>()
    ));
    out.line(&format!("{}.\n", command.summary));
    let entry =
        |name: String, help: &str| out.paragraph(&format!("  {name:<28}"), &in_our_words(help));
    for &name in command.positional {
        let help = match name {
            EITHER_ID => "A job's id or a conversation's, or a unique start of one.".into(),
            _ => arg(name).map(help).unwrap_or_default(),
        };
        entry(name.to_uppercase(), &help);
    }
    for arg in command.args().filter(|arg| !command.positional.contains(&arg.name)) {
        entry(format!("{}{}", flag(arg.name), value_name(arg)), &help(arg));
    }
    entry("--json".into(), "Print the reply as JSON.");
}

fn value_name(arg: &Arg) -> &'static str {
    match arg.kind {
        _ if arg.name == "older_than" => " DAYS",
        Kind::Switch => "",
        Kind::Number(..) => " N",
        Kind::Dir | Kind::Dirs => " DIR",
        Kind::Schema => " JSON|FILE",
        Kind::Choice(_) | Kind::Name => " NAME",
        Kind::Prompt | Kind::Text | Kind::Texts => " TEXT",
    }
}

/// The table's words, less what only holds for an MCP client.
fn help(arg: &Arg) -> String {
    let help = arg
        .help
        .replace("Absolute project", "Project")
        .replace("absolute ", "")
        .replace("what the client allows", "until it ends")
        .replace("the server's", "this one");
    match arg.kind {
        Kind::Prompt => format!("{help} - reads it from stdin."),
        Kind::Dir if arg.required => format!("{help} Default: this one."),
        Kind::Texts | Kind::Dirs => format!("{help} May be repeated."),
        Kind::Choice(words) => format!("{}. {help}", words.join(", ")),
        _ => help,
    }
}
