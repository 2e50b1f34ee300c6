"""Checks of how each job ended, and of what it left in its project."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from lib.soak.caller import APPLY
from lib.soak.ledger import Job, Ledger, ending_of
from lib.soak.site import LITTER, Site
from lib.soak.tasks import Task
from lib.soak.witness import Span


def one_ending(ledger: Ledger, listed: Sequence[str], spans: Mapping[Task, Span]) -> Iterator[str]:
    listings = Counter(listed)
    jobs_of = Counter(job.task for job in ledger.jobs.values())
    for job in ledger.jobs.values():
        if len(job.endings) != 1:
            yield f"{_name(job)} ended as {sorted(job.endings)}"
        if listings[job.id] != 1:
            yield f"{_name(job)} is listed {listings[job.id]} times"
        if jobs_of[job.task] != 1:
            yield f"{_name(job)} is not the only job of its call"
        if job.ended_by and job.task in spans and spans[job.task].end > job.ended_by:
            yield f"{_name(job)} worked on after it was said to have ended"
    yield from (f"{task.name} ran without a job" for task in spans if task not in jobs_of)


def right_ending(ledger: Ledger, spans: Mapping[Task, Span]) -> Iterator[str]:
    killed = {kill.job_id for kill in ledger.kills}
    # These were stopped before their runner heard of a conversation.
    stillborn = {
        job.task
        for job in ledger.jobs.values()
        if (job.cancel_sent or job.id in killed or job.task not in spans)
        and not any("conversation_id" in report for report in job.results)
    }
    for job in ledger.jobs.values():
        task = job.task
        # A held job whose id never arrived was let go instead.
        let_go = task.kind.name == "held" and not job.cancel_sent
        allowed = {"succeeded" if let_go else task.kind.ending}
        if job.cancel_sent:
            allowed.add("cancelled")
        if job.id in killed:
            allowed.add("interrupted")
        if task.earlier and task.thread in stillborn:
            allowed.add("resume_failed")
        if not job.endings <= allowed:
            yield f"{_name(job)} should be {' or '.join(sorted(allowed))}: {job.results[-1:]}"
    for refusal in ledger.refusals:
        reason = ending_of(refusal.reply)
        lost_its_runner = reason == "busy" and any(
            kill.victim == "runner" and kill.began < refusal.answered and refusal.sent < kill.ended
            for kill in ledger.kills
        )
        opener = refusal.task.thread
        had_no_conversation = refusal.task.earlier in stillborn and opener in stillborn
        if not (lost_its_runner or (reason == "not_found" and had_no_conversation)):
            yield f"{refusal.task.name} was refused: {refusal.reply}"


def own_answer(ledger: Ledger, spans: Mapping[Task, Span]) -> Iterator[str]:
    for job in ledger.jobs.values():
        task = job.task
        for report in job.results:
            answer = report.get("stdout" if task.kind.name == "execute" else "answer", "")
            if set(re.findall(r"answer to (\w+),", answer)) - {task.name}:
                yield f"{_name(job)} carries another's answer: {answer!r}"
            elif report["status"] != "succeeded":
                continue
            elif answer != task.whole_answer:
                yield f"{_name(job)} succeeded with the answer {answer!r}"
            elif task not in spans or spans[task].conversations != {report["conversation_id"]}:
                yield f"{_name(job)} did not run in the conversation that it names"
            elif (
                task.thread in spans
                and spans[task.thread].conversations != spans[task].conversations
            ):
                yield f"{_name(job)} did not continue {task.thread.name}"


def project_files(ledger: Ledger, site: Site) -> Iterator[str]:
    yield from ledger.file_faults
    done = [restore for restore in ledger.restores if ending_of(restore.reply) == "succeeded"]
    last_tool = {restore.task: restore.tool for restore in done}
    applied = {restore.task.thread for restore in ledger.restores if restore.tool == APPLY}
    for job in ledger.jobs.values():
        task = job.task
        if task.isolate:
            if task.thread not in applied and task.file.exists():
                yield f"{_name(job)} reached the project without being applied"
        elif job.endings == {"succeeded"} and not task.read_only:
            expected = task.name if last_tool.get(task, APPLY) == APPLY else None
            found = task.file.read_text() if task.file.exists() else None
            if found != expected:
                yield f"{task.file} holds {found!r}, not {expected!r}"
    known = {task.file for task in ledger.tasks.values()} | set(site.dirs)
    for folder in site.dirs:
        for path in set(folder.iterdir()) - known:
            if path.name not in ("README", ".git", ".gitignore"):
                yield f"no job wrote {path}"
    for repository in site.repositories:
        yield from (f"{it} came out of a copy" for it in repository.glob(f".git/**/*{LITTER}"))


def _name(job: Job) -> str:
    return f"{job.id} ({job.task.name}, {job.task.kind.name})"
