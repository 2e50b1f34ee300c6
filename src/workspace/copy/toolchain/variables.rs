//! The environment variables that make agy and the check use the copy where they would use the
//! project.

use super::cargo;
use super::python::{self, Python};
use crate::os;
use crate::util::error::At;
use crate::workspace::copy::Request;
use crate::workspace::copy::relocate::Relocation;
use crate::workspace::snapshot::names::matches;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, io};

/// Where the user and agy keep their own things, wherever the job works.
const LEFT_ALONE: &[&str] = &[
    "HOME",
    "USERPROFILE",
    "XDG_*",
    "AGY_*",
    "ANTIGRAVITY_*",
    "GEMINI_*",
    "GOOGLE_*",
    "CLOUDSDK_*",
    "GIT_*",
];

const UV_ENVIRONMENT: &str = "UV_PROJECT_ENVIRONMENT";

pub type Variables = BTreeMap<OsString, OsString>;

pub struct Setting<'a> {
    pub request: &'a Request<'a>,
    pub relocation: Relocation,
    /// The job's directory in the project.
    pub dir: &'a Path,
    pub tools: &'a Path,
    pub variables: Variables,
    /// A Python environment that leads to the project, and can have no overlay.
    pub exposed: Option<PathBuf>,
}

impl Setting<'_> {
    pub fn map_paths(&mut self) {
        for (name, value) in env::vars_os() {
            let Some(text) =
                value.to_str().filter(|_| !matches(name.as_encoded_bytes(), LEFT_ALONE))
            else {
                continue;
            };
            self.relocation.learn(text);
            if let Some(moved) = self.relocation.apply(text.as_bytes()) {
                self.variables.insert(name, String::from_utf8_lossy(&moved).into_owned().into());
            }
        }
    }

    pub fn redirect_builds(&mut self) -> io::Result<()> {
        let own = self.tools.join(cargo::OWN_FOLDER);
        for (name, dir) in
            cargo::variables(self.dir, &self.relocation.from, self.request.home, &own)
        {
            os::private_dir().recursive(true).create(&dir).at(&dir)?;
            self.set(name, dir.into());
        }
        // uv would point the user's environment at the copy. Given a free place, it makes a new one.
        if self.outside(UV_ENVIRONMENT).is_some() {
            os::private_dir().recursive(true).create(self.tools).at(self.tools)?;
            self.set(UV_ENVIRONMENT, self.tools.join("uv").into());
        }
        Ok(())
    }

    /// Makes the `overlay` that a link in the copy leads to, in place of the environment at `prefix`.
    pub fn overlay_linked(&mut self, prefix: &Path, overlay: &Path) -> io::Result<()> {
        let program = python::interpreter_of(prefix).filter(|_| python::HAS_OVERLAYS);
        match program.and_then(|program| self.ask(&program)) {
            Some(python) => python.overlay(overlay, &self.relocation)?,
            None => self.exposed = Some(prefix.into()),
        }
        Ok(())
    }

    /// Puts overlays in the place of the Python on `PATH` and of the active environment.
    pub fn overlay_active(&mut self) -> io::Result<()> {
        let path: Vec<_> = env::split_paths(&self.get("PATH").unwrap_or_default()).collect();
        let on_path = python::first_on(&path);
        let active = self.outside("VIRTUAL_ENV");
        let of_active = active.as_ref().and_then(|prefix| python::interpreter_of(prefix));
        let conda = self.outside("CONDA_PREFIX").filter(|_| {
            self.get("VIRTUAL_ENV").is_none()
                && self.get("CONDA_DEFAULT_ENV") != Some("base".into())
        });
        let is_same = |a: &PathBuf| on_path.as_ref().is_some_and(|b| a.parent() == b.parent());
        let programs = [(on_path.clone(), true), (of_active.filter(|it| !is_same(it)), false)];
        for (program, is_on_path) in programs {
            let Some(program) = program.filter(|it| self.is_outside(it)) else { continue };
            let python = match self.ask(&program) {
                Some(python) if python::HAS_OVERLAYS => python,
                answer => {
                    let known = answer.map(|python| (python.prefix, python.sites));
                    let environment = known.or_else(|| python::environment_around(&program));
                    let leads_back =
                        environment.filter(|(_, it)| python::imports_project(it, &self.relocation));
                    self.exposed = leads_back.map(|(prefix, _)| prefix).or(self.exposed.take());
                    continue;
                }
            };
            let overlay = python::overlay_for(self.tools, &python.prefix);
            python.overlay(&overlay, &self.relocation)?;
            if active.iter().chain(&conda).any(|prefix| program.starts_with(prefix)) {
                self.set("VIRTUAL_ENV", overlay.clone().into());
            }
            if is_on_path {
                let dirs = [overlay.join("bin")].into_iter().chain(path.iter().cloned());
                self.set("PATH", env::join_paths(dirs).map_err(io::Error::other)?);
            }
        }
        Ok(())
    }

    pub fn hazard(&self) -> Option<String> {
        let prefix = self.exposed.as_ref()?.display();
        Some(format!(
            "the Python environment {prefix} is outside the project and can have no overlay. Make one \
             inside the project"
        ))
    }

    fn ask(&self, program: &Path) -> Option<Python> {
        Python::ask(program, self.dir, self.request.stopped)
    }

    fn set(&mut self, name: &str, value: OsString) {
        self.variables.insert(name.into(), value);
    }

    /// The value that the job gets. Windows spells `PATH` in several ways.
    fn get(&self, name: &str) -> Option<OsString> {
        let set = self.variables.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
        set.map_or_else(|| env::var_os(name), |(_, value)| Some(value.clone()))
    }

    fn outside(&self, name: &str) -> Option<PathBuf> {
        self.get(name).map(PathBuf::from).filter(|path| self.is_outside(path))
    }

    fn is_outside(&self, path: &Path) -> bool {
        let leaves = path.is_absolute() || path.starts_with("..");
        leaves && !os::is_within(path, &self.relocation.to)
    }
}
