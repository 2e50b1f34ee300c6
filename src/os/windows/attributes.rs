//! What a file has besides its bytes, mode and times.

use super::check;
use super::files::{FILE_BASIC_INFO, FILE_READ_ATTRIBUTES, information, open_itself};
use std::ffi::{OsStr, OsString};
use std::fs::{File, Metadata};
use std::io;
use std::os::windows::ffi::OsStringExt;
use std::os::windows::fs::MetadataExt;
use std::os::windows::io::{AsRawHandle, RawHandle};
use std::path::Path;

const HIDDEN: u32 = 0x2;
const SYSTEM: u32 = 0x4;
const ARCHIVE: u32 = 0x20;
const OFFLINE: u32 = 0x1000;
const NOT_CONTENT_INDEXED: u32 = 0x2000;
const ENCRYPTED: u32 = 0x4000;
const RECALL_ON_OPEN: u32 = 0x4_0000;
const RECALL_ON_DATA_ACCESS: u32 = 0x40_0000;
const FILE_STANDARD_INFO: i32 = 1;
const FILE_STREAM_INFO: i32 = 7;
const READ_CONTROL: u32 = 0x2_0000;
const WRITE_DAC: u32 = 0x4_0000;
const WRITE_OWNER: u32 = 0x8_0000;
const OWNER_SECURITY_INFORMATION: u32 = 0x1;
const DACL_SECURITY_INFORMATION: u32 = 0x4;
const SE_DACL_AUTO_INHERIT_REQ: u32 = 0x100;
const SE_DACL_AUTO_INHERITED: u32 = 0x400;
const ERROR_MORE_DATA: i32 = 234;

#[link(name = "kernel32")]
unsafe extern "system" {
    fn SetFileInformationByHandle(
        file: RawHandle,
        class: i32,
        info: *const [u64; 5],
        size: u32,
    ) -> i32;
}

#[link(name = "advapi32")]
unsafe extern "system" {
    fn GetKernelObjectSecurity(
        file: RawHandle,
        part: u32,
        descriptor: *mut u32,
        size: u32,
        needed: *mut u32,
    ) -> i32;
    fn SetKernelObjectSecurity(file: RawHandle, part: u32, descriptor: *const u32) -> i32;
}

/// Whether reading this file or folder would download it from a cloud.
pub fn is_placeholder(file: &Metadata) -> bool {
    file.file_attributes() & (OFFLINE | RECALL_ON_OPEN | RECALL_ON_DATA_ACCESS) != 0
}

/// What is made in a folder inherits its access list by itself.
pub fn inherit_owner(_path: &Path, _folder: &Metadata) {}

/// Gives `staged`, which will be renamed over `present`, all that `present` has besides its bytes,
/// mode and times. Returns words for what could not be kept.
pub fn keep_attributes(
    present: &Path,
    present_metadata: &Metadata,
    staged: &File,
    staged_path: &Path,
) -> Vec<&'static str> {
    if !present_metadata.is_file() {
        return Vec::new();
    }
    let Ok(old) = open_itself(present, FILE_READ_ATTRIBUTES | READ_CONTROL) else {
        return vec!["attributes"];
    };
    let attributes = present_metadata.file_attributes();
    let is_encrypted = |file: Metadata| file.file_attributes() & ENCRYPTED != 0;
    let security = |part, right| copy_security(&old, staged, staged_path, part, right).is_ok();
    // `FILE_STANDARD_INFO`: two sizes, then the count of links.
    let links = information::<3>(&old, FILE_STANDARD_INFO).map_or(1, |info| info[2] as u32);
    let kept = [
        ("named streams", copy_streams(&old, present, staged_path).is_ok()),
        ("attributes", set_flags(staged, attributes & (HIDDEN | SYSTEM | NOT_CONTENT_INDEXED))),
        ("encryption", attributes & ENCRYPTED == 0 || staged.metadata().is_ok_and(is_encrypted)),
        ("owner", security(OWNER_SECURITY_INFORMATION, WRITE_OWNER)),
        ("access list", security(DACL_SECURITY_INFORMATION, WRITE_DAC)),
        ("hard links", links <= 1),
    ];
    kept.into_iter().filter(|(_, kept)| !kept).map(|(word, _)| word).collect()
}

fn set_flags(file: &File, flags: u32) -> bool {
    let info = [0, 0, 0, 0, (flags | ARCHIVE).into()];
    // SAFETY: `FILE_BASIC_INFO` is four times, which 0 leaves as they are, and the attributes.
    flags == 0
        || unsafe {
            SetFileInformationByHandle(file.as_raw_handle(), FILE_BASIC_INFO, &info, 40) != 0
        }
}

