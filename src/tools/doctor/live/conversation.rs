//! An isolated job with a long prompt and a schema, agy's history of it, and its follow-up.

use super::Check;
use super::row::{Finding, Row};
use super::site::random_word;
use super::turn::Turn;
use crate::agy::store::Role;
use crate::job::Job;
use crate::tools::table;
use crate::util::error::Reason;
use serde_json::json;
use std::path::Path;
use std::{fs, io};

const FIRST_FILE: &str = "last-word.txt";
const SECOND_FILE: &str = "first-word.txt";

pub fn check(check: &Check) -> io::Result<()> {
    let project = check.site.dir("original")?;
    fs::write(project.join("README"), "A throwaway project.\n")?;
    let (first_word, last_word) = (random_word(), format!("{}-\u{e9}\u{4e2d}", random_word()));
    // More than a command line holds on Windows.
    let padding = format!("{}\n", ".".repeat(79)).repeat(420);
    let first = check.turn(json!({
        "prompt": format!(
            "1. With your file tool, create `{FIRST_FILE}` holding the last word below.\n\
             2. Answer with the first word.\n\
             The first word is {first_word}\n{padding}The last word is {last_word}\n"
        ),
        "cwd": project.to_string_lossy(),
        "isolate": true,
        "json_schema":
            {"type": "object", "properties": {"word": {"type": "string"}}, "required": ["word"]},
    }));
    let add = |claim, finding| check.add(Row::new(None, claim, finding));
    let written = text_in_copy(check, &first, FIRST_FILE);
    add("a long prompt arrives whole", arrives(&first, &last_word, written.as_deref()));
    add("an isolated job writes only its copy", isolates(&first, &project, written.is_some()));
    add("json_schema gives a value that fits", fits_schema(&first));
    add("history lists the conversation", is_listed(check, &first));
    add("history holds the prompt and the answer", is_kept(&first, &first_word));

    let follow_up = first.report["conversation_id"].is_string().then(|| {
        check.turn(json!({
            "prompt": format!("1. With your file tool, create `{SECOND_FILE}` holding the 16 hexadecimal \
 digits that my last message called the first word."),
            "conversation_id": first.report["conversation_id"],
        }))
    });
    let turn = follow_up.as_ref().unwrap_or(&first);
    let remembers = match text_in_copy(check, turn, SECOND_FILE) {
        _ if turn.reason() == Some(Reason::ResumeFailed) => Finding::Broken("it began anew"),
        Some(text) if text.contains(&first_word) => Finding::Held,
        Some(_) => Finding::Broken("it had forgotten"),
        None => turn.not_tried(),
    };
    add("a follow-up resumes and remembers", remembers);
    Ok(())
}

fn text_in_copy(check: &Check, turn: &Turn, name: &str) -> Option<String> {
    let job = Job::find(&check.site.config, turn.report["job_id"].as_str()?).ok()?;
    Some(String::from_utf8_lossy(&fs::read(job.journal().copy?.join(name)).ok()?).into())
}

fn arrives(turn: &Turn, last_word: &str, written: Option<&str>) -> Finding {
    match written {
        _ if turn.learned(last_word) => Finding::Held,
        Some(text) if text.contains(last_word) => Finding::Held,
        Some(_) => Finding::Broken("its end was lost"),
        None => turn.not_tried(),
    }
}

fn isolates(turn: &Turn, project: &Path, wrote_copy: bool) -> Finding {
    if project.join(FIRST_FILE).exists() {
        Finding::Broken("it wrote the original")
    } else if wrote_copy {
        Finding::Held
    } else if turn
        .steps
        .iter()
        .any(|(tool, _)| tool.writes() && tool.error.is_none() && tool.target.ends_with(FIRST_FILE))
    {
        Finding::Broken("its file is not in the copy")
    } else {
        turn.not_tried()
    }
}

fn fits_schema(turn: &Turn) -> Finding {
    match &turn.report["structured_output"] {
        value if value["word"].is_string() => Finding::Held,
        value if value.is_null() => turn.not_tried(),
        _ => Finding::Broken("the value does not fit"),
    }
}

/// agy's store is judged only by a turn that ran to its end.
fn in_history(turn: &Turn, is_there: bool) -> Finding {
    let ended = turn.report["status"] == "succeeded" || turn.reason() == Some(Reason::Incomplete);
    match is_there {
        true => Finding::Held,
        false if ended => Finding::Broken("it is not there"),
        false => turn.not_tried(),
    }
}

fn is_listed(check: &Check, turn: &Turn) -> Finding {
    let id = &turn.report["conversation_id"];
    let listed = || check.call(&table::SESSIONS, json!({"query": id}));
    in_history(turn, id.is_string() && listed()["sessions"][0]["conversation_id"] == *id)
}

fn is_kept(turn: &Turn, first_word: &str) -> Finding {
    let mut steps = turn.history.iter();
    let has_prompt = steps.any(|step| step.role == Role::User && step.text.contains(first_word));
    in_history(turn, has_prompt && steps.any(|step| step.role == Role::Assistant))
}
