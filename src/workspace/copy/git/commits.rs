//! The commits, branches and stashes that a job made in its copy, which the next sync removes.

use super::{Repository, hookless, is_repository};
use crate::os;
use crate::util::error::At;
use crate::util::json::{Json, json_struct};
use crate::util::text::some_of;
use crate::workspace::git::{self, refs::Refs, refs::split};
use crate::workspace::{on_disk, shown};
use std::collections::HashSet;
use std::path::{Path, PathBuf};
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
        if is_repository(&dir) {
            let name =
                if starts.len() > 1 { format!("commits-{number}") } else { "commits".into() };
            warnings.extend(start.keep(&dir, &name, places)?);
        }
    }
    Ok(warnings)
}

impl Start {
    fn keep(&self, dir: &Path, name: &str, places: &Places) -> io::Result<Option<String>> {
        let now = Refs::read(dir);
        let before: HashSet<_> = self.lines.iter().collect();
        let made: Vec<_> = now.lines.iter().filter(|line| !before.contains(line)).collect();
        if made.is_empty() && now.head == self.head && !dir.join(".git").join("logs").exists() {
            return Ok(None);
        }
        let mut names: Vec<_> = made.iter().map(|line| split(line).1.to_owned()).collect();
        names.dedup();
        let kept = match self.new_commits(dir, &now, &made) {
            Some(commits) if commits.tips.is_empty() => None,
            Some(Commits { tips, bases }) => {
                let is_checked_out = tips.iter().all(|id| id == split(&now.head).0);
                let place = if is_checked_out { places.expiring } else { places.lasting };
                let has_name =
                    |id: &&String| made.iter().any(|it| it.starts_with(&format!("{id} refs/")));
                for id in tips.iter().filter(|id| !has_name(id)) {
                    let name = format!("{UNNAMED}{}", id.get(..12).unwrap_or(id));
                    git::output(hookless(dir).args(["update-ref", &name, id]));
                    names.push(name);
                }
                let file = make_room(place, name, "bundle")?;
                let refs = names.iter().filter(|name| name.starts_with("refs/"));
                let mut create = hookless(dir);
                create.args(["bundle", "create"]).arg(&file).args(refs).args(bases);
                Some(
                    git::output(&mut create)
                        .map_or_else(|| keep_whole(dir, name, places), |_| Ok(file))?,
                )
            }
            None => Some(keep_whole(dir, name, places)?),
        };
        let mut said = String::new();
        if !names.is_empty() {
            let within =
                if self.at.is_empty() { String::new() } else { format!(" in {}", self.at) };
            let names = some_of(names);
            said = format!(
                "Made or moved in the copy's repository{within}, and left out by apply: {names}. "
            );
        }
        if let Some(file) = kept {
            os::flush_all(&file.ancestors().take(2).map(PathBuf::from).collect::<Vec<_>>())?;
            let how = "`git fetch THAT-FILE \"refs/*:refs/job/*\"` gets them";
            said += &format!("The commits are in {}; {how}.", file.display());
        }
        Ok((!said.is_empty()).then(|| said.trim_end().into()))
    }

    /// `made` are the lines of `now` that are new. None if git cannot say.
    fn new_commits(&self, dir: &Path, now: &Refs, made: &[&String]) -> Option<Commits> {
        // The repository had what its unchanged refs lead to, and the former ids of the rest.
        let mut had: Vec<_> = made.iter().map(|it| format!("--exclude={}", split(it).1)).collect();
        had.extend(["--exclude=refs/stash", "--glob=refs/*"].map(String::from));
        let unchanged: HashSet<_> = now.lines.iter().collect();
        let former = self.lines.iter().filter(|it| !unchanged.contains(it)).chain([&self.head]);
        had.extend(former.map(|line| split(line).0.into()).filter(|id: &String| !id.is_empty()));
        let query = ["rev-list", "--parents", "--all", "--reflog", "--not"];
        let listed = git::output(hookless(dir).args(query).args(had).arg("--"))?;
        let text = String::from_utf8_lossy(&listed);
        let commits: HashSet<_> = text.lines().filter_map(|line| line.split(' ').next()).collect();
        let parents: HashSet<_> = text.lines().flat_map(|line| line.split(' ').skip(1)).collect();
        Some(Commits {
            tips: commits.difference(&parents).map(|&id| id.into()).collect(),
            bases: parents.difference(&commits).map(|id| format!("^{id}")).collect(),
        })
    }
}

/// A range of commits, in git's words.
struct Commits {
    tips: Vec<String>,
    bases: Vec<String>,
}

fn make_room(place: &Path, name: &str, ending: &str) -> io::Result<PathBuf> {
    os::private_dir().recursive(true).create(place).at(place)?;
    Ok(place.join(name).with_extension(ending))
}

/// Where no bundle can be made, the repository itself does as well.
fn keep_whole(dir: &Path, name: &str, places: &Places) -> io::Result<PathBuf> {
    let (repository, kept) = (dir.join(".git"), make_room(places.lasting, name, "git")?);
    os::rename(&repository, &kept).at(&repository).map(|()| kept)
}
