//! The copies in which isolated jobs work. A test holds a job, and looks at its copy meanwhile.
//!
//! Toolchains are imitated by their files. Each job is slow under Wine, so tests of what is the
//! same on every system are left out there.

mod contents;
mod damage;
mod environment;
mod follow_ups;
mod git;
mod made;
mod paths;
mod pool;
#[cfg(unix)]
mod random;
#[cfg(unix)]
mod reach;
mod refusals;
mod traps;
mod visit;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::kit::*;
use visit::Visit;

const WORK: &str = "home/agy-mcp-work";
const IGNORED: &str = "node_modules\n.venv\n.env\ndist\nbuild\ntarget\n__pycache__\n*.log\n";
const SITE: &str = if cfg!(windows) { "Lib/site-packages" } else { "lib/python3.12/site-packages" };
const BIN: &str = if cfg!(windows) { "Scripts" } else { "bin" };

/// A repository that holds `a` and what these steps make, and ignores the usual things.
fn project(steps: Value) -> (World, Server) {
    let (world, server) = setup();
    fill(&world, steps);
    (world, server)
}

fn fill(world: &World, steps: Value) {
    world.edit(json!([["write", ".gitignore", IGNORED], ["write", "a", "mine\n"]]));
    world.edit(steps);
    world.commit_in(".");
}

/// A project with a crate that its user has built.
fn cargo_project() -> (World, Server) {
    project(json!([
        ["write", "Cargo.toml", "[package]\nname = \"app\"\n"],
        ["write", "src/main.rs", "fn main() {}\n"],
        ["write", "target/.rustc_info.json", "{}"],
        ["write", "target/debug/.cargo-lock", ""],
        ["write", "target/debug/.fingerprint/app-1/bin-app", "mine"],
        ["write", "target/debug/deps/app-1", "\0mine"],
        ["write", "target/debug/incremental/app-1/cache", "\0mine"],
        ["write", "target/debug/app", "\0mine"]
    ]))
}

/// Makes a Python environment in which the project is installed as editable, and returns its path.
/// Its `python` answers the server's question about it, and otherwise says how it was called.
fn venv(world: &World, name: &str) -> String {
    let folder = world.dir(name);
    let python = format!("{BIN}/python{}", std::env::consts::EXE_SUFFIX);
    let base = world.dir("base/bin");
    let config = format!("home = {base}\ninclude-system-site-packages = false\nversion = 3.12.1\n");
    let tool = format!("#!{}\nimport pytest\n", world.path(&format!("{name}/{python}")));
    let answer = json!({
        "prefix": folder, "real": format!("{base}/python"), "version": "3.12.1", "home": base,
        "library": "python3.12", "sites": [format!("{folder}/{SITE}")],
        "scripts": [format!("{folder}/{BIN}")]
    });
    let program =
        format!("#!/bin/sh\ncase $1 in -I) echo '{answer}';; *) echo \"python is $0\";; esac\n");
    edit_in(
        &folder,
        json!([
            ["write", "pyvenv.cfg", config],
            ["write", format!("{BIN}/python.json"), answer.to_string()],
            ["write", python, program],
            ["chmod", python, "755"],
            ["write", format!("{BIN}/pytest"), tool],
            ["chmod", format!("{BIN}/pytest"), "755"],
            ["write", format!("{SITE}/app.pth"), world.path("project/src") + "\n"]
        ]),
    );
    #[cfg(unix)]
    {
        edit_in(&folder, json!([["symlink", "bin/python3", "python"]]));
        for name in ["python", "python3"] {
            os::copy_program(&Path::new(&folder).join(&python), &Path::new(&base).join(name));
        }
    }
    folder
}

/// A server that file permissions bind, even if it is root's.
#[cfg(target_os = "linux")]
fn unprivileged(world: &World) -> Server {
    world.connect(os::obey_permissions(&mut world.command()))
}

/// A server whose git stands still in a copy until the gate opens, and says so in `stalled`.
#[cfg(unix)]
fn stalling(world: &World) -> Server {
    let [work, stalled, gate] = [WORK, "stalled", "gate"].map(|name| world.path(name));
    let text = format!(
        "#!/bin/sh\nPATH=/usr/bin:/bin\ncase \"$(pwd) $*\" in *'{work}'/*)\n\
         : > '{stalled}'; until [ -e '{gate}' ] || [ ! -e '{stalled}' ]; do sleep 0.05; done\n\
         esac\nexec git \"$@\"\n"
    );
    let (draft, programs) = (world.write("git.sh", &text), world.dir("programs"));
    os::copy_program(Path::new(&draft), &Path::new(&programs).join("git"));
    edit_in(&programs, json!([["chmod", "git", "755"]]));
    world.server_with(&[("PATH", &format!("{programs}:/usr/bin:/bin"))])
}

/// Starts a job on a [`stalling`] server, and returns while its copy is half made.
#[cfg(unix)]
fn start_stalled(world: &World, server: &Server) -> Reply {
    let job = server.start(plain!("isolate": true));
    eventually("git to run in the copy", || world.exists("stalled").then_some(()));
    job
}

/// Enough ignored files to keep a sync busy for a moment.
#[cfg(unix)]
fn bulk() -> Vec<String> {
    (0..600).map(|n| format!("build/{}/{n}", n % 20)).collect()
}

/// The steps that put this text in each file.
fn writing<T: AsRef<str>>(names: &[T], text: &str) -> Value {
    names.iter().map(|name| json!(["write", name.as_ref(), text])).collect()
}

fn modified(path: impl AsRef<Path>) -> SystemTime {
    fs::metadata(path).unwrap().modified().unwrap()
}

/// Waits until the files written so far are old enough for a sync to trust their stamps. Until
/// then it copies them again in any case, which would hide a fault.
fn await_trust(world: &World) {
    let written = modified(world.write("clock", ""));
    let is_old = || written.elapsed().is_ok_and(|age| age > Duration::from_millis(2100));
    eventually("the files to age", || is_old().then_some(()));
}

/// Differs once a file has been written again.
#[cfg(unix)]
fn identity(path: impl AsRef<Path>) -> (u64, i64, i64) {
    use std::os::unix::fs::MetadataExt;
    let file = fs::symlink_metadata(path).unwrap();
    (file.ino(), file.ctime(), file.ctime_nsec())
}

/// All that is in the work folder, but for loose files.
fn slots(world: &World) -> Vec<PathBuf> {
    let entries = fs::read_dir(world.path(WORK)).into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).filter(|path| path.is_dir()).collect()
}

/// The warnings name each of the first, and none of the second.
#[track_caller]
fn assert_warned(job: &Reply, named: &[&str], unnamed: &[&str]) {
    let warnings = strings(&job["warnings"]).join("\n");
    named.iter().for_each(|name| assert!(warnings.contains(name), "no {name} in: {warnings}"));
    unnamed.iter().for_each(|name| assert!(!warnings.contains(name), "{name} in: {warnings}"));
}
