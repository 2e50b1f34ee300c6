"""One jobs folder that an older and the current binary share, and the projects of its jobs."""

from __future__ import annotations

import itertools
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Optional

from lib import git, jobs, stand_in
from lib.mcp_client import Json, ServerError, Session, report_of
from lib.scratch import Scratch, scratch_space
from lib.tally import Tally

# Each path's text, or None where there is no such file.
Files = Mapping[str, Optional[str]]

START: Files = {".gitignore": ".env\n", ".env": "KEY=1\n", "a.txt": "one\n", "src/b.txt": "two\n"}
DONE: list[object] = ["say", "Done."]
# The older binary keeps jobs longer than the current one is told to.
_OLD_SETTINGS = {"ANTIGRAVITY_MCP_KEEP_DAYS": "365"}
_PATIENCE_SECONDS = 60


class MismatchError(Exception):
    """The current binary did not do what it must."""


def expect(found: object, wanted: object) -> None:
    if found != wanted:
        raise MismatchError(f"expected {wanted!r}, but found {found!r}")


def expect_fields(reply: Json, **wanted: object) -> Json:
    if any(reply.get(name) != value for name, value in wanted.items()):
        raise MismatchError(f"expected {wanted}, but the reply was {reply}")
    return reply


def await_file(path: Path) -> None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not path.exists():
        if time.monotonic() > deadline:
            raise MismatchError(f"{path} never appeared")
        time.sleep(0.01)


def writes(files: Files) -> list[list[object]]:
    """agy's file tools write, and its shell deletes."""
    return [
        ["delete", name] if text is None else ["write", name, text] for name, text in files.items()
    ]


def changed(report: Json) -> list[str]:
    return sorted(file["path"] for file in report.get("changes", {}).get("files", []))


class Project:
    def __init__(self, root: Path) -> None:
        self.root = root
        for name, text in START.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text or "")
        git.commit_everything(root)

    def task(self, script: stand_in.Script, **options: object) -> Json:
        return {"prompt": stand_in.prompt(script), "cwd": str(self.root), **options}

    def expect(self, changes: Files) -> None:
        """That it is as at the start, but for these changes."""
        paths = (path.relative_to(self.root) for path in self.root.rglob("*") if path.is_file())
        found = {str(it): (self.root / it).read_text() for it in paths if it.parts[0] != ".git"}
        wanted = {**START, **changes}
        expect(found, {name: text for name, text in wanted.items() if text is not None})


class Client:
    def __init__(self, session: Session) -> None:
        self._session = session
        session.open()

    def call(self, tool: str, arguments: Json) -> Json:
        return report_of(self._session.call(f"antigravity_{tool}", arguments))

    def on(self, job: Json, verb: str, **options: object) -> Json:
        return self.call(f"job_{verb}", {"job_id": job["job_id"], **options})

    def run(self, task: Json) -> Json:
        return jobs.run_to_end(self._session, task)[-1]

    def finish(self, job: Json) -> Json:
        return jobs.follow(self._session, job)[-1]

    def listed(self, job: Json) -> Json:
        rows = self.call("job_status", {"limit": 100}).get("jobs", [])
        return next((row for row in rows if row["job_id"] == job["job_id"]), {})

    def restore(self, job: Json, verb: str, project: Project, to: Files, **options: object) -> None:
        expect_fields(self.on(job, verb, **options), status="succeeded")
        project.expect(to)


@dataclass(frozen=True)
class Site:
    release: str
    scratch: Scratch
    old: Client
    new: Client
    tally: Tally
    _numbers: Iterator[int]

    def path(self, name: str) -> Path:
        """One that was not handed out before."""
        return self.scratch.root / f"{name}-{next(self._numbers)}"

    def check(self, name: str, body: Callable[[], object]) -> None:
        faults = []
        try:
            body()
        except (MismatchError, ServerError, KeyError, OSError) as error:
            faults.append(f"{type(error).__name__}: {error}"[:2000])
        self.tally.record(f"{self.release}: {name}", faults)


@contextmanager
def opened(release: str, old: Path, new: Path, agy: Path, tally: Tally) -> Iterator[Site]:
    with scratch_space() as scratch:
        environment = scratch.environment(agy)
        older = Session([old], {**environment, **_OLD_SETTINGS}, scratch.project)
        with older, Session([new], environment, scratch.project) as newer:
            yield Site(release, scratch, Client(older), Client(newer), tally, itertools.count())
