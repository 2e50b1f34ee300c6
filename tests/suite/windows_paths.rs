//! Windows: the many spellings of one path, and files that another program holds.

use std::fs::File;
use std::os::windows::fs::OpenOptionsExt;

use crate::kit::*;

fn spellings(plain: &str) -> [String; 7] {
    let (forward, (drive, rest)) = (plain.replace('\\', "/"), plain.split_at(1));
    let escaped = forward[2..].replace(' ', "%20").replace('项', "%E9%A1%B9");
    [
        format!(r"\\?\{plain}"),
        format!("{}{rest}\\", drive.to_lowercase()),
        plain.to_uppercase(),
        format!(r"{forward}\..\My 项目"),
        format!("file:///{forward}"),
        format!("file:///{}%3A{escaped}", drive.to_lowercase()),
        forward,
    ]
}

#[test]
fn agy_gets_the_plain_path_however_it_was_spelt() {
    let (world, server) = setup();
    let (cwd, extra) = (world.dir("project/My 项目"), world.dir("library/My 项目"));
    for (spelt, spelt_extra) in spellings(&cwd).into_iter().zip(spellings(&extra)) {
        let agy =
            world.agy(&server.run(plain!("cwd": spelt, "add_dirs": [spelt_extra])).succeeded());
        assert_eq!((&agy["cwd"], agy.flag("--add-dir")), (&json!(cwd), Some(&*cwd)), "{spelt}");
        agy.assert_rules(
            "allow",
            &[&format!("write_file({cwd})"), &format!("write_file({extra})")],
        );
    }
}

#[test]
fn verbatim_settings_do_not_reach_agy() {
    let world = World::new();
    let jobs = format!(r"\\?\{}", world.jobs);
    let server = world.server_with(&[("ANTIGRAVITY_MCP_JOBS_DIR", &jobs)]);
    let agy = world.agy(&server.run(plain!()).succeeded());
    let given = json!([agy["argv"], agy["settings"]]).to_string();
    assert!(!given.contains(r"\\?\\"), "{given}");
}

#[test]
fn a_path_that_depends_on_the_current_drive_or_folder_is_refused() {
    let (world, server) = setup();
    for cwd in [&world.project[2..], &world.project[..2]] {
        server.run(plain!("cwd": cwd)).refused("invalid_argument").mentions("message", "absolute");
    }
}

#[test]
fn allowed_directories_hold_in_any_spelling() {
    let world = World::new();
    let allowed = world.project.to_uppercase().replace('\\', "/");
    let server = world.server_with(&[("ANTIGRAVITY_MCP_ALLOWED_DIRS", &allowed)]);
    server.run(plain!("cwd": world.dir("project/inner"))).succeeded();
    for outside in spellings(&world.dir("project-two/My 项目")) {
        server.run(plain!("cwd": outside)).refused("not_allowed");
    }
}

#[test]
fn a_claimed_directory_is_the_same_in_another_spelling() {
    let (world, server) = setup();
    world.await_agy(&server.start(task!([world.gate(), ["say", "Done."]])));
    let second = server.start(plain!("cwd": world.project.to_uppercase())).is("status", "queued");
    world.open_gate();
    server.result(&second).succeeded();
}

#[test]
fn a_file_is_undone_by_any_spelling_of_its_path() {
    let (world, server) = repository(json!([["write", "My 项目/a", "mine"]]));
    let job = server.run(task!([["write", "My 项目/a", "job"], ["say", "Done."]]));
    let full = world.path("project/My 项目/a");
    for path in [r"My 项目\a", &full, &full.replace('\\', "/"), &format!(r"\\?\{full}")] {
        server.undo_paths(&job, &[path]).succeeded();
        assert_eq!(world.read("My 项目/a"), "mine", "{path}");
        server.apply(&job).succeeded();
    }
}

#[test]
fn a_file_that_nobody_may_open_stops_nothing_and_is_never_deleted() {
    let (world, server) = repository(json!([["write", "a", "old"], ["write", "held", "mine"]]));
    let before = world.tree();
    let held = File::options().read(true).share_mode(0).open(world.path("project/held")).unwrap();
    let job = server.run(task!([["write", "a", "job"], ["say", "Done."]]));
    server.undo_all(&job.succeeded().changed(&["a"])).succeeded();
    drop(held);
    world.tree().assert_is(&before);
}