/// One part of a file's security descriptor. None on a file system that keeps none.
fn security(file: &File, part: u32) -> Option<Vec<u32>> {
    let (mut words, mut needed) = (vec![0_u32; 128], 0);
    loop {
        let (handle, size) = (file.as_raw_handle(), size_of_val(&words[..]) as u32);
        // SAFETY: the size is that of the buffer.
        match unsafe {
            GetKernelObjectSecurity(handle, part, words.as_mut_ptr(), size, &mut needed)
        } {
            0 if needed > size => words.resize(needed.div_ceil(4) as usize, 0),
            0 => return None,
            _ => return Some(words),
        }
    }
}

fn copy_security(from: &File, to: &File, to_path: &Path, part: u32, right: u32) -> io::Result<()> {
    let differs = |wanted: &Vec<u32>| security(to, part).as_ref() != Some(wanted);
    let Some(mut wanted) = security(from, part).filter(differs) else { return Ok(()) };
    // The control bits are the upper half of the first word. The one is kept only with the other.
    if wanted[0] >> 16 & SE_DACL_AUTO_INHERITED != 0 {
        wanted[0] |= SE_DACL_AUTO_INHERIT_REQ << 16;
    }
    let file = open_itself(to_path, right | READ_CONTROL)?;
    // SAFETY: the descriptor is whole, as the system gave it.
    check(unsafe { SetKernelObjectSecurity(file.as_raw_handle(), part, wanted.as_ptr()) })
}

fn copy_streams(old: &File, from: &Path, to: &Path) -> io::Result<()> {
    let list = match information::<512>(old, FILE_STREAM_INFO) {
        Ok(list) => list,
        Err(error) if error.raw_os_error() == Some(ERROR_MORE_DATA) => return Err(error),
        // The file system has no streams.
        Err(_) => return Ok(()),
    };
    let with = |path: &Path, stream: &OsStr| [path.as_os_str(), stream].join(OsStr::new(""));
    for name in stream_names(&list).into_iter().filter(|name| name != "::$DATA") {
        io::copy(&mut File::open(with(from, &name))?, &mut File::create(with(to, &name))?)?;
    }
    Ok(())
}

/// Each `FILE_STREAM_INFO` has the distance to the next and the name's length, both in bytes, then
/// two sizes and the name.
fn stream_names(mut list: &[u64]) -> Vec<OsString> {
    let mut names = Vec::new();
    while let [head, _size, _allocated, name @ ..] = list {
        let (next, length) = (*head as u32 as usize / 8, (head >> 32) as usize / 2);
        let units =
            name.iter().flat_map(|word| [0, 16, 32, 48].map(|shift| (word >> shift) as u16));
        names.extend(
            (length > 0).then(|| OsString::from_wide(&units.take(length).collect::<Vec<_>>())),
        );
        list = list.get(next..).filter(|_| next > 0).unwrap_or_default();
    }
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_replacement_is_hidden_if_the_present_file_is() {
        let folder = tempfile::tempdir().unwrap();
        let [present, staged] = ["present", "staged"].map(|name| folder.path().join(name));
        let (old, new) = (File::create(&present).unwrap(), File::create(&staged).unwrap());
        assert!(set_flags(&old, HIDDEN));
        assert_eq!(keep_attributes(&present, &old.metadata().unwrap(), &new, &staged), [""; 0]);
        crate::os::set_file_mode(&new, 0o444).unwrap();
        assert_eq!(staged.metadata().unwrap().file_attributes() & HIDDEN, HIDDEN);
    }

    #[test]
    fn a_list_of_streams_is_read_to_its_end() {
        let entry = |name: &str, next: u64| {
            let units: Vec<_> = name.encode_utf16().map(u64::from).collect();
            let pack = |four: &[u64]| four.iter().rfold(0, |word, unit| word << 16 | unit);
            let head = [next | (2 * units.len() as u64) << 32, 9, 9];
            head.into_iter().chain(units.chunks(4).map(pack)).collect::<Vec<_>>()
        };
        let list = [entry("::$DATA", 40), entry(":Zone.Identifier:$DATA", 0), vec![7; 9]].concat();
        assert_eq!(stream_names(&list), ["::$DATA", ":Zone.Identifier:$DATA"]);
        assert!(stream_names(&[0; 8]).is_empty());
    }
}
