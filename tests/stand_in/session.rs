//! One run of agy as seen from outside: its events, its result and the ways in which a turn ends.

use std::fs::File;
use std::io::{self, Write};
use std::time::{Duration, Instant};
use std::{env, process, thread};

use serde_json::{Value, json};

use crate::flags::Flags;
use crate::format::Entry;
use crate::record::Record;
use crate::store::Conversation;
use crate::{instant, os, version};

pub const TICK: Duration = Duration::from_millis(5);
/// Longer than a step of the clock that stamps files.
const THINKING: Duration = Duration::from_millis(20);

pub struct Session {
    pub flags: Flags,
    pub record: Record,
    pub conversation: Conversation,
    pub exit_code: i32,
    pub approves_all: bool,
    turn: Turn,
}

#[derive(Default)]
struct Turn {
    began: Option<Instant>,
    response: String,
    overrides: serde_json::Map<String, Value>,
    finished: bool,
}

impl Session {
    pub fn new(flags: Flags, record: Record) -> Self {
        Self {
            approves_all: flags.get("dangerously-skip-permissions").is_some(),
            flags,
            record,
            conversation: Conversation::default(),
            exit_code: 0,
            turn: Turn::default(),
        }
    }

    pub fn open(&mut self) {
        let asked = self.flags.get("conversation");
        self.conversation = asked.and_then(Conversation::resume).unwrap_or_else(|| {
            if let Some(id) = asked {
                eprintln!("warning: conversation {id:?} not found");
            }
            Conversation::create()
        });
        let id = &self.conversation.id;
        self.record.set("conversation_id", json!(id));
        self.raw(
            "log",
            format!("I0101 00:00:00.000000 1 stand_in.go:1] Opened conversation {id}\n").as_bytes(),
        );
        let mode = if self.approves_all { "always-proceed" } else { "request-review" };
        let mut init =
            json!({"cwd": env::current_dir().unwrap(), "tools": [], "permission_mode": mode});
        if let Some(model) = self.flags.get("model") {
            init["model"] = model.into();
        }
        self.event(json!({"event": "init", "conversation_id": id, "init": init}));
    }

    pub fn begin_turn(&mut self, prompt: &str) {
        os::catch_sigterm();
        self.record.set("prompt", prompt.into());
        self.turn = Turn { began: Some(Instant::now()), ..Turn::default() };
        self.step("DONE", "user_input", json!({}));
        self.conversation.append(Entry::User(prompt));
    }

    pub fn partial(&mut self, text: &str) {
        self.turn.response += text;
        self.step("ACTIVE", "agent_response", json!({"text_delta": text}));
    }

    pub fn say(&mut self, text: &str) {
        let (head, tail) = text.split_at(text.char_indices().nth(8).map_or(0, |(at, _)| at));
        self.partial(head);
        self.end_answer(tail, text);
    }

    pub fn end_answer(&mut self, tail: &str, whole: &str) {
        self.turn.response += tail;
        self.step("DONE", "agent_response", json!({"text_delta": tail, "usage": usage(1)}));
        self.conversation.append(Entry::Answer(whole));
    }

    /// A model call that asks for a tool, then the tool's step.
    pub fn tool(
        &mut self,
        name: &str,
        parameters: Value,
        work: impl FnOnce() -> Result<String, String>,
    ) {
        self.ask_for(name, &parameters);
        let mut fields = self.open_tool(name, parameters);
        let outcome = work();
        match &outcome {
            Ok(output) if name == "run_command" => {
                fields["tool_info"]["output"] =
                    format!("Command exited with code 0.\n\nCommand output:\n{output}").into()
            }
            Ok(_) if name == "write_file" => {}
            Ok(output) => fields["tool_info"]["output"] = json!(output),
            Err(message) => {
                fields["tool_info"]["error"] = json!({"type": "TOOL_ERROR", "message": message})
            }
        }
        self.step(if outcome.is_ok() { "DONE" } else { "ERROR" }, "tool", fields);
        self.conversation.append(Entry::Output(&outcome.unwrap_or_else(|message| message)));
    }

    /// The model call that begins a batch of tool steps.
    pub fn ask_for(&mut self, name: &str, parameters: &Value) {
        // A read job's writes are known by their times, and no model answers within a tick.
        if self.flags.get("sandbox").is_some() && self.flags.get("mode").is_none() && !instant() {
            thread::sleep(THINKING.saturating_sub(self.elapsed()));
        }
        self.step("DONE", "agent_response", json!({"usage": usage(1)}));
        self.conversation.append(Entry::Call(name, parameters));
    }

    /// Returns the step's fields, for its end.
    pub fn open_tool(&self, name: &str, parameters: Value) -> Value {
        let fields =
            json!({"tool_name": name, "tool_info": {"name": name, "parameters": parameters}});
        self.step("ACTIVE", "tool", fields.clone());
        fields
    }

    pub fn deny(&mut self, command: &str) -> ! {
        let message = format!(
            "permission check failed for command {command:?}: user denied permission to run command"
        );
        self.tool("run_command", json!({"CommandLine": command}), || Err(message));
        self.end_denied("command")
    }

    pub fn end_denied(&mut self, action: &str) -> ! {
        if self.turn.response.is_empty() {
            eprintln!(
                "jetski: no output produced — a tool required the {action:?} permission that headless mode cannot \
                 prompt for, so it was auto-denied."
            );
        }
        self.set_result(&json!({"denied_actions": [{"action": action}]}));
        self.end(0)
    }

    pub fn time_out(&mut self) -> ! {
        eprintln!("[agy] print timeout after 1m0s with turn in progress; returning partial output");
        self.finished_because("print_timeout");
        self.end(if version() >= (1, 5, 0) { 3 } else { 0 })
    }

