//! What we know of each client. A call must answer before its client gives up, or the caller
//! never learns the job's id.

use crate::tools::{Patience, Wake};
use std::time::Duration;

/// An unlisted client that cancels this late has probably reached a time limit of its own.
const LATE_CANCEL: Duration = Duration::from_secs(55);

#[derive(Clone, Copy)]
pub struct Client {
    pub patience: Patience,
    pub takes_structured_content: bool,
    pub starts_servers_in_project: bool,
}

impl Client {
    pub fn named(name: &str, stateless: bool) -> Client {
        let at_most = |seconds| Patience::AtMost(Duration::from_secs(seconds));
        let (patience, takes_structured_content, starts_servers_in_project) = match name {
            // Codex would show its model both copies of a reply.
            "codex-mcp-client" => (at_most(if stateless { 280 } else { 50 }), false, true),
            "claude-code" => (at_most(1500), true, true),
            "gemini-cli-mcp-client" => (at_most(580), true, true),
            "claude-ai" | "cursor-vscode" => (at_most(50), true, false),
            _ => (Patience::Usually(Duration::from_secs(50)), true, true),
        };
        Client { patience, takes_structured_content, starts_servers_in_project }
    }

    /// What this client means by cancelling a call that has run so long.
    pub fn cancel_means(&self, elapsed: Duration) -> Wake {
        if matches!(self.patience, Patience::Usually(_)) && elapsed >= LATE_CANCEL {
            Wake::Detach
        } else {
            Wake::Abort
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_listed_client_is_answered_before_it_gives_up() {
        let longest = |name, stateless| match Client::named(name, stateless).patience {
            Patience::AtMost(wait) => Some(wait.as_secs()),
            _ => None,
        };
        assert_eq!(longest("codex-mcp-client", true), Some(280));
        assert_eq!(longest("codex-mcp-client", false), Some(50));
        assert_eq!(longest("claude-code", true), Some(1500));
        assert_eq!(longest("gemini-cli-mcp-client", false), Some(580));
        assert_eq!(longest("other", false), None);
    }

    #[test]
    fn only_a_late_cancel_from_an_unlisted_client_spares_the_job() {
        let means =
            |name, seconds| Client::named(name, false).cancel_means(Duration::from_secs(seconds));
        assert!(means("other", 54) == Wake::Abort);
        assert!(means("other", 55) == Wake::Detach);
        assert!(means("claude-code", 600) == Wake::Abort);
    }
}
