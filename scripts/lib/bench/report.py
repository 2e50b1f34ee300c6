"""Turns samples into cells, and prints tables as their rows arrive."""

from __future__ import annotations

import math
from collections.abc import Sequence
from statistics import median

from lib.bench.contenders import Floor, Ours
from lib.bench.rows import Row, Unit
from lib.bench.sampling import DURABLE_FLOOR, SamplesByName

VERDICT_HEADINGS = ("ours over floor", "verdict", "target")


class Table:
    def __init__(self, headings: Sequence[str], markdown: bool) -> None:
        self._markdown = markdown
        self._widths = [50, *(max(18, len(heading)) for heading in headings[1:])]
        print()
        self.add(headings)
        if markdown:
            self.add(["---"] * len(headings))

    def add(self, cells: Sequence[str]) -> None:
        padded = [*cells, *[""] * (len(self._widths) - len(cells))]
        if self._markdown:
            line = f"| {' | '.join(padded)} |"
        else:
            line = "  ".join(map(str.ljust, padded, self._widths)).rstrip()
        print(line, flush=True)


def summary(unit: Unit, samples: Sequence[float], more_is_better: bool = False) -> str:
    if len(samples) == 1:
        return unit.show(samples[0])
    p99 = sorted(samples, reverse=more_is_better)[math.ceil(0.99 * len(samples)) - 1]
    return f"{unit.show(median(samples))} ({unit.show(p99)})"


def cells(row: Row, names: Sequence[str], samples: SamplesByName) -> list[str]:
    figures = [
        summary(row.unit, samples[name], row.more_is_better) if name in samples else "n/a"
        for name in names
    ]
    return figures + _against_target(row, samples)


def _against_target(row: Row, samples: SamplesByName) -> list[str]:
    if row.peer:
        times, name = row.peer.times, row.peer.name
        ours, theirs = median(samples[Ours.name]), median(samples[name])
        limit = row.peer.margin * row.unit.size + times * theirs
        target = f"{row.peer.margin:g} + " if row.peer.margin else ""
        target += f"{times:g} x {row.unit.show(theirs)} ({name}) = {row.unit.show(limit)}"
        return ["", _verdict(ours <= limit), target]
    if row.target is None:
        return []
    # A target of none is missed by a single sample.
    ours, added = median(samples[Ours.name]) if row.target else max(samples[Ours.name]), ""
    if row.over_floor:
        ours -= median(samples[Floor.name])
        added = row.unit.show(ours)
    limit, target = row.target * row.unit.size, f"{row.target:.4g}"
    if row.durable_floor:
        margin, floor = row.durable_floor.margin, median(samples[DURABLE_FLOOR])
        limit = max(limit, floor + margin * row.unit.size)
        target += f", or {margin:g} + {row.unit.show(floor)} ({DURABLE_FLOOR}) if more"
    if row.allowance:
        count, name = row.allowance.count, row.allowance.name
        cost = median(samples[name])
        limit += count * cost
        target += f" + {count} x {row.unit.show(cost)} ({name}) = {row.unit.show(limit)}"
    met = ours >= limit if row.more_is_better else ours <= limit
    return [added, _verdict(met), target]


def _verdict(met: bool) -> str:
    return "met" if met else "MISSED"