    pub fn fail(&mut self, error: &str) -> ! {
        self.step("DONE", "error_message", json!({}));
        self.abort(error, 3)
    }

    pub fn abort(&mut self, error: &str, code: i32) -> ! {
        eprintln!("error: {error}");
        self.finished_because(if error == "interrupted" { error } else { "error" });
        self.set_result(&json!({"status": "ERROR", "error": error}));
        self.end(code)
    }

    fn finished_because(&mut self, reason: &str) {
        if version() >= (1, 4, 11) {
            self.set_result(&json!({"finished_reason": reason}));
        }
    }

    fn end(&mut self, code: i32) -> ! {
        self.finish();
        self.exit(code)
    }

    pub fn exit(&mut self, code: i32) -> ! {
        // Closing the database moves its WAL into it.
        self.conversation = Conversation::default();
        process::exit(code)
    }

    pub fn set_result(&mut self, fields: &Value) {
        self.turn.overrides.extend(fields.as_object().expect("an object").clone());
    }

    /// Prints the turn's result, once.
    pub fn finish(&mut self) {
        if std::mem::replace(&mut self.turn.finished, true) {
            return;
        }
        self.conversation.index();
        let Conversation { id, turns, model_calls, .. } = &self.conversation;
        let mut result = json!({
            "conversation_id": id,
            "status": "SUCCESS",
            "response": self.turn.response,
            // Totals of the whole conversation; the duration includes idle time between turns.
            "num_turns": turns,
            "usage": usage(*model_calls),
            "duration_seconds": turns.saturating_sub(1) as f64 * 10_000.0 + self.elapsed().as_secs_f64(),
        });
        result.as_object_mut().unwrap().append(&mut self.turn.overrides);
        match self.flags.format() {
            "text" => println!("{}", result["response"].as_str().unwrap_or("").trim_end()),
            "json" => println!("{result}"),
            _ => self.event(json!({"event": "result", "result": result})),
        }
    }

    pub fn wait(&mut self, longest: Option<Duration>, done: impl Fn() -> bool) {
        let began = Instant::now();
        self.record.set("waiting", true.into());
        while !done() {
            if os::terminated() {
                self.abort("interrupted", 1);
            } else if self.flags.time_limit().is_some_and(|limit| self.elapsed() >= limit) {
                self.time_out();
            } else if self.record.test_is_over() {
                process::exit(1);
            }
            match longest.map(|longest| longest.saturating_sub(began.elapsed())) {
                Some(Duration::ZERO) => break,
                left => thread::sleep(left.map_or(TICK, |left| left.min(TICK))),
            }
        }
        self.record.set("waiting", false.into());
    }

    fn elapsed(&self) -> Duration {
        self.turn.began.map_or(Duration::ZERO, |began| began.elapsed())
    }

    pub fn flood(&self, bytes: usize, line_bytes: usize) {
        const BLOCK: usize = 1 << 20;
        let info =
            json!({"name": "run_command", "parameters": {"CommandLine": "yes"}, "output": "@"});
        let line = self.step_event(
            "ACTIVE",
            "tool",
            json!({"tool_name": "run_command", "tool_info": info}),
        );
        let line = format!("{line}\n");
        let (head, tail) = line.split_once('@').unwrap();
        let filler = line_bytes.saturating_sub(head.len() + tail.len());
        let block = "y".repeat(filler.min(BLOCK));
        if filler <= BLOCK {
            let lines =
                [head, &block, tail].concat().repeat((BLOCK.min(bytes) / line_bytes).max(1));
            return (0..bytes.div_ceil(lines.len()))
                .for_each(|_| self.raw("stdout", lines.as_bytes()));
        }
        for _ in 0..bytes.div_ceil(line_bytes) {
            let pieces = (0..filler).step_by(BLOCK).map(|at| &block[..BLOCK.min(filler - at)]);
            [head]
                .into_iter()
                .chain(pieces)
                .chain([tail])
                .for_each(|piece| self.raw("stdout", piece.as_bytes()));
        }
    }

    /// A reader that has gone is no reason to stop: agy finishes its turn.
    pub fn raw(&self, stream: &str, bytes: &[u8]) {
        let _ = match (stream, self.flags.get("log-file")) {
            ("stdout", _) => io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()),
            ("stderr", _) => io::stderr().write_all(bytes),
            ("log", Some(path)) if !instant() => File::options()
                .create(true)
                .append(true)
                .open(path)
                .and_then(|mut log| log.write_all(bytes)),
            _ => Ok(()),
        };
    }

    pub fn step(&self, state: &str, kind: &str, fields: Value) {
        self.event(self.step_event(state, kind, fields));
    }

    fn step_event(&self, state: &str, kind: &str, mut fields: Value) -> Value {
        fields["conversation_id"] = json!(self.conversation.id);
        fields["step_index"] = self.conversation.steps.into();
        fields["state"] = state.into();
        fields["step_type"] = kind.into();
        json!({"event": "step_update", "step_update": fields})
    }

    fn event(&self, mut event: Value) {
        if self.flags.format() == "stream-json" {
            // agy puts the event's name first.
            let name = event.as_object_mut().unwrap().remove("event").unwrap();
            self.raw(
                "stdout",
                format!("{{\"event\":{name},{}\n", &event.to_string()[1..]).as_bytes(),
            );
        }
    }
}

/// Every model call costs the same.
fn usage(calls: u32) -> Value {
    json!({
        "input_tokens": 100 * calls,
        "output_tokens": 20 * calls,
        "thinking_tokens": 5 * calls,
        "cache_read_tokens": 10 * calls,
        "total_tokens": 120 * calls,
    })
}
