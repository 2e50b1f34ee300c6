"""Cuts a script off from every network but its own loopback. Linux only."""

from __future__ import annotations

import fcntl
import os
import shutil
import socket
import struct
import subprocess
import sys
from collections.abc import Sequence

_ALREADY_CONFINED = "AGY_MCP_SCRIPT_CONFINED"
_SIOCSIFFLAGS = 0x8914
_IFF_UP = 1


def confine_to_loopback(further_arguments: Sequence[str] = ()) -> None:
    """Restarts this script in a new network namespace, and returns only there."""
    if not os.environ.pop(_ALREADY_CONFINED, None):
        unshare = ["unshare", "-n" if os.geteuid() == 0 else "-rn"]
        if not shutil.which("unshare") or subprocess.call([*unshare, "true"]):
            sys.exit("No network namespace could be made, and third-party code runs only in one.")
        sys.stdout.flush()
        command = [*unshare, sys.executable, *sys.argv, *further_arguments]
        os.execvpe("unshare", command, {**os.environ, _ALREADY_CONFINED: "1"})
    with socket.socket() as handle:
        fcntl.ioctl(handle, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
