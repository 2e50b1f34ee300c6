//! Keeping a reply within its size, and cutting long text into pages that join exactly.

use crate::util::error::{Reason, Result, invalid};
use crate::util::text;
use serde_json::Value;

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

    /// The first items, as many as fit.
    pub fn take(&mut self, items: impl IntoIterator<Item = Value>) -> Vec<Value> {
        let fits =
            |item: &Value| self.0.checked_sub(size(item) + 1).map(|left| self.0 = left).is_some();
        items.into_iter().take_while(fits).collect()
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
        if offset == 0 && page.is_empty() && total > 0 && self.0 >= 6 {
            return Err(
                Reason::Interrupted.because("The stored text is damaged and cannot be read.")
            );
        }
        if offset > total || (page.is_empty() && offset < total && self.0 >= 6) {
            return Err(invalid(format!(
                "offset {offset} is not the start of a character in these {total} bytes. Use a \
                 reply's next_offset."
            )));
        }
        Ok((page.into(), Some(offset + page.len() as u64).filter(|&next| next < total)))
    }
}

pub fn size(value: &Value) -> usize {
    value.to_string().len()
}
