//! The steps that make a turn go wrong quietly.
//!
//! | Step | Does |
//! |---|---|
//! | `spell TEXT` | A finished answer that arrives one character at a time |
//! | `subagent` | Launches a subagent |
//! | `subagent_refused` | A hook refuses the launch, and the turn goes on |
//! | `system_message` | A subagent's report, or a notice that looks the same |
//! | `hand_in VALUE` | Gives the value for a schema through the `finish` tool |
//! | `tool_error TOOL TARGET MESSAGE` | A tool step fails, as when a hook refuses it, and the turn goes on |
//! | `unstarted LINE OUTPUT` | A command step whose output is agy's own, not the command's |
//! | `denied_batch ACTION STEP…` | Parallel steps, of which one is auto-denied, which ends the turn. A `STEP` is `[TOOL, TARGET, END]`; its `END` is `ran`, `refused`, `wrote`, or by default done without output |
//! | `always_proceed` | In `STAND_IN_STARTUP`: `init` has the mode of `--dangerously-skip-permissions` |

use serde_json::{Value, json};

use crate::format::Entry;
use crate::session::Session;

/// Returns whether it knows the step.
pub fn play(session: &mut Session, step: &Value) -> bool {
    let text = |at: usize| step[at].as_str().unwrap_or_default();
    match text(0) {
        "spell" => {
            text(1).chars().for_each(|piece| session.partial(&piece.to_string()));
            session.end_answer("", text(1));
        }
        "subagent" => subagent(session, "DONE", json!([{"type_name": "self", "role": "Helper"}])),
        "subagent_refused" => subagent(session, "ERROR", json!([])),
        "system_message" => end_step(session, "DONE", "system_message", json!({})),
        "hand_in" => {
            open(session, "finish", step[1].clone());
            end_step(session, "DONE", "finish", json!({}));
            session.set_result(&json!({"structured_output": step[1]}));
        }
        "tool_error" => session.tool(text(1), parameters(text(1), text(2)), || Err(text(3).into())),
        "unstarted" => {
            let mut fields = open(session, "run_command", parameters("run_command", text(1)));
            fields["tool_info"]["output"] = text(2).into();
            end_step(session, "DONE", "tool", fields);
        }
        "denied_batch" => denied_batch(session, text(1), &step.as_array().unwrap()[2..]),
        "always_proceed" => session.approves_all = true,
        _ => return false,
    }
    true
}

fn parameters(tool: &str, target: &str) -> Value {
    json!({if tool == "run_command" { "CommandLine" } else { "Path" }: target})
}

fn open(session: &mut Session, tool: &str, parameters: Value) -> Value {
    session.ask_for(tool, &parameters);
    session.open_tool(tool, parameters)
}

fn end_step(session: &mut Session, state: &str, kind: &str, fields: Value) {
    session.step(state, kind, fields);
    session.conversation.append(Entry::Output(""));
}

fn subagent(session: &mut Session, state: &str, launched: Value) {
    open(session, "invoke_subagent", json!({"Role": "Helper"}));
    let fields = json!({"tool_name": "invoke_subagent", "subagent_info": {"subagents": launched}});
    end_step(session, state, "subagent", fields);
}

fn denied_batch(session: &mut Session, action: &str, steps: &[Value]) -> ! {
    session.ask_for(action, &json!({}));
    for step in steps {
        let [tool, target, end] = [0, 1, 2].map(|at| step[at].as_str().unwrap_or_default());
        let mut fields = session.open_tool(tool, parameters(tool, target));
        if end == "ran" {
            fields["tool_info"]["output"] = "3 lines, 74 bytes".into();
        } else if end == "wrote" {
            std::fs::write(target, "agy's\n").unwrap();
        } else if end == "refused" {
            let message = format!(
                "permission check failed for {action} {target:?}: user denied permission for {action}({target})"
            );
            fields["tool_info"]["error"] = json!({"type": "TOOL_ERROR", "message": message});
        }
        end_step(session, if end == "refused" { "ERROR" } else { "DONE" }, "tool", fields);
    }
    session.end_denied(action)
}
