"""Installs the pinned clients into a cache folder outside the repository."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

NPM_PACKAGES = (
    "@openai/codex@0.177.4",
    "@anthropic-ai/claude-code@2.1.358",
    "@google/gemini-cli@0.72.0",
    "@modelcontextprotocol/sdk@1.32.3",
    "@modelcontextprotocol/client@2.3.1",
    "conformance-handshake@npm:@modelcontextprotocol/conformance@0.1.16",
    "conformance-stateless@npm:@modelcontextprotocol/conformance@0.2.0-alpha.12",
)
PYTHON_PACKAGES = ("mcp==2.4.1",)


def default_folder() -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return cache / "agy-mcp-server/clients"


@dataclass(frozen=True)
class Installation:
    folder: Path
    npm_arguments: tuple[str, ...] = NPM_PACKAGES
    pip_arguments: tuple[str, ...] = PYTHON_PACKAGES

    @property
    def node_modules(self) -> Path:
        return self.folder / "node_modules"

    @property
    def python(self) -> Path:
        return self.folder / "venv/bin/python"

    def ensure(self) -> None:
        """Installs, unless the folder already holds these very versions."""
        stamp = self.folder / "installed.txt"
        pins = "\n".join(self.npm_arguments + self.pip_arguments)
        if stamp.exists() and stamp.read_text() == pins:
            return
        if not shutil.which("npm"):
            sys.exit("npm was not found. Node 20 or later is needed.")
        self.folder.mkdir(parents=True, exist_ok=True)
        npm = ["npm", "install", "--no-audit", "--no-fund", "--save-exact"]
        run_installer([*npm, "--prefix", self.folder, *self.npm_arguments])
        run_installer([sys.executable, "-m", "venv", self.folder / "venv"])
        run_installer([self.python, "-m", "pip", "install", "--quiet", *self.pip_arguments])
        stamp.write_text(pins)


def run_installer(command: Sequence[str | Path]) -> None:
    if subprocess.call(command, stdout=sys.stderr):
        sys.exit(f"This failed: {' '.join(map(str, command))}")
