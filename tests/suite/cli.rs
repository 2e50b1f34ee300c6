//! Each command, with its output in a pipe.

use std::fs::File;
use std::io;

use crate::kit::*;

/// Runs a job to its end, and returns its id.
pub fn finished(world: &World, steps: Value) -> String {
    let report = world.cli(&["run", &script(steps), "--json"]).exits(0).json();
    report["job_id"].as_str().unwrap().into()
}

/// Starts a job that waits at the gate, and returns its id.
pub fn held(world: &World) -> String {
    let prompt = script(json!([world.gate(), ["say", "Through."]]));
    world.cli(&["start", &prompt]).exits(0).out.trim_end().into()
}

#[test]
fn run_prints_the_answer_alone_on_stdout() {
    let world = World::new();
    let prompt = script(json!([["write", "a.txt", "a\n"], ["say", "写好了。"]]));
    let printed =
        world.cli(&["run", &prompt]).prints("写好了。\n").remarks("succeeded").remarks("a.txt");
    assert!(!printed.err.contains(['\x1b', '\r']), "{printed:?}");
}

#[test]
fn a_failed_job_and_a_refused_call_exit_with_1() {
    let world = World::new();
    let failing = script(json!([["partial", "Half"], ["fail", "It broke."]]));
    world.cli(&["run", &failing]).exits(1).shows("Half").remarks("agy_error");
    world
        .cli(&["run", "Do it.", "--verify-command", &world.verifier(json!([["exit", 3]]))])
        .exits(1)
        .remarks("verify_failed");
    assert_eq!(world.cli(&["status", "zzzz"]).exits(1).remarks("not_found").out, "");
    world.cli(&["run", "Do it.", "--read-only", "--yolo"]).exits(1).remarks("--read-only");
}

#[test]
fn a_dash_reads_the_prompt_from_stdin() {
    let world = World::new();
    let prompt = "--not-a-flag\n第二行 \"$HOME\"";
    let file = File::open(world.write("prompt", &format!("\u{feff}{prompt}"))).unwrap();
    Printed::by(world.command().args(["run", "-"]).stdin(file)).prints("Done.\n");
    world.cli(&["run", "--", prompt]).prints("Done.\n");
    assert_eq!(world.runs().iter().filter(|agy| agy.prompt().starts_with(prompt)).count(), 2);
}

#[test]
fn flags_reach_agy_and_directories_may_be_relative() {
    let world = World::new();
    let [inner, first, second] = ["project/inner", "first", "second"].map(|name| world.dir(name));
    let flags = "--cwd inner --add-dirs ../first --add-dirs=../second --model gemini-4-pro-high --read-only";
    Printed::by(world.command().args(["run", "Look."]).args(flags.split(' '))).prints("Done.\n");
    let agy = &world.runs()[0];
    assert_eq!(agy["cwd"], inner);
    assert_eq!(agy.flag("--model"), Some("gemini-4-pro-high"));
    agy.assert_rules("allow", &[&format!("read_file({first})"), &format!("read_file({second})")]);
    agy.assert_rules("deny", &["write_file(*)"]);
    world.cli(&["jobs", "--cwd", "inner"]).exits(0).shows("Look.");
    world.cli(&["jobs", "--cwd", "../first"]).prints("");
}

#[test]
fn execute_works_in_this_directory() {
    let world = World::new();
    let task = script(json!([["write", "a.txt", "a"], ["say", "Built."]]));
    world.cli(&["execute", &task]).prints("Built.\n");
    assert_eq!(world.read("a.txt"), "a");
}

#[test]
fn continue_takes_the_start_of_either_kind_of_id() {
    let world = World::new();
    let job = finished(&world, json!([["say", "One."]]));
    let first = world.cli(&["status", &job, "--json"]).json();
    let conversation = first["conversation_id"].as_str().unwrap();
    for id in [&job[..job.len() - 1], &conversation[..8]] {
        world.cli(&["continue", id, "Go on."]).prints("Done.\n").remarks(conversation);
    }
}

