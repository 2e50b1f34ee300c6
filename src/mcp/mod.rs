//! The Model Context Protocol on stdio, in both of its eras.
//!
//! Invariant: nothing here knows of agy, and no job depends on this process staying alive.

mod calls;
mod clients;
mod message;
mod protocol;
mod server;
mod stdio;

pub use server::serve;
