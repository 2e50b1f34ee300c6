//! Keeping agy's output on disk as it arrives, and reading it back.

use super::Job;
use crate::agy::events::{self, Event, MAX_LINE};
use crate::agy::stderr::Stderr;
use crate::agy::turn::{News, Turn};
use crate::os;
use crate::util::lines::{self, Line, Lines};
use crate::util::lock;
use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::sync::Mutex;

const STDERR: &str = "stderr.log";
pub const AGY_LOG: &str = "agy.log";
const LOG_TAIL: u64 = 256 << 10;
const MAX_OUTPUT: u64 = 64 << 20;
const MAX_LOG: u64 = 4 << 20;
const MAX_STDERR_LINE: usize = 16 << 10;

/// All that agy said in one turn.
#[derive(Default)]
pub struct Heard {
    pub turn: Turn,
    pub stderr: Stderr,
    pub warnings: BTreeSet<&'static str>,
    /// How long agy's log was when its last tool step began.
    pub outlived_log: u64,
}

/// A file of lines that is made on first use and stops growing at a limit. Failing to write it
/// never stops a job: what decides the verdict is held in memory.
struct Log {
    path: PathBuf,
    file: Option<BufWriter<File>>,
    room: u64,
}

impl Log {
    fn new(path: PathBuf, limit: u64) -> Log {
        Log {
            room: limit.saturating_sub(path.metadata().map_or(0, |file| file.len())),
            path,
            file: None,
        }
    }

    /// Returns whether the line was kept.
    fn add(&mut self, line: &[u8]) -> bool {
        self.room = self.room.saturating_sub(line.len() as u64 + 1);
        self.room > 0 && self.force(line)
    }

    fn force(&mut self, line: &[u8]) -> bool {
        if self.file.is_none() {
            self.file =
                os::append(&self.path).ok().map(|file| BufWriter::with_capacity(32 << 10, file));
        }
        self.file
            .as_mut()
            .is_some_and(|file| file.write_all(line).and_then(|()| file.write_all(b"\n")).is_ok())
    }

    fn flush(&mut self) {
        let _ = self.file.as_mut().map(BufWriter::flush);
    }
}

impl Job {
    /// Tells those who follow the job that it has entered a phase.
    pub(super) fn announce(&self, phase: &str) {
        Log::new(self.file("progress"), MAX_LOG).force(phase.as_bytes());
    }

    /// agy's events, as it printed them.
    pub fn output_file(&self) -> PathBuf {
        self.file("output.jsonl")
    }

    pub(super) fn output_len(&self) -> u64 {
        self.output_file().metadata().map_or(0, |file| file.len())
    }

    fn log_len(&self) -> u64 {
        self.file(AGY_LOG).metadata().map_or(0, |file| file.len())
    }

    /// The last lines of agy's log, of those that start at this offset or later.
    pub(super) fn log_from(&self, start: u64) -> String {
        // The first line of a tail counts as cut, so it gets the line break before it.
        lines::tail(&self.file(AGY_LOG), LOG_TAIL.min(self.log_len().saturating_sub(start) + 1))
    }

    /// The events that were kept, from an offset in the output.
    pub(super) fn replay(&self, start: u64) -> io::Result<impl Iterator<Item = Event>> {
        let mut file = File::open(self.output_file())?;
        file.seek(SeekFrom::Start(start))?;
        let mut lines = Lines::new(file, MAX_LINE);
        let next = move || match lines.next()? {
            Line::Whole(line) => Some(events::parse(line)),
            Line::TooLong(_) => Some(None),
        };
        Ok(std::iter::from_fn(next).flatten())
    }

    /// What a dead runner had heard of its last turn.
    pub(super) fn heard_from_disk(&self, start: u64) -> Heard {
        let mut heard = Heard::default();
        self.replay(start).into_iter().flatten().for_each(|event| _ = heard.turn.absorb(event));
        if let Ok(file) = File::open(self.file(STDERR)) {
            each_stderr_line(file, |line, _| heard.stderr.absorb(line));
        }
        heard
    }
}

/// Reads agy's events to their end, and passes on what cannot wait.
pub fn record_events(
    job: &Job,
    pipe: impl Read,
    heard: &Mutex<Heard>,
    steps_are_progress: bool,
    mut react: impl FnMut(News),
) {
    let (mut output, mut progress) =
        (Log::new(job.output_file(), MAX_OUTPUT), Log::new(job.file("progress"), MAX_LOG));
    let (mut lines, mut began_tool) = (Lines::new(pipe, MAX_LINE), false);
    while let Some(line) = lines.next() {
        let mut heard = lock(heard);
        if let Line::Whole(line) = line {
            let event = events::parse(line);
            heard.turn.garbled |= event.is_none() && !line.trim_ascii().is_empty();
            let news = event.map(|event| heard.turn.absorb(event)).unwrap_or_default();
            if !(if news.ended { output.force(line) } else { output.add(line) }) {
                heard.warnings.insert(match output.room {
                    0 => "agy printed more than 64 MiB; only the start and the result were kept.",
                    _ => "Some of agy's output could not be saved. The disk may be full.",
                });
            }
            if let Some(step) = news.progress.as_ref().filter(|_| steps_are_progress) {
                progress.add(step.as_bytes());
            }
            began_tool |= news.began_tool;
            react(news);
        } else {
            heard.turn.garbled = true;
            heard.warnings.insert("agy printed a line longer than 16 MiB, which was skipped.");
        }
        if !lines.has_more() {
            if std::mem::take(&mut began_tool) {
                heard.outlived_log = job.log_len();
            }
            output.flush();
            progress.flush();
        }
    }
}

pub fn record_stderr(
    job: &Job,
    pipe: impl Read,
    heard: &Mutex<Heard>,
    mut react: impl FnMut(&Stderr),
) {
    let mut log = Log::new(job.file(STDERR), MAX_LOG);
    each_stderr_line(pipe, |line, more| {
        log.add(line);
        if !more {
            log.flush();
        }
        let stderr = &mut lock(heard).stderr;
        stderr.absorb(line);
        react(stderr);
    });
}

fn each_stderr_line(source: impl Read, mut each: impl FnMut(&[u8], bool)) {
    let mut lines = Lines::new(source, MAX_STDERR_LINE);
    while let Some(Line::Whole(line) | Line::TooLong(line)) = lines.next() {
        let line = line.to_vec();
        each(&line, lines.has_more());
    }
}
