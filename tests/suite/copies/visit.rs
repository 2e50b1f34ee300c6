//! An isolated job that waits while the test reads its copy, or acts there as the job's commands.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::*;

pub struct Visit<'a> {
    world: &'a World,
    server: &'a Server,
    gate: String,
    pub job: Reply,
    /// Where agy works.
    pub dir: PathBuf,
}

impl<'a> Visit<'a> {
    #[track_caller]
    pub fn new(world: &'a World, server: &'a Server) -> Self {
        Self::with(world, server, json!({}))
    }

    /// A follow-up to this job.
    #[track_caller]
    pub fn after(world: &'a World, server: &'a Server, job: &Reply) -> Self {
        Self::with(world, server, json!({"job_id": job.id(), "timeout_seconds": 0}))
    }

    #[track_caller]
    pub fn with(world: &'a World, server: &'a Server, mut options: Value) -> Self {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let gate = format!("gate-{}", COUNT.fetch_add(1, Relaxed));
        let steps = json!([["command", "make"], ["wait", world.path(&gate)], ["say", "Done."]]);
        options["prompt"] = script(steps).into();
        options["isolate"] = true.into();
        let is_follow_up = options.get("job_id").is_some();
        let job = if is_follow_up { server.resume(options) } else { server.start(options) };
        let id = job.unfinished().id().to_owned();
        let agy = eventually("agy to wait", || {
            if world.job_file(&job, "result").exists() {
                panic!("the job ended early: {}", *server.result(&job));
            }
            let is_ours = |agy: &Process| agy["env"]["ANTIGRAVITY_MCP_JOB_ID"] == id;
            world.runs().into_iter().find(|agy| is_ours(agy) && agy["waiting"] == true)
        });
        Self { world, server, gate, job, dir: agy["cwd"].as_str().unwrap().into() }
    }

    /// The next job, which must get this copy again. This one must succeed.
    #[track_caller]
    pub fn next(self) -> Self {
        self.next_after(|_| ())
    }

    /// The same, with something done while the copy is idle.
    #[track_caller]
    pub fn next_after(self, meanwhile: impl FnOnce(&Path)) -> Self {
        self.end().succeeded();
        meanwhile(&self.dir);
        let next = Self::new(self.world, self.server);
        assert_eq!(next.dir, self.dir, "the copy was not reused");
        next
    }

    /// Lets agy finish.
    #[track_caller]
    pub fn end(&self) -> Reply {
        self.world.write(&self.gate, "");
        self.server.result(&self.job)
    }

    pub fn path(&self, name: &str) -> String {
        name.split('/').fold(self.dir.clone(), |path, part| path.join(part)).display().to_string()
    }

    /// The copy's path as text.
    pub fn root(&self) -> &str {
        self.dir.to_str().unwrap()
    }

    pub fn slot(&self) -> &Path {
        self.dir.parent().unwrap()
    }

    pub fn has(&self, name: &str) -> bool {
        fs::symlink_metadata(self.path(name)).is_ok()
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        let text = fs::read_to_string(self.path(name));
        assert!(text.is_ok(), "{name}: {text:?}");
        text.unwrap()
    }

    /// A sync may be removing the file meanwhile.
    pub fn holds(&self, name: &str, text: &str) -> bool {
        fs::read(self.path(name)).is_ok_and(|bytes| bytes == text.as_bytes())
    }

    #[track_caller]
    pub fn edit(&self, steps: Value) {
        edit_in(&self.dir, steps);
    }

    #[track_caller]
    pub fn git(&self, words: &str) -> String {
        let step = git_step(words);
        let mut git = self.world.command_for("git");
        let printed = Printed::by(git.current_dir(&self.dir).args(&strings(&step)[2..]));
        printed.exits(0).out
    }

    /// One of agy's variables.
    pub fn variable(&self, name: &str) -> Option<String> {
        self.world.agy(&self.job)["env"][name].as_str().map(String::from)
    }

    /// Git's own folder aside, the copy holds exactly what the project does.
    #[track_caller]
    pub fn assert_mirrors_project(&self) {
        Tree::of(&self.dir).without(".git").assert_is(&self.world.tree().without(".git"));
    }
}
