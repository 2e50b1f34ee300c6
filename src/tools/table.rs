//! Every tool and every argument, each declared once.

use super::args::{Arg, Kind};
use super::{Call, Reply, changes, clean, doctor, history, jobs, models, run};
use crate::util::error::Result;

/// Some clients show only the first 250 characters.
pub const INSTRUCTIONS: &str = "\
    Hands coding tasks and code questions to Google's Antigravity CLI (agy) and reports the true \
    outcome. Call run_antigravity with a prompt and cwd; antigravity_continue follows up. Only \
    status \"succeeded\" means that the work is done. If a reply says \"running\" or \"queued\", \
    call antigravity_job_result. Jobs outlive this server; antigravity_job_status lists them.";

pub struct Tool {
    pub name: &'static str,
    pub description: &'static str,
    pub effect: Effect,
    groups: &'static [&'static [Arg]],
    pub(super) run: fn(&Call) -> Result<Reply>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    Reads,
    /// It changes things on this machine, and repeating it changes nothing more.
    Writes,
    StartsJob,
}

impl Tool {
    pub fn args(&self) -> impl Iterator<Item = &'static Arg> + use<> {
        self.groups.iter().copied().flatten()
    }
}

pub fn find(name: &str) -> Option<&'static Tool> {
    TOOLS.iter().copied().find(|tool| tool.name == name)
}

const FAR: i64 = 1 << 53;
const PROMPT: Arg =
    Arg::new("prompt", Kind::Prompt, "The task or question; at most 120 KiB.").required();
const JOB_ID: Arg = Arg::new("job_id", Kind::Text, "A job's id, or a unique start of it.");
const CONVERSATION_ID: Arg =
    Arg::new("conversation_id", Kind::Text, "A conversation's id, or its first 8+ digits.");
const WAIT: Arg = Arg::new(
    "timeout_seconds",
    Kind::Number(0, 86_400),
    "Seconds to wait, 0-86400; the job goes on. Default: what the client allows.",
);
const OFFSET: Arg = Arg::new("offset", Kind::Number(0, FAR), "A reply's next_offset. Default 0.");
const ALL_TURNS: Arg = Arg::new("all_turns", Kind::Switch, "The whole conversation as one change.");
const LIMIT: Arg = Arg::new("limit", Kind::Number(1, 1000), "1-1000, default 20.");

const RUN_OPTIONS: &[Arg] = &[
    Arg::new(
        "cwd",
        Kind::Dir,
        "Absolute project directory. Default: the conversation's, or the server's.",
    ),
    Arg::new("effort", Kind::Name, "low, medium, high, xhigh or max, if the model has it."),
    Arg::new(
        "read_only",
        Kind::Switch,
        "agy may read and search, but write nothing. Default: it may edit cwd and test in a \
         sandbox.",
    ),
    Arg::new("yolo", Kind::Switch, "No sandbox, no limits. Default false."),
    Arg::new("add_dirs", Kind::Dirs, "More absolute directories that agy may use."),
    Arg::new(
        "print_timeout_seconds",
        Kind::Number(60, 86_400),
        "Job time limit, 60-86400, default 3600.",
    ),
    Arg::new(
        "json_schema",
        Kind::Schema,
        "Object schema for the answer, which comes back as structured_output.",
    ),
];

const WORK_OPTIONS: &[Arg] = &[
    Arg::new("model", Kind::Name, "An id from antigravity_models."),
    Arg::new(
        "allow_commands",
        Kind::Texts,
        "Commands that may leave the sandbox, like \"npm install\".",
    ),
    Arg::new(
        "isolate",
        Kind::Switch,
        "Work in a private copy; antigravity_job_apply brings it in. Default false.",
    ),
    Arg::new(
        "verify_command",
        Kind::Text,
        "Run unsandboxed after agy succeeds, by bash -e -o pipefail (Windows: cmd); any failing \
         step fails the job.",
    ),
    Arg::new(
        "fix_rounds",
        Kind::Number(0, 5),
        "Times a failing verify_command goes back to agy, 0-5, default 0.",
    ),
];

