//! Running agy for one turn of a job.

use super::recorder::{self, Heard};
use super::spec::Spec;
use super::supervisor::{Exit, Signal, Supervisor};
use super::{Job, queue};
use crate::agy::install::{cannot_start, sandbox_shell, withheld_secrets};
use crate::agy::invocation::Invocation;
use crate::agy::permissions::Permissions;
use crate::agy::store::Store;
use crate::agy::turn::{News, Touch};
use crate::agy::verdict::Stop;
use crate::config::Access;
use crate::os::{self, Tree};
use crate::util::error::Result;
use crate::util::{clock, lock, spawn};
use crate::workspace::Witness;
use crate::workspace::touched::changed_since;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{ChildStdout, Command, Stdio};
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex};
use std::time::Duration;

const SMALLEST_PIPE: usize = 4096;

/// agy, started and waiting for its prompt.
pub struct Started {
    tree: Tree,
    heard: Arc<Mutex<Heard>>,
    is_confined: bool,
    /// The time just before it was started.
    pub began: Duration,
}

pub struct Setup<'a> {
    pub job: &'a Job,
    pub spec: &'a Spec,
    pub permissions: &'a Permissions<'a>,
    pub conversation: Option<&'a str>,
    pub witness: Arc<Mutex<Witness>>,
}

impl Setup<'_> {
    pub fn start(&self, supervisor: &mut Supervisor) -> Result<Started> {
        let mut command = self.command(supervisor.time_left().as_secs_f64().ceil() as u64)?;
        let began = clock::now();
        let (mut tree, signals) = supervisor
            .spawn(&mut command)
            .map_err(|error| cannot_start(&self.spec.agy.path, &error))?;
        let heard = Arc::new(Mutex::new(Heard::default()));
        self.listen(&mut tree, &heard, signals, began)?;
        Ok(Started { tree, heard, is_confined: self.spec.access != Access::Full, began })
    }

    fn command(&self, seconds: u64) -> io::Result<Command> {
        let Setup { job, spec, .. } = *self;
        let file = |name, content: Option<&str>| {
            let path = job.file(name);
            content
                .map(|content| os::write_private(&path, content.as_bytes()).map(|()| path))
                .transpose()
        };
        let settings = self.permissions.settings(&job.config).to_string();
        let invocation = Invocation {
            access: spec.access,
            workspace: self.permissions.project,
            seconds: seconds.max(1),
            // Made here so that it is private, and holds this turn alone.
            log_file: &file(recorder::AGY_LOG, Some(""))?.unwrap_or_default(),
            settings_file: &file("settings.json", Some(&settings))?.unwrap_or_default(),
            schema_file: &file("schema.json", spec.json_schema.as_deref())?,
            model: spec.model.as_deref(),
            effort: spec.effort.as_deref(),
            conversation: self.conversation,
        };
        let mut command = Command::new(&spec.agy.path);
        command
            .args(invocation.arguments())
            .current_dir(self.permissions.project)
            .env("PWD", self.permissions.project);
        command.envs(sandbox_shell(spec.access));
        for name in withheld_secrets(&job.config, spec.access) {
            command.env_remove(name);
        }
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        Ok(command)
    }

    fn listen(
        &self,
        tree: &mut Tree,
        heard: &Arc<Mutex<Heard>>,
        signals: Sender<Signal>,
        began: Duration,
    ) -> io::Result<()> {
        let (stdout, stderr) = tree
            .child
            .stdout
            .take()
            .zip(tree.child.stderr.take())
            .ok_or(io::ErrorKind::BrokenPipe)?;
        let mut guard = Guard {
            job: self.job.clone(),
            dir: self.permissions.project.into(),
            conversation: self.conversation.map(String::from),
            access: self.spec.access,
            began,
            doubtful_write: None,
            signals: signals.clone(),
            witness: Arc::clone(&self.witness),
        };
        let stdout = Witnessed { pipe: stdout, witness: Arc::clone(&self.witness) };
        let (job, events, steps) = (self.job.clone(), Arc::clone(heard), !self.spec.phases_only);
        spawn("agy-stdout", move || {
            recorder::record_events(&job, stdout, &events, steps, |news| guard.react(news));
            let _ = guard.signals.send(Signal::Drained);
        })?;
        let (job, heard) = (self.job.clone(), Arc::clone(heard));
        spawn("agy-stderr", move || {
            let mut told = false;
            recorder::record_stderr(&job, stderr, &heard, |said| {
                if said.awaits_sign_in && !told {
                    told = signals.send(Signal::MustStop(Stop::SignIn)).is_ok();
                }
            });
            let _ = signals.send(Signal::Drained);
        })
    }
}

