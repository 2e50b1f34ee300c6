//! The true outcome of a job, whatever agy's status and exit code say.

use crate::kit::*;

const QUOTA: &str = "Individual quota reached. Resets in 1h5m9s.";
const NO_CAPACITY: &str = "API error (attempt 3): UNAVAILABLE (code 503): No capacity available";

fn logged(error: &str) -> String {
    format!("E0102 15:04:05.000000 123 model.go:12] RESOURCE_EXHAUSTED (code 429): {error}\n")
}

#[test]
fn a_success_reports_the_answer_and_its_cost_and_nothing_empty() {
    let (world, server) = setup();
    let job = server.run(task!([["read", "a.txt"], ["say", "All is well."]], "read_only": true));
    job.answered("All is well.").is("exit_code", 0).is("num_turns", 1);
    job.is("conversation_id", world.agy(&job)["conversation_id"].clone());
    assert_eq!(job["usage"]["total_tokens"], 240);
    assert!(job["duration_seconds"].is_number());
    for field in ["model", "partial", "denied", "warnings", "progress", "changes", "resumed"] {
        job.lacks(field);
    }
}

#[test]
fn an_auto_denial_fails_the_job_and_names_the_command() {
    for version in ["1.4.10", "1.5.15"] {
        let (_world, server) = setup_with(&[("STAND_IN_VERSION", version)]);
        let silent = server.run(task!([["denied", "npm install"]]));
        let spoken = server.run(task!([["say", "Installing."], ["denied", "npm install"]]));
        for job in [&silent, &spoken] {
            job.failed("permission_denied").mentions("denied", "npm install");
            job.mentions("message", "npm install").mentions("message", "allow_commands");
            job.mentions("conversation_id", "-");
        }
        spoken.is("answer", "Installing.");
    }
}

#[test]
fn a_step_blocked_by_a_deny_rule_is_listed_and_the_job_succeeds() {
    let (_world, server) = setup();
    let job = server.run(task!([["blocked", "secret.txt"], ["say", "Permission denied."]]));
    job.answered("Permission denied.").mentions("denied", "secret.txt");
}

#[test]
fn the_text_of_an_answer_is_never_evidence() {
    let (_world, server) = setup();
    let answer = format!("{QUOTA} Authentication required. {NO_CAPACITY}. It was auto-denied.");
    server.run(task!([["say", answer]])).answered(&answer).lacks("warnings");
}

#[test]
fn each_form_of_agys_timeout_keeps_the_partial_answer() {
    for version in ["1.4.10", "1.4.11", "1.5.15"] {
        let (_world, server) = setup_with(&[("STAND_IN_VERSION", version)]);
        let job = server.run(task!([["partial", "Half of"], ["timeout"]]));
        job.failed("timed_out").is("answer", "Half of").is("partial", true);
    }
}

#[test]
fn a_timeout_is_not_excused_by_a_finished_answer() {
    let (_world, server) = setup();
    server.run(task!([["say", "Still testing."], ["timeout"]])).failed("timed_out");
}

#[test]
fn an_empty_turn_never_repeats_the_previous_answer() {
    let (_world, server) = setup();
    server.run(task!([])).failed("no_output").lacks("answer");
    let first = server.run(task!([["turns", [["say", "First."]], []]])).answered("First.");
    server.resume(plain!("job_id": first.id())).failed("no_output").lacks("answer");
}

#[test]
fn a_cause_that_is_only_in_the_log_is_found_in_the_jobs_own_log() {
    let (world, server) = setup();
    let spent = server.run(task!([["log", logged(QUOTA)]])).failed("quota_exhausted");
    let empty = server.run(task!([])).failed("no_output");
    assert_ne!(world.agy(&spent).flag("--log-file"), world.agy(&empty).flag("--log-file"));
    server.run(task!([["log", logged(QUOTA)], ["say", "Fine."]])).answered("Fine.");
}

#[test]
fn spent_quota_says_when_to_retry() {
    let (_world, server) = setup();
    let job = server.run(task!([["partial", "So far"], ["fail", QUOTA]])).failed("quota_exhausted");
    job.is("answer", "So far").is("partial", true).is("exit_code", 3).mentions("retry_at", "T");
    let credits = "Your AI credits balance is too low to continue.";
    server.run(task!([["fail", credits]])).failed("quota_exhausted").lacks("retry_at");
}

#[test]
fn spent_quota_that_agy_retries_until_its_limit_is_no_timeout() {
    let (_world, server) = setup();
    let in_the_log = server.run(task!([["log", logged(QUOTA)], ["timeout"]]));
    let in_the_result =
        server.run(task!([["result", {"status": "ERROR", "error": QUOTA}], ["timeout"]]));
    for job in [in_the_log, in_the_result] {
        job.failed("quota_exhausted").mentions("retry_at", "T");
    }
}

