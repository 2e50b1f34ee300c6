"""What the soak did and was told. Times are nanoseconds since 1970, like the stand-in's stamps."""

from __future__ import annotations

import time
from dataclasses import dataclass, field

from lib.jobs import is_unfinished
from lib.mcp_client import Json
from lib.soak.tasks import Task


def ending_of(report: Json) -> str:
    return str(report["reason"] if report["status"] == "failed" else report["status"])


@dataclass(eq=False)
class Job:
    id: str
    task: Task
    endings: set[str] = field(default_factory=set)
    ended_by: int | None = None
    results: list[Json] = field(default_factory=list)  # the final reports that hold the answer
    cancel_sent: bool = False

    def hear(self, report: Json, *, with_answer: bool) -> None:
        if not is_unfinished(report):
            self.ended_by = self.ended_by or time.time_ns()
            self.results += [report] if with_answer else []
        if self.ended_by:
            self.endings.add(ending_of(report))


@dataclass(frozen=True)
class Kill:
    victim: str
    job_id: str | None
    began: int
    ended: int


@dataclass(frozen=True)
class Exchange:
    """A call about a task, and its reply."""

    task: Task
    tool: str
    sent: int
    answered: int
    reply: Json


@dataclass
class Ledger:
    tasks: dict[str, Task] = field(default_factory=dict)
    jobs: dict[str, Job] = field(default_factory=dict)
    refusals: list[Exchange] = field(default_factory=list)
    restores: list[Exchange] = field(default_factory=list)
    kills: list[Kill] = field(default_factory=list)
    call_faults: list[str] = field(default_factory=list)
    file_faults: list[str] = field(default_factory=list)
