//! The commits, branches and stashes that a job made in its copy, which the next sync removes.

use super::{Repository, hookless};
use crate::os;
use crate::util::disk::is_real_dir;
use crate::util::json::{Json, json_struct};
use crate::util::text::some_of;
use crate::workspace::git::{self, refs::Refs};
use crate::workspace::{on_disk, shown};
use std::collections::{BTreeSet, HashSet};
use std::path::Path;
use std::{fs, io};

/// For the commits that no branch or tag leads to.
const UNNAMED: &str = "refs/unnamed/";

json_struct! {
    /// A repository of a copy, as the sync left it.
    struct Start {
        at: String,
        head: String,
        lines: Vec<String>,
    }
}

pub fn note_start(repositories: &[Repository], file: &Path) -> io::Result<()> {
    let start = |Repository { at, refs, .. }: &Repository| Start {
        at: shown(at),
        head: refs.head.clone(),
        lines: refs.lines.clone(),
    };
    os::write_private(file, repositories.iter().map(start).collect::<Vec<_>>().to_line().as_bytes())
}

/// Where bundles go.
pub struct Places<'a> {
    /// For commits that only lead up to the files which the job's changes hold anyway.
    pub expiring: &'a Path,
    pub lasting: &'a Path,
}

/// Bundles what the job committed since `note_start` wrote `file`. Returns warnings.
pub fn keep(copy: &Path, file: &Path, places: &Places) -> io::Result<Vec<String>> {
    let starts = Vec::<Start>::from_slice(&fs::read(file).unwrap_or_default()).unwrap_or_default();
    let mut warnings = Vec::new();
    for (number, start) in starts.iter().enumerate() {
        let dir = on_disk(copy, start.at.as_bytes());
        if is_real_dir(&dir.join(".git")) {
            let name =
                if starts.len() > 1 { format!("commits-{number}") } else { "commits".into() };
            warnings.extend(start.keep(&dir, &name, places)?);
        }
    }
    Ok(warnings)
}

fn split(line: &str) -> (&str, &str) {
    line.split_once(' ').unwrap_or_default()
}

impl Start {
    fn keep(&self, dir: &Path, name: &str, places: &Places) -> io::Result<Option<String>> {
        let now = Refs::read(dir);
        let [before, after] = [&self.lines, &now.lines].map(HashSet::<&String>::from_iter);
        let made: Vec<_> = now.lines.iter().filter(|line| !before.contains(line)).collect();
        if made.is_empty() && now.head == self.head && !dir.join(".git").join("logs").exists() {
            return Ok(None);
        }
        // What the repository had is what its unchanged refs lead to, and the former ids of the rest.
        let mut had: Vec<_> =
            made.iter().map(|line| format!("--exclude={}", split(line).1)).collect();
        had.extend(["--exclude=refs/stash", "--glob=refs/*"].map(String::from));
        let former = self.lines.iter().filter(|line| !after.contains(line)).chain([&self.head]);
        had.extend(former.map(|line| split(line).0.into()).filter(|id: &String| !id.is_empty()));
        let query = ["rev-list", "--parents", "--all", "--reflog", "--not"];
        let listed = git::output(hookless(dir).args(query).args(had).arg("--"));
        let text = listed.as_deref().map(String::from_utf8_lossy).unwrap_or_default();
        let commits: BTreeSet<_> = text.lines().filter_map(|line| line.split(' ').next()).collect();
        let parents: BTreeSet<_> = text.lines().flat_map(|line| line.split(' ').skip(1)).collect();
        let has_name =
            |id: &&&str| made.iter().any(|line| split(line).0 == **id && line.contains(" refs/"));
        let tips = commits.difference(&parents);
        let unnamed: Vec<_> = tips.clone().filter(|id| !has_name(id)).collect();
        let mut names: Vec<_> = made.iter().map(|line| split(line).1.to_owned()).collect();
        names.dedup();
        let mut kept = String::new();
        if listed.is_none() || !commits.is_empty() {
            let is_checked_out = listed.is_some() && { tips }.all(|&id| id == split(&now.head).0);
            let place = if is_checked_out { places.expiring } else { places.lasting };
            os::private_dir().recursive(true).create(place)?;
            let mut bundle = place.join(name).with_extension("bundle");
            let mut bundled: Vec<_> =
                names.iter().filter(|it| it.starts_with("refs/")).cloned().collect();
            for id in unnamed {
                let name = format!("{UNNAMED}{}", id.get(..12).unwrap_or(id));
                git::output(hookless(dir).args(["update-ref", &name, id]));
                bundled.push(name.clone());
                names.push(name);
            }
            let bases = parents.difference(&commits).map(|id| format!("^{id}"));
            let mut create = hookless(dir);
            create.args(["bundle", "create"]).arg(&bundle).args(bundled).args(bases);
            if listed.is_none() || git::output(&mut create).is_none() {
                // The whole repository does as well as a bundle.
                os::private_dir().recursive(true).create(places.lasting)?;
                bundle = places.lasting.join(name).with_extension("git");
                let repository = dir.join(".git");
                os::rename(&repository, &bundle)?;
            }
            os::flush_all(&[bundle.clone(), place.into()])?;
            kept = format!(
                " The commits are in {}; `git fetch THAT-FILE \"refs/*:refs/job/*\"` gets them.",
                bundle.display()
            );
        }
        let within = if self.at.is_empty() { String::new() } else { format!(" in {}", self.at) };
        Ok((!names.is_empty()).then(|| {
            format!(
                "The job made or moved these in the copy's repository{within}, which apply leaves \
                 out: {}.{kept}",
                some_of(names)
            )
        }))
    }
}
