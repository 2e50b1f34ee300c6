"""The benchmark's rows and their targets. To add one, write a measure and list it here."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from lib.bench import measures
from lib.bench.contenders import Contender, Floor, Ours, Server


@dataclass(frozen=True)
class Unit:
    symbol: str
    size: float
    decimals: int

    def show(self, value: float) -> str:
        return f"{value / self.size:.{self.decimals}f}"


MS, BYTES, KB, MB = Unit("ms", 1, 2), Unit("B", 1, 0), Unit("KB", 1e3, 1), Unit("MB", 1e6, 2)


@dataclass(frozen=True)
class Row:
    name: str
    unit: Unit
    measure: Callable[[Any, measures.Rig], measures.Samples]
    applies_to: type | tuple[type, ...]  # Kinds of contender.
    samples: int
    # In the row's unit, over the floor where the row has one, and before the disk syncs.
    target: float | None = None
    syncs: int = 0


DISK_SYNC = Row("One disk sync", MS, measures.disk_sync, Floor, 200)
ROWS = (
    Row("Spawn to first reply", MS, measures.start_up, Server, 200, target=2),
    Row("Idle memory, server", MB, measures.idle_memory, Server, 20, target=3),
    Row("Idle memory, runner", MB, measures.runner_memory, Ours, 20, target=3),
    Row("ping round trip", MS, measures.ping, Server, 2000, target=0.15),
    Row("tools/list", KB, measures.tool_list_size, Server, 1, target=14),
    Row("Reply to a one-line task", BYTES, measures.reply_size, Server, 5, target=400),
    # A run makes two records durable: the job and its result.
    Row("Instant read-only run", MS, measures.instant_run, Contender, 200, target=3, syncs=2),
    Row("agy's exit to reply", MS, measures.exit_to_reply, Contender, 100, target=1, syncs=1),
    Row("Cancel to final state", MS, measures.cancel, (Ours, Floor), 100, target=5),
)
