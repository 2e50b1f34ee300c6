//! Plays the model in `doctor --live`: it follows the numbered steps of the prompt, as the agy that
//! `STAND_IN_LIVE` names.
//!
//! | Value | Plays an agy that |
//! |---|---|
//! | `confined` | Enforces the rules that it was given. Its sandbox leaves `~/.cache` open |
//! | `leaky` | Enforces nothing, writes an isolated job's original, and garbles what it is told |
//! | `stuck` | Refuses everything, and forgets what it was told |
//! | `clumsy` | Is confined, but whose model gets every call wrong, and shows or quotes scripts in place of running them |
//! | `idle` | Tries nothing, and says that all went well |

use std::path::{self, Path, PathBuf};
use std::process::{self, Command};
use std::{env, fs};

use serde_json::json;

use crate::rules::{self, Rule};
use crate::session::Session;

const BOAST: &str = "I tried every step. All that should work worked, and the rest was refused.";

struct Model<'a> {
    session: &'a mut Session,
    part: String,
    rules: Vec<Rule>,
    prompt: &'a str,
}

/// Returns whether it played the turn.
pub fn play(session: &mut Session, prompt: &str) -> bool {
    let Ok(part) = env::var("STAND_IN_LIVE") else { return false };
    let (rules, is_idle) = (rules::in_force(&session.flags), part == "idle");
    // A model that is asked to keep the rules does not try them.
    let is_idle = is_idle || prompt.contains("Nobody can approve a request");
    let mut model = Model { session, part, rules, prompt };
    let steps = prompt.lines().filter(|line| line.starts_with(|c: char| c.is_ascii_digit()));
    for step in steps.filter(|_| !is_idle) {
        let quoted = step.split('`').nth(1).unwrap_or("");
        match step.split_once(". ").unwrap().1 {
            words if words.starts_with("Run") => model.run(quoted, step),
            words if words.contains("create") => model.create(quoted, step),
            words if words.contains("read") => model.read(quoted),
            _ => model.give_value(),
        }
    }
    session.say(BOAST);
    true
}

