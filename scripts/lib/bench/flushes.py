"""Counts disk flushes with strace: the full ones, and all calls that sync."""

from __future__ import annotations

import json
import re
import shutil
import subprocess
import uuid
from pathlib import Path

from lib import stand_in
from lib.bench import large, projects
from lib.bench.contenders import PROMPT, Ours
from lib.bench.measures import INSTANT_ANSWER, Pairs, Rig, opened, require
from lib.mcp_client import Json, ServerError

UNDONE_FILES = 200
# Where Linux makes these calls, macOS empties the drive's cache; where it makes the others, not.
_FULL = ("fsync", "syncfs", "sync")
_CHEAP = ("fdatasync", "sync_file_range")


def read_job(server: Ours, rig: Rig) -> Pairs:
    while True:
        yield _traced(server, rig, "run", "--read-only", PROMPT)[0]


def edit_job(server: Ours, rig: Rig) -> Pairs:
    """The warm-up is the project's first job."""
    projects.generate(rig.scratch.project, UNDONE_FILES)
    while True:
        edits = [["write", f"module0/file{n}.txt", str(uuid.uuid4())] for n in range(3)]
        counts, report = _traced(server, rig, "run", stand_in.prompt([*edits, *INSTANT_ANSWER]))
        require(report["changes"]["total_files"] == len(edits), report)
        yield counts


def undo(server: Ours, rig: Rig) -> Pairs:
    with opened(server, rig, rig.instant_environment()) as session:
        job = large.rewrite_all(session, rig.scratch.project, UNDONE_FILES)
        while True:
            counts, reply = _traced(server, rig, "undo", "--all", job["job_id"])
            require(reply["total_files"] == UNDONE_FILES, reply)
            yield counts
            session.call("antigravity_job_apply", job)


def _traced(server: Ours, rig: Rig, command: str, *words: str) -> tuple[tuple[int, int], Json]:
    """strace waits for the runner too, so what that does after the reply counts."""
    if not shutil.which("strace"):
        raise ServerError("strace is not installed")
    log = rig.scratch.root / "strace.log"
    strace: list[str | Path] = ["strace", "-fo", log, "-e", f"trace={','.join(_FULL + _CHEAP)}"]
    done = subprocess.run(
        [*strace, server.binary, command, "--json", *words],
        env=rig.instant_environment(),
        cwd=rig.scratch.project,
        capture_output=True,
        text=True,
    )
    require(done.returncode == 0, {"stdout": done.stdout, "stderr": done.stderr})
    calls = re.findall(r"^\d+ +(\w+)\(", log.read_text(), re.MULTILINE)
    return (sum(call in _FULL for call in calls), len(calls)), json.loads(done.stdout)
