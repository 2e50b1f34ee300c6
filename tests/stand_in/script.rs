//! Finds a turn's script and plays its steps.

use std::io::{self, Read};
use std::path::{self, Path};
use std::process::{self, Command, Stdio};
use std::time::Duration;
use std::{env, fs, thread};

use serde_json::{Value, json};

use crate::disk::{self, bytes};
use crate::record::Record;
use crate::session::{Session, TICK};
use crate::{die, live, now, os, outcomes, rules};

pub const GRANDCHILD: &str = "--be-a-grandchild";
pub const SPAWNED: &str = "--be-spawned";

pub fn play_turn(session: &mut Session, prompt: &str) {
    session.begin_turn(prompt);
    if live::play(session, prompt) {
        return session.finish();
    }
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

pub fn play_file(session: &mut Session, file: &Path) {
    play_text(session, &fs::read_to_string(file).expect("a script to play"));
}

pub fn play_text(session: &mut Session, script: &str) {
    play(session, &parse(script));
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
        ("read" | "command" | "run" | "blocked", [_, ..])
        | ("write" | "forge" | "delete" | "rename" | "mkdir" | "chmod" | "symlink", [_, ..]) => {
            let (name, parameters) = tool_call(step);
            session.tool(name, parameters, || work(step));
        }
        ("quietly", [step]) => drop(work(step).unwrap()),
        ("play", [file]) => play_file(session, Path::new(text(file))),
        ("require", [file]) if Path::new(text(file)).exists() => {}
        ("require", [file]) => die(1, &format!("missing: {}", text(file))),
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
        ("spawn", [name, script, ..]) => spawn(text(name), script, &step[3]).unwrap(),
        ("leave_session", []) => os::leave_session(),
        ("turns", scripts @ [.., last]) => play(
            session,
            scripts.get(session.conversation.turns.saturating_sub(1) as usize).unwrap_or(last),
        ),
        _ if outcomes::play(session, step) || rules::play(session, step) => {}
        _ => die(2, &format!("stand-in: unknown step {step}")),
    }
}

fn tool_call(step: &Value) -> (&'static str, Value) {
    let command = |line: String| ("run_command", json!({"CommandLine": line}));
    let shown = |at: usize| disk::name(&step[at]).display().to_string();
    let target = shown(1);
    let name = match text(&step[0]) {
        "command" | "run" => return command(target),
        "delete" => return command(format!("rm -r {target}")),
        "rename" => return command(format!("mv {target} {}", shown(2))),
        program @ ("mkdir" | "chmod" | "symlink") => return command(format!("{program} {target}")),
        "read" => "read_file",
        _ => "write_file",
    };
    (name, json!({"Path": path::absolute(target).unwrap()}))
}

/// What a tool step does to the disk, and its output or error.
fn work(step: &Value) -> Result<String, String> {
    if let Some(done) = disk::change(Path::new(""), step) {
        return done.map(|()| String::new()).map_err(|error| error.to_string());
    }
    match text(&step[0]) {
        "run" => Ok(run(&list(step)[1..])),
        "blocked" => {
            let path = path::absolute(text(&step[1])).unwrap();
            let rule = format!("write_file({})", path.display());
            Err(format!("Permission denied for {rule}. Matches user-configured deny rule."))
        }
        _ => Ok(step[2].as_str().unwrap_or("").into()),
    }
}

fn run(line: &[Value]) -> String {
    match Command::new(text(&line[0])).args(line[1..].iter().map(text)).output() {
        Ok(output) if output.status.success() => String::from_utf8_lossy(&output.stdout).into(),
        failure => die(2, &format!("stand-in: {line:?} failed: {failure:?}")),
    }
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

fn spawn(name: &str, script: &Value, variables: &Value) -> io::Result<()> {
    let mut command = Command::new(env::current_exe()?);
    command.args([SPAWNED, name, &script.to_string()]);
    for (variable, value) in variables.as_object().into_iter().flatten() {
        match value.as_str() {
            Some(value) => command.env(variable, value),
            None => command.env_remove(variable),
        };
    }
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().map(drop)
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
