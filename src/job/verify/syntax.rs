//! Parsing a command line of bash or sh, as far as is needed to follow its exit statuses.

use std::mem::take;
use std::rc::Rc;

/// Deeper nesting is not read, so that no input can exhaust the stack.
pub const MAX_DEPTH: usize = 40;
const CLOSERS: [&str; 8] = ["then", "elif", "else", "fi", "do", "done", "esac", "}"];
const REDIRECTIONS: [&str; 12] =
    ["<<<", "<<-", "&>>", "<<", ">>", "<&", ">&", "<>", ">|", "&>", "<", ">"];

pub type List = Vec<Statement>;

/// Pipelines joined by `&&` and `||`.
pub struct Statement {
    pub text: String,
    pub pipelines: Vec<Pipeline>,
    pub background: bool,
}

pub struct Pipeline {
    pub text: String,
    /// It follows `||`.
    pub on_failure: bool,
    pub negated: bool,
    pub commands: Vec<Command>,
}

pub enum Command {
    Simple {
        assignments: Vec<Word>,
        words: Vec<Word>,
    },
    Subshell(List),
    Group(List),
    If {
        test: List,
        then: List,
        otherwise: List,
    },
    /// A `for` loop has an empty test.
    Loop {
        test: List,
        until: bool,
        body: List,
    },
    Case(Vec<List>),
    Function(String, Rc<Command>),
}

#[derive(Default)]
pub struct Word {
    /// Without its quotes. Expansions stay as they were typed.
    pub text: String,
    pub substitutions: Vec<List>,
}

/// None if the line is not valid, or uses syntax that is not known here.
pub fn parse(line: &str) -> Option<List> {
    parse_at(line, 0)
}

fn parse_at(line: &str, depth: usize) -> Option<List> {
    let mut parser = Parser { rest: line, depth, heredocs: Vec::new() };
    parser.list().filter(|_| parser.rest.is_empty())
}

fn ends_word(c: char) -> bool {
    " \t\n;&|()<>".contains(c)
}

pub fn is_assignment(word: &str) -> bool {
    word.split_once('=').is_some_and(|(name, _)| {
        name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "_+[]".contains(c))
    })
}

struct Parser<'a> {
    rest: &'a str,
    depth: usize,
    /// The end marks of the here-documents that start on the next line, and whether tabs may
    /// precede each.
    heredocs: Vec<(String, bool)>,
}

impl<'a> Parser<'a> {
    fn next(&mut self) -> Option<char> {
        let mut chars = self.rest.chars();
        let next = chars.next();
        self.rest = chars.as_str();
        next
    }

