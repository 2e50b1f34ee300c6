//! What one turn of agy did, gathered from its events in bounded memory.

use super::events::{Ending, Event, State, Step, StepKind, Tool, Usage};
use std::collections::{BTreeMap, VecDeque};

const MOST_DENIED: usize = 20;
const RECENT_STEPS: usize = 5;
/// Files named beyond this many bytes of paths are reported as unattributed.
const WRITTEN_PATHS_ROOM: usize = 1 << 20;

#[derive(Default)]
pub struct Turn {
    pub conversation: Option<String>,
    pub model: Option<String>,
    pub ending: Option<Ending>,
    /// Steps that a rule or an auto-denial stopped.
    pub denied: Vec<String>,
    /// The request that nobody was there to approve.
    pub unapproved: Option<Tool>,
    pub last_tool: Option<Tool>,
    /// Whether the last step is a finished answer with text.
    pub answered: bool,
    /// The paths that write steps named, and whether the write is known to be done.
    pub written: BTreeMap<String, bool>,
    pub recent: VecDeque<String>,
    /// Whether it printed a line that is no event.
    pub garbled: bool,
    /// How many tool steps began and did not end.
    pub open_tools: u64,
    step_usage: Option<Usage>,
    current: Option<Current>,
    written_bytes: usize,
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
    pub wrote: Option<String>,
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
            Event::Init { conversation, model } => {
                self.model = model;
                self.named(conversation)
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
        if step.state != State::Active && !std::mem::replace(&mut current.finished, true) {
            self.step_usage = Usage::sum(self.step_usage, step.usage);
        }
        let (mut news, seen) = (News::default(), current.announced);
        let mut announce = |what: &dyn Fn() -> String| {
            (!std::mem::replace(&mut current.announced, true)).then(what)
        };
        self.answered &= matches!(step.kind, StepKind::Bookkeeping);
        match step.kind {
            StepKind::Response { text } => {
                current.has_text |= text.is_some_and(|text| !text.trim().is_empty());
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
                self.tool(tool, step.state);
            }
            StepKind::Subagent => news.progress = announce(&|| "starting subagents".into()),
            StepKind::ErrorMessage => news.progress = announce(&|| "agy met an error".into()),
            StepKind::Bookkeeping | StepKind::Other => {}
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

    fn tool(&mut self, mut tool: Tool, state: State) {
        let error = tool.error.take();
        let said = |phrase| error.as_ref().is_some_and(|error| error.contains(phrase));
        if said("permission check failed") || said("deny rule") || said("user denied permission") {
            let step = tool.describe();
            if self.denied.len() < MOST_DENIED && !self.denied.contains(&step) {
                self.denied.push(step);
            }
            if !said("deny rule") {
                self.unapproved = Some(tool.clone());
            }
        }
        if tool.writes() {
            self.note_write(&tool.target, if error.is_some() { State::Error } else { state });
        }
        self.last_tool = Some(tool);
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
