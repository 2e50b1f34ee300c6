"""When and where each task really ran, from the stand-in's own stamps and records."""

from __future__ import annotations

import json
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from lib.soak.ledger import Ledger
from lib.soak.site import JOB_MARKER, Site
from lib.soak.tasks import Task


@dataclass
class Span:
    """From the first stamp to the last. The job held its claims for at least that long."""

    task: Task
    start: int
    end: int
    conversations: set[str] = field(default_factory=set)
    dirs: set[Path] = field(default_factory=set)


def spans(site: Site, ledger: Ledger) -> dict[Task, Span]:
    times = defaultdict(list)
    for stamp in site.stamps.iterdir():
        # It is empty if its writer was killed just then.
        if text := stamp.read_text():
            times[ledger.tasks[stamp.stem]].append(int(text))
    found = {task: Span(task, min(stamps), max(stamps)) for task, stamps in times.items()}
    for file in site.records.glob("*.json"):
        record = json.loads(file.read_text())
        job = ledger.jobs.get(record["env"].get(JOB_MARKER))
        if job and job.task in found and "prompt" in record:
            found[job.task].conversations.add(record["conversation_id"])
            found[job.task].dirs.add(Path(record["cwd"]))
    return found
