"""The benchmark's rows and their targets. To add one, write a measure and list it here."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from lib.bench import editing, history, measures
from lib.bench.contenders import Contender, Floor, Ours, Server

Measure = Callable[[Any, measures.Rig], measures.Samples]


@dataclass(frozen=True)
class Unit:
    symbol: str
    size: float
    decimals: int

    def show(self, value: float) -> str:
        return f"{value / self.size:.{self.decimals}f}"


MS, BYTES, KB, MB = Unit("ms", 1, 2), Unit("B", 1, 0), Unit("KB", 1e3, 1), Unit("MB", 1e6, 2)
TIMES, CALLS = Unit("times", 1, 3), Unit("calls", 1, 0)


@dataclass(frozen=True)
class Row:
    name: str
    unit: Unit
    measure: Measure
    applies_to: type | tuple[type, ...]  # Kinds of contender.
    samples: int
    # In the row's unit, over the floor where the row has one, and before the allowance.
    target: float | None = None
    allowance: Allowance | None = None


@dataclass(frozen=True)
class Allowance:
    """The part of a target that depends on the machine: so many times what `measure` takes."""

    count: int
    name: str
    measure: Measure
    in_turn: bool = True  # Else it is sampled alone, before the row.


def _syncs(count: int) -> Allowance:
    """A sync between jobs takes several times as long, which would widen the target."""
    return Allowance(count, "sync", measures.disk_sync, in_turn=False)


ROWS = (
    Row("Spawn to first reply", MS, measures.start_up, Server, 200, target=2),
    Row("Idle memory, server", MB, measures.idle_memory, Server, 20, target=3),
    Row("Idle memory, runner", MB, measures.runner_memory, Ours, 20, target=3),
    Row("ping round trip", MS, measures.ping, Server, 2000, target=0.15),
    Row("tools/list", KB, measures.tool_list_size, Server, 1, target=14),
    Row("Reply to a one-line task", BYTES, measures.reply_size, Server, 5, target=400),
    # A run syncs its record, two folders and its result.
    Row(
        "Instant read-only run",
        MS,
        measures.instant_run,
        Contender,
        200,
        target=3,
        allowance=_syncs(4),
    ),
    Row(
        "agy's exit to reply",
        MS,
        measures.exit_to_reply,
        Contender,
        100,
        target=1,
        allowance=_syncs(1),
    ),
    Row("Cancel to final state", MS, measures.cancel, (Ours, Floor), 100, target=5),
    Row(
        "Editing run, seen before",
        MS,
        editing.editing_run,
        (Ours, Floor),
        50,
        target=15,
        allowance=Allowance(4, "git status", editing.git_status),
    ),
    Row(
        f"First snapshot, {editing.LARGE_PROJECT_FILES:,} files",
        MS,
        editing.first_snapshot,
        Ours,
        3,
        target=2000,
    ),
    Row(f"Storage, {editing.JOBS_STORED} jobs against 1", TIMES, editing.storage_growth, Ours, 1),
    Row("Edit, see changes and test", CALLS, editing.calls_to_edit_and_test, Ours, 3, target=1),
    Row("Diff of a job", MS, editing.diff, Ours, 20),
    Row("Undo of a job", MS, editing.undo, Ours, 20),
    Row("Apply of an isolated job", MS, editing.apply, Ours, 5),
    Row("Isolated editing run", MS, editing.isolated_run, Ours, 5),
    Row(f"History: {history.JOBS:,} jobs", MS, history.newest_jobs, Ours, 50, target=20),
    *(
        Row(
            f"History: {history.CONVERSATIONS:,} {name}",
            MS,
            partial(history.newest_conversations, indexed),
            Ours,
            50,
            target=20,
        )
        for name, indexed in (("conversations", True), ("with no index", False))
    ),
    *(
        Row(f"History: 50 MB, {lines} lines", unit, partial(measure, lines), Ours, 7, target)
        for lines in history.TEXT_BYTES
        for unit, measure, target in ((MS, history.page_time, 150), (MB, history.page_memory, 16))
    ),
)
