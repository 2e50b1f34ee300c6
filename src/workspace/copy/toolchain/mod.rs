//! What the project's tools need so that they work on the copy and not on the original.

pub mod cargo;
pub mod commands;
pub mod python;
pub mod siblings;
pub mod variables;
