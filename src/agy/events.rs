//! One line of agy's `stream-json` output. Unknown events and values are skipped.

use super::phrases;
use super::redact::quote;
use crate::util::json::json_struct;
use crate::util::raw_json::{self, Raw};
use crate::util::text;

/// A longer line is skipped.
pub const MAX_LINE: usize = 16 << 20;
/// How much of an error is kept. The wait that it asks for can come at its end.
pub const MAX_ERROR: usize = 4000;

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
    Init {
        conversation: Option<String>,
        model: Option<String>,
        /// Whether agy approves every request by itself.
        approves_all: bool,
    },
    Step(Step),
    Result(Ending),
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
    /// It opens as a tool step. Its own steps are not streamed.
    Subagent {
        launched: bool,
    },
    /// A subagent's report, or a notice from a hook or a resume.
    SystemMessage,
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
    /// What agy said, if this is a command that its sandbox could not start.
    pub sandbox_error: Option<String>,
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

    /// Whether it only hands in the value for a schema.
    pub fn finishes(&self) -> bool {
        self.name == "finish"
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
    /// Whether it answers one of agy's slash commands, for which no model is called.
    pub is_listing: bool,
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
            approves_all: init.field("permission_mode").word() == phrases::APPROVES_ALL,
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
    let [index, state, kind, delta, tool_name, tool_info, subagents, usage] = step.fields([
        "step_index",
        "state",
        "step_type",
        "text_delta",
        "tool_name",
        "tool_info",
        "subagent_info",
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
        "subagent" => StepKind::Subagent {
            launched: state == State::Done
                && subagents.field("subagents").objects().next().is_some(),
        },
        "system_message" => StepKind::SystemMessage,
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
    let mut tool = Tool {
        name: short(name).or_else(|| short(inner_name)).unwrap_or_else(|| "tool".into()),
        target: text::clipped(target, 8192),
        error: error.field("message").text(),
        has_output: output.json().is_some(),
        sandbox_error: None,
    };
    if tool.is_command() && !tool.target.contains(phrases::SANDBOX_BROKEN) {
        tool.sandbox_error = match &tool.error {
            Some(error) => sandbox_error(error),
            // An output can be huge, so it is decoded only when its start calls for that.
            None => sandbox_error(output.word()).and_then(|_| sandbox_error(&output.text()?)),
        };
    }
    tool
}

fn sandbox_error(said: &str) -> Option<String> {
    let said = said.strip_prefix(phrases::NOT_RUN).unwrap_or(said);
    let said = Some(said).filter(|said| said.starts_with(phrases::SANDBOX_BROKEN))?;
    Some(quote(said.lines().next()?, 400))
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
        "command",
        "num_turns",
        "usage",
    ];
    let [status, conversation, response, error, reason, denied, structured, command, turns, usage] =
        raw_json::parse(result, names)?;
    let action = |denied: Raw| short(denied.field("action")).unwrap_or_default();
    Some(Event::Result(Ending {
        status: short(status)?,
        conversation: short(conversation),
        response: response.text(),
        error: error.text().map(|error| text::clip(&error, MAX_ERROR)),
        finished_reason: short(reason).unwrap_or_default(),
        denied_actions: denied.objects().take(20).map(action).collect(),
        structured_output: structured.json().map(String::from),
        is_listing: command.json().is_some(),
        num_turns: turns.number(),
        usage: Usage::read(usage),
    }))
}
