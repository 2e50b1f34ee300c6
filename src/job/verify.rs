//! Running the caller's own check of a job's work.

use super::outcome::Verify;
use super::supervisor::{Signal, Supervisor};
use crate::agy::verdict::Stop;
use crate::os;
use crate::util::text::Tail;
use crate::util::{lock, spawn};
use std::io::{self, Read};
use std::path::Path;
use std::process::Stdio;
use std::sync::{Arc, Mutex};

const OUTPUT_ROOM: usize = 12_000;

/// `rounds` is the number of fix rounds so far.
pub fn run(
    supervisor: &mut Supervisor,
    line: &str,
    dir: &Path,
    rounds: u64,
) -> io::Result<(Verify, Option<Stop>)> {
    // One pipe keeps the two streams in the order in which they were written.
    let (mut output, input) = io::pipe()?;
    let mut command = os::shell(line.trim());
    command.current_dir(dir).stdin(Stdio::null()).stdout(input.try_clone()?).stderr(input);
    let (tree, signals) = supervisor.spawn(&mut command)?;
    drop(command);
    let tail = Arc::new(Mutex::new(Tail::default()));
    let written = Arc::clone(&tail);
    spawn("verify-output", move || {
        let mut buffer = vec![0; 64 << 10];
        while let Ok(read @ 1..) = output.read(&mut buffer) {
            lock(&written).push(&buffer[..read]);
        }
        let _ = signals.send(Signal::Drained);
    })?;
    let exit = supervisor.watch(tree, 1)?;
    let passed = exit.code == Some(0) && exit.stop.is_none();
    Ok((
        Verify {
            passed,
            exit_code: exit.code.map(i64::from),
            rounds,
            output: lock(&tail).last(OUTPUT_ROOM),
        },
        exit.stop,
    ))
}
