//! `docs/tools.md` stays true to the tool table.

use std::collections::{BTreeMap, BTreeSet};

use crate::kit::*;

const REFERENCE: &str = include_str!("../../docs/tools.md");

/// The quoted name that a heading or a row starts with.
fn name_after<'a>(start: &str, line: &'a str) -> Option<&'a str> {
    Some(line.strip_prefix(start)?.split_once('`')?.0)
}

/// The rows of the first table under a heading, by argument. Later tables describe replies.
fn rows(heading: &str) -> BTreeMap<&'static str, &'static str> {
    let section = REFERENCE.lines().skip_while(|line| *line != heading).skip(1);
    let table = section
        .take_while(|line| !line.starts_with('#'))
        .skip_while(|line| !line.starts_with('|'))
        .take_while(|line| line.starts_with('|'));
    table.filter_map(|row| Some((name_after("| `", row)?, row))).collect()
}

fn numbers(text: &str) -> BTreeSet<&str> {
    text.split(|c: char| !c.is_ascii_digit()).filter(|digits| !digits.is_empty()).collect()
}

#[test]
fn the_reference_has_every_tool_argument_and_number() {
    let (_world, server) = setup();
    let tools = server.request("tools/list", json!({}))["result"]["tools"].take();
    let headings = REFERENCE.lines().filter_map(|line| name_after("## `", line));
    assert_eq!(BTreeSet::from_iter(headings), BTreeSet::from_iter(column(&tools, "name")));

    for tool in tools.as_array().unwrap() {
        let name = tool["name"].as_str().unwrap();
        let mut rows_of_tool = rows(&format!("## `{name}`"));
        if ["run_antigravity", "antigravity_continue", "antigravity_start"].contains(&name) {
            rows_of_tool.extend(rows("## Run options"));
        }
        let arguments = tool["inputSchema"]["properties"].as_object().unwrap();
        let listed: BTreeSet<_> = arguments.keys().map(String::as_str).collect();
        assert_eq!(BTreeSet::from_iter(rows_of_tool.keys().copied()), listed, "{name}");
        for (argument, row) in rows_of_tool {
            let description = arguments[argument]["description"].as_str().unwrap();
            assert!(numbers(description).is_subset(&numbers(row)), "{name}: {description}\n{row}");
        }
    }
}
