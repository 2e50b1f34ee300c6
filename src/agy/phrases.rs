//! Every piece of agy's prose that we match in a turn's events, its stderr and its log. When a
//! release of agy rewords something, this is the file to edit.

use super::causes::Cause;

// Errors. These are in lower case, and match anywhere in an error in any case.

/// The first row that matches decides.
pub const CAUSES: &[(Cause, &[&str])] = &[
    (Cause::SignIn, SIGNED_OUT),
    (Cause::SignIn, &[KEY_MISSING]),
    (Cause::SignIn, KEY_REFUSED),
    (Cause::SignIn, UNVERIFIED),
    (Cause::SignIn, INELIGIBLE),
    (
        Cause::Model,
        &[
            "invalid model selection",
            "requested model was not found",
            "you must specify a valid model",
            "conflicts with --effort",
            "--effort is not supported",
            "\" effort",
            "for flag -effort",
        ],
    ),
    (Cause::Quota, &["quota reached", "exhausted your quota", "credits balance is too low"]),
    (Cause::Quota, BILLING),
    (
        Cause::Unavailable,
        &[
            "no capacity available",
            "unavailable (code ",
            "status: unavailable",
            "\"status\":\"unavailable\"",
            "experiencing high traffic",
            "experiencing high demand",
            "eligibility check failed: post",
            "network issue",
            "stream was interrupted",
        ],
    ),
    (Cause::Unavailable, DIALLING),
    (Cause::Exhausted, &["resource_exhausted", "error 429,"]),
];

const SIGNED_OUT: &[&str] = &[
    "authentication required",
    "authentication failed",
    "authentication timed out",
    "authentication expired",
    "please sign in",
    "unauthenticated (code ",
    "status: unauthenticated",
    "error 401,",
    "invalid_grant",
];
/// Go's words for a host that is out of reach. It need not be the model's.
pub const DIALLING: &[&str] = &["dial tcp", "no such host", "connection refused"];
/// An error that leaves its cause to the log.
pub const VAGUE: &str = "agent execution terminated";
/// On stderr this starts a line that is not marked as an error.
pub const KEY_MISSING: &str = "modelprovider is set to \"gemini\"";
pub const KEY_REFUSED: &[&str] = &["api key not valid", "api_key_invalid", "api key expired"];
pub const UNVERIFIED: &[&str] = &["verify your account"];
pub const INELIGIBLE: &[&str] = &[NOT_ELIGIBLE, LOCATION];
const NOT_ELIGIBLE: &str = "not eligible for antigravity";
const LOCATION: &str = "user location is not supported";
/// The limits of an account that pays by use.
pub const BILLING: &[&str] = &["exceeded your current quota", "prepaid balance is insufficient"];
/// What tells a refusal during the turn from the sign-in trouble that start-up logs and overcomes.
pub const DURING_TURN: &[&str] = &[EXECUTOR, LOCATION];
const EXECUTOR: &str = "agent executor error";
/// What shows that an unmarked line of stderr is agy's, and not one of its MCP servers'.
pub const AGYS_OWN: &[&str] = &[EXECUTOR, NOT_ELIGIBLE];
/// Each is followed by a span of time, such as `2h26m13s`.
pub const WAITS: &[&str] = &["resets in ", "retrydelay"];

// The rest is matched as it is written.

/// The values of `status` in an `AGY_ERROR` line.
pub const STATUSES: &[(&str, Cause)] = &[
    ("UNAUTHENTICATED", Cause::SignIn),
    ("RESOURCE_EXHAUSTED", Cause::Quota),
    ("UNAVAILABLE", Cause::Unavailable),
];

pub const APPROVES_ALL: &str = "always-proceed";

// The global hooks, in lower case: the event before a tool as a key, and the answer that approves.
pub const APPROVING_HOOK: &[&str] = &["\"pretooluse\":", "auto_approve"];

// A result's error.
pub const TIMED_OUT: &[&str] = &["timeout waiting for response", "print timeout"];
pub const INTERRUPTED: &str = "interrupted";

// Lines of stderr. Of a pair, both must be there.
pub const ERROR_DETAILS: &str = "AGY_ERROR";
/// How agy and Go start a line about a failure.
pub const ALARMS: &[&str] = &[ERROR_DETAILS, "error:", "Error:", "panic:", "fatal error:"];
pub const PRINT_TIMEOUT: &str = "print timeout after";
pub const AUTO_DENIED: &str = "auto-denied";
pub const BACKGROUND_CUT: [&str; 2] = ["background task", "on exit"];
pub const UNKNOWN_CONVERSATION: [&str; 2] = ["warning: conversation", "not found"];
pub const SIGN_IN_LINK: &str = "Authentication required. Please visit";

// The error of a tool step.
pub const HOOK_REFUSED: &str = "tool call denied by pre-tool hook";
pub const RULE_REFUSED: &[&str] = &["Permission denied for ", "deny rule"];
pub const UNAPPROVED: &str = "user denied permission";
pub const CHECK_FAILED: &str = "permission check failed";

/// Starts the output or the error of a command step, perhaps after `NOT_RUN`. The output of a
/// command that did run starts with its exit code.
pub const SANDBOX_BROKEN: &str = "sandbox configuration error";
pub const NOT_RUN: &str = "Command failed to run: ";

/// Starts an answer that is the safety filter's notice.
pub const FILTERED: &str = "This request was blocked by Gemini's filters.";

// The log. A line of any level may have the prefix; the others start a line's message.
pub const LOG_PREFIX: &str = "ERROR: logging before google.Init: ";
/// Each is followed by the prompt, anywhere in a message.
pub const PROMPT: &[&str] = &["prompt=", "prompt: ", "input: "];
pub const QUOTED_PROMPT: &str = "prompt=\"";
pub const RETRYING: &str = "Run: attempt ";
pub const MCP_STUCK: [&str; 2] = ["MCP: ", "server(s) still connecting"];

pub fn any_in(text: &str, phrases: &[&str]) -> bool {
    phrases.iter().any(|phrase| text.contains(phrase))
}
