//! Finding the failures that `bash -e -o pipefail` or `sh -e` would hide.
//!
//! A failure counts in one of two ways: `-e` ends the shell at once, or the status is the one that
//! the enclosing command returns. `-e` is suspended for all that runs left of `&&` or `||`, under
//! `!` and in a condition.

use super::flaw::{Flaw, Found, Steps, is_second_try};
use super::handling::{
    Handling, acts_on, handling_by, handling_of, is_compound, is_question, is_tidying, last_of,
    name_of, noted_in, pipelines_of, reads_status,
};
use super::syntax::{Command, MAX_DEPTH, Pipeline, Statement, Word, is_assignment, parse};
use std::collections::HashMap;
use std::rc::Rc;

/// Functions that call each other can make a short line take for ever to follow.
const MAX_COMMANDS: usize = 10_000;
const NEVER_FAIL: [&str; 14] = [
    ":", "true", "echo", "printf", "sleep", "export", "local", "declare", "readonly", "unset",
    "set", "trap", "break", "continue",
];
/// These run the program that is named after their options.
const WRAPPERS: [&str; 7] = ["env", "exec", "nice", "nohup", "time", "timeout", "xargs"];
/// What `find -exec` may run although its failure is lost: these prepare, and check nothing.
const CHORES: [&str; 9] = ["rm", "cp", "mv", "chmod", "touch", "echo", "cat", "ls", "test"];
const SHELLS: [&str; 4] = ["sh", "bash", "dash", "zsh"];

pub fn read(line: &str, pipefail: bool) -> Result<Steps, Found> {
    let mut walk = Walk { options: Options { errexit: true, pipefail }, ..Walk::default() };
    walk.line(line, Place::LAST)?;
    match (walk.noted.pop(), walk.waived) {
        (Some((_, part)), _) => Flaw::Unheeded.at(&part),
        (_, Some(part)) if walk.steps.programs.is_empty() => Flaw::NeverFails.at(&part),
        _ => Ok(walk.steps),
    }
}

#[derive(Clone, Copy, Default)]
struct Options {
    errexit: bool,
    pipefail: bool,
}

#[derive(Clone, Copy)]
struct Place {
    /// What encloses the command looks at its status.
    seen: bool,
    /// `-e` does not apply here.
    suspended: bool,
}

impl Place {
    const LAST: Place = Place { seen: true, suspended: false };
    const TESTED: Place = Place { seen: true, suspended: true };
}

/// Whether a part of the check can fail.
type Walked = Result<bool, Found>;

#[derive(Default)]
struct Walk {
    options: Options,
    steps: Steps,
    functions: HashMap<String, Rc<Command>>,
    /// A part whose failure the check ignores on purpose.
    waived: Option<String>,
    /// The variables in which a failure is noted and not yet acted on, and the parts that set them.
    noted: Vec<(String, String)>,
    /// A background command that has not been killed.
    background: Option<String>,
    depth: usize,
    commands: usize,
}

impl Walk {
    fn line(&mut self, line: &str, place: Place) -> Walked {
        parse(line).map_or_else(|| Flaw::Unreadable.at(line), |list| self.list(&list, place))
    }

    fn stops(&self, place: Place) -> bool {
        self.options.errexit && !place.suspended
    }

    /// The place inside a subshell or a function, whose own status `-e` acts on.
    fn within(&self, place: Place) -> Place {
        Place { seen: place.seen || self.stops(place), ..place }
    }

    /// Forgets the steps from this one on: their failure does not fail the check.
    fn waive(&mut self, from: usize, part: &str) {
        if from < self.steps.programs.len() {
            self.steps.programs.truncate(from);
            self.waived.get_or_insert_with(|| part.into());
        }
    }

    /// The same, for steps whose success would fail the check.
    fn invert(&mut self, from: usize, part: &str) {
        self.steps.inverted.extend(self.steps.programs.iter().skip(from).cloned());
        self.waive(from, part);
    }

    fn list(&mut self, list: &[Statement], place: Place) -> Walked {
        let mut can_fail = false;
        for (at, statement) in list.iter().enumerate() {
            let rest = &list[at + 1..];
            let seen = if rest.is_empty() { place.seen } else { reads_status(rest) };
            if !statement.background {
                can_fail |= self.statement(statement, Place { seen, ..place })?;
            } else if rest.is_empty() && self.depth == 0 {
                return Flaw::Background.at(&statement.text);
            } else {
                // It serves the steps that follow, as a server does.
                self.background = Some(statement.text.clone());
                self.waived.get_or_insert_with(|| statement.text.clone());
            }
        }
        Ok(can_fail)
    }

