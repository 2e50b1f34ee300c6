//! The causes that agy names in its errors and its log: the reason, its own words, and the advice.

use crate::kit::*;

const KEY_MISSING: &str =
    r#"modelProvider is set to "gemini" in settings.json, but GEMINI_API_KEY is not set."#;
const KEY_REFUSED: &str = "Error 400, Message: API key not valid., Status: INVALID_ARGUMENT";
const EXPIRED: &str = "UNAUTHENTICATED (code 401): Request had invalid authentication credentials.";
const UNVERIFIED: &str = "Your account is not eligible for Antigravity. Verify your account.";
const LOCATION: &str = "FAILED_PRECONDITION (code 400): User location is not supported.";

fn logged(level: char, message: &str) -> Value {
    let head = "ERROR: logging before google.Init: ";
    json!(["log", format!("{head}{level}0102 15:04:05.000000 12 run.go:34] {message}\n")])
}

#[track_caller]
fn assert_omits(reply: &Reply, text: &str) {
    assert!(!reply.text("message").contains(text), "{text:?} in {}", **reply);
}

#[test]
#[cfg_attr(windows, ignore)]
fn each_error_gets_its_reason_its_own_words_and_advice_that_fits() {
    let (_world, server) = setup();
    let billing = "Error 429, Message: You exceeded your current quota., Details: [retryDelay:41s]";
    for (error, reason, advice) in [
        (KEY_REFUSED, "not_signed_in", "a valid GEMINI_API_KEY"),
        (EXPIRED, "not_signed_in", "and sign in"),
        ("Error 401, Message: Unauthorized", "not_signed_in", "and sign in"),
        ("API key expired. Please renew the API key.", "not_signed_in", "a valid GEMINI_API_KEY"),
        ("dial tcp: lookup gw.invalid: no such host", "unavailable", "network"),
        ("connect: connection refused", "unavailable", "network"),
        (UNVERIFIED, "agy_error", "to verify the account"),
        (LOCATION, "agy_error", "another account"),
        ("you must specify a valid model", "invalid_model", "antigravity_models"),
        ("Error 503, Message: Busy., Status: UNAVAILABLE", "unavailable", "later"),
        (r#"{"code":503,"status":"UNAVAILABLE"}"#, "unavailable", "later"),
        ("Our servers are experiencing high traffic right now.", "unavailable", "later"),
        ("You have exhausted your quota on this model.", "quota_exhausted", "quota group"),
        ("Third-party quota reached.", "quota_exhausted", "quota group"),
        ("Your prepaid balance is insufficient.", "quota_exhausted", "billing"),
        (billing, "quota_exhausted", "billing"),
    ] {
        let job = server.run(task!([["fail", error]])).failed(reason);
        job.mentions("message", error).mentions("message", advice);
        assert_eq!(job.get("retry_at").is_some(), error == billing, "{error}");
    }
}

#[test]
fn a_stated_status_outweighs_the_words_and_a_late_wait_is_read() {
    let (_world, server) = setup();
    let fail = |status: &str, short: &str, full: &str| {
        let line = format!("AGY_ERROR: {}\n", json!({"short_error": short, "status": status}));
        server.run(task!([["stderr", line], ["fail", full]]))
    };
    let words = "The proxy's authentication failed upstream.";
    fail("UNAVAILABLE", words, words).failed("unavailable").mentions("message", words);
    let long = format!("Slow down. {} retryDelay:41s]]", "detail ".repeat(300));
    fail("RESOURCE_EXHAUSTED", "Slow down.", &long)
        .failed("quota_exhausted")
        .mentions("retry_at", "T");
}

#[test]
#[cfg_attr(windows, ignore)]
fn advice_fits_the_kind_of_account_in_a_job_the_model_list_and_the_doctor() {
    let expired = format!("error: {EXPIRED} See https://sign-in.invalid/?code=1");
    for (said, variable, reason, advice) in [
        (KEY_MISSING, "UNRELATED", "not_signed_in", "Set GEMINI_API_KEY"),
        (&expired, "GEMINI_API_KEY", "not_signed_in", "check GEMINI_API_KEY"),
        (&expired, "AGY_LLM_GATEWAY_URL", "not_signed_in", "AGY_LLM_GATEWAY_API_KEY"),
        (&expired, "AGY_ADC_AUTH", "not_signed_in", "gcloud"),
        (
            &format!("{UNVERIFIED} https://sign-in.invalid/"),
            "UNRELATED",
            "agy_error",
            "to verify the account",
        ),
    ] {
        let steps = json!([["stderr", format!("{said}\n")], ["exit", 1]]).to_string();
        let (_world, server) = setup_with(&[
            ("STAND_IN_STARTUP", &steps),
            ("STAND_IN_MODELS", &steps),
            (variable, "true"),
        ]);
        for reply in [server.run(plain!()), server.call("antigravity_models", json!({}))] {
            reply.is("reason", reason).mentions("message", advice);
            ["sign in", "sign-in.invalid"].iter().for_each(|text| assert_omits(&reply, text));
        }
        server.call("antigravity_doctor", json!({})).is("ok", false).mentions("checks", advice);
    }
}

#[test]
fn the_log_gives_a_cause_but_neither_the_prompt_nor_the_address() {
    let (_world, server) = setup();
    let prompt = logged('I', "input: why RESOURCE_EXHAUSTED (code 429)?\n[x] quota reached");
    let start_up = logged('E', "authentication required");
    server.run(task!([prompt, start_up])).failed("no_output");

    let refused = logged('E', &format!("{LOCATION} (someone@example.com)"));
    let job = server.run(task!([prompt, refused, ["fail", "Agent execution terminated."]]));
    job.failed("agy_error").mentions("message", LOCATION).mentions("message", "another account");
    ["example.com", "google.Init"].iter().for_each(|text| assert_omits(&job, text));

    let retry = "Run: attempt 1 failed (RESOURCE_EXHAUSTED (code 429): Individual quota reached. \
                 Resets in ~2h.), retrying in 4s";
    let job = server.run(task!([logged('I', retry), ["timeout"]]));
    job.failed("quota_exhausted").mentions("retry_at", "T");
}

#[test]
fn a_timeout_spent_waiting_for_an_mcp_server_names_it() {
    let (_world, server) = setup();
    let stuck = logged('I', "MCP: 1 server(s) still connecting after 30s: notes");
    let job = server.run(task!([stuck, ["timeout"]])).failed("timed_out");
    job.mentions("message", "30s: notes").mentions("message", "mcp_config.json");
    let job = server.run(task!([stuck, ["command", "make"], ["timeout"]]));
    job.mentions("message", "print_timeout_seconds");
}

#[test]
#[cfg_attr(windows, ignore)]
fn no_message_or_warning_quotes_a_key_an_address_or_the_prompt() {
    let said = "Gremlins: 'api_key:AIzaLEAK' https://gw.invalid/?key=LEAK LEAK@example.com \
                http://bob:LEAK@proxy:3128 got LEAK-one, LEAK-two and LEAK-three. Bearer LEAK end";
    let entry = "ERROR: logging before google.Init: I0101 00:00:00.0 1 a.go:1] prompt=LEAK";
    let noise = format!("{entry} quota reached\nLEAK too\npanic: {said}\n");
    let crash = json!([["stderr", noise], ["exit", 1]]);
    let (_world, server) = setup_with(&[
        ("GEMINI_API_KEY", "LEAK-one"),
        ("AGY_LLM_GATEWAY_API_KEY", "LEAK-two"),
        ("AGY_LLM_GATEWAY_HEADERS", "X-Team: a, X-Auth: LEAK-three"),
        ("STAND_IN_MODELS", &crash.to_string()),
    ]);
    let forgiven = task!([["say", said], ["result", {"status": "ERROR", "error": said}]]);
    for (reply, field) in [
        (server.run(task!([["fail", said]])).failed("agy_error"), "message"),
        (server.run(task!([["fail", format!("{EXPIRED} {said}")]])), "message"),
        (server.run(task!(crash)).failed("agy_error"), "message"),
        (server.run(forgiven).answered(said), "warnings"),
        (server.call("antigravity_models", json!({})), "message"),
    ] {
        reply.mentions(field, "Gremlins").mentions(field, " end");
        assert!(!reply[field].to_string().contains("LEAK"), "{}", *reply);
    }
}

#[test]
#[cfg_attr(windows, ignore)]
fn what_explains_an_error_is_quoted_whole() {
    let headers =
        "Content-Type: application/json, X-Project: gemini, Authorization: Bearer LEAK-one";
    let (_world, server) = setup_with(&[("AGY_LLM_GATEWAY_HEADERS", headers)]);
    let said = "E0102 00:00:00.0 1 a.go:1] invalid input: typescript@5.4.2 git@host.org:a.git \
                max_token=8192 /sk-learn/x.py gemini-4 application/json Authorization\n\
                Post https://gw.invalid/v1";
    let noise = format!("I0101 00:00:00.0 1 a.go:1] prompt=\"LEAK\"\ndisk full\n{said}?LEAK-two\n");
    let job = server.run(task!([["stderr", noise], ["exit", 1]])).failed("agy_error");
    assert!(job.text("message").ends_with(&format!("disk full\n{said}?…")), "{}", *job);
}

#[test]
#[cfg_attr(windows, ignore)]
fn stray_trouble_replaces_neither_the_stated_error_nor_a_timeout() {
    let (world, server) = setup();
    let (stray, stated) = (logged('W', "telemetry: UNAVAILABLE (code 503)"), "window exceeded");
    for stream in ["log", "stderr"] {
        let job = server.run(task!([[stream, stray[1]], ["fail", stated]]));
        job.failed("agy_error").mentions("message", stated);
        let dial = logged('W', "telemetry: dial tcp: no such host");
        server.run(task!([[stream, dial[1]]])).failed("no_output");
    }
    let job = server.run(task!([logged('E', LOCATION), ["fail", stated]]));
    job.mentions("message", LOCATION).mentions("message", stated);

    let retry = logged('I', "Run: attempt 1 failed (Individual quota reached.), retrying");
    server.run(task!([retry, ["command", "make"], ["timeout"]])).failed("timed_out");
    let job = server.start(task!([["command", "make"], world.gate(), retry, ["timeout"]]));
    server.await_status(&job, "progress", "make");
    world.open_gate();
    server.result(&job).failed("quota_exhausted");
}

#[test]
#[cfg_attr(windows, ignore)]
fn a_wait_with_spaces_is_read_whole() {
    let (_world, server) = setup();
    let [shorter, spaced, longer] = ["2h25m", "2h 26m. 5h", "2h28m"].map(|wait| {
        let job = server.run(task!([["fail", format!("Quota reached. Resets in {wait}.")]]));
        job.text("retry_at").to_owned()
    });
    assert!(shorter < spaced && spaced < longer, "{spaced}");
}
