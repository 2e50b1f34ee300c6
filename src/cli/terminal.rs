//! Writing for people: colour and alignment on a terminal, plain text in a pipe.

use super::width::{shorten, width, wrap};
use crate::os;
use serde_json::Value;
use std::io::{self, IsTerminal, Write};
use std::{env, process};

const USUAL_WIDTH: usize = 80;
const NARROWEST_COLUMN: usize = 12;
/// The spaces after a cell.
const GAP: usize = 2;

#[derive(Clone, Copy)]
pub enum Style {
    Plain = 0,
    Bold = 1,
    Dim = 2,
    Red = 31,
    Green = 32,
    Yellow = 33,
    Cyan = 36,
}

#[derive(Clone, Copy)]
pub struct Terminal {
    is_stderr: bool,
    /// None in a pipe.
    pub columns: Option<usize>,
    /// Whether it understands escape codes.
    pub is_smart: bool,
    /// Whether the program goes on if stdout cannot be written.
    pub may_fail: bool,
}

impl Terminal {
    pub fn stdout() -> Terminal {
        Terminal::new(false, io::stdout().is_terminal())
    }

    pub fn stderr() -> Terminal {
        Terminal::new(true, io::stderr().is_terminal())
    }

    fn new(is_stderr: bool, is_terminal: bool) -> Terminal {
        let columns = is_terminal.then(|| {
            os::terminal_columns(is_stderr).filter(|&columns| columns > 0).unwrap_or(USUAL_WIDTH)
        });
        Terminal {
            is_stderr,
            columns,
            may_fail: false,
            is_smart: is_terminal
                && env::var_os("TERM").is_none_or(|term| term != "dumb")
                && os::enable_escape_codes(is_stderr),
        }
    }

    pub fn write(&self, text: &str) {
        if self.is_stderr {
            let _ = io::stderr().write_all(text.as_bytes());
        } else if let Err(error) =
            io::stdout().write_all(text.as_bytes()).and_then(|()| io::stdout().flush())
        {
            // A reader such as `head` has all it wants, and the command's outcome stands. A full
            // disk is a failure.
            if error.kind() != io::ErrorKind::BrokenPipe && !self.may_fail {
                Terminal::stderr().line(&format!("The output could not be written: {error}"));
                process::exit(1);
            }
        }
    }

    pub fn line(&self, text: &str) {
        self.write(&format!("{text}\n"));
    }

    pub fn paint(&self, style: Style, text: &str) -> String {
        let coloured =
            self.is_smart && env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        if coloured && !matches!(style, Style::Plain) {
            format!("\x1b[{}m{text}\x1b[0m", style as u8)
        } else {
            text.into()
        }
    }

    /// Text after a label, wrapped at spaces to hang beneath itself.
    pub fn paragraph(&self, label: &str, text: &str) {
        self.labelled(label, Style::Plain, text, Some(self.columns.unwrap_or(USUAL_WIDTH)));
    }

    /// The same for a job's text, which is made inert, and is wrapped only on a terminal.
    pub fn entry(&self, label: &str, style: Style, text: &str) {
        self.labelled(label, style, &inert(text), self.columns);
    }

    fn labelled(&self, label: &str, style: Style, text: &str, columns: Option<usize>) {
        let room = columns.map_or(usize::MAX, |columns| {
            columns.saturating_sub(width(label) + 1).max(NARROWEST_COLUMN)
        });
        let lines: Vec<_> = text.lines().flat_map(|line| wrap(line, room)).collect();
        self.line(&format!(
            "{}{}",
            self.paint(style, label),
            lines.join(&format!("\n{}", " ".repeat(width(label))))
        ));
    }

    /// On a terminal, the last `elastic` columns give way until the rows fit.
    pub fn table(&self, header: &[&str], rows: Vec<Vec<String>>, elastic: usize) {
        let one_line = |row: Vec<String>| {
            row.iter().map(|cell| inert(cell).replace(['\n', '\r', '\t'], " ")).collect::<Vec<_>>()
        };
        let rows: Vec<_> = [header.iter().map(|&name| name.into()).collect()]
            .into_iter()
            .chain(rows)
            .map(one_line)
            .collect();
        let mut widths: Vec<_> = (0..header.len())
            .map(|column| rows.iter().map(|row| width(&row[column])).max().unwrap_or(0))
            .collect();
        if let Some(columns) = self.columns {
            narrow(&mut widths, elastic, columns);
        }
        for (number, row) in rows.iter().enumerate() {
            let cells = row.iter().zip(&widths).map(|(cell, &room)| {
                let cell = shorten(cell, room);
                let padding = " ".repeat(room.saturating_sub(width(&cell)) + GAP);
                self.paint(if number == 0 { Style::Bold } else { style_of(&cell) }, &cell)
                    + &padding
            });
            self.line(cells.collect::<String>().trim_end());
        }
    }
}

/// Takes from the widest of the last `elastic` widths until a row fits, or none has more to give.
fn narrow(widths: &mut [usize], elastic: usize, columns: usize) {
    while widths.iter().map(|width| width + GAP).sum::<usize>() > columns + 1 {
        match widths.iter_mut().rev().take(elastic).max() {
            Some(widest) if *widest > NARROWEST_COLUMN => *widest -= 1,
            _ => break,
        }
    }
}

pub fn style_of(status: &str) -> Style {
    match status {
        "succeeded" | "added" => Style::Green,
        "failed" | "deleted" => Style::Red,
        "running" | "queued" | "cancelled" | "modified" => Style::Yellow,
        _ => Style::Plain,
    }
}

/// Whether a terminal would obey this character, or reorder the text around it.
fn is_active(character: char) -> bool {
    (character.is_control() && !matches!(character, '\n' | '\t'))
        || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Control characters become their visible symbols.
pub fn inert(text: &str) -> String {
    let symbol = |c: char| {
        char::from_u32(0x2400 + c as u32).filter(|_| c < ' ').unwrap_or(char::REPLACEMENT_CHARACTER)
    };
    text.replace("\r\n", "\n").chars().map(|c| if is_active(c) { symbol(c) } else { c }).collect()
}

/// The same JSON value, with the controls that JSON allows raw escaped too.
pub fn inert_json(value: &Value) -> String {
    value.to_string().chars().fold(String::new(), |mut json, c| {
        if is_active(c) {
            json += &format!("\\u{:04x}", c as u32)
        } else {
            json.push(c)
        }
        json
    })
}
