"""The measures of jobs that edit a repository. measures.py says what a measure is."""

from __future__ import annotations

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lib import git, jobs, stand_in
from lib.bench import projects
from lib.bench.contenders import Floor, Ours
from lib.bench.measures import INSTANT_ANSWER, Rig, Samples, opened, require, since
from lib.mcp_client import Json, Session, report_of

LARGE_PROJECT_FILES = 50_000
JOBS_STORED = 20
_EDITED = ("bench-edit-1.txt", "bench-edit-2.txt", "bench-edit-3.txt")
_UNCHANGED_LINES = "A line that stays.\n" * 200


class Editor:
    """Runs jobs that each change the same few files to something new."""

    def __init__(self, session: Session, project: Path) -> None:
        self._session = session
        self._project = project
        self._edits = 0

    def edit(self, **options: object) -> list[Json]:
        """Returns the report of each call. A job that missed a change must not count."""
        self._edits += 1
        prompt = stand_in.prompt(_edit_script(self._edits))
        arguments = {"prompt": prompt, "cwd": str(self._project), **options}
        reports = jobs.run_to_end(self._session, arguments)
        last = reports[-1]
        require(last["status"] == "succeeded" and _reports_the_edit(last), last)
        return reports

    def follow_up(self, tool: str, report: Json) -> Json:
        return report_of(self._session.call(tool, {"job_id": report["job_id"]}))

    def restore(self, tool: str, report: Json) -> float:
        """Undoes or applies a job; returns the time that took."""
        before = self._contents()
        started = time.perf_counter()
        reply = self.follow_up(tool, report)
        elapsed = since(started)
        require(_is_the_edit(reply.get("files", [])) and self._contents() != before, reply)
        return elapsed

    def _contents(self) -> list[str]:
        return [(self._project / name).read_text() for name in _EDITED]


def git_status(_: Ours, rig: Rig) -> Samples:
    project = _project(rig)
    while True:
        started = time.perf_counter()
        git.run(project, "status")
        yield since(started)


def editing_run(contender: Ours | Floor, rig: Rig) -> Samples:
    if isinstance(contender, Floor):
        with contender.ready(rig.scratch, rig.instant_environment(_edit_script(1))) as task:
            while True:
                started = time.perf_counter()
                task()
                yield since(started)
    yield from _job_times(contender, rig)


def isolated_run(server: Ours, rig: Rig) -> Samples:
    return _job_times(server, rig, isolate=True)


def first_snapshot(server: Ours, rig: Rig) -> Samples:
    """From the call to agy's first step, which has to wait for the snapshot."""
    project, stamp = rig.scratch.project, rig.scratch.root / "stamp"
    projects.generate(project, LARGE_PROJECT_FILES)
    environment = rig.instant_environment([["stamp", stamp], *_edit_script(1)])
    while True:
        _seed(project)
        projects.settle(project)
        if rig.scratch.jobs.exists():
            shutil.rmtree(rig.scratch.jobs)
        with opened(server, rig, environment) as session:
            called = time.time_ns()
            report = jobs.run_to_end(session, {"prompt": "Edit.", "cwd": str(project)})[-1]
        require(_reports_the_edit(report), report)
        yield (int(stamp.read_text()) - called) / 1e6


def storage_growth(server: Ours, rig: Rig) -> Samples:
    """The whole jobs folder after many jobs, as a multiple of its size after one."""
    with _editor(server, rig) as editor:
        while True:
            editor.edit()
            after_one = _stored_bytes(rig.scratch.jobs)
            for _ in range(JOBS_STORED - 1):
                editor.edit()
            yield _stored_bytes(rig.scratch.jobs) / after_one
            shutil.rmtree(rig.scratch.jobs)


def calls_to_edit_and_test(server: Ours, rig: Rig) -> Samples:
    with _editor(server, rig) as editor:
        while True:
            reports = editor.edit(verify_command=f"grep -q Edit {_EDITED[0]}")
            require(reports[-1].get("verify", {}).get("passed"), reports[-1])
            yield len(reports)


def diff(server: Ours, rig: Rig) -> Samples:
    with _editor(server, rig) as editor:
        while True:
            report = editor.edit()[-1]
            started = time.perf_counter()
            reply = editor.follow_up("antigravity_job_diff", report)
            elapsed = since(started)
            require(all(name in reply.get("diff", "") for name in _EDITED), reply)
            yield elapsed


def undo(server: Ours, rig: Rig) -> Samples:
    with _editor(server, rig) as editor:
        while True:
            yield editor.restore("antigravity_job_undo", editor.edit()[-1])


def apply(server: Ours, rig: Rig) -> Samples:
    with _editor(server, rig) as editor:
        while True:
            yield editor.restore("antigravity_job_apply", editor.edit(isolate=True)[-1])


def _job_times(server: Ours, rig: Rig, **options: object) -> Samples:
    with _editor(server, rig) as editor:
        while True:
            started = time.perf_counter()
            editor.edit(**options)
            yield since(started)


@contextmanager
def _editor(server: Ours, rig: Rig) -> Iterator[Editor]:
    project = _project(rig)
    with opened(server, rig, rig.instant_environment()) as session:
        yield Editor(session, project)


def _project(rig: Rig) -> Path:
    project = rig.scratch.project
    projects.copy(rig.repository, project)
    _seed(project)
    projects.settle(project)
    return project


def _seed(project: Path) -> None:
    for name in _EDITED:
        (project / name).write_text(_UNCHANGED_LINES)


def _edit_script(number: int) -> stand_in.Script:
    writes = [["write", name, f"{_UNCHANGED_LINES}Edit {number} of {name}\n"] for name in _EDITED]
    return [*writes, *INSTANT_ANSWER]


def _reports_the_edit(report: Json) -> bool:
    return _is_the_edit([file["path"] for file in report.get("changes", {}).get("files", [])])


def _is_the_edit(paths: list[str]) -> bool:
    return sorted(paths) == sorted(_EDITED)


def _stored_bytes(folder: Path) -> int:
    time.sleep(0.5)  # A runner tidies up for a moment after its reply.
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
