//! Random trees and random jobs: the report is exact, undo gives the tree before, and apply the tree after.

use std::collections::{BTreeMap, BTreeSet};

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

impl Dice {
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

/// Plain files with their texts, in a project that ignores `local/` and `*.log`.
type Files = BTreeMap<String, String>;

/// Those who change files while one job runs.
#[derive(Clone, Copy, PartialEq)]
enum Writer {
    Tool,
    Command,
    User,
    Check,
}

fn files_of(world: &World) -> Files {
    let text = |(path, node): (Vec<u8>, Node)| match node {
        Node::File { bytes, .. } => {
            Some((String::from_utf8(path).ok()?, String::from_utf8(bytes).ok()?))
        }
        _ => None,
    };
    world.tree().without(".git").0.into_iter().filter_map(text).collect()
}

fn is_ignored(path: &str) -> bool {
    path.starts_with("local/") || path.ends_with(".log")
}

impl Dice {
    /// Up to `most` steps by one writer, made in `files` too. Every text is new, and has another
    /// length than the one that it replaces.
    fn writes(
        &mut self,
        who: Writer,
        most: usize,
        files: &mut Files,
        writers: &mut Vec<(String, Writer)>,
    ) -> Vec<Value> {
        let mut steps = Vec::new();
        for _ in 0..self.below(most + 1) {
            let parts = [&["", "src/", "local/", "local/db/"][..], &["a.txt", "b.md", "c.log"]];
            let path = parts.map(|choices| self.pick(choices).unwrap()).concat();
            let (old, kind) = (files.get(&path).cloned(), self.below(4));
            let line = format!("{}\n", "x".repeat(writers.len() + 1));
            let text = match (kind, old) {
                (0, Some(_)) if who != Writer::Tool => None,
                (1, Some(old)) => Some(old + &line),
                (2, _) => Some(format!("\0{}", line.repeat(100))),
                _ => Some(line.repeat(100)),
            };
            steps.push(
                text.as_ref().map_or(json!(["delete", path]), |text| json!(["write", path, text])),
            );
            let _ = match text {
                Some(text) => files.insert(path.clone(), text),
                None => files.remove(&path),
            };
            writers.push((path, who));
        }
        steps
    }
}

/// Whatever changed is restorable or named, and a plain undo takes out agy's work alone.
#[test]
fn with_ignored_files_a_second_writer_and_a_destructive_check() {
    let mut plain_undos = 0;
    for seed in 2000..2040 {
        let ((world, server), mut dice) = (setup(), Dice(seed));
        let mut files = Files::from([(".gitignore".into(), "local/\n*.log\n".into())]);
        let mut writers = Vec::new();
        world.edit(json!([["write", ".gitignore", files[".gitignore"]]]));
        world.edit(dice.writes(Writer::User, 30, &mut files, &mut writers).into());
        if seed % 3 > 0 {
            world.commit_in(".");
        }
        let (before, earlier) = (files.clone(), writers.len());
        let [tools, commands, user, check] =
            [(Writer::Tool, 4), (Writer::Command, 2), (Writer::User, 2), (Writer::Check, 2)]
                .map(|(who, most)| dice.writes(who, most, &mut files, &mut writers));
        println!(
            "seed {seed}: {:?}",
            [&tools, &commands, &user, &check].map(|steps| steps
                .iter()
                .map(|step| format!("{} {}", step[0], step[1]))
                .collect::<Vec<_>>())
        );
        let quietly =
            |steps: Vec<Value>| steps.into_iter().map(|step| json!(["quietly", step])).collect();
        let steps = json!([
            world.long_script(tools.into()),
            ["command", "first-pause"],
            world.gate(),
            world.long_script(quietly(commands)),
            ["command", "second-pause"],
            ["wait", world.path("second-gate")],
            ["say", "Done."]
        ]);
        let job = server.start(task!(steps, "verify_command": world.verifier(quietly(check))));
        server.await_status(&job, "progress", "first-pause");
        world.open_gate();
        server.await_status(&job, "progress", "second-pause");
        world.edit(user.into());
        world.write("second-gate", "");
        let job = server.result(&job).succeeded();
        assert_eq!(files_of(&world), files);

        let (writers, report) = (&writers[earlier..], job.to_string());
        let changed: BTreeSet<_> = before
            .keys()
            .chain(files.keys())
            .filter(|&path| before.get(path) != files.get(path))
            .collect();
        let listed = column(&job["changes"]["files"], "path");
        let only_tools = |path: &str| {
            writers.iter().all(|(written, who)| written != path || *who == Writer::Tool)
        };
        for &path in &changed {
            assert!(report.contains(path), "{path} is not named in {report}");
            let is_attributed =
                listed.contains(&&**path) && job.change(path)["unattributed"].is_null();
            assert_eq!(is_attributed, only_tools(path), "{path} in {report}");
        }

        let mut expected = files.clone();
        let put_back = |expected: &mut Files, path: &str| {
            let _ = before
                .get(path)
                .map_or(expected.remove(path), |old| expected.insert(path.into(), old.clone()));
        };
        if listed.iter().all(|path| only_tools(path)) {
            server.undo(&job).succeeded();
            listed.iter().for_each(|path| put_back(&mut expected, path));
            plain_undos += usize::from(!listed.is_empty());
        } else {
            server.undo(&job).refused("conflict");
        }
        assert_eq!(files_of(&world), expected);

        // All that was there comes back, the ignored files by name at the latest.
        server.undo_all(&job).succeeded();
        let ignored: Vec<_> = changed
            .iter()
            .filter(|&&path| is_ignored(path) && before.contains_key(path))
            .map(|path| &path[..])
            .collect();
        if !ignored.is_empty() {
            server.undo_paths(&job, &ignored).succeeded();
        }
        for path in
            changed.iter().filter(|&&path| before.contains_key(path) || listed.contains(&&**path))
        {
            put_back(&mut expected, path);
        }
        assert_eq!(files_of(&world), expected);
        server.apply(&job).succeeded();
        assert_eq!(files_of(&world), files);
    }
    assert!(plain_undos >= 3, "only {plain_undos} jobs allowed a plain undo");
}