    fn statement(&mut self, statement: &Statement, place: Place) -> Walked {
        let Statement { text, pipelines, .. } = statement;
        // The pipelines whose failure is, so far, the status of the statement.
        let mut open: Vec<&Pipeline> = Vec::new();
        let (mut first_open, mut exits) = (self.steps.programs.len(), false);
        for (at, pipeline) in pipelines.iter().enumerate() {
            let handling = self.handling_by(pipeline);
            let jumps = matches!(name_of(pipeline), Some("break" | "continue"));
            self.noted.retain(|(variable, _)| !acts_on(pipeline, variable));
            let set = noted_in(pipeline).filter(|_| pipelines.len() == 1 && self.depth == 0);
            if let Some((_, part)) = self.noted.iter().find(|(noted, _)| Some(&**noted) == set) {
                return Flaw::Unheeded.at(part);
            }
            let mut noted = None;
            if pipeline.on_failure && !open.is_empty() {
                let steps: Vec<_> = open.iter().filter(|step| !is_question(step)).collect();
                let is_hidden = match (handling, &steps[..]) {
                    (Handling::Hides, _) => true,
                    (Handling::FallsBack, [step]) => {
                        let more_follows = !place.seen || at + 1 < pipelines.len();
                        !is_second_try(&step.text, &pipeline.text, more_follows)
                    }
                    _ => steps.len() > 1 && !handling.fails(),
                };
                if is_hidden {
                    return Flaw::Handled.at(text);
                } else if !handling.fails() {
                    self.waive(first_open, text);
                }
                // In `a=$(b) || a=default`, it is no failure that is noted.
                noted = noted_in(pipeline)
                    .filter(|&noted| steps.iter().any(|step| noted_in(step) != Some(noted)));
                open.clear();
            } else if !pipeline.on_failure
                && (jumps || handling_by(pipeline, false) == Handling::Exits)
            {
                // In `a && exit 1`, a is a condition.
                if open.iter().any(|test| test.commands.len() > 1) {
                    return Flaw::TestedPipe.at(text);
                } else if jumps {
                    self.waive(first_open, text);
                } else {
                    self.invert(first_open, text);
                }
                open.clear();
            }
            if open.is_empty() {
                first_open = self.steps.programs.len();
            }
            let place = if at + 1 == pipelines.len() { place } else { Place::TESTED };
            let can_fail = self.pipeline(pipeline, place)?;
            self.noted.extend(noted.map(|variable| (variable.into(), text.clone())));
            if can_fail && handling == Handling::Exits {
                exits = true;
            } else if can_fail {
                open.push(pipeline);
            }
        }
        let is_last =
            |step: &Pipeline| pipelines.last().is_some_and(|last| std::ptr::eq(step, last));
        match open.first().filter(|_| !place.seen) {
            Some(step) if !is_last(step) => Flaw::AndList.at(text),
            Some(step) if step.negated => Flaw::Negated.at(text),
            Some(step) if !self.options.errexit && is_tidying(step) => Ok(exits),
            Some(step) if !self.stops(place) && !is_compound(step) => Flaw::Sequence.at(text),
            _ => Ok(exits || !open.is_empty()),
        }
    }

    /// A function of the check's own, such as `die`, handles a failure as its body does.
    fn handling_by(&self, handler: &Pipeline) -> Handling {
        let name = name_of(last_of(handler)).filter(|_| handler.on_failure);
        match name.and_then(|name| self.functions.get(name)).map(|body| &**body) {
            Some(Command::Group(body)) if handling_of(body, false).fails() => Handling::Fails,
            _ => handling_by(handler, true),
        }
    }

    fn pipeline(&mut self, pipeline: &Pipeline, place: Place) -> Walked {
        if !pipeline.negated {
            self.commands_of(pipeline, place)
        } else if pipeline.commands.len() > 1 {
            Flaw::TestedPipe.at(&pipeline.text)
        } else {
            let first = self.steps.programs.len();
            self.commands_of(pipeline, Place::TESTED)?;
            self.steps.inverted.extend(self.steps.programs.iter().skip(first).cloned());
            Ok(true)
        }
    }

    fn commands_of(&mut self, pipeline: &Pipeline, place: Place) -> Walked {
        let Pipeline { text, commands, .. } = pipeline;
        let place = if commands.len() > 1 { self.within(place) } else { place };
        self.steps.has_pipe |= commands.len() > 1;
        let mut can_fail = false;
        for command in commands {
            if can_fail && !self.options.pipefail {
                return Flaw::Pipe.at(text);
            }
            can_fail |= self.command(command, text, place)?;
        }
        Ok(can_fail)
    }

