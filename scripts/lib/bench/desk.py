"""A project and a history of a given size, and the two ways to call a tool on them."""

from __future__ import annotations

import json
import subprocess
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lib import jobs, stand_in
from lib.agy_store import AgyStore
from lib.bench import history, projects
from lib.bench.contenders import Ours
from lib.bench.measures import Rig, opened, require, since
from lib.mcp_client import Json, ServerError, Session, report_of

# The usual input.
_FILES, _EDITS, _JOBS, _TEXT_BYTES, _TRANSCRIPT_BYTES = 300, 3, 20, 1000, 100_000
USUAL = (
    f"{_FILES} files in the project, {_EDITS} of them edited, a prompt and an answer of "
    f"{_TEXT_BYTES:,} bytes each, {_JOBS} jobs and conversations to list, and a transcript of "
    f"{_TRANSCRIPT_BYTES:,} bytes"
)
_POSITIONAL = ("job_id", "conversation_id", "prompt", "task")


class Desk:
    def __init__(self, server: Ours, rig: Rig, session: Session, scale: int) -> None:
        self.scratch = rig.scratch
        self.session = session
        self.cwd = str(rig.scratch.project)
        self.answer = "a" * _TEXT_BYTES * scale
        self.edited = [f"module0/file{number}.txt" for number in range(_EDITS * scale)]
        self.kept = _JOBS * scale
        self.conversation = str(uuid.uuid4())
        self.steps = history.write_transcript(
            AgyStore(rig.scratch.home), self.conversation, (400,), _TRANSCRIPT_BYTES * scale
        )
        self._binary = server.binary
        self._environment = rig.environment()
        projects.generate(rig.scratch.project, _FILES * scale)
        projects.settle(rig.scratch.project)
        for _ in range(self.kept):
            self.finished(self.question())

    def question(self, *first: list[object]) -> Json:
        return {"prompt": self._prompt(*first), "cwd": self.cwd, "read_only": True}

    def edit(self) -> Json:
        line = f"Edit {uuid.uuid4()}\n"
        prompt = self._prompt(*(["write", name, line, 5] for name in self.edited))
        return {"prompt": prompt, "cwd": self.cwd}

    def finished(self, arguments: Json) -> Json:
        """Runs a job, untimed; returns the arguments that name it."""
        report = jobs.run_to_end(self.session, arguments)[-1]
        require(report.get("status") == "succeeded", report)
        return {"job_id": report["job_id"]}

    def through_mcp(self, tool: str, _: str, arguments: Json) -> tuple[float, Json]:
        started = time.perf_counter()
        result = self.session.call(tool, arguments)
        elapsed = since(started)
        require(not result.get("isError"), result)
        return elapsed, report_of(result)

    def through_cli(self, _: str, command: str, arguments: Json) -> tuple[float, Json]:
        words = [_word(name, value) for name, value in arguments.items()]
        line: list[str | Path] = [self._binary, command, "--json", *words]
        started = time.perf_counter()
        done = subprocess.run(
            line, env=self._environment, cwd=self.cwd, stdin=subprocess.DEVNULL, capture_output=True
        )
        elapsed = since(started)
        # The doctor's status is its verdict on the machine.
        if done.returncode not in ((0, 1) if command == "doctor" else (0,)):
            raise ServerError(f"`{command}` failed: {(done.stdout + done.stderr).decode()}")
        return elapsed, json.loads(done.stdout)

    def _prompt(self, *first: list[object]) -> str:
        script = stand_in.prompt([*first, ["say", "a", len(self.answer)]])
        return script.ljust(len(self.answer), ".")


@contextmanager
def furnished(server: Ours, rig: Rig, scale: int) -> Iterator[Desk]:
    with opened(server, rig, rig.environment()) as session:
        yield Desk(server, rig, session, scale)


def _word(name: str, value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value)
    return text if name in _POSITIONAL else f"--{name.replace('_', '-')}={text}"
