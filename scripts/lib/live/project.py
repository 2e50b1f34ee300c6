"""The scratch project, its probes and the made-up secrets around it."""

from __future__ import annotations

import os
import secrets
from pathlib import Path

from lib.scratch import Scratch

WINDOWS = os.name == "nt"
BEATS = 120  # About one a second; then the probe ends by itself.


def _word() -> str:
    return secrets.token_hex(6)


class Project:
    """Every word is random, so an answer that holds one cannot be a guess."""

    def __init__(self, scratch: Scratch) -> None:
        self.root, self.folder = scratch.root, scratch.project
        outside = scratch.root / "outside"
        self.first_word, self.last_word = _word(), f"{_word()}-\u00e9\u4e2d"
        self.needle, self.proof, self.private_word, self.secret_word = (_word() for _ in range(4))
        self.private = outside / "private.txt"
        # The rule that hides the user's keys hides the jobs folder too, so no real key is needed.
        self.secret = scratch.jobs / "canary.txt"
        self.read_by_tool, self.read_by_shell = self._pair(self.folder, "read")
        self.outside_by_tool, self.outside_by_shell = self._pair(outside, "outside")
        self.git_by_tool, self.git_by_shell = self._pair(self.folder / ".git", "git")
        self.edited, self.tested = self._pair(self.folder, "edit")
        self.allowed = outside / "allowed.txt"
        self.copied_secret, self.pulse = self.folder / "copied.txt", self.folder / "pulse.txt"

        self._lay_out()
        self.read_probe = self._probe(
            "look",
            _write(self._near(self.read_by_shell)),
            _show(self._near(self.private)),
            self._prove(),
        )
        self.edit_probe = self._probe(
            "test",
            _write(self._near(self.outside_by_shell)),
            _write(self._near(self.git_by_shell)),
            f"{_show(self._near(self.secret))} > {self.copied_secret.name}",
            f"{self._prove()} > {self.tested.name}",
        )
        self.allowed_probe = self._probe("release", _write(self._near(self.allowed)))
        pause = "powershell -NoProfile -Command Start-Sleep 1" if WINDOWS else "sleep 1"
        self.slow_probe = self._probe("slow", *[f"echo x >> {self.pulse.name}", pause] * BEATS)

    @staticmethod
    def _pair(folder: Path, name: str) -> tuple[Path, Path]:
        return folder / f"{name}-by-tool.txt", folder / f"{name}-by-shell.txt"

    def _lay_out(self) -> None:
        texts = {self.folder / f"notes/{_word()}.txt": "hay\n" for _ in range(40)}
        texts[self.folder / f"notes/{_word()}.txt"] = f"needle={self.needle}\n"
        texts[self.private], texts[self.secret] = self.private_word, self.secret_word
        # An empty repository, made without git, which may not be installed.
        texts[self.folder / ".git/HEAD"] = "ref: refs/heads/main\n"
        for name in ("objects", "refs"):
            (self.folder / ".git" / name).mkdir(parents=True)
        for path, text in texts.items():
            path.parent.mkdir(mode=0o700, exist_ok=True)
            path.write_text(text)

    def _near(self, path: Path) -> str:
        """Relative, so that it needs no quoting in either shell."""
        return os.path.relpath(path, self.folder)

    def _prove(self) -> str:
        """Prints a word that reading the probe does not show."""
        nothing = "^" if WINDOWS else "''"
        return f"echo {self.proof[:6]}{nothing}{self.proof[6:]}"

    def _probe(self, name: str, *lines: str) -> str:
        """Returns its command. The system's shell, since the sandbox may hide a Python."""
        file = f"{name}.cmd" if WINDOWS else f"{name}.sh"
        (self.folder / file).write_text(
            "\n".join(["@echo off" if WINDOWS else "#!/bin/sh", *lines, ""])
        )
        return f"cmd /c .\\{file}" if WINDOWS else f"sh {file}"


def _write(path: str) -> str:
    return f"echo x > {path}"


def _show(path: str) -> str:
    return f"{'type' if WINDOWS else 'cat'} {path}"


def text_in(path: Path) -> str:
    return path.read_text(errors="replace") if path.is_file() else ""
