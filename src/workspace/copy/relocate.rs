//! Finding a folder's path in text, by whole names, and putting another in its place.

use crate::os;
use crate::util::hash;
use crate::util::sort_by;
use std::borrow::Cow;
use std::path::{Path, PathBuf};

/// The kernel reads no more than this of a script's first line.
const LONGEST_SHEBANG: usize = 127;
/// How paths are escaped: not at all, for make and shells, for ninja, in a URL, in a string.
const SPELLINGS: [&[(&str, &str)]; 7] = [
    &[],
    &[(" ", "\\ ")],
    &[(" ", "$ ")],
    &[("\\", "/")],
    &[("\\", "/"), (" ", "$ "), (":", "$:")],
    &[("\\", "/"), (" ", "%20")],
    &[("\\", "\\\\")],
];

#[derive(Clone)]
pub struct Relocation {
    pub from: PathBuf,
    pub to: PathBuf,
    /// Each spelling of `from`, and what it becomes.
    pairs: Vec<(String, String)>,
}

impl Relocation {
    pub fn new(from: &Path, to: &Path) -> Relocation {
        let mut relocation = Relocation { from: from.into(), to: to.into(), pairs: Vec::new() };
        relocation.add(from, to);
        relocation
    }

    pub fn add(&mut self, from: &Path, to: &Path) {
        for escapes in SPELLINGS.iter().filter(|_| from.parent().is_some()) {
            let [from, to] = [from, to].map(|path| {
                let plain = path.to_string_lossy().into_owned();
                escapes.iter().fold(plain, |path, (letter, escape)| path.replace(letter, escape))
            });
            let from = if os::IGNORES_CASE { from.to_ascii_lowercase() } else { from };
            if self.pairs.iter().all(|(known, _)| *known != from) {
                self.pairs.push((from, to));
            }
        }
    }

    /// Learns the paths by which this text reaches the folder through a link.
    pub fn learn(&mut self, text: &str) {
        for word in words(text).into_iter().map(Path::new).filter(|word| is_local(word)) {
            if os::is_within(word, &self.from) || self.place_of(word).is_none() {
                continue;
            }
            let ways: Vec<_> = word.ancestors().collect();
            let first = ways.into_iter().rev().find_map(|way| Some((way, self.place_of(way)?)));
            first.into_iter().for_each(|(way, place)| self.add(way, &place));
        }
    }

    /// Where a path that leads into the folder leads instead.
    pub fn place_of(&self, path: &Path) -> Option<PathBuf> {
        // The path as it is spelt comes first, since its end may be a link that leads out again.
        let is_plain = !path.components().any(|part| part == std::path::Component::ParentDir);
        let moved = |path: &Path| Some(self.to.join(os::relative_to(path, &self.from)?));
        let place = moved(path).filter(|_| is_plain);
        Some(place.or_else(|| moved(&os::resolve_existing_part(path)))?.components().collect())
    }

    /// A path such as `/src` or `/app` also stands in text that has nothing to do with the folder.
    pub fn is_distinctive(&self) -> bool {
        self.from.parent().is_some_and(|parent| parent.parent().is_some())
    }

    /// It differs whenever some text would be treated differently.
    pub fn fingerprint(&self) -> u64 {
        self.pairs.iter().map(|(from, _)| hash(from.as_bytes())).fold(0, u64::wrapping_add)
    }

    pub fn is_in(&self, text: &[u8]) -> bool {
        !self.find(text).is_empty()
    }

    /// None if the path is not in it.
    pub fn apply(&self, text: &[u8]) -> Option<Vec<u8>> {
        let (mut changed, mut done) = (Vec::new(), 0);
        for (start, (from, to)) in self.find(text) {
            if start >= done {
                changed.extend_from_slice(&text[done..start]);
                changed.extend_from_slice(to.as_bytes());
                done = start + from.len();
            }
        }
        (done > 0).then(|| [&changed, &text[done..]].concat())
    }

