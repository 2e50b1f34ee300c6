//! Checking what a caller gave for a tool's arguments.

use super::args::{Arg, Kind};
use super::table::Tool;
use crate::agy::store::path_of_uri;
use crate::config::expand_home;
use crate::os;
use crate::util::error::{Result, invalid};
use crate::util::text::clip;
use serde_json::{Map, Value};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const MAX_PROMPT: usize = 120 * 1024;
const MAX_TEXT: usize = 8 * 1024;
const MAX_ITEMS: usize = 256;

enum Checked {
    Text(String),
    Switch(bool),
    Number(i64),
    Texts(Vec<String>),
}

/// Arguments that have passed their checks. Directories exist and are resolved.
pub struct Args(BTreeMap<&'static str, Checked>);

impl Args {
    pub fn check(tool: &Tool, mut given: Map<String, Value>, home: &Path) -> Result<Args> {
        // Gemini CLI adds this one to every tool, for its own scheduler.
        given.remove("wait_for_previous");
        if let Some(unknown) = given.keys().find(|name| tool.args().all(|arg| arg.name != *name)) {
            let valid: Vec<_> = tool.args().map(|arg| arg.name).collect();
            let valid = if valid.is_empty() { "no arguments".into() } else { valid.join(", ") };
            return Err(invalid(format!(
                "{} has no argument {:?}. It takes {valid}.",
                tool.name,
                clip(unknown, 100)
            )));
        }
        let mut args = BTreeMap::new();
        for arg in tool.args() {
            match given.remove(arg.name).filter(|value| !is_absent(arg, value)) {
                Some(value) => {
                    let checked = check(arg.kind, value, home)
                        .map_err(|problem| invalid(format!("{} {problem}", arg.name)))?;
                    args.insert(arg.name, checked);
                }
                None if arg.required => {
                    return Err(invalid(format!("{} needs the argument {}.", tool.name, arg.name)));
                }
                None => {}
            }
        }
        Ok(Args(args))
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        if let Checked::Text(text) = self.0.get(name)? { Some(text) } else { None }
    }

    pub fn required(&self, name: &str) -> &str {
        self.text(name).unwrap_or_default()
    }

    pub fn dir(&self, name: &str) -> Option<PathBuf> {
        self.text(name).map(PathBuf::from)
    }

    pub fn switch(&self, name: &str) -> Option<bool> {
        if let Checked::Switch(on) = self.0.get(name)? { Some(*on) } else { None }
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.switch(name) == Some(true)
    }

    pub fn signed(&self, name: &str) -> Option<i64> {
        if let Checked::Number(number) = self.0.get(name)? { Some(*number) } else { None }
    }

    pub fn number(&self, name: &str) -> Option<u64> {
        self.signed(name)?.try_into().ok()
    }

    pub fn list(&self, name: &str) -> Option<&[String]> {
        if let Checked::Texts(texts) = self.0.get(name)? { Some(texts) } else { None }
    }

    pub fn texts(&self, name: &str) -> &[String] {
        self.list(name).unwrap_or_default()
    }
}

/// Some models fill in every argument, and send an empty value for those that they do not use.
fn is_absent(arg: &Arg, value: &Value) -> bool {
    match value {
        Value::Null => true,
        _ if arg.required => false,
        Value::String(text) => matches!(
            (text.trim(), arg.kind),
            ("", _) | ("[]", Kind::Texts | Kind::Dirs) | ("{}", Kind::Schema)
        ),
        Value::Array(items) => items.iter().all(|item| item == ""),
        Value::Object(fields) => fields.is_empty(),
        _ => false,
    }
}

/// The rest of a sentence that begins with the argument's name.
type Problem = String;

impl Arg {
    /// For a value that is no directory, and so needs no home.
    pub fn problem_with(&self, value: Value) -> Option<Problem> {
        check(self.kind, value, Path::new("")).err()
    }
}

fn check(kind: Kind, value: Value, home: &Path) -> std::result::Result<Checked, Problem> {
    let expected = |what: &str| format!("must be {what}, not {}.", clip(&value.to_string(), 200));
    // Models often quote a value that is not a string.
    let unquoted = || {
        value
            .as_str()
            .and_then(|text| serde_json::from_str(text).ok())
            .unwrap_or_else(|| value.clone())
    };
    let word = || value.as_str().map(|text| text.trim().to_lowercase());
    match kind {
        Kind::Prompt | Kind::Text | Kind::Name | Kind::Dir => {
            check_text(kind, value.as_str().ok_or_else(|| expected("a string"))?, home)
                .map(Checked::Text)
        }
        Kind::Switch => value
            .as_bool()
            .or_else(|| word()?.parse().ok())
            .map(Checked::Switch)
            .ok_or_else(|| expected("true or false")),
        Kind::Number(least, most) => {
            let number = unquoted().as_f64().filter(|number| {
                number.fract() == 0.0 && (least as f64..=most as f64).contains(number)
            });
            number
                .map(|number| Checked::Number(number as i64))
                .ok_or_else(|| expected(&format!("a whole number from {least} to {most}")))
        }
        Kind::Choice(words) => word()
            .filter(|word| words.contains(&&**word))
            .map(Checked::Text)
            .ok_or_else(|| expected(&format!("one of {}", words.join(", ")))),
        Kind::Texts | Kind::Dirs => {
            let items = serde_json::from_value::<Vec<String>>(unquoted())
                .ok()
                .or_else(|| Some(vec![value.as_str()?.into()]));
            let items = items
                .filter(|items| items.len() <= MAX_ITEMS)
                .ok_or_else(|| expected(&format!("a list of at most {MAX_ITEMS} strings")))?;
            let each = if kind == Kind::Dirs { Kind::Dir } else { Kind::Text };
            items
                .iter()
                .map(|item| check_text(each, item, home))
                .collect::<std::result::Result<_, _>>()
                .map(Checked::Texts)
        }
        Kind::Schema => {
            if let Some(Err(error)) = value.as_str().map(serde_json::from_str::<Value>) {
                return Err(format!("is not valid JSON: {error}."));
            }
            let schema = Some(unquoted()).filter(|schema| {
                schema.is_object() && schema.get("type").is_none_or(|kind| kind == "object")
            });
            schema
                .map(|schema| Checked::Text(schema.to_string()))
                .ok_or_else(|| expected("a JSON Schema whose type is \"object\""))
        }
    }
}

fn check_text(kind: Kind, text: &str, home: &Path) -> std::result::Result<String, Problem> {
    let size = text.len();
    match kind {
        _ if text.trim().is_empty() => Err("is empty. Give it a value, or leave it out.".into()),
        Kind::Prompt if size > MAX_PROMPT => Err(format!(
            "has {size} bytes, and the limit is {MAX_PROMPT} (120 KiB). Put the material in a \
             file and name that file."
        )),
        Kind::Prompt => Ok(text.into()),
        _ if size > MAX_TEXT => Err(format!("has {size} bytes, and the limit is {MAX_TEXT}.")),
        _ if text.contains('\0') => Err("holds a NUL character.".into()),
        Kind::Name
            if text.trim().starts_with('-') || size > 120 || text.contains(char::is_control) =>
        {
            Err(format!(
                "must be a short name that does not start with \"-\", not {:?}.",
                clip(text, 200)
            ))
        }
        Kind::Name => Ok(text.trim().into()),
        Kind::Dir => {
            existing_dir(&path_of_uri(text).unwrap_or_else(|| expand_home(Path::new(text), home)))
        }
        _ => Ok(text.into()),
    }
}

/// A mistyped directory is never created, and never replaced by another.
pub fn existing_dir(path: &Path) -> std::result::Result<String, Problem> {
    let shown = path.display();
    if !path.is_absolute() {
        return Err(format!("must be an absolute path, not {shown}."));
    }
    let dir = os::resolve(path).map_err(|error| {
        format!("names {shown}, which cannot be opened: {error}. Check the path.")
    })?;
    if !dir.is_dir() {
        return Err(format!("names {shown}, which is not a directory."));
    }
    dir.into_os_string()
        .into_string()
        .map_err(|_| format!("names {shown}, whose real path is not UTF-8."))
}
