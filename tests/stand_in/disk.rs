//! The steps that change files. The suite plays them too, for what the user does.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use serde_json::Value;

/// Plays a step in `root`. One that is not about files does nothing, and gives `None`.
pub fn change(root: &Path, step: &Value) -> Option<io::Result<()>> {
    let path = |at: usize| root.join(name(&step[at]));
    let roomy = |at| fs::create_dir_all(path(at).parent().unwrap()).map(|()| path(at));
    let data = || bytes(&step[2]).repeat(step[3].as_u64().unwrap_or(1) as usize);
    Some(match step[0].as_str()? {
        "write" => roomy(1).and_then(|file| fs::write(file, data())),
        "forge" => write_keeping_time(&path(1), &data()),
        "delete" => remove_all(&path(1)),
        "rename" => roomy(2).and_then(|to| fs::rename(path(1), to)),
        "mkdir" => fs::create_dir_all(path(1)),
        "chmod" => set_mode(&path(1), u32::from_str_radix(step[2].as_str()?, 8).ok()?),
        "hardlink" => roomy(1).and_then(|link| fs::hard_link(path(2), link)),
        #[cfg(unix)]
        "symlink" => roomy(1).and_then(|link| std::os::unix::fs::symlink(name(&step[2]), link)),
        _ => return None,
    })
}

/// Also what is read-only, which Wine refuses to remove as it is.
pub fn remove_all(path: &Path) -> io::Result<()> {
    let kind = path.symlink_metadata()?.file_type();
    if kind.is_dir() {
        let _ = set_mode(path, 0o700);
        fs::read_dir(path)?.try_for_each(|entry| remove_all(&entry?.path()))?;
        // Unlike today's Windows, Wine keeps a removed file for as long as anyone has it open.
        let is_held =
            |error: &io::Error| cfg!(windows) && error.kind() == io::ErrorKind::DirectoryNotEmpty;
        let mut tries = (0..200).map(|_| fs::remove_dir(path));
        return tries
            .find(|tried| !tried.as_ref().is_err_and(is_held))
            .unwrap_or_else(|| fs::remove_dir(path));
    }
    fs::remove_file(path).or_else(|_| set_mode(path, 0o600).and_then(|()| fs::remove_file(path)))
}

#[cfg(unix)]
fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(mode))
}

#[cfg(windows)]
fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    let mut permissions = path.metadata()?.permissions();
    permissions.set_readonly(mode & 0o200 == 0);
    fs::set_permissions(path, permissions)
}

fn write_keeping_time(file: &Path, data: &[u8]) -> io::Result<()> {
    let time = file.metadata()?.modified()?;
    fs::write(file, data)?;
    File::options().write(true).open(file)?.set_modified(time)
}

pub fn name(value: &Value) -> PathBuf {
    #[cfg(unix)]
    let name: std::ffi::OsString = std::os::unix::ffi::OsStringExt::from_vec(bytes(value));
    #[cfg(windows)]
    let name = String::from_utf8(bytes(value)).unwrap();
    name.into()
}

/// A string, or an array of bytes.
pub fn bytes(value: &Value) -> Vec<u8> {
    value.as_str().map_or_else(|| serde_json::from_value(value.clone()).expect("bytes"), Vec::from)
}
