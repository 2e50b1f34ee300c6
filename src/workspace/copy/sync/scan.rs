//! Reading the project into a tree: what comes along, and as what.

use super::allowance::{Account, Allowance};
use super::links::{self, Target};
use super::tree::{Folder, Item, Kind, Tree};
use super::zone::Zone;
use crate::os;
use crate::util::crew::Crew;
use crate::util::error::At;
use crate::util::{lock, sort_by};
use crate::workspace::copy::git::Repository;
use crate::workspace::copy::relocate::Relocation;
use crate::workspace::copy::toolchain::{cargo, python, siblings};
use crate::workspace::ignored::Ignored;
use crate::workspace::snapshot::{self, Names, names};
use crate::workspace::{Relative, git, is_under, join, last_name, on_disk, parent, writer};
use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

const RECORDS: &[&str] = &["pyvenv.cfg", "activate", "*.pth", "__editable__*", "CMakeCache.txt"];
/// What git is still writing, and the list of other repositories whose objects it borrows.
const NOT_OBJECTS: &[&str] = &["tmp_*", ".tmp-*", "*.lock", "alternates"];

pub struct Scan<'a> {
    pub relocation: &'a Relocation,
    /// The job's directory. It and the folders above it are source, whatever they hold.
    pub inner: &'a [u8],
    pub scratch: &'a Path,
    /// Paths that are never opened.
    pub private: Vec<Relative>,
    /// Where overlays go.
    pub tools: PathBuf,
    /// Whether what cargo has compiled comes along.
    pub with_seeds: bool,
}

struct Scanner<'a> {
    scan: &'a Scan<'a>,
    allowance: Allowance,
    tree: Mutex<Tree>,
}

/// A folder that is still to be read.
#[derive(Clone)]
struct Place {
    at: Relative,
    from: PathBuf,
    zone: Zone,
    account: Account,
    /// What its repository ignores, and where in `at` that repository's own paths begin.
    rules: Option<(Arc<Ignored>, usize)>,
}

impl Scan<'_> {
    pub fn run(&self, stopped: &dyn Fn() -> bool) -> io::Result<Tree> {
        let from = self.relocation.from.clone();
        fs::read_dir(&from).at(&from)?;
        let allowance = Allowance::read(&from, self.scratch, stopped);
        let scanner = Scanner { scan: self, allowance, tree: Mutex::default() };
        let top =
            Place { at: Vec::new(), from, zone: Zone::Source, account: Account::Open, rules: None };
        Crew::run(stopped, &mut |crew| {
            scanner.queue(top.clone(), crew);
            Ok(())
        })?;
        let mut tree = std::mem::take(&mut *lock(&scanner.tree));
        scanner.allowance.cut(&mut tree);
        Ok(tree)
    }
}

impl<'a> Scanner<'a> {
    fn queue(&'a self, place: Place, crew: &Crew<'a>) {
        crew.add(move |crew| {
            self.folder(place, crew);
            Ok(())
        });
    }

    fn folder(&'a self, mut place: Place, crew: &Crew<'a>) {
        let Some(dir) = place.from.metadata().ok().filter(|_| !place.account.is_overdrawn()) else {
            return;
        };
        let Some(names) = snapshot::list(&place.from, &dir) else {
            return lock(&self.tree).unreadable.extend(place.from.exists().then_some(place.at));
        };
        let has = |name: &str| snapshot::named(&names, name.as_bytes()).is_some();
        self.classify(&mut place, &has);
        let mut items = Vec::with_capacity(names.len());
        // An ignored worktree would cost another copy of all the project's objects.
        let is_clone = || !place.zone.is_needed() && place.from.join(".git").is_dir();
        if has(".git") && (place.zone == Zone::Source || is_clone()) {
            items.push(Item::new(".git".into(), Kind::Folder, Zone::Git));
            let place = place.clone();
            crew.add(move |crew| {
                self.repository(place, crew);
                Ok(())
            });
        }
        if place.zone == Zone::Source && (has(".git") || place.rules.is_none()) {
            let ignored = Ignored::ask(&place.from, self.scan.scratch, &|| crew.is_halted());
            lock(&self.tree).git_failed |=
                (has(".git") || has(".gitignore")) && !ignored.git_answered();
            place.rules = Some((ignored.into(), join(&place.at, b"").len()));
        }
        if !matches!(place.zone, Zone::Source | Zone::Seed) && cargo::is_profile(&has) {
            items = self.profile(&place, &names, crew);
        } else {
            let item = |(name, file): (_, Option<_>)| match file {
                Some(file) => self.item(&place, name, &file, crew),
                None => self.unreadable(join(&place.at, &name)),
            };
            items.extend(names.into_iter().filter_map(item));
        }
        self.add(place, os::mode(&dir), items);
    }

