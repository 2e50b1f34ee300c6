//! One line of agy's `stream-json` output. Unknown events and values are skipped.

use crate::util::json::json_struct;
use crate::util::raw_json::{self, Raw};
use crate::util::text;

/// A longer line is skipped.
pub const MAX_LINE: usize = 16 << 20;

json_struct! {
    #[derive(Copy, Default)]
    pub struct Usage {
        pub input_tokens: u64,
        pub output_tokens: u64,
        pub thinking_tokens: u64,
        pub cache_read_tokens: u64,
        pub total_tokens: u64,
    }
}

impl Usage {
    fn read(usage: Raw) -> Option<Usage> {
        let names = [
            "input_tokens",
            "output_tokens",
            "thinking_tokens",
            "cache_read_tokens",
            "total_tokens",
        ];
        let [input_tokens, output_tokens, thinking_tokens, cache_read_tokens, total_tokens] =
            usage.json().map(|_| usage.fields(names))?.map(|count| count.number().unwrap_or(0));
        Some(Usage {
            input_tokens,
            output_tokens,
            thinking_tokens,
            cache_read_tokens,
            total_tokens,
        })
    }

    pub fn sum(first: Option<Usage>, second: Option<Usage>) -> Option<Usage> {
        let (Some(a), Some(b)) = (first, second) else { return first.or(second) };
        Some(Usage {
            input_tokens: a.input_tokens.saturating_add(b.input_tokens),
            output_tokens: a.output_tokens.saturating_add(b.output_tokens),
            thinking_tokens: a.thinking_tokens.saturating_add(b.thinking_tokens),
            cache_read_tokens: a.cache_read_tokens.saturating_add(b.cache_read_tokens),
            total_tokens: a.total_tokens.saturating_add(b.total_tokens),
        })
    }
}

pub enum Event {
    Init { conversation: Option<String>, model: Option<String> },
    Step(Step),
    Result(Ending),
}

impl Event {
    /// The path that a finished write step named.
    pub fn written_path(self) -> Option<String> {
        let Event::Step(Step { state: State::Done, kind: StepKind::Tool(tool), .. }) = self else {
            return None;
        };
        tool.writes().then_some(tool.target)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum State {
    Active,
    Done,
    Error,
}

pub struct Step {
    pub index: Option<u64>,
    pub state: State,
    pub kind: StepKind,
    pub usage: Option<Usage>,
}

pub enum StepKind {
    Response {
        text: Option<String>,
    },
    Tool(Tool),
    Subagent,
    ErrorMessage,
    /// Written by agy after an answer; it does not make that answer unfinished.
    Bookkeeping,
    Other,
}

#[derive(Clone)]
pub struct Tool {
    pub name: String,
    /// The command, path or pattern.
    pub target: String,
    pub error: Option<String>,
    pub has_output: bool,
}

impl Tool {
    pub fn reads(&self) -> bool {
        ["read_file", "view_file"].contains(&&*self.name)
    }

    pub fn writes(&self) -> bool {
        [
            "write_file",
            "edit_file",
            "write_to_file",
            "replace_file_content",
            "multi_replace_file_content",
            "sed_file",
            "notebook_edit",
        ]
        .contains(&&*self.name)
    }

    pub fn is_command(&self) -> bool {
        self.name == "run_command"
    }

    pub fn describe(&self) -> String {
        text::excerpt(&format!("{} {}", self.name, text::head(&self.target, 400)), 300)
    }
}

/// agy's `result`. Its `usage` and `num_turns` count the whole conversation.
#[derive(Default)]
pub struct Ending {
    pub conversation: Option<String>,
    pub status: String,
    pub response: Option<String>,
    pub error: Option<String>,
    pub finished_reason: String,
    pub denied_actions: Vec<String>,
    /// As JSON text.
    pub structured_output: Option<String>,
    pub num_turns: Option<u64>,
    pub usage: Option<Usage>,
}

pub fn parse(line: &[u8]) -> Option<Event> {
    let line = text::lossy(line);
    let names = ["event", "conversation_id", "init", "step_update", "result", "response"];
    let [event, conversation, init, update, result, response] = raw_json::parse(&line, names)?;
    match event.word() {
        "init" => Some(Event::Init {
            conversation: short(conversation),
            model: short(init.field("model")),
        }),
        "step_update" => update.json().map(|_| Event::Step(step(update))),
        "result" => ending(result.json()?),
        // The `json` format prints the result bare.
        "" if response.json().is_some() => ending(&line),
        _ => None,
    }
}

fn short(value: Raw) -> Option<String> {
    value.text().map(|value| text::clipped(value, 120))
}

fn step(step: Raw) -> Step {
    let [index, state, kind, delta, tool_name, tool_info, usage] = step.fields([
        "step_index",
        "state",
        "step_type",
        "text_delta",
        "tool_name",
        "tool_info",
        "usage",
    ]);
    let state = match state.word() {
        "DONE" => State::Done,
        "ERROR" => State::Error,
        _ => State::Active,
    };
    let kind = match kind.word() {
        "agent_response" => StepKind::Response { text: delta.text() },
        "tool" => StepKind::Tool(tool(tool_name, tool_info)),
        "subagent" => StepKind::Subagent,
        "error_message" => StepKind::ErrorMessage,
        "checkpoint" | "finish" => StepKind::Bookkeeping,
        _ => StepKind::Other,
    };
    Step { index: index.number(), state, kind, usage: Usage::read(usage) }
}

fn tool(name: Raw, info: Raw) -> Tool {
    let [inner_name, parameters, error, output] =
        info.fields(["name", "parameters", "error", "output"]);
    let targets = parameters.fields([
        "CommandLine",
        "Path",
        "TargetFile",
        "AbsolutePath",
        "NotebookPath",
        "DirectoryPath",
        "Pattern",
        "Query",
        "Url",
        "ToolName",
    ]);
    let target = targets.into_iter().find_map(Raw::text).unwrap_or_default();
    Tool {
        name: short(name).or_else(|| short(inner_name)).unwrap_or_else(|| "tool".into()),
        target: text::clipped(target, 8192),
        error: error.field("message").text(),
        has_output: output.json().is_some(),
    }
}

fn ending(result: &str) -> Option<Event> {
    let names = [
        "status",
        "conversation_id",
        "response",
        "error",
        "finished_reason",
        "denied_actions",
        "structured_output",
        "num_turns",
        "usage",
    ];
    let [status, conversation, response, error, reason, denied, structured, turns, usage] =
        raw_json::parse(result, names)?;
    let action = |denied: Raw| short(denied.field("action")).unwrap_or_default();
    Some(Event::Result(Ending {
        status: short(status)?,
        conversation: short(conversation),
        response: response.text(),
        error: error.text().map(|error| text::clip(&error, 4000)),
        finished_reason: short(reason).unwrap_or_default(),
        denied_actions: denied.objects().take(20).map(action).collect(),
        structured_output: structured.json().map(String::from),
        num_turns: turns.number(),
        usage: Usage::read(usage),
    }))
}
