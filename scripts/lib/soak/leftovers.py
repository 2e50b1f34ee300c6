"""Checks of what is still there when every job has ended."""

from __future__ import annotations

import fcntl
import time
from collections.abc import Iterator, Sequence

from lib.soak import processes
from lib.soak.processes import Process
from lib.soak.server import Server
from lib.soak.site import Site

_PATIENCE_SECONDS = 10


def stragglers(servers: Sequence[Server]) -> list[Process]:
    """Gives runners the time to tidy up after their result."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    pids = {server.process.pid for server in servers}
    while True:
        left = [process for process in processes.descendants() if process.pid not in pids]
        if not left or time.monotonic() > deadline:
            return left
        time.sleep(0.05)


def locks(site: Site) -> Iterator[str]:
    for path in site.scratch.jobs.glob("*/*lock"):
        with path.open() as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                yield f"{path} is held"
    for path in (site.scratch.jobs / "queue").iterdir():
        if path.name != "lock":
            yield f"{path} is still in the queue"


def copies(site: Site) -> Iterator[str]:
    return map(str, site.scratch.home.glob("agy-mcp-work/*"))
