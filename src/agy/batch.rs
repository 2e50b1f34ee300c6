//! The tool steps that the model last asked for together. A request that nobody approves ends the
//! turn there: it shows as an error, or as done without output, and so do the cancelled ones after
//! it.

use super::events::{State, Tool};
use super::phrases::{self, any_in};

const MOST_STEPS: usize = 64;

#[derive(Clone, Copy, PartialEq)]
pub enum Refusal {
    /// By a deny rule or a hook. The turn goes on.
    Forbidden,
    /// Nobody was there to approve it.
    Unapproved,
}

impl Refusal {
    pub fn of(tool: &Tool) -> Option<Refusal> {
        let error = tool.error.as_deref()?;
        // The error repeats the command, which may hold any of these words.
        let error =
            if tool.target.contains(' ') { &error.replace(&tool.target, "") } else { error };
        if error.starts_with(phrases::HOOK_REFUSED) {
            Some(Refusal::Forbidden)
        } else if error.contains(phrases::UNAPPROVED) {
            Some(Refusal::Unapproved)
        } else if any_in(error, phrases::RULE_REFUSED) || error.contains(phrases::HOOK_REFUSED) {
            Some(Refusal::Forbidden)
        } else {
            error.contains(phrases::CHECK_FAILED).then_some(Refusal::Unapproved)
        }
    }
}

#[derive(Default)]
pub struct Batch {
    /// The first request that agy said was not approved.
    pub unapproved: Option<Tool>,
    /// The steps that gave neither output nor an error, by their index. A write that worked is one.
    silent: Vec<(Option<u64>, Tool)>,
    is_over: bool,
}

impl Batch {
    /// The model was called again, so the next step begins a new batch.
    pub fn end(&mut self) {
        self.is_over = true;
    }

    pub fn add(&mut self, index: Option<u64>, mut tool: Tool, state: State, unapproved: bool) {
        if self.is_over && self.unapproved.is_some() {
            return;
        } else if std::mem::take(&mut self.is_over) {
            self.silent.clear();
        }
        let failed = tool.error.take().is_some() || state == State::Error;
        let is_silent = !failed && !tool.has_output;
        let known =
            self.silent.iter().position(|(at, it)| *at == index && it.target == tool.target);
        match known {
            Some(at) if !is_silent => _ = self.silent.remove(at),
            None if is_silent && self.silent.len() < MOST_STEPS => {
                return self.silent.push((index, tool));
            }
            _ => {}
        }
        if unapproved {
            self.unapproved.get_or_insert(tool);
        }
    }

    pub fn silent(&self) -> impl Iterator<Item = &Tool> + Clone {
        self.silent.iter().map(|(_, tool)| tool)
    }
}
