"""The measure of a job whose agy prints a great deal."""

from __future__ import annotations

import math
import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from lib import stand_in
from lib.bench import processes
from lib.bench.contenders import Floor, Ours
from lib.bench.measures import INSTANT_ANSWER, Pairs, Rig, opened
from lib.mcp_client import ServerError

BYTES = 200_000_000


def flood(line_bytes: int, contender: Ours | Floor, rig: Rig) -> Pairs:
    """Bytes a second from the first to the reply, and the peaks of server and runner, summed."""
    gate, stamp = rig.scratch.root / "gate", rig.scratch.root / "stamp"
    script: stand_in.Script = [["wait", gate], ["stamp", stamp], ["flood", BYTES, line_bytes]]
    environment = rig.hanging_environment([*script, *INSTANT_ANSWER])

    def speed() -> float:
        return BYTES / (time.time_ns() - int(stamp.read_text())) * 1e9

    if isinstance(contender, Floor):
        gate.touch()
        while True:
            _drain(contender, rig, environment)
            yield speed(), math.nan
    with ThreadPoolExecutor(1) as watcher, opened(contender, rig, environment) as session:
        while True:
            gate.unlink(missing_ok=True)
            request = contender.begin_task(rig.scratch, session)
            runner = watcher.submit(_last_peak, processes.parent(rig.await_hanging_agy()))
            gate.touch()
            contender.answer(session.response_to(request))
            yield speed(), runner.result() + processes.peak_resident_bytes(session.process.pid)


def _drain(floor: Floor, rig: Rig, environment: dict[str, str]) -> None:
    with floor.spawn(rig.scratch, environment) as process:
        assert process.stdin and process.stdout
        process.stdin.close()
        read = 0
        while chunk := os.read(process.stdout.fileno(), 1 << 16):
            read += len(chunk)
    if process.returncode or read < BYTES:
        raise ServerError(f"the stand-in exited with {process.returncode} after {read} bytes")


def _last_peak(pid: int) -> int:
    """The kernel forgets a peak when the process ends, so it is read until then."""
    peak = processes.peak_resident_bytes(pid)
    with suppress(processes.EndedError):
        while True:
            time.sleep(0.002)
            peak = processes.peak_resident_bytes(pid)
    return peak
