"""Jobs that the older binary has finished."""

from __future__ import annotations

import os
import time
from dataclasses import dataclass, field

from lib import stand_in
from lib.mcp_client import Json
from lib.upgrade.site import DONE, Files, Project, Site, changed, expect, expect_fields, writes

_EDIT: Files = {"a.txt": "one\nmore\n", "new/c.txt": "three\n"}
_LATER: Files = {"later.txt": "later\n"}
_REPORTED = ("status", "reason", "answer", "conversation_id", "changes", "verify", "warnings")
# Past the default keeping time, and within the older binary's.
_AGE_SECONDS = 100 * 24 * 60 * 60


@dataclass(frozen=True)
class Case:
    name: str
    files: Files
    options: Json = field(default_factory=dict)
    fails: bool = False
    is_shown: bool = True  # Whether the diff must hold the new text, and not only the names.


_CASES = (
    Case("an in-place job", _EDIT),
    Case("an edit of an ignored file", {".env": "KEY=1\nPORT=3\n"}, is_shown=False),
    Case("a deletion", {"src/b.txt": None}),
    Case("a checked job", _EDIT, {"verify_command": "grep more a.txt"}),
    Case("an unapplied isolated job", _EDIT, {"isolate": True}),
    Case("a failed job", _EDIT, fails=True),
)


def check(site: Site) -> None:
    made = [OldJob(site, case) for case in _CASES]
    then = time.time() - _AGE_SECONDS
    for result in site.scratch.jobs.glob("*/result"):
        os.utime(result, (then, then))
    first = Project(site.path("project")).task([DONE])
    site.check(
        "a new job runs among the old ones, and cleans up",
        lambda: expect_fields(site.new.run(first), status="succeeded"),
    )
    for job in made:
        job.check()


class OldJob:
    def __init__(self, site: Site, case: Case) -> None:
        self._site, self._new, self._case = site, site.new, case
        self._isolated = bool(case.options.get("isolate"))
        self._project = Project(site.path("project"))
        script: stand_in.Script = [
            *writes(case.files),
            ["fail", "It broke."] if case.fails else DONE,
        ]
        self._job = site.old.run(self._project.task(script, **case.options))

    def check(self) -> None:
        steps = [("report", self._report), ("list", self._list), ("diff", self._diff)]
        steps += [("continue", self._continue)]
        steps += [("first apply", self._apply)] if self._isolated else []
        for name, step in [*steps, ("undo", self._undo), ("apply", self._apply)]:
            self._site.check(f"{self._case.name}: {name}", step)

    def _report(self) -> None:
        expect_fields(self._job, status="failed" if self._case.fails else "succeeded")
        expect(changed(self._job), sorted(self._case.files))
        report = self._new.on(self._job, "result")
        state = report["changes"].pop("state", None)
        expect(state, "unapplied" if self._isolated else "in_project")
        expect_fields(report, **{name: self._job.get(name) for name in _REPORTED})
        expect("isolated" in report, self._isolated)

    def _list(self) -> None:
        row = self._new.listed(self._job)
        expect_fields(row, status=self._job["status"], cwd=str(self._project.root))

    def _diff(self) -> None:
        reply = self._new.on(self._job, "diff")
        wanted = list(self._case.files)
        if self._case.is_shown:
            texts = filter(None, self._case.files.values())
            wanted += [f"\n+{text.splitlines()[-1]}\n" for text in texts]
        expect([text for text in wanted if text not in reply["diff"]], [])

    def _continue(self) -> None:
        """The next turn must find the job's files, also in a copy."""
        needs = [["require", name] for name, text in self._case.files.items() if text]
        task = self._project.task([*needs, *writes(_LATER), DONE], job_id=self._job["job_id"])
        turn = self._new.finish(self._new.call("continue", task))
        conversation = self._job["conversation_id"]
        expect_fields(turn, status="succeeded", resumed=True, conversation_id=conversation)
        expect(changed(turn), list(_LATER))
        if self._isolated:
            self._project.expect({})
        else:
            self._new.restore(turn, "undo", self._project, self._case.files)

    def _undo(self) -> None:
        by_command = None in self._case.files.values()
        self._new.restore(self._job, "undo", self._project, {}, all=by_command)

    def _apply(self) -> None:
        self._new.restore(self._job, "apply", self._project, self._case.files)
