"""Once the killing is over, asks again about every job, those whose id never arrived included."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence

from lib.jobs import is_unfinished
from lib.mcp_client import Json
from lib.soak.ledger import Job, Ledger
from lib.soak.server import Server
from lib.soak.tasks import name_in


def take(servers: Sequence[Server], ledger: Ledger, deadline: float) -> list[str]:
    """Returns the ids that the list of jobs holds."""
    # The order of the list holds still only once every job has ended.
    while any(map(is_unfinished, _listing(servers[0]))):
        if time.monotonic() > deadline:
            break
        time.sleep(0.1)
    listed = list(_listing(servers[0]))
    for summary in listed:
        task = ledger.tasks[name_in(summary["prompt"])]
        job = ledger.jobs.setdefault(summary["job_id"], Job(summary["job_id"], task))
        job.hear(summary, with_answer=False)
    for number, job in enumerate(ledger.jobs.values()):
        server = servers[number % len(servers)]
        arguments = {"job_id": job.id, "timeout_seconds": 0}
        job.hear(server.call("antigravity_job_result", arguments), with_answer=True)
    return [summary["job_id"] for summary in listed]


def _listing(server: Server) -> Iterator[Json]:
    offset: int | None = 0
    while offset is not None:
        page = server.call("antigravity_job_status", {"limit": 100, "offset": offset})
        yield from page["jobs"]
        offset = page.get("next_offset")
