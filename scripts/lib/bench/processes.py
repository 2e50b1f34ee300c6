"""What /proc says of a process."""

from __future__ import annotations

import re
import threading
from contextlib import suppress
from pathlib import Path

from lib.mcp_client import ServerError


class EndedError(ServerError):
    """The process is gone, or a zombie."""


class PeakWatch:
    """Finds the largest peak among a process and its descendants, `but` those of one program."""

    def __init__(self, pid: int, but: Path) -> None:
        self.largest = 0
        self._pid, self._but = pid, but
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._watch)

    def __enter__(self) -> None:
        self._thread.start()

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join()
        self._look(self._pid)

    def _watch(self) -> None:
        """The kernel forgets a peak when the process ends."""
        while not self._done.wait(0.002):
            self._look(self._pid)

    def _look(self, pid: int) -> None:
        with suppress(EndedError, OSError):
            peak = peak_resident_bytes(pid)
            if Path(f"/proc/{pid}/exe").readlink() != self._but:
                self.largest = max(self.largest, peak)
                for children in Path(f"/proc/{pid}/task").glob("*/children"):
                    for child in children.read_text().split():
                        self._look(int(child))


def is_alive(pid: int) -> bool:
    try:
        return resident_bytes(pid) >= 0
    except EndedError:
        return False


def parent(pid: int) -> int:
    return _status(pid, "PPid")


def resident_bytes(pid: int) -> int:
    return _status(pid, "VmRSS") * 1024


def peak_resident_bytes(pid: int) -> int:
    return _status(pid, "VmHWM") * 1024


def shared_libraries(pid: int) -> set[str]:
    maps = Path(f"/proc/{pid}/maps").read_text()
    return set(re.findall(r"/\S+\.so[.\d]*$", maps, re.MULTILINE))


def _status(pid: int, field: str) -> int:
    try:
        match = re.search(rf"\n{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    except (FileNotFoundError, ProcessLookupError):
        match = None
    if not match:
        raise EndedError(f"process {pid} has ended")
    return int(match[1])
