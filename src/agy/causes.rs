//! The failures that agy names only in prose, and what to do about each.

use super::phrases::{self, any_in};
use super::redact::redacted;
use crate::util::error::{Error, Reason};
use crate::util::text;
use std::env;
use std::time::Duration;

/// In the order of the verdict: the first one present wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    /// agy is not let in: its sign-in, key, account or region is missing or refused.
    SignIn,
    Model,
    Quota,
    Unavailable,
    /// The server's bare code, which a passing rate limit has too.
    Exhausted,
}

/// An error as its phrases are matched.
pub fn folded(said: &str) -> String {
    text::head(said, 8192).to_lowercase()
}

/// The weightiest cause in these texts, with the last text that names it.
pub fn find<'a>(texts: impl IntoIterator<Item = &'a str>) -> Option<(Cause, &'a str)> {
    texts
        .into_iter()
        .filter_map(|text| Some((named_in(text)?, text)))
        .reduce(|best, next| if next.0 <= best.0 { next } else { best })
}

pub fn named_in(said: &str) -> Option<Cause> {
    let said = folded(said);
    phrases::CAUSES.iter().find(|(_, phrases)| any_in(&said, phrases)).map(|&(cause, _)| cause)
}

impl Cause {
    /// What happened, and on the last line what to do.
    pub fn explain(self, said: &str) -> Error {
        let lower = folded(said);
        let says = |phrases| any_in(&lower, phrases);
        let (reason, what, advice) = match self {
            Cause::SignIn if says(phrases::UNVERIFIED) => (
                Reason::AgyError,
                "Google wants the account verified",
                "Run `agy` in a terminal and follow what it says to verify the account.",
            ),
            Cause::SignIn if says(phrases::INELIGIBLE) => (
                Reason::AgyError,
                "Google does not serve this account or region",
                "Trying again will not help. Check the account's country and where a proxy or VPN \
                 connects from, or use another account.",
            ),
            Cause::SignIn if says(&[phrases::KEY_MISSING]) => (
                Reason::NotSignedIn,
                "agy has no API key",
                "Set GEMINI_API_KEY where the client starts this server, and have the client \
                 forward it.",
            ),
            Cause::SignIn if says(phrases::KEY_REFUSED) => (
                Reason::NotSignedIn,
                "agy's API key was refused",
                "Give this server a valid GEMINI_API_KEY. If the key is a gateway's, have the \
                 client forward GOOGLE_GEMINI_BASE_URL too.",
            ),
            Cause::SignIn => (Reason::NotSignedIn, "agy is not signed in", how_to_sign_in()),
            Cause::Model => (
                Reason::InvalidModel,
                "agy refused the model or effort",
                "Choose another; antigravity_models lists their ids.",
            ),
            Cause::Quota | Cause::Exhausted => (
                Reason::QuotaExhausted,
                "The quota is used up",
                if says(phrases::BILLING) {
                    "Check the limits and billing of the key or account, or wait for the reset. \
                     Then call antigravity_continue."
                } else {
                    "Wait for the reset, or call antigravity_continue with a model from another \
                     quota group; antigravity_models shows what is left."
                },
            ),
            Cause::Unavailable => (
                Reason::Unavailable,
                "agy could not reach its model",
                "Try again later or with another model, or check the network and HTTPS_PROXY.",
            ),
        };
        reason.because(match text::clip(&redacted(said, self == Cause::SignIn), 1500) {
            said if said.is_empty() => format!("{what}.\n{advice}"),
            said => format!("{what}: {said}\n{advice}"),
        })
    }
}

/// A bare 401 does not say what kind of account was refused, but agy's variables do.
fn how_to_sign_in() -> &'static str {
    let is_set = |name| env::var_os(name).is_some_and(|value| !value.is_empty());
    if is_set("AGY_LLM_GATEWAY_URL") {
        "Check AGY_LLM_GATEWAY_API_KEY and AGY_LLM_GATEWAY_HEADERS, and that the client forwards \
         them to this server."
    } else if env::var_os("AGY_ADC_AUTH").is_some_and(|value| value == "true") {
        "Renew the Google Cloud credentials that AGY_ADC_AUTH selects, as with `gcloud auth \
         application-default login`."
    } else if is_set("GEMINI_API_KEY") {
        // Other programs use this key too, and agy only if its settings say so.
        "If agy's settings select an API key, check GEMINI_API_KEY and GOOGLE_GEMINI_BASE_URL. \
         Otherwise run `agy` in a terminal to renew the account's session."
    } else {
        "Run `agy` in a terminal and sign in. If you are signed in there, the client may have \
         dropped variables that agy needs, such as DBUS_SESSION_BUS_ADDRESS, XDG_RUNTIME_DIR, \
         HTTPS_PROXY or GEMINI_API_KEY: forward them to this server."
    }
}

/// Reads "Resets in 2h26m13s.", "Resets in 2h 26m" and "retryDelay:41s".
pub fn retry_in(said: &str) -> Option<Duration> {
    let said = folded(said);
    let (_, rest) = phrases::WAITS.iter().find_map(|phrase| said.rsplit_once(phrase))?;
    let mut rest = rest.trim_start_matches([':', '"', ' ', '~']);
    let mut seconds = 0.0;
    while let Some((part, after)) = first_span(rest) {
        seconds += part;
        rest = after.trim_start_matches(' ');
    }
    (1.0..1e9).contains(&seconds).then(|| Duration::from_secs_f64(seconds))
}

/// The seconds of a leading `26m`, and what follows it.
fn first_span(text: &str) -> Option<(f64, &str)> {
    let unit = text.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    let rest = unit.trim_start_matches(char::is_alphabetic);
    let scale = match &unit[..unit.len() - rest.len()] {
        "d" => 86_400.0,
        "h" => 3600.0,
        "m" => 60.0,
        "s" => 1.0,
        _ => return None,
    };
    Some((text[..text.len() - unit.len()].parse::<f64>().ok()? * scale, rest))
}
