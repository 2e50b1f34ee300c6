"""What each sample transcript must read as: every step's index, role and the start of its text.

Where a step calls a tool, the tool's name stands in place of the text.
"""

from __future__ import annotations

Outline = list[tuple[int, str, str]]
USER, MODEL, TOOL = "user", "assistant", "tool"

_OK = "Reply with exactly the word: ok"
THREE_TURNS: Outline = [
    (0, USER, _OK),
    (3, MODEL, "ok"),
    (5, USER, _OK),
    (7, MODEL, "ok"),
    (8, USER, _OK),
    (10, MODEL, "ok"),
]
_TOOLS: Outline = [
    (0, USER, "Do these in order"),
    (1, MODEL, "run_command"),
    (2, TOOL, "The command exited with code 0."),
    (3, MODEL, "view_file"),
    (5, MODEL, "run_command"),
    (6, TOOL, "The command exited with code 1."),
    (7, MODEL, "view_file"),
    (8, TOOL, "File Path:"),
    (9, MODEL, "Ran `ls`"),
]

OUTLINES: dict[str, Outline] = {
    "1.0.x-macos-basic.transcript.jsonl": [(0, USER, _OK), (2, MODEL, "ok")],
    "1.0.x-macos-queued-message.transcript.jsonl": [
        (0, USER, "Write a detailed"),
        (3, MODEL, "TCP Congestion Control"),
        (5, USER, "Reply with the single word queued"),
        (7, MODEL, "queued"),
    ],
    "1.0.x-macos-starts-at-1.transcript.jsonl": [(1, USER, "Reply with"), (4, MODEL, "alive")],
    "1.0.x-macos-subagent-parent.transcript.jsonl": [
        (0, USER, "Use a subagent"),
        (3, MODEL, "invoke_subagent"),
        (4, TOOL, "Created the following subagents"),
        (7, MODEL, ""),
        (8, "error", "Error: model output error"),
        (10, MODEL, ""),
    ],
    "1.0.x-macos-three-turns.transcript.jsonl": THREE_TURNS,
    "1.0.x-macos-tool-call.transcript.jsonl": [
        (0, USER, "Run the shell command"),
        (3, MODEL, "run_command"),
        (4, TOOL, "The command completed successfully."),
        (7, MODEL, "done"),
    ],
    "1.0.x-macos-truncated.transcript.jsonl": [(0, USER, "Write one"), (3, MODEL, "Tracing its")],
    "1.2.0-linux-rewind.transcript_full.jsonl": [
        (0, USER, "Reply with exactly: first interactive turn"),
        (1, MODEL, "first interactive turn"),
        (2, USER, "Reply with exactly: turn after the rewind"),
        (3, MODEL, "turn after the rewind"),
    ],
    "1.2.0-linux-subagent-child.transcript_full.jsonl": [
        (0, USER, "Please read README.md"),
        (1, MODEL, "view_file"),
        (2, TOOL, "File Path:"),
        (3, MODEL, "send_message"),
        (4, TOOL, "Message sent"),
        (5, MODEL, "I have read"),
    ],
    "1.2.0-linux-tools.transcript.jsonl": _TOOLS,
    "1.2.0-linux-tools.transcript_full.jsonl": _TOOLS,
    "2026-10-tokens-trimmed.transcript_full.jsonl": [
        (0, USER, "Delegate this"),
        (1, MODEL, "invoke_subagent"),
        (2, TOOL, "Encountered error"),
        (3, MODEL, "invoke_subagent"),
        (4, TOOL, "Encountered error"),
        (5, MODEL, "I attempted"),
        (6, USER, "The hook issue"),
        (7, MODEL, "invoke_subagent"),
        (8, TOOL, "Created the following"),
        (9, MODEL, "I have delegated"),
        (10, "system", "The following is"),
        (11, MODEL, "The subagent has finished"),
    ],
}

# Some arguments of the first tool call, which the compact log encodes twice.
_LS = {"CommandLine": "ls", "WaitMsBeforeAsync": 5000}
FIRST_ARGUMENTS: dict[str, dict[str, object]] = {
    "1.0.x-macos-tool-call.transcript.jsonl": {"CommandLine": "echo hello"},
    "1.2.0-linux-tools.transcript.jsonl": _LS,
    "1.2.0-linux-tools.transcript_full.jsonl": _LS,
}
