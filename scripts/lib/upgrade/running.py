"""Jobs that the older binary's runner still holds, or held until it was killed."""

from __future__ import annotations

import json
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from lib.mcp_client import Json
from lib.upgrade.site import (
    DONE,
    Files,
    Project,
    Site,
    await_file,
    changed,
    expect,
    expect_fields,
    writes,
)

_FIRST: Files = {"a.txt": "one\nmore\n"}
_SECOND: Files = {"src/b.txt": "two\nmore\n"}
_OTHER: Files = {"other.txt": "other\n"}


def check(site: Site) -> None:
    for isolated in (False, True):
        kind = "an isolated job" if isolated else "an in-place job"
        with _held(site, isolated) as job:
            for name, step in (
                ("shows as running", job.shows_as_running),
                ("cannot be undone yet", job.is_busy),
                ("shares its archive with a new job", job.shares_its_archive),
                ("holds up a new writer", job.holds_up_a_writer),
                ("finishes whole, and can be undone", job.finishes),
            ):
                site.check(f"{kind} that still runs {name}", step)
        for name, ending in (("is cancelled", HeldJob.cancel), ("is recovered", HeldJob.kill)):
            with _held(site, isolated) as job:
                site.check(f"{kind} of an older runner {name}", partial(ending, job))


@contextmanager
def _held(site: Site, isolated: bool) -> Iterator[HeldJob]:
    job = HeldJob(site, isolated)
    try:
        yield job
    finally:
        job.release()


class HeldJob:
    """It has made its first edit, and waits for a gate before its second."""

    def __init__(self, site: Site, isolated: bool) -> None:
        self._site, self._new, self._isolated = site, site.new, isolated
        self._project = Project(site.path("project"))
        self._gate, reached = site.path("gate"), site.path("reached")
        self._earlier = site.old.run(self._project.task([DONE]))
        pause: list[list[object]] = [["stamp", reached], ["wait", self._gate]]
        script = [*writes(_FIRST), *pause, *writes(_SECOND), DONE]
        self._job = site.old.call("start", self._project.task(script, isolate=isolated))
        self._writer: Json = {}
        await_file(reached)

    def release(self) -> None:
        self._gate.touch()
        self._site.old.finish(self._job)

    def shows_as_running(self) -> None:
        expect_fields(self._new.on(self._job, "status"), status="running")
        expect_fields(self._new.listed(self._job), status="running")

    def is_busy(self) -> None:
        for job in [self._job] if self._isolated else [self._job, self._earlier]:
            expect_fields(self._new.on(job, "undo", all=True), reason="busy")

    def shares_its_archive(self) -> None:
        other = self._new.run(self._project.task([*writes(_OTHER), DONE], isolate=True))
        expect(changed(expect_fields(other, status="succeeded")), list(_OTHER))
        expect("+other" in self._new.on(other, "diff")["diff"], True)

    def holds_up_a_writer(self) -> None:
        """Only the next turn of its conversation has to wait for an isolated job."""
        task = self._project.task([*writes(_OTHER), DONE])
        if self._isolated:
            task |= {"job_id": self._job["job_id"], "timeout_seconds": 1}
            self._writer = self._new.call("continue", task)
        else:
            self._writer = self._new.call("start", task)
        expect_fields(self._writer, status="queued")

    def finishes(self) -> None:
        self._gate.touch()
        report = expect_fields(self._new.finish(self._job), status="succeeded")
        writer = expect_fields(self._new.finish(self._writer), status="succeeded")
        expect(changed(writer), list(_OTHER))
        if not self._isolated:
            self._new.restore(writer, "undo", self._project, {**_FIRST, **_SECOND})
        self._expect_reversible(report, {**_FIRST, **_SECOND})

    def cancel(self) -> None:
        report = expect_fields(self._new.on(self._job, "cancel"), status="cancelled")
        self._expect_reversible(report, _FIRST)

    def kill(self) -> None:
        journal = self._site.scratch.jobs / self._job["job_id"] / "journal"
        os.kill(json.loads(journal.read_text().splitlines()[0])["runner"], signal.SIGKILL)
        report = expect_fields(self._new.finish(self._job), reason="interrupted")
        # Nobody saw who made the changes.
        self._expect_reversible(report, _FIRST, all=True)

    def _expect_reversible(self, report: Json, files: Files, **undo: object) -> None:
        expect(changed(report), sorted(files))
        if self._isolated:
            self._project.expect({})
            self._new.restore(report, "apply", self._project, files)
        self._new.restore(report, "undo", self._project, {}, **undo)
        self._new.restore(report, "apply", self._project, files)
