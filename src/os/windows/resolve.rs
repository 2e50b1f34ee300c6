//! The one spelling of a path, also on mapped drives and on drives that cannot tell it.

use std::ffi::{OsStr, OsString};
use std::os::windows::ffi::{OsStrExt, OsStringExt};
use std::os::windows::io::RawHandle;
use std::path::{self, Component, Path, PathBuf, Prefix};
use std::{fs, io};

/// As many as Windows itself follows.
const MOST_LINKS: u32 = 63;
const INVALID_HANDLE_VALUE: isize = -1;

/// `WIN32_FIND_DATAW`, with the fields that we skip run together.
#[repr(C)]
struct Found {
    _attributes_times_and_size: [u32; 11],
    name: [u16; 260],
    _short_name: [u16; 14],
}

const _: () = assert!(size_of::<Found>() == 592);

#[link(name = "kernel32")]
unsafe extern "system" {
    fn FindFirstFileW(path: *const u16, found: *mut Found) -> RawHandle;
    fn FindClose(search: RawHandle) -> i32;
    fn QueryDosDeviceW(drive: *const u16, target: *mut u16, room: u32) -> u32;
}

/// The one plain, absolute spelling of an existing path. On a share that is mapped to a drive, it
/// has the drive's letter, since cmd cannot work in `\\server\share`.
pub fn resolve(path: &Path) -> io::Result<PathBuf> {
    let real = real_path(path, MOST_LINKS, &|path| fs::canonicalize(path))?;
    let Some(share) = share_of(&real) else { return Ok(real) };
    // To open any other drive could mean waiting for a server that is away.
    let may_lead_there = |drive: &String| {
        let given = path
            .components()
            .next()
            .is_some_and(|first| first.as_os_str().eq_ignore_ascii_case(drive));
        given || device_of(drive).to_lowercase().contains(&share)
    };
    let drives = ('A'..='Z').map(|letter| format!("{letter}:")).filter(may_lead_there);
    let mapped = drives.filter_map(|drive| {
        let root = PathBuf::from(drive + r"\");
        Some((plain(fs::canonicalize(&root).ok()?), root))
    });
    Ok(on_drive(&real, mapped).unwrap_or(real))
}

/// Without `\\?\`, which agy, git and cmd misread.
pub fn plain(path: PathBuf) -> PathBuf {
    let strip = |text: &str| match text.strip_prefix(r"\\?\UNC\") {
        Some(share) => Some(format!(r"\\{share}").into()),
        None => {
            text.strip_prefix(r"\\?\").filter(|rest| rest.get(1..2) == Some(":")).map(PathBuf::from)
        }
    };
    path.to_str().and_then(strip).unwrap_or(path)
}

/// `\server\share` in lower case, if the path is on one.
fn share_of(path: &Path) -> Option<String> {
    let Component::Prefix(prefix) = path.components().next()? else { return None };
    let Prefix::UNC(server, share) = prefix.kind() else { return None };
    Some(format!(r"\{}\{}", server.display(), share.display()).to_lowercase())
}

/// `real` by way of one of the drives, each given as its target and its root. The drive that shows
/// most of the share is taken, so that a folder and what it holds get the same letter.
fn on_drive(real: &Path, drives: impl Iterator<Item = (PathBuf, PathBuf)>) -> Option<PathBuf> {
    let ways = drives.filter_map(|(target, root)| {
        let rest = crate::os::relative_to(real, &target)?;
        Some((target.components().count(), root.join(rest)))
    });
    ways.min_by_key(|(depth, _)| *depth).map(|(_, path)| path)
}

/// What a drive such as `Z:` stands for. A mapped drive's ends with its share and folder.
fn device_of(drive: &str) -> String {
    let mut target = [0; 1024];
    // SAFETY: the name ends with a NUL, and the room is that of the buffer.
    unsafe {
        QueryDosDeviceW(wide(drive.as_ref()).as_ptr(), target.as_mut_ptr(), target.len() as u32)
    };
    until_nul(&target).to_string_lossy().into()
}

/// RAM disks and some virtual drives refuse `canonicalize` for files that are there. Such a path is
/// resolved name by name.
fn real_path(
    path: &Path,
    links_left: u32,
    canonicalize: &dyn Fn(&Path) -> io::Result<PathBuf>,
) -> io::Result<PathBuf> {
    let refusal = match canonicalize(path) {
        Err(refusal) if links_left > 0 && path.exists() => refusal,
        answer => return answer.map(plain),
    };
    let path = path::absolute(plain(path.into()))?;
    let mut parts = path.components();
    let mut real = match parts.next() {
        Some(Component::Prefix(prefix)) => match prefix.kind() {
            Prefix::Disk(letter) => PathBuf::from(format!("{}:", char::from(letter))),
            _ => prefix.as_os_str().into(),
        },
        _ => return Err(refusal),
    };
    for part in parts {
        let next = real.join(part);
        real = match part {
            Component::Normal(_) if next.is_symlink() => {
                real_path(&real.join(next.read_link()?), links_left - 1, canonicalize)?
            }
            Component::Normal(name) => real.join(stored_name(&next).as_deref().unwrap_or(name)),
            _ => next,
        };
    }
    Ok(real)
}

/// A plain path as a system call takes it. Only this form may be longer than 260 characters.
pub(super) fn verbatim(path: &Path) -> Option<Vec<u16>> {
    let text = path.to_str()?.replace('/', r"\");
    let verbatim = match text.strip_prefix(r"\\") {
        Some(share) => format!(r"\\?\UNC\{share}"),
        None => format!(r"\\?\{text}"),
    };
    Some(wide(verbatim.as_ref()))
}

/// The last name of a path as its folder has it: in its own letter case, and not shortened.
fn stored_name(path: &Path) -> Option<OsString> {
    let path = verbatim(path)?;
    let mut found =
        Found { _attributes_times_and_size: [0; 11], name: [0; 260], _short_name: [0; 14] };
    // SAFETY: the path ends with a NUL, `found` is laid out as the call expects, and a search that
    // was opened is closed once.
    unsafe {
        let search = FindFirstFileW(path.as_ptr(), &mut found);
        if search as isize == INVALID_HANDLE_VALUE {
            return None;
        }
        FindClose(search);
    }
    Some(until_nul(&found.name))
}

fn wide(text: &OsStr) -> Vec<u16> {
    text.encode_wide().chain([0]).collect()
}

fn until_nul(units: &[u16]) -> OsString {
    OsString::from_wide(units.split(|&unit| unit == 0).next().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_share_is_spelt_with_the_drive_that_shows_most_of_it() {
        let drives = [
            (r"\\nas\code\app", r"P:\"),
            (r"\\NAS\Code\", r"Y:\"),
            (r"\\nas\code", r"Z:\"),
            (r"\\nas\home\me", r"H:\"),
        ];
        for (real, expected) in [
            (r"\\nas\code\app\src", Some(r"Y:\app\src")),
            (r"\\nas\code\", Some(r"Y:\")),
            (r"\\nas\home\me", Some(r"H:\")),
            (r"\\nas\home\me too", None),
            (r"\\nas\code2\app", None),
        ] {
            let drives = drives.into_iter().map(|(target, root)| (target.into(), root.into()));
            let found = on_drive(real.as_ref(), drives);
            assert_eq!(found.as_deref().and_then(Path::to_str), expected, "{real}");
        }
        assert_eq!(share_of(r"\\NAS\Code\app".as_ref()).as_deref(), Some(r"\nas\code"));
        assert_eq!(share_of(r"C:\app".as_ref()), None);
    }

    #[test]
    fn a_drive_that_refuses_to_canonicalize_gives_the_same_spelling() {
        let folder = tempfile::tempdir().unwrap();
        let real = resolve(folder.path()).unwrap().join(r"My 项目\Src");
        fs::create_dir_all(&real).unwrap();
        let by_name = |path: &str| {
            real_path(path.as_ref(), MOST_LINKS, &|_| Err(io::Error::from_raw_os_error(1)))
        };
        let text = real.to_str().unwrap();
        for spelt in [
            text.to_lowercase(),
            text.to_uppercase().replace('\\', "/"),
            format!(r"\\?\{text}"),
            format!(r"{text}\..\.\src\"),
        ] {
            assert_eq!(by_name(&spelt).unwrap().as_os_str(), text, "{spelt}");
        }
        assert!(by_name(&format!(r"{text}\absent")).is_err());
    }
}