#[test]
fn background_work_cut_off_at_exit_is_incomplete() {
    let (_world, server) = setup();
    let note = "terminating 1 background task(s) on exit\n";
    let job = server.run(task!([["say", "Tests are running."], ["finish"], ["stderr", note]]));
    job.failed("incomplete").is("answer", "Tests are running.");
}

#[test]
fn a_stale_error_after_a_finished_answer_is_a_warning() {
    let (_world, server) = setup();
    let first = server.run(task!([["fail", QUOTA]])).failed("quota_exhausted");
    let job = server.resume(task!(
        [["say", "Finished."], ["result", {"status": "ERROR", "error": QUOTA}], ["exit_code", 3]],
        "job_id": first.id()
    ));
    job.answered("Finished.").mentions("warnings", "quota").lacks("retry_at");
}

#[test]
fn an_error_after_narration_and_a_tool_step_is_a_failure() {
    let (_world, server) = setup();
    let job =
        server.run(task!([["say", "Let me look."], ["command", "ls -l"], ["fail", NO_CAPACITY]]));
    job.failed("unavailable").is("answer", "Let me look.").mentions("progress", "ls -l");
}

#[test]
fn a_sign_in_link_fails_the_job_without_waiting_for_agy() {
    let link =
        "Authentication required. Please visit the URL to log in:\n  https://sign-in.invalid/\n";
    let startup = json!([["stderr", link], ["hang"]]).to_string();
    let (world, server) = setup_with(&[("STAND_IN_STARTUP", &startup)]);
    server.run(plain!()).failed("not_signed_in").mentions("message", "DBUS_SESSION_BUS_ADDRESS");
    world.assert_no_agy_left();
}

#[test]
fn a_signed_out_agy_that_exits_is_not_signed_in() {
    let (_world, server) = setup_with(&[("STAND_IN_SIGNED_OUT", "1")]);
    server.run(plain!()).failed("not_signed_in").lacks("conversation_id");
}

#[test]
fn a_refused_model_or_effort_lists_the_choices() {
    let (_world, server) = setup();
    for arguments in [plain!("model": "gemini-0"), plain!("model": "gemini-4-pro", "effort": "low")]
    {
        server.run(arguments).failed("invalid_model").mentions("message", "Pro (High)");
    }
}

#[test]
fn a_lost_network_is_unavailable() {
    let (_world, server) = setup();
    let lost = "There was a network issue connecting to the server, please try again.";
    for error in [lost, "The stream was interrupted.", NO_CAPACITY] {
        server.run(task!([["fail", error]])).failed("unavailable");
    }
}

#[test]
fn any_other_fault_is_agys_error_with_the_end_of_stderr() {
    let (_world, server) = setup();
    let noise = "chatter\n".repeat(10_000);
    let crash = server.run(task!([["stderr", noise], ["stderr", "panic: nil map\n"], ["exit", 2]]));
    crash.failed("agy_error").mentions("message", "panic: nil map").is("exit_code", 2);
    server.run(task!([["fail", "Gremlins."]])).failed("agy_error").mentions("message", "Gremlins.");
    server.run(task!([["stdout", "no result\n"], ["exit", 0]])).failed("agy_error");
    server
        .run(task!([["say", "Fine."], ["exit_code", 7]]))
        .failed("agy_error")
        .is("answer", "Fine.");
}

#[test]
fn a_schema_reaches_agy_and_its_value_comes_back() {
    let (world, server) = setup();
    let schema = json!({"type": "object", "properties": {"count": {"type": "integer"}}});
    let value = json!(["result", {"structured_output": {"count": 3}}]);
    let job = server.run(task!([value], "json_schema": schema));
    job.succeeded().is("structured_output", json!({"count": 3}));
    assert_eq!(world.agy(&job)["json_schema"], schema);
    server.run(task!([value, ["fail", NO_CAPACITY]], "json_schema": schema)).succeeded().warns();
    server.run(plain!("json_schema": schema)).failed("incomplete").is("answer", "Done.");
}

#[test]
fn the_advice_after_a_denial_can_be_followed() {
    let (_world, server) = setup();
    // On Windows no entry matches a command with a redirection.
    let line = if cfg!(windows) { "cd web && npm install" } else { "cd web && npm install 2>&1" };
    let job = server.run(task!([["denied", line]]));
    job.failed("permission_denied").mentions("message", r#"["cd web","npm install"]"#);
    server
        .resume(plain!("job_id": job.id(), "allow_commands": ["cd web", "npm install"]))
        .succeeded();
}

#[test]
fn a_turn_that_agy_says_ended_in_error_is_no_success() {
    let (_world, server) = setup();
    let died = task!([["say", "Next I test."], ["command", "make"], ["result", {"finished_reason": "error"}]]);
    server.run(died).failed("agy_error");
}
