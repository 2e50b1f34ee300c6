"""Tells whether anything in some folders has changed."""

from __future__ import annotations

import hashlib
import stat
from collections.abc import Sequence
from pathlib import Path

_PATHS_SHOWN = 4


class Fingerprint:
    def __init__(self, folders: Sequence[Path]) -> None:
        self._folders = folders
        self._entries = self._read()

    def changes(self) -> list[str]:
        """Since it was made or last asked."""
        before, self._entries = self._entries, self._read()
        paths = sorted({str(path) for path, _ in before ^ self._entries})
        return [f"{len(paths)} changed: {', '.join(paths[:_PATHS_SHOWN])}"] if paths else []

    def _read(self) -> set[tuple[Path, object]]:
        return {(path, _state(path)) for top in self._folders for path in top.rglob("*")}


def _state(path: Path) -> object:
    """With a file's time, since build tools go by it."""
    status = path.lstat()
    if stat.S_ISREG(status.st_mode):
        return status.st_mode, status.st_mtime_ns, hashlib.sha1(path.read_bytes()).digest()
    return path.readlink() if stat.S_ISLNK(status.st_mode) else status.st_mode
