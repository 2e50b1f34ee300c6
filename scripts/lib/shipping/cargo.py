"""What cargo knows about this package and its dependencies."""

from __future__ import annotations

import json
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from lib.build import REPOSITORY

PROGRAM = "agy-mcp-server"
# Either one replaces the flags in .cargo/config.toml, static linking included.
OVERRIDING_VARIABLES = ("RUSTFLAGS", "CARGO_ENCODED_RUSTFLAGS")


@dataclass(frozen=True)
class Crate:
    name: str
    version: str
    folder: Path


def output(*arguments: str | Path, cwd: Path = REPOSITORY) -> str:
    return subprocess.check_output(["cargo", *arguments], cwd=cwd, encoding="utf-8")


@cache
def _locked() -> list[Crate]:
    packages = json.loads(output("metadata", "--locked", "--format-version=1"))["packages"]
    return [
        Crate(package["name"], package["version"], Path(package["manifest_path"]).parent)
        for package in packages
    ]


def version() -> str:
    return next(crate.version for crate in _locked() if crate.name == PROGRAM)


def dependencies() -> list[Crate]:
    return [crate for crate in _locked() if crate.name != PROGRAM]


def linked_dependencies(triple: str) -> list[Crate]:
    tree = output("tree", "--locked", "--edges=normal", "--prefix=none", "--target", triple)
    linked = [line.split()[:2] for line in tree.splitlines()]
    return [crate for crate in dependencies() if [crate.name, f"v{crate.version}"] in linked]