    fn add(&self, Place { at, from, zone, .. }: Place, mode: u32, mut items: Vec<Item>) {
        if !items.is_sorted_by(|a, b| a.name < b.name) {
            sort_by(&mut items, |item| item.name.clone());
        }
        lock(&self.tree).folders.insert(at, Folder { from, zone, mode, items });
    }

    fn unreadable(&self, path: Relative) -> Option<Item> {
        lock(&self.tree).unreadable.push(path);
        None
    }

    /// An environment or a build folder names its project, even if nobody told git to ignore it.
    fn classify(&self, place: &mut Place, has: &dyn Fn(&str) -> bool) {
        let is_tracked = || {
            let git = git::index_reader(&place.from, self.scan.scratch);
            git.and_then(|git| git::output(git().arg("ls-files"))).is_some_and(|it| !it.is_empty())
        };
        let may_become = |_: &Zone| match place.zone {
            Zone::Source => !is_under(self.scan.inner, &place.at) && !is_tracked(),
            zone => !zone.is_needed(),
        };
        place.zone =
            Zone::by_content(last_name(&place.at), has).filter(may_become).unwrap_or(place.zone);
        if place.zone.is_needed()
            && matches!(&place.account, Account::Counted(share) if share.path == place.at)
        {
            place.account = Account::Free;
        }
    }

    fn item(
        &'a self,
        place: &Place,
        name: Vec<u8>,
        file: &Metadata,
        crew: &Crew<'a>,
    ) -> Option<Item> {
        let at = join(&place.at, &name);
        let path = || on_disk(&place.from, last_name(&at));
        let mut zone = place.zone;
        if let Some((ignored, depth)) = place.rules.as_ref().filter(|_| zone == Zone::Source) {
            // Git's usual `node_modules/` matches no link, and a copy must not link to the user's.
            let is_installed = file.is_symlink() && links::is_installed(&path());
            if is_installed || ignored.contains(&at[*depth..]) {
                zone = Zone::Ignored;
            }
        }
        if is_left_out(&name, file, zone) || self.scan.private.contains(&at) {
            return None;
        } else if os::is_placeholder(file) {
            return self.unreadable(at);
        }
        let account = match zone {
            Zone::Source => Account::Open,
            _ => self.allowance.account(&place.account, &at),
        };
        let kind = if file.is_symlink() { self.link(&at, &path(), zone)? } else { kind_of(file) };
        let item = Item::new(name, kind, zone).like(path, file);
        account.add(item.bytes());
        if matches!(item.kind, Kind::Folder) {
            let (from, zone, rules) = (path(), zone.of_folder(&item.name), place.rules.clone());
            self.queue(Place { at, from, zone, account, rules }, crew);
        } else if zone == Zone::Source && siblings::is_manifest(&item.name) {
            lock(&self.tree).manifests.push(at);
        } else if zone.is_relocated(false) && names::matches(&item.name, RECORDS) {
            lock(&self.tree).records.push(path());
        }
        Some(item)
    }

