"""Kills servers, runners and agy, at a pace set by the jobs so that a slow machine gets no more."""

from __future__ import annotations

import itertools
import signal
import threading
import time
from collections.abc import Sequence
from random import Random

from lib.soak import processes
from lib.soak.ledger import Kill, Ledger
from lib.soak.processes import Process
from lib.soak.server import Server
from lib.soak.site import JOB_MARKER, Site

VICTIMS = ("server", "runner", "agy")
_JOBS_PER_KILL = 5


class Killer:
    def __init__(self, servers: Sequence[Server], site: Site, ledger: Ledger, seed: int) -> None:
        self._servers, self._site, self._ledger = servers, site, ledger
        self._random = Random(f"{seed} killer")

    def run(self, stop: threading.Event) -> None:
        victims = itertools.cycle(VICTIMS)
        victim = next(victims)
        while not stop.wait(self._random.uniform(0, 0.1)):
            is_due = len(self._ledger.kills) * _JOBS_PER_KILL < len(self._ledger.tasks)
            if is_due and self._strike(victim):
                victim = next(victims)

    def _strike(self, victim: str) -> bool:
        number = self._random.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGTERM])
        began, job_id = time.time_ns(), None
        if victim == "server":
            hit = self._random.choice(self._servers).kill(number)
        else:
            job_of = self._job_of_runner if victim == "runner" else self._job_of_agy
            targets = [(it, job) for it in processes.descendants() if (job := job_of(it))]
            if not targets:
                return False
            # Most runners only wait in the queue; the youngest and the oldest are at work.
            targets.sort(key=lambda target: target[0].started)
            process, job_id = self._random.choice([*targets, *targets[:4], *targets[-1:] * 2])
            hit = process.send(number)
        if hit:
            self._ledger.kills.append(Kill(victim, job_id, began, time.time_ns()))
        return hit

    def _job_of_runner(self, process: Process) -> str | None:
        if "__runner" not in process.entries("cmdline"):
            return None
        # Its own job's lock is the first file that it opens, after the log that it is given.
        for file in process.open_files():
            if file.parent.parent == self._site.scratch.jobs and file.name != "runner.log":
                is_job = file.name == "lock" and file.parent.name != "queue"
                return file.parent.name if is_job else None
        return None

    def _job_of_agy(self, process: Process) -> str | None:
        if "--log-file" not in " ".join(process.entries("cmdline")):
            return None
        variables = (entry.partition("=") for entry in process.entries("environ"))
        return next((value for name, _, value in variables if name == JOB_MARKER), None)
