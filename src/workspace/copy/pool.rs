//! The work folder: a slot for each copy, which one job at a time takes and gives back.
//!
//! Invariant: a slot belongs to the job that its claim names. Making that file is what takes the
//! slot, so no lock is needed, and a job that crashed keeps its copy until its work is saved.

use crate::os;
use crate::util::clock::{self, DAY};
use crate::util::disk::{self, remove_all};
use crate::util::error::{At, if_present};
use crate::util::hash;
use crate::util::sort_by;
use crate::util::text::some_of;
use crate::workspace::snapshot::names::is_litter;
use std::collections::HashMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{cmp, fs};

/// The folder of a slot's own files, beside the copy.
pub const OWN: &str = ".own";
const TAKEN: &str = "taken";
/// The last claim, from when the slot was given back.
const IDLE: &str = "idle";
/// Folders that a sync has moved out of its way.
const TRASH: &str = "trash";
const GONE: &str = ".gone-";
/// For each project.
pub const MOST_IDLE: usize = 4;
const LONGEST_IDLE: Duration = Duration::from_secs(3 * DAY.as_secs());

#[derive(Clone, PartialEq)]
pub struct Slot {
    pub dir: PathBuf,
}

#[derive(Default)]
pub struct Swept {
    pub removed: u64,
    pub bytes: u64,
    /// The slots that a job works in, or whose work is not saved.
    pub kept: Vec<PathBuf>,
}

impl Slot {
    /// Takes a slot for a copy of `source`: the `preferred` one, else the one that has been idle
    /// longest, else a new one. `announce` comes before each try, so that a crash leaves no slot
    /// that its job does not know of.
    pub fn take_any(
        work: &Path,
        source: &Path,
        preferred: Option<Slot>,
        job: &Path,
        announce: &dyn Fn(&Slot) -> io::Result<()>,
    ) -> io::Result<Slot> {
        let project = format!("{:08x}", hash(source.as_os_str().as_encoded_bytes()) as u32);
        let is_ours = |slot: &Slot| slot.project() == Some(&project);
        let mut known: Vec<_> = slots(work).filter(is_ours).collect();
        sort_by(&mut known, |slot| cmp::Reverse(slot.idle_for()));
        // No name is given twice, since a job may still work under one whose folder was removed.
        let number = hash(job.as_os_str().as_encoded_bytes()) % 1_000_000;
        let new = (number..).map(|number| Slot { dir: work.join(format!("{project}-{number}")) });
        for slot in preferred.filter(is_ours).into_iter().chain(known).chain(new.take(100)) {
            if !slot.file(TAKEN).exists() {
                announce(&slot)?;
                if slot.take(job)? {
                    return Ok(slot);
                }
            }
        }
        Err(io::Error::other("it has no free place for a copy")).at(work)
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.dir.join(OWN).join(name)
    }

    /// None for a folder that is no slot.
    fn project(&self) -> Option<&str> {
        let (project, number) = self.dir.file_name()?.to_str()?.split_once('-')?;
        (project.len() == 8 && number.parse::<u64>().is_ok()).then_some(project)
    }

    /// Whether it is the folder of one copy, named after its job, as version 0.1.0 made them.
    pub fn is_single_use(&self) -> bool {
        let name = self.dir.file_name().unwrap_or_default().as_encoded_bytes();
        name.len() == 16 && name[0].is_ascii_digit() && name.iter().all(u8::is_ascii_alphanumeric)
    }

    fn is_given_up(&self) -> bool {
        self.dir.file_name().is_some_and(|name| name.to_string_lossy().contains(GONE))
    }

    /// Names what else is in the work folder, where a job's `../../x` ends up. It may be the
    /// user's, so it is never removed.
    pub fn warning_of_strays(&self) -> Option<String> {
        let is_stray = |it: &Slot| {
            let is_litter = is_litter(it.dir.file_name().unwrap_or_default().as_encoded_bytes());
            !(it.project().is_some() || it.is_single_use() || it.is_given_up() || is_litter)
        };
        let strays = slots(self.dir.parent()?).filter(is_stray);
        let names = some_of(strays.map(|stray| stray.dir.display().to_string()));
        (!names.is_empty()).then(|| {
            format!("These are no copies, and every isolated job can reach them, so remove them: {names}.")
        })
    }

