"""Takes a row's samples."""

from __future__ import annotations

import random
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from lib.bench.contenders import Contender, Ours
from lib.bench.measures import Rig
from lib.bench.rivals import Rival
from lib.bench.rows import Measure, Row
from lib.scratch import scratch_space

DURABLE_FLOOR = "durable floor"

SamplesByName = dict[str, list[float]]
Taken = dict[str, list[tuple[float, ...]]]
Turn = tuple[str, Measure, Contender]


class Sampler:
    def __init__(
        self, ours: Ours, others: Sequence[Contender], agy: Path, repository: Path
    ) -> None:
        self.contenders = [ours, *others]
        self._ours = ours
        self._agy = agy
        self._repository = repository
        self._taken: dict[Measure, Taken] = {}

    def samples(self, row: Row) -> SamplesByName:
        if row.measure not in self._taken:
            self._taken[row.measure] = self._take(row)
        left_out = [c.name for c in self.contenders if not isinstance(c, row.applies_to)]
        taken = self._taken[row.measure]
        figures = {
            name: [sample[row.part] for sample in samples]
            for name, samples in taken.items()
            if name not in left_out
        }
        if row.peer:
            figures[row.peer.name] = [sample[row.peer.part] for sample in taken[Ours.name]]
        return figures

    def _take(self, row: Row) -> Taken:
        turns = [(c.name, row.measure, c) for c in self.contenders if isinstance(c, row.applies_to)]
        if row.durable_floor:
            turns.append((DURABLE_FLOOR, row.durable_floor.measure, self._ours))
        alone: Taken = {}
        if row.allowance:
            turn = (row.allowance.name, row.allowance.measure, self._ours)
            if row.allowance.in_turn:
                turns.append(turn)
            else:
                alone = self._take_turns(row, [turn])
        return {**alone, **self._take_turns(row, turns)}

    def _take_turns(self, row: Row, turns: Sequence[Turn]) -> Taken:
        """Taking turns, they are slowed alike by a busy spell on the machine."""
        rival_stride = row.samples // (row.rival_samples or row.samples)
        with ExitStack() as stack:
            sources = []
            for name, measure, contender in turns:
                rig = Rig(stack.enter_context(scratch_space()), self._agy, self._repository)
                source = stack.enter_context(closing(measure(contender, rig)))
                if row.warm_up:
                    next(source)  # The first sample pays for probes and cold caches.
                sources.append((name, source, rival_stride if isinstance(contender, Rival) else 1))
            taken: Taken = {name: [] for name, _, _ in turns}
            for number in range(row.samples):
                # Shuffled, so that nobody always runs in the wake of the same neighbour.
                for name, source, stride in random.sample(sources, len(sources)):
                    if number % stride == 0:
                        sample = next(source)
                        taken[name].append(sample if isinstance(sample, tuple) else (sample,))
            return taken
