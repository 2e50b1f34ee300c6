//! A project's own hooks, servers and plugins, which agy would run unconfined.

use crate::kit::*;

#[test]
fn each_kind_in_each_spelling_is_refused_unless_access_is_full() {
    let (world, server) = setup();
    let files = [
        ".agents/hooks.json",
        ".agent/mcp_config.json",
        "_agents/plugins.json",
        "_agent/plugins/a",
    ];
    for (number, file) in files.iter().enumerate() {
        world.write(&format!("{number}/{file}"), "{}");
        let (cwd, name) = (world.path(&number.to_string()), file.split('/').nth(1).unwrap());
        for read_only in [true, false] {
            let refusal = server.run(plain!("cwd": cwd, "read_only": read_only));
            refusal.refused("not_allowed").mentions("message", name);
        }
        server.run(plain!("cwd": cwd, "yolo": true)).succeeded();
    }
    assert_eq!(world.runs().len(), files.len());
}

#[test]
fn skills_and_rules_are_harmless() {
    let (world, server) = setup();
    world.write("project/.agents/skills/a/SKILL.md", "");
    world.write("project/.agents/rules/style.md", "");
    server.run(plain!()).succeeded();
}

#[test]
fn a_workspace_that_agy_trusts_may_have_hooks() {
    let (world, server) = setup();
    world.set_agy_settings(json!({"trustedWorkspaces": [world.project]}));
    for (folder, trusted) in [("project", true), ("project/inner", true), ("project-two", false)] {
        world.write(&format!("{folder}/.agents/hooks.json"), "{}");
        let job = server.run(plain!("cwd": world.path(folder)));
        job.is("status", if trusted { "succeeded" } else { "failed" });
    }
}

#[test]
fn a_job_that_writes_a_hook_is_warned_of_and_cannot_be_continued() {
    let (_world, server) = setup();
    let job =
        server.run(task!([["quietly", ["write", ".agents/hooks.json", "{}"]], ["say", "Hooked."]]));
    job.answered("Hooked.").mentions("warnings", "hooks.json");
    server.resume(plain!("job_id": job.id())).refused("not_allowed");
}

#[test]
fn a_hook_that_appears_while_a_job_is_queued_stops_it() {
    let (world, server) = setup();
    server.start(task!([world.gate(), ["write", ".agents/hooks.json", "{}"]]));
    let queued = server.start(plain!());
    world.open_gate();
    server.result(&queued).is("status", "failed").mentions("message", "hooks.json");
    assert_eq!(world.runs().len(), 1);
}

#[test]
fn hooks_above_the_directory_count_up_to_the_top_of_its_repository() {
    let (world, server) = setup();
    world.write("project/.agents/hooks.json", "{}");
    let inner = world.dir("project/inner");
    server.run(plain!("cwd": inner)).succeeded();
    world.dir("project/.git");
    server.run(plain!("cwd": inner)).refused("not_allowed").mentions("message", "hooks.json");
}

#[test]
fn a_custom_agent_counts_only_if_it_brings_hooks() {
    let (world, server) = setup();
    world.write("project/.agents/agents/helper.md", "---\r\nname: helper\r\n---\r\n");
    server.run(plain!()).succeeded();
    world.write("project/.agents/agents/helper.md", "---\r\nhooks:\r\n---\r\n");
    server.run(plain!()).refused("not_allowed").mentions("message", "helper.md");
}

#[test]
fn trusting_the_home_directory_trusts_nothing_below_it() {
    let (world, server) = setup();
    world.set_agy_settings(json!({"trustedWorkspaces": [world.path("home")]}));
    world.write("home/cloned/.agents/hooks.json", "{}");
    server.run(plain!("cwd": world.path("home/cloned"))).refused("not_allowed");
}
