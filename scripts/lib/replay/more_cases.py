"""The captures of accounts, subagents, hooks and quiet refusals, and the verdict for each."""

from __future__ import annotations

from datetime import timedelta

from lib.replay.cases import OBJECT_SCHEMA, Case, models, turn
from lib.replay.checks import equals, mentions, omits, retry_in
from lib.replay.recorded_agy import Invocation, Recording

KEY_MISSING = "1.2.16-api-key-missing.stderr.txt"
ASKS_FOR_KEY = [mentions("message", "GEMINI_API_KEY"), omits("message", "sign in")]
OUTSIDE = "C:/home/agent/outside"

MORE_CASES = [
    Case(
        "no API key",
        turn(Recording(stderr=KEY_MISSING, exit_code=1), "not_signed_in", *ASKS_FOR_KEY),
        models(
            Recording(None, KEY_MISSING, 1, Invocation.MODELS),
            equals("reason", "not_signed_in"),
            *ASKS_FOR_KEY,
        ),
    ),
    Case(
        "a bad API key",
        turn(
            Recording(error="1.5.13-api-key-invalid.error.txt", exit_code=3),
            "not_signed_in",
            mentions("message", "API key not valid"),
            *ASKS_FOR_KEY,
        ),
    ),
    Case(
        "an API key's quota",
        turn(
            Recording("1.5.8-api-key-429.stdout.jsonl", exit_code=3),
            "quota_exhausted",
            retry_in(timedelta(seconds=41)),
            omits("message", "antigravity_models"),
        ),
    ),
    Case(
        "an expired sign-in",
        turn(
            Recording(stderr="1.4.0-token-expired.stderr.txt", exit_code=3),
            "not_signed_in",
            mentions("message", "code 401"),
            omits("message", "https://"),
        ),
    ),
    Case(
        "a region that is not served",
        turn(
            Recording("1.5.x-not-eligible.result.jsonl", exit_code=1),
            "agy_error",
            mentions("message", "in your location"),
            mentions("message", "another account"),
        ),
    ),
    Case(
        "no model could be loaded",
        turn(Recording("1.5.12-no-model.stdout.jsonl", exit_code=3), "invalid_model", yolo=True),
    ),
    Case(
        "a confined job in the mode always-proceed",
        turn(
            Recording("1.5.12-no-model.stdout.jsonl", exit_code=3),
            "agy_error",
            mentions("message", "always-proceed"),
        ),
    ),
    Case(
        "a timeout that says SUCCESS",
        turn(
            Recording(
                "1.4.x-timeout-as-success.stdout.jsonl", "1.4.x-timeout-as-success.stderr.txt"
            ),
            "timed_out",
            yolo=True,
        ),
    ),
    Case(
        "a refused command with quotes",
        turn(
            Recording("1.4.x-denied-quoted-command.stdout.jsonl"),
            "permission_denied",
            equals("denied", ['run_command cmd /c "echo hello > b.txt"']),
            mentions("message", "yolo: true"),
            omits("message", "allow_commands:"),
        ),
    ),
    Case(
        "a refused command that shows as done",
        turn(
            Recording("1.5.2-windows-denied-shown-done.stdout.jsonl"),
            "permission_denied",
            equals("denied", ["run_command git status", "run_command git log --oneline -1"]),
            mentions("message", "the command `git log --oneline -1`"),
        ),
    ),
    Case(
        "refused parallel reads, then the follow-up",
        turn(
            Recording(
                "1.5.17-denied-parallel-reads.stdout.jsonl",
                "1.5.17-denied-parallel-reads.stderr.txt",
            ),
            "permission_denied",
            equals("denied", [f"read_file {OUTSIDE}/alpha/notes_one.txt"]),
            mentions("message", f'add_dirs: [\\"{OUTSIDE}/alpha\\",\\"{OUTSIDE}/beta\\"]'),
            read_only=True,
        ),
        turn(
            Recording("1.5.17-resume-after-denial.stdout.jsonl"),
            None,
            equals("denied", None),
            equals("usage.total_tokens", 2806),
            conversation_id="00000000-0000-4000-8000-000000019301",
        ),
    ),
    Case(
        "a hook refuses every step",
        turn(
            Recording("1.5.2-hook-refuses-all.stdout.jsonl"),
            None,
            *(mentions("denied", step) for step in ("node --version", "LAW.md", "hello.txt")),
        ),
    ),
    Case(
        "a subagent reports",
        turn(
            Recording("1.5.2-subagent-reports.stdout.jsonl"),
            None,
            equals("denied", ["run_command git branch"]),
            omits("warnings", "subagent"),
            json_schema=OBJECT_SCHEMA,
        ),
    ),
    Case(
        "a subagent never reports",
        turn(
            Recording("1.5.2-subagent-never-reports.stdout.jsonl"),
            None,
            mentions("warnings", "never reported"),
            json_schema=OBJECT_SCHEMA,
        ),
    ),
    Case(
        "a subagent is refused",
        turn(Recording("1.5.2-subagent-refused.stdout.jsonl"), None, equals("warnings", None)),
    ),
    Case(
        "a plan's note is no change",
        turn(
            Recording("1.5.x-plan-writes-note.stdout.jsonl"),
            None,
            equals("changes.total_files", 0),
            json_schema=OBJECT_SCHEMA,
        ),
    ),
    Case(
        "a listing is no job",
        turn(
            Recording("1.5.17-permissions.stdout.jsonl"),
            "agy_error",
            mentions("message", "ran no task"),
        ),
    ),
]
