//! A private machine for one test: a home, a project, and the stand-in as its agy.

use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, thread};

use tempfile::TempDir;

use super::process::is_locked;
use super::{LEGACY, Process, Reply, Server, Value, disk, eventually, os, poll};

pub const BINARY: &str = env!("CARGO_BIN_EXE_agy-mcp-server");
const JOBS: &str = "home/.gemini/antigravity-mcp/jobs";

/// Paths are strings, to go straight into JSON, and names are relative to the world, with `/`.
pub struct World {
    root: PathBuf,
    pub home: String,
    /// Where servers start, and so the default `cwd`.
    pub project: String,
    pub jobs: String,
}

impl World {
    pub fn new() -> Self {
        // Not the default prefix: agy treats folders that start with a dot specially.
        let folder = TempDir::with_prefix("agy-test-").unwrap().keep();
        let root = os::real_path(&folder);
        let [home, project, jobs, _] =
            ["home", "project", JOBS, "records"].map(|name| make_dir(&root, name));
        let world = Self { root, home, project, jobs };
        world.set_sandbox(true);
        world
    }

    /// Seeds the answer of the sandbox probe, so that no test depends on this machine's kernel.
    pub fn set_sandbox(&self, works: bool) {
        self.write(&format!("{JOBS}/cache/sandbox"), &works.to_string());
    }

    pub fn set_agy_settings(&self, settings: Value) -> String {
        self.write("home/.gemini/antigravity-cli/settings.json", &settings.to_string())
    }

    /// Runs a job whose agy tries each of these, and checks how the rules judged them.
    #[track_caller]
    pub fn judge(&self, server: &Server, mut options: Value, tries: &[[&str; 3]]) -> Reply {
        let steps = tries.iter().map(|[action, target, _]| super::json!(["try", action, target]));
        options["prompt"] = super::script(steps.collect()).into();
        let lines = tries.iter().map(|[action, target, how]| format!("{action} {target}: {how};"));
        let resumes = options.get("conversation_id").is_some();
        let job = if resumes { server.resume(options) } else { server.run(options) };
        job.answered(&lines.collect::<String>())
    }

    pub fn path(&self, name: &str) -> String {
        join(&self.root, name)
    }

    pub fn dir(&self, name: &str) -> String {
        make_dir(&self.root, name)
    }

    pub fn write(&self, name: &str, text: &str) -> String {
        let path = self.path(name);
        fs::create_dir_all(Path::new(&path).parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        path
    }

    pub fn exists(&self, name: &str) -> bool {
        Path::new(&self.path(name)).exists()
    }

    pub fn job_file(&self, job: &Reply, name: &str) -> PathBuf {
        Path::new(&self.jobs).join(job.id()).join(name)
    }

    /// The step that holds agy until [`Self::open_gate`].
    pub fn gate(&self) -> [String; 2] {
        ["wait".into(), self.path("gate")]
    }

    pub fn open_gate(&self) {
        self.write("gate", "");
    }

    /// The binary, with nothing of the real environment.
    pub fn command(&self) -> Command {
        self.command_for(BINARY)
    }

    pub fn command_for(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.env_clear().current_dir(&self.project);
        command.env("HOME", &self.home).env("USERPROFILE", &self.home);
        command
            .env("ANTIGRAVITY_MCP_AGY_PATH", stand_in())
            .env("STAND_IN_RECORD", self.path("records"));
        os::prepare(&mut command, Path::new(&self.home));
        command
    }

    pub fn server(&self) -> Server {
        self.server_with(&[])
    }

    pub fn server_with(&self, variables: &[(&str, &str)]) -> Server {
        self.connect(self.command().envs(variables.iter().copied()))
    }

    pub fn connect(&self, command: &mut Command) -> Server {
        Server::spawn(command).greet("test-client", LEGACY)
    }

    pub fn client(&self, name: &str, protocol: &str) -> Server {
        Server::spawn(&mut self.command()).greet(name, protocol)
    }

    /// A server on a disk that fills up: no file may grow past this many 512-byte blocks.
    #[cfg(unix)]
    pub fn server_with_room_for(&self, blocks: u32) -> Server {
        let limited = format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$0\"");
        self.connect(self.command_for("/bin/sh").args(["-c", &limited, BINARY]))
    }

    /// Has a conversation with agy alone, as a person would, and returns its id.
    pub fn conversation_in(&self, cwd: &str) -> String {
        let mut agy = self.command_for(stand_in());
        let output =
            agy.current_dir(cwd).args(["-p", "Hello.", "--output-format", "json"]).output();
        let result: Value = serde_json::from_slice(&output.unwrap().stdout).unwrap();
        result["conversation_id"].as_str().unwrap().into()
    }

