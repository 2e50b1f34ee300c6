//! One line of agy's `stream-json` output. Unknown events and values are skipped.

use crate::util::fields::Fields;
use crate::util::json::json_struct;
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
    fn read(parent: &Fields) -> Option<Usage> {
        let usage = parent.raw("usage").map(|_| parent.object("usage"))?;
        let count = |name| usage.number(name).unwrap_or(0);
        Some(Usage {
            input_tokens: count("input_tokens"),
            output_tokens: count("output_tokens"),
            thinking_tokens: count("thinking_tokens"),
            cache_read_tokens: count("cache_read_tokens"),
            total_tokens: count("total_tokens"),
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
}

impl Tool {
    #[allow(dead_code)]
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
    let event = Fields::parse(&line)?;
    match event.word("event") {
        "init" => Some(Event::Init {
            conversation: short(&event, "conversation_id"),
            model: short(&event.object("init"), "model"),
        }),
        "step_update" => {
            event.raw("step_update").map(|_| Event::Step(step(&event.object("step_update"))))
        }
        "result" => ending(&event.object("result")),
        // The `json` format prints the result bare.
        "" if event.raw("response").is_some() => ending(&event),
        _ => None,
    }
}

fn short(fields: &Fields, name: &str) -> Option<String> {
    fields.text(name).map(|value| text::clipped(value, 120))
}

fn step(step: &Fields) -> Step {
    let state = match step.word("state") {
        "DONE" => State::Done,
        "ERROR" => State::Error,
        _ => State::Active,
    };
    let kind = match step.word("step_type") {
        "agent_response" => StepKind::Response { text: step.text("text_delta") },
        "tool" => StepKind::Tool(tool(step)),
        "subagent" => StepKind::Subagent,
        "error_message" => StepKind::ErrorMessage,
        "checkpoint" | "finish" => StepKind::Bookkeeping,
        _ => StepKind::Other,
    };
    Step { index: step.number("step_index"), state, kind, usage: Usage::read(step) }
}

fn tool(step: &Fields) -> Tool {
    let info = step.object("tool_info");
    let parameters = info.object("parameters");
    let targets = [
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
    ];
    Tool {
        name: short(step, "tool_name")
            .or_else(|| short(&info, "name"))
            .unwrap_or_else(|| "tool".into()),
        target: targets
            .iter()
            .find_map(|name| parameters.text(name))
            .map_or_else(String::new, |target| text::clipped(target, 8192)),
        error: info.object("error").text("message"),
    }
}

fn ending(result: &Fields) -> Option<Event> {
    Some(Event::Result(Ending {
        status: short(result, "status")?,
        conversation: short(result, "conversation_id"),
        response: result.text("response"),
        error: result.text("error").map(|error| text::clip(&error, 4000)),
        finished_reason: short(result, "finished_reason").unwrap_or_default(),
        denied_actions: result
            .objects("denied_actions")
            .take(20)
            .map(|denied| short(&denied, "action").unwrap_or_default())
            .collect(),
        structured_output: result.valid_json("structured_output").map(String::from),
        num_turns: result.number("num_turns"),
        usage: Usage::read(result),
    }))
}
