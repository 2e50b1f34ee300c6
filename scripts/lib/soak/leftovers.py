"""Checks of what is still there when every job has ended."""

from __future__ import annotations

import fcntl
import re
import time
from collections import Counter
from collections.abc import Iterator, Sequence

from lib import copies
from lib.soak import processes
from lib.soak.processes import Process
from lib.soak.server import Server
from lib.soak.site import Site

_PATIENCE_SECONDS = 10
_SLOT = re.compile(r"(?P<project>[0-9a-f]{8})-\d+")
_MOST_IDLE = 4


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


def surplus_copies(site: Site) -> Iterator[str]:
    """Only idle copies may stay, a few for each project."""
    idle: Counter[str] = Counter()
    for slot in copies.folder(site.scratch).glob("*"):
        name = _SLOT.fullmatch(slot.name)
        if not name or (slot / ".own/taken").exists() or not (slot / ".own/idle").exists():
            yield f"{slot} is no idle copy: {sorted(it.name for it in slot.glob('.own/*'))}"
            continue
        idle[name["project"]] += 1
        if len(held := list(slot.iterdir())) > 2:
            yield f"{slot} holds more than a copy and its own files: {held}"
    for project, count in idle.items():
        if count > _MOST_IDLE:
            yield f"project {project} has {count} idle copies"
    if len(idle) > len(site.dirs):
        yield f"there are copies of {len(idle)} projects"
