//! A cheap look into a line of JSON that agy wrote. One pass finds where each field is, and only
//! the fields that are asked for are decoded: building a `Value` of each line is several times too
//! slow for agy's streams and logs, and can take thirty times the line's size.

use serde_json::value::RawValue;
use std::ops::Range;
use std::rc::Rc;

/// Objects that are deeper or larger than this are passed over whole, and seem to have no fields.
const DEEPEST: usize = 5;
const MOST_FIELDS: usize = 1024;

struct Field<'a> {
    name: &'a str,
    json: &'a str,
    /// How many of the fields that follow are inside this one.
    inner: usize,
}

/// An object's fields.
#[derive(Default)]
pub struct Fields<'a> {
    all: Option<Rc<Vec<Field<'a>>>>,
    own: Range<usize>,
}

impl<'a> Fields<'a> {
    /// None unless the text is one whole object.
    pub fn parse(text: &'a str) -> Option<Self> {
        let mut scanner = Scanner::new(text);
        scanner.object(DEEPEST)?;
        scanner.peek().is_none().then(|| scanner.into_fields())
    }

    /// The fields of an object as far as it can be read.
    pub fn salvage(text: &'a str) -> Self {
        let mut scanner = Scanner::new(text);
        scanner.object(0);
        scanner.into_fields()
    }

    fn find(&self, name: &str) -> Option<(usize, &Field<'a>)> {
        let (fields, mut at) = (self.all.as_ref()?.get(..self.own.end)?, self.own.start);
        while fields.get(at)?.name != name {
            at += 1 + fields[at].inner;
        }
        Some((at, &fields[at]))
    }

    /// A field's JSON text, unless it is absent or `null`. The strings in it are not yet checked.
    pub fn raw(&self, name: &str) -> Option<&'a str> {
        self.find(name).map(|(_, field)| field.json).filter(|&json| json != "null")
    }

    pub fn valid_json(&self, name: &str) -> Option<&'a str> {
        self.raw(name).filter(|json| serde_json::from_str::<&RawValue>(json).is_ok())
    }

    /// A field that holds an object; empty if it holds anything else.
    pub fn object(&self, name: &str) -> Fields<'a> {
        let inner = |(at, field): (usize, &Field)| Fields {
            all: self.all.clone(),
            own: at + 1..at + 1 + field.inner,
        };
        self.find(name).map(inner).unwrap_or_default()
    }

    /// The objects in a field that holds an array.
    pub fn objects(&self, name: &str) -> impl Iterator<Item = Fields<'a>> + use<'a> {
        let mut array = Scanner::new(self.raw(name).unwrap_or_default());
        let mut separator = b'[';
        let next = move || {
            array.expect(std::mem::replace(&mut separator, b','))?;
            array.value(0)
        };
        std::iter::from_fn(next).fuse().filter_map(Fields::parse)
    }

    /// A string field that is not empty.
    pub fn text(&self, name: &str) -> Option<String> {
        serde_json::from_str(self.raw(name)?).ok().filter(|text: &String| !text.is_empty())
    }

    /// A string field as it is written, for comparing with a tag; empty if it is no string.
    pub fn word(&self, name: &str) -> &'a str {
        self.raw(name)
            .and_then(|json| json.strip_prefix('"')?.strip_suffix('"'))
            .unwrap_or_default()
    }

    pub fn number<T: std::str::FromStr>(&self, name: &str) -> Option<T> {
        self.raw(name)?.parse().ok()
    }
}

struct Scanner<'a> {
    text: &'a str,
    at: usize,
    fields: Vec<Field<'a>>,
}

impl<'a> Scanner<'a> {
    fn new(text: &'a str) -> Self {
        Scanner { text, at: 0, fields: Vec::with_capacity(16) }
    }

    fn into_fields(self) -> Fields<'a> {
        Fields { own: 0..self.fields.len(), all: Some(self.fields.into()) }
    }

    /// The next byte that is no white space.
    #[inline(always)]
    fn peek(&mut self) -> Option<u8> {
        while self.text.as_bytes().get(self.at)?.is_ascii_whitespace() {
            self.at += 1;
        }
        Some(self.text.as_bytes()[self.at])
    }

    #[inline(always)]
    fn expect(&mut self, byte: u8) -> Option<()> {
        (self.peek()? == byte).then(|| self.at += 1)
    }

    fn object(&mut self, depth: usize) -> Option<()> {
        self.expect(b'{')?;
        if self.expect(b'}').is_some() {
            return Some(());
        }
        let first = self.fields.len();
        while self.fields.len() - first < MOST_FIELDS {
            let (name, own) = (self.string()?, self.fields.len());
            self.expect(b':')?;
            self.fields.push(Field { name, json: "", inner: 0 });
            self.fields[own].json = self.value(depth)?;
            self.fields[own].inner = self.fields.len() - own - 1;
            if self.expect(b',').is_none() {
                return self.expect(b'}');
            }
        }
        None
    }

    fn value(&mut self, depth: usize) -> Option<&'a str> {
        let (first, start, known) = (self.peek()?, self.at, self.fields.len());
        let scanned = match first {
            b'"' => self.string().is_some(),
            b'{' => {
                depth > 0 && self.object(depth - 1).is_some() && self.fields.len() < MOST_FIELDS / 2
            }
            _ => false,
        };
        if !scanned {
            self.fields.truncate(known);
            let mut rest =
                serde_json::Deserializer::from_str(&self.text[start..]).into_iter::<&RawValue>();
            self.at = start + rest.next()?.ok()?.get().len();
        }
        Some(&self.text[start..self.at])
    }

    /// What stands between a string's quotes.
    #[inline(always)]
    fn string(&mut self) -> Option<&'a str> {
        self.expect(b'"')?;
        let start = self.at;
        loop {
            // Names and tags are over before a search by whole words would have begun.
            let near =
                self.text.as_bytes()[self.at..].iter().take(32).position(|&byte| byte == b'"');
            self.at += near.or_else(|| self.text[self.at..].find('"'))? + 1;
            let inside = &self.text[start..self.at - 1];
            if inside.bytes().rev().take_while(|&byte| byte == b'\\').count() % 2 == 0 {
                return Some(inside);
            }
        }
    }
}
