//! The binary as a person runs it, with its output in pipes.

use std::process::Command;

use super::{Value, World};

#[derive(Debug)]
pub struct Printed {
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

impl World {
    pub fn cli(&self, words: &[&str]) -> Printed {
        Printed::by(self.command().args(words))
    }

    /// The binary beneath a parent of its own: the doctor looks at its parent's variables, and the
    /// test's are those of the real machine.
    pub fn command_with_clean_parent(&self) -> Command {
        if cfg!(windows) {
            return self.command();
        }
        let mut shell = self.command_for("/bin/sh");
        shell.args(["-c", r#"(unset DROPPED $DROPPED; exec "$0" "$@"); exit $?"#, super::BINARY]);
        shell
    }
}

impl Printed {
    pub fn by(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let [out, err] =
            [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
        Self { code: output.status.code(), out, err }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        let holds = self.code == Some(code);
        self.check(holds, &format!("exit code {code}"))
    }

    /// It succeeded, and this is all of stdout.
    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        let holds = self.out == text;
        self.exits(0).check(holds, &format!("exactly {text:?}"))
    }

    #[track_caller]
    pub fn shows(self, text: &str) -> Self {
        let holds = self.out.contains(text);
        self.check(holds, &format!("{text:?} on stdout"))
    }

    #[track_caller]
    pub fn remarks(self, text: &str) -> Self {
        let holds = self.err.contains(text);
        self.check(holds, &format!("{text:?} on stderr"))
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).expect("one JSON value on stdout")
    }

    #[track_caller]
    fn check(self, holds: bool, expected: &str) -> Self {
        assert!(holds, "expected {expected:.300}, but got {:.3000}", format!("{self:?}"));
        self
    }
}
