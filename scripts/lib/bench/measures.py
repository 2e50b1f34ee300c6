"""How each figure is taken.

A measure is a generator: it sets up, then yields one sample each time it is asked.
A sample is one figure, or several that rows share. Times are in milliseconds
and sizes in bytes.
"""

from __future__ import annotations

import json
import random
import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from lib import stand_in
from lib.bench import processes
from lib.bench.contenders import ANSWER, Contender, Ours, Server
from lib.mcp_client import Json, ServerError, Session, report_of, result_of
from lib.scratch import Scratch

Samples = Generator[float, None, None]
Pairs = Generator[tuple[float, float], None, None]
Figures = Generator[tuple[float, ...], None, None]
INSTANT_ANSWER: stand_in.Script = [["say", ANSWER]]


@dataclass(frozen=True)
class Rig:
    scratch: Scratch
    agy: Path
    repository: Path  # To be copied, never edited.

    def environment(self, script: stand_in.Script = INSTANT_ANSWER) -> dict[str, str]:
        return stand_in.environment(self.agy, self.scratch, script)

    def instant_environment(self, script: stand_in.Script = INSTANT_ANSWER) -> dict[str, str]:
        """The stand-in keeps no store or log, which would only add noise."""
        return {**self.environment(script), "STAND_IN_INSTANT": "1"}

    def hanging_environment(self, script: stand_in.Script = (["hang"],)) -> dict[str, str]:
        """The stand-in waits until it is stopped, or its record is removed."""
        self._records.mkdir()
        return {**self.environment(script), "STAND_IN_RECORD": str(self._records)}

    def await_hanging_agy(self) -> int:
        """Returns its pid."""
        deadline = time.monotonic() + 10
        while time.monotonic() < deadline:
            # Of uneven length, so that samples do not fall in step with anyone's tick.
            time.sleep(random.uniform(0.02, 0.03))
            for record in self.living_stand_ins():
                if record.get("waiting"):
                    return int(record["pid"])
        raise ServerError("the stand-in did not start")

    def living_stand_ins(self) -> list[Json]:
        records = (json.loads(path.read_bytes()) for path in self._records.glob("*.json"))
        return [record for record in records if processes.is_alive(record["pid"])]

    def dismiss_stand_ins(self) -> None:
        for path in self._records.glob("*.json"):
            path.unlink()

    @property
    def _records(self) -> Path:
        return self.scratch.root / "records"


def start_up(server: Server, rig: Rig) -> Samples:
    environment = rig.environment()
    while True:
        started = time.perf_counter()
        with server.start(rig.scratch, environment) as session:
            result_of(session.open())
            elapsed = since(started)
        yield elapsed


def size_on_disk(server: Server, _: Rig) -> Samples:
    while True:
        yield sum(path.stat().st_size for path in server.installed_files())


def shared_libraries(server: Server, rig: Rig) -> Samples:
    with opened(server, rig, rig.environment()) as session:
        while True:
            yield len(processes.shared_libraries(session.process.pid))


def idle_memory(server: Server, rig: Rig) -> Samples:
    while True:
        with opened(server, rig, rig.environment()) as session:
            result_of(session.request("tools/list"))
            resident = processes.resident_bytes(session.process.pid)
        yield resident


def runner_memory(server: Ours, rig: Rig) -> Samples:
    with opened(server, rig, rig.hanging_environment()) as session:
        while True:
            with started_job(server, rig, session):
                runner = processes.parent(rig.await_hanging_agy())
                resident = processes.resident_bytes(runner)
            yield resident


def ping(server: Server, rig: Rig) -> Samples:
    with opened(server, rig, rig.environment()) as session:
        yield from pings(session)


def pings(session: Session) -> Samples:
    while True:
        started = time.perf_counter()
        result_of(session.request("ping"))
        yield since(started)


def tool_list(server: Server, rig: Rig) -> Pairs:
    """Its size, and the number of tools."""
    with opened(server, rig, rig.environment()) as session:
        while True:
            tools = result_of(session.request("tools/list"))["tools"]
            yield len(session.last_line), len(tools)


def reply_size(server: Server, rig: Rig) -> Samples:
    with server.ready(rig.scratch, rig.environment()) as task:
        while True:
            yield len(task().encode())


def instant_run(contender: Contender, rig: Rig) -> Samples:
    with contender.ready(rig.scratch, rig.instant_environment()) as task:
        while True:
            started = time.perf_counter()
            task()
            yield since(started)


def exit_to_reply(contender: Contender, rig: Rig) -> Samples:
    """From the stand-in's last act. The floor is what it then takes to exit."""
    stamp = rig.scratch.root / "stamp"
    # The pause lets a bridge finish starting the job, as agy's own seconds would.
    script: stand_in.Script = [["sleep", 20], *INSTANT_ANSWER, ["finish"], ["stamp", stamp]]
    with contender.ready(rig.scratch, rig.instant_environment(script)) as task:
        while True:
            task()
            replied = time.time_ns()
            exited = int(stamp.read_text())
            stamp.unlink()
            yield (replied - exited) / 1e6


@contextmanager
def opened(server: Server, rig: Rig, environment: dict[str, str]) -> Iterator[Session]:
    with server.start(rig.scratch, environment) as session:
        session.open()
        yield session


@contextmanager
def started_job(server: Server, rig: Rig, session: Session) -> Iterator[None]:
    """Leaving the block cancels the job, which would otherwise outlive its server."""
    _, arguments = server.read_only_call(rig.scratch)
    job = {"job_id": report_of(session.call("antigravity_start", arguments))["job_id"]}
    try:
        yield
    finally:
        report = report_of(session.call("antigravity_job_cancel", job))
    if report["status"] != "cancelled":
        raise ServerError(f"the job was not cancelled: {report}")


def require(condition: object, reply: Json) -> None:
    if not condition:
        raise ServerError(f"the work was not done: {reply}")


def since(started: float) -> float:
    return (time.perf_counter() - started) * 1000
