"""What it costs on this machine to make a job outlive its server and a power cut."""

from __future__ import annotations

import itertools
import os
import subprocess
import time
from pathlib import Path

from lib.bench.contenders import Ours
from lib.bench.measures import Rig, Samples, since


def disk_sync(_: Ours, rig: Rig) -> Samples:
    record = rig.scratch.root / "record"
    while True:
        started = time.perf_counter()
        _write_whole(record)
        elapsed = since(started)
        record.unlink()
        yield elapsed


def durable_run(server: Ours, rig: Rig) -> Samples:
    """One more process, and a job's four syncs, one after another."""
    rig.scratch.jobs.mkdir()
    environment = rig.environment()
    for number in itertools.count():
        job = rig.scratch.jobs / str(number)
        started = time.perf_counter()
        subprocess.check_output([server.binary, "--version"], env=environment)
        job.mkdir()
        _write_whole(job / "record")
        _sync_folder(job)
        _sync_folder(job.parent)
        _write_whole(job / "result")
        yield since(started)


def _write_whole(record: Path) -> None:
    """As the server writes one: temporary file, sync, rename."""
    temporary = record.with_suffix(".tmp")
    with temporary.open("wb", buffering=0) as file:
        file.write(bytes(1024))
        os.fsync(file.fileno())
    temporary.rename(record)


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
