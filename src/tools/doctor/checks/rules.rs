//! The rules and hooks that the user has saved in agy, and what they do to jobs.

use super::{Finding, Problem, problem};
use crate::agy::install::sandbox_works;
use crate::agy::settings::rule::{List, READ, Rule, Scope};
use crate::agy::settings::{UserSettings, approving_hooks};
use crate::agy::store::Store;
use crate::config::Config;
use crate::util::text::some_of;
use std::sync::Arc;

pub fn settings(config: &Arc<Config>) -> Finding {
    let user = UserSettings::read(&config.home)?;
    if sandbox_works(config) {
        user.check_for_sandbox()?;
    }
    let mut detail = format!(
        "Jobs keep your {} deny rules, and edit jobs your {} command rules.",
        user.global(List::Deny).count(),
        user.allowed_commands().count()
    );
    let is_resolved =
        |rule: &Rule| rule.scope == Scope::Global && rule.list != List::Allow && rule.is_relative();
    if let Some(rules) = named(&user, &is_resolved) {
        detail += &format!(" Each job resolves the paths of {rules}.");
    }
    Ok(detail)
}

pub fn grants(config: &Arc<Config>) -> Finding {
    let user = UserSettings::read(&config.home)
        .map_err(|_| problem("Not checked: agy's settings cannot be read.", "See agy_settings."))?;
    let asks = named(&user, &|rule| rule.list == List::Ask).map_or(String::new(), |rules| {
        format!(" These ask, which ends an edit job's turn even with allow_commands: {rules}.")
    });
    // An edit job reads everything anyway, and its own rules deny URLs and MCP tools.
    let widens = |rule: &Rule| {
        rule.is_grant() && ![READ, "read_url", "execute_url", "mcp"].contains(&rule.action())
    };
    let grants = named(&user, &widens).map(|rules| {
        format!(
            "Edit jobs also get these grants, which read jobs deny outside build caches: {rules}."
        )
    });
    let for_reading = user.rules.iter().try_for_each(|rule| rule.check_for_reading(&config.home));
    match (for_reading.map_err(Problem::from), grants) {
        (Err(Problem { detail, fix }), grants) => {
            Err(problem(format!("{detail} {}{asks}", grants.unwrap_or_default()).trim_end(), fix))
        }
        (Ok(()), Some(grants)) => Err(problem(
            grants + &asks,
            "Remove those that jobs should not have. A granted command may leave the sandbox.",
        )),
        (Ok(()), None) => Ok(format!(
            "agy's shared and project grants add nothing to an edit job, and read jobs deny them \
 outside system folders, toolchains and build caches.{asks}"
        )),
    }
}

pub fn hooks(config: &Arc<Config>) -> Finding {
    let names = approving_hooks(&config.home)?;
    if names.is_empty() {
        return Ok("No global hook of agy's can approve a request.".into());
    }
    Err(problem(
        format!(
            "These hooks in {} run before a tool, and can approve what a job's rules deny: {}.",
            Store::new(&config.home).hooks_file().display(),
            some_of(names)
        ),
        "Check that none of them answers auto_approve, or remove them.",
    ))
}

fn named(user: &UserSettings, fits: &dyn Fn(&Rule) -> bool) -> Option<String> {
    let names: Vec<_> = user.rules.iter().filter(|rule| fits(rule)).map(Rule::named).collect();
    (!names.is_empty()).then(|| some_of(names))
}