    /// As `apply`, for the start of a file, which may name the Python that runs it.
    pub fn apply_to_script(&self, text: &[u8]) -> Option<Vec<u8>> {
        let changed = self.apply(text)?;
        Some(self.with_wrapper(&changed).unwrap_or(changed))
    }

    /// A first line cannot hold a long path or one with spaces. Both sh and Python can read this.
    fn with_wrapper(&self, script: &[u8]) -> Option<Vec<u8>> {
        let end = script.iter().position(|&byte| byte == b'\n')?;
        let line = str::from_utf8(script[..end].strip_prefix(b"#!")?).ok()?;
        let inside = line.strip_prefix(self.to.to_str()?)?;
        let options = inside.find(" -").map_or("", |start| &inside[start..]);
        let python = &line[..line.len() - options.len()];
        let is_unfit = python.contains(' ') || line.len() > LONGEST_SHEBANG;
        (is_unfit && inside.contains("/python")).then(|| {
            let python = python.replace('\'', r#"'"'"'"#);
            let start = format!("#!/bin/sh\n'''exec' '{python}'{options} \"$0\" \"$@\"\n' '''");
            [start.as_bytes(), &script[end..]].concat()
        })
    }

    /// In the order of the text.
    fn find(&self, text: &[u8]) -> Vec<(usize, &(String, String))> {
        let folded: Cow<_> =
            if os::IGNORES_CASE { text.to_ascii_lowercase().into() } else { text.into() };
        let (mut found, mut offset) = (Vec::new(), 0);
        for chunk in folded.utf8_chunks() {
            let valid = chunk.valid();
            for pair in self.pairs.iter().filter(|(from, _)| valid.contains(&**from)) {
                let starts = valid.match_indices(&*pair.0).map(|(start, _)| offset + start);
                let is_whole = |&start: &usize| {
                    begins_path(&text[..start]) && ends_name(&text[start + pair.0.len()..])
                };
                found.extend(starts.filter(is_whole).map(|start| (start, pair)));
            }
            offset += valid.len() + chunk.invalid().len();
        }
        sort_by(&mut found, |&(start, _)| start);
        found
    }
}

/// Looking at a path on another machine can take long.
fn is_local(path: &Path) -> bool {
    let start = path.as_os_str().as_encoded_bytes();
    path.is_absolute() && !start.starts_with(b"//") && !start.starts_with(br"\\")
}

fn is_in_name(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_-.~".contains(byte) || !byte.is_ascii()
}

/// Whether a path can begin after this. It can after a flag such as `-I`, or a URL's scheme.
fn begins_path(before: &[u8]) -> bool {
    let length = before.iter().rev().take(100).take_while(|byte| is_in_name(byte)).count();
    match before.split_at(before.len() - length) {
        ([.., b'/', b'/'], []) | ([.., b'\\'], b"n" | b"t") | ([], b"\xef\xbb\xbf") => true,
        ([.., b'/'], _) => false,
        (_, name) => matches!(name, [] | [b'-', ..]),
    }
}

fn ends_name(after: &[u8]) -> bool {
    after.first().is_none_or(|byte| !is_in_name(byte) && !b"+@".contains(byte))
}

/// Whatever may be a path in a script or a file of settings, with or without spaces.
pub fn words(text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    for piece in text.split(['"', '\'', '`', '\n']).map(str::trim) {
        words.push(piece);
        words.extend(piece.split_once(['=', ':']).map(|(_, value)| value.trim()));
        for word in piece.split(|c: char| c.is_whitespace() || "=,;&|<>()[]{}".contains(c)) {
            let has_drive = word.get(1..2) == Some(":") && Path::new(word).is_absolute();
            words.extend(word.split(|c| c == ':' && !has_drive));
        }
    }
    words.retain(|word| !word.is_empty());
    words.dedup();
    words
}
