//! What a file has besides its bytes, mode and times.

use super::disk;
use crate::util::sort_by;
use std::ffi::{CStr, CString};
use std::fs::{File, Metadata};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, fchown, lchown};
use std::path::Path;
use std::sync::LazyLock;

unsafe extern "C" {
    safe fn geteuid() -> u32;
}

/// Gives `staged`, which will be renamed over `present`, all that `present` has besides its bytes,
/// mode and times. Returns words for what could not be kept. The mode must be set afterwards, since
/// a new owner or access list changes it.
pub fn keep_attributes(
    present: &Path,
    present_metadata: &Metadata,
    staged: &File,
    _staged_path: &Path,
) -> Vec<&'static str> {
    if !present_metadata.is_file() && !present_metadata.is_symlink() {
        return Vec::new();
    }
    let (owner, group) = (present_metadata.uid(), present_metadata.gid());
    let now = staged.metadata().ok().map(|file| (file.uid(), file.gid()));
    let mut lost = Vec::new();
    // One at a time: anyone may choose among their groups, but only root can give a file away.
    if now.is_none_or(|now| now.1 != group) && fchown(staged, None, Some(group)).is_err() {
        lost.push("group");
    }
    if present_metadata.is_file()
        && let Ok(path) = CString::new(present.as_os_str().as_bytes())
    {
        lost.extend(copy_extended(&path, staged));
        lost.extend(disk::copy_other_attributes(&path, present_metadata, staged));
    }
    if now.is_none_or(|now| now.0 != owner) && fchown(staged, Some(owner), None).is_err() {
        lost.push("owner");
    }
    lost.extend((present_metadata.nlink() > 1).then_some("hard links"));
    lost
}

fn copy_extended(from: &CStr, to: &File) -> Vec<&'static str> {
    const EXTENDED: &str = "extended attributes";
    let list = match read_sized(|buffer| disk::list_attributes(from, buffer)) {
        Ok(list) => list,
        Err(error) if error.raw_os_error() == Some(disk::ENOTSUP) => return Vec::new(),
        Err(error) if error.kind() == io::ErrorKind::Unsupported => return Vec::new(),
        Err(_) => return vec![EXTENDED],
    };
    let names = list.split_inclusive(|&byte| byte == 0).flat_map(CStr::from_bytes_with_nul);
    let mut names: Vec<_> = names.filter(|name| !disk::SET_BY_SYSTEM.contains(name)).collect();
    // Linux's access list goes last, as it may take away our right to set the others.
    let is_access_list = |name: &CStr| name.to_bytes().starts_with(b"system.");
    sort_by(&mut names, |name| is_access_list(name));
    let copied = |name: &CStr| {
        // Any write takes a program's capabilities away, and so must new bytes.
        name != c"security.capability"
            && read_sized(|buffer| disk::get_attribute(from, name, buffer))
                .is_ok_and(|value| disk::set_attribute(to, name, &value))
    };
    let word = |name| if is_access_list(name) { "access list" } else { EXTENDED };
    let mut lost: Vec<_> = names.into_iter().filter(|name| !copied(name)).map(word).collect();
    lost.dedup();
    lost
}

/// For a call that gives the size it needs when its buffer is empty.
fn read_sized(read: impl Fn(&mut [u8]) -> isize) -> io::Result<Vec<u8>> {
    let size = |result| usize::try_from(result).map_err(|_| io::Error::last_os_error());
    let mut bytes = vec![0; size(read(&mut []))?];
    if !bytes.is_empty() {
        let filled = size(read(&mut bytes))?;
        bytes.truncate(filled);
    }
    Ok(bytes)
}

/// What root makes in someone's folder must stay theirs to change. A link is not followed.
pub fn inherit_owner(path: &Path, folder: &Metadata) {
    static IS_ROOT: LazyLock<bool> = LazyLock::new(|| geteuid() == 0);
    if *IS_ROOT {
        let _ = lchown(path, Some(folder.uid()), Some(folder.gid()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_replacement_gets_the_owner_and_the_extended_attributes() {
        // Not the usual temporary folder, which may be one that has no extended attributes.
        let folder =
            tempfile::tempdir_in(std::env::current_exe().unwrap().parent().unwrap()).unwrap();
        let [present, staged] = ["present", "staged"].map(|name| folder.path().join(name));
        let attributes = [(c"user.empty", &[][..]), (c"user.bytes", &[0, 255, 7])];
        let old = File::create(&present).unwrap();
        assert!(attributes.iter().all(|(name, value)| disk::set_attribute(&old, name, value)));
        // Only root can do this.
        let _ = fchown(&old, Some(1234), Some(5678));
        let (metadata, new) = (old.metadata().unwrap(), File::create(&staged).unwrap());

        assert_eq!(keep_attributes(&present, &metadata, &new, &staged), [""; 0]);
        let owners = |file: Metadata| (file.uid(), file.gid());
        assert_eq!(owners(new.metadata().unwrap()), owners(metadata));
        let path = CString::new(staged.as_os_str().as_bytes()).unwrap();
        for (name, value) in attributes {
            assert_eq!(
                read_sized(|buffer| disk::get_attribute(&path, name, buffer)).unwrap(),
                value
            );
        }
    }
}
