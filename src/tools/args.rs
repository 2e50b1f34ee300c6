//! Declaring an argument, and the schema that follows from it.

use serde_json::{Value, json};

pub struct Arg {
    pub name: &'static str,
    pub kind: Kind,
    pub required: bool,
    /// It states the default and the range in words, because some clients drop them from a schema.
    pub help: &'static str,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Prompt,
    Text,
    /// Text that becomes a flag's value, so it may not look like a flag.
    Name,
    Dir,
    Switch,
    Number(i64, i64),
    Choice(&'static [&'static str]),
    Texts,
    Dirs,
    Schema,
}

impl Arg {
    pub const fn new(name: &'static str, kind: Kind, help: &'static str) -> Arg {
        Arg { name, kind, required: false, help }
    }

    pub const fn required(self) -> Arg {
        Arg { required: true, ..self }
    }

    pub fn schema(&self) -> Value {
        let mut schema = match self.kind {
            Kind::Prompt | Kind::Text | Kind::Name | Kind::Dir => json!({"type": "string"}),
            Kind::Switch => json!({"type": "boolean"}),
            Kind::Number(..) => json!({"type": "integer"}),
            Kind::Choice(words) => json!({"type": "string", "enum": words}),
            Kind::Texts | Kind::Dirs => json!({"type": "array", "items": {"type": "string"}}),
            Kind::Schema => json!({"type": "object"}),
        };
        schema["description"] = self.help.into();
        schema
    }
}
