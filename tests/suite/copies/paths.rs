//! Files that hold the project's path.

use super::*;

#[test]
fn ignored_text_names_the_copy_but_deep_in_dependencies() {
    let (world, server) = project(json!([]));
    venv(&world, "project/.venv");
    let site = |name: &str| format!(".venv/{SITE}/{name}");
    let rewritten = [
        ".env",
        "build/deep/flags.make",
        "node_modules/.modules.yaml",
        "node_modules/.bin/tool",
        &format!(".venv/{BIN}/activate"),
        &site("app.pth"),
        &site("app-1.dist-info/RECORD"),
    ];
    let same = ["node_modules/pad/index.js", &site("pad/__init__.py")];
    // A longer name is another folder.
    let text = |root: &str| {
        let other = &world.project;
        format!("{root}\nx=\"{}\"\n{other}2 {other}-old\n", Path::new(root).join("src").display())
    };
    let names = rewritten.iter().chain(&same);
    world.edit(names.map(|name| json!(["write", name, text(&world.project)])).collect());
    let before = world.tree();
    let copy = Visit::new(&world, &server);
    rewritten.iter().for_each(|name| assert_eq!(copy.read(name), text(copy.root()), "{name}"));
    same.iter().for_each(|name| assert_eq!(copy.read(name), text(&world.project), "{name}"));
    copy.end().succeeded().changed(&[]).lacks("warnings");
    world.tree().assert_is(&before);
}

#[cfg(unix)]
#[test]
fn a_path_that_only_ends_like_the_projects_stays() {
    let (world, server) = project(json!([]));
    let text = |root: &str| format!("-I{root}/include file://{root} /backup{}\n", world.project);
    world.edit(json!([["write", ".env", text(&world.project)]]));
    let copy = Visit::new(&world, &server);
    assert_eq!(copy.read(".env"), text(copy.root()));
}

#[cfg(unix)]
#[test]
fn a_path_with_a_space_is_found_in_each_spelling() {
    let (world, server) = setup();
    let cwd = world.dir("my app");
    let text = |root: &str| {
        [" ", "\\ ", "$ ", "%20"].map(|space| root.replace(' ', space) + "/a\n").concat()
    };
    edit_in(&cwd, json!([["write", ".gitignore", IGNORED], ["write", "build/rules", text(&cwd)]]));
    Printed::by(world.command_for("git").arg("init").current_dir(&cwd)).exits(0);
    let copy = Visit::with(&world, &server, json!({"cwd": cwd}));
    assert_eq!(copy.read("build/rules"), text(copy.root()));
}

#[cfg(unix)]
#[test]
fn a_path_through_a_link_is_found_by_what_the_tools_wrote_down() {
    let (world, server) = project(json!([]));
    let alias = world.path("alias");
    world.edit(json!([["symlink", alias, world.project]]));
    venv(&world, "project/.venv");
    let pth = format!(".venv/{SITE}/app.pth");
    world.edit(json!([["write", pth, format!("{alias}/src\n")], ["mkdir", "src"]]));
    let copy = Visit::new(&world, &server);
    assert_eq!(copy.read(&pth), copy.path("src") + "\n");
}

#[test]
fn an_ignored_binary_that_holds_the_path_is_left_whole_and_dated_far_back() {
    let (world, server) = project(json!([]));
    let binary = format!("\0\u{1}{}\0", world.path("project/a"));
    world.edit(json!([["write", "build/a.o", binary]]));
    let copy = Visit::new(&world, &server);
    assert_eq!(copy.read("build/a.o"), binary);
    let twenty_years = Duration::from_secs(20 * 365 * 24 * 60 * 60);
    assert!(modified(copy.path("build/a.o")) < SystemTime::UNIX_EPOCH + twenty_years);
}

#[test]
fn a_windows_launcher_is_rewritten_and_another_program_with_the_path_is_named() {
    let (world, server) = project(json!([]));
    venv(&world, "project/.venv");
    let launcher = |python: String| format!("MZ\0\0#!{python}\r\nPK\u{3}\u{4}\0");
    world.edit(json!([
        [
            "write",
            ".venv/Scripts/tool.exe",
            launcher(world.path("project/.venv/Scripts/python.exe"))
        ],
        ["write", ".venv/Scripts/odd.exe", format!("MZ\0{}\0", world.path("project/.venv"))],
        ["write", ".venv/Scripts/plain.exe", "MZ\0"]
    ]));
    let copy = Visit::new(&world, &server);
    // The line may gain quotes, and end in either way.
    let bare = |text: String| text.replace(['"', '\r'], "");
    let expected = launcher(copy.path(".venv/Scripts/python.exe"));
    assert_eq!(bare(copy.read(".venv/Scripts/tool.exe")), bare(expected));
    assert!(copy.has(".venv/Scripts/plain.exe") && !copy.has(".venv/Scripts/odd.exe"));
    assert_warned(&copy.end().succeeded(), &["odd.exe"], &["tool.exe", "plain.exe"]);
}

#[test]
fn source_that_holds_the_path_is_left_as_it_is_and_named_each_time() {
    let (world, server) = project(json!([]));
    let line = format!("cd {} && make\n", world.project);
    world.edit(json!([["write", "tracked.sh", line], ["write", "README.md", line]]));
    world.commit_in(".");
    world.edit(json!([["write", "untracked.sh", line], ["write", "notes.txt", line]]));
    world.edit(json!([["write", "other.sh", format!("cd {}2\n", world.project)]]));
    await_trust(&world);
    for _ in ["new", "reused"] {
        let copy = Visit::new(&world, &server);
        copy.assert_mirrors_project();
        let job = copy.end().succeeded();
        assert_warned(&job, &[" tracked.sh", "untracked.sh"], &["README", "notes", "other.sh"]);
    }
}

#[test]
#[cfg_attr(windows, ignore = "slow under Wine")]
fn a_file_that_starts_or_stops_being_ignored_is_treated_anew() {
    let (world, server) = project(json!([]));
    world.edit(json!([["write", "was.log", world.project], ["write", "now.tmp", world.project]]));
    await_trust(&world);
    let second = Visit::new(&world, &server)
        .next_after(|_| world.edit(json!([["write", ".gitignore", "*.tmp\n"]])));
    assert_eq!([second.read("was.log"), second.read("now.tmp")], [&world.project, second.root()]);
}
