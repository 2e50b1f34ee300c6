"""The measures of many jobs at once, each with a call that waits for it."""

from __future__ import annotations

import fcntl
import time
from contextlib import suppress

from lib import stand_in
from lib.bench.contenders import Floor, Server
from lib.bench.measures import INSTANT_ANSWER, Rig, Samples, opened, pings, since
from lib.mcp_client import ServerError, Session

JOBS = 100
JOB_SECONDS = 3
_PATIENCE_SECONDS = 120


def all_at_once(contender: Server | Floor, rig: Rig) -> Samples:
    """From the first call to the last answer."""
    environment = _environment(rig, [["sleep", JOB_SECONDS * 1000]])
    if isinstance(contender, Floor):
        while True:
            started = time.perf_counter()
            spawned = [contender.spawn(rig.scratch, environment) for _ in range(JOBS)]
            for process in spawned:
                contender.answer(process)
            yield since(started)
    with opened(contender, rig, environment) as session:
        while True:
            started = time.perf_counter()
            _begin(contender, rig, session)
            _collect(contender, session)
            yield since(started)


def ping(server: Server, rig: Rig) -> Samples:
    arrivals, gate = rig.scratch.root / "arrivals", rig.scratch.root / "gate"
    arrivals.mkdir()
    # Blocked on a lock: hundreds of stand-ins that polled would be the load that we measured.
    script = [["run", "mktemp", "-p", arrivals], ["run", "flock", "--shared", gate, "true"]]
    with opened(server, rig, _environment(rig, script)) as session:
        with gate.open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            _begin(server, rig, session)
            deadline = time.monotonic() + _PATIENCE_SECONDS
            while (running := len(list(arrivals.iterdir()))) < JOBS:
                if time.monotonic() > deadline:
                    raise ServerError(f"only {running} jobs started")
                time.sleep(0.1)
            with suppress(GeneratorExit):
                yield from pings(session)
        _collect(server, session)


def _environment(rig: Rig, script: stand_in.Script) -> dict[str, str]:
    return {
        **rig.instant_environment([*script, *INSTANT_ANSWER]),
        "ANTIGRAVITY_MCP_MAX_JOBS": str(JOBS),
        "ANTIGRAVITY_MCP_WAIT_SECONDS": str(3 * _PATIENCE_SECONDS),
    }


def _begin(server: Server, rig: Rig, session: Session) -> None:
    for _ in range(JOBS):
        server.begin_task(rig.scratch, session)


def _collect(server: Server, session: Session) -> None:
    answered: set[int] = set()
    while len(answered) < JOBS:
        if "method" not in (message := session.receive()):
            server.answer(message)
            answered.add(message["id"])
