//! The failures that agy names only in prose, and what to do about each.

use crate::util::error::{Error, Reason};
use crate::util::text;
use std::time::Duration;

/// In the order of the verdict: the first one present wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    SignIn,
    Model,
    Quota,
    Unavailable,
    /// The server's bare code, which a passing rate limit has too.
    Exhausted,
}

const PHRASES: &[(Cause, &[&str])] = &[
    (
        Cause::SignIn,
        &[
            "authentication required",
            "authentication failed",
            "authentication timed out",
            "authentication expired",
            "please sign in",
            "verify your account to continue",
        ],
    ),
    (
        Cause::Model,
        &[
            "invalid model selection",
            "requested model was not found",
            "conflicts with --effort",
            "--effort is not supported",
            "\" effort",
            "for flag -effort",
        ],
    ),
    (Cause::Quota, &["quota reached", "credits balance is too low"]),
    (
        Cause::Unavailable,
        &[
            "no capacity available",
            "unavailable (code 503)",
            "eligibility check failed: post",
            "network issue",
            "stream was interrupted",
        ],
    ),
    (Cause::Exhausted, &["resource_exhausted"]),
];

/// The weightiest cause in these texts, with the last text that names it.
pub fn find<'a>(texts: impl IntoIterator<Item = &'a str>) -> Option<(Cause, &'a str)> {
    let cause_in = |text: &'a str| {
        let lower = text::head(text, 8192).to_lowercase();
        PHRASES
            .iter()
            .find(|(_, phrases)| phrases.iter().any(|phrase| lower.contains(phrase)))
            .map(|&(cause, _)| (cause, text))
    };
    texts
        .into_iter()
        .filter_map(cause_in)
        .reduce(|best, next| if next.0 <= best.0 { next } else { best })
}

impl Cause {
    pub fn explain(self, said: &str) -> Error {
        let said = text::clip(said.trim(), 1500);
        match self {
            // What agy said is left out: it can hold a sign-in link.
            Cause::SignIn => Reason::NotSignedIn.because(
                "agy is not signed in. Run `agy` in a terminal and sign in. If you are signed in \
                 there, the client may have dropped variables that agy needs, such as \
                 DBUS_SESSION_BUS_ADDRESS, XDG_RUNTIME_DIR, HTTPS_PROXY or GEMINI_API_KEY: \
                 forward them to this server.",
            ),
            Cause::Model => Reason::InvalidModel.because(format!(
                "agy refused the model or effort: {said}\nChoose another; \
                     antigravity_models lists their ids."
            )),
            Cause::Quota | Cause::Exhausted => Reason::QuotaExhausted.because(format!(
                "The quota is used up: {said}\nWait for the reset, or call antigravity_continue \
                 with a model from another quota group; antigravity_models shows what is left."
            )),
            Cause::Unavailable => Reason::Unavailable.because(format!(
                "agy could not reach its model: {said}\nCheck the network and \
                     HTTPS_PROXY, or try again later."
            )),
        }
    }
}

/// Reads "Resets in 2h26m13s."
pub fn resets_in(said: &str) -> Option<Duration> {
    let rest = said.rsplit_once("esets in ")?.1;
    let span =
        rest.split(|c: char| !c.is_ascii_alphanumeric() && c != '.').next()?.trim_end_matches('.');
    let seconds = span.split_inclusive(char::is_alphabetic).map(|part| {
        let (number, unit) = part.split_at(part.len() - 1);
        let (_, scale) = [("d", 86_400.0), ("h", 3600.0), ("m", 60.0), ("s", 1.0)]
            .into_iter()
            .find(|&(name, _)| name == unit)?;
        Some(number.parse::<f64>().ok()? * scale)
    });
    seconds
        .sum::<Option<f64>>()
        .filter(|seconds| (1.0..1e9).contains(seconds))
        .map(Duration::from_secs_f64)
}
