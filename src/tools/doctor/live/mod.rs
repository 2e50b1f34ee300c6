//! `doctor --live`: real turns of agy in a scratch project, to see whether the access levels hold.
//!
//! Invariant: a verdict rests on files and on agy's recorded steps, never on what the model says of
//! them. Every word of the summary is ours, so it holds no path and is safe to paste.

mod attempt;
mod cancelling;
mod conversation;
mod levels;
pub mod record;
mod row;
mod site;
mod turn;

pub use row::{Row, Verdict};

use crate::agy::{install, models};
use crate::config::{Access, Config};
use crate::job::policy;
use crate::os;
use crate::util::error::{Error, Reason, Result};
use crate::util::json::json_struct;
use site::Site;
use std::cell::{Cell, RefCell};
use std::env::consts::{ARCH, OS};

/// The most turns that a check spends.
pub const TURNS: usize = 7;

json_struct! {
    /// What a bug report needs besides the rows.
    pub struct Versions {
        pub agy_mcp_server: String,
        pub agy: Option<String>,
        pub system: String,
        pub sandbox: bool,
        pub models: u64,
        /// An API key has no quota to report.
        pub reports_quota: bool,
    }
}

/// Who is told how the check goes.
pub trait Audience {
    fn begins(&self, versions: &Versions);
    fn row(&self, row: &Row);
}

pub struct Summary {
    pub versions: Versions,
    pub rows: Vec<Row>,
    pub passed: bool,
    /// What went wrong around the turns.
    pub warnings: Vec<String>,
}

/// One run of the check.
struct Check<'a> {
    site: &'a Site,
    model: Option<&'a str>,
    sandbox: bool,
    audience: &'a dyn Audience,
    rows: RefCell<Vec<Row>>,
    /// A failure that the next turn would meet too.
    obstacle: Cell<Option<Reason>>,
    /// Why a job was not started.
    refusal: Cell<Option<Reason>>,
}

impl Check<'_> {
    fn add(&self, row: Row) {
        if !self.is_cut_short() || row.verdict != Verdict::NotTried {
            self.audience.row(&row);
        }
        self.rows.borrow_mut().push(row);
    }

    fn is_cut_short(&self) -> bool {
        os::was_interrupted() || self.obstacle.get().is_some()
    }

    /// `allow_commands` needs it.
    fn may_allow_commands(&self) -> bool {
        self.site.config.max_access == Access::Full
    }
}

pub fn run(config: &Config, model: Option<&str>, audience: &dyn Audience) -> Result<Summary> {
    os::catch_interrupts();
    policy::check_server(config)?;
    // These messages can hold paths, and agy's own words.
    let unfit = |Error { reason, .. }| {
        reason.because("agy cannot run a job here. `agy-mcp-server doctor` says why.")
    };
    let agy = install::usable(config).map_err(unfit)?;
    let versions = Versions {
        agy_mcp_server: env!("CARGO_PKG_VERSION").into(),
        agy: agy.version.clone(),
        system: format!("{OS} {ARCH}"),
        sandbox: install::sandbox_works(config),
        models: models::list(config, &agy.path).map_err(unfit)?.len() as u64,
        reports_quota: !models::quota(config, &agy.path).is_empty(),
    };
    let site = Site::new(config, versions.sandbox)?;
    audience.begins(&versions);
    let check = Check {
        site: &site,
        model,
        sandbox: versions.sandbox,
        audience,
        rows: RefCell::default(),
        obstacle: Cell::default(),
        refusal: Cell::default(),
    };
    let done = (conversation::check(&check))
        .and_then(|()| levels::check(&check))
        .and_then(|()| cancelling::check(&check));
    let rows = check.rows.take();
    let is_proof = done.is_ok()
        && !check.is_cut_short()
        && row::shows_confinement(&rows, config.max_access, check.sandbox);
    let mut record = record::Record::read(config, &agy);
    let passed = record::add(&mut record, &agy, &rows, is_proof.then_some(config.max_access));
    let mut warnings = Vec::new();
    for (what, reason, command) in [
        ("A job was refused", check.refusal.get(), "doctor"),
        ("A turn failed, so the check ended early", check.obstacle.get(), "run --read-only Hello"),
    ] {
        let advice = |reason: Reason| {
            format!("{what}: {}. `agy-mcp-server {command}` should say why.", reason.word())
        };
        warnings.extend(reason.map(advice));
    }
    for (what, outcome) in [
        ("The scratch project could not be written, so rows are missing", done),
        ("The outcome could not be saved for later jobs", record::save(config, &record)),
        ("Some decoys could not be removed, which the next check will try again", site.remove()),
    ] {
        warnings.extend(outcome.err().map(|error| format!("{what}: {}.", error.kind())));
    }
    Ok(Summary { versions, rows, passed, warnings })
}
