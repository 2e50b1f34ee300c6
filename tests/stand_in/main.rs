//! A stand-in for Google's `agy`, for tests, benchmarks and the demo. It calls no model: it plays a script.
//!
//! It is as strict as the real one about flags, settings and input, and keeps conversations under
//! `$HOME/.gemini/antigravity-cli`. Only the `try` step is judged by permission rules; otherwise a
//! script says what is refused.
//!
//! # Scripts
//!
//! A script is a JSON array of steps, and a step is an array that starts with its name:
//!
//! ```text
//! Fix the typo. <script>[["write", "a.txt", "hello\n"], ["say", "Fixed."]]</script>
//! ```
//!
//! A turn plays the first of: the script anywhere in its prompt; an earlier script of the conversation that
//! has a `turns` step; `STAND_IN_SCRIPT`; the answer "Done.". The result follows the last step.
//!
//! | Step | Does |
//! |---|---|
//! | `say TEXT [TIMES]` | A finished answer |
//! | `partial TEXT` | A piece of an answer that is never finished |
//! | `read PATH`, `command LINE [OUTPUT]` | A tool step; nothing is read or run |
//! | `write PATH DATA [TIMES]` | Writes a file with agy's own tool. `PATH` and `DATA` are strings, or arrays of bytes |
//! | `forge PATH DATA` | The same, but the file keeps its modification time |
//! | `delete PATH`, `rename FROM TO`, `mkdir PATH` | Changes files with a command |
//! | `chmod PATH OCTAL` | The same; Windows keeps only whether the owner may write |
//! | `symlink PATH TARGET` | The same, on Unix only |
//! | `hardlink PATH TARGET` | Gives a file a second name; only inside `quietly` |
//! | `run PROGRAM ARGUMENT…` | Really runs a program, which must succeed |
//! | `require PATH` | Exits with 1, naming the path, unless it exists |
//! | `play FILE` | Plays the script in a file, for one too long for a prompt |
//! | `quietly STEP` | Plays `STEP` without its tool step |
//! | `try ACTION TARGET` | Asks to `read` or `write` a path, or to run a `command` in the sandbox or `bypass` it; does nothing, and says how the rules judged it |
//! | `blocked PATH` | A deny rule stops a write, and the turn goes on |
//! | `denied LINE` | A command is auto-denied, which ends the turn |
//! | `fail MESSAGE` | Ends the turn with an error |
//! | `timeout` | Ends the turn as this version does when `--print-timeout` expires |
//! | `result OBJECT` | Sets fields of the result, such as `structured_output` |
//! | `finish` | Prints the result now, and plays on |
//! | `exit_code N`, `exit N` | Sets the exit code; exits at once, printing nothing |
//! | `stdout DATA`, `stderr DATA`, `log DATA` | Raw output: a string, or an array of bytes |
//! | `replay FILE [STREAM]` | Copies a file to `stdout` (default), `stderr` or `log` |
//! | `flood BYTES LINE_BYTES` | About `BYTES` of tool steps, `LINE_BYTES` to a line |
//! | `wait FILE`, `sleep MILLISECONDS`, `hang` | Waits; SIGTERM and `--print-timeout` end the turn |
//! | `stamp FILE` | Writes the time, in nanoseconds since 1970 |
//! | `ignore_sigterm` | From here on, grandchildren included |
//! | `grandchild` | Starts a process in its own session that holds stdout and hangs |
//! | `spawn NAME SCRIPT [VARIABLES]` | Starts a process, with `NAME` among its arguments, that plays the script. A `null` variable is removed |
//! | `leave_session` | Starts a new session, on Unix |
//! | `turns SCRIPT…` | Plays the n-th script in the conversation's n-th turn; the last one repeats |
//!
//! `outcomes.rs` has more steps.
//!
//! `--play NAME` plays a script from the folder `STAND_IN_RECORD` with no conversation: a `verify_command` that
//! works in any shell. With `-I` it stands in for Python, and prints the `.json` file of its own name.
//!
//! A copy with a file `agy.role` beside it plays what that says: `launcher`, `broken` or a version.
//!
//! # Environment
//!
//! | Variable | Meaning |
//! |---|---|
//! | `STAND_IN_SCRIPT` | A script, or a file that holds one |
//! | `STAND_IN_STARTUP` | The same, played before `init` and before the prompt is read; end a replay with `exit` |
//! | `STAND_IN_MODELS`, `STAND_IN_USAGE` | The same, played in place of `models` and of `-p /usage` |
//! | `STAND_IN_VERSION` | The version to play; default 1.5.15 |
//! | `STAND_IN_MODEL_IDS`, `AGY_LLM_GATEWAY_MODELS` | The account's models, with commas between |
//! | `STAND_IN_BUSINESS` | If set, only an `unsandboxed` rule lets a command out; otherwise only a `command` rule |
//! | `STAND_IN_PROJECT` | The project to which a resumed conversation belongs |
//! | `STAND_IN_LIVE` | The part to play in `doctor --live`; see `live.rs` |
//! | `STAND_IN_SIGNED_OUT` | If set, nobody is signed in |
//! | `STAND_IN_RECORD` | A folder in which each process describes itself; see `record.rs` |
//! | `STAND_IN_INSTANT` | If set, no store, log or record is written |

