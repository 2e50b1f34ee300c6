//! `antigravity_sessions` and `antigravity_transcript`.

use super::paging::{List, MAX_PATH, Room, size};
use super::{Call, Reply};
use crate::agy::store::{Role, Session, Step, Store, ToolCall};
use crate::job::{brief, conversations, policy};
use crate::os;
use crate::util::clock;
use crate::util::error::{Reason, Result};
use crate::util::json::without_empty;
use crate::util::text::{clip, excerpt};
use serde_json::{Value, json};
use std::ops::ControlFlow;
use std::path::Path;

/// How much of a tool's output or argument is shown without `full`.
const BRIEF: usize = 300;

pub fn sessions(call: &Call) -> Result<Reply> {
    let within = call.args.dir("cwd");
    let query = call.args.text("query").map(|query| query.trim().to_lowercase());
    let confined = within.is_some() || call.config.allowed_dirs.is_some();
    let is_wanted = |session: &Session| {
        let cwd = session.cwd.as_deref().filter(|_| confined).map(os::resolve_existing_part);
        let here = |cwd: &Path| {
            policy::allows(call.config, cwd)
                && within.as_ref().is_none_or(|within| os::is_within(cwd, within))
        };
        let mentions = |query: &String| {
            [&session.title, &session.first_prompt]
                .iter()
                .any(|text| text.to_lowercase().contains(query))
        };
        (!confined || cwd.as_deref().is_some_and(here))
            && query.as_ref().is_none_or(|query| mentions(query) || session.id.starts_with(query))
    };
    let mut list = List::new(&call.args);
    let mut to_skip = list.offset;
    Store::new(&call.config.home).each_session(|mut session| {
        // A session that is only counted needs no records.
        if to_skip == 0 || confined || query.is_some() {
            prefer_our_records(call, &mut session);
        }
        if !is_wanted(&session) {
            ControlFlow::Continue(())
        } else if to_skip > 0 {
            to_skip -= 1;
            ControlFlow::Continue(())
        } else {
            list.push(|| describe(&session))
        }
    })?;
    Ok(list.into_reply("sessions").into())
}

/// agy knows our working rules as the prompt's start, and an isolated job's copy as its directory.
fn prefer_our_records(call: &Call, session: &mut Session) {
    let jobs: Vec<_> = conversations::jobs(call.config, &session.id).collect();
    if let Some((spec, prompt)) = jobs.last().and_then(|first| first.spec_and_prompt(4000).ok())
        && !spec.is_follow_up()
    {
        session.first_prompt = prompt;
    }
    session.cwd =
        jobs.iter().find_map(|job| job.spec().ok()).map(|spec| spec.cwd).or(session.cwd.take());
}

fn describe(session: &Session) -> Value {
    let title =
        if session.title.trim().is_empty() { &session.first_prompt } else { &session.title };
    without_empty(json!({
        "conversation_id": session.id,
        "title": excerpt(title, 150),
        "updated_at": clock::rfc3339(session.updated),
        "cwd": session.cwd.as_ref().map(|cwd| clip(&cwd.to_string_lossy(), MAX_PATH)),
        "steps": session.steps,
    }))
}

pub fn transcript(call: &Call) -> Result<Reply> {
    let store = Store::new(&call.config.home);
    let id = store.find(call.args.required("conversation_id"))?;
    policy::check_conversation(call.config, &id)?;
    let transcript = store.transcript(&id).ok_or_else(|| {
        Reason::NotFound
            .because(format!("Conversation {id} has no log, and its database cannot be read."))
    })?;
    let (total, offset) = (transcript.len(), call.args.signed("offset").unwrap_or(0));
    let distance = total.min(offset.unsigned_abs() as usize);
    let mut position = if offset < 0 { total - distance } else { distance };
    let end = total.min(position + call.args.number("limit").unwrap_or(50) as usize);
    let (mut room, mut steps) = (Room::new(), Vec::new());
    let (whole, full) = (room.left() - 1, call.args.is_on("full"));
    while position < end {
        if let Some((mut step, file)) = transcript.step(position) {
            if step.role == Role::User && !full {
                step.text = brief::users_words(&step.text).into();
            }
            let Some(step) = room.admit(fit(&step, file, full, whole)) else {
                break;
            };
            steps.push(step);
        }
        position += 1;
    }
    let next_offset = (position < total).then_some(position);
    let mut reply = without_empty(
        json!({"conversation_id": id, "total_steps": total, "next_offset": next_offset}),
    );
    reply["steps"] = steps.into();
    Ok(reply.into())
}

/// The step, with its texts shortened until it fits a reply by itself.
fn fit(step: &Step, file: &Path, full: bool, room: usize) -> Value {
    let (mut longest, mut cut) = (room, step.cut);
    loop {
        let detail = if full { longest } else { BRIEF.min(longest) };
        let calls = step.tool_calls.iter().take(longest / 20).map(|call| tool_call(call, detail));
        let mut shown = without_empty(json!({
            "index": step.index,
            "role": step.role.word(),
            "text": clip(&step.text, if step.role == Role::Tool { detail } else { longest }),
            "thinking": full.then(|| clip(&step.thinking, longest)),
            "tool_calls": calls.collect::<Value>(),
        }));
        if cut {
            shown["cut"] = true.into();
            shown["file"] = clip(&file.to_string_lossy(), MAX_PATH).into();
        }
        if size(&shown) <= room || longest == 0 {
            return shown;
        }
        (longest, cut) = (longest * 4 / 5, true);
    }
}

fn tool_call(call: &ToolCall, longest: usize) -> Value {
    let shorten = |value: &Value| match value {
        Value::String(text) => clip(text, longest).into(),
        _ if size(value) > longest.max(24) => clip(&value.to_string(), longest).into(),
        _ => value.clone(),
    };
    let args = call.args.iter().map(|(name, value)| (name.clone(), shorten(value)));
    json!({"name": clip(&call.name, 120), "args": args.collect::<Value>()})
}
