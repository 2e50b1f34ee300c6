//! Small pieces that every layer uses. They know nothing of agy, jobs or MCP.

pub mod clock;
pub mod crew;
pub mod disk;
pub mod error;
pub mod json;
pub mod lines;
pub mod raw_json;
pub mod text;

use std::cmp::Ordering;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{io, thread};

/// Starts a named thread that nobody joins.
pub fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    thread::Builder::new().name(name.into()).spawn(work).map(drop)
}

/// Runs two pieces of work side by side.
pub fn both<A, B: Send>(
    here: impl FnOnce() -> A,
    beside: impl FnOnce() -> B + Send,
) -> io::Result<(A, B)> {
    thread::scope(|scope| {
        let beside = thread::Builder::new().name("beside".into()).spawn_scoped(scope, beside)?;
        Ok((here(), beside.join().map_err(|_| io::Error::other("a thread failed"))?))
    })
}

/// A stable sort for lists whose sorting takes no time that matters. The standard one adds 5 KB to
/// the program wherever it is called.
pub fn sort_by<T, K: Ord>(items: &mut Vec<T>, key: impl Fn(&T) -> K) {
    let keys: Vec<_> = items.iter().map(key).collect();
    let order = order(keys.len(), &|a, b| keys[a].cmp(&keys[b]));
    let mut unsorted: Vec<_> = items.drain(..).map(Some).collect();
    items.extend(order.into_iter().filter_map(|at| unsorted[at].take()));
}

fn order(count: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut order: Vec<_> = (0..count).collect();
    order.sort_by(|&a, &b| compare(a, b));
    order
}

/// One failed thread must not take down the others that share its mutex.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A quick hash whose values are stored, so it may never change. It does not resist collisions.
pub fn hash(bytes: &[u8]) -> u64 {
    hash_more(bytes.len() as u64, bytes)
}

/// `hash` in pieces. The first state is the whole length, and every piece but the last is a
/// multiple of eight bytes long.
pub fn hash_more(state: u64, bytes: &[u8]) -> u64 {
    let mix = |state: u64, word: u64| {
        let product = u128::from(state ^ word) * 0x9e37_79b9_7f4a_7c15;
        product as u64 ^ (product >> 64) as u64
    };
    let (words, rest) = bytes.as_chunks::<8>();
    let state = words.iter().fold(state, |state, word| mix(state, u64::from_le_bytes(*word)));
    rest.iter().fold(state, |state, &byte| mix(state, byte.into()))
}

/// The line that follows a stored line of JSON: damage can leave valid JSON with another meaning.
pub fn checksum_line(line: &[u8]) -> String {
    format!("{:016x}\n", hash(line))
}
