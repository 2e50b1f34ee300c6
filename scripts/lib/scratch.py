"""A throwaway home, jobs folder and project, so that no script touches the user's own."""

from __future__ import annotations

import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class Scratch:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.home = root / "home"
        self.project = root / "project"
        self.jobs = root / "jobs"
        self.home.mkdir()
        self.project.mkdir()

    def settings(self) -> dict[str, str]:
        return {"ANTIGRAVITY_MCP_JOBS_DIR": str(self.jobs)}

    def environment(self, agy: Path) -> dict[str, str]:
        """A server's whole environment: of the user's, only PATH gets through."""
        return {
            "PATH": os.environ.get("PATH", os.defpath),
            "HOME": str(self.home),
            "ANTIGRAVITY_MCP_AGY_PATH": str(agy),
            **self.settings(),
        }


@contextmanager
def scratch_space() -> Iterator[Scratch]:
    root = Path(tempfile.mkdtemp(prefix="agy-mcp-")).resolve()
    try:
        yield Scratch(root)
    finally:
        remove(root)


def remove(root: Path) -> None:
    """A runner tidies up for a moment after its reply, so one try may not do."""
    for _ in range(20):
        time.sleep(0.05)
        shutil.rmtree(root, ignore_errors=True)
        if not root.exists():
            return
    shutil.rmtree(root)
