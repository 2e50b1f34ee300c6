//! Finding agy, and learning what it can do.

use crate::kit::*;

/// A server that is not told where agy is, and has only the folder `bin` on its `PATH`.
fn searching(world: &World) -> Server {
    world.connect(
        world.command().env_remove("ANTIGRAVITY_MCP_AGY_PATH").env("PATH", world.dir("bin")),
    )
}

#[test]
fn agy_is_found_on_the_path() {
    let world = World::new();
    install_agy(&world.dir("bin"));
    searching(&world).run(plain!()).succeeded();
}

#[test]
fn agy_is_found_in_its_install_folder() {
    let world = World::new();
    install_agy(&world.dir(&format!("home/{}", os::INSTALL_FOLDER)));
    searching(&world).run(plain!()).succeeded();
}

#[test]
fn a_missing_agy_is_reported_with_the_places_tried() {
    let world = World::new();
    // No run is asked for: a real agy in a system folder must not be given a task.
    let refusal = searching(&world).call("antigravity_models", json!({})).refused("agy_not_found");
    refusal.mentions("message", os::INSTALL_FOLDER).mentions("message", "PATH");
}

#[test]
fn a_wrong_setting_never_falls_back_to_another_agy() {
    let world = World::new();
    let (bin, wrong) = (world.dir("bin"), world.path("nowhere/agy"));
    install_agy(&bin);
    let server = world.server_with(&[("PATH", &bin), ("ANTIGRAVITY_MCP_AGY_PATH", &wrong)]);
    server.run(plain!()).refused("agy_not_found").mentions("message", wrong);
}

#[test]
fn an_agy_that_takes_no_rules_for_one_run_is_refused_at_every_level() {
    let (world, server) = setup_with(&[("STAND_IN_VERSION", "1.4.9")]);
    for options in [plain!("read_only": true), plain!(), plain!("yolo": true)] {
        server.run(options).refused("agy_too_old").mentions("message", "agy update");
    }
    assert!(world.runs().is_empty());
    let (_world, server) = setup_with(&[("STAND_IN_VERSION", "1.4.10")]);
    server.run(plain!()).succeeded();
}

#[test]
fn agy_is_probed_on_first_need_and_again_only_when_it_changes() {
    let world = World::new();
    let agy = install_agy(&world.dir("bin"));
    searching(&world).request("tools/list", json!({}));
    assert!(world.processes().is_empty());
    let probes_after_a_run = || {
        searching(&world).run(plain!()).succeeded();
        world.processes_with("--help").len()
    };
    assert_eq!([probes_after_a_run(), probes_after_a_run()], [1, 1]);
    backdate(agy, 1);
    assert_eq!(probes_after_a_run(), 2);
}

/// Installs an agy that plays the editor's `launcher`, a `broken` program or a version.
fn install_as(world: &World, folder: &str, role: &str) -> String {
    world.write(&format!("{folder}/agy.role"), role);
    install_agy(&world.dir(folder))
}

#[test]
fn the_editors_launcher_is_passed_over_and_asked_only_for_its_version() {
    let world = World::new();
    let launcher = install_as(&world, "bin", "launcher");
    let server = searching(&world);
    let refusal = server.call("antigravity_models", json!({})).refused("agy_not_found");
    refusal.mentions("message", &launcher).mentions("message", "editor's launcher");
    let report = server.call("antigravity_doctor", json!({}));
    report.finds("agy", "not installed", "Install").finds("sign_in", "Not checked", "");
    let asked: Vec<_> = world.processes().iter().map(|process| process["argv"].clone()).collect();
    assert_eq!(asked, [json!(["--version"])]);

    let cli = install_agy(&world.dir("home/.gemini/bin"));
    server.run(plain!()).succeeded();
    let report = server.call("antigravity_doctor", json!({}));
    report.passes("agy").passes("sign_in").mentions("checks", cli);
    let told = world.server_with(&[("ANTIGRAVITY_MCP_AGY_PATH", &launcher)]);
    told.run(plain!()).refused("agy_not_found").mentions("message", "launcher");
}

#[test]
#[cfg_attr(windows, ignore)]
fn a_good_agy_is_found_behind_unfit_ones_at_no_cost_to_later_jobs() {
    let world = World::new();
    let folders = ["launcher", "1.4.9", "broken", "good"];
    let path = std::env::join_paths(folders.map(|name| world.dir(name))).unwrap();
    folders[..3].iter().for_each(|role| _ = install_as(&world, role, role));
    let server =
        || world.connect(world.command().env_remove("ANTIGRAVITY_MCP_AGY_PATH").env("PATH", &path));
    server().call("antigravity_models", json!({})).refused("agy_too_old");
    install_agy(&world.dir("good"));
    server().run(plain!()).succeeded();
    let before = world.processes().len();
    server().run(plain!()).succeeded();
    assert_eq!(world.processes().len(), before + 1);
    // One that failed its probe gets another chance once it is the only hope.
    for name in ["good/agy", "broken/agy.role"] {
        std::fs::remove_file(world.path(name)).unwrap();
    }
    server().call("antigravity_models", json!({})).mentions("models", "flash");
}
