//! Changes as a unified diff that `git apply` accepts, and their line counts.

mod hunks;
mod lines;

use super::archive::Objects;
use super::changes::Change;
use super::node::Node;
use super::snapshot::MAX_FILE;
use lines::{Edit, compare};
use std::io::{self, Write};

/// Git's mode for a symbolic link.
const LINK: &str = "120000";

#[derive(Clone, Copy, Default)]
pub struct Lines {
    pub added: u64,
    pub removed: u64,
}

/// A file on one side of a change.
pub struct Side {
    mode: &'static str,
    pub text: String,
}

/// The old and the new side of a change, or why they cannot be shown.
type Sides = Result<[Option<Side>; 2], &'static str>;

pub fn load(objects: &mut Objects, change: Change, largest: u64) -> io::Result<Sides> {
    if !change.is_saved() {
        return Ok(Err("not saved, so it cannot be shown"));
    }
    let mut sides = [None, None];
    for (side, node) in sides.iter_mut().zip([change.old, change.new]) {
        let Some((node, content)) = node.zip(node.and_then(Node::content)) else { continue };
        let Some(bytes) = objects.get_up_to(content, largest)? else {
            return Ok(Err("too large to show"));
        };
        let Some(text) = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0')) else {
            return Ok(Err("binary, or not UTF-8"));
        };
        let mode = match node {
            Node::File { mode, .. } if mode & 0o100 != 0 => "100755",
            Node::File { .. } => "100644",
            _ => LINK,
        };
        *side = Some(Side { mode, text });
    }
    Ok(Ok(sides))
}

/// An absent file has no lines.
pub fn text(side: Option<&Side>) -> &str {
    side.map_or("", |side| &side.text)
}

/// None for what is no text, and where counting would cost too much.
pub fn count(objects: &mut Objects, change: Change, largest: u64) -> io::Result<Option<Lines>> {
    let Ok([old, new]) = load(objects, change, largest)? else { return Ok(None) };
    let compared = compare(text(old.as_ref()), text(new.as_ref()));
    let add = |sum: Lines, Edit { old, new }: &Edit| Lines {
        added: sum.added + new.len() as u64,
        removed: sum.removed + old.len() as u64,
    };
    Ok(compared.is_minimal.then(|| compared.edits.iter().fold(Lines::default(), add)))
}

/// Whether two texts differ in so much that we give up on comparing them.
pub fn is_costly(old: &str, new: &str) -> bool {
    !compare(old, new).is_minimal
}

/// Neither side of `change` is a folder.
pub fn write(
    objects: &mut Objects,
    path: &[u8],
    change: Change,
    out: &mut dyn Write,
) -> io::Result<()> {
    match load(objects, change, MAX_FILE)? {
        Err(why) => name_only(out, path, why),
        // Where a file and a link swap, git wants a deletion and an addition.
        Ok([Some(old), Some(new)]) if (old.mode == LINK) != (new.mode == LINK) => {
            write_file(out, path, Some(&old), None)?;
            write_file(out, path, None, Some(&new))
        }
        Ok([old, new]) => write_file(out, path, old.as_ref(), new.as_ref()),
    }
}

/// `git apply` passes over such a line, so the rest of the diff still applies.
pub fn name_only(out: &mut dyn Write, path: &[u8], why: &str) -> io::Result<()> {
    writeln!(out, "# {} changed; it is {why}", quoted("", path))
}

fn write_file(
    out: &mut dyn Write,
    path: &[u8],
    old: Option<&Side>,
    new: Option<&Side>,
) -> io::Result<()> {
    let edits = compare(text(old), text(new)).edits;
    let modes = match (old, new) {
        (Some(old), Some(new)) if old.mode != new.mode => {
            format!("old mode {}\nnew mode {}\n", old.mode, new.mode)
        }
        (Some(_), Some(_)) if edits.is_empty() => {
            return name_only(out, path, "the same but for its permissions");
        }
        (Some(old), None) => format!("deleted file mode {}\n", old.mode),
        (None, Some(new)) => format!("new file mode {}\n", new.mode),
        _ => String::new(),
    };
    write!(out, "diff --git {} {}\n{modes}", quoted("a/", path), quoted("b/", path))?;
    if !edits.is_empty() {
        // The tab tells where a name with spaces ends.
        let end = if path.contains(&b' ') { "\t" } else { "" };
        let name = |side: Option<&Side>, prefix| {
            side.map_or("/dev/null".into(), |_| quoted(prefix, path) + end)
        };
        write!(out, "--- {}\n+++ {}\n", name(old, "a/"), name(new, "b/"))?;
        hunks::write(out, text(old), text(new), &edits)?;
    }
    Ok(())
}

/// A path as git writes it: in quotes and with octal escapes if it holds anything unusual.
fn quoted(prefix: &str, path: &[u8]) -> String {
    let usual = |c: char| !c.is_control() && c != '"' && c != '\\';
    if let Some(plain) = str::from_utf8(path).ok().filter(|path| path.chars().all(usual)) {
        return format!("{prefix}{plain}");
    }
    let escape = |&byte: &u8| {
        if byte.is_ascii() && usual(byte.into()) {
            char::from(byte).into()
        } else {
            format!("\\{byte:03o}")
        }
    };
    format!("\"{prefix}{}\"", path.iter().map(escape).collect::<String>())
}