impl Started {
    /// Sends the message and sees agy to its end.
    pub fn finish(mut self, supervisor: &Supervisor, message: String) -> io::Result<(Heard, Exit)> {
        // The prompt does not wait for `init`: an agy that reads its input first would hang.
        let is_unconfined = self.is_confined && lock(&self.heard).turn.approves_all;
        if let Some(mut stdin) = self.tree.child.stdin.take().filter(|_| !is_unconfined) {
            let fits_in_pipe = message.len() <= SMALLEST_PIPE;
            let mut write = move || _ = stdin.write_all(message.as_bytes());
            // An agy that does not read shows in the verdict, and must not block us.
            if fits_in_pipe { write() } else { spawn("agy-stdin", write)? }
        }
        let exit = supervisor.watch(self.tree, 2)?;
        Ok((std::mem::take(&mut lock(&self.heard)), exit))
    }
}

/// agy's output. While none is coming, every step so far has been handled, and the witness can
/// look at the files.
struct Witnessed {
    pipe: ChildStdout,
    witness: Arc<Mutex<Witness>>,
}

impl Read for Witnessed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (interval, mut wait) = (lock(&self.witness).interval(), Duration::ZERO);
        while let Some(interval) = interval
            && !os::has_input(&self.pipe, wait)
        {
            lock(&self.witness).catch_up(&|| !os::has_input(&self.pipe, Duration::ZERO));
            wait = interval;
        }
        self.pipe.read(buffer)
    }
}

/// Acts on the events that cannot wait for the end of the turn.
struct Guard {
    job: Job,
    dir: PathBuf,
    conversation: Option<String>,
    access: Access,
    began: Duration,
    /// A write step of a read job that shows as done, but left no trace on the disk.
    doubtful_write: Option<String>,
    signals: Sender<Signal>,
    witness: Arc<Mutex<Witness>>,
}

impl Guard {
    fn react(&mut self, news: News) {
        if news.approves_all && self.access != Access::Full {
            self.send(Signal::MustStop(Stop::Unconfined));
        }
        if let Some((touch, named)) = news.touched {
            self.tell_witness(touch, &named);
        }
        match (&self.conversation, news.conversation) {
            (Some(expected), Some(named)) if !expected.eq_ignore_ascii_case(&named) => {
                self.send(Signal::MustStop(Stop::OtherConversation))
            }
            (None, Some(named)) => {
                self.send(Signal::HeldUp(true));
                // If the claim cannot be written, the id stays unseen until the result is.
                let _ = queue::claim_conversation(&self.job, &named);
                self.send(Signal::HeldUp(false));
            }
            _ => {}
        }
        if self.access == Access::Read {
            self.forbid_writes(news.wrote, news.goes_on);
        }
        if news.ended {
            self.send(Signal::GaveResult);
        }
    }

    /// A write that was refused or cancelled shows as done too, but it ends the turn.
    fn forbid_writes(&mut self, wrote: Option<String>, goes_on: bool) {
        let mut is_sure = goes_on;
        if let Some(file) = wrote.as_ref().and_then(|path| users_file(&self.job, &self.dir, path)) {
            is_sure = changed_since(&file, self.began);
            self.doubtful_write = wrote;
        }
        if let Some(path) = self.doubtful_write.take_if(|_| is_sure) {
            self.send(Signal::MustStop(Stop::WroteWhileReading(path)));
        }
    }

    fn tell_witness(&self, touch: Touch, named: &str) {
        let mut witness = lock(&self.witness);
        let file = witness.interval().map(|_| os::resolve_existing_part(&self.dir.join(named)));
        let Some(file) = file.filter(|file| os::is_within(file, &self.dir)) else { return };
        match touch {
            Touch::Read => witness.read(file),
            Touch::WriteBegins => witness.write_begins(&file),
            Touch::WriteEnds { succeeded } => witness.write_ends(&file, succeeded),
        }
    }

    fn send(&self, signal: Signal) {
        let _ = self.signals.send(signal);
    }
}

/// The file that a write step named, unless it is one of agy's own notes.
pub fn users_file(job: &Job, dir: &Path, named: &str) -> Option<PathBuf> {
    let file = os::resolve_existing_part(&dir.join(named));
    let notes = os::resolve_existing_part(&Store::new(&job.config.home).notes_dir());
    (!os::is_within(&file, &notes)).then_some(file)
}
