//! An MCP client of the real binary. It reads only while a test waits for a message.

use std::cell::{Cell, RefCell};
use std::io::{self, BufRead, BufReader, PipeWriter, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread::{self, JoinHandle};

use super::{PATIENCE, Reply, Value, eventually, json, os};

pub const LEGACY: &str = "2025-11-25";
pub const MODERN: &str = "2026-07-28";

pub struct Server {
    child: Child,
    stdin: Option<PipeWriter>,
    reader: Option<JoinHandle<()>>,
    lines: Receiver<String>,
    /// Messages that arrived while the test waited for another.
    unclaimed: RefCell<Vec<Value>>,
    last_id: Cell<u64>,
    meta: Value,
}

impl Server {
    /// Starts the binary, and says nothing to it yet.
    pub fn spawn(command: &mut Command) -> Self {
        let (their_stdin, stdin) = io::pipe().unwrap();
        let mut child = command.stdin(their_stdin).stdout(Stdio::piped()).spawn().unwrap();
        // Our copy of their end would keep the pipe open after their exit.
        command.stdin(Stdio::null());
        let stdout = BufReader::new(child.stdout.take().unwrap());
        let (sender, lines) = mpsc::sync_channel(0);
        let reader = thread::spawn(move || {
            let _ = stdout.lines().map_while(Result::ok).try_for_each(|line| sender.send(line));
        });
        Self {
            child,
            stdin: Some(stdin),
            reader: Some(reader),
            lines,
            unclaimed: RefCell::default(),
            last_id: Cell::new(0),
            meta: Value::Null,
        }
    }

    /// Introduces the client: by a handshake, or in every request on the modern protocol.
    pub fn greet(mut self, client: &str, protocol: &str) -> Self {
        if protocol == MODERN {
            self.meta = json!({
                "io.modelcontextprotocol/protocolVersion": protocol,
                "io.modelcontextprotocol/clientCapabilities": {},
                "io.modelcontextprotocol/clientInfo": {"name": client, "version": "1"},
            });
        } else {
            assert_eq!(self.initialize(client, protocol)["protocolVersion"], protocol);
            self.notify("notifications/initialized", json!({}));
        }
        self
    }

    pub fn initialize(&self, client: &str, protocol: &str) -> Value {
        let info = json!({"name": client, "version": "1"});
        let params = json!({"protocolVersion": protocol, "capabilities": {}, "clientInfo": info});
        self.request("initialize", params)["result"].take()
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn stdin(&self) -> PipeWriter {
        self.stdin.as_ref().unwrap().try_clone().unwrap()
    }

    pub fn send_line(&self, line: impl AsRef<[u8]>) {
        self.stdin().write_all(&[line.as_ref(), b"\n"].concat()).unwrap();
    }

    pub fn notify(&self, method: &str, params: Value) {
        self.send_line(json!({"jsonrpc": "2.0", "method": method, "params": params}).to_string());
    }

    /// Sends a request, and returns its id.
    pub fn send(&self, method: &str, mut params: Value) -> u64 {
        let id = self.last_id.get() + 1;
        self.last_id.set(id);
        for (key, value) in self.meta.as_object().into_iter().flatten() {
            params["_meta"][key] = value.clone();
        }
        self.send_line(
            json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}).to_string(),
        );
        id
    }

    /// The oldest unclaimed message that fits, waiting for one if need be.
    #[track_caller]
    pub fn receive(&self, fits: impl Fn(&Value) -> bool) -> Value {
        let mut unclaimed = self.unclaimed.borrow_mut();
        loop {
            if let Some(index) = unclaimed.iter().position(&fits) {
                return unclaimed.remove(index);
            }
            let line = self.lines.recv_timeout(PATIENCE).expect("a message from the server");
            unclaimed.push(serde_json::from_str(&line).expect("only JSON on stdout"));
        }
    }

    /// Takes every message that was sent before now and that no one asked for.
    pub fn drain(&self) -> Vec<Value> {
        self.ping();
        self.unclaimed.take()
    }

    #[track_caller]
    pub fn request(&self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        self.receive(|message| message["id"] == id)
    }

    #[track_caller]
    pub fn ping(&self) {
        assert_eq!(self.request("ping", json!({}))["result"], json!({}));
    }

    #[track_caller]
    pub fn call(&self, tool: &str, arguments: Value) -> Reply {
        Reply::new(self.request("tools/call", json!({"name": tool, "arguments": arguments})))
    }

    /// Calls a tool without waiting. The id that is returned is the progress token too.
    pub fn begin(&self, tool: &str, arguments: Value) -> u64 {
        let meta = json!({"progressToken": self.last_id.get() + 1});
        self.send("tools/call", json!({"name": tool, "arguments": arguments, "_meta": meta}))
    }

    #[track_caller]
    pub fn reply(&self, call: u64) -> Reply {
        Reply::new(self.receive(|message| message["id"] == call))
    }

    /// Waits for a progress notification that holds this text.
    #[track_caller]
    pub fn progress(&self, call: u64, text: &str) -> Value {
        let fits = |params: &Value| {
            params["progressToken"] == call
                && params["message"].as_str().unwrap_or("").contains(text)
        };
        self.receive(|message| fits(&message["params"]))["params"].take()
    }

    /// What a client sends when its user presses Esc.
    pub fn abandon(&self, call: u64) {
        self.notify("notifications/cancelled", json!({"requestId": call}));
    }

    #[track_caller]
    pub fn run(&self, arguments: Value) -> Reply {
        self.call("run_antigravity", arguments)
    }

    #[track_caller]
    pub fn start(&self, arguments: Value) -> Reply {
        self.call("antigravity_start", arguments)
    }

    #[track_caller]
    pub fn resume(&self, arguments: Value) -> Reply {
        self.call("antigravity_continue", arguments)
    }

    #[track_caller]
    pub fn status(&self, job: &Reply) -> Reply {
        self.call("antigravity_job_status", json!({"job_id": job.id()}))
    }

    #[track_caller]
    pub fn result(&self, job: &Reply) -> Reply {
        self.call("antigravity_job_result", json!({"job_id": job.id()}))
    }

    #[track_caller]
    pub fn cancel(&self, job: &Reply) -> Reply {
        self.call("antigravity_job_cancel", json!({"job_id": job.id()}))
    }

    #[track_caller]
    pub fn diff(&self, job: &Reply) -> Reply {
        self.call("antigravity_job_diff", json!({"job_id": job.id()}))
    }

    #[track_caller]
    pub fn undo(&self, job: &Reply) -> Reply {
        self.call("antigravity_job_undo", json!({"job_id": job.id()}))
    }

    #[track_caller]
    pub fn undo_all(&self, job: &Reply) -> Reply {
        self.call("antigravity_job_undo", json!({"job_id": job.id(), "all": true}))
    }

    #[track_caller]
    pub fn undo_paths(&self, job: &Reply, paths: &[&str]) -> Reply {
        self.call("antigravity_job_undo", json!({"job_id": job.id(), "paths": paths}))
    }

    #[track_caller]
    pub fn apply(&self, job: &Reply) -> Reply {
        self.call("antigravity_job_apply", json!({"job_id": job.id()}))
    }

    /// The ids that `antigravity_job_status` lists.
    #[track_caller]
    pub fn jobs(&self, arguments: Value) -> Vec<String> {
        let list = self.call("antigravity_job_status", arguments);
        assert_ne!(list.envelope["isError"], true, "{}", *list);
        super::column(&list["jobs"], "job_id").into_iter().map(String::from).collect()
    }

    /// Waits until the job's report gives this text in a field.
    #[track_caller]
    pub fn await_status(&self, job: &Reply, field: &str, text: &str) -> Reply {
        eventually(text, || {
            Some(self.status(job)).filter(|report| report[field].to_string().contains(text))
        })
    }

    pub fn kill_with_group(self) {
        os::kill_group(self.pid());
    }

    /// Kills the server, and checks that no other process holds its ends of the pipes.
    #[cfg(windows)]
    pub fn assert_pipes_close_with_it(mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
        assert_eq!(self.lines.recv_timeout(PATIENCE), Err(mpsc::RecvTimeoutError::Disconnected));
        eventually("stdin to close", || self.stdin().write_all(b"\n").err());
    }

    pub fn close_stdout(&mut self) {
        self.lines = mpsc::channel().1;
        // The reader lets go of the pipe at the next line, so ask for one. The server may be gone.
        let _ = self.stdin().write_all(b"?\n");
        self.reader.take().unwrap().join().unwrap();
    }

    /// Closes stdin, and waits for the server to exit.
    pub fn hang_up(mut self) -> ExitStatus {
        self.stdin = None;
        eventually("the server's exit", || self.child.try_wait().unwrap())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
