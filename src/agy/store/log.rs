//! `transcript_full.jsonl` and its compact twin: a log with gaps, rewinds and lines out of order.

use super::transcript::{Role, Step, ToolCall};
use crate::util::both;
use crate::util::lines::{Line, Lines};
use crate::util::raw_json::{self, Raw};
use crate::util::text::lossy;
use std::borrow::Cow;
use std::fs::File;
use std::io::{Seek, SeekFrom};
use std::path::{Path, PathBuf};

const MAX_LINE: usize = 2 << 20;
const SHORTEST_LINE: u64 = 100;
/// How much of a longer line is read: more than a reply can hold.
const SALVAGED: usize = 128 << 10;

/// Where one step is. Only these are held, so a long log needs little memory.
#[derive(Clone, Copy)]
pub struct Place {
    pub index: u32,
    offset: u64,
    role: Option<Role>,
}

pub struct Log {
    pub path: PathBuf,
    file: File,
    compact: bool,
}

impl Log {
    /// The logs in a folder that exist, the better one first.
    pub fn find(dir: &Path) -> impl Iterator<Item = Log> {
        let open = |(name, compact)| {
            Some(Log { file: File::open(dir.join(name)).ok()?, path: dir.join(name), compact })
        };
        [("transcript_full.jsonl", false), ("transcript.jsonl", true)].into_iter().filter_map(open)
    }

    /// The steps that a user sees, in order, and the index of the log's first step of any kind.
    pub fn shown_steps(&self) -> (Vec<Place>, u32) {
        let middle = self.file.metadata().map_or(0, |file| file.len() / 2);
        let (mut places, back) =
            both(|| self.scan(None, middle), || self.scan(Some(middle), u64::MAX))
                .unwrap_or_default();
        places.extend(back);
        let mut kept = 0;
        for next in 0..places.len() {
            let place = places[next];
            let in_order = places[..kept].last().is_none_or(|last| last.index < place.index);
            let at = if in_order {
                kept
            } else {
                places[..kept].partition_point(|other| other.index <= place.index)
            };
            if place.role == Some(Role::User) && at > 0 && places[at - 1].index == place.index {
                // A rewind leaves the abandoned lines behind and uses their indexes again.
                kept = places[..kept].partition_point(|other| other.index < place.index);
                places[kept] = place;
            } else {
                places.copy_within(at..kept, at + 1);
                places[at] = place;
            }
            kept += 1;
        }
        places.truncate(kept);
        let first = places.first().map_or(0, |place| place.index);
        places.retain(|place| place.role.is_some());
        (places, first)
    }

    /// The steps whose lines start after one offset, if given, and no later than another.
    fn scan(&self, after: Option<u64>, until: u64) -> Vec<Place> {
        // Room that is never written costs no memory, whereas growing leaves copies behind.
        let most = self.file.metadata().map_or(0, |file| file.len() / SHORTEST_LINE).min(1 << 20);
        let (start, mut places) = (after.unwrap_or(0), Vec::with_capacity(most as usize));
        let open = || {
            File::open(&self.path)
                .and_then(|mut file| file.seek(SeekFrom::Start(start)).map(|_| file))
        };
        let Ok(mut lines) = open().map(|file| Lines::roomy(file, MAX_LINE)) else { return places };
        if after.is_some() {
            lines.next();
        }
        while let offset = start + lines.position()
            && offset <= until
            && let Some(line) = lines.next()
        {
            let line = text_of(line);
            let place = |[index, kind, source, content]: [Raw; 4]| {
                Some(Place { index: index.number()?, offset, role: role(kind, source, content) })
            };
            let names = ["step_index", "type", "source", "content"];
            places.extend(raw_json::parse(&line, names).and_then(place));
        }
        places
    }

    pub fn step(&self, place: Place) -> Option<Step> {
        (&self.file).seek(SeekFrom::Start(place.offset)).ok()?;
        let mut lines = Lines::roomy(&self.file, MAX_LINE);
        let line = lines.next()?;
        let cut = matches!(line, Line::TooLong(_));
        let line = text_of(line);
        let names = ["type", "source", "content", "error", "thinking", "tool_calls"];
        let [kind, source, content, error, thinking, calls] = raw_json::parse(&line, names)?;
        let role = role(kind, source, content)?;
        let content = content.text().or_else(|| error.text()).unwrap_or_default();
        let call = |call: Raw| {
            let [name, args] = call.fields(["name", "args"]);
            ToolCall::new(
                name.text().unwrap_or_default(),
                args.json().unwrap_or_default(),
                self.compact,
            )
        };
        Some(Step {
            index: place.index,
            role,
            text: match role {
                Role::User => inside(&content, "<USER_REQUEST>", "</USER_REQUEST>").into(),
                Role::System => inside(&content, "<SYSTEM_MESSAGE>\n", "</SYSTEM_MESSAGE>").into(),
                _ => content,
            },
            thinking: thinking.text().unwrap_or_default(),
            tool_calls: calls.objects().map(call).collect(),
            cut,
        })
    }
}

/// None for what agy writes only for its model.
fn role(kind: Raw, source: Raw, content: Raw) -> Option<Role> {
    Some(match (kind.word(), source.word()) {
        ("EPHEMERAL_MESSAGE" | "CHECKPOINT" | "CONVERSATION_HISTORY", _) => return None,
        ("USER_INPUT", _) => Role::User,
        ("PLANNER_RESPONSE", _) => Role::Assistant,
        ("ERROR_MESSAGE", _) => Role::Error,
        ("SYSTEM_MESSAGE", _) | (_, "SYSTEM") => content.json().map(|_| Role::System)?,
        _ => Role::Tool,
    })
}

/// What a wrapper holds. The text inside may name the tags too.
fn inside<'a>(content: &'a str, open: &str, close: &str) -> &'a str {
    let Some((_, inner)) = content.split_once(open) else { return content };
    let inner = inner.rsplit_once(close).map_or(inner, |(inner, _)| inner);
    let inner = inner.strip_prefix('\n').unwrap_or(inner);
    inner.strip_suffix('\n').unwrap_or(inner)
}

fn text_of(line: Line<'_>) -> Cow<'_, str> {
    match line {
        Line::Whole(line) => lossy(line),
        Line::TooLong(start) => salvage(&start[..SALVAGED]).unwrap_or_default().into(),
    }
}

/// Closes the start of a huge line, which ends inside its content or inside a tool's argument.
fn salvage(start: &[u8]) -> Option<String> {
    let longest_escape = r"\ud83d\ude00".len();
    let closed = |cut: usize| {
        [r#""}"#, r#""}}]}"#]
            .map(|end| format!("{}{end}", String::from_utf8_lossy(&start[..start.len() - cut])))
    };
    (0..longest_escape)
        .flat_map(closed)
        .find(|line| serde_json::from_str::<serde_json::Value>(line).is_ok())
}
