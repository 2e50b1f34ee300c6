//! Job ids: 16 characters that sort by time and are safe as a file name.

use crate::util::clock;
use crate::util::json::Json;
use serde_json::Value;
use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

const DIGITS: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";
const LENGTH: usize = 16;
/// The bits below the time, which is in microseconds.
const RANDOM_BITS: u32 = 25;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct JobId(u128);

impl JobId {
    pub fn new() -> JobId {
        let random = RandomState::new().hash_one(std::process::id()) >> (u64::BITS - RANDOM_BITS);
        JobId(clock::now().as_micros() << RANDOM_BITS | u128::from(random))
    }

    pub fn parse(text: &str) -> Option<JobId> {
        let push = |id: u128, digit| Some(id << 5 | DIGITS.binary_search(&digit).ok()? as u128);
        text.bytes().try_fold(0, push).filter(|_| text.len() == LENGTH).map(JobId)
    }

    pub fn created(self) -> Duration {
        Duration::from_micros((self.0 >> RANDOM_BITS) as u64)
    }
}

impl fmt::Display for JobId {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        (0..LENGTH).rev().try_for_each(|place| {
            fmt::Write::write_char(out, DIGITS[(self.0 >> (5 * place)) as usize & 31].into())
        })
    }
}

impl Json for JobId {
    fn to_json(&self) -> Value {
        self.to_string().into()
    }
    fn from_json(value: &Value) -> Option<Self> {
        JobId::parse(value.as_str()?)
    }
}
