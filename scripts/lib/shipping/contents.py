"""Faults that show in a released file without running it."""

from __future__ import annotations

import os
import re
import subprocess
from pathlib import Path

from lib.build import REPOSITORY
from lib.shipping import archives, cargo

SIZE_LIMIT = 4_000_000


def wrong_sum(archive: Path) -> list[str]:
    """Asks sha256sum, as a user would."""
    command = ["sha256sum", "--check", "--strict", archives.sum_file(archive).name]
    check = subprocess.run(command, cwd=archive.parent, capture_output=True, text=True)
    said = (check.stdout + check.stderr).strip()
    return [] if said == f"{archive.name}: OK" else [said]


def builders_paths(folder: Path) -> list[str]:
    marks = {str(Path.home() / name) for name in (".cache", ".cargo", ".rustup")}
    marks.add(f"{REPOSITORY}{os.sep}")
    # A registry's folder is named for its host.
    parents = {crate.folder.parent for crate in cargo.dependencies()}
    marks |= {parent.name for parent in parents if REPOSITORY not in parent.parents}
    faults = []
    for path in filter(Path.is_file, sorted(folder.rglob("*"))):
        data, name = path.read_bytes(), path.relative_to(folder)
        faults += [f"{name} holds {mark}" for mark in sorted(marks) if os.fsencode(mark) in data]
    return faults


def not_static(program: Path) -> list[str]:
    kind = subprocess.check_output(["file", "--brief", program], text=True).strip()
    return [] if re.search("static(ally|-pie) linked", kind) else [kind]


def too_large(program: Path) -> list[str]:
    size = program.stat().st_size
    return [] if size <= SIZE_LIMIT else [f"it has {size:,} bytes"]
