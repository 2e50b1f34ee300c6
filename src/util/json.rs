//! Structs and enums to and from JSON.

use serde_json::Value;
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

/// An object of the fields that are not `null`.
pub fn object(fields: &mut [(&str, Value)]) -> Value {
    let mut object = serde_json::Map::new();
    for (name, value) in fields.iter_mut().filter(|(_, value)| !value.is_null()) {
        object.insert((*name).into(), value.take());
    }
    object.into()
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
                use $crate::util::json::Json;
                $crate::util::json::object(&mut [$((stringify!($field), Json::to_json(&self.$field)),)*])
            }
            fn from_json(value: &serde_json::Value) -> Option<Self> {
                value.as_object()?;
                use $crate::util::json::Json;
                Some(Self { $($field: Json::from_json(&value[stringify!($field)])?,)* })
            }
        }
    };
}
pub(crate) use json_struct;

/// Declares an enum whose JSON form is one word.
macro_rules! json_enum {
    ($(#[$meta:meta])* $vis:vis enum $name:ident {
        $($(#[$case_meta:meta])* $case:ident = $word:literal,)*
    }) => {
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
