//! Finds a turn's script and plays its steps.

use std::io::{self, Read};
use std::path::{self, Path};
use std::process::{self, Command, Stdio};
use std::time::Duration;
use std::{env, fs, thread};

use serde_json::{Value, json};

use crate::record::Record;
use crate::session::{Session, TICK};
use crate::{die, now, os, version};

pub const GRANDCHILD: &str = "--be-a-grandchild";

pub fn play_turn(session: &mut Session, prompt: &str) {
    session.begin_turn(prompt);
    let kept = session.conversation.folder().map(|folder| folder.join("stand-in-script.json"));
    let script = (prompt.split_once("<script>").map(|(_, rest)| parse(rest)))
        .or_else(|| Some(parse(&fs::read_to_string(kept.as_ref()?).ok()?)))
        .or_else(|| from_variable("STAND_IN_SCRIPT"))
        .unwrap_or_else(|| json!([["say", "Done."]]));
    if let Some(kept) = kept.filter(|_| list(&script).iter().any(|step| step[0] == "turns")) {
        fs::write(kept, script.to_string()).unwrap();
    }
    play(session, &script);
    session.finish();
}

/// Returns whether the variable was set.
pub fn play_variable(session: &mut Session, name: &str) -> bool {
    from_variable(name).map(|script| play(session, &script)).is_some()
}

fn from_variable(name: &str) -> Option<Value> {
    let value = env::var(name).ok()?;
    Some(parse(&fs::read_to_string(&value).unwrap_or(value)))
}

/// Reads the first JSON value, and ignores what follows.
fn parse(text: &str) -> Value {
    match serde_json::Deserializer::from_str(text).into_iter().next() {
        Some(Ok(script)) => script,
        other => die(2, &format!("stand-in: the script is not JSON: {other:?}")),
    }
}

fn play(session: &mut Session, script: &Value) {
    list(script).iter().for_each(|step| play_step(session, step));
}

fn play_step(session: &mut Session, step: &Value) {
    match (text(&step[0]), &list(step)[1..]) {
        ("say", [words]) => session.say(text(words)),
        ("say", [words, times]) => session.say(&text(words).repeat(number(times))),
        ("partial", [words]) => session.partial(text(words)),
        ("read" | "write" | "delete" | "rename" | "command" | "blocked", [_, ..]) => {
            let (name, parameters) = tool_call(step);
            session.tool(name, parameters, || work(step));
        }
        ("quietly", [step]) => drop(work(step).unwrap()),
        ("denied", [command]) => session.deny(text(command)),
        ("fail", [error]) => session.fail(text(error)),
        ("timeout", []) => session.time_out(),
        ("result", [fields]) => session.set_result(fields),
        ("finish", []) => session.finish(),
        ("exit_code", [code]) => session.exit_code = number(code) as i32,
        ("exit", [code]) => process::exit(number(code) as i32),
        (stream @ ("stdout" | "stderr" | "log"), [data]) => session.raw(stream, &bytes(data)),
        ("replay", [file, stream @ ..]) => session.raw(
            stream.first().map_or("stdout", text),
            &fs::read(text(file)).expect("a file to replay"),
        ),
        ("flood", [bytes, line_bytes]) => session.flood(number(bytes), number(line_bytes)),
        ("wait", [gate]) => session.wait(None, || Path::new(text(gate)).exists()),
        ("sleep", [time]) => {
            session.wait(Some(Duration::from_millis(number(time) as u64)), || false)
        }
        ("hang", []) => session.wait(None, || false),
        ("stamp", [file]) => fs::write(text(file), now().as_nanos().to_string()).unwrap(),
        ("ignore_sigterm", []) => os::ignore_sigterm(),
        ("grandchild", []) => start_grandchild().unwrap(),
        ("turns", scripts @ [.., last]) => play(
            session,
            scripts.get(session.conversation.turns.saturating_sub(1) as usize).unwrap_or(last),
        ),
        _ => die(2, &format!("stand-in: unknown step {step}")),
    }
}

fn tool_call(step: &Value) -> (&'static str, Value) {
    let command = |line: String| ("run_command", json!({"CommandLine": line}));
    let (target, renamed_tools) = (text(&step[1]), version() >= (1, 4, 10));
    let (name, key) = match text(&step[0]) {
        "command" => return command(target.into()),
        "delete" => return command(format!("rm -r {target}")),
        "rename" => return command(format!("mv {target} {}", text(&step[2]))),
        "read" if renamed_tools => ("read_file", "Path"),
        "read" => ("view_file", "AbsolutePath"),
        _ if renamed_tools => ("write_file", "Path"),
        _ => ("write_to_file", "TargetFile"),
    };
    (name, json!({key: path::absolute(target).unwrap()}))
}

/// What a tool step does to the disk, and its output or error.
fn work(step: &Value) -> Result<String, String> {
    let target = Path::new(text(&step[1]));
    let make_room = |path: &Path| fs::create_dir_all(path.parent().unwrap());
    let done = match text(&step[0]) {
        "write" => make_room(target).and_then(|()| fs::write(target, bytes(&step[2]))),
        "delete" => fs::remove_file(target).or_else(|_| fs::remove_dir_all(target)),
        "rename" => {
            make_room(Path::new(text(&step[2]))).and_then(|()| fs::rename(target, text(&step[2])))
        }
        "blocked" => {
            let path = path::absolute(target).unwrap();
            let rule = format!("write_file({})", path.display());
            return Err(format!(
                "Permission denied for {rule}. Matches user-configured deny rule."
            ));
        }
        _ => return Ok(step[2].as_str().unwrap_or("").into()),
    };
    done.map(|()| String::new()).map_err(|error| error.to_string())
}

/// Returns once the grandchild has left the session and written its record.
fn start_grandchild() -> io::Result<()> {
    let child = Command::new(env::current_exe()?)
        .arg(GRANDCHILD)
        .stdin(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()?;
    child.stderr.unwrap().read_exact(&mut [0])
}

pub fn be_grandchild(record: &Record) -> ! {
    os::leave_session();
    eprintln!();
    while !record.test_is_over() {
        thread::sleep(TICK);
    }
    process::exit(0)
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| die(2, &format!("stand-in: {value} is no array")))
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| die(2, &format!("stand-in: {value} is no string")))
}

fn number(value: &Value) -> usize {
    value.as_u64().unwrap_or_else(|| die(2, &format!("stand-in: {value} is no count"))) as usize
}

fn bytes(value: &Value) -> Vec<u8> {
    value
        .as_str()
        .map_or_else(|| list(value).iter().map(|byte| number(byte) as u8).collect(), Vec::from)
}
