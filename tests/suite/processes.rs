//! How agy is started, and that nothing of it is left afterwards.

use crate::kit::*;

#[test]
fn agy_runs_in_the_project_with_the_prompt_on_stdin() {
    let (world, server) = setup();
    let cwd = world.dir("another 项目");
    let job = server.run(json!({"prompt": "A secret plan.", "cwd": cwd})).answered("Done.");
    let agy = world.agy(&job);
    assert_eq!((&agy["cwd"], agy.flag("--add-dir")), (&json!(cwd), Some(&*cwd)));
    assert!(
        agy.has_flag("--disable-slash-commands") && !agy["argv"].to_string().contains("secret")
    );
    assert_eq!((agy.flag("--model"), agy.flag("--effort")), (None, None));
    assert_eq!(agy.flag("--print-timeout"), Some("3600s"));
}

#[test]
fn any_prompt_arrives_exactly() {
    let (world, server) = setup();
    let odd = "\"a\" 'b' %PATH% & $(c) `d` \\ \0 \r\n\n\t你好 😀 \u{2028} ";
    for prompt in ["--help", "-", "/usage", " padded\n", odd] {
        let full = server.run(json!({"prompt": prompt, "yolo": true})).succeeded();
        assert_eq!(world.agy(&full).prompt(), prompt);
        let confined = server.run(json!({"prompt": prompt})).succeeded();
        assert!(world.agy(&confined).prompt().starts_with(prompt));
    }
}

#[test]
fn an_agy_that_never_exits_after_its_result_is_ended() {
    let (world, server) = setup();
    let job = server.run(task!([["say", "Finished."], ["finish"], ["ignore_sigterm"], ["hang"]]));
    job.answered("Finished.");
    world.assert_no_agy_left();
}

#[test]
fn a_grandchild_that_holds_stdout_is_ended_and_delays_nothing() {
    let (world, server) = setup();
    server.run(task!([["grandchild"], ["say", "Serving."]])).answered("Serving.");
    assert_eq!(world.processes_with("--be-a-grandchild").len(), 1);
    world.assert_no_agy_left();
}

#[test]
fn a_probe_that_reads_stdin_gets_none_of_the_clients_requests() {
    let (world, server) = setup();
    let call = server.begin("antigravity_models", json!({}));
    server.ping();
    server.reply(call).mentions("models", "flash");
    assert_eq!(world.processes_with("models")[0]["stdin"], "");
}

#[cfg(target_os = "linux")]
#[test]
fn no_child_has_the_clients_terminal_or_pipes() {
    let (world, server) = setup();
    server.run(plain!()).succeeded();
    server.call("antigravity_models", json!({})).mentions("models", "flash");
    let stream =
        |number: u8| std::fs::read_link(format!("/proc/{}/fd/{number}", server.pid())).unwrap();
    let stat = std::fs::read_to_string("/proc/self/stat").unwrap();
    let our_session = stat.rsplit(')').next().unwrap().split_whitespace().nth(3).unwrap();
    for child in world.processes() {
        let (os, argv) = (&child["os"], &child["argv"]);
        assert!(
            os["terminal"] == false && os["session"] != our_session.parse::<u64>().unwrap(),
            "{argv}: {os}"
        );
        let shared = |name: &&str| [stream(0), stream(1)].contains(&name.into());
        assert!(!strings(&os["streams"]).iter().any(shared), "{argv}: {os}");
    }
}

#[cfg(unix)]
#[test]
fn an_agy_that_someone_else_signals_is_interrupted() {
    let (world, server) = setup();
    for signal in [os::terminate, os::kill] {
        let job = server.start(task!([["partial", "So far"], ["hang"]]));
        signal(world.await_agy(&job)["pid"].as_u64().unwrap() as u32);
        server.result(&job).failed("interrupted").is("answer", "So far").is("partial", true);
    }
}

#[test]
#[cfg(unix)]
fn a_runner_that_is_told_to_end_takes_its_tree_with_it() {
    let (world, server) = setup();
    let job = server.start(task!([["ignore_sigterm"], ["grandchild"], ["read", "a"], ["hang"]]));
    server.await_status(&job, "progress", "read_file");
    os::terminate(world.runner(&job));
    eventually("the result", || world.job_file(&job, "result").exists().then_some(()));
    world.assert_no_agy_left();
    server.result(&job).failed("interrupted");
}

#[test]
fn a_probe_leaves_no_process_behind() {
    let probe = json!([["grandchild"], ["stdout", "m-1\tM\n"], ["exit", 0]]).to_string();
    let (world, server) = setup_with(&[("STAND_IN_MODELS", &probe)]);
    assert_eq!(column(&server.call("antigravity_models", json!({}))["models"], "id"), ["m-1"]);
    world.assert_no_agy_left();
}
