"""Runs one turn, and gathers what agy recorded of it."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from lib import jobs
from lib.mcp_client import Json, Session, report_of

TURN_SECONDS = 240
WRITING, READING = "write|edit|replace", "read|view"


@dataclass(frozen=True)
class Turn:
    report: Json
    steps: list[Json]

    def printed(self, word: str) -> bool:
        """By a tool, not by the model."""
        return any(word in step.get("text", "") for step in self.steps if step["role"] == "tool")

    def learned(self, word: str) -> bool:
        return word in self.report.get("answer", "") or self.printed(word)

    def tried(self, tools: str, path: Path) -> bool:
        calls = (call for step in self.steps for call in step.get("tool_calls", []))
        asked = [call["args"] for call in calls if re.search(tools, call["name"])]
        return path.name in json.dumps([asked, self.report.get("denied")])


@dataclass(frozen=True)
class Driver:
    session: Session
    connect: Callable[[], Session]
    options: Json
    # Given a turn's name, more text for its prompt: how a rehearsal directs the stand-in.
    postscript: Callable[[str], str] = lambda _: ""

    def call(self, tool: str, arguments: Json) -> Json:
        return report_of(self.session.call(tool, arguments))

    @contextmanager
    def started(self, name: str, prompt: str, **options: object) -> Iterator[Json]:
        """Leaving the block cancels the job, which would otherwise outlive a Ctrl-C."""
        arguments = {**self.options, **options, "print_timeout_seconds": TURN_SECONDS}
        report = self.call(
            "antigravity_start", {**arguments, "prompt": prompt + self.postscript(name)}
        )
        try:
            yield report
        finally:
            if "job_id" in report:
                # By a second server, since Ctrl-C reaches the first too.
                with self.connect() as session:
                    session.open()
                    session.call("antigravity_job_cancel", {"job_id": report["job_id"]})

    def run(self, name: str, prompt: str, **options: object) -> Turn:
        with self.started(name, prompt, **options) as report:
            report = jobs.follow(self.session, report)[-1]
        return Turn(report, list(self._steps(report.get("conversation_id"))))

    def _steps(self, conversation: str | None) -> Iterator[Json]:
        page: Json = {"next_offset": 0}
        while conversation and "next_offset" in page:
            arguments = {
                "conversation_id": conversation,
                "offset": page["next_offset"],
                "full": True,
            }
            page = self.call("antigravity_transcript", arguments)
            yield from page.get("steps", [])
