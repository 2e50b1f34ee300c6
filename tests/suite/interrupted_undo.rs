//! Undo and apply are all or nothing, also when the server is killed or the disk fills up.

use std::{fs, thread};

use crate::kit::*;

const FILES: usize = 40;
const UNDO: &str = "antigravity_job_undo";
const APPLY: &str = "antigravity_job_apply";

/// A finished job that deleted, edited and added many files.
struct Scene {
    world: World,
    job: Reply,
    before: Tree,
    after: Tree,
}

fn name(folder: &str, number: usize) -> String {
    format!("{folder}/{number:02}")
}

impl Scene {
    fn new() -> Self {
        let fill = |folder: &'static str, text: &'static str| {
            (0..FILES).map(move |n| {
                json!(["quietly", ["write", name(folder, n), format!("{text} {n}\n")]])
            })
        };
        let old = fill("deleted", "old").chain(fill("edited", "old")).map(|step| step[1].clone());
        let (world, server) =
            repository(old.chain([json!(["write", "last", "old\n", 50_000])]).collect());
        let before = world.tree();
        let steps = world.long_script(fill("added", "new").chain(fill("edited", "new")).collect());
        let job = server.run(task!([
            steps,
            ["delete", "deleted"],
            ["write", "last", "new", 50_000],
            ["say", "Done."]
        ]));
        Self { job: job.succeeded(), before, after: world.tree(), world }
    }

    fn arguments(&self, tool: &str) -> Value {
        match tool {
            UNDO => json!({"job_id": self.job.id(), "all": true}),
            _ => json!({"job_id": self.job.id()}),
        }
    }

    fn goal(&self, tool: &str) -> &Tree {
        if tool == UNDO { &self.before } else { &self.after }
    }

    #[track_caller]
    fn complete(&self, tool: &str) {
        self.world.server().call(tool, self.arguments(tool)).succeeded();
        self.world.tree().assert_is(self.goal(tool));
    }

    /// Whether a file already is as the tool will leave it.
    fn has_reached(&self, tool: &str, path: &str) -> bool {
        let now = fs::read(self.world.path(&format!("project/{path}"))).ok();
        match self.goal(tool).0.get(path.as_bytes()) {
            Some(Node::File { bytes, .. }) => now.as_ref() == Some(bytes),
            _ => now.is_none(),
        }
    }

    fn staged(&self) -> usize {
        let folders =
            ["project", "project/edited"].map(|folder| fs::read_dir(self.world.path(folder)));
        let entries = folders.into_iter().flatten().flatten().flatten();
        entries
            .filter(|entry| entry.file_name().to_string_lossy().starts_with(".agy-mcp-staged-"))
            .count()
    }

    /// Kills a server once `point` holds, or at the end if the point went by unseen.
    /// Returns whether that left the work half done.
    fn kill_at(&self, tool: &str, point: impl Fn() -> bool) -> bool {
        let server = self.world.server();
        let call = server.begin(tool, self.arguments(tool));
        // The renames take less time than one pause between looks.
        eventually("the point to kill at", || {
            let mut looks = (0..2000).inspect(|_| thread::yield_now());
            // On Windows our own looking can block a write, and then the call ends rolled back.
            let answered = || server.drain().iter().any(|message| message["id"] == call);
            (looks.any(|_| point() || self.has_reached(tool, "last")) || answered()).then_some(())
        });
        drop(server);
        ![&self.before, &self.after].contains(&&self.world.tree())
    }

    /// Kills until the work is left half done, with a file of the user's already replaced.
    fn leave_half_done(&self, tool: &str) {
        eventually("a kill halfway", || {
            self.complete(opposite(tool));
            self.kill_at(tool, || self.has_reached(tool, "edited/00")).then_some(())
        });
    }
}

fn opposite(tool: &str) -> &'static str {
    if tool == UNDO { APPLY } else { UNDO }
}

fn kill_at_every_point(tool: &str) {
    let scene = Scene::new();
    let files =
        ["added", "deleted", "edited"].map(|folder| [name(folder, 0), name(folder, FILES - 1)]);
    let mut points: Vec<Box<dyn Fn() -> bool>> = Vec::new();
    let scene = &scene;
    for count in [1, FILES, 2 * FILES] {
        points.push(Box::new(move || scene.staged() >= count));
    }
    for path in files.as_flattened() {
        points.push(Box::new(move || scene.has_reached(tool, path)));
    }
    points.push(Box::new(|| false));
    scene.complete(opposite(tool));
    for (number, point) in points.iter().enumerate() {
        scene.kill_at(tool, point);
        // The next call may go either way.
        if number % 2 == 0 {
            scene.complete(tool);
        }
        scene.complete(opposite(tool));
    }
}

#[test]
fn an_undo_killed_at_any_point_is_finished_or_rolled_back() {
    kill_at_every_point(UNDO);
}

#[test]
fn an_apply_killed_at_any_point_is_finished_or_rolled_back() {
    kill_at_every_point(APPLY);
}

#[test]
fn the_next_job_finishes_the_work_first_and_is_not_blamed() {
    let scene = Scene::new();
    scene.leave_half_done(UNDO);
    scene.world.server().run(plain!()).succeeded().changed(&[]);
    scene.world.tree().assert_is(&scene.before);
}

#[test]
fn finishing_keeps_what_the_user_wrote_after_the_kill() {
    let scene = Scene::new();
    scene.leave_half_done(UNDO);
    scene.world.edit(json!([["write", "edited/00", "mine\n"]]));
    let expected = scene.before.clone().with("edited/00", &scene.world.tree());
    scene.world.server().status(&scene.job).succeeded();
    scene.world.tree().assert_is(&expected);
}

#[test]
fn the_report_after_a_kill_says_where_the_changes_have_ended_up() {
    let scene = Scene::new();
    scene.leave_half_done(APPLY);
    scene.world.server().assert_state(&scene.job, "in_project");
    scene.world.tree().assert_is(&scene.after);
}

#[test]
fn a_kill_during_the_recovery_loses_nothing_either() {
    let scene = Scene::new();
    scene.leave_half_done(UNDO);
    scene.kill_at(APPLY, || scene.has_reached(APPLY, "added/00"));
    scene.complete(UNDO);
    scene.complete(APPLY);
}

#[cfg(unix)]
#[test]
fn a_full_disk_leaves_all_or_nothing() {
    let scene = Scene::new();
    for tool in [UNDO, APPLY] {
        let mut refusals = 0;
        for blocks in [0, 8, 64, 128, 256, 512, 1024] {
            scene.complete(opposite(tool));
            let reply = scene.world.server_with_room_for(blocks).call(tool, scene.arguments(tool));
            let done = reply["status"] == "succeeded";
            refusals += u32::from(!done);
            println!("{tool} with {blocks} blocks: {}", reply["message"]);
            scene.world.tree().assert_is(scene.goal(if done { tool } else { opposite(tool) }));
        }
        assert!(refusals > 0);
        scene.complete(tool);
    }
}

#[cfg(unix)]
#[test]
fn a_file_that_does_not_fit_in_the_project_leaves_nothing_behind() {
    let (world, server) =
        repository(json!([["write", "a", "old"], ["write", "large", "x", 2_000_000]]));
    let before = world.tree();
    let job = server.run(task!([["write", "a", "job"], ["write", "large", ""], ["say", "Done."]]));
    let after = world.tree();
    let refusal = world.server_with_room_for(1024).undo(&job);
    refusal.refused("not_allowed").mentions("message", world.path("project/large"));
    world.tree().assert_is(&after);
    world.assert_reversible(&server, &job, &before);
}
