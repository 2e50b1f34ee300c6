"""Uses what `config CLIENT` prints as a user would, and has the client connect."""

from __future__ import annotations

import re
import shutil
from pathlib import Path

from lib.clients.agent import SERVER_NAME, Agent
from lib.clients.claude import Claude
from lib.clients.codex import Codex
from lib.clients.drive import drive
from lib.clients.install import Installation
from lib.clients.process import run_client, search_path
from lib.scratch import Scratch


def check(
    client: str, folder: str, server: Path, installation: Installation, scratch: Scratch
) -> list[str]:
    # A copy, since the server would see through a link.
    copy = scratch.root / folder / server.name
    copy.parent.mkdir()
    shutil.copy(server, copy)
    printed = run_client([copy, "config", client], scratch, {})
    if client == "codex":
        (scratch.home / ".codex").mkdir()
        with (scratch.home / ".codex/config.toml").open("a", encoding="utf-8") as file:
            file.write(printed)
        return _calls_a_tool(Codex, installation, scratch)
    _shell(printed, installation, scratch)
    if client == "claude":
        return _calls_a_tool(Claude, installation, scratch)
    # Gemini CLI starts no server in a folder that its user has not trusted.
    listed = _shell("GEMINI_CLI_TRUST_WORKSPACE=true gemini mcp list 2>&1", installation, scratch)
    connected = re.search(rf"\b{SERVER_NAME}: .* Connected", listed)
    return [] if connected else [f"not connected: {listed}"]


def _calls_a_tool(agent: type[Agent], installation: Installation, scratch: Scratch) -> list[str]:
    """For clients whose `mcp list` connects to nothing in a new home."""
    shown = drive(agent("antigravity_job_status", {}), installation, scratch, registration={})
    return [] if re.search(r'jobs\\*":\[\]', shown) else [f"no list of jobs in: {shown}"]


def _shell(command: str, installation: Installation, scratch: Scratch) -> str:
    path = f"{installation.node_modules / '.bin'}:{search_path()}"
    return run_client(["sh", "-c", command], scratch, {"PATH": path})