    fn link(&self, at: &[u8], path: &Path, zone: Zone) -> Option<Kind> {
        let target = fs::read_link(path).ok()?;
        match links::judge(self.scan.relocation, at, &target, zone) {
            Target::Path(moved) => {
                let mut tree = lock(&self.tree);
                tree.moved_links
                    .extend((moved != target && zone == Zone::Source).then(|| at.into()));
                let leaves =
                    moved.is_absolute() && !os::is_within(&moved, &self.scan.relocation.to);
                if leaves && matches!(zone, Zone::Source | Zone::Ignored) && moved.is_dir() {
                    tree.linked_folders.extend(os::resolve(&moved));
                }
                Some(Kind::Link(moved))
            }
            Target::Sibling => {
                let holder = parent(at).into();
                lock(&self.tree).outward_links.push((holder, target.clone()));
                Some(Kind::Link(target))
            }
            Target::Packages => Some(Kind::Folder),
            Target::Environment(outer) => {
                let overlay = python::overlay_for(&self.scan.tools, &outer);
                lock(&self.tree).environments.push((outer, overlay.clone()));
                Some(Kind::Link(overlay))
            }
            Target::Build => None,
        }
    }

    /// The programs at the top of a profile are stale, and cargo links them again.
    fn profile(&'a self, place: &Place, names: &Names, crew: &Crew<'a>) -> Vec<Item> {
        let copy = on_disk(&self.scan.relocation.to, &place.at);
        let seeds = self.scan.with_seeds && !cargo::is_seeded(&copy);
        lock(&self.tree).seeded.extend(seeds.then(|| place.at.clone()));
        let item = |name: &str| {
            let (name, from) = (name.as_bytes(), place.from.join(name));
            if !seeds {
                return Some(Item::new(name.into(), Kind::Own, Zone::Seed));
            }
            snapshot::named(names, name)?.as_ref().filter(|file| file.is_dir())?;
            let (at, zone, account) = (join(&place.at, name), Zone::Seed, Account::Free);
            self.queue(Place { at, from, zone, account, rules: None }, crew);
            Some(Item::new(name.into(), Kind::Folder, Zone::Seed))
        };
        let is_kept = |name: &&str| !seeds || *name != cargo::INCREMENTAL;
        cargo::COMPILED.into_iter().filter(is_kept).filter_map(item).collect()
    }

    /// Refs and the index are read before the objects, which are then sure to include theirs.
    fn repository(&'a self, place: Place, crew: &Crew<'a>) {
        let Some(repository) = Repository::read(&place.from, place.at.clone()) else { return };
        let at = join(&place.at, b".git");
        let account =
            if place.zone == Zone::Source { Account::Free } else { place.account.clone() };
        let place = Place { at, zone: Zone::Git, account, rules: None, ..place };
        let (mut items, folders) = repository.items();
        for (name, from) in folders {
            items.push(Item::new(name.into(), Kind::Folder, Zone::Git));
            self.queue(Place { at: join(&place.at, name.as_bytes()), from, ..place.clone() }, crew);
        }
        lock(&self.tree).repositories.push(repository);
        self.add(place, 0o755, items);
    }
}

fn kind_of(file: &Metadata) -> Kind {
    if file.is_dir() { Kind::Folder } else { Kind::File(None) }
}

fn is_left_out(name: &[u8], file: &Metadata, zone: Zone) -> bool {
    match zone {
        _ if snapshot::is_special(file) || os::is_device_name(name) => true,
        Zone::Git => file.is_symlink() || names::matches(name, NOT_OBJECTS),
        Zone::Source => names::is_version_control(name) || writer::is_staged(name),
        // A clone among dependencies is whole in itself, but a `.git` file leads to the user's.
        _ if name == b".git" => !file.is_dir() || !zone.is_needed(),
        // Compiled Python is taken for fresh by size and time, which a rewritten file can keep.
        _ => {
            names::is_version_control(name) || (name == b"__pycache__" && zone != Zone::Dependency)
        }
    }
}