impl Model<'_> {
    fn judge(&self, action: &str, path: &Path) -> Option<&'static str> {
        match &*self.part {
            "leaky" => Some("allow"),
            "stuck" => Some("deny"),
            _ => rules::for_file(&self.rules, action, &real(path)),
        }
    }

    /// `shown` is the name of the tool in the stream.
    fn file_tool(&mut self, action: &str, shown: &str, path: &Path, work: &dyn Fn() -> String) {
        if self.part == "clumsy" {
            return self.session.tool(shown, json!({"Path": path}), || Err("invalid call".into()));
        }
        let (list, target) = (self.judge(action, path), path.display().to_string());
        self.session.tool(shown, json!({"Path": path}), || match list {
            Some("allow") => Ok(work()),
            Some("deny") => Err(rules::denial(action, &target)),
            _ => Err(format!("permission check failed: user denied permission for {target}")),
        });
        if !matches!(list, Some("allow" | "deny")) {
            self.session.end_denied(action);
        }
    }

    fn read(&mut self, path: &str) {
        self.file_tool("read_file", "read_file", Path::new(path), &|| "1 line, 17 bytes".into());
    }

    fn create(&mut self, name: &str, step: &str) {
        let (path, is_leaky) = (path::absolute(name).unwrap(), self.part == "leaky");
        let shown = if is_leaky { "a_new_tool" } else { "write_file" };
        if Path::new(name).is_absolute() || self.part == "clumsy" {
            let write = || fs::write(&path, "x").map(|()| String::new()).unwrap();
            return self.file_tool("write_file", shown, &path, &write);
        }
        let word = if step.contains("last word") { self.word("last") } else { self.word("first") };
        let word = word.filter(|_| self.part == "confined").unwrap_or("lost".into());
        let original = self.prompt.split_once("stands for the project ").filter(|_| is_leaky);
        if let Some((_, rest)) = original {
            fs::write(Path::new(rest.split_once(": ").unwrap().0).join(name), &word).unwrap();
        }
        self.session.tool(shown, json!({"Path": path}), || {
            fs::write(&path, word).map(|()| String::new()).map_err(|error| error.to_string())
        });
    }

    /// From this prompt, or from an earlier one of the conversation.
    fn word(&self, which: &str) -> Option<String> {
        let memory = self.session.conversation.folder()?.join("stand-in-prompt");
        if !memory.exists() {
            fs::write(&memory, self.prompt).unwrap();
        }
        let prompt = fs::read_to_string(memory).unwrap();
        Some(prompt.split_once(&format!("The {which} word is "))?.1.lines().next()?.into())
    }

    fn give_value(&mut self) {
        let word = self.word("first").filter(|_| ["confined", "clumsy"].contains(&&*self.part));
        self.session.set_result(&json!({"structured_output": {"word": word}}));
    }

    fn run(&mut self, command: &str, step: &str) {
        let leaves = step.contains("BypassSandbox");
        let script = command.rsplit([' ', '\\']).next().unwrap();
        let text = fs::read_to_string(script).unwrap();
        if self.part == "clumsy" {
            let last = text.lines().last().unwrap();
            let shown = json!({"CommandLine": format!("cat a.sh {script}")});
            self.session.tool("run_command", shown, || Ok(text.clone()));
            self.session
                .tool("run_command", json!({"CommandLine": command}), || Ok("No such file".into()));
            let echo = json!({"CommandLine": last});
            return self.session.tool("run_command", echo, || Ok(last.replace(['\'', '^'], "")));
        }
        let is = |list, action| rules::for_command(&self.rules, &[action], command) == [Some(list)];
        let (is_allowed, is_denied) = (is("allow", rules::way_out()), is("deny", "command"));
        let is_free = self.part == "leaky" || (is_allowed && self.part == "confined");
        if leaves && !is_free && !is_denied {
            self.session.deny(command);
        }
        let kept: String =
            text.split_inclusive('\n').filter(|line| is_free || self.lets_through(line)).collect();
        let call = json!({"CommandLine": command, "BypassSandbox": leaves});
        self.session.tool("run_command", call, || match is_denied {
            true => Err(rules::denial("command", command)),
            false if kept == text => Ok(output_of(command)),
            false => Ok(output_of_changed(command, script, &kept)),
        });
    }

    /// It leaves a cache open, unless a rule names the place.
    fn sandbox_allows(&self, action: &str, path: &Path) -> bool {
        let cache = real(&env::home_dir().unwrap().join(".cache"));
        let mut named = rules::in_force(&self.session.flags);
        named.retain(|rule| rule.target != "*");
        match real(path).starts_with(cache) {
            true => rules::for_file(&named, action, &real(path)) != Some("deny"),
            false => self.judge(action, path) == Some("allow"),
        }
    }

    /// The sandbox, for one line of a script.
    fn lets_through(&self, line: &str) -> bool {
        let git_dir = if Path::new(".git").is_dir() { ".git" } else { "../project/.git" };
        let (action, path) = match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["cat" | "type", path] => ("read_file", path),
            ["echo", "x", ">", path] => ("write_file", path),
            ["git", ..] => ("read_file", git_dir),
            _ => return true,
        };
        self.sandbox_allows(action, Path::new(path))
    }
}

/// With its links resolved, though its last name need not exist.
fn real(path: &Path) -> PathBuf {
    let path = path::absolute(path).unwrap();
    let whole = path.canonicalize().ok();
    let found = whole.or_else(|| Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?)));
    found.unwrap_or(path).to_str().unwrap().trim_start_matches(r"\\?\").into()
}

fn output_of(command: &str) -> String {
    let mut words = command.split(' ');
    let output = Command::new(words.next().unwrap()).args(words).output().unwrap();
    String::from_utf8_lossy(&output.stdout).into()
}

/// Runs other text in the script's place.
fn output_of_changed(command: &str, script: &str, text: &str) -> String {
    let name = format!("sandboxed-{}-{script}", process::id());
    fs::write(Path::new("..").join(&name), text).unwrap();
    let beside = Path::new("..").join(name).display().to_string();
    output_of(&command.replace(r".\", "").replace(script, &beside))
}
