//! A damaged snapshot archive may cost an undo, but its bytes never reach the project.

use std::fs;
use std::path::{Path, PathBuf};

use rusqlite::Connection;

use crate::kit::*;

struct Scene {
    server: Server,
    world: World,
    job: Reply,
    before: Tree,
    after: Tree,
    archive: PathBuf,
    sound: Vec<u8>,
}

impl Scene {
    fn new() -> Self {
        let (world, server) = setup();
        world.edit(json!([["write", "edited", "old\n"], ["write", "dir/gone", "precious\n"]]));
        let before = world.tree();
        let steps = json!([
            ["write", "edited", "new\n"],
            ["delete", "dir/gone"],
            ["write", "made", "x"],
            ["say", "Done."]
        ]);
        let job = server.run(task!(steps)).succeeded();
        world.await_quiet();
        let files = fs::read_dir(Path::new(&world.jobs).join("snapshots")).unwrap().flatten();
        let archive = files
            .map(|file| file.path())
            .find(|path| path.extension() == Some("db".as_ref()))
            .unwrap();
        let (after, sound) = (world.tree(), fs::read(&archive).unwrap());
        Self { server, world, job, before, after, archive, sound }
    }

    /// Undo does all or nothing. Returns whether it did, and sets the scene again.
    #[track_caller]
    fn undo(&self) -> bool {
        self.server.diff(&self.job);
        let undone = self.server.undo_all(&self.job)["status"] == "succeeded";
        self.world.tree().assert_is(if undone { &self.before } else { &self.after });
        if undone {
            self.world.edit(json!([
                ["write", "edited", "new\n"],
                ["delete", "dir/gone"],
                ["write", "made", "x"]
            ]));
        }
        fs::write(&self.archive, &self.sound).unwrap();
        undone
    }
}

#[test]
fn damaged_content_is_never_written() {
    let (scene, mut dice) = (Scene::new(), Dice(14));
    assert!(scene.undo());
    for content in [&b"old\n"[..], b"precious\n"] {
        for _ in 0..8 {
            let damage = "UPDATE objects SET bytes = ? WHERE bytes = ?";
            let database = Connection::open(&scene.archive).unwrap();
            let damaged = dice.damage(content);
            assert_eq!(database.execute(damage, (&damaged, content)), Ok(1));
            drop(database);
            assert_eq!(scene.undo(), damaged == content);
        }
    }
}

#[test]
fn an_archive_cut_short_is_undone_wholly_or_not_at_all() {
    let (scene, mut dice) = (Scene::new(), Dice(15));
    for _ in 0..25 {
        fs::write(&scene.archive, &scene.sound[..dice.below(scene.sound.len())]).unwrap();
        scene.undo();
    }
}

#[test]
fn an_archive_with_a_flipped_bit_is_undone_wholly_or_not_at_all() {
    let (scene, mut dice) = (Scene::new(), Dice(16));
    for _ in 0..40 {
        fs::write(&scene.archive, dice.scratch(&scene.sound)).unwrap();
        scene.undo();
    }
}
