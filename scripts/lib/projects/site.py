"""A project on disk, as its user has it: installed, built, tested and committed."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from lib import git
from lib.projects.project import NAME, TOP, Project
from lib.scratch import Scratch

FIRST_NUMBER = 2
_PATIENCE_SECONDS = 300


class SetupError(Exception):
    """The project does not work even without a job."""


class Site:
    def __init__(
        self, project: Project, scratch: Scratch, agy: Path, tools: Mapping[str, str]
    ) -> None:
        self.project, self.scratch = project, scratch
        self.folder = scratch.project / NAME
        temporary = scratch.root / "tmp"
        temporary.mkdir()
        variables = {**tools, **project.variables, "TMPDIR": str(temporary)}
        if project.first_on_path:
            variables["PATH"] = project.first_on_path + os.pathsep + variables["PATH"]
        self.environment = scratch.environment(agy)
        self.environment.update((name, self.filled(text)) for name, text in variables.items())

    def filled(self, text: str) -> str:
        return text.replace(TOP, str(self.scratch.project))

    def build(self) -> None:
        self.folder.mkdir()
        for name, text in self.project.files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(self.filled(text))
        self.write_code(FIRST_NUMBER)
        self._run(self.project.setup)
        self._run(self.project.check)
        git.commit_everything(self.folder)

    def write_code(self, number: int) -> None:
        (self.folder / self.project.source).write_text(self.project.code(number))

    def users_folders(self) -> list[Path]:
        pattern = self.project.environment_in_home
        in_home = list(self.scratch.home.glob(pattern)) if pattern else []
        if pattern and not in_home:
            raise SetupError(f"there is no ~/{pattern}")
        return [self.scratch.project, *in_home]

    def _run(self, line: str) -> None:
        done = subprocess.run(
            ["bash", "-ec", self.filled(line)],
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=_PATIENCE_SECONDS,
        )
        if done.returncode:
            raise SetupError(f"`{line}` failed:\n{(done.stdout + done.stderr)[-2000:]}")
