//! A few names for any number of paths.

use crate::util::sort_by;
use crate::util::text::{MOST_NAMED, some_of};
use crate::workspace::{Relative, ancestors, ending, is_under, shown};
use std::collections::BTreeMap;

/// Many files of one type in one folder become one name, and the rare ones come first, since they
/// are the likeliest to matter.
pub fn in_brief<'a>(paths: impl IntoIterator<Item = &'a Relative>) -> String {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for path in paths {
        let top = ancestors(path).find(|dir| !dir.is_empty()).unwrap_or_default();
        groups.entry((top, ending(path))).or_default().push(path);
    }
    let mut groups: Vec<_> = groups.into_values().collect();
    sort_by(&mut groups, Vec::len);
    let mut parts =
        groups.iter().flat_map(|paths| paths.chunks(if paths.len() > 3 { paths.len() } else { 1 }));
    let names: Vec<_> = parts.by_ref().take(MOST_NAMED).map(name).collect();
    // The rest count as the files that they are.
    some_of(names.iter().map(String::as_str).chain(parts.flatten().map(|_| "")))
}

fn name(paths: &[&Relative]) -> String {
    let [first, _, ..] = paths else { return paths.iter().map(|path| shown(path)).collect() };
    let holds_all = |dir: &&[u8]| paths.iter().all(|path| is_under(path, dir));
    let dir = ancestors(first).rev().find(holds_all).map(|dir| format!(" in {}", shown(dir)));
    let kind = Some(ending(first)).filter(|kind| !kind.is_empty()).map(|kind| shown(kind) + " ");
    format!("{} {}files{}", paths.len(), kind.unwrap_or_default(), dir.unwrap_or_default())
}
