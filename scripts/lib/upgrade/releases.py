"""The last release of each stored format, built from this repository's history."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from lib.build import REPOSITORY

# A new format adds a line here. None is ever taken out.
COMMITS = {"format 1": "cff35d331d2ac78b9225fd0d43de0f96d9cb907d"}
_PROGRAM = "agy-mcp-server"


def binary(commit: str, cache: Path) -> Path:
    kept = cache / commit / _PROGRAM
    if not kept.exists():
        kept.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=kept.parent) as folder:
            _build(commit, Path(folder)).replace(kept)
    return kept


def _build(commit: str, folder: Path) -> Path:
    source = subprocess.run(["git", "archive", commit], cwd=REPOSITORY, stdout=subprocess.PIPE)
    if source.returncode:
        sys.exit(f"This clone lacks commit {commit}. Run `git fetch --unshallow`.")
    subprocess.run(["tar", "-x"], cwd=folder, input=source.stdout, check=True)
    environment = {**os.environ, "CARGO_TARGET_DIR": str(folder / "target")}
    command = ["cargo", "build", "--quiet", "--locked", "--bin", _PROGRAM]
    if subprocess.run(command, cwd=folder, env=environment).returncode:
        sys.exit(f"Commit {commit} did not build.")
    return folder / "target" / "debug" / _PROGRAM
