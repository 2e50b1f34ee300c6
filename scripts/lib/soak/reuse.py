"""Checks that nothing of an earlier job is in the copy that an isolated job is given."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

from lib.soak.caller import APPLY
from lib.soak.ledger import Ledger
from lib.soak.site import LITTER, Site
from lib.soak.tasks import Task
from lib.soak.witness import Span


def inherited(ledger: Ledger, site: Site) -> Iterator[str]:
    for task in ledger.tasks.values():
        listing = task.listing(site)
        if not listing.exists():
            continue
        listed_at = listing.stat().st_mtime_ns
        applied = {
            restore.task.thread
            for restore in ledger.restores
            if restore.tool == APPLY and restore.sent < listed_at
        }
        for path in map(Path, listing.read_text().splitlines()):
            maker = ledger.tasks.get(path.stem) if path.suffix else None
            if not maker or not maker.isolate or maker.thread is task.thread:
                continue
            if path.suffix == LITTER or maker.thread not in applied:
                yield f"the copy of {task.name} held {path}"


def count(spans: Mapping[Task, Span]) -> int:
    """How often a conversation worked where another had."""
    uses = {(task.thread, it) for task, span in spans.items() if task.isolate for it in span.dirs}
    return sum(times - 1 for times in Counter(folder for _, folder in uses).values())
