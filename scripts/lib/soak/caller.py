"""One client: it keeps a few jobs going, and cancels, continues, undoes and applies them."""

from __future__ import annotations

import time
from random import Random

from lib.jobs import is_unfinished
from lib.mcp_client import Json
from lib.soak import tasks
from lib.soak.ledger import Exchange, Job, Ledger, ending_of
from lib.soak.server import Server
from lib.soak.site import Site
from lib.soak.tasks import KINDS, Kind

UNDO, APPLY = "antigravity_job_undo", "antigravity_job_apply"
_LARGEST_BURST = 5
_RECENT = 3


class StuckError(Exception):
    """The run cannot go on."""


class Caller:
    def __init__(
        self, name: str, server: Server, site: Site, ledger: Ledger, seed: int, deadline: float
    ) -> None:
        self._name, self._server, self._site, self._ledger = name, server, site, ledger
        self._deadline = deadline
        # Apart, so that the seed fixes the order of kinds whatever the timing does to the rest.
        self._shuffler, self._random = Random(f"{seed} {name} kinds"), Random(f"{seed} {name}")
        self._deck: list[Kind] = []
        self._asked = 0
        self._jobs: list[Job] = []
        self._gated: list[tasks.Task] = []

    def run(self, count: int) -> None:
        """Returns once it has been given this many more jobs, and all have ended."""
        goal = len(self._jobs) + count
        while len(self._jobs) < goal:
            for _ in range(self._random.randint(1, _LARGEST_BURST)):
                self._start()
                self._meddle()
            self._open_gates()
            self._wait_until_left(1)
        self._wait_until_left(0)

    def give_up(self) -> None:
        self._deadline = 0

    def _start(self) -> None:
        self._mind_the_time()
        task, thread = self._next_task()
        self._ledger.tasks[task.name] = task
        tool, arguments = tasks.call_for(task, self._site, self._random)
        self._gated.append(task)
        if tool == "antigravity_execute" or arguments.get("timeout_seconds"):
            self._open_gates()
        sent = time.time_ns()
        report = self._server.try_call(tool, {**arguments, **thread})
        # With no report the job may exist all the same; the census finds it.
        if report and "job_id" not in report:
            self._ledger.refusals.append(Exchange(task, tool, sent, time.time_ns(), report))
        elif report:
            job = Job(report["job_id"], task)
            if self._ledger.jobs.setdefault(job.id, job) is not job:
                self._ledger.call_faults.append(f"{job.id} was handed out twice")
            self._jobs.append(job)
            job.hear(report, with_answer=True)
            if task.kind.name == "held":
                time.sleep(self._random.uniform(0, 0.2))
                self._cancel(job)

    def _open_gates(self) -> None:
        while self._gated:
            self._gated.pop().gate(self._site).touch()

    def _next_task(self) -> tuple[tasks.Task, Json]:
        """A task, and the arguments that name what it continues."""
        if not self._deck:
            self._deck = [kind for kind in KINDS for _ in range(kind.weight)]
            self._shuffler.shuffle(self._deck)
        kind = self._deck.pop()
        self._asked += 1
        name = f"{self._name}{self._asked}"
        if kind.name != "follow-up" or not self._jobs:
            return tasks.opening(name, kind, self._site, self._random), {}
        # Only their conversation keeps readers and isolated jobs apart, so prefer those.
        recent = self._jobs[-_RECENT:]
        weights = [4 if job.task.read_only or job.task.isolate else 1 for job in recent]
        [earlier] = self._random.choices(recent, weights)
        thread = {"job_id": earlier.id}
        if earlier.endings == {"succeeded"} and earlier.results and self._random.random() < 0.5:
            thread = {"conversation_id": earlier.results[0]["conversation_id"]}
        return tasks.follow_up(name, kind, earlier.task), thread

    def _meddle(self) -> None:
        if self._jobs and self._random.random() < 0.1:
            self._cancel(self._random.choice(self._jobs[-2 * _RECENT :]))
        done = [
            job
            for job in self._jobs[-12:]
            if job.endings == {"succeeded"} and not job.task.read_only
        ]
        if done and self._random.random() < 0.5:
            job = self._random.choice(done)
            order = (APPLY, UNDO, APPLY) if job.task.isolate else (UNDO, APPLY, UNDO)
            for tool in order[: self._random.randint(1, 3)]:
                self._restore(job, tool)

    def _cancel(self, job: Job) -> None:
        job.cancel_sent |= not job.ended_by
        report = self._server.call("antigravity_job_cancel", {"job_id": job.id})
        job.hear(report, with_answer=False)
        if is_unfinished(report):
            self._ledger.call_faults.append(f"{job.id} outlived its cancellation: {report}")

    def _restore(self, job: Job, tool: str) -> None:
        sent = time.time_ns()
        reply = self._server.try_call(tool, {"job_id": job.id}) or self._insist(job, tool)
        self._ledger.restores.append(Exchange(job.task, tool, sent, time.time_ns(), reply))
        if ending_of(reply) == "busy":
            return
        if ending_of(reply) != "succeeded" or job.task.file.exists() != (tool == APPLY):
            self._ledger.file_faults.append(f"{tool} did not move {job.task.file}: {reply}")

    def _insist(self, job: Job, tool: str) -> Json:
        """A call whose server was killed may have worked, so `busy` would leave that unknown."""
        self._open_gates()
        while ending_of(reply := self._server.call(tool, {"job_id": job.id})) == "busy":
            self._mind_the_time()
            time.sleep(0.05)
        return reply

    def _wait_until_left(self, most: int) -> None:
        while len(pending := {job.id: job for job in self._jobs if not job.ended_by}) > most:
            self._mind_the_time()
            reply = self._server.call("antigravity_job_result", {"job_ids": list(pending)})
            if "jobs" not in reply:
                raise StuckError(f"one of {list(pending)} is lost: {reply}")
            for report in reply["jobs"]:
                pending[report["job_id"]].hear(report, with_answer=True)

    def _mind_the_time(self) -> None:
        if time.monotonic() > self._deadline:
            pending = [job.id for job in self._jobs if not job.ended_by]
            raise StuckError(f"time ran out after {len(self._jobs)} jobs; unfinished: {pending}")