pub static TOOLS: &[&Tool] = &[
    &RUN,
    &CONTINUE,
    &START,
    &EXECUTE,
    &STATUS,
    &RESULT,
    &CANCEL,
    &DIFF,
    &UNDO,
    &APPLY,
    &DISCARD,
    &SESSIONS,
    &TRANSCRIPT,
    &DOCTOR,
    &MODELS,
];

pub static RUN: Tool = Tool {
    name: "run_antigravity",
    description: "Give agy a task or question and wait for the outcome and the changed files. If \
         the wait ends first, the running job is returned.",
    effect: Effect::StartsJob,
    groups: &[&[PROMPT, WAIT], RUN_OPTIONS, WORK_OPTIONS],
    run: run::run,
};

pub static CONTINUE: Tool = Tool {
    name: "antigravity_continue",
    description: "Follow up on a conversation, named by conversation_id or job_id, and wait. It \
         queues behind an unfinished job, and inherits cwd, add_dirs, model, effort, read_only, \
         isolate and verify_command (\"true\" drops it).",
    effect: Effect::StartsJob,
    groups: &[&[CONVERSATION_ID, JOB_ID, PROMPT, WAIT], RUN_OPTIONS, WORK_OPTIONS],
    run: run::follow_up,
};

pub static START: Tool = Tool {
    name: "antigravity_start",
    description: "Start a job and return at once. Collect it with antigravity_job_result.",
    effect: Effect::StartsJob,
    groups: &[&[PROMPT, CONVERSATION_ID], RUN_OPTIONS, WORK_OPTIONS],
    run: run::start,
};

pub static EXECUTE: Tool = Tool {
    name: "antigravity_execute",
    description: "Have agy implement a task under fixed rules: stay in the project, test, never \
         commit. The answer is in stdout. If the wait ends first, the running job is \
         returned.",
    effect: Effect::StartsJob,
    groups: &[
        &[
            Arg::new(
                "task",
                Kind::Prompt,
                "The task, its limits and how to accept it; at most 120 KiB.",
            )
            .required(),
            Arg::new("project_path", Kind::Dir, "Absolute project directory.").required(),
            Arg::new(
                "effort",
                Kind::Choice(&["low", "medium", "high"]),
                "Default high. Without model, picks the newest fast Gemini at this effort.",
            ),
            Arg::new(
                "timeout_seconds",
                Kind::Number(30, 3600),
                "Job time limit, 30-3600, default 1800.",
            ),
            Arg::new(
                "detail_level",
                Kind::Choice(&["detailed", "summary"]),
                "Progress for each step (default) or each phase.",
            ),
        ],
        WORK_OPTIONS,
    ],
    run: run::execute,
};

pub static STATUS: Tool = Tool {
    name: "antigravity_job_status",
    description: "A job's report without its answer; with no job_id, a list of jobs, unfinished \
         first. Never waits.",
    effect: Effect::Reads,
    groups: &[&[
        JOB_ID,
        Arg::new("cwd", Kind::Dir, "List only jobs in this absolute directory."),
        LIMIT,
        OFFSET,
    ]],
    run: jobs::status,
};

pub static RESULT: Tool = Tool {
    name: "antigravity_job_result",
    description: "Wait for a job to end and return its report. With job_ids, return as soon as any \
         has ended.",
    effect: Effect::Reads,
    groups: &[&[
        JOB_ID,
        Arg::new("job_ids", Kind::Texts, "Several jobs, in place of job_id."),
        WAIT,
        Arg::new(
            "part",
            Kind::Choice(&["answer", "changes", "structured_output"]),
            "What offset pages. Default answer.",
        ),
        OFFSET,
    ]],
    run: jobs::result,
};

pub static CANCEL: Tool = Tool {
    name: "antigravity_job_cancel",
    description: "Stop a job and all its processes. Its edits stay. A finished job stays as it \
         ended.",
    effect: Effect::Writes,
    groups: &[&[JOB_ID.required()]],
    run: jobs::cancel,
};

