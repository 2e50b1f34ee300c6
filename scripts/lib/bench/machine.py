"""Describes the machine, without anything that names it or its user."""

from __future__ import annotations

import os
import platform
import re
import subprocess
from pathlib import Path


def describe(folder: Path) -> str:
    """The file system is that of `folder`."""
    model = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
    mounts = subprocess.check_output(["findmnt", "-no", "FSTYPE", "--target", folder], text=True)
    # What follows the numbers may be a host's or a builder's name.
    kernel = re.split(r"[^\d.]", platform.release())[0]
    return (
        f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores, "
        f"Linux {kernel}, {mounts.split()[-1]}, load {os.getloadavg()[0]:.1f}"
    )
