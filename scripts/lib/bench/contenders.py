"""Who is measured. To add a rival, subclass `Server` and list it in scripts/bench."""

from __future__ import annotations

import json
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from lib.mcp_client import Json, ServerError, Session, text_of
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
        yield lambda: _checked(self.spawn(scratch, environment).communicate()[0])


class Server(Contender):
    @abstractmethod
    def start(self, scratch: Scratch, environment: dict[str, str]) -> Session:
        """`environment` is one for our server, with the stand-in as agy."""

    @abstractmethod
    def read_only_call(self, scratch: Scratch) -> tuple[str, Json]:
        """The tool and its arguments."""

    @contextmanager
    def ready(self, scratch: Scratch, environment: dict[str, str]) -> Iterator[Task]:
        with self.start(scratch, environment) as session:
            session.open()
            yield lambda: _checked(text_of(session.call(*self.read_only_call(scratch))))


class Ours(Server):
    name = "ours"

    def __init__(self, binary: Path) -> None:
        self._binary = binary

    def start(self, scratch: Scratch, environment: dict[str, str]) -> Session:
        return Session([self._binary], environment, scratch.project)

    def read_only_call(self, scratch: Scratch) -> tuple[str, Json]:
        return "run_antigravity", {"prompt": PROMPT, "cwd": str(scratch.project), "read_only": True}


def _checked(reply: str) -> str:
    """A run that failed fast must not count as a fast run."""
    if ANSWER not in reply:
        raise ServerError(f"the task was not answered: {reply}")
    return reply
