//! The command line on a terminal: colour, width, live steps and Ctrl-C.

use crate::cli::{finished, held};
use crate::kit::*;

fn shown(world: &World, variables: &[(&str, &str)], words: &[&str]) -> Printed {
    let mut command = world.command();
    command.envs(variables.iter().copied());
    Terminal::spawn(command, words).finish().exits(0)
}

#[test]
fn a_diff_is_coloured_and_inert_unless_colour_is_declined() {
    let world = World::new();
    world.write("project/a", "old\n");
    let job = finished(&world, json!([["write", "a", "new\n\u{1b}[2J\n"], ["say", "Ok."]]));
    let coloured = shown(&world, &[], &["diff", &job]).shows("\x1b[31m-old").shows("\x1b[32m+new");
    assert!(!coloured.out.contains("\x1b[2J"));
    for variable in [("NO_COLOR", "1"), ("TERM", "dumb")] {
        let plain = shown(&world, &[variable], &["diff", &job]).shows("\n-old\n+new\n");
        assert!(!plain.out.contains('\x1b'), "{plain:?}");
    }
}

#[test]
fn tables_line_up_and_fit_with_chinese_text() {
    let world = World::new();
    world.store(1, &world.dir("项目"), &[Entry::User(&format!("T{}", "标题".repeat(60)))]);
    world.store_chat(2, &format!("T{}", "itle ".repeat(40)));
    let table = shown(&world, &[("NO_COLOR", "1")], &["sessions"]).out;
    let width = |text: &str| text.chars().map(|c| if c >= '一' { 2 } else { 1 }).sum::<usize>();
    let title_column = table.find("TITLE").unwrap();
    assert_eq!(table.lines().count(), 3);
    for row in table.lines() {
        assert_eq!(width(&row[..row.find("  T").unwrap() + 2]), title_column, "{table}");
        assert!(width(row) <= 80, "{table}");
    }
}

#[test]
fn steps_and_the_time_are_shown_while_a_job_runs() {
    let world = World::new();
    let prompt = script(json!([["command", "make \u{1b}[2J"], world.gate(), ["say", "Built."]]));
    let terminal = Terminal::spawn(world.command(), &["run", &prompt]);
    terminal.await_text("make ").await_text(" 0:").await_text("working");
    world.open_gate();
    assert!(!terminal.finish().exits(0).shows("Built.\n").out.contains("\x1b[2J"));
}

#[test]
fn ctrl_c_stops_a_job_that_the_command_started() {
    let (world, server) = setup();
    let terminal = Terminal::spawn(world.command(), &["run", &script(json!([["hang"]]))]);
    let job = world.await_only_job(&server);
    terminal.press_ctrl_c();
    terminal.finish().exits(1).shows("cancelled");
    server.status(&job).is("status", "cancelled");
    world.assert_no_agy_left();
}

#[test]
fn ctrl_c_only_detaches_from_any_other_job() {
    let world = World::new();
    let job = held(&world);
    let same_task = script(json!([world.gate(), ["say", "Through."]]));
    // A repeated `run` joins the job that is already there.
    for words in [["result", &job], ["run", &same_task]] {
        let terminal = Terminal::spawn(world.command(), &words);
        terminal.await_text("working").press_ctrl_c();
        terminal.finish().exits(1).shows(&job);
    }
    world.open_gate();
    world.cli(&["result", &job]).prints("Through.\n");
}

#[test]
fn started_by_hand_it_says_what_it_waits_for() {
    let world = World::new();
    let terminal = Terminal::spawn(world.command(), &[]);
    terminal.await_text("waiting for an MCP client").press_ctrl_c();
    terminal.finish().shows("--help");
}
