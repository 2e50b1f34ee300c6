//! Input that is random, damaged or at a limit. None of it may cause a panic, a loss or a false success.

mod archives;
mod dice;
mod events;
mod history;
mod limits;
mod records;
mod requests;