    /// Every process of the stand-in so far: runs, probes and grandchildren.
    pub fn processes(&self) -> Vec<Process> {
        Process::all_in(&self.root.join("records"))
    }

    pub fn processes_with(&self, argument: &str) -> Vec<Process> {
        self.processes().into_iter().filter(|process| process.has_flag(argument)).collect()
    }

    /// The processes that were started for a job.
    pub fn runs(&self) -> Vec<Process> {
        self.processes_with("--input-format")
    }

    /// The job's latest agy.
    #[track_caller]
    pub fn agy(&self, job: &Reply) -> Process {
        self.run_of(job.id()).expect("agy was started")
    }

    /// Waits until the job's agy has reached a `wait` or `hang` step.
    #[track_caller]
    pub fn await_agy(&self, job: &Reply) -> Process {
        eventually("agy to wait", || self.run_of(job.id()).filter(|agy| agy["waiting"] == true))
    }

    /// The same, where the job's id is not known yet; returns its report.
    #[track_caller]
    pub fn await_only_job(&self, server: &Server) -> Reply {
        let agy =
            eventually("agy to wait", || self.runs().pop().filter(|agy| agy["waiting"] == true));
        server.call("antigravity_job_status", super::json!({"job_id": job_of(&agy)}))
    }

    fn run_of(&self, id: &str) -> Option<Process> {
        self.runs().into_iter().rfind(|agy| job_of(agy) == id)
    }

    pub fn runner(&self, job: &Reply) -> u32 {
        let journal = fs::read_to_string(self.job_file(job, "journal")).unwrap();
        let pid = |line| serde_json::from_str::<Value>(line).ok()?["runner"].as_u64();
        journal.lines().find_map(pid).expect("the runner's pid") as u32
    }

    /// Returns once the runner has let go of the job.
    pub fn kill_runner(&self, job: &Reply) {
        os::kill(self.runner(job));
        eventually("the runner's end", || (!is_locked(&self.job_file(job, "lock"))).then_some(()));
    }

    #[track_caller]
    pub fn assert_no_agy_left(&self) {
        let left = self.processes().into_iter().find(Process::alive);
        assert_eq!(left.map(|process| process["argv"].clone()), None, "still running");
    }

    /// Waits until no job is held by a runner, and no stand-in is left.
    pub fn await_quiet(&self) {
        eventually("every job's end", || self.is_quiet().then_some(()));
    }

    fn is_quiet(&self) -> bool {
        let mut jobs = fs::read_dir(&self.jobs).into_iter().flatten().flatten();
        !jobs.any(|job| is_locked(&job.path().join("lock")))
            && !self.processes().iter().any(Process::alive)
    }
}

impl Drop for World {
    fn drop(&mut self) {
        // Every waiting stand-in exits when it sees this, and its runner follows.
        self.write("records/stop", "");
        // Those in instant mode keep no record, and know only the gate.
        self.open_gate();
        let quiet = poll(|| self.is_quiet().then_some(()));
        // A runner tidies up for a moment after it lets go of its job.
        poll(|| (disk::remove_all(&self.root).is_ok() || !self.root.exists()).then_some(()));
        assert!(quiet.is_some() || thread::panicking(), "a process outlived the test");
    }
}

/// Copies the stand-in into a folder as `agy`, and returns its path.
pub fn install_agy(folder: &str) -> String {
    let path = join(Path::new(folder), &format!("agy{EXE_SUFFIX}"));
    os::copy_program(&stand_in(), Path::new(&path));
    path
}

pub(super) fn stand_in() -> PathBuf {
    let path =
        Path::new(BINARY).with_file_name("examples").join(format!("stand-in-agy{EXE_SUFFIX}"));
    assert!(path.exists(), "run plain `cargo test`, or `cargo build --examples` first");
    // Built on Linux for Wine, the path lacks a drive.
    os::real_path(&path)
}

fn job_of(agy: &Process) -> &Value {
    &agy["env"]["ANTIGRAVITY_MCP_JOB_ID"]
}

fn join(root: &Path, name: &str) -> String {
    name.split('/').fold(root.to_owned(), |path, part| path.join(part)).display().to_string()
}

fn make_dir(root: &Path, name: &str) -> String {
    let path = join(root, name);
    fs::create_dir_all(&path).unwrap();
    path
}
