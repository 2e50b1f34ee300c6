"""Runs git in a scratch project, deaf to the user's own configuration."""

from __future__ import annotations

import os
import subprocess
from pathlib import Path

_ENVIRONMENT = {
    "PATH": os.environ.get("PATH", os.defpath),
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
}
# Upkeep in the background would disturb timings and copies.
_SETTINGS = ("user.name=Scratch", "user.email=scratch@example.com", "maintenance.auto=false")


def run(project: Path, *arguments: str | Path) -> str:
    settings = [part for setting in _SETTINGS for part in ("-c", setting)]
    command: list[str | Path] = ["git", *settings, *arguments]
    return os.fsdecode(subprocess.check_output(command, cwd=project, env=_ENVIRONMENT))


def commit_everything(project: Path) -> None:
    """Makes the folder a repository with one commit."""
    run(project, "init", "--quiet")
    run(project, "add", "--all")
    run(project, "commit", "--quiet", "--message=Start")
