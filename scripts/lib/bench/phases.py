"""The measures of calls in each of a job's phases. A cancel is timed until the job's end."""

from __future__ import annotations

import random
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from lib import copies, jobs, stand_in
from lib.bench import editing, large, projects
from lib.bench.contenders import Ours
from lib.bench.measures import INSTANT_ANSWER, Figures, Rig, Samples, opened, require, since
from lib.mcp_client import Json, ServerError, Session, report_of

NUMBERS_MB = 15
REWRITTEN_FILES = 20_000
_PATIENCE_SECONDS = 300
# How far into a phase of some seconds the cancel comes.
_INTO_PHASE_SECONDS = 0.2
_EDITED = "bench-edit.txt"
_DIFFS = 5


class Trial:
    """One server with no jobs or copies yet. The `stamp` shows how far a job has come."""

    def __init__(self, session: Session, rig: Rig) -> None:
        self._session = session
        self.stamp = rig.scratch.root / "stamp"
        self.started: list[Json] = []

    def start(self, script: stand_in.Script, **options: object) -> Json:
        task = {"prompt": stand_in.prompt(script), **options}
        report = report_of(self._session.call("antigravity_start", task))
        require(jobs.is_unfinished(report), report)
        self.started.append({"job_id": report["job_id"]})
        return self.started[-1]

    def edit(self) -> Json:
        """Runs a job in place to its end."""
        task = {"prompt": stand_in.prompt([_edit(), *INSTANT_ANSWER])}
        return {"job_id": jobs.run_to_end(self._session, task)[-1]["job_id"]}

    def slowest_diff(self, job: Json) -> float:
        times = []
        for _ in range(_DIFFS):
            started = time.perf_counter()
            reply = report_of(self._session.call("antigravity_job_diff", job))
            times.append(since(started))
            require(_EDITED in reply.get("diff", ""), reply)
        return max(times)

    def await_stamp(self) -> None:
        _await(self.stamp.exists)

    def cancel(self, job: Json, endings: tuple[str, ...] = ("cancelled",)) -> float:
        started = time.perf_counter()
        report = self.stop(job)
        elapsed = since(started)
        require(report["status"] in endings, report)
        return elapsed

    def stop(self, job: Json) -> Json:
        while True:
            report = report_of(self._session.call("antigravity_job_cancel", job))
            if report.get("reason") != "busy":
                return report


def before_agy(server: Ours, rig: Rig) -> Figures:
    """In a large project: a cancel in its first snapshot, in a copy and in one of three copies.

    Then the diff of an earlier job, during those three copies and before them.
    """
    projects.generate(rig.scratch.project, editing.LARGE_PROJECT_FILES)
    projects.settle(rig.scratch.project)

    def enter_phase(trial: Trial, count: int, isolate: bool) -> Json:
        script: stand_in.Script = [["stamp", trial.stamp], ["hang"]]
        started = [trial.start(script, isolate=isolate) for _ in range(count)]
        _await(lambda: not isolate or any(copies.folder(rig.scratch).glob("*/*/module*/*")))
        time.sleep(_INTO_PHASE_SECONDS)
        require(not trial.stamp.exists(), {"the phase": "was over before the cancel"})
        # The one that waits for the others, if any does.
        return started[-1]

    def cancel_alone(isolate: bool) -> float:
        with _trial(server, rig) as trial:
            return trial.cancel(enter_phase(trial, 1, isolate))

    def among_three() -> tuple[float, float, float]:
        with _trial(server, rig) as trial:
            earlier = trial.edit()
            idle = trial.slowest_diff(earlier)
            job = enter_phase(trial, 3, isolate=True)
            busy = trial.slowest_diff(earlier)
            return trial.cancel(job), busy, idle

    while True:
        yield cancel_alone(isolate=False), cancel_alone(isolate=True), *among_three()


def at_work(server: Ours, rig: Rig) -> Figures:
    """While agy runs, and while the check does. The job has edited a file by then."""
    projects.copy(rig.repository, rig.scratch.project)
    projects.settle(rig.scratch.project)

    def cancel(in_check: bool) -> float:
        with _trial(server, rig) as trial:
            if in_check:
                check = f"touch '{trial.stamp}' && sleep {_PATIENCE_SECONDS}"
                job = trial.start([_edit(), *INSTANT_ANSWER], verify_command=check)
            else:
                job = trial.start([_edit(), ["stamp", trial.stamp], ["hang"]])
            trial.await_stamp()
            return trial.cancel(job)

    while True:
        yield cancel(in_check=False), cancel(in_check=True)


def after_numbers(server: Ours, rig: Rig) -> Samples:
    """Lines that all recur, in another order, are the hardest to compare."""
    projects.generate(rig.scratch.project, 10)
    numbers, regenerated = rig.scratch.project / "numbers.txt", rig.scratch.root / "numbers"
    lines = [f"{number:05}\n" for number in range(100_000)]
    while True:
        for path in (numbers, regenerated):
            path.write_text("".join(random.choices(lines, k=NUMBERS_MB * 10**6 // len(lines[0]))))
        yield _cancel_after(["run", "cp", regenerated, numbers], server, rig)


def after_big_file(server: Ours, rig: Rig) -> Samples:
    projects.generate(rig.scratch.project, 10)
    while True:
        (rig.scratch.project / large.BIG_FILE).write_text(large.SMALL_TEXT)
        yield _cancel_after(large.GROW_FILE, server, rig)


def after_many_files(server: Ours, rig: Rig) -> Samples:
    projects.generate(rig.scratch.project, REWRITTEN_FILES)
    while True:
        yield _cancel_after(large.REWRITE_ALL, server, rig)


def _cancel_after(step: Sequence[object], server: Ours, rig: Rig) -> float:
    """In the closing snapshot, which starts as agy exits. A job may end before it is cancelled."""
    with _trial(server, rig) as trial:
        job = trial.start([step, *INSTANT_ANSWER, ["finish"], ["stamp", trial.stamp]])
        trial.await_stamp()
        time.sleep(_INTO_PHASE_SECONDS / 2)
        return trial.cancel(job, ("cancelled", "succeeded"))


@contextmanager
def _trial(server: Ours, rig: Rig) -> Iterator[Trial]:
    """No job outlives it."""
    shutil.rmtree(rig.scratch.jobs, ignore_errors=True)
    copies.remove_all(rig.scratch)
    with opened(server, rig, rig.instant_environment()) as session:
        trial = Trial(session, rig)
        trial.stamp.unlink(missing_ok=True)
        try:
            yield trial
        finally:
            for job in trial.started:
                trial.stop(job)


def _edit() -> list[object]:
    return ["write", _EDITED, str(random.random())]


def _await(holds: Callable[[], bool]) -> None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not holds():
        if time.monotonic() > deadline:
            raise ServerError("the job never reached the phase")
        time.sleep(0.01)
