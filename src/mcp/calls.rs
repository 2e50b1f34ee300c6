//! The tool calls in flight: one thread each, with its progress and its cancellation.

use super::message::{self, Fault, INTERNAL_ERROR, INVALID_PARAMS, INVALID_REQUEST};
use super::protocol::Peer;
use super::stdio::Output;
use crate::config::Config;
use crate::tools::{self, Caller, Waiter, Wake, table};
use crate::util::error::{self, Reason};
use crate::util::text::clip;
use crate::util::{lock, spawn};
use serde_json::{Map, Value, json};
use std::cell::Cell;
use std::collections::HashMap;
use std::sync::mpsc::Sender;
use std::sync::{Arc, Condvar, Mutex};
use std::time::{Duration, Instant};

const MAX_IN_FLIGHT: usize = 512;
/// Longer than a cancelled job takes to stop.
const SETTLE: Duration = Duration::from_secs(3);

struct InFlight {
    peer: Peer,
    began: Instant,
    waker: Sender<Wake>,
    cancelled: bool,
}

#[derive(Clone)]
pub struct Calls {
    config: Arc<error::Result<Arc<Config>>>,
    /// By the JSON text of the request's id.
    in_flight: Arc<Mutex<HashMap<String, InFlight>>>,
    one_ended: Arc<Condvar>,
    output: Output,
}

impl Calls {
    pub fn new(output: Output) -> Calls {
        Calls {
            config: Arc::new(Config::from_env().map(Arc::new)),
            in_flight: Arc::default(),
            one_ended: Arc::default(),
            output,
        }
    }

    /// Returns a result only if the call is over at once. Otherwise `respond` gets the response
    /// later.
    pub fn start(
        &self,
        id: &Value,
        mut params: Value,
        peer: Peer,
        respond: impl FnOnce(Value) + Send + 'static,
    ) -> Result<Option<Value>, Fault> {
        let name = params["name"]
            .as_str()
            .ok_or_else(|| Fault::new(INVALID_PARAMS, "tools/call needs a tool's name."))?;
        let tool = table::find(name).ok_or_else(|| {
            Fault::new(INVALID_PARAMS, format!("Unknown tool: {}", clip(name, 100)))
        })?;
        let arguments = match params["arguments"].take() {
            Value::Object(arguments) => arguments,
            Value::Null => Map::new(),
            _ => return Err(Fault::new(INVALID_PARAMS, "arguments must be an object.")),
        };
        let token = Some(params["_meta"]["progressToken"].clone()).filter(message::is_id);
        let (key, waiter) = (id.to_string(), Waiter::new());
        let mut in_flight = lock(&self.in_flight);
        if in_flight.contains_key(&key) {
            return Err(Fault::new(
                INVALID_REQUEST,
                "A request with this id is still being served.",
            ));
        }
        if in_flight.len() >= MAX_IN_FLIGHT {
            let busy = Reason::Busy.because(format!(
                "{MAX_IN_FLIGHT} calls are being served, which is the limit. Wait for some \
                 to return."
            ));
            return Ok(Some(peer.tool_result(busy.into())));
        }
        let began = Instant::now();
        let entry = InFlight { peer, began, waker: waiter.waker(), cancelled: false };
        let (calls, id, own_key) = (self.clone(), id.clone(), key.clone());
        let serve = move || {
            if tool.effect == table::Effect::StartsJob {
                calls.let_cancelled_calls_end(began);
            }
            let count = Cell::new(0_u64);
            let tell = |text: &str| {
                calls.progress(&own_key, &token, count.replace(count.get() + 1) + 1, text)
            };
            let (patience, started_in_project) =
                (peer.client.patience, peer.client.starts_servers_in_project);
            let caller = Caller {
                patience,
                started_in_project,
                waiter,
                progress: token.as_ref().map(|_| &tell as _),
            };
            let result = peer.tool_result(tools::call(tool, arguments, &calls.config, &caller));
            let wanted =
                lock(&calls.in_flight).remove(&own_key).is_some_and(|call| !call.cancelled);
            calls.one_ended.notify_all();
            if wanted {
                respond(message::response(id, Ok(result)));
            }
        };
        spawn("call", serve).map_err(|error| {
            Fault::new(INTERNAL_ERROR, format!("No thread for the call: {error}"))
        })?;
        in_flight.insert(key, entry);
        Ok(None)
    }

    /// A call that is repeated right after Esc must not be taken for a duplicate of the dying job.
    fn let_cancelled_calls_end(&self, before: Instant) {
        let dying = |calls: &mut HashMap<_, InFlight>| {
            calls.values().any(|call| call.cancelled && call.began < before)
        };
        drop(self.one_ended.wait_timeout_while(lock(&self.in_flight), SETTLE, dying));
    }

    fn progress(&self, key: &str, token: &Option<Value>, count: u64, text: &str) {
        let wanted = lock(&self.in_flight).get(key).is_some_and(|call| !call.cancelled);
        if wanted {
            self.output.offer(&message::notification(
                "notifications/progress",
                json!({"progressToken": token, "progress": count, "message": text}),
            ));
        }
    }

    /// Nothing more is sent for a cancelled request.
    pub fn cancel(&self, id: &Value) {
        if let Some(call) =
            lock(&self.in_flight).get_mut(&id.to_string()).filter(|call| !call.cancelled)
        {
            call.cancelled = true;
            let _ = call.waker.send(call.peer.client.cancel_means(call.began.elapsed()));
        }
    }

    /// Ends every wait and stops no job.
    pub fn detach_all(&self) {
        lock(&self.in_flight).values().for_each(|call| _ = call.waker.send(Wake::Detach));
    }
}
