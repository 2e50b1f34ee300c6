"""The other servers that can be installed from a registry, with their default settings."""

from __future__ import annotations

import os
import subprocess
from abc import abstractmethod
from pathlib import Path

from lib.bench.contenders import PROMPT, Server
from lib.clients.install import Installation
from lib.mcp_client import Json, Session
from lib.scratch import Scratch

_BRIDGE, _BRIDGE_VERSION = "agy-bridge", "0.4.1"
_SLIM, _SLIM_VERSION = "antigravity-cli-mcp-slim", "0.2.1"


class Rival(Server):
    def __init__(self, installation: Installation) -> None:
        self._installation = installation

    @abstractmethod
    def _command(self) -> list[str | Path]: ...

    def start(self, scratch: Scratch, environment: dict[str, str]) -> Session:
        # Both look for `agy` on PATH.
        agy = scratch.root / "bin/agy"
        if not agy.exists():
            agy.parent.mkdir()
            agy.symlink_to(environment["ANTIGRAVITY_MCP_AGY_PATH"])
        path = f"{agy.parent}{os.pathsep}{environment['PATH']}"
        environment = {**environment, "PATH": path, "TMPDIR": str(scratch.root)}
        return Session(self._command(), environment, scratch.project, stderr=subprocess.DEVNULL)


class Bridge(Rival):
    name = f"{_BRIDGE} {_BRIDGE_VERSION}"

    def _command(self) -> list[str | Path]:
        return ["node", self._installation.node_modules / _BRIDGE / "dist/index.js"]

    def read_only_call(self, scratch: Scratch) -> tuple[str, Json]:
        return "delegate", {"prompt": PROMPT, "cwd": str(scratch.project)}

    def installed_files(self) -> list[Path]:
        return _files(self._installation.node_modules)


class Slim(Rival):
    name = f"{_SLIM} {_SLIM_VERSION}"

    def _command(self) -> list[str | Path]:
        return [self._installation.python.with_name(_SLIM)]

    def read_only_call(self, scratch: Scratch) -> tuple[str, Json]:
        return "consult_agy", {"query": PROMPT, "directory": str(scratch.project)}

    def installed_files(self) -> list[Path]:
        """Without compiled caches, and the tools that every environment starts with."""
        tools = ("pip", "setuptools", "pkg_resources", "_distutils_hack")
        packages = self._installation.python.parents[1].glob("lib/*/site-packages/*")
        own = [package for package in packages if not package.name.startswith(tools)]
        return [path for package in own for path in _files(package) if path.suffix != ".pyc"]


def install(folder: Path) -> list[Rival]:
    """No code of theirs runs here, where there is still a network."""
    installation = Installation(
        folder,
        ("--ignore-scripts", f"{_BRIDGE}@{_BRIDGE_VERSION}"),
        ("--only-binary=:all:", f"{_SLIM}=={_SLIM_VERSION}"),
    )
    installation.ensure()
    return [Bridge(installation), Slim(installation)]


def _files(top: Path) -> list[Path]:
    return [path for path in (top, *top.rglob("*")) if path.is_file() and not path.is_symlink()]
