"""The measures of jobs that change very many files, or one very large file."""

from __future__ import annotations

import math
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from lib import git, jobs, stand_in
from lib.bench import processes, projects
from lib.bench.contenders import Ours
from lib.bench.measures import INSTANT_ANSWER, Figures, Rig, opened, require, since
from lib.mcp_client import Json, Session, report_of

BIG_FILE, BIG_MIB = "big.txt", 250
SMALL_TEXT = "Small.\n"
_LINE = "x" * 127 + "\n"
GROW_FILE = ["write", BIG_FILE, _LINE, (BIG_MIB << 20) // len(_LINE)]
_ADDED = "Changed"
# The step that puts a line in front of each generated file.
REWRITE_ALL = ["run", "sh", "-c", f"find module* -type f -exec sed -i '1i {_ADDED}' {{}} +"]
_DIFF_PATIENCE_SECONDS = 60


def restores(files: int, server: Ours, rig: Rig) -> Figures:
    """Undo and apply, then git's way back and forth between the same two trees."""
    project = rig.scratch.project

    def restore(tool: str, arguments: Json) -> None:
        reply = report_of(session.call(tool, arguments))
        require(reply.get("total_files") == files, reply)

    def checkout(tag: str) -> None:
        git.run(project, "checkout", "--quiet", tag)
        _sync(project)

    with opened(server, rig, rig.instant_environment()) as session:
        job = rewrite_all(session, project, files)
        git.run(project, "tag", "before")
        git.run(project, "commit", "--quiet", "--all", "--message=Job")
        git.run(project, "tag", "after")
        projects.pack(project)
        while True:
            yield (
                _timed(project, lambda: restore("antigravity_job_undo", {**job, "all": True})),
                _timed(project, lambda: restore("antigravity_job_apply", job)),
                _timed(project, lambda: checkout("before")),
                _timed(project, lambda: checkout("after")),
            )


def diffs(files: int, server: Ours, rig: Rig) -> Figures:
    """The whole diff from the command line, and from git. One that takes too long is infinite."""
    project, environment = rig.scratch.project, rig.instant_environment()

    def check(diff: str) -> None:
        shown = diff.count(f"\n+{_ADDED}\n")
        require(shown == files, {"files in the diff": shown})

    def ours() -> None:
        command: list[str | Path] = [server.binary, "diff", job["job_id"]]
        done = subprocess.run(
            command, env=environment, stdout=subprocess.PIPE, timeout=_DIFF_PATIENCE_SECONDS
        )
        check(done.stdout.decode())

    with opened(server, rig, environment) as session:
        job = rewrite_all(session, project, files)
    while True:
        try:
            elapsed = _timed(project, ours)
        except subprocess.TimeoutExpired:
            elapsed = math.inf
        yield elapsed, _timed(project, lambda: check(git.run(project, "diff")))


def big_file_memory(server: Ours, rig: Rig) -> Figures:
    """The peaks of a job in which a small file grows large, of its diff and of its undo."""
    big = rig.scratch.project / BIG_FILE
    projects.generate(rig.scratch.project, 10)
    big.write_text(SMALL_TEXT)
    environment = rig.instant_environment([GROW_FILE, *INSTANT_ANSWER])

    def peak(tool: str, arguments: Json) -> tuple[float, Json]:
        with opened(server, rig, environment) as session:
            watch = processes.PeakWatch(session.process.pid, but=rig.agy)
            with watch:
                reply = report_of(session.call(tool, arguments))
                reply = jobs.follow(session, reply)[-1] if "status" in reply else reply
        return watch.largest, reply

    while True:
        in_job, report = peak("run_antigravity", {"prompt": "Grow it."})
        require(report.get("changes", {}).get("total_files") == 1, report)
        job = {"job_id": report["job_id"]}
        in_diff, reply = peak("antigravity_job_diff", job)
        require(BIG_FILE in reply.get("diff", ""), reply)
        in_undo, reply = peak("antigravity_job_undo", job)
        require(big.read_text() == SMALL_TEXT, reply)
        yield in_job, in_diff, in_undo


def rewrite_all(session: Session, project: Path, files: int) -> Json:
    """Makes a project and a job that changes all its files; returns the arguments that name it."""
    projects.generate(project, files)
    task = {"prompt": stand_in.prompt([REWRITE_ALL, *INSTANT_ANSWER])}
    report = jobs.run_to_end(session, task)[-1]
    require(report.get("changes", {}).get("total_files") == files, report)
    return {"job_id": report["job_id"]}


def _timed(project: Path, work: Callable[[], None]) -> float:
    """Nobody pays for what the one before left unwritten, or out of date in git's index."""
    git.run(project, "status")
    _sync(project)
    started = time.perf_counter()
    work()
    return since(started)


def _sync(project: Path) -> None:
    subprocess.run(["sync", "--file-system", project], check=True)
