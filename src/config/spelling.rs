//! Variables that look like settings and are none. A misspelt restriction would restrict nothing.

use super::{ALLOWED_DIRS, JOB_MARKER, MAX_ACCESS, SETTINGS};
use crate::util::error::{Result, invalid};
use std::env;

const PREFIX: &str = "ANTIGRAVITY_MCP_";
/// Each restriction, with the ways in which its name, after the prefix, may be misremembered.
const RESTRICTIONS: [(&str, &[&str]); 2] = [
    (MAX_ACCESS, &["MAXACCESS", "MAXIMUMACCESS", "MAXACCESSLEVEL", "ACCESS", "ACCESSLEVEL"]),
    (
        ALLOWED_DIRS,
        &["ALLOWEDDIRS", "ALLOWEDDIRECTORIES", "ALLOWEDFOLDERS", "ALLOWEDPATHS", "ALLOWEDROOTS"],
    ),
];

/// An error if a variable is set that was probably meant to restrict jobs.
pub fn check_restrictions() -> Result<()> {
    strangers().try_for_each(|name| match meant_restriction(&name) {
        None => Ok(()),
        Some(meant) => Err(invalid(format!(
            "The variable {name:?} is no setting but looks like {meant}, so no job is started. \
             Rename or remove it where this server is registered, then restart the client."
        ))),
    })
}

/// The variables that have our prefix and mean nothing to us.
pub fn unknown_settings() -> Vec<String> {
    strangers().filter(|name| name.to_uppercase().starts_with(PREFIX)).collect()
}

/// The names of all variables that we do not read.
fn strangers() -> impl Iterator<Item = String> {
    let reads = |name: &str, setting: &str| {
        name == setting || (env::consts::FAMILY == "windows" && name.eq_ignore_ascii_case(setting))
    };
    env::vars_os().map(|(name, _)| name.to_string_lossy().into_owned()).filter(move |name| {
        !SETTINGS.iter().chain(&[JOB_MARKER]).any(|setting| reads(name, setting))
    })
}

fn meant_restriction(name: &str) -> Option<&'static str> {
    let name = name.to_uppercase();
    let words: Vec<_> = name.split(|c: char| !c.is_alphanumeric()).collect();
    let is_ours = |word: &str| word == "AGY" || edit_distance(word, "ANTIGRAVITY") <= 2;
    let rest = words.split_first().filter(|(first, _)| is_ours(first)).map(|(_, rest)| {
        rest.iter().copied().filter(|word| !["MCP", "SERVER"].contains(word)).collect::<String>()
    });
    let is_near = |(setting, forms): &(&str, &[&str])| {
        edit_distance(&name, setting) <= 2
            || rest
                .as_ref()
                .is_some_and(|rest| forms.iter().any(|form| edit_distance(rest, form) <= 2))
    };
    RESTRICTIONS.into_iter().find(is_near).map(|(setting, _)| setting)
}

pub fn edit_distance(from: &str, to: &str) -> usize {
    let mut row: Vec<_> = (0..=to.len()).collect();
    for (done, typed) in from.bytes().enumerate() {
        let mut diagonal = std::mem::replace(&mut row[0], done + 1);
        for (at, known) in to.bytes().enumerate() {
            let cost =
                (diagonal + usize::from(typed != known)).min(row[at] + 1).min(row[at + 1] + 1);
            diagonal = std::mem::replace(&mut row[at + 1], cost);
        }
    }
    row[to.len()]
}