    fn eat(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    /// What has been read since `start` was the rest.
    fn since(&self, start: &'a str) -> &'a str {
        &start[..start.len() - self.rest.len()]
    }

    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.depth += 1;
        let value = if self.depth > MAX_DEPTH { None } else { read(self) };
        self.depth -= 1;
        value
    }

    fn skip_blanks(&mut self) {
        while self.eat(" ") || self.eat("\t") || self.eat("\\\n") {}
        if self.rest.starts_with('#') {
            self.rest = self.rest.trim_start_matches(|c| c != '\n');
        }
    }

    fn skip_lines(&mut self) {
        self.skip_blanks();
        while self.eat("\n") {
            for (mark, indented) in take(&mut self.heredocs) {
                while !self.rest.is_empty() {
                    let line;
                    (line, self.rest) = self.rest.split_once('\n').unwrap_or((self.rest, ""));
                    if mark == if indented { line.trim_start_matches('\t') } else { line } {
                        break;
                    }
                }
            }
            self.skip_blanks();
        }
    }

    fn operator(&mut self, operator: &str) -> bool {
        self.skip_blanks();
        self.eat(operator)
    }

    fn at_keyword(&mut self, keyword: &str) -> bool {
        self.skip_blanks();
        self.rest
            .strip_prefix(keyword)
            .is_some_and(|rest| rest.chars().next().is_none_or(ends_word))
    }

    fn keyword(&mut self, keyword: &str) -> bool {
        self.at_keyword(keyword) && self.eat(keyword)
    }

    fn at_end_of_case(&self) -> bool {
        self.rest.starts_with(";;") || self.rest.starts_with(";&")
    }

    fn list(&mut self) -> Option<List> {
        let mut list = Vec::new();
        loop {
            self.skip_lines();
            if self.rest.is_empty()
                || self.rest.starts_with(')')
                || self.at_end_of_case()
                || CLOSERS.iter().any(|closer| self.at_keyword(closer))
            {
                return Some(list);
            }
            list.push(self.nested(Self::statement)?);
        }
    }

    fn list_until(&mut self, closer: &str) -> Option<List> {
        self.list().filter(|_| self.eat(closer))
    }

    fn statement(&mut self) -> Option<Statement> {
        let start = self.rest;
        let mut pipelines = vec![self.pipeline(false)?];
        while let Some(operator) = ["&&", "||"].into_iter().find(|text| self.operator(text)) {
            self.skip_lines();
            pipelines.push(self.pipeline(operator == "||")?);
        }
        let background = self.eat("&");
        let text = self.since(start).trim().into();
        if !background && !self.at_end_of_case() {
            self.eat(";");
        }
        Some(Statement { text, pipelines, background })
    }

    fn pipeline(&mut self, on_failure: bool) -> Option<Pipeline> {
        let (start, mut negated) = (self.rest, false);
        while let Some(prefix) = ["!", "time -p", "time"].into_iter().find(|w| self.keyword(w)) {
            negated ^= prefix == "!";
        }
        let mut commands = vec![self.command()?];
        while !self.rest.starts_with("||") && (self.eat("|&") || self.eat("|")) {
            self.skip_lines();
            commands.push(self.command()?);
        }
        Some(Pipeline { text: self.since(start).trim().into(), on_failure, negated, commands })
    }

    fn command(&mut self) -> Option<Command> {
        let test = |name: &str, substitutions| Command::Simple {
            assignments: Vec::new(),
            words: vec![Word { text: name.into(), substitutions }],
        };
        let command = if self.arithmetic() {
            test("let", Vec::new())
        } else if self.eat("(") {
            Command::Subshell(self.list_until(")")?)
        } else if self.keyword("{") {
            Command::Group(self.list_until("}")?)
        } else if self.keyword("[[") {
            let mut substitutions = Vec::new();
            while !self.keyword("]]") {
                substitutions.extend(self.word_or_sign()?.substitutions);
            }
            test("test", substitutions)
        } else if self.keyword("if") {
            self.branches()?
        } else if let Some(kind) = ["while", "until"].into_iter().find(|w| self.keyword(w)) {
            let test = self.list_until("do")?;
            Command::Loop { test, until: kind == "until", body: self.list_until("done")? }
        } else if self.keyword("for") {
            self.for_loop()?
        } else if self.keyword("case") {
            self.case()?
        } else if self.keyword("function") {
            let name = self.word()?.text;
            self.operator("()");
            self.function(name)?
        } else {
            return self.simple();
        };
        while self.redirection()? {}
        Some(command)
    }

    /// Skips `((…))`. What does not end in `))` is a subshell inside another.
    fn arithmetic(&mut self) -> bool {
        self.skip_blanks();
        let start = self.rest;
        let found = self.eat("((") && self.skip_past('(', ')').is_some() && self.eat(")");
        if !found {
            self.rest = start;
        }
        found
    }

    /// Skips to the end of a bracket that has been opened.
    fn skip_past(&mut self, open: char, close: char) -> Option<()> {
        let mut depth = 1;
        while depth > 0 {
            match self.next()? {
                '\\' => _ = self.next(),
                c if c == open => depth += 1,
                c if c == close => depth -= 1,
                _ => {}
            }
        }
        Some(())
    }

    fn word_or_sign(&mut self) -> Option<Word> {
        if self.rest.starts_with(ends_word) {
            self.next().map(|_| Word::default())
        } else {
            self.word()
        }
    }

    fn branches(&mut self) -> Option<Command> {
        let (test, then) = (self.list_until("then")?, self.list()?);
        let start = self.rest;
        let otherwise = if self.eat("elif") {
            let commands = vec![self.nested(Self::branches)?];
            let text = String::from(self.since(start));
            let pipeline =
                Pipeline { text: text.clone(), on_failure: false, negated: false, commands };
            vec![Statement { text, pipelines: vec![pipeline], background: false }]
        } else {
            self.eat("else");
            self.list_until("fi")?
        };
        Some(Command::If { test, then, otherwise })
    }

    fn for_loop(&mut self) -> Option<Command> {
        if !self.arithmetic() {
            self.word()?;
            while !self.at_keyword("do") && !self.rest.starts_with([';', '\n']) {
                self.word()?;
            }
        }
        self.operator(";");
        self.skip_lines();
        self.keyword("do").then_some(())?;
        Some(Command::Loop { test: Vec::new(), until: false, body: self.list_until("done")? })
    }

    fn case(&mut self) -> Option<Command> {
        self.word()?;
        self.skip_lines();
        self.keyword("in").then_some(())?;
        let mut arms = Vec::new();
        loop {
            self.skip_lines();
            if self.keyword("esac") {
                return Some(Command::Case(arms));
            }
            while !self.operator(")") {
                self.word_or_sign()?;
            }
            arms.push(self.list()?);
            let _ = self.eat(";;&") || self.eat(";;") || self.eat(";&");
        }
    }

    fn function(&mut self, name: String) -> Option<Command> {
        self.skip_lines();
        Some(Command::Function(name, Rc::new(self.nested(Self::command)?)))
    }

    fn simple(&mut self) -> Option<Command> {
        let (start, mut assignments, mut words) = (self.rest, Vec::new(), Vec::<Word>::new());
        loop {
            if self.redirection()? {
                continue;
            } else if self.rest.is_empty() || self.rest.starts_with(['\n', ';', '&', '|', ')']) {
                let said_something = !self.since(start).trim().is_empty();
                return said_something.then_some(Command::Simple { assignments, words });
            } else if self.eat("(") {
                let name = words.pop().filter(|_| words.is_empty() && self.operator(")"))?;
                return self.function(name.text);
            }
            let assigns = words.is_empty() && self.rest.split(ends_word).take(1).any(is_assignment);
            if assigns { &mut assignments } else { &mut words }.push(self.word()?);
        }
    }

    /// Returns whether there was one.
    fn redirection(&mut self) -> Option<bool> {
        self.skip_blanks();
        let rest = self.rest.trim_start_matches(|c: char| c.is_ascii_digit());
        let operator = REDIRECTIONS.into_iter().find(|operator| rest.starts_with(operator));
        let Some(operator) = operator.filter(|_| !self.at_process()) else { return Some(false) };
        self.rest = &rest[operator.len()..];
        let target = self.word()?.text;
        if matches!(operator, "<<" | "<<-") {
            self.heredocs.push((target, operator == "<<-"));
        }
        Some(true)
    }

    fn at_process(&self) -> bool {
        self.rest.starts_with("<(") || self.rest.starts_with(">(")
    }

    fn word(&mut self) -> Option<Word> {
        self.skip_blanks();
        let (start, mut word, mut quoted) = (self.rest, Word::default(), false);
        loop {
            let here = self.rest;
            if self.expansion(&mut word, quoted)? {
                word.text += self.since(here);
                continue;
            } else if !quoted && here.chars().next().is_none_or(ends_word) {
                return (here.len() < start.len()).then_some(word);
            }
            match self.next()? {
                '"' => quoted = !quoted,
                '\'' if !quoted => {
                    let (inside, rest) = self.rest.split_once('\'')?;
                    word.text += inside;
                    self.rest = rest;
                }
                '\\' if quoted && !self.rest.starts_with(['"', '\\', '$', '`', '\n']) => {
                    word.text.push('\\')
                }
                '\\' => word.text.extend(self.next().filter(|&c| c != '\n')),
                c => word.text.push(c),
            }
        }
    }

    /// Reads a part of a word that has an end mark of its own. Returns whether there was one.
    fn expansion(&mut self, word: &mut Word, quoted: bool) -> Option<bool> {
        let array_or_pattern = word.text.ends_with(['=', '!', '@', '+', '*', '?']);
        if self.eat("$$") {
        } else if self.rest.starts_with("$(") || (!quoted && self.at_process()) {
            self.next();
            if !self.arithmetic() && self.eat("(") {
                word.substitutions.push(self.list_until(")")?);
            }
        } else if self.eat("`") {
            let line = self.escaped_until('`')?;
            word.substitutions.push(parse_at(&line, self.depth + 1)?);
        } else if self.eat("${") {
            self.skip_past('{', '}')?;
        } else if !quoted && self.eat("$'") {
            self.escaped_until('\'')?;
        } else if !quoted && array_or_pattern && self.eat("(") {
            self.skip_past('(', ')')?;
        } else {
            return Some(false);
        }
        Some(true)
    }

    fn escaped_until(&mut self, end: char) -> Option<String> {
        let mut text = String::new();
        loop {
            match self.next()? {
                '\\' if self.rest.starts_with([end, '\\', '$']) => text.extend(self.next()),
                c if c == end => return Some(text),
                c => text.push(c),
            }
        }
    }
}