    fn command(&mut self, command: &Command, text: &str, place: Place) -> Walked {
        self.commands += 1;
        if self.commands > MAX_COMMANDS || self.depth > MAX_DEPTH {
            return Flaw::Unreadable.at(text);
        }
        self.depth += 1;
        let can_fail = match command {
            Command::Simple { assignments, words } => self.simple(assignments, words, text, place),
            Command::Group(list) => self.list(list, place),
            Command::Subshell(list) => {
                let place = self.within(place);
                self.with_options(self.options, |walk| walk.list(list, place))
            }
            Command::If { test, then, otherwise } => {
                let noted = self.condition(test, then, otherwise)?;
                let can_fail = self.list(then, place)? | self.list(otherwise, place)?;
                self.noted.extend(noted.map(|variable| (variable.into(), text.into())));
                Ok(can_fail)
            }
            Command::Loop { test, until, body } => {
                if pipelines_of(test).any(|test| test.commands.len() > 1 && test.negated == *until)
                {
                    return Flaw::TestedPipe.at(text);
                }
                self.list(body, Place { seen: false, ..place })
            }
            Command::Case(arms) => {
                arms.iter().try_fold(false, |can_fail, arm| Ok(self.list(arm, place)? | can_fail))
            }
            Command::Function(name, body) => {
                self.functions.insert(name.clone(), Rc::clone(body));
                Ok(false)
            }
        };
        self.depth -= 1;
        can_fail
    }

    /// Runs `walk` as a shell of its own.
    fn with_options(&mut self, options: Options, walk: impl FnOnce(&mut Walk) -> Walked) -> Walked {
        let outer = std::mem::replace(&mut self.options, options);
        let can_fail = walk(self);
        self.options = outer;
        can_fail
    }

