"""Each way to build and install that docs/install.md gives. Each returns the installed program."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from lib.build import REPOSITORY
from lib.shipping import archives, cargo


def from_package(work: Path) -> Path:
    # Verifying would only repeat the build that follows.
    cargo.output("package", "--quiet", "--locked", "--no-verify", "--target-dir", work)
    name = f"{cargo.PROGRAM}-{cargo.version()}"
    subprocess.run(["tar", "-xzf", f"package/{name}.crate"], cwd=work, check=True)
    return _install(work, work / name, ["--path", "."])


def from_git(work: Path) -> Path:
    static = ["env", "RUSTFLAGS=-Ctarget-feature=+crt-static"]
    return _install(work, work, ["--git", REPOSITORY.as_uri()], static)


def from_bundle(work: Path) -> Path:
    source = archives.unpack(archives.for_source(), work)
    (empty := work / "cargo-home").mkdir()
    cut_off = ["unshare", "--map-root-user", "--net", "env", f"CARGO_HOME={empty}"]
    return _install(work, source, ["--path", ".", "--offline"], cut_off)


def _install(work: Path, cwd: Path, arguments: list[str], wrapper: Sequence[str] = ()) -> Path:
    root = work / "installed"
    command = [*wrapper, "cargo", "install", "--quiet", "--locked", *arguments, f"--root={root}"]
    # A user has none of our flags, and no earlier build to lean on.
    environment = {
        name: value
        for name, value in os.environ.items()
        if name not in cargo.OVERRIDING_VARIABLES and not name.startswith("CARGO_TARGET_")
    }
    subprocess.run(command, cwd=cwd, env=environment, check=True)
    return root / "bin" / cargo.PROGRAM
