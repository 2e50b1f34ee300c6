//! Python environments outside the project. Through an editable install they would import the
//! original, and an install in the copy would change them. So a copy gets an overlay: an empty
//! environment that sees the outer one's packages, with the project's path replaced.

use crate::os;
use crate::util::disk::entries;
use crate::util::error::At;
use crate::util::hash;
use crate::util::json::{Json, json_struct};
use crate::workspace::copy::relocate::Relocation;
use crate::workspace::copy::sync::zone::ENVIRONMENT_MARKS;
use crate::workspace::snapshot::{self, names::matches};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs, io};

/// On Windows an environment's programs are launchers, which only Python's own tools can make.
pub const HAS_OVERLAYS: bool = env::consts::EXE_SUFFIX.is_empty();
const LIMIT: Duration = Duration::from_secs(20);
const LARGEST_SCRIPT: u64 = 1 << 20;
/// The files at the top of `site-packages` that can lead imports elsewhere.
const HOOKS: &[&str] = &["*.pth", "*.egg-link", "*.py"];
const INTERPRETERS: &[&str] = &["python*", "pypy*"];
const QUESTION: &str = "\
import json, os, site, sys, sysconfig
real = os.path.realpath(sys.executable)
user = sys.base_prefix in site.PREFIXES and not os.environ.get('PYTHONNOUSERSITE')
print(json.dumps({
    'prefix': sys.prefix, 'real': real, 'version': sys.version.split()[0],
    'home': getattr(sys, '_home', None) or os.path.dirname(real),
    'library': os.path.basename(sysconfig.get_path('stdlib')),
    'sites': [site.getusersitepackages()] * user + site.getsitepackages(),
    'scripts': [os.path.join(site.getuserbase(), 'bin')] * user
        + [sysconfig.get_path('scripts'), os.path.dirname(sys.executable)]}))";

json_struct! {
    pub struct Python {
        pub prefix: PathBuf,
        real: PathBuf,
        version: String,
        /// The folder of the interpreter that an environment was made from.
        home: PathBuf,
        /// Such as `python3.12`.
        library: String,
        pub sites: Vec<PathBuf>,
        /// The last is the interpreter's own folder.
        scripts: Vec<PathBuf>,
    }
}

pub fn overlay_for(tools: &Path, outer: &Path) -> PathBuf {
    tools.join(format!("python-{:08x}", hash(outer.as_os_str().as_encoded_bytes()) as u32))
}

/// The interpreter of the environment at `prefix`.
pub fn interpreter_of(prefix: &Path) -> Option<PathBuf> {
    find_in(&[prefix.join("bin"), prefix.join("Scripts"), prefix.into()], &["python"])
}

/// The environment that a path is, or is a program of, with its `site-packages` folders.
pub fn environment_around(path: &Path) -> Option<(PathBuf, Vec<PathBuf>)> {
    let is_environment = |dir: &&Path| ENVIRONMENT_MARKS.iter().any(|it| dir.join(it).exists());
    let prefix = path.ancestors().take(3).find(is_environment)?;
    let is_version = |dir: &fs::DirEntry| matches(dir.file_name().as_encoded_bytes(), INTERPRETERS);
    let versions = entries(&prefix.join("lib")).filter(is_version).map(|dir| dir.path());
    let libraries = versions.chain([prefix.join("Lib")]);
    Some((prefix.into(), libraries.map(|dir| dir.join("site-packages")).collect()))
}

/// The interpreter that a command gets with these folders on `PATH`.
pub fn first_on(path: &[PathBuf]) -> Option<PathBuf> {
    find_in(path, &["python3", "python"])
}

/// The first of these programs in the first folder that has one.
pub fn find_in(dirs: &[PathBuf], programs: &[&str]) -> Option<PathBuf> {
    let names: Vec<_> = programs.iter().flat_map(|name| os::program_names(name)).collect();
    let absolute = dirs.iter().filter(|dir| dir.is_absolute());
    absolute.flat_map(|dir| names.iter().map(|name| dir.join(name))).find(|it| os::is_program(it))
}

/// The files in these `site-packages` folders that can lead imports elsewhere, with their text.
fn hooks(sites: &[PathBuf]) -> Vec<(PathBuf, String)> {
    let files = sites.iter().flat_map(|site| entries(site));
    let hooks = files.filter(|file| matches(file.file_name().as_encoded_bytes(), HOOKS));
    hooks.filter_map(|file| Some((file.path(), read_text(&file.path())?))).collect()
}

fn read_text(path: &Path) -> Option<String> {
    String::from_utf8(snapshot::read(path, &path.metadata().ok()?, LARGEST_SCRIPT)?).ok()
}

fn with_ways_in(relocation: &Relocation, hooks: &[(PathBuf, String)]) -> Relocation {
    let mut relocation = relocation.clone();
    let is_made_by_installer = |file: &Path| {
        matches(file.file_name().unwrap_or_default().as_encoded_bytes(), &["*.pth", "_*"])
    };
    let made = hooks.iter().filter(|(file, _)| is_made_by_installer(file));
    made.for_each(|(_, text)| relocation.learn(text));
    relocation
}

/// Whether an environment with these `site-packages` folders imports from the project.
pub fn imports_project(sites: &[PathBuf], relocation: &Relocation) -> bool {
    let hooks = hooks(sites);
    let relocation = with_ways_in(relocation, &hooks);
    hooks.iter().any(|(_, text)| relocation.is_in(text.as_bytes()))
}

