"""What /proc says of a process."""

from __future__ import annotations

import re
from pathlib import Path

from lib.mcp_client import ServerError


class EndedError(ServerError):
    """The process is gone, or a zombie."""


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
