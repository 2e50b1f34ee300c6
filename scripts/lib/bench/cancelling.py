"""The measures of stopping a job.

We are timed until our reply says `cancelled`. A rival keeps no state and sends no reply,
so it is timed only until agy has ended.
"""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager

from lib import stand_in
from lib.bench import processes
from lib.bench.contenders import Floor, Ours, Server
from lib.bench.measures import Pairs, Rig, Samples, opened, since, started_job
from lib.mcp_client import ServerError, Session

_STUBBORN: stand_in.Script = [["ignore_sigterm"], ["grandchild"], ["hang"]]
_PATIENCE_MS = 30_000


def obeyed(contender: Server | Floor, rig: Rig) -> Samples:
    """The floor is what the stand-in takes to obey SIGTERM."""
    environment = rig.hanging_environment()
    if isinstance(contender, Floor):
        while True:
            with contender.spawn(rig.scratch, environment) as process:
                try:
                    rig.await_hanging_agy()
                finally:
                    started = time.perf_counter()
                    process.terminate()
                    process.wait()
            elapsed = since(started)
            rig.dismiss_stand_ins()
            yield elapsed
    with opened(contender, rig, environment) as session:
        while True:
            elapsed = _cancel(contender, rig, session)
            rig.dismiss_stand_ins()
            yield elapsed


def ignored(server: Server, rig: Rig) -> Pairs:
    """The time, and how many of agy and its detached child are left."""
    with opened(server, rig, rig.hanging_environment(_STUBBORN)) as session:
        while True:
            try:
                elapsed = _cancel(server, rig, session)
                time.sleep(0.2)  # A killed process takes a moment to go.
                left = len(rig.living_stand_ins())
            finally:
                rig.dismiss_stand_ins()
            yield elapsed, left


def _cancel(server: Server, rig: Rig, session: Session) -> float:
    ours = isinstance(server, Ours)
    with (started_job if ours else _begun_call)(server, rig, session):
        agy = rig.await_hanging_agy()
        started = time.perf_counter()
    while processes.is_alive(agy):
        if since(started) > _PATIENCE_MS:
            raise ServerError("agy outlived its cancellation")
        time.sleep(0.0001)
    return since(started)


@contextmanager
def _begun_call(server: Server, rig: Rig, session: Session) -> Iterator[None]:
    """Leaving the block cancels the call."""
    params = {"requestId": server.begin_task(rig.scratch, session)}
    try:
        yield
    finally:
        session.send({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params})
