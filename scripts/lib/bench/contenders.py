"""Who is measured. rivals.py adds the other servers."""

from __future__ import annotations

import json
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from lib.mcp_client import Json, ServerError, Session, report_of, result_of, text_of
from lib.scratch import Scratch

PROMPT = "Which file defines main?"
ANSWER = "src/main.rs"

# Runs the read-only task to its end, and returns the text of the reply.
Task = Callable[[], str]


class Contender(ABC):
    name: str

    @abstractmethod
    def ready(self, scratch: Scratch, environment: dict[str, str]) -> AbstractContextManager[Task]:
        """Does whatever comes before a task and is no part of its time."""


class Floor(Contender):
    """No bridge at all: the stand-in, spawned directly."""

    name = "floor"

    def __init__(self, stand_in: Path) -> None:
        self._stand_in = stand_in

    def spawn(self, scratch: Scratch, environment: dict[str, str]) -> subprocess.Popen[str]:
        formats = ["--input-format", "stream-json", "--output-format", "stream-json"]
        process = subprocess.Popen(
            [self._stand_in, *formats],
            env=environment,
            cwd=scratch.project,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert process.stdin
        print(
            json.dumps({"event": "user", "message": {"content": PROMPT}}),
            file=process.stdin,
            flush=True,
        )
        return process

    @contextmanager
    def ready(self, scratch: Scratch, environment: dict[str, str]) -> Iterator[Task]:
        yield lambda: self.answer(self.spawn(scratch, environment))

    def answer(self, process: subprocess.Popen[str]) -> str:
        output = process.communicate()[0]
        return _checked(output, process.returncode == 0)


class Server(Contender):
    @abstractmethod
    def start(self, scratch: Scratch, environment: dict[str, str]) -> Session:
        """`environment` is one for our server, with the stand-in as agy."""

    @abstractmethod
    def read_only_call(self, scratch: Scratch) -> tuple[str, Json]:
        """The tool and its arguments."""

    @abstractmethod
    def installed_files(self) -> list[Path]:
        """With its libraries, without its language's runtime."""

    def begin_task(self, scratch: Scratch, session: Session) -> int:
        """Asks for the read-only task without waiting; returns the request's id."""
        tool, arguments = self.read_only_call(scratch)
        return session.begin("tools/call", {"name": tool, "arguments": arguments})

    def answer(self, response: Json) -> str:
        result = result_of(response)
        return _checked(text_of(result), self._succeeded(result))

    def _succeeded(self, result: Json) -> bool:
        return not result.get("isError")

    @contextmanager
    def ready(self, scratch: Scratch, environment: dict[str, str]) -> Iterator[Task]:
        with self.start(scratch, environment) as session:
            session.open()
            yield lambda: self.answer(session.response_to(self.begin_task(scratch, session)))


class Ours(Server):
    name = "ours"

    def __init__(self, binary: Path) -> None:
        self.binary = binary

    def start(self, scratch: Scratch, environment: dict[str, str]) -> Session:
        # A slow undo of very many files is a figure to show, not a failure.
        return Session([self.binary], environment, scratch.project, patience_seconds=900)

    def read_only_call(self, scratch: Scratch) -> tuple[str, Json]:
        return "run_antigravity", {"prompt": PROMPT, "cwd": str(scratch.project), "read_only": True}

    def installed_files(self) -> list[Path]:
        return [self.binary]

    def _succeeded(self, result: Json) -> bool:
        return bool(report_of(result).get("status") == "succeeded")


def _checked(reply: str, succeeded: bool) -> str:
    """A run that failed fast must not count as a fast run."""
    if not succeeded or ANSWER not in reply:
        raise ServerError(f"the task was not answered: {reply}")
    return reply
