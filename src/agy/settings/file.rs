//! Reading one of agy's JSON files as agy does.

use crate::util::error::{At, Result, if_present, invalid};
use serde_json::Value;
use std::fs;
use std::path::Path;

pub type Parsed<T> = std::result::Result<T, String>;

/// Hands the file's JSON to `take`, unless it is missing or empty. A file that cannot be read is an
/// error: a job would run without knowing the user's rules.
pub fn read(path: &Path, take: &mut dyn FnMut(&str) -> Parsed<()>) -> Result<()> {
    let bytes = if_present(fs::read(path)).at(path)?.unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    let text = text.trim_start_matches('\u{feff}').trim();
    if text.is_empty() {
        return Ok(());
    }
    let valid = serde_json::from_str::<Value>(text).map_err(|error| error.to_string());
    valid.and_then(|_| take(text)).map_err(|problem| {
        invalid(format!(
            "agy's settings in {} cannot be read, so its rules are unknown: {problem}. Repair \
             that file; it must be JSON in UTF-8.",
            path.display()
        ))
    })
}

/// The JSON text of every field of this name in these objects. agy is written in Go, which matches
/// keys in any letter case and merges repeated objects; a `Value` would keep only the last.
pub fn fields<'a>(objects: &[&'a str], name: &str) -> Parsed<Vec<&'a str>> {
    let mut found = Vec::new();
    for object in objects.iter().filter(|&&object| object != "null") {
        let mut rest = (object.strip_prefix('{'))
            .ok_or_else(|| format!("what should hold `{name}` is not an object"))?;
        while let Some(((key, _), (_, value))) = next_value(&mut rest).zip(next_value(&mut rest)) {
            if key.as_str().is_some_and(|key| key.eq_ignore_ascii_case(name)) {
                found.push(value);
            }
        }
    }
    Ok(found)
}

/// Takes the next key or value, and its text, from the inside of a valid object.
fn next_value<'a>(rest: &mut &'a str) -> Option<(Value, &'a str)> {
    let start = rest.trim_start_matches(|c: char| c.is_whitespace() || c == ':' || c == ',');
    let mut values = serde_json::Deserializer::from_str(start).into_iter();
    let value = values.next()?.ok()?;
    let (text, after) = start.split_at_checked(values.byte_offset())?;
    *rest = after;
    Some((value, text))
}

pub fn lists(objects: &[&str], name: &str) -> Parsed<Vec<Vec<String>>> {
    let strings = |text| {
        let list: Option<Vec<String>> =
            serde_json::from_str(text).map_err(|_| format!("`{name}` is not a list of strings"))?;
        Ok(list.unwrap_or_default().iter().map(|entry| entry.trim().into()).collect())
    };
    fields(objects, name)?.into_iter().map(strings).collect()
}
