//! What one turn of agy did, gathered from its events in bounded memory.

use super::batch::{Batch, Doubt, Refusal};
use super::events::{Ending, Event, State, Step, StepKind, Tool, Usage};
use super::phrases;
use crate::util::text;
use std::collections::{BTreeMap, VecDeque};

const MOST_REMEMBERED: usize = 20;
const OPENING_ROOM: usize = 400;
const RECENT_STEPS: usize = 5;
/// Files named beyond this many bytes of paths are reported as unattributed.
const WRITTEN_PATHS_ROOM: usize = 1 << 20;

#[derive(Default)]
pub struct Turn {
    pub conversation: Option<String>,
    pub model: Option<String>,
    pub ending: Option<Ending>,
    /// Whether agy said that it approves every request by itself.
    pub approves_all: bool,
    /// Steps that a rule, a hook or an auto-denial stopped.
    pub denied: Vec<String>,
    pub(super) batch: Batch,
    pub(super) subagents: Subagents,
    /// What agy said of a command that its sandbox could not start.
    pub sandbox_error: Option<String>,
    /// The commands of which it said that, and that did not run later either.
    pub unstarted: Vec<String>,
    /// Whether the last step is a finished answer with text.
    pub answered: bool,
    /// The paths that write steps named, and whether the write is known to be done.
    pub written: BTreeMap<String, bool>,
    pub recent: VecDeque<String>,
    /// Whether it printed a line that is no event.
    pub garbled: bool,
    /// How many tool steps began and did not end.
    pub open_tools: u64,
    /// How many command steps began and were not refused.
    commands: u64,
    was_refused_a_command: bool,
    /// The start of the last answer step that has text, unless a tool step followed it.
    opening: String,
    step_usage: Option<Usage>,
    current: Option<Current>,
    written_bytes: usize,
}

/// Reports cannot be counted, since other messages look the same. So only the last launch is known
/// to have had none.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Subagents {
    #[default]
    None,
    /// Neither a report nor a tool step has followed.
    Awaited,
    /// agy went on working without a report.
    Unheard,
    Reported,
}

struct Current {
    index: Option<u64>,
    announced: bool,
    has_text: bool,
    finished: bool,
}

/// What an event adds that cannot wait for the end of the turn.
#[derive(Default)]
pub struct News {
    pub conversation: Option<String>,
    pub progress: Option<String>,
    pub approves_all: bool,
    /// The path of a write step that shows as done, as a refused or cancelled one does too.
    pub wrote: Option<String>,
    /// Whether the model was called again, which a refusal would have prevented.
    pub goes_on: bool,
    /// Whether a tool step began, which shows that the model had answered.
    pub began_tool: bool,
    /// A step that reads or writes a file, and the path that it names.
    pub touched: Option<(Touch, String)>,
    pub ended: bool,
}

#[derive(Clone, Copy)]
pub enum Touch {
    Read,
    WriteBegins,
    WriteEnds { succeeded: bool },
}

impl Turn {
    pub fn absorb(&mut self, event: Event) -> News {
        // Once stopped, agy may add a second result that says only that.
        if self.ending.is_some() {
            return News::default();
        }
        match event {
            Event::Init { conversation, model, approves_all } => {
                self.model = model;
                self.approves_all |= approves_all;
                News { approves_all, ..self.named(conversation) }
            }
            Event::Step(step) => self.step(step),
            Event::Result(ending) => {
                let news = self.named(ending.conversation.clone());
                self.ending = Some(ending);
                News { ended: true, ..news }
            }
        }
    }

    /// The usage of this turn alone. agy's total is that only for a conversation's first turn.
    pub fn usage(&self, resumed: bool) -> Option<Usage> {
        let total = self.ending.as_ref().and_then(|ending| ending.usage);
        total.filter(|total| !resumed && total.total_tokens > 0).or(self.step_usage)
    }

    /// The safety filter's notice, if the turn ended with one.
    pub fn filter_notice(&self) -> Option<&str> {
        Some(self.opening.trim_end()).filter(|text| text.starts_with(phrases::FILTERED))
    }

    /// Whether something ran whose writes no step names.
    pub fn ran_programs(&self) -> bool {
        self.commands > 0 || self.subagents != Subagents::None
    }

    /// Whether it tried commands, and rules or hooks refused every one.
    pub fn was_refused_all_commands(&self) -> bool {
        self.was_refused_a_command && !self.ran_programs()
    }

    /// Why a write of this path that shows as done may not have happened.
    pub fn doubt_of(&self, path: &str) -> Option<Doubt> {
        self.batch.doubt_of(path, self.ending.as_ref().map(|it| &it.denied_actions[..]))
    }

    pub fn sure_writes(&self) -> impl Iterator<Item = &String> {
        self.written
            .iter()
            .filter(|(path, done)| **done && self.doubt_of(path).is_none())
            .map(|(path, _)| path)
    }

    fn named(&mut self, conversation: Option<String>) -> News {
        let conversation = conversation.filter(|named| self.conversation.as_ref() != Some(named));
        self.conversation = conversation.clone().or(self.conversation.take());
        News { conversation, ..News::default() }
    }

