//! Structs and enums to and from JSON, and a cheap look into JSON that others wrote.

use serde_json::Value;
use serde_json::value::RawValue;
use std::collections::BTreeMap;
use std::path::PathBuf;

/// An absent field is read as `null`, so that a record from before the field existed still opens.
pub trait Json: Sized {
    fn to_json(&self) -> Value;
    fn from_json(value: &Value) -> Option<Self>;

    fn from_slice(bytes: &[u8]) -> Option<Self> {
        Self::from_json(&serde_json::from_slice(bytes).ok()?)
    }

    fn to_line(&self) -> String {
        format!("{}\n", self.to_json())
    }
}

macro_rules! json_scalar {
    ($($type:ty: $read:expr;)*) => {$(
        impl Json for $type {
            fn to_json(&self) -> Value {
                serde_json::json!(self)
            }
            fn from_json(value: &Value) -> Option<Self> {
                ($read)(value)
            }
        }
    )*};
}

json_scalar! {
    u64: Value::as_u64;
    i64: Value::as_i64;
    f64: Value::as_f64;
    bool: |value: &Value| value.as_bool().or(value.is_null().then_some(false));
    String: |value: &Value| value.as_str().map(String::from);
}

impl Json for PathBuf {
    fn to_json(&self) -> Value {
        self.to_string_lossy().into()
    }
    fn from_json(value: &Value) -> Option<Self> {
        value.as_str().map(PathBuf::from)
    }
}

impl<T: Json> Json for Option<T> {
    fn to_json(&self) -> Value {
        self.as_ref().map_or(Value::Null, T::to_json)
    }
    fn from_json(value: &Value) -> Option<Self> {
        if value.is_null() { Some(None) } else { T::from_json(value).map(Some) }
    }
}

impl<T: Json> Json for Vec<T> {
    fn to_json(&self) -> Value {
        self.iter().map(T::to_json).collect()
    }
    fn from_json(value: &Value) -> Option<Self> {
        if value.is_null() {
            Some(Vec::new())
        } else {
            value.as_array()?.iter().map(T::from_json).collect()
        }
    }
}

/// Drops the fields of an object that say nothing: `null`, `""` and `[]`.
pub fn without_empty(mut value: Value) -> Value {
    if let Some(fields) = value.as_object_mut() {
        fields.retain(|_, field| {
            !(field.is_null() || field == "" || field.as_array().is_some_and(Vec::is_empty))
        });
    }
    value
}

/// Declares a struct whose JSON form is an object with the same field names.
macro_rules! json_struct {
    ($(#[$meta:meta])* $vis:vis struct $name:ident {
        $($(#[$field_meta:meta])* $field_vis:vis $field:ident: $type:ty,)*
    }) => {
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq)]
        $vis struct $name { $($(#[$field_meta])* $field_vis $field: $type,)* }

        impl $crate::util::json::Json for $name {
            fn to_json(&self) -> serde_json::Value {
                let fields = [$((stringify!($field), $crate::util::json::Json::to_json(&self.$field)),)*];
                fields.into_iter().filter(|(_, value)| !value.is_null()).collect()
            }
            fn from_json(value: &serde_json::Value) -> Option<Self> {
                value.as_object()?;
                Some(Self { $($field: $crate::util::json::Json::from_json(&value[stringify!($field)])?,)* })
            }
        }
    };
}
pub(crate) use json_struct;

/// Declares an enum whose JSON form is one word.
macro_rules! json_enum {
    ($(#[$meta:meta])* $vis:vis enum $name:ident { $($(#[$case_meta:meta])* $case:ident = $word:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        $vis enum $name { $($(#[$case_meta])* $case,)* }

        impl $name {
            pub fn word(self) -> &'static str {
                match self { $(Self::$case => $word,)* }
            }
        }

        impl $crate::util::json::Json for $name {
            fn to_json(&self) -> serde_json::Value {
                self.word().into()
            }
            fn from_json(value: &serde_json::Value) -> Option<Self> {
                match value.as_str()? { $($word => Some(Self::$case),)* _ => None }
            }
        }
    };
}
pub(crate) use json_enum;

/// One level of a JSON object, with its values still unparsed: what is not asked for costs no memory.
#[derive(Default)]
pub struct Fields<'a>(BTreeMap<&'a str, &'a RawValue>);

impl<'a> Fields<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        serde_json::from_str(text).ok().map(Fields)
    }

    /// A field's JSON text, unless it is absent or `null`.
    pub fn raw(&self, name: &str) -> Option<&'a str> {
        self.0.get(name).map(|value| value.get()).filter(|&text| text != "null")
    }

    /// A field that holds an object; empty if it holds anything else.
    pub fn object(&self, name: &str) -> Fields<'a> {
        self.raw(name).and_then(Fields::parse).unwrap_or_default()
    }

    /// The objects in a field that holds an array.
    pub fn objects(&self, name: &str) -> impl Iterator<Item = Fields<'a>> + use<'a> {
        let items: Vec<&RawValue> =
            self.raw(name).and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
        items.into_iter().filter_map(|item| Fields::parse(item.get()))
    }

    /// A string field that is not empty.
    pub fn text(&self, name: &str) -> Option<String> {
        serde_json::from_str(self.raw(name)?).ok().filter(|text: &String| !text.is_empty())
    }

    /// A string field that needs no escapes, such as a tag; otherwise empty.
    pub fn word(&self, name: &str) -> &'a str {
        self.raw(name).and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
    }

    pub fn number<T: std::str::FromStr>(&self, name: &str) -> Option<T> {
        self.raw(name)?.parse().ok()
    }
}
