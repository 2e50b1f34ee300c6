//! Where a link of the project should lead in its copy.

use super::zone::Zone;
use crate::os;
use crate::workspace::copy::relocate::Relocation;
use crate::workspace::{on_disk, parent};
use std::path::{Component, Path, PathBuf};

pub enum Target {
    Path(PathBuf),
    /// It stays as git knows it, and what it leads to is linked beside the copy.
    Sibling,
    /// Through a link to any of these, an install or a build in the copy would change the user's.
    Packages,
    Environment(PathBuf),
    Build,
}

/// `at` is the link's path below the project's top.
pub fn judge(relocation: &Relocation, at: &[u8], target: &Path, zone: Zone) -> Target {
    let way_out = leaves(parent(at), target);
    if target.is_relative() && way_out.is_none() {
        return Target::Path(target.into());
    }
    let full = on_disk(&relocation.from, parent(at)).join(target);
    if let Some(place) = relocation.place_of(&full) {
        return Target::Path(place);
    }
    match outside_zone(&on_disk(&relocation.from, at)).filter(|_| zone != Zone::Source) {
        Some(Zone::Packages) => Target::Packages,
        Some(Zone::Environment) => Target::Environment(os::resolve_existing_part(&full)),
        Some(_) => Target::Build,
        None if zone == Zone::Source && matches!(way_out, Some((1, _))) => Target::Sibling,
        None => Target::Path(full),
    }
}

/// Whether a link leads to where a package manager or a build writes.
pub fn is_installed(link: &Path) -> bool {
    outside_zone(link).is_some()
}

fn outside_zone(link: &Path) -> Option<Zone> {
    match link.file_name()?.as_encoded_bytes() {
        b"target" if link.with_file_name("Cargo.toml").exists() => Some(Zone::Target),
        _ if !link.is_dir() => None,
        b"node_modules" => Some(Zone::Packages),
        name => Zone::by_content(name, &|entry| link.join(entry).exists()),
    }
}

/// For a relative path that leads from the folder `dir` out of the project: by how many levels, and
/// the way down from there.
pub fn leaves(dir: &[u8], path: &Path) -> Option<(usize, PathBuf)> {
    let (mut levels, mut way) = (0, os::path_from_bytes(dir));
    for part in path.components() {
        match part {
            Component::ParentDir => levels += usize::from(!way.pop()),
            Component::Normal(name) => way.push(name),
            Component::CurDir => {}
            _ => return None,
        }
    }
    (levels > 0).then_some((levels, way))
}
