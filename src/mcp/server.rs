//! Reading the client's lines and sending each to its answer.

use super::calls::Calls;
use super::message::{self, Fault, INVALID_REQUEST, METHOD_NOT_FOUND, Message, PARSE_ERROR};
use super::protocol::{self, Peer};
use super::stdio::Output;
use crate::util::lines::{Line, Lines};
use crate::util::lock;
use crate::util::text::clip;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

const MAX_LINE: usize = 4 << 20;
/// Parsed, a line of tiny values takes a hundred times its size.
const MAX_VALUES: usize = 50_000;
const MAX_BATCH: usize = 100;
/// How long calls that are nearly done may take to answer once the client has closed our input.
const LAST_REPLIES: Duration = Duration::from_millis(1500);

struct Server {
    output: Output,
    calls: Calls,
    session: Peer,
}

/// Serves until stdin ends.
pub fn serve() -> io::Result<()> {
    let (output, written) = Output::start()?;
    let mut server = Server {
        calls: Calls::new(output.clone()),
        output,
        session: Peer::new(&Value::Null, false),
    };
    let mut lines = Lines::new(io::stdin().lock(), MAX_LINE);
    while let Some(line) = lines.next() {
        if let Err(fault) = server.line(line) {
            let (Line::Whole(start) | Line::TooLong(start)) = line;
            server.output.send(&message::response(message::salvage_id(start), Err(fault)));
        }
    }
    server.calls.detach_all();
    drop(server);
    let _ = written.recv_timeout(LAST_REPLIES);
    Ok(())
}

impl Server {
    fn line(&mut self, line: Line) -> Result<(), Fault> {
        let Line::Whole(line) = line else {
            return Err(Fault::new(
                INVALID_REQUEST,
                "The request is longer than 4 MiB, which is the limit.",
            ));
        };
        if line.trim_ascii().is_empty() {
            return Ok(());
        }
        if line.len() > MAX_VALUES && count_values(line) > MAX_VALUES {
            return Err(match serde_json::from_slice::<&RawValue>(line) {
                Ok(_) => Fault::new(
                    INVALID_REQUEST,
                    format!("The request holds more than {MAX_VALUES} values, which is the limit."),
                ),
                Err(error) => not_json(error),
            });
        }
        match serde_json::from_slice(line).map_err(not_json)? {
            Value::Array(messages) if (1..=MAX_BATCH).contains(&messages.len()) => {
                let batch =
                    Arc::new(Batch { responses: Mutex::default(), output: self.output.clone() });
                for message in messages {
                    let batch = Arc::clone(&batch);
                    self.message(message, move |response| lock(&batch.responses).push(response));
                }
            }
            Value::Array(_) => {
                return Err(Fault::new(
                    INVALID_REQUEST,
                    format!("A batch must hold from 1 to {MAX_BATCH} messages."),
                ));
            }
            message => {
                let output = self.output.clone();
                self.message(message, move |response| output.send(&response));
            }
        }
        Ok(())
    }

    fn message(&mut self, message: Value, respond: impl Fn(Value) + Clone + Send + 'static) {
        match Message::from(message) {
            Message::Request { id, method, params } => {
                if let Some(answer) =
                    self.request(&id, &method, params, respond.clone()).transpose()
                {
                    respond(message::response(id, answer));
                }
            }
            Message::Notification { method, params } if method == "notifications/cancelled" => {
                self.calls.cancel(&params["requestId"])
            }
            Message::Invalid { id, fault } => respond(message::response(id, Err(fault))),
            Message::Notification { .. } | Message::Response => {}
        }
    }

    /// None if the response will come later.
    fn request(
        &mut self,
        id: &Value,
        method: &str,
        params: Value,
        respond: impl FnOnce(Value) + Send + 'static,
    ) -> Result<Option<Value>, Fault> {
        let peer = Peer::of(method, &params, self.session)?;
        Ok(Some(match method {
            "initialize" if !peer.stateless => {
                self.session = Peer::new(&params["clientInfo"], false);
                protocol::initialize(&params)
            }
            "ping" if !peer.stateless => json!({}),
            "server/discover" => peer.discover(),
            "tools/list" => peer.tool_list(),
            "tools/call" => return self.calls.start(id, params, peer, respond),
            _ => {
                return Err(Fault::new(
                    METHOD_NOT_FOUND,
                    format!("Unknown method: {}", clip(method, 100)),
                ));
            }
        }))
    }
}

fn not_json(error: serde_json::Error) -> Fault {
    Fault::new(PARSE_ERROR, format!("The request is not valid JSON: {error}"))
}

/// About how many values JSON text holds: each follows a bracket or a comma outside the strings.
fn count_values(json: &[u8]) -> usize {
    let (mut bytes, mut in_string, mut count) = (json.iter(), false, 0);
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => in_string = !in_string,
            b'[' | b'{' | b',' if !in_string => count += 1,
            _ => {}
        }
    }
    count
}

/// The responses to one batch, which go out together when its last request is done.
struct Batch {
    responses: Mutex<Vec<Value>>,
    output: Output,
}

impl Drop for Batch {
    fn drop(&mut self) {
        let responses = std::mem::take(&mut *lock(&self.responses));
        if !responses.is_empty() {
            self.output.send(&responses.into());
        }
    }
}
