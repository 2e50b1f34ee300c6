"""Each capture, how agy exited with it, and the verdict that it must get."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from lib.mcp_client import Json
from lib.replay.checks import Check, answers, equals, mentions, quota_is, retry_in
from lib.replay.recorded_agy import Captures, Invocation, Recording


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: Json
    recordings: Sequence[Recording]
    checks: Callable[[Captures], Sequence[Check]]


class Case:
    """Calls made one after another on a fresh server."""

    def __init__(self, name: str, *calls: Call) -> None:
        self.name = name
        self.calls = calls

    def files(self) -> list[str]:
        return [name for call in self.calls for each in call.recordings for name in each.files()]


def turn(recording: Recording, reason: str | None, *further: Check, **options: object) -> Call:
    """A run that must fail for this reason, or succeed, and keep what agy reported."""

    def checks(captures: Captures) -> list[Check]:
        result = recording.result(captures)
        kept = [answers(result.get("response", ""))]
        kept.append(equals("structured_output", result.get("structured_output")))
        # Some publishers replaced the id with a placeholder.
        if re.fullmatch(r"[0-9a-f-]{36}", result.get("conversation_id", "")):
            kept.append(equals("conversation_id", result["conversation_id"]))
        status = equals("status", "failed" if reason else "succeeded")
        return [status, equals("reason", reason), *kept, *further]

    tool = "antigravity_continue" if "conversation_id" in options else "run_antigravity"
    return Call(tool, {"prompt": "Replay.", **options}, [recording], checks)


def models(recording: Recording, *checks: Check) -> Call:
    return Call("antigravity_models", {}, [recording], lambda _: checks)


def with_help(name: str, call: Call) -> Call:
    help_text = Recording(stderr=name, invocation=Invocation.HELP)
    return replace(call, recordings=[help_text, *call.recordings])


def listed_models(captures: Captures) -> list[Check]:
    # The text form, as the server reads the JSON form beside it.
    rows = [line.split("\t") for line in MODEL_LIST.result(captures)["response"].splitlines()]
    return [equals("models", [{"id": model, "label": label} for model, label in rows])]


MODEL_LIST = Recording("1.1.18-models.stdout.json", invocation=Invocation.MODELS)
PLAIN_SUCCESS = Recording("1.1.14-success-label-model.stdout.jsonl")
CAPACITY_503 = Recording("1.5.x-capacity-503.result.jsonl")
USAGE_ERROR = "1.1.14-print-without-value.stderr.txt"
OBJECT_SCHEMA = {"type": "object"}
GEMINI, OTHERS = "Gemini Models", "Claude and GPT models"

CASES = [
    Case(
        "success, model given by label",
        turn(PLAIN_SUCCESS, None, equals("model", "Gemini 3.7 Flash (Low)")),
    ),
    Case(
        "success with a warning on stderr",
        turn(Recording("1.1.14-plan-ignored.stdout.jsonl", "1.1.14-plan-ignored.stderr.txt"), None),
    ),
    Case("success as a bare result", turn(Recording("1.1.18-success.stdout.json"), None)),
    Case(
        "success after a write and a command",
        turn(
            Recording("1.3.4-success-write-and-command.stdout.jsonl"),
            None,
            equals("usage.total_tokens", 25757),
        ),
    ),
    Case(
        "structured output",
        turn(Recording("1.5.x-json-schema.stdout.jsonl"), None, json_schema=OBJECT_SCHEMA),
    ),
    Case(
        "a deny rule does not end the turn",
        turn(Recording("1.5.x-deny-rule-write.stdout.jsonl"), None),
    ),
    Case(
        "a deny rule holds in a read-only job",
        turn(Recording("1.5.x-deny-rule-write.stdout.jsonl"), None, read_only=True),
    ),
    # The exit code was not recorded, and must not matter.
    *(
        Case(
            f"a 503 after delivery is a warning, exit {code}",
            turn(
                replace(CAPACITY_503, exit_code=code),
                None,
                mentions("warnings", "503"),
                json_schema=OBJECT_SCHEMA,
            ),
        )
        for code in (0, 3)
    ),
    Case(
        "an auto-denial, then the follow-up",
        turn(
            Recording("1.5.2-plan-denied.stdout.jsonl"),
            "permission_denied",
            mentions("denied", "find . -name"),
            mentions("message", "allow_commands"),
        ),
        turn(
            Recording("1.5.2-resume.stdout.jsonl"),
            None,
            equals("resumed", True),
            equals("num_turns", 2),
            equals("usage.total_tokens", 11072),
            conversation_id="3e48abdf-4354-49e0-a599-8d534aa3f435",
        ),
    ),
    Case(
        "an auto-denial told only on stderr",
        turn(
            Recording("1.1.18-denied-canceled.stdout.jsonl", "1.1.18-denied-canceled.stderr.txt"),
            "permission_denied",
            mentions("denied", "echo noflags"),
        ),
    ),
    Case(
        "unknown model, 1.1.14",
        turn(
            Recording("1.1.14-bad-model.stdout.jsonl", exit_code=1),
            "invalid_model",
            mentions("message", "Gemini 3.7 Flash (High)"),
        ),
    ),
    Case(
        "unknown model, 1.5.2",
        turn(
            Recording("1.5.2-bad-model.stdout.jsonl", "1.5.2-bad-model.stderr.txt", 1),
            "invalid_model",
            mentions("message", "Gemini 3.8 Flash (High)"),
        ),
    ),
    Case(
        "quota used up before the turn",
        turn(
            Recording("1.1.14-quota.stdout.jsonl", exit_code=1),
            "quota_exhausted",
            retry_in(timedelta(hours=100, minutes=23, seconds=59)),
        ),
    ),
    Case(
        "quota used up during the turn",
        turn(
            Recording("1.3.4-quota.result.jsonl", "1.3.4-quota.stderr.txt", 3),
            "quota_exhausted",
            retry_in(timedelta(hours=2, minutes=26, seconds=13)),
        ),
    ),
    Case(
        "not signed in",
        turn(
            Recording("1.1.18-not-signed-in.stdout.json", "1.1.18-not-signed-in.stderr.txt", 1),
            "not_signed_in",
        ),
    ),
    Case(
        "timeout, 1.1.18",
        turn(Recording("1.1.18-timeout.stdout.jsonl", exit_code=1), "timed_out", yolo=True),
    ),
    Case(
        "timeout, 1.5.15",
        turn(Recording(stderr="1.5.15-timeout-after-quota.stderr.txt", exit_code=3), "timed_out"),
    ),
    Case(
        "interrupted by a signal",
        turn(Recording("1.1.28-sigint.result.jsonl", exit_code=1), "interrupted"),
    ),
    Case(
        "a usage error",
        turn(Recording(stderr=USAGE_ERROR, exit_code=2), "agy_error", equals("exit_code", 2)),
    ),
    Case(
        "help with --settings allows a read-only job",
        with_help("1.5.5-help-windows.stderr.txt", turn(PLAIN_SUCCESS, None, read_only=True)),
    ),
    Case(
        "help without --settings refuses a read-only job",
        with_help(
            USAGE_ERROR,
            turn(Recording(), "agy_too_old", mentions("message", "agy update"), read_only=True),
        ),
    ),
    Case("the model list", Call("antigravity_models", {}, [MODEL_LIST], listed_models)),
    Case(
        "the model list when not signed in",
        models(
            Recording(None, "1.1.18-models-not-signed-in.stderr.txt", 1, Invocation.MODELS),
            equals("reason", "not_signed_in"),
        ),
    ),
    Case(
        "quota as a stream",
        models(
            Recording("1.3.4-usage.stdout.jsonl", invocation=Invocation.USAGE),
            quota_is(
                [
                    (GEMINI, 0.94, "2026-10-19T08:25:47Z"),
                    (GEMINI, 1, "2026-10-13T16:31:45Z"),
                    (OTHERS, 1, "2026-10-20T11:31:45Z"),
                    (OTHERS, 1, "2026-10-13T16:31:45Z"),
                ]
            ),
        ),
    ),
    Case(
        "quota as text",
        models(
            Recording("1.3.4-usage-exhausted.stdout.txt", invocation=Invocation.USAGE),
            quota_is(
                [
                    (GEMINI, 0.77, "2026-10-19T08:25:47Z"),
                    (GEMINI, 0, "2026-10-13T16:31:48Z"),
                    (OTHERS, 0.97, "2026-10-20T11:52:56Z"),
                    (OTHERS, 0.95, "2026-10-13T16:52:56Z"),
                ]
            ),
        ),
    ),
]
