//! The user's side of a project: their edits, their git, and what they find there afterwards.

use std::fs;
use std::path::Path;
use std::process::Output;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::world::stand_in;
use super::{Reply, Server, Tree, Value, World, disk, json, setup, strings};

/// An author, no upkeep in the background that would change `.git` under a test, and not the line
/// endings that Git for Windows is installed with.
const GIT: &str = "git -c user.name=Test -c user.email=test@example.invalid -c gc.auto=0 \
                   -c core.autocrlf=false \
                   -c maintenance.auto=false -c init.defaultBranch=main -c protocol.file.allow=always";

/// The step that runs git with these words. Every use of git goes through here.
pub fn git_step(words: &str) -> Value {
    ["run"].into_iter().chain(GIT.split_whitespace()).chain(words.split_whitespace()).collect()
}

/// The step that writes a file as a command does, so that no tool step names it.
pub fn by_command(path: &str, text: &str) -> Value {
    json!(["quietly", ["write", path, text]])
}

/// A project in which what these steps make is committed.
pub fn repository(steps: Value) -> (World, Server) {
    let (world, server) = setup();
    world.edit(steps);
    world.commit_in(".");
    (world, server)
}

/// Plays the stand-in's file steps in any folder.
#[track_caller]
pub fn edit_in(folder: impl AsRef<Path>, steps: Value) {
    for step in steps.as_array().unwrap() {
        let done = disk::change(folder.as_ref(), step);
        assert!(matches!(done, Some(Ok(()))), "{step}: {done:?}");
    }
}

/// Twenty numbered lines, some of them replaced: edits far apart merge.
pub fn lines_with(edits: &[(usize, &str)]) -> String {
    let mut lines: Vec<_> = (0..20).map(|number| format!("line {number}\n")).collect();
    edits.iter().for_each(|(number, text)| lines[*number] = format!("{text}\n"));
    lines.concat()
}

impl World {
    /// Plays the stand-in's file steps in the project, as its user.
    #[track_caller]
    pub fn edit(&self, steps: Value) {
        edit_in(&self.project, steps);
    }

    pub fn try_git(&self, words: &str) -> Output {
        let step = git_step(words);
        let line = strings(&step);
        self.command_for(line[1]).args(&line[2..]).output().expect("git is installed")
    }

    #[track_caller]
    pub fn git(&self, words: &str) -> String {
        let output = self.try_git(words);
        assert!(output.status.success(), "git {words}: {output:?}");
        String::from_utf8_lossy(&output.stdout).into()
    }

    /// Commits everything in a folder of the project, making it a repository if need be.
    #[track_caller]
    pub fn commit_in(&self, folder: &str) {
        for words in ["init --template=", "add -A", "commit --allow-empty -m Work"] {
            self.git(&format!("-C {folder} {words}"));
        }
    }

    pub fn server_without_git(&self) -> Server {
        self.server_with(&[("PATH", &self.dir("no-programs"))])
    }

    /// Whether any file in the jobs folder holds this text. Runners may be removing some meanwhile.
    pub fn stores(&self, text: &str) -> bool {
        fn holds(path: &Path, text: &str) -> bool {
            let mut entries = fs::read_dir(path).into_iter().flatten().flatten();
            let bytes =
                if path.is_file() { fs::read(path).unwrap_or_default() } else { Vec::new() };
            String::from_utf8_lossy(&bytes).contains(text)
                || entries.any(|entry| holds(&entry.path(), text))
        }
        holds(Path::new(&self.jobs), text)
    }

    /// Takes the lock of the only project's archive, as a slow job would.
    pub fn hold_archive(&self) -> fs::File {
        let mut files = fs::read_dir(Path::new(&self.jobs).join("snapshots")).unwrap().flatten();
        let lock = files.find(|file| file.path().extension() == Some("lock".as_ref())).unwrap();
        let lock = fs::File::options().read(true).write(true).open(lock.path()).unwrap();
        lock.lock().unwrap();
        lock
    }

    pub fn tree(&self) -> Tree {
        Tree::of(&self.project)
    }

    /// A file of the project.
    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(Path::new(&self.project).join(name)).unwrap()
    }

    /// The step that plays a script too long for a prompt.
    pub fn long_script(&self, steps: Value) -> Value {
        json!(["play", self.path(&format!("records/{}", self.keep_script(steps)))])
    }

    /// A `verify_command` that plays these steps.
    pub fn verifier(&self, steps: Value) -> String {
        format!("\"{}\" --play {}", stand_in().display(), self.keep_script(steps))
    }

    fn keep_script(&self, steps: Value) -> String {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let name = format!("{}.script", COUNT.fetch_add(1, Relaxed));
        self.write(&format!("records/{name}"), &steps.to_string());
        name
    }

    /// Runs a job that changes exactly these files, and checks undo and apply byte for byte.
    /// The job is left applied.
    #[track_caller]
    pub fn round_trip(&self, server: &Server, steps: Value, changed: &[&str]) -> Reply {
        let before = self.tree();
        let job = server.run(json!({"prompt": super::script(steps)})).succeeded().changed(changed);
        self.assert_reversible(server, &job, &before);
        job
    }

    /// Undo gives the tree `before`, and apply gives back the present one.
    #[track_caller]
    pub fn assert_reversible(&self, server: &Server, job: &Reply, before: &Tree) {
        let after = self.tree();
        server.undo_all(job).succeeded();
        self.tree().assert_is(before);
        server.apply(job).succeeded();
        self.tree().assert_is(&after);
    }
}
