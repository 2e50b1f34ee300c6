"""How each figure is taken.

A measure is a generator: it sets up, then yields one sample each time it is asked.
Times are in milliseconds and sizes in bytes.
"""

from __future__ import annotations

import json
import os
import re
import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from lib import stand_in
from lib.bench.contenders import ANSWER, Contender, Floor, Ours, Server
from lib.mcp_client import Json, ServerError, Session, report_of, result_of
from lib.scratch import Scratch

Samples = Generator[float, None, None]
INSTANT_ANSWER: stand_in.Script = [["say", ANSWER]]
SETTLE_SECONDS = 0.02


@dataclass(frozen=True)
class Rig:
    scratch: Scratch
    agy: Path

    def environment(self, script: stand_in.Script = INSTANT_ANSWER) -> dict[str, str]:
        return stand_in.environment(self.agy, self.scratch, script)

    def instant_environment(self, script: stand_in.Script = INSTANT_ANSWER) -> dict[str, str]:
        """The stand-in keeps no store or log, which would only add noise."""
        return {**self.environment(script), "STAND_IN_INSTANT": "1"}


def start_up(server: Server, rig: Rig) -> Samples:
    environment = rig.environment()
    while True:
        started = time.perf_counter()
        with server.start(rig.scratch, environment) as session:
            result_of(session.open())
            elapsed = _since(started)
        yield elapsed


def idle_memory(server: Server, rig: Rig) -> Samples:
    while True:
        with _opened(server, rig, rig.environment()) as session:
            result_of(session.request("tools/list"))
            resident = _resident_bytes(session.process.pid)
        yield resident


def runner_memory(server: Ours, rig: Rig) -> Samples:
    for session, job, runner_pid in _hanging_jobs(server, rig):
        resident = _resident_bytes(runner_pid)
        _cancel(session, job)
        yield resident


def ping(server: Server, rig: Rig) -> Samples:
    with _opened(server, rig, rig.environment()) as session:
        while True:
            started = time.perf_counter()
            result_of(session.request("ping"))
            yield _since(started)


def tool_list_size(server: Server, rig: Rig) -> Samples:
    with _opened(server, rig, rig.environment()) as session:
        while True:
            result_of(session.request("tools/list"))
            yield len(session.last_line)


def reply_size(server: Server, rig: Rig) -> Samples:
    with server.ready(rig.scratch, rig.environment()) as task:
        while True:
            yield len(task().encode())


def instant_run(contender: Contender, rig: Rig) -> Samples:
    with contender.ready(rig.scratch, rig.instant_environment()) as task:
        while True:
            started = time.perf_counter()
            task()
            yield _since(started)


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


def cancel(server: Ours, rig: Rig) -> Samples:
    for session, job, _ in _hanging_jobs(server, rig):
        started = time.perf_counter()
        _cancel(session, job)
        yield _since(started)


def disk_sync(_: Floor, rig: Rig) -> Samples:
    """One small record written whole: temporary file, sync, rename."""
    temporary, record = rig.scratch.root / "record.tmp", rig.scratch.root / "record"
    while True:
        started = time.perf_counter()
        with temporary.open("wb", buffering=0) as file:
            file.write(bytes(1024))
            os.fsync(file.fileno())
        temporary.rename(record)
        elapsed = _since(started)
        record.unlink()
        yield elapsed


@contextmanager
def _opened(server: Server, rig: Rig, environment: dict[str, str]) -> Iterator[Session]:
    with server.start(rig.scratch, environment) as session:
        session.open()
        yield session


def _hanging_jobs(server: Ours, rig: Rig) -> Iterator[tuple[Session, Json, int]]:
    """Job after job whose agy is at work, each with its runner's pid."""
    records, began = rig.scratch.root / "records", rig.scratch.root / "began"
    records.mkdir()
    environment = rig.environment([["stamp", began], ["hang"]])
    _, arguments = server.read_only_call(rig.scratch)
    with _opened(server, rig, {**environment, "STAND_IN_RECORD": str(records)}) as session:
        while True:
            job = {"job_id": report_of(session.call("antigravity_start", arguments))["job_id"]}
            try:
                _await_file(began)
                time.sleep(SETTLE_SECONDS)
                newest = max(records.glob("*.json"))
                yield session, job, _process_status(json.loads(newest.read_bytes())["pid"], "PPid")
            finally:
                # A job outlives its server, so none may be left when a measure fails.
                session.call("antigravity_job_cancel", job)
            began.unlink()


def _await_file(path: Path) -> None:
    deadline = time.monotonic() + 10
    while not path.exists():
        if time.monotonic() > deadline:
            raise ServerError("the stand-in did not start")
        time.sleep(0.001)


def _cancel(session: Session, job: Json) -> None:
    report = report_of(session.call("antigravity_job_cancel", job))
    if report["status"] != "cancelled":
        raise ServerError(f"the job was not cancelled: {report}")


def _resident_bytes(pid: int) -> int:
    return _process_status(pid, "VmRSS") * 1024


def _process_status(pid: int, field: str) -> int:
    match = re.search(rf"\n{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    if not match:
        raise ServerError(f"process {pid} has ended")
    return int(match[1])


def _since(started: float) -> float:
    return (time.perf_counter() - started) * 1000
