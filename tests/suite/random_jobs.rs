//! Random trees and random jobs: the report is exact, undo gives the tree before, and apply the tree after.

use crate::kit::*;

/// Few names, so that steps collide. Some sort between a folder and its children.
const NAMES: &[&[u8]] = &[
    b"a",
    b"a.b",
    b"a b",
    b"-n",
    "文".as_bytes(),
    #[cfg(unix)]
    b"new\nline*",
    #[cfg(target_os = "linux")]
    b"raw\xff",
];
const CONTENTS: &[&[u8]] = &[b"", b"one\n", b"two\n", b"one\r\ntwo", b"\0\xff binary"];

struct Dice(u64);

impl Dice {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % limit
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> Option<T> {
        choices.get(self.below(choices.len().max(1))).cloned()
    }

    /// One action that is possible in this tree; or none, if the dice chose badly.
    fn action(&mut self, tree: &Tree) -> Option<Value> {
        let paths = |wanted: fn(&Node) -> bool| -> Vec<Vec<u8>> {
            tree.0.iter().filter(|(_, node)| wanted(node)).map(|(path, _)| path.clone()).collect()
        };
        let mut parents = vec![Vec::new()];
        parents.extend(
            paths(|node| matches!(node, Node::Dir { .. }))
                .iter()
                .map(|dir| [dir, &b"/"[..]].concat()),
        );
        let fresh = [&self.pick(&parents)?, self.pick(NAMES)?].concat();
        let fresh = Some(fresh).filter(|path| !tree.0.contains_key(path));
        let any = self.pick(&paths(|_| true));
        let file = self.pick(&paths(|node| matches!(node, Node::File { .. })));
        let inner = file.as_ref().map(|file| [file, &b"/a"[..]].concat());
        let content = self.pick(CONTENTS)?;
        Some(match self.below(if cfg!(unix) { 13 } else { 10 }) {
            0..=2 => json!([["write", fresh?, content]]),
            3 => json!([["mkdir", fresh?]]),
            4 | 5 => json!([["write", file?, content]]),
            6 => json!([["delete", any?]]),
            7 => json!([[
                "rename",
                any.clone()?,
                fresh.filter(|to| !to.starts_with(&any.unwrap()))?
            ]]),
            8 => json!([["delete", file?], ["write", inner?, content]]),
            9 => json!([["delete", any.clone()?], ["write", any?, content]]),
            10 => {
                let path = self.pick(&paths(|node| !matches!(node, Node::Link(_))))?;
                json!([["chmod", path, self.pick(&["700", "750", "755", "777"])?]])
            }
            11 => json!([["symlink", fresh?, self.pick(NAMES)?]]),
            _ => json!([["delete", any.clone()?], ["symlink", any?, self.pick(NAMES)?]]),
        })
    }

    /// Changes the project at random, and returns the steps that did it.
    fn play(&mut self, world: &World, actions: usize) -> Vec<Value> {
        let mut steps = Vec::new();
        for _ in 0..actions {
            if let Some(action) = self.action(&Tree::of(&world.project).without(".git")) {
                steps.extend(action.as_array().unwrap().clone());
                world.edit(action);
            }
        }
        steps
    }
}

fn check(seeds: std::ops::Range<u64>, isolate: bool) {
    for seed in seeds {
        // The steps are rehearsed in a second project, which so shows what the job must give.
        let (rehearsal, (world, server), mut dice) = (World::new(), setup(), Dice(seed));
        world.edit(dice.play(&rehearsal, 30).into());
        if seed % 2 == 0 {
            world.commit_in(".");
        }
        world.edit(dice.play(&rehearsal, 5).into());
        let (before, steps) = (world.tree(), Value::from(dice.play(&rehearsal, 15)));
        let after = rehearsal.tree().with(".git", &before);
        println!("seed {seed}: {steps}");

        let job =
            server.run(task!([world.long_script(steps), ["say", "Done."]], "isolate": isolate));
        let changed = before.changed_files(&after);
        job.succeeded().changed(&changed.iter().map(String::as_str).collect::<Vec<_>>());
        if isolate {
            world.tree().assert_is(&before);
            server.apply(&job).succeeded();
        }
        world.tree().assert_is(&after);
        world.assert_reversible(&server, &job, &before);
    }
}

#[test]
fn in_place() {
    check(0..20, false);
}

#[test]
fn isolated() {
    check(1000..1012, true);
}
