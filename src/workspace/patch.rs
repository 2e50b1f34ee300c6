//! Changes as a unified diff that `git apply` accepts, and their line counts.

use super::archive::Objects;
use super::changes::Change;
use super::merge;
use super::node::Node;
use super::snapshot::MAX_FILE;
use std::io::{self, Write};
use std::path::Path;

/// How much text is held, and given to one git, at a time.
const BATCH_BYTES: usize = 8 << 20;
/// Git's mode for a symbolic link.
const LINK: &str = "120000";
const NO_GIT: &str = "git was not found or failed, so modified files have no line counts or diff.";

pub struct Patched {
    /// For each change, where they are known.
    pub lines: Vec<Option<Lines>>,
    pub warning: Option<&'static str>,
}

#[derive(Clone, Copy, Default)]
pub struct Lines {
    pub added: u64,
    pub removed: u64,
}

/// A file on one side of a change.
struct Side {
    mode: &'static str,
    text: String,
}

enum Body {
    /// One pair; or two, a deletion and an addition, where a file and a link swap.
    Text(Vec<(Option<Side>, Option<Side>)>),
    Named(&'static str),
}

/// `changes` holds no folders.
pub fn write(
    objects: &mut Objects,
    changes: &[(&[u8], Change)],
    scratch: &Path,
    out: &mut dyn Write,
) -> io::Result<Patched> {
    let mut patched = Patched { lines: Vec::new(), warning: None };
    let (mut batch, mut held) = (Vec::new(), 0);
    for (at, &(path, change)) in changes.iter().enumerate() {
        batch.push((path, load(objects, change, &mut held)?));
        if held > BATCH_BYTES || at + 1 == changes.len() {
            write_batch(&batch, scratch, out, &mut patched)?;
            (batch, held) = (Vec::new(), 0);
        }
    }
    Ok(patched)
}

fn load(objects: &mut Objects, change: Change, held: &mut usize) -> io::Result<Body> {
    if !change.is_saved() {
        return Ok(Body::Named("too large or unreadable, and was not saved"));
    }
    let mut sides = [None, None];
    for (side, node) in sides.iter_mut().zip([change.old, change.new]) {
        let Some((node, content)) = node.zip(node.and_then(Node::content)) else { continue };
        let bytes = objects.get(content)?;
        if bytes.len() as u64 > MAX_FILE {
            return Ok(Body::Named("too large to show"));
        }
        let Some(text) = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0')) else {
            return Ok(Body::Named("binary, or not UTF-8"));
        };
        *held += text.len() + 1024;
        let mode = match node {
            Node::File { mode, .. } if mode & 0o100 != 0 => "100755",
            Node::File { .. } => "100644",
            _ => LINK,
        };
        *side = Some(Side { mode, text });
    }
    Ok(match sides {
        [Some(old), Some(new)] if (old.mode == LINK) != (new.mode == LINK) => {
            Body::Text(vec![(Some(old), None), (None, Some(new))])
        }
        [old, new] => Body::Text(vec![(old, new)]),
    })
}

fn write_batch(
    batch: &[(&[u8], Body)],
    scratch: &Path,
    out: &mut dyn Write,
    patched: &mut Patched,
) -> io::Result<()> {
    let pairs = batch
        .iter()
        .flat_map(|(_, body)| if let Body::Text(pairs) = body { &pairs[..] } else { &[] });
    let edits: Vec<_> = pairs
        .filter_map(|(old, new)| Some((&*old.as_ref()?.text, &*new.as_ref()?.text)))
        .filter(|(old, new)| old != new)
        .collect();
    let mut edits = merge::hunks(&edits, scratch)?.into_iter().flatten();
    for (path, body) in batch {
        let pairs = match body {
            Body::Text(pairs) => pairs,
            Body::Named(why) => {
                name_only(out, path, why)?;
                patched.lines.push(None);
                continue;
            }
        };
        let mut lines = Some(Lines::default());
        for (old, new) in pairs {
            let hunks = match (old, new) {
                (Some(old), Some(new)) if old.text == new.text => Some(String::new()),
                (Some(_), Some(_)) => edits.next(),
                (Some(old), None) => Some(whole_file(&old.text, '-')),
                (_, new) => new.as_ref().map(|new| whole_file(&new.text, '+')),
            };
            let Some(hunks) = hunks else {
                name_only(out, path, "modified, but git is needed to show how")?;
                lines = None;
                patched.warning = Some(NO_GIT);
                continue;
            };
            let count =
                |sign| hunks.split('\n').filter(|line| line.starts_with(sign)).count() as u64;
            if let Some(lines) = &mut lines {
                lines.added += count('+');
                lines.removed += count('-');
            }
            write_file(out, path, old.as_ref(), new.as_ref(), &hunks)?;
        }
        patched.lines.push(lines);
    }
    Ok(())
}

/// `git apply` passes over such a line, so the rest of the diff still applies.
fn name_only(out: &mut dyn Write, path: &[u8], why: &str) -> io::Result<()> {
    writeln!(out, "# {} changed; it is {why}", quoted("", path))
}

fn write_file(
    out: &mut dyn Write,
    path: &[u8],
    old: Option<&Side>,
    new: Option<&Side>,
    hunks: &str,
) -> io::Result<()> {
    let modes = match (old, new) {
        (Some(old), Some(new)) if old.mode != new.mode => {
            format!("old mode {}\nnew mode {}\n", old.mode, new.mode)
        }
        (Some(_), Some(_)) if hunks.is_empty() => {
            return name_only(out, path, "the same but for its permissions");
        }
        (Some(old), None) => format!("deleted file mode {}\n", old.mode),
        (None, Some(new)) => format!("new file mode {}\n", new.mode),
        _ => String::new(),
    };
    write!(out, "diff --git {} {}\n{modes}", quoted("a/", path), quoted("b/", path))?;
    if !hunks.is_empty() {
        // The tab tells where a name with spaces ends.
        let end = if path.contains(&b' ') { "\t" } else { "" };
        let name = |side: Option<&Side>, prefix| {
            side.map_or("/dev/null".into(), |_| quoted(prefix, path) + end)
        };
        write!(out, "--- {}\n+++ {}\n{hunks}", name(old, "a/"), name(new, "b/"))?;
    }
    Ok(())
}

fn whole_file(text: &str, sign: char) -> String {
    let mut hunk = match (text.split_inclusive('\n').count(), sign) {
        (0, _) => return String::new(),
        (count, '+') => format!("@@ -0,0 +1,{count} @@\n"),
        (count, _) => format!("@@ -1,{count} +0,0 @@\n"),
    };
    for line in text.split_inclusive('\n') {
        hunk.push(sign);
        hunk.push_str(line);
    }
    if !text.ends_with('\n') {
        hunk.push_str("\n\\ No newline at end of file\n");
    }
    hunk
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
