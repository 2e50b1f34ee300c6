"""Where a server keeps the copies of isolated jobs."""

from __future__ import annotations

from pathlib import Path

from lib.scratch import Scratch, remove


def folder(scratch: Scratch) -> Path:
    """It holds slots, named `<project's key>-<number>`. A slot holds one copy."""
    return scratch.home / "agy-mcp-work"


def remove_all(scratch: Scratch) -> None:
    """The next isolated job then has to make a new one."""
    remove(folder(scratch))
