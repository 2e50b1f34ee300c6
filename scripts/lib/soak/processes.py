"""The processes that descend from this one, and the only way in which the soak signals any."""

from __future__ import annotations

import ctypes
import os
import signal
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

_PR_SET_CHILD_SUBREAPER = 36


@dataclass(frozen=True)
class Process:
    pid: int
    name: str
    parent: int
    is_zombie: bool
    started: int  # tells it from a later process with the same pid

    def entries(self, file: str) -> list[str]:
        """The parts of `cmdline` or `environ`; none once it has gone."""
        try:
            return os.fsdecode(Path(f"/proc/{self.pid}/{file}").read_bytes()).split("\0")
        except OSError:
            return []

    def open_files(self) -> list[Path]:
        """In the order of their descriptors."""
        files = []
        with suppress(OSError):
            for link in sorted(Path(f"/proc/{self.pid}/fd").iterdir(), key=lambda at: int(at.name)):
                with suppress(OSError):
                    files.append(link.readlink())
        return files

    def send(self, number: signal.Signals) -> bool:
        """Returns whether it was still there to be signalled."""
        try:
            handle = os.pidfd_open(self.pid)
        except OSError:
            return False
        try:
            # The handle stays with one process, so a pid reused after this test is safe.
            now = describe(self.pid)
            if now is None or now.started != self.started or now.is_zombie:
                return False
            signal.pidfd_send_signal(handle, number)
        except ProcessLookupError:
            return False
        finally:
            os.close(handle)
        return True


def adopt_orphans() -> None:
    """Keeps what a killed process leaves among our descendants, which shows that it is ours."""
    if ctypes.CDLL(None, use_errno=True).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0):
        raise OSError(ctypes.get_errno(), "the soak cannot adopt orphans")


def describe(pid: int) -> Process | None:
    try:
        head, _, tail = os.fsdecode(Path(f"/proc/{pid}/stat").read_bytes()).rpartition(")")
    except OSError:
        return None
    fields = tail.split()
    return Process(pid, head.partition("(")[2], int(fields[1]), fields[0] == "Z", int(fields[19]))


def descendants() -> list[Process]:
    """Reaps our own dead children on the way, as init would. Other zombies are listed."""
    pids = [int(entry.name) for entry in Path("/proc").iterdir() if entry.name.isdigit()]
    table = [process for pid in pids if (process := describe(pid))]
    family = [process for process in table if process.pid == os.getpid()]
    for elder in family:
        family += [
            process
            for process in table
            if process.parent == elder.pid and process.started >= elder.started
        ]
    found = []
    for process in family[1:]:
        if process.is_zombie and process.parent == os.getpid():
            with suppress(ChildProcessError):
                os.waitpid(process.pid, os.WNOHANG)
        else:
            found.append(process)
    return found


def end_descendants() -> None:
    while left := descendants():
        for process in left:
            process.send(signal.SIGKILL)
