"""The measures of isolated jobs, each beside the usual ways to get a second tree."""

from __future__ import annotations

import os
import random
import subprocess
import tempfile
import time
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median

from lib import copies, git, jobs, stand_in
from lib.bench import crates, projects
from lib.bench.contenders import Ours
from lib.bench.measures import INSTANT_ANSWER, Figures, Rig, opened, require, since
from lib.mcp_client import Session

MANY_FILES = 100_000
_FILES_BESIDE_DEPENDENCIES = 2_000
_EDITED, _ADDED = "bench-edited.txt", "bench-added.txt"
_REPEATS = 3
_TIDYING_SECONDS = 0.5

# Fills the project; returns the paths that a copy must hold, for agy to look for.
Maker = Callable[[Rig], Sequence[Path]]


def small_repository(rig: Rig) -> Sequence[Path]:
    projects.copy(rig.repository, rig.scratch.project)
    return []


def many_files(rig: Rig) -> Sequence[Path]:
    projects.generate(rig.scratch.project, MANY_FILES)
    return projects.tracked(rig.scratch.project)[-1:]


def many_dependencies(rig: Rig) -> Sequence[Path]:
    projects.generate(rig.scratch.project, _FILES_BESIDE_DEPENDENCIES)
    return [projects.install_dependencies(rig.scratch.project)]


def copying(make: Maker, server: Ours, rig: Rig) -> Figures:
    """A first job until agy has its prompt, a whole later job, `cp -a` and `git worktree add`."""
    project, stamp = rig.scratch.project, rig.scratch.root / "stamp"
    needs = [["require", path.relative_to(project)] for path in make(rig)]
    (project / _EDITED).write_text("Before.\n")
    projects.settle(project)

    def job(session: Session) -> None:
        text = f"{uuid.uuid4()}\n"
        writes = [["write", name, text] for name in (_EDITED, _ADDED)]
        _run(session, [["stamp", stamp], *needs, *writes], {_EDITED, _ADDED})

    def ours() -> tuple[float, ...]:
        _forget_copies(rig)
        with opened(server, rig, rig.instant_environment()) as session:
            _rest()
            called = time.time_ns()
            job(session)
            first = (int(stamp.read_text()) - called) / 1e6
            return first, median(_timed(lambda: job(session)) for _ in range(_REPEATS))

    def peers() -> tuple[float, ...]:
        command: list[str | Path] = ["cp", "-a", project, _new_path(rig)]
        return _timed(lambda: subprocess.check_call(command)), _timed(lambda: _worktree(rig))

    while True:
        yield _in_any_order(ours, peers)


def cargo_test(server: Ours, rig: Rig) -> Figures:
    """From nothing to a passing test of an edit: in a new copy, a reused one and a new worktree."""
    project = rig.scratch.project
    environment = crates.write_project(rig.scratch, rig.instant_environment())

    def test(folder: Path) -> None:
        done = subprocess.run(
            crates.TEST, shell=True, cwd=folder, env=environment, capture_output=True, text=True
        )
        require(not done.returncode, {"cargo": done.stderr})

    def job(session: Session) -> None:
        edit = ["write", crates.SOURCE, crates.edited_source()]
        _run(session, [edit], {crates.SOURCE}, verify_command=crates.TEST)

    def ours() -> tuple[float, ...]:
        _forget_copies(rig)
        with opened(server, rig, environment) as session:
            return _timed(lambda: job(session)), _timed(lambda: job(session))

    def in_worktree() -> None:
        folder = _worktree(rig)
        (folder / crates.SOURCE).write_text(crates.edited_source())
        test(folder)

    test(project)
    projects.settle(project)
    while True:
        yield _in_any_order(ours, lambda: (_timed(in_worktree),))


def _run(session: Session, steps: stand_in.Script, changed: set[str], **options: object) -> None:
    task = {"prompt": stand_in.prompt([*steps, *INSTANT_ANSWER]), "isolate": True, **options}
    report = jobs.run_to_end(session, task)[-1]
    reported = {file["path"] for file in report.get("changes", {}).get("files", [])}
    require(report["status"] == "succeeded" and reported == changed, report)


def _worktree(rig: Rig) -> Path:
    folder = _new_path(rig)
    git.run(rig.scratch.project, "worktree", "add", "--quiet", "--detach", folder)
    return folder


def _forget_copies(rig: Rig) -> None:
    """Moves them aside: on ext4, removing many files slows whoever makes files next."""
    _rest()
    for folder in (copies.folder(rig.scratch), rig.scratch.jobs):
        if folder.exists():
            folder.rename(_new_path(rig))


def _new_path(rig: Rig) -> Path:
    return Path(tempfile.mkdtemp(dir=rig.scratch.root)) / "tree"


def _in_any_order(*sides: Callable[[], tuple[float, ...]]) -> tuple[float, ...]:
    """Takes them shuffled; returns their figures in the order given."""
    taken = {side: side() for side in random.sample(sides, len(sides))}
    return tuple(figure for side in sides for figure in taken[side])


def _timed(work: Callable[[], object]) -> float:
    _rest()
    started = time.perf_counter()
    work()
    return since(started)


def _rest() -> None:
    """Nobody pays for what the one before left unwritten, or tidies after its reply."""
    time.sleep(_TIDYING_SECONDS)
    os.sync()
