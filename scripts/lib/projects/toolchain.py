"""Installs the pinned tools that the projects are built with, and all that they would download."""

from __future__ import annotations

import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from lib import build
from lib.clients.install import Installation, run_installer

_NPM_PACKAGES = ("pnpm@12.31.0",)
_PYTHON_PACKAGES = ("uv==0.14.1", "cmake==4.5.2", "ninja==1.13.2", "poetry==2.5.4")
_WHEELS = ("pytest==9.2.0", "setuptools==84.2.1")
_GO = "go-nocgo=1.26.3"
_CONDA_PYTHON = ("python=3.12", "pip")
_OF_THE_MACHINE = ("node", "npm", "git", "make", "cc")


@dataclass(frozen=True)
class Toolchain:
    folder: Path

    def ensure(self, conda: bool) -> None:
        """The only step that needs a network."""
        installation = Installation(self.folder, _NPM_PACKAGES, _PYTHON_PACKAGES)
        installation.ensure()
        download = ["-m", "pip", "download", "--quiet", "--only-binary=:all:", "--dest"]
        self._fetch("wheels", [str(installation.python), *download], _WHEELS)
        root = f"--root-prefix={self.folder / 'mamba'}"
        create = ["micromamba", "create", "-qy", root, "--override-channels", "-c", "conda-forge"]
        self._fetch("go", [*create, "--prefix"], (_GO,))
        if conda:
            self._fetch("conda", [*create, "--prefix"], _CONDA_PYTHON)

    def environment(self, links: Path) -> dict[str, str]:
        """Finds the tools through a new folder of links, and keeps them offline."""
        links.mkdir()
        for name, program in self._programs().items():
            (links / name).symlink_to(program)
        wheels = str(self.folder / "wheels")
        return {
            "PATH": os.pathsep.join([str(links), str(build.rust_programs()), os.defpath]),
            "LANG": "C.UTF-8",
            "PIP_NO_INDEX": "1",
            "PIP_FIND_LINKS": wheels,
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            # Whatever goes wrong, nothing is installed into the machine's own Python.
            "PIP_REQUIRE_VIRTUALENV": "1",
            "UV_OFFLINE": "1",
            "UV_FIND_LINKS": wheels,
            "npm_config_offline": "true",
            "npm_config_update_notifier": "false",
            "pnpm_config_offline": "true",
            "pnpm_config_update_notifier": "false",
            "CARGO_NET_OFFLINE": "true",
            "GOPROXY": "off",
            "MAMBA_ROOT_PREFIX": str(self.folder / "mamba"),
            "CONDA_ORIGINAL": str(self.folder / "conda"),
        }

    def _programs(self) -> dict[str, Path]:
        found = {name: shutil.which(name) for name in (*_OF_THE_MACHINE, "micromamba")}
        if missing := [name for name in _OF_THE_MACHINE if not found[name]]:
            sys.exit(f"Not found: {', '.join(missing)}.")
        from_pip = ("uv", "cmake", "ctest", "ninja", "poetry")
        return {
            **{name: Path(path) for name, path in found.items() if path},
            **{name: self.folder / "venv/bin" / name for name in from_pip},
            **dict.fromkeys(("python", "python3"), Path(sys.executable).resolve()),
            "pnpm": self.folder / "node_modules/.bin/pnpm",
            "go": self.folder / "go/bin/go",
        }

    def _fetch(self, name: str, command: list[str], pins: tuple[str, ...]) -> None:
        """Runs `command FOLDER PINS`, unless the folder already holds these very versions."""
        folder, stamp = self.folder / name, self.folder / f"{name}.txt"
        if stamp.exists() and stamp.read_text() == "\n".join(pins):
            return
        if not shutil.which(command[0]):
            sys.exit(f"{command[0]} is needed to fetch {', '.join(pins)}.")
        shutil.rmtree(folder, ignore_errors=True)
        run_installer([*command, folder, *pins])
        stamp.write_text("\n".join(pins))