#[test]
fn a_started_job_is_listed_watched_and_collected() {
    let world = World::new();
    let job = held(&world);
    let prefix = &job[..job.len() - 1];
    world.cli(&["jobs"]).exits(0).shows(&job);
    world.cli(&["status", prefix]).exits(0).shows(&job);
    world
        .cli(&["result", prefix, "--timeout-seconds", "0"])
        .exits(1)
        .remarks("agy-mcp-server result");
    world.open_gate();
    world.cli(&["result", prefix]).prints("Through.\n");
}

#[test]
fn cancel_succeeds_but_the_result_of_its_job_does_not() {
    let world = World::new();
    let job = held(&world);
    world.cli(&["cancel", &job]).exits(0).shows("cancelled");
    world.assert_no_agy_left();
    world.cli(&["result", &job]).exits(1).remarks("cancelled");
}

#[test]
fn changes_are_shown_undone_and_applied() {
    let world = World::new();
    let job =
        finished(&world, json!([["write", "a", "one\n"], ["write", "b", "two\n"], ["say", "Ok."]]));
    let after = world.tree();
    assert!(!world.cli(&["diff", &job, "a"]).exits(0).shows("+one\n").out.contains("two"));
    world.cli(&["undo", &job, "a"]).exits(0).shows(" a\n");
    world.tree().assert_is(&after.clone().without("a"));
    world.cli(&["apply", &job]).exits(0).shows(" a\n");
    world.tree().assert_is(&after);
}

#[test]
fn long_answers_and_diffs_are_printed_whole() {
    let world = World::new();
    let line = "一行 \"text\"\r\n";
    let job = finished(&world, json!([["write", "a", line, 5000], ["say", "答案 ", 12_000]]));
    world.cli(&["result", &job]).prints(&("答案 ".repeat(12_000) + "\n"));
    let task = script(json!([["say", "答案 ", 12_000]]));
    world.cli(&["execute", &task]).prints(&("答案 ".repeat(12_000) + "\n"));
    let diff = world.cli(&["diff", &job]).exits(0).out;
    assert!(diff.ends_with(&format!("@@\n{}", format!("+{line}").repeat(5000))));
}

#[test]
fn history_models_and_the_doctor_are_readable() {
    let world = World::new();
    let numbers: Vec<_> = (0..120).map(|number| format!("step {number}")).collect();
    world.store(
        1,
        &world.project,
        &numbers.iter().map(|text| Entry::User(text)).collect::<Vec<_>>(),
    );
    world.store_chat(2, "Other?");
    let listed = world.cli(&["sessions", "step"]).exits(0).shows(&conversation_id(1));
    assert_eq!(listed.out.lines().count(), 2);
    world.cli(&["sessions", "--limit", "1"]).shows("Other?").remarks("--offset 1");
    let all: String = numbers.iter().map(|text| format!("user      {text}\n")).collect();
    world.cli(&["transcript", "c0000001"]).prints(&all);
    world.cli(&["transcript", "c0000001", "--offset", "-1"]).prints("user      step 119\n");
    world.cli(&["models"]).exits(0).shows("gemini-4-pro-high").shows("75%");

    let doctor = || Printed::by(world.command_with_clean_parent().arg("doctor"));
    doctor().exits(0).shows("1.5.15");
    world.set_sandbox(false);
    doctor().exits(1).shows("FAIL sandbox").shows("--allow-commands");
}

#[test]
fn json_is_the_tools_own_reply() {
    let (world, server) = setup();
    let job = finished(&world, json!([["say", "Hi \u{1b}\u{9b}"]]));
    for (words, tool, arguments, code) in [
        (&["result", &job][..], "antigravity_job_result", json!({"job_id": job}), 0),
        (&["sessions"], "antigravity_sessions", json!({}), 0),
        (&["diff", "zzzz"], "antigravity_job_diff", json!({"job_id": "zzzz"}), 1),
    ] {
        let printed = world.cli(&[words, &["--json"]].concat()).exits(code);
        assert_eq!(printed.json(), *server.call(tool, arguments));
    }
}

