"""Times each tool. A case prepares, makes its one timed call, and checks the reply."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from lib import jobs
from lib.bench.desk import Desk
from lib.bench.measures import require
from lib.mcp_client import Json, report_of

SCALES = (1, 10)
WAYS = {"MCP": Desk.through_mcp, "CLI": Desk.through_cli}
SAMPLES = 10

Call = Callable[[Json], Json]


@dataclass(frozen=True)
class Case:
    tool: str
    command: str
    play: Callable[[Desk, Call], None]

    @property
    def name(self) -> str:
        return f"{self.tool} ({self.command})"

    def samples(self, desks: Sequence[Desk], count: int) -> list[list[float]]:
        """For each desk and way. They take turns, and the first round only warms up."""
        turns = [(desk, way) for desk in desks for way in WAYS]
        rounds = [[self._time(*turn) for turn in turns] for _ in range(1 + count)]
        return [list(column) for column in zip(*rounds[1:])]

    def _time(self, desk: Desk, way: str) -> float:
        times = []

        def call(arguments: Json) -> Json:
            elapsed, reply = WAYS[way](desk, self.tool, self.command, arguments)
            times.append(elapsed)
            return reply

        self.play(desk, call)
        return times[0]


def _list(field: str, desk: Desk, call: Call) -> None:
    reply = call({"limit": desk.kept})
    # A long list is cut to fit a reply.
    listed = len(reply.get(field, []))
    require(listed == desk.kept or (listed and "next_offset" in reply), reply)


def _transcript(desk: Desk, call: Call) -> None:
    reply = call({"conversation_id": desk.conversation})
    require(reply.get("steps") and reply["total_steps"] == desk.steps, reply)


def _models(_: Desk, call: Call) -> None:
    reply = call({})
    require(reply.get("models"), reply)


def _doctor(_: Desk, call: Call) -> None:
    """The other checks judge this machine, and may rightly fail."""
    reply = call({})
    passed = {check["name"] for check in reply.get("checks", []) if check["ok"]}
    require(passed >= {"agy", "sign_in", "jobs"}, reply)


def _run(desk: Desk, call: Call) -> None:
    _require_answer(desk, call(desk.question()))


def _continue(desk: Desk, call: Call) -> None:
    reply = call({**desk.finished(desk.question()), "prompt": desk.question()["prompt"]})
    _require_answer(desk, reply)
    require(reply.get("resumed"), reply)


def _start(desk: Desk, call: Call) -> None:
    job = {"job_id": call(desk.question())["job_id"], "status": "running"}
    _require_answer(desk, jobs.follow(desk.session, job)[-1])


def _execute(desk: Desk, call: Call) -> None:
    reply = call({"task": desk.edit()["prompt"], "project_path": desk.cwd})
    changed = reply.get("changes", {}).get("total_files")
    require(reply["status"] == "succeeded" and changed == len(desk.edited), reply)


def _status(desk: Desk, call: Call) -> None:
    reply = call(desk.finished(desk.question()))
    require(reply["status"] == "succeeded", reply)


def _result(desk: Desk, call: Call) -> None:
    _require_answer(desk, call(desk.finished(desk.question())))


def _cancel(desk: Desk, call: Call) -> None:
    stamp = desk.scratch.root / "stamp"
    stamp.unlink(missing_ok=True)
    # Not for ever, so that a failed cancel leaves nothing behind.
    question = desk.question(["stamp", stamp], ["sleep", 10_000])
    job = report_of(desk.session.call("antigravity_start", question))
    deadline = time.monotonic() + 10
    while not stamp.exists():
        require(time.monotonic() < deadline, job)
        time.sleep(0.01)
    reply = call({"job_id": job["job_id"]})
    require(reply["status"] == "cancelled", reply)


def _diff(desk: Desk, call: Call) -> None:
    reply = call(desk.finished(desk.edit()))
    require(desk.edited[0] in reply.get("diff", ""), reply)


def _undo(desk: Desk, call: Call) -> None:
    _require_written(desk, call(desk.finished(desk.edit())))


def _apply(desk: Desk, call: Call) -> None:
    job = desk.finished(desk.edit())
    _require_written(desk, report_of(desk.session.call("antigravity_job_undo", job)))
    _require_written(desk, call(job))


def _require_answer(desk: Desk, reply: Json) -> None:
    require(reply["status"] == "succeeded" and desk.answer in reply["answer"], reply)


def _require_written(desk: Desk, reply: Json) -> None:
    require(reply.get("total_files") == len(desk.edited), reply)


# The lists come first, before the other cases lengthen the history.
CASES = (
    Case("antigravity_job_status", "jobs", partial(_list, "jobs")),
    Case("antigravity_sessions", "sessions", partial(_list, "sessions")),
    Case("antigravity_transcript", "transcript", _transcript),
    Case("antigravity_models", "models", _models),
    Case("antigravity_doctor", "doctor", _doctor),
    Case("run_antigravity", "run", _run),
    Case("antigravity_continue", "continue", _continue),
    Case("antigravity_start", "start", _start),
    Case("antigravity_execute", "execute", _execute),
    Case("antigravity_job_status", "status", _status),
    Case("antigravity_job_result", "result", _result),
    Case("antigravity_job_cancel", "cancel", _cancel),
    Case("antigravity_job_diff", "diff", _diff),
    Case("antigravity_job_undo", "undo", _undo),
    Case("antigravity_job_apply", "apply", _apply),
)