    /// `job` is the job's folder. Returns false if the slot is another's.
    fn take(&self, job: &Path) -> io::Result<bool> {
        let (own, claim) = (self.dir.join(OWN), self.file(TAKEN));
        // Another job may remove the empty work folder while its parts are being made.
        let make = || os::private_dir().recursive(true).create(&own);
        make().or_else(|_| make()).or_else(|_| make()).at(&own)?;
        match if_present(os::private_file().write(true).create_new(true).open(&claim)) {
            Ok(Some(mut file)) => file.write_all(&claim_of(job)).map(|()| true).at(&claim),
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error).at(&claim),
            _ => Ok(false),
        }
    }

    fn names(&self, file: &str, job: &Path) -> io::Result<bool> {
        Ok(if_present(fs::read(self.file(file)))? == Some(claim_of(job)))
    }

    pub fn is_held_by(&self, job: &Path) -> io::Result<bool> {
        if self.is_single_use() { self.dir.try_exists() } else { self.names(TAKEN, job) }
    }

    /// Whether its own files are gone, so that what is in it now was written after that.
    pub fn is_unclaimed(&self) -> bool {
        disk::is_real_dir(&self.dir) && !self.dir.join(OWN).exists()
    }

    /// Whether this job gave it back last. Asking forgets that, since the copy is about to change.
    pub fn was_last_used_by(&self, job: Option<&Path>) -> io::Result<bool> {
        let was = job.is_some_and(|job| self.names(IDLE, job).unwrap_or(false));
        remove_all(&self.file(IDLE)).map(|()| was)
    }

    pub fn give_back(&self) -> io::Result<()> {
        let (claim, idle) = (self.file(TAKEN), self.file(IDLE));
        let file = fs::File::options().write(true).open(&claim);
        file.and_then(|file| file.set_modified(SystemTime::now())).at(&claim)?;
        os::rename(&claim, &idle).at(&claim)
    }

    /// Takes it out of use at once. The next sweep removes it, which can take seconds.
    pub fn give_up(&self) -> io::Result<PathBuf> {
        let mut gone = self.dir.clone().into_os_string();
        gone.push(format!("{GONE}{}-{}", std::process::id(), clock::now_millis()));
        let gone = PathBuf::from(gone);
        if_present(os::rename(&self.dir, &gone)).at(&self.dir).map(|_| gone)
    }

    /// Removes a file, and leaves a folder to the next sweep if it can.
    pub fn throw_away(&self, path: &Path) -> io::Result<()> {
        let name = hash(path.as_os_str().as_encoded_bytes()) ^ clock::now().as_nanos() as u64;
        let is_moved = disk::is_real_dir(path)
            && os::private_dir().recursive(true).create(self.file(TRASH)).is_ok()
            && fs::rename(path, self.file(TRASH).join(name.to_string())).is_ok();
        if is_moved { Ok(()) } else { remove_all(path) }
    }

    fn idle_for(&self) -> Option<Duration> {
        self.file(IDLE).metadata().ok().map(|file| clock::age(&file))
    }

    /// Whether the job that took it was deleted by hand, or died before it had signed its claim.
    fn is_abandoned(&self) -> bool {
        let claim = self.file(TAKEN);
        let Ok(job) = fs::read(&claim).map(|job| os::path_from_bytes(&job)) else { return false };
        match job.parent() {
            Some(jobs) => jobs.is_dir() && job.try_exists().is_ok_and(|exists| !exists),
            None => claim.metadata().is_ok_and(|file| clock::age(&file) > DAY),
        }
    }
}

fn claim_of(job: &Path) -> Vec<u8> {
    job.as_os_str().as_encoded_bytes().into()
}

fn slots(work: &Path) -> impl Iterator<Item = Slot> {
    disk::entries(work).map(|entry| Slot { dir: entry.path() })
}

/// Removes what was given up, and the idle copies beyond the `most` newest of each project or past
/// their time.
pub fn sweep(work: &Path, most: usize) -> Swept {
    let (mut swept, mut counts) = (Swept::default(), HashMap::new());
    let mut slots: Vec<_> = slots(work).filter(|slot| disk::is_real_dir(&slot.dir)).collect();
    sort_by(&mut slots, Slot::idle_for);
    let mut going = Vec::new();
    for slot in &slots {
        let is_taken = slot.file(TAKEN).exists() || !slot.dir.join(OWN).exists();
        match slot.project() {
            None if slot.is_given_up() => going.push(slot.dir.clone()),
            Some(_) if slot.is_abandoned() => going.extend(slot.give_up()),
            Some(project) if !is_taken => {
                let count = counts.entry(project).or_insert(0);
                *count += 1;
                let is_due = *count > most || slot.idle_for().is_none_or(|age| age > LONGEST_IDLE);
                if is_due && slot.take(Path::new("")).unwrap_or(false) {
                    going.extend(slot.give_up().inspect_err(|_| _ = slot.give_back()));
                }
            }
            None if !slot.is_single_use() => {}
            _ => swept.kept.push(slot.dir.clone()),
        }
    }
    for dir in going {
        let bytes = disk::size_of(&dir, Duration::MAX).0;
        if remove_all(&dir).is_ok() {
            (swept.removed, swept.bytes) = (swept.removed + 1, swept.bytes + bytes);
        }
    }
    let trash = slots.iter().flat_map(|slot| disk::entries(&slot.file(TRASH)));
    trash.for_each(|entry| _ = remove_all(&entry.path()));
    let _ = fs::remove_dir(work);
    swept
}
