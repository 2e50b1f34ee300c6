"""The repositories that editing jobs are measured on."""

from __future__ import annotations

import os
import shutil
import time
from pathlib import Path

from lib import git

GENERATED_FILES = 3000
_FILES_PER_FOLDER = 50
_LINES_PER_FILE = 128  # Of 32 bytes each.
_UNCOMMITTED_FILES = 10
_PACKAGES = 2000
# The files of each, in bytes: mostly small, and one bundle.
_PACKAGE_FILES = (*[4_000] * 29, 484_000)
DEPENDENCY_BYTES = _PACKAGES * sum(_PACKAGE_FILES)
# On a disk with coarse times, the server reads a file again until it is two seconds old.
_SETTLING_SECONDS = 2.1


def generate(project: Path, files: int) -> None:
    """No two files are alike, so a store saves nothing by sharing content."""
    for number in range(files):
        folder = project / f"module{number // _FILES_PER_FOLDER}"
        folder.mkdir(exist_ok=True)
        lines = f"This is source file {number:011}\n" * _LINES_PER_FILE
        (folder / f"file{number}.txt").write_text(lines)
    git.commit_everything(project)
    pack(project)


def install_dependencies(project: Path) -> Path:
    """Fills an ignored `node_modules`; returns its last file."""
    (project / ".gitignore").write_text("node_modules/\n")
    for package in range(_PACKAGES):
        folder = project / f"node_modules/package{package}"
        (folder / "lib").mkdir(parents=True)
        for number, size in enumerate(_PACKAGE_FILES):
            path = folder / (f"lib/part{number}.js" if number else "index.js")
            line = f"// {package:08} {number:07}\n"
            path.write_text(line * (size // len(line)))
    return path


def pack(project: Path) -> None:
    """As a clone's objects are."""
    git.run(project, "repack", "-adq", "--window=0")


def is_repository(folder: Path) -> bool:
    """A `.git` that points elsewhere would let a copy write to the original."""
    return (folder / ".git").is_dir() and not (folder / ".git").is_symlink()


def prepare(project: Path, original: Path | None) -> None:
    """Fills `project` with a copy of `original`, or generated files, and uncommitted work."""
    if original:
        copy(original, project)
    else:
        generate(project, GENERATED_FILES)
    # Never through a link, which may lead out of the copy.
    files = [path for path in tracked(project) if path.is_file() and path.resolve() == path]
    edited = files[:: max(1, len(files) // _UNCOMMITTED_FILES)][:_UNCOMMITTED_FILES]
    for number, path in enumerate(edited):
        with path.open("a") as file:
            file.write("Uncommitted work.\n")
        (project / f"untracked-work-{number}.txt").write_text(f"Draft {number}.\n")
    git.run(project, "add", "--", *(path.relative_to(project) for path in edited[::2]))


def tracked(project: Path) -> list[Path]:
    return [project / name for name in git.run(project, "ls-files", "-z").split("\0") if name]


def copy(original: Path, project: Path) -> None:
    shutil.copytree(original, project, symlinks=True, dirs_exist_ok=True)


def settle(project: Path) -> None:
    """Makes a fresh tree like one in daily use: on disk, aged, and known to git's index."""
    os.sync()
    time.sleep(_SETTLING_SECONDS)
    git.run(project, "status")
