"""What it costs on this machine to make a job outlive its server and a power cut."""

from __future__ import annotations

import itertools
import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from lib.bench.contenders import Ours
from lib.bench.measures import Rig, Samples, since


def durable_result(_: Ours, rig: Rig) -> Samples:
    """What a runner syncs between agy's exit and the reply: the result, and then its name."""
    record = rig.scratch.root / "record"
    while True:
        started = time.perf_counter()
        _write_whole(record)
        _sync_folder(record.parent, os.fsync)
        elapsed = since(started)
        record.unlink()
        yield elapsed


def durable_run(server: Ours, rig: Rig) -> Samples:
    """One more process, and a job's five syncs, of which two are full, one after another."""
    rig.scratch.jobs.mkdir()
    environment = rig.environment()
    for number in itertools.count():
        job = rig.scratch.jobs / str(number)
        started = time.perf_counter()
        subprocess.check_output([server.binary, "--version"], env=environment)
        job.mkdir()
        _write_whole(job / "record")
        _sync_folder(job, os.fdatasync)
        _sync_folder(job.parent, os.fsync)
        _write_whole(job / "result")
        _sync_folder(job, os.fsync)
        yield since(started)


def _write_whole(record: Path) -> None:
    """As the server writes one: temporary file, sync, rename."""
    temporary = record.with_suffix(".tmp")
    with temporary.open("wb", buffering=0) as file:
        file.write(bytes(1024))
        os.fdatasync(file.fileno())
    temporary.rename(record)


def _sync_folder(folder: Path, sync: Callable[[int], None]) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        sync(descriptor)
    finally:
        os.close(descriptor)