pub static DIFF: Tool = Tool {
    name: "antigravity_job_diff",
    description: "The unified diff of a finished job's changes; if isolated, what apply would write.",
    effect: Effect::Reads,
    groups: &[&[
        JOB_ID.required(),
        Arg::new("path", Kind::Text, "Only this file or folder."),
        ALL_TURNS,
        OFFSET,
    ]],
    run: changes::diff,
};

pub static UNDO: Tool = Tool {
    name: "antigravity_job_undo",
    description: "Take a job's changes out of the project, keeping other edits. All or nothing. \
         Refuses if a file is unattributed, unless paths or all is given.",
    effect: Effect::Writes,
    groups: &[&[
        JOB_ID.required(),
        Arg::new("paths", Kind::Texts, "Undo only these files or folders."),
        Arg::new(
            "all",
            Kind::Switch,
            "Include unattributed files, which may be the user's own edits.",
        ),
        ALL_TURNS,
    ]],
    run: changes::undo,
};

pub static APPLY: Tool = Tool {
    name: "antigravity_job_apply",
    description: "Put an isolated or undone job's changes into the project. All or nothing.",
    effect: Effect::Writes,
    groups: &[&[
        JOB_ID.required(),
        Arg::new("paths", Kind::Texts, "Only these files or folders. Ignored files must be named."),
        Arg::new(
            "conflicts",
            Kind::Choice(&["refuse", "markers"]),
            "Default refuse; markers writes git's conflict markers.",
        ),
    ]],
    run: changes::apply,
};

pub static DISCARD: Tool = Tool {
    name: "antigravity_job_discard",
    description: "Reject all unapplied isolated work of a job's conversation, for good.",
    effect: Effect::Writes,
    groups: &[&[JOB_ID.required()]],
    run: changes::discard,
};

pub static SESSIONS: Tool = Tool {
    name: "antigravity_sessions",
    description: "List agy's conversations that can be continued, newest first.",
    effect: Effect::Reads,
    groups: &[&[
        Arg::new("query", Kind::Text, "Text in the title or first prompt."),
        Arg::new("cwd", Kind::Dir, "Only those in this absolute directory."),
        LIMIT,
        OFFSET,
    ]],
    run: history::sessions,
};

pub static TRANSCRIPT: Tool = Tool {
    name: "antigravity_transcript",
    description: "Read a conversation's steps.",
    effect: Effect::Reads,
    groups: &[&[
        CONVERSATION_ID.required(),
        Arg::new(
            "offset",
            Kind::Number(-FAR, FAR),
            "First step; negative counts from the end. Default 0.",
        ),
        Arg::new("limit", Kind::Number(1, 1000), "1-1000, default 50."),
        Arg::new("full", Kind::Switch, "Add thinking and whole tool output."),
    ]],
    run: history::transcript,
};

pub static DOCTOR: Tool = Tool {
    name: "antigravity_doctor",
    description: "Check agy, sign-in, sandbox and settings, and say how to fix each problem. \
         Spends no quota.",
    effect: Effect::Reads,
    groups: &[],
    run: doctor::run,
};

/// The doctor on the command line, where only a person can ask it to spend quota.
pub static DOCTOR_COMMAND: Tool = Tool {
    groups: &[&[
        Arg::new(
            "live",
            Kind::Switch,
            "Test the access levels with your own agy, in a scratch project. It spends a few short \
             turns.",
        ),
        Arg::new("model", Kind::Name, "The model for those turns. Default: agy's."),
    ]],
    ..DOCTOR
};

pub static MODELS: Tool = Tool {
    name: "antigravity_models",
    description: "List the account's models and the quota left. Spends no quota.",
    effect: Effect::Reads,
    groups: &[],
    run: models::list,
};

/// For the command line only, so it is not among `TOOLS`: what is kept is the user's to decide.
pub static CLEAN: Tool = Tool {
    name: "antigravity_clean",
    description: "Remove idle copies and expired jobs.",
    effect: Effect::Writes,
    groups: &[&[Arg::new(
        "older_than",
        Kind::Number(0, 36_500),
        "Remove all jobs that are this many days old, expired or not; they can then not be undone. \
         Unapplied work stays.",
    )]],
    run: clean::run,
};