impl Python {
    /// `dir` is where a version manager looks to choose the interpreter.
    pub fn ask(program: &Path, dir: &Path, stopped: &dyn Fn() -> bool) -> Option<Python> {
        let is_stub = program.starts_with("/usr/bin") && os::is_stub("python3");
        let mut python = Command::new(Some(program).filter(|_| !is_stub)?);
        python.args(["-I", "-B", "-c", QUESTION]).current_dir(dir);
        let said = os::capture_until(&mut python, LIMIT, stopped).ok()?.stdout;
        // A `.pth` file may print something first.
        Python::from_slice(said.trim_ascii().rsplit(|&byte| byte == b'\n').next()?)
    }

    /// Makes the overlay at `overlay`, unless it is there from the conversation's last turn.
    pub fn overlay(&self, overlay: &Path, relocation: &Relocation) -> io::Result<()> {
        let (bin, marker) = (overlay.join("bin"), overlay.join("pyvenv.cfg"));
        if marker.exists() {
            return Ok(());
        }
        let site = overlay.join("lib").join(&self.library).join("site-packages");
        for dir in [&bin, &site] {
            os::private_dir().recursive(true).create(dir).at(dir)?;
        }
        self.write_hooks(&site, relocation)?;
        self.write_programs(overlay, &bin)?;
        let Python { home, version, .. } = self;
        let settings = format!(
            "home = {}\ninclude-system-site-packages = false\nversion = {version}\n",
            home.display()
        );
        os::write_private(&marker, settings.as_bytes())
    }

    fn write_hooks(&self, site: &Path, relocation: &Relocation) -> io::Result<()> {
        // It is read first, since the other `.pth` files may import from these folders.
        let outer: String = self.sites.iter().map(|dir| format!("{}\n", dir.display())).collect();
        os::write_private(&site.join("!outer.pth"), outer.as_bytes())?;
        let hooks = hooks(&self.sites);
        let relocation = with_ways_in(relocation, &hooks);
        // Of two files with one name, the first counts.
        for (file, mut text) in hooks.into_iter().rev() {
            let is_list = file.extension() == Some("pth".as_ref());
            if is_list {
                let absolute = |line: &str| match line.trim() {
                    "" => String::new(),
                    _ if line.starts_with("import") || line.starts_with('#') => format!("{line}\n"),
                    path => format!("{}\n", file.with_file_name(path).display()),
                };
                text = text.trim_start_matches('\u{feff}').lines().map(absolute).collect();
            }
            let moved = relocation.apply(text.as_bytes()).or(is_list.then(|| text.into()));
            let to = site.join(file.file_name().unwrap_or_default());
            moved.map(|text| os::write_private(&to, &text)).transpose()?;
        }
        Ok(())
    }

    /// The interpreter under each of its names, and the scripts that would start the outer one.
    fn write_programs(&self, overlay: &Path, bin: &Path) -> io::Result<()> {
        let link = |target: &Path, link: PathBuf| match link.symlink_metadata() {
            Ok(_) => Ok(()),
            Err(_) => os::symlink(target.into(), &link, &link).at(&link),
        };
        let is_venv = self.prefix.join("pyvenv.cfg").exists();
        let mut moves =
            Relocation::new(if is_venv { &self.prefix } else { Path::new("") }, overlay);
        let own = self.scripts.last().into_iter().flat_map(|dir| entries(dir));
        let is_python = |file: &fs::DirEntry| {
            matches(file.file_name().as_encoded_bytes(), INTERPRETERS)
                && (is_venv || os::resolve(&file.path()).is_ok_and(|real| real == self.real))
        };
        for python in own.filter(is_python) {
            moves.add(&python.path(), &bin.join(python.file_name()));
            link(&os::resolve_existing_part(&python.path()), bin.join(python.file_name()))?;
        }
        // A script that PATH finds earlier and elsewhere, such as one of pipx's, keeps its place.
        let path = os::path_folders();
        let python_dir = first_on(&path).and_then(|it| it.parent().map(PathBuf::from));
        let is_shadowed = |name: &str| {
            let dir = find_in(&path, &[name]).and_then(|found| found.parent().map(PathBuf::from));
            !is_venv && dir != python_dir && dir.is_some_and(|dir| !self.scripts.contains(&dir))
        };
        for file in self.scripts.iter().flat_map(|dir| entries(dir)) {
            let (from, to) = (file.path(), bin.join(file.file_name()));
            let is_script = || {
                let start = from.metadata().ok().and_then(|it| snapshot::start_of(&from, &it, 300));
                start.is_some_and(|start| start.starts_with(b"#!") && moves.is_in(&start))
            };
            // conda finds its own folder by the Python that runs it.
            if to.symlink_metadata().is_ok() || to.ends_with("conda") || !(is_venv || is_script()) {
                continue;
            }
            match read_text(&from).and_then(|text| moves.apply_to_script(text.as_bytes())) {
                Some(script) if !is_shadowed(&file.file_name().to_string_lossy()) => {
                    os::write_private(&to, &script).and_then(|()| os::set_mode(&to, 0o755))?
                }
                None => link(&from, to)?,
                _ => {}
            }
        }
        Ok(())
    }
}
