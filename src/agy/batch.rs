//! The tool steps that the model last asked for together. A request that nobody approves ends the
//! turn there: it shows as an error, or as done without output, and so do the cancelled ones after
//! it.

use super::events::{State, Tool};
use super::phrases::{self, any_in};
use super::settings::rule::WRITE;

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

/// Of a write that shows as done in a batch that a refusal ended.
#[derive(Clone, Copy, PartialEq)]
pub enum Doubt {
    BeforeRefusal,
    MayBeCancelled,
}

#[derive(Default)]
pub struct Batch {
    /// The first request that agy said was not approved.
    pub unapproved: Option<Tool>,
    /// The steps that gave neither output nor an error, by their index. A write that worked is one.
    silent: Vec<(Option<u64>, Tool)>,
    /// How many of those came before the one that was not approved.
    before_unapproved: usize,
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
        if unapproved && self.unapproved.is_none() {
            self.unapproved = Some(tool);
            self.before_unapproved = known.unwrap_or(self.silent.len());
        }
    }

    /// `stated` are the kinds of request that agy's result says it denied. Without a result, a
    /// silent command may have been refused.
    pub fn doubt_of(&self, path: &str, stated: Option<&[String]>) -> Option<Doubt> {
        let actions = stated.unwrap_or_default();
        let was_refused = self.unapproved.is_some()
            || !actions.is_empty()
            || (stated.is_none() && !self.is_over && self.silent().any(Tool::is_command));
        if !was_refused {
            return None;
        }
        let Some(last) = self.silent.iter().rposition(|(_, tool)| tool.target == path) else {
            return (self.silent.len() == MOST_STEPS).then_some(Doubt::MayBeCancelled);
        };
        let is_earlier = match self.unapproved {
            Some(_) => last < self.before_unapproved,
            None => {
                self.silent().take(last).all(Tool::writes) && !actions.iter().any(|it| it == WRITE)
            }
        };
        Some(if is_earlier { Doubt::BeforeRefusal } else { Doubt::MayBeCancelled })
    }

    pub fn silent(&self) -> impl Iterator<Item = &Tool> + Clone {
        self.silent.iter().map(|(_, tool)| tool)
    }
}
