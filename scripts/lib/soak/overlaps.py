"""Checks of what may run side by side."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from lib.soak.ledger import Ledger
from lib.soak.site import CAP
from lib.soak.witness import Span


def in_a_conversation(spans: Iterable[Span]) -> Iterator[str]:
    for span, other in _pairs(spans):
        if shared := span.conversations & other.conversations:
            yield f"{span.task.name} and {other.task.name} ran at once in {min(shared)}"


def in_a_directory(spans: Collection[Span], ledger: Ledger) -> Iterator[str]:
    writers = [span for span in spans if not span.task.read_only]
    for span, other in _pairs(writers):
        if _nested(span.dirs, other.dirs):
            yield f"{span.task.name} and {other.task.name} wrote at once in {min(span.dirs)}"
    for restore in ledger.restores:
        for span in writers if restore.reply.get("total_files") else ():
            # It wrote at some time during its call, so only a span around all of that is proof.
            around = span.start < restore.sent and restore.answered < span.end
            if around and _nested(span.dirs, [restore.task.cwd]):
                yield f"{restore.tool} of {restore.task.name} wrote while {span.task.name} did"


def over_the_cap(spans: Iterable[Span]) -> Iterator[str]:
    for span, running in _arrivals(spans):
        if len(running) >= CAP:
            yield f"{span.task.name} ran beside {[other.task.name for other in running]}"


def peak(spans: Iterable[Span]) -> int:
    return max((len(running) + 1 for _, running in _arrivals(spans)), default=0)


def _arrivals(spans: Iterable[Span]) -> Iterator[tuple[Span, list[Span]]]:
    """Each span, with those that were running when it began."""
    running: list[Span] = []
    for span in sorted(spans, key=lambda span: span.start):
        running = [other for other in running if other.end > span.start]
        yield span, running
        running = [*running, span]


def _pairs(spans: Iterable[Span]) -> Iterator[tuple[Span, Span]]:
    return ((span, other) for span, running in _arrivals(spans) for other in running)


def _nested(ours: Collection[Path], theirs: Collection[Path]) -> bool:
    return any(a.is_relative_to(b) or b.is_relative_to(a) for a in ours for b in theirs)
