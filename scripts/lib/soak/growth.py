"""What an idle server holds, and whether that grew with the number of jobs."""

from __future__ import annotations

import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from lib.soak.processes import Process

# The allocator keeps some of what it is given back. This does not rise with the number of jobs.
_SLACK_KIB = 512


class Holdings(NamedTuple):
    memory_kib: int
    threads: int
    files: int


def at_rest(server: Process) -> Holdings:
    """The least of each over a second: a call's threads outlast its reply for a moment."""
    samples = []
    for _ in range(20):
        lines = Path(f"/proc/{server.pid}/status").read_text().splitlines()
        status = {name: rest.split() for name, _, rest in (line.partition(":") for line in lines)}
        memory = int(status["RssAnon"][0]) + int(status["VmSwap"][0])
        samples.append((memory, int(status["Threads"][0]), len(server.open_files())))
        time.sleep(0.05)
    return Holdings(*map(min, zip(*samples)))


def between(early: Holdings, late: Holdings) -> Iterator[str]:
    for name, before, after, slack in zip(Holdings._fields, early, late, (_SLACK_KIB, 0, 0)):
        if after > before + slack:
            yield f"{name}: from {before} to {after}"
