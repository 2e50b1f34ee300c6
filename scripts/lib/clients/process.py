"""Runs a third-party client with an empty home, a small environment and a time limit."""

from __future__ import annotations

import os
import shutil
import signal
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from lib.scratch import Scratch

TIME_LIMIT_SECONDS = 120


class ClientError(Exception):
    """A client failed; the message ends with what it said."""


def search_path() -> str:
    return f"{Path(shutil.which('node') or '/usr/bin/node').parent}:/usr/bin:/bin"


def run_client(
    command: Sequence[str | Path], scratch: Scratch, environment: Mapping[str, str]
) -> str:
    """Returns the client's stdout."""
    temporary = scratch.root / "tmp"
    temporary.mkdir(exist_ok=True)
    base = {
        "HOME": str(scratch.home),
        "TMPDIR": str(temporary),
        "LANG": "C.UTF-8",
        "PATH": search_path(),
    }
    # Files rather than pipes, which a client's children could hold open.
    stdout, stderr = scratch.root / "client.stdout", scratch.root / "client.stderr"
    with stdout.open("wb") as output, stderr.open("wb") as errors:
        process = subprocess.Popen(
            command,
            env={**base, **environment},
            cwd=scratch.project,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=errors,
            start_new_session=True,
        )
    try:
        status = process.wait(TIME_LIMIT_SECONDS)
        fault = f"exited with status {status}" if status else None
    except subprocess.TimeoutExpired:
        fault = f"was still running after {TIME_LIMIT_SECONDS} s"
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
    printed = stdout.read_text(errors="replace")
    if fault:
        said = printed + stderr.read_text(errors="replace")
        raise ClientError(f"the client {fault}:\n{said[-2000:]}")
    return printed