    /// Returns the variable in which a failure of the test is noted, if any.
    fn condition<'a>(
        &mut self,
        test: &[Statement],
        then: &'a [Statement],
        otherwise: &'a [Statement],
    ) -> Result<Option<&'a str>, Found> {
        let mut noted = None;
        for pipeline in pipelines_of(test) {
            let (failure, success) =
                if pipeline.negated { (then, otherwise) } else { (otherwise, then) };
            let last = pipelines_of(failure).last().filter(|_| !is_question(pipeline));
            noted = noted.or(last.and_then(noted_in));
            let (failure, success) = (handling_of(failure, false), handling_of(success, false));
            if !failure.fails() && pipeline.commands.len() > 1 {
                return Flaw::TestedPipe.at(&pipeline.text);
            }
            let first = self.steps.programs.len();
            let can_fail = self.commands_of(pipeline, Place::TESTED)?;
            if can_fail && failure == Handling::Hides && !success.fails() && !is_question(pipeline)
            {
                return Flaw::Tested.at(&pipeline.text);
            } else if !failure.fails() && success.fails() {
                self.invert(first, &pipeline.text);
            } else if !failure.fails() {
                self.waive(first, &pipeline.text);
            }
        }
        Ok(noted)
    }

    fn simple(&mut self, assignments: &[Word], words: &[Word], text: &str, place: Place) -> Walked {
        self.steps.changes_path |=
            assignments.iter().chain(words).any(|word| word.text.starts_with("PATH="));
        if words.is_empty() {
            // An assignment returns the status of its substitution, in which bash turns `-e` off.
            let options = Options { errexit: false, ..self.options };
            let mut lists = assignments.iter().flat_map(|word| &word.substitutions);
            return lists.try_fold(false, |can_fail, list| {
                Ok(self.with_options(options, |walk| walk.list(list, Place::LAST))? | can_fail)
            });
        }
        if words.iter().any(|word| !word.substitutions.is_empty()) {
            self.waived.get_or_insert_with(|| text.into());
        }
        if matches!(&*words[0].text, "[" | "test") {
            // In `test -z "$(a)"`, an `a` that is missing prints nothing.
            let statements = words.iter().flat_map(|word| word.substitutions.iter().flatten());
            let lists = statements.map(|statement| &statement.pipelines);
            let unhandled = lists.filter(|list| !list.iter().any(|next| next.on_failure));
            for command in unhandled.flatten().flat_map(|pipeline| &pipeline.commands) {
                let Command::Simple { words, .. } = command else { continue };
                let words: Vec<&str> = words.iter().map(|word| &*word.text).collect();
                self.steps.inverted.extend(unwrapped(&words).first().map(|&name| name.into()));
            }
        }
        let words: Vec<&str> = words.iter().map(|word| &*word.text).collect();
        let words = unwrapped(&words);
        let [name, arguments @ ..] = words else { return Ok(false) };
        if let Some(body) = self.functions.remove(*name) {
            let can_fail = self.command(&body, text, self.within(place));
            self.functions.insert((*name).into(), body);
            return can_fail;
        }
        match (*name, arguments) {
            ("set", _) => self.options = with_flags(self.options, arguments).0,
            ("shopt", _)
                if arguments.iter().any(|word| matches!(*word, "errexit" | "pipefail")) =>
            {
                return Flaw::SwitchedOff.at(text);
            }
            ("exit" | "return", ["0"]) => return Ok(false),
            ("trap", [action, .., "EXIT" | "ERR" | "0"]) if action.contains("exit 0") => {
                return Flaw::SwitchedOff.at(text);
            }
            ("find", _)
                if arguments.contains(&";")
                    && !arguments.iter().any(|word| CHORES.contains(word)) =>
            {
                return Flaw::Find.at(text);
            }
            ("kill" | "pkill", _) => self.background = None,
            // Only for a single process does `wait` return the status.
            ("wait", [] | ["-n"] | [_, _, ..]) if self.background.is_some() => {
                return Flaw::Background.at(self.background.as_deref().unwrap_or(text));
            }
            ("." | "source", _) => self.steps.changes_path = true,
            ("eval", _) => {
                self.steps.changes_path = true;
                return self.line(&arguments.join(" "), self.within(place));
            }
            _ => {}
        }
        if NEVER_FAIL.contains(name) {
            return Ok(false);
        }
        self.inner_shell(words, text)?;
        self.steps.programs.push((*name).into());
        Ok(true)
    }

    /// Follows `sh -c LINE`, which starts without our options, wherever it stands in a command.
    fn inner_shell(&mut self, words: &[&str], text: &str) -> Result<(), Found> {
        let is_shell =
            |word: &&str| word.rsplit('/').next().is_some_and(|name| SHELLS.contains(&name));
        let Some(at) = words.iter().position(is_shell) else { return Ok(()) };
        let arguments = &words[at + 1..];
        let (options, flags) = with_flags(Options::default(), arguments);
        let has_line =
            arguments[..flags].iter().any(|flag| !flag.starts_with("--") && flag.contains('c'));
        let has = |flag| arguments.iter().take(flags).any(|&given| given == flag);
        let reads_input = at == 0 && (flags >= arguments.len() || has("-s"));
        if reads_input
            && !(options.errexit || has("-n") || has("--version") || text.contains("xargs"))
        {
            return Flaw::Input.at(text);
        }
        let Some(line) = arguments.get(flags).filter(|_| has_line) else { return Ok(()) };
        let first = self.steps.programs.len();
        self.with_options(options, |walk| walk.line(line, Place::LAST))?;
        if let Some(part) = self.waived.as_deref().filter(|_| self.steps.programs.is_empty()) {
            return Flaw::NeverFails.at(part);
        }
        // It may read a profile; behind another program, it may be on another machine.
        self.steps.changes_path = true;
        if at > 0 {
            self.steps.programs.truncate(first);
        }
        Ok(())
    }
}

/// The options after the flags at the start of `words`, and how many words those take.
fn with_flags(mut options: Options, words: &[&str]) -> (Options, usize) {
    let mut at = 0;
    while let Some(flag) = words.get(at).filter(|word| word.starts_with(['-', '+'])) {
        let (on, short) = (flag.starts_with('-'), !flag.starts_with("--"));
        let named = words.get(at + 1).copied().filter(|_| short && flag.contains('o'));
        if (short && flag.contains('e')) || named == Some("errexit") {
            options.errexit = on;
        }
        if named == Some("pipefail") {
            options.pipefail = on;
        }
        at += 1 + usize::from(named.is_some());
    }
    (options, at)
}

/// A command from the program on that a wrapper runs, if no option of the wrapper is in the way.
fn unwrapped<'a>(mut words: &'a [&'a str]) -> &'a [&'a str] {
    while let [wrapper, rest @ ..] = words
        && WRAPPERS.contains(wrapper)
        && let Some(at) = rest.iter().position(|word| {
            !is_assignment(word) && !word.starts_with(|c: char| c.is_ascii_digit())
        })
        && !rest[at].starts_with('-')
    {
        words = &rest[at..];
    }
    words
}
