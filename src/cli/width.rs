//! How many columns a text takes on a terminal, and cutting it to fit.

fn columns_of(character: char) -> usize {
    match character as u32 {
        0x300..=0x36f | 0x200b..=0x200f | 0x20d0..=0x20ff | 0xfe00..=0xfe0f => 0,
        0x1100..=0x115f
        | 0x2e80..=0x303e
        | 0x3041..=0xa4cf
        | 0xac00..=0xd7a3
        | 0xf900..=0xfaff
        | 0xfe30..=0xfe6f
        | 0xff00..=0xff60
        | 0xffe0..=0xffe6 => 2,
        0x2705 | 0x2728 | 0x274c | 0x2b50 | 0x1f300..=0x1faff | 0x20000..=0x3fffd => 2,
        _ => 1,
    }
}

pub fn width(text: &str) -> usize {
    text.chars().map(columns_of).sum()
}

/// The longest start of `text` that takes at most `room` columns.
fn start_within(text: &str, room: usize) -> &str {
    let mut used = 0;
    let too_wide = |&(_, character): &(usize, char)| {
        used += columns_of(character);
        used > room
    };
    &text[..text.char_indices().find(too_wide).map_or(text.len(), |(at, _)| at)]
}

pub fn shorten(text: &str, room: usize) -> String {
    if width(text) <= room {
        text.into()
    } else {
        format!("{}…", start_within(text, room.saturating_sub(1)))
    }
}

/// Breaks at a space, or in Chinese anywhere. A long path or id stays whole, so that it can be
/// copied.
pub fn wrap(mut line: &str, room: usize) -> Vec<&str> {
    let mut lines = Vec::new();
    while let start = start_within(line, room)
        && start.len() < line.len()
    {
        let breaks = |c: char| c == ' ' || columns_of(c) == 2;
        let within = if line[start.len()..].starts_with(breaks) {
            Some(start.len())
        } else {
            start.rfind(breaks)
        };
        let Some(at) = within
            .filter(|&at| at > 0)
            .or_else(|| Some(start.len() + line[start.len()..].find(breaks)?))
        else {
            break;
        };
        lines.push(line[..at].trim_end());
        line = line[at..].trim_start();
    }
    lines.push(line);
    lines
}
