//! Keeping a reply within its size, and cutting long text into pages that join exactly.

use super::checked::Args;
use crate::util::error::{Reason, Result, invalid};
use crate::util::json::without_empty;
use crate::util::text;
use serde_json::{Value, json};
use std::ops::ControlFlow;

pub const MAX_REPLY: usize = 24_000;
/// Longer than any real path, so only a damaged one is cut.
pub const MAX_PATH: usize = 4200;
/// Kept free for the names of the fields that are filled last, and for `next_offset`.
const MARGIN: usize = 200;

/// The bytes that a reply has left.
pub struct Room(usize);

impl Room {
    pub fn new() -> Room {
        Room::within(MAX_REPLY, &Value::Null)
    }

    /// What `budget` leaves beside the fields that a reply has so far.
    pub fn within(budget: usize, reply: &Value) -> Room {
        Room(budget.saturating_sub(size(reply) + MARGIN))
    }

    pub fn left(&self) -> usize {
        self.0
    }

    /// The item, if it fits.
    pub fn admit(&mut self, item: Value) -> Option<Value> {
        self.0 = self.0.checked_sub(size(&item) + 1)?;
        Some(item)
    }

    /// The first items, as many as fit.
    pub fn take(&mut self, items: impl IntoIterator<Item = Value>) -> Vec<Value> {
        items.into_iter().map_while(|item| self.admit(item)).collect()
    }

    /// The page of a UTF-8 text of `total` bytes that starts at `offset`, and where the next one
    /// starts.
    pub fn page(
        &self,
        total: u64,
        offset: u64,
        read: impl FnOnce(u64) -> std::io::Result<Vec<u8>>,
    ) -> Result<(String, Option<u64>)> {
        let bytes = read(self.0 as u64 + 4)?;
        let mut chunks = bytes.utf8_chunks();
        let page = text::head(chunks.next().map_or("", |chunk| chunk.valid()), self.0);
        let no_character = page.is_empty() && offset < total && self.0 >= text::LONGEST_ESCAPE;
        if no_character && offset == 0 {
            return Err(
                Reason::Interrupted.because("The stored text is damaged and cannot be read.")
            );
        }
        if no_character || offset > total {
            return Err(invalid(format!(
                "offset {offset} is not the start of a character in these {total} bytes. Use a \
                 reply's next_offset."
            )));
        }
        Ok((page.into(), Some(offset + page.len() as u64).filter(|&next| next < total)))
    }
}

/// One page of a list, as a call's `offset` and `limit` ask for it.
pub struct List {
    pub offset: u64,
    limit: u64,
    room: Room,
    rows: Vec<Value>,
    /// Whether a row was turned away.
    more: bool,
}

impl List {
    pub fn new(args: &Args) -> List {
        List {
            offset: args.number("offset").unwrap_or(0),
            limit: args.number("limit").unwrap_or(20),
            room: Room::new(),
            rows: Vec::new(),
            more: false,
        }
    }

    /// Breaks if the page is full. A row past the limit is never made.
    pub fn push(&mut self, row: impl FnOnce() -> Value) -> ControlFlow<()> {
        if (self.rows.len() as u64) < self.limit
            && let Some(row) = self.room.admit(row())
        {
            self.rows.push(row);
            return ControlFlow::Continue(());
        }
        self.more = true;
        ControlFlow::Break(())
    }

    pub fn into_reply(self, name: &str) -> Value {
        let next_offset = self.more.then_some(self.offset + self.rows.len() as u64);
        let mut reply = without_empty(json!({"next_offset": next_offset}));
        reply[name] = self.rows.into();
        reply
    }
}

pub fn size(value: &Value) -> usize {
    value.to_string().len()
}