#[test]
fn a_closed_pipe_is_no_error() {
    let world = World::new();
    let job = finished(&world, json!([["write", "a", "a\n"], ["say", "word ", 20_000]]));
    for words in [&["result", &job][..], &["diff", &job], &["jobs", "--json"], &["--help"]] {
        let (_, closed) = io::pipe().unwrap();
        let mut command = world.command();
        Printed::by(command.args(words).stdout(closed.try_clone().unwrap()).stderr(closed))
            .exits(0);
    }
}

#[test]
fn escape_codes_are_printed_inert() {
    let world = World::new();
    let codes = "before\x1b[2J\x1b]0;title\x07\u{9b}1m\r\x08\u{202e}after";
    let job = finished(&world, json!([["command", codes, codes], ["say", codes]]));
    world.store(
        1,
        &world.project,
        &[Entry::User(codes), Entry::Call(codes, &json!({codes: codes}))],
    );
    let failing = format!("{codes} {}", script(json!([["fail", codes]])));
    for words in [
        &["result", &job][..],
        &["result", &job, "--json"],
        &["run", &failing],
        &["jobs"],
        &["sessions"],
        &["transcript", "c0000001"],
        &[codes],
    ] {
        let Printed { out, err, .. } = world.cli(words);
        let text = out + &err;
        let active = |c: char| c.is_control() && c != '\n' || c == '\u{202e}';
        assert!(text.contains("after") && !text.contains(active), "{words:?}: {text:?}");
    }
}

#[test]
fn advice_is_given_in_flags_and_leaves_the_users_words_alone() {
    let world = World::new();
    let denied = world.cli(&["run", &script(json!([["denied", "cat read_only.py"]]))]).exits(1);
    denied.remarks("`cat read_only.py`").remarks("continue` with --allow-commands ");
    let late = world.cli(&["run", &script(json!([["timeout"]]))]).exits(1);
    late.remarks(" --print-timeout-seconds.");
}

#[test]
fn a_schemas_value_is_printed_in_place_of_the_answer() {
    let prompt = script(json!([["say", "Here."], ["result", {"structured_output": {"a": 1}}]]));
    World::new().cli(&["run", &prompt, "--json-schema", "{}"]).prints("{\"a\":1}\n");
}

#[test]
fn a_flag_is_never_taken_for_a_missing_value() {
    let world = World::new();
    world
        .cli(&["run", "Do it.", "--verify-command", "--isolate"])
        .exits(2)
        .remarks("needs a value");
    assert!(world.runs().is_empty());
}

#[test]
fn waiting_for_several_jobs_succeeds_only_if_all_did() {
    let world = World::new();
    let job = held(&world);
    world.cli(&["result", "--job-ids", &job, "--timeout-seconds", "0"]).exits(1);
    world.open_gate();
    world.cli(&["result", "--job-ids", &job]).prints("Through.\n");
}

#[test]
fn jobs_whose_reports_do_not_fit_one_reply_are_printed_and_judged_too() {
    let (world, server) = setup();
    let failed = server.run(task!([["fail", "It broke."]]));
    let long: Vec<_> = (0..10)
        .map(|_| format!("--job-ids={}", server.run(task!([["say", "x", 4000]])).id()))
        .collect();
    let result = |more: &[&str]| Printed::by(world.command().arg("result").args(&long).args(more));
    result(&[]).prints(&("x".repeat(4000) + "\n").repeat(10));
    result(&["--job-ids", failed.id()]).exits(1).remarks("It broke.");
    result(&["--job-ids", failed.id(), "--json"]).exits(1);
}

#[test]
fn a_transcript_is_found_by_job_and_shows_only_what_the_user_wrote() {
    let world = World::new();
    let report = world.cli(&["execute", "Mend it.", "--json"]).exits(0).json();
    let job = report["job_id"].as_str().unwrap();
    world.cli(&["transcript", job]).prints("user      Mend it.\nassistant Done.\n");
    world.cli(&["transcript", job, "--full"]).exits(0).shows("<environment_notes>");
}
