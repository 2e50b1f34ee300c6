//! Reading a few fields of JSON that may be huge. A `Value` of it, or even a map of its fields, can
//! take thirty times its size. So `serde_json` is given one member at a time, and decodes only
//! those that are asked for.

use serde_json::Deserializer;
use serde_json::value::RawValue;

/// A value that is still JSON text. One that is absent or of another type reads as empty.
#[derive(Clone, Copy, Default)]
pub struct Raw<'a>(&'a str);

/// The named fields of `text`, unless it is anything but one whole object.
pub fn parse<'a, const N: usize>(text: &'a str, names: [&str; N]) -> Option<[Raw<'a>; N]> {
    let (found, rest) = read_fields(text, names)?;
    (rest.trim_ascii() == "}").then_some(found)
}

/// The named fields of an object, as far as it can be read.
pub fn salvage<'a, const N: usize>(text: &'a str, names: [&str; N]) -> [Raw<'a>; N] {
    read_fields(text, names).map_or([Raw::default(); N], |(found, _)| found)
}

impl<'a> Raw<'a> {
    /// None for `null` too.
    pub fn json(self) -> Option<&'a str> {
        Some(self.0).filter(|&json| !matches!(json, "" | "null"))
    }

    /// Each call reads the whole object, so ask for all at once.
    pub fn fields<const N: usize>(self, names: [&str; N]) -> [Raw<'a>; N] {
        salvage(self.0, names)
    }

    pub fn field(self, name: &str) -> Raw<'a> {
        self.fields([name])[0]
    }

    /// The objects in an array.
    pub fn objects(self) -> impl Iterator<Item = Raw<'a>> {
        let first = self.0.strip_prefix('[').and_then(next_value);
        let elements = std::iter::successors(first, |(_, rest)| next_value(after(',', rest)?));
        elements.map(|(json, _)| Raw(json)).filter(|element| element.0.starts_with('{'))
    }

    /// A string that is not empty.
    pub fn text(self) -> Option<String> {
        serde_json::from_str(self.json()?).ok().filter(|text: &String| !text.is_empty())
    }

    /// A string as it is written, for comparing with a tag.
    pub fn word(self) -> &'a str {
        unquoted(self.0).unwrap_or_default()
    }

    pub fn number<T: std::str::FromStr>(self) -> Option<T> {
        self.0.parse().ok()
    }
}

/// The first field of each name, and what follows the last field that is whole.
fn read_fields<'a, const N: usize>(
    text: &'a str,
    names: [&str; N],
) -> Option<([Raw<'a>; N], &'a str)> {
    let (mut found, mut rest) = ([Raw::default(); N], after('{', text)?);
    let mut next = Some(rest);
    while let Some((name, json, left)) = next.and_then(next_field) {
        if let Some(at) = names.iter().position(|&wanted| wanted == name)
            && found[at].0.is_empty()
        {
            found[at] = Raw(json);
        }
        (rest, next) = (left, after(',', left));
    }
    Some((found, rest))
}

/// A name, its value, and what is left.
fn next_field(text: &str) -> Option<(&str, &str, &str)> {
    let (name, rest) = next_value(text)?;
    let (json, rest) = next_value(after(':', rest)?)?;
    Some((unquoted(name)?, json, rest))
}

/// The value at the start of `text`, and what is left.
fn next_value(text: &str) -> Option<(&str, &str)> {
    let mut values = Deserializer::from_str(text).into_iter::<&RawValue>();
    Some((values.next()?.ok()?.get(), text.get(values.byte_offset()..)?))
}

fn after(mark: char, text: &str) -> Option<&str> {
    text.trim_ascii_start().strip_prefix(mark)
}

fn unquoted(json: &str) -> Option<&str> {
    json.strip_prefix('"')?.strip_suffix('"')
}
