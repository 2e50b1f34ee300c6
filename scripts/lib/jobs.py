"""Follows a job to its end, as a caller would."""

from __future__ import annotations

from collections.abc import Callable

from lib.mcp_client import Json, Session, report_of


def is_unfinished(report: Json) -> bool:
    return report["status"] in ("queued", "running")


def run_to_end(
    session: Session, arguments: Json, on_progress: Callable[[Json], None] | None = None
) -> list[Json]:
    """Returns the report of every call that it took; the last is final."""
    first = report_of(session.call("run_antigravity", arguments, on_progress))
    return follow(session, first, on_progress)


def follow(
    session: Session, first: Json, on_progress: Callable[[Json], None] | None = None
) -> list[Json]:
    reports = [first]
    while is_unfinished(reports[-1]):
        job = {"job_id": reports[-1]["job_id"]}
        reports.append(report_of(session.call("antigravity_job_result", job, on_progress)))
    return reports
