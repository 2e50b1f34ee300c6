//! A check passes only if each of its steps did, and one that cannot work costs no turn of agy's.

use crate::kit::*;

#[track_caller]
fn assert_refused(world: &World, server: &Server, line: &str, advice: &str) {
    server
        .run(plain!("verify_command": line))
        .refused("invalid_argument")
        .mentions("message", advice);
    assert!(world.runs().is_empty());
}

#[cfg(unix)]
#[test]
fn any_failing_step_fails_the_check() {
    let (world, server) = setup();
    let failing = world.verifier(json!([["exit", 7]]));
    for line in ["NO | tail -20", "NO; echo done", "echo one\r\nNO\r\necho two", "(NO; pwd) | cat"]
    {
        let job = server.run(plain!("verify_command": line.replace("NO", &failing)));
        assert_eq!(job.failed("verify_failed")["verify"]["exit_code"], 7, "{line}");
    }
    let sound = "set -u\r\n[[ -d . ]] && ! grep -q x /dev/null || exit 1\r\necho a | tail -1\r\n";
    server.run(plain!("verify_command": sound)).succeeded();
}

#[cfg(unix)]
#[test]
fn the_users_start_up_files_cannot_turn_that_off() {
    let world = World::new();
    let file = world.write("home/.bashrc", "set +e +o pipefail\n");
    let server = world.server_with(&[("BASH_ENV", &file), ("SSH_CLIENT", "set")]);
    server.run(plain!("verify_command": "false | cat; true")).failed("verify_failed");
}

#[test]
fn a_form_that_would_hide_a_failure_is_refused_with_what_to_write() {
    let (world, server) = setup();
    let forms: &[_] = if cfg!(windows) {
        &[
            ("echo testing; exit 1", "Use `&&`"),
            ("npm test | more", "Leave the pipe out"),
            ("npm test & echo done", "Join the steps with `&&`"),
        ]
    } else {
        &[
            ("cd web && npm test; echo done", "`cd web && npm test`"),
            ("! npm test | grep FAIL", "a > out && ! grep X out"),
            ("if npm test | grep -q FAIL; then exit 1; fi", "a > out && ! grep X out"),
            ("bash -c 'npm test | tail'", "Leave the pipe out"),
            ("npm test & npm run lint & wait", "one after the other"),
            ("npm test 'unclosed", "not closed"),
            ("set +e; ruff check .; pytest; rc=$?; exit $rc", "`ruff check .`"),
            ("pytest || status=$?; rm -f x", "exit $VARIABLE"),
            ("pytest || git diff", "if ! a; then b; fi"),
            ("find . -name '*.py' -exec python3 -m py_compile {} \\;", "`{} +`"),
            ("bash <<END\npytest\nls\nEND", "as the check itself"),
        ]
    };
    for (line, advice) in forms.iter().chain(&[("npm test || echo failed", "`exit 1`")]) {
        assert_refused(&world, &server, line, advice);
    }
}

#[cfg(unix)]
#[test]
fn a_pipe_that_was_closed_early_is_explained_and_spends_no_round() {
    let (world, server) = setup();
    for line in ["yes | head -1", "yes | grep -q y"] {
        let job = server.run(plain!("verify_command": line, "fix_rounds": 3));
        job.failed("verify_failed").mentions("message", "141").mentions("message", "`tail`");
    }
    let caught = "(echo 'BrokenPipeError: Broken pipe' >&2; exit 120) | head";
    let job = server.run(plain!("verify_command": caught, "fix_rounds": 3));
    job.failed("verify_failed").mentions("message", "`tail`");
    assert_eq!(world.runs().len(), 3);
    server.run(plain!("verify_command": "exit 141", "fix_rounds": 1)).is("num_turns", 2);
}

#[cfg(unix)]
#[test]
fn a_missing_program_fails_a_check_that_its_failure_would_pass() {
    let (world, server) = setup();
    let lines = [
        "! no-such-tool TODO",
        "test -z \"$(no-such-tool -l . 2>/dev/null)\"",
        "if no-such-tool; then exit 1; fi",
        "echo a | xargs no-such-tool",
    ];
    for line in lines {
        let job = server.run(plain!("verify_command": line, "fix_rounds": 3));
        job.failed("verify_failed").mentions("message", "`no-such-tool` was not found");
        assert_eq!(job["verify"]["passed"], false, "{line}");
    }
    assert_eq!(world.runs().len(), lines.len());
    for sound in [
        "if command -v no-such-tool; then ! no-such-tool TODO; fi",
        "[ ! -f go.mod ] || test -z \"$(no-such-tool -l .)\"",
        "count() { echo 1; }; [ \"$(count)\" -gt 0 ] && ! compgen -G '*.orig'",
    ] {
        server.run(plain!("verify_command": sound)).succeeded();
    }
}

#[test]
fn a_missing_program_is_named_with_the_path_and_spends_no_round() {
    let (world, server) = setup();
    let mut lines = vec!["no-such-tool test".into(), "cd . && no-such-tool test || exit 1".into()];
    if cfg!(unix) {
        lines.extend([
            "no-such-tool test | grep passed".into(),
            "CI=1 timeout 60 no-such-tool >/dev/null 2>&1".into(),
            world.path("elsewhere/no-such-tool"),
        ]);
    }
    for line in &lines {
        let job = server.run(plain!("verify_command": line, "fix_rounds": 3));
        job.failed("verify_failed").mentions("message", "no-such-tool` was not found");
        job.mentions("message", if cfg!(windows) { "System32" } else { "/usr/bin:/bin" });
    }
    assert_eq!(world.runs().len(), lines.len());
}

#[test]
fn what_the_projects_own_script_lacks_is_agys_to_fix() {
    let (world, server) = setup();
    world.write("project/check.bat", "no-such-tool\r\nexit 127");
    world.write("project/check.sh", "no-such-tool");
    let lines: &[_] = if cfg!(windows) {
        &["check", "unwritten.bat"]
    } else {
        &["sh check.sh", "./unwritten.sh", "if ! no-such-tool; then sh check.sh; fi"]
    };
    for line in lines {
        let job = server.run(plain!("verify_command": line, "fix_rounds": 1));
        job.failed("verify_failed").is("num_turns", 2);
    }
}

#[cfg(windows)]
#[test]
fn a_check_that_cmd_cannot_start_is_refused_before_agy_works() {
    let (world, server) = setup();
    assert_refused(&world, &server, &format!("echo {}", "x".repeat(8000)), "characters");
}

#[test]
fn the_description_names_the_shell() {
    let (_world, server) = setup();
    let tools = server.request("tools/list", json!({}));
    let argument = &tools["result"]["tools"][0]["inputSchema"]["properties"]["verify_command"];
    let description = argument["description"].as_str().unwrap();
    assert!(description.contains("bash -e -o pipefail") && description.contains("cmd"));
}
