//! The ways in which seeded chance spoils bytes and JSON.

use crate::kit::*;

impl Dice {
    #[track_caller]
    pub fn one_of<T: Clone>(&mut self, choices: &[T]) -> T {
        self.pick(choices).unwrap()
    }

    /// What a crash, a disk or a careless tool leaves of these bytes.
    pub fn damage(&mut self, bytes: &[u8]) -> Vec<u8> {
        let start = self.below(bytes.len());
        let end = bytes.len().min(start + 1 + self.below(12));
        let (before, span, after) = (&bytes[..start], &bytes[start..end], &bytes[end..]);
        let middle = match self.below(7) {
            0 => return before.into(),
            1 => Vec::new(),
            2 => span.repeat(2),
            3 => vec![self.one_of(&[0, 0xff]); span.len()],
            4 => span.iter().map(|_| self.below(256) as u8).collect(),
            5 => [self.one_of(&["\"", "\\", "{", "[", "\\ud800", "-1e999"]).as_bytes(), span]
                .concat(),
            _ => {
                let mut flipped = span.to_vec();
                flipped.iter_mut().take(1).for_each(|byte| *byte ^= 1 << self.below(8));
                flipped
            }
        };
        [before, &middle, after].concat()
    }

    /// A database with one bit flipped, in a byte that is in use: most of its pages are zeros.
    pub fn scratch(&mut self, database: &[u8]) -> Vec<u8> {
        let mut bytes = database.to_vec();
        let at = std::iter::repeat_with(|| self.below(bytes.len())).find(|&at| bytes[at] != 0);
        bytes[at.unwrap()] ^= 1 << self.below(8);
        bytes
    }

    /// A value that lies at some edge.
    pub fn odd_value(&mut self) -> Value {
        match self.below(8) {
            0 => self
                .one_of(&["\u{1}", "字", "\"", "a/"])
                .repeat(self.one_of(&[100, 2700, 9000]))
                .into(),
            1 => json!([self.odd_value(), self.odd_value()]),
            2 => json!({"type": self.odd_value()}),
            3 => self.one_of(&[json!(null), json!(true), json!(false), json!([]), json!({})]),
            4 => self.one_of(&[json!(u64::MAX), json!(i64::MIN), json!(1e308), json!(0.5)]),
            5 => self.one_of(&[-1_i64, 0, 1, 60, u32::MAX.into()]).into(),
            _ => self
                .one_of(&["", " ", "\0", "-x", "..", "%", "é😀", "file://%", "1", "[\"\"]"])
                .into(),
        }
    }

    /// Still JSON, but one value somewhere inside is odd or gone.
    pub fn distort(&mut self, value: &Value) -> Value {
        let mut value = value.clone();
        match &mut value {
            Value::Object(fields) if !fields.is_empty() && self.below(8) > 0 => {
                let name = self.one_of(&fields.keys().cloned().collect::<Vec<_>>());
                let old = fields.remove(&name).unwrap();
                if self.below(8) > 0 {
                    fields.insert(name, self.distort(&old));
                }
            }
            Value::Array(items) if !items.is_empty() && self.below(8) > 0 => {
                let at = self.below(items.len());
                items[at] = self.distort(&items[at]);
            }
            other => *other = self.odd_value(),
        }
        value
    }

    /// Lines of JSON, damaged as bytes or with one line distorted.
    pub fn spoil(&mut self, bytes: &[u8]) -> Vec<u8> {
        let mut lines: Vec<_> = bytes.split(|&byte| byte == b'\n').map(Vec::from).collect();
        let at = self.below(lines.len() - 1);
        match serde_json::from_slice(&lines[at]) {
            Ok(value) if self.below(2) == 0 => lines[at] = self.distort(&value).to_string().into(),
            _ => return self.damage(bytes),
        }
        lines.join(&b'\n')
    }
}