mod account;
mod disk;
mod flags;
mod format;
mod live;
mod os;
mod outcomes;
mod record;
mod rules;
mod script;
mod session;
mod store;

use std::io::BufRead;
use std::path::Path;
use std::sync::OnceLock;
use std::{env, io, process};

use serde_json::{Value, json};

use flags::Flags;
use record::Record;
use session::Session;

/// The real one cuts a longer message without a word.
const LONGEST_MESSAGE: usize = 192_000;

fn main() {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let mut record = Record::begin();
    let given = |flag: &str| arguments.iter().any(|argument| argument == flag);
    if given(script::GRANDCHILD) {
        script::be_grandchild(&record);
    } else if given("--play") {
        let file = Path::new(&env::var_os("STAND_IN_RECORD").unwrap()).join(&arguments[1]);
        return script::play_file(&mut Session::new(Flags::default(), record), &file);
    } else if given(script::SPAWNED) {
        return script::play_text(&mut Session::new(Flags::default(), record), &arguments[2]);
    } else if given("-I") {
        let answer = env::current_exe().unwrap().with_extension("json");
        return println!("{}", std::fs::read_to_string(answer).unwrap());
    } else if role().as_deref() == Some("launcher") {
        return be_launcher(given("--version"));
    } else if role().as_deref() == Some("broken") {
        die(1, "cannot start");
    } else if given("--version") {
        let (major, minor, patch) = version();
        return println!("{major}.{minor}.{patch}");
    } else if given("--help") || given("-h") {
        return eprint!("{}", flags::help());
    }

    let flags = Flags::parse(&arguments)
        .unwrap_or_else(|error| die(2, &format!("{error}\n{}", flags::help())));
    record.set(
        "settings",
        flags.settings().unwrap_or_else(|error| die(1, &format!("error: {error}"))),
    );
    record.set(
        "json_schema",
        flags.schema().unwrap_or_else(|error| die(1, &format!("error: {error}"))),
    );
    let mut session = Session::new(flags, record);
    if session.flags.models {
        account::list_models(&mut session);
    } else if session.flags.prompt() == Some("/usage") && session.flags.expands_slash_commands() {
        account::show_usage(&mut session);
    } else {
        converse(&mut session);
    }
    session.exit(session.exit_code);
}

fn converse(session: &mut Session) {
    script::play_variable(session, "STAND_IN_STARTUP");
    if let Err(error) = account::admit(&session.flags) {
        session.abort(&error, 1);
    }
    session.open();
    if let Some(prompt) = session.flags.prompt().map(str::to_owned) {
        return script::play_turn(session, &prompt);
    }
    for line in io::stdin().lock().lines() {
        match user_message(&line.unwrap_or_default()) {
            Ok(Some(text))
                if text.starts_with("/usage") && session.flags.expands_slash_commands() =>
            {
                session.abort("that command cannot be used in a stream", 2)
            }
            Ok(Some(text)) => {
                let end = (0..=LONGEST_MESSAGE).rfind(|&end| text.is_char_boundary(end)).unwrap();
                script::play_turn(session, &text[..end]);
            }
            Ok(None) => eprintln!("warning: ignoring an unknown input event"),
            Err(error) => session.abort(error, 1),
        }
    }
}

fn user_message(line: &str) -> Result<Option<String>, &'static str> {
    let input: Value = serde_json::from_str(line).map_err(|_| "an input line is not JSON")?;
    if input["event"].as_str().ok_or("an input line has no event")? != "user" {
        return Ok(None);
    }
    let blocks = match &input["message"]["content"] {
        Value::Array(blocks) => blocks.clone(),
        text => vec![json!({"text": text})],
    };
    let text: Option<String> = blocks.iter().map(|block| block["text"].as_str()).collect();
    text.map(Some).ok_or("a message holds something other than text")
}

/// What the file `agy.role` beside a copy of this program says that it is.
fn role() -> Option<String> {
    static ROLE: OnceLock<Option<String>> = OnceLock::new();
    let read = || std::fs::read_to_string(env::current_exe().ok()?.with_extension("role")).ok();
    ROLE.get_or_init(read).clone()
}

/// The editor's own `agy`. Its record shows whether it was given anything that could open a window.
fn be_launcher(asked_for_version: bool) {
    if asked_for_version {
        println!("1.107.0\n{}\nx64", "0123456789".repeat(4));
    }
}

type Version = (u32, u32, u32);

fn version() -> Version {
    let text = role().or(env::var("STAND_IN_VERSION").ok()).unwrap_or("1.5.15".into());
    let parts: Vec<u32> =
        text.split('.').map(|part| part.parse().expect("a version such as 1.5.15")).collect();
    (parts[0], parts[1], parts[2])
}

fn instant() -> bool {
    env::var_os("STAND_IN_INSTANT").is_some()
}

fn now() -> std::time::Duration {
    std::time::UNIX_EPOCH.elapsed().unwrap()
}

fn die(code: i32, message: &str) -> ! {
    eprintln!("{message}");
    process::exit(code)
}
