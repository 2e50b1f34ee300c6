"""Lays out the source bundle: the tracked files, and every crate that they need."""

from __future__ import annotations

import shutil
import subprocess
from pathlib import Path

from lib.build import REPOSITORY
from lib.shipping import cargo

_USE_VENDORED_CRATES = """
[source.crates-io]
replace-with = "vendored-sources"

[source.vendored-sources]
directory = "vendor"
"""


def lay_out(folder: Path) -> None:
    tracked = subprocess.check_output(["git", "ls-files", "-z"], cwd=REPOSITORY, encoding="utf-8")
    for name in filter(None, tracked.split("\0")):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(REPOSITORY / name, folder / name)
    # The settings that cargo prints hold this folder's absolute path, so we write our own.
    cargo.output("vendor", "--quiet", "--locked", "--respect-source-config", folder / "vendor")
    with (folder / ".cargo/config.toml").open("ab") as config:
        config.write(_USE_VENDORED_CRATES.encode())