    fn step(&mut self, step: Step) -> News {
        let fresh =
            Current { index: step.index, announced: false, has_text: false, finished: false };
        let same = |current: &Current| {
            current.index == step.index && (step.index.is_some() || !current.finished)
        };
        let mut current = self.current.take().filter(same).unwrap_or(fresh);
        let ends = step.state != State::Active && !std::mem::replace(&mut current.finished, true);
        if ends {
            self.step_usage = Usage::sum(self.step_usage, step.usage);
        }
        let (mut news, seen) = (News::default(), current.announced);
        let mut announce = |what: &dyn Fn() -> String| {
            (!std::mem::replace(&mut current.announced, true)).then(what)
        };
        self.answered &= matches!(step.kind, StepKind::Bookkeeping);
        // A subagent's launch and `finish` open as tool steps, and end as steps of their own type.
        if seen && matches!(step.kind, StepKind::Subagent { .. } | StepKind::Bookkeeping) {
            self.open_tools = self.open_tools.saturating_sub(u64::from(ends));
        }
        match step.kind {
            StepKind::Response { text } => {
                self.add_text(&text.unwrap_or_default(), &mut current.has_text);
                self.batch.end();
                news.goes_on = true;
                self.answered = current.has_text && step.state == State::Done;
                news.progress =
                    announce(&|| if current.has_text { "answering" } else { "thinking" }.into());
            }
            StepKind::Tool(tool) => {
                match step.state {
                    State::Active => self.open_tools += u64::from(!seen),
                    _ => self.open_tools = self.open_tools.saturating_sub(1),
                }
                news.progress = match step.state {
                    State::Error => Some(format!("{} (failed)", tool.describe())),
                    _ => announce(&|| tool.describe()),
                };
                let succeeded = step.state == State::Done && tool.error.is_none();
                news.wrote = (tool.writes() && succeeded).then(|| tool.target.clone());
                let touch = match step.state {
                    _ if !tool.writes() => tool.reads().then_some(Touch::Read),
                    State::Active => Some(Touch::WriteBegins),
                    _ => Some(Touch::WriteEnds { succeeded }),
                };
                news.touched = touch.map(|touch| (touch, tool.target.clone()));
                news.began_tool = !seen;
                self.commands += u64::from(tool.is_command() && !seen);
                self.tool(step.index, tool, step.state);
            }
            StepKind::Subagent { launched } => {
                if launched {
                    self.subagents = Subagents::Awaited;
                } else if step.state == State::Error {
                    // This step has no message, even when a hook refused it.
                    remember(&mut self.denied, "invoke_subagent".into());
                }
                news.progress = announce(&|| "starting subagents".into());
            }
            StepKind::SystemMessage if self.subagents != Subagents::None => {
                self.subagents = Subagents::Reported;
            }
            StepKind::ErrorMessage => news.progress = announce(&|| "agy met an error".into()),
            StepKind::SystemMessage | StepKind::Bookkeeping | StepKind::Other => {}
        }
        self.current = Some(current);
        if let Some(progress) = &news.progress {
            if self.recent.len() == RECENT_STEPS {
                self.recent.pop_front();
            }
            self.recent.push_back(progress.clone());
        }
        news
    }

    /// `has_text` says whether this answer step has had any so far.
    fn add_text(&mut self, piece: &str, has_text: &mut bool) {
        let piece = if *has_text { piece } else { piece.trim_start() };
        if !piece.is_empty() && !std::mem::replace(has_text, true) {
            self.opening.clear();
        }
        self.opening += text::head(piece, OPENING_ROOM.saturating_sub(self.opening.len()));
    }

    fn tool(&mut self, index: Option<u64>, mut tool: Tool, state: State) {
        self.opening.clear();
        if self.subagents == Subagents::Awaited && !tool.finishes() {
            self.subagents = Subagents::Unheard;
        }
        let refusal = Refusal::of(&tool);
        if refusal.is_some() {
            self.commands = self.commands.saturating_sub(tool.is_command().into());
            self.was_refused_a_command |= tool.is_command();
            remember(&mut self.denied, tool.describe());
        }
        if let Some(said) = tool.sandbox_error.take() {
            self.sandbox_error = Some(said);
            remember(&mut self.unstarted, tool.target.clone());
        } else if tool.is_command() && tool.has_output && tool.error.is_none() {
            self.unstarted.retain(|command| *command != tool.target);
        }
        if tool.writes() {
            self.note_write(&tool.target, if tool.error.is_some() { State::Error } else { state });
        }
        self.batch.add(index, tool, state, refusal == Some(Refusal::Unapproved));
    }

    fn note_write(&mut self, path: &str, state: State) {
        match self.written.get_mut(path) {
            Some(false) if state == State::Error => _ = self.written.remove(path),
            Some(done) => *done |= state == State::Done,
            None if state != State::Error && self.written_bytes < WRITTEN_PATHS_ROOM => {
                self.written_bytes += path.len() + 64;
                self.written.insert(path.into(), state == State::Done);
            }
            None => {}
        }
    }
}

fn remember(steps: &mut Vec<String>, step: String) {
    if steps.len() < MOST_REMEMBERED && !steps.contains(&step) {
        steps.push(step);
    }
}
