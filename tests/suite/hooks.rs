//! A project's own hooks, servers and plugins, which agy would run unconfined, and the user's git
//! hooks, which must not run while a repository is copied.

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

#[cfg(unix)]
mod git_settings {
    use super::*;

    /// Git before 2.54 ignores hooks in its settings. So after each command that would run them,
    /// this wrapper logs the ones that the command could see.
    const SPY: &str = r#"#!/bin/sh
"$REAL_GIT" "$@" || exit
for word; do
    [ "$previous" = -C ] && dir=$word
    previous=$word
    case $word in clone | read-tree | update-index)
        echo "$word" >>"$HOME/log"
        "$REAL_GIT" -C "$dir" config --name-only --get-regexp '^hook\..*\.command' >>"$HOME/log"
    esac
done
exit 0
"#;
    const COMMAND: &str = "echo ran >>$HOME/log; true";

    fn hook(name: &str) -> String {
        let events = "event = reference-transaction\nevent = post-index-change";
        format!("[hook \"{name}\"]\n{events}\ncommand = \"{COMMAND}\"\n")
    }

    /// The `PATH` with the wrapper first, and the git that the tests were started with.
    fn wrap_git(world: &World, wrapper: &str) -> (String, String) {
        let text = world.write("wrapper", wrapper);
        world.edit(json!([["chmod", text, "755"]]));
        os::copy_program(text.as_ref(), format!("{}/git", world.dir("bin")).as_ref());
        let path = std::env::var_os("PATH").unwrap();
        let git = std::env::split_paths(&path).map(|dir| dir.join("git")).find(|git| git.exists());
        (format!("{}:/usr/bin:/bin", world.path("bin")), git.unwrap().display().to_string())
    }

    #[test]
    fn no_hook_from_any_of_them_runs_while_a_repository_is_copied() {
        let (world, _) = repository(json!([["write", "a", "text\n"]]));
        let (path, git) = wrap_git(&world, SPY);
        world.write("home/included", &hook("included"));
        world.write("home/in-copies", &hook("only in copies"));
        let includes = "[include]\npath = included\n\
                        [includeIf \"gitdir:agy-mcp-work/\"]\npath = in-copies\n";
        world.write("home/.gitconfig", &(hook(r#"a=b \"c\".D"#) + includes));
        world.write("home/.config/git/config", &hook("xdg"));
        let system = world.write("system", &hook("system"));
        let parameters = format!("'hook.p.event=post-index-change' 'hook.p.command={COMMAND}'");
        let variables = [
            ("PATH", &*path),
            ("REAL_GIT", &git),
            ("GIT_CONFIG_SYSTEM", &system),
            ("GIT_CONFIG_PARAMETERS", &parameters),
            ("GIT_CONFIG_COUNT", "2"),
            ("GIT_CONFIG_KEY_0", "hook.counted.event"),
            ("GIT_CONFIG_VALUE_0", "post-index-change"),
            ("GIT_CONFIG_KEY_1", "hook.counted.command"),
            ("GIT_CONFIG_VALUE_1", COMMAND),
        ];
        let server = world.server_with(&variables);
        let job = server.start(task!([world.gate()], "isolate": true));
        let copy = world.await_agy(&job)["cwd"].as_str().unwrap().to_owned();
        assert_eq!(world.read("../home/log"), "update-index\n");

        // They are all there for the user's own git, and nothing of ours is left in the copy.
        let mut users = world.command_for(world.path("bin/git"));
        assert!(
            users
                .envs(variables)
                .args(["-C", &copy, "read-tree", "HEAD"])
                .status()
                .unwrap()
                .success()
        );
        assert_eq!(world.read("../home/log").matches(".command").count(), 7);
        assert_eq!(world.git(&format!("-C {copy} status --porcelain --ignored")), "");
    }

    #[test]
    fn another_users_repository_is_copied_with_its_history_if_they_call_it_safe() {
        let (world, _) = repository(json!([["write", "a", "text\n"]]));
        let as_another = "#!/bin/sh\nGIT_TEST_ASSUME_DIFFERENT_OWNER=1 exec \"$REAL_GIT\" \"$@\"\n";
        let (path, git) = wrap_git(&world, as_another);
        let server = world.server_with(&[
            ("PATH", &path),
            ("REAL_GIT", &git),
            ("GIT_CONFIG_COUNT", "1"),
            ("GIT_CONFIG_KEY_0", "safe.directory"),
            ("GIT_CONFIG_VALUE_0", "*"),
        ]);
        let job = server.start(task!([world.gate()], "isolate": true));
        let copy = world.await_agy(&job)["cwd"].as_str().unwrap().to_owned();
        assert_eq!(world.git(&format!("-C {copy} log --format=%s")), "Work\n");
    }

    #[test]
    fn the_others_still_decide_whether_a_copied_file_seems_edited() {
        let (world, server) = setup();
        let filter = r#"[filter "Odd.\"name\\"]
            clean = "tr \"a-z\" 'A-Z' # \\ \nexit"
            required
        "#;
        world.write("home/.gitconfig", &format!("{filter}[core]\nattributesFile = ~/attributes\n"));
        world.write("home/attributes", "a filter=Odd.\"name\\\n");
        world.edit(json!([["write", "a", "text\n"]]));
        world.commit_in(".");
        assert_eq!(world.git("show HEAD:a"), "TEXT\n");
        let job = server.start(task!([world.gate()], "isolate": true));
        let copy = world.await_agy(&job)["cwd"].as_str().unwrap().to_owned();
        assert_eq!(world.git(&format!("-C {copy} diff-index HEAD")), "");
    }
}
