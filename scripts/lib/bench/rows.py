"""The benchmark's rows and their targets. To add one, write a measure and list it here."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Union

from lib.bench import cancelling, crowd, durability, editing, history, measures, stream
from lib.bench.contenders import Contender, Floor, Ours, Server

Measure = Callable[[Any, measures.Rig], Union[measures.Samples, measures.Pairs]]


@dataclass(frozen=True)
class Unit:
    symbol: str
    size: float
    decimals: int

    def show(self, value: float) -> str:
        return f"{value / self.size:.{self.decimals}f}"


MS, BYTES, KB, MB = Unit("ms", 1, 2), Unit("B", 1, 0), Unit("KB", 1e3, 1), Unit("MB", 1e6, 2)
TIMES, CALLS = Unit("times", 1, 3), Unit("calls", 1, 0)
SECONDS, MB_PER_SECOND, COUNT = Unit("s", 1e3, 2), Unit("MB/s", 1e6, 0), Unit("count", 1, 0)
FINE_MS = Unit("ms", 1, 3)


@dataclass(frozen=True)
class Row:
    name: str
    unit: Unit
    measure: Measure
    applies_to: type | tuple[type, ...]  # Kinds of contender.
    samples: int
    target: float | None = None  # In the row's unit, and before the allowance.
    allowance: Allowance | None = None
    over_floor: bool = False  # The target is for what we add to the floor.
    more_is_better: bool = False
    part: int = 0  # Which of a pair. Rows with the same measure share its samples.
    rival_samples: int | None = None  # Fewer, where theirs take long.
    warm_up: bool = True  # Not where a sample takes seconds: the median drops a cold one.
    durable_floor: Measure | None = None  # Shown, and no part of the target.


@dataclass(frozen=True)
class Allowance:
    """The part of a target that depends on the machine: so many times what `measure` takes."""

    count: int
    name: str
    measure: Measure
    in_turn: bool = True  # Else it is sampled alone, before the row.


def _syncs(count: int) -> Allowance:
    """A sync between jobs takes about twice as long, which would widen the target."""
    return Allowance(count, "sync", durability.disk_sync, in_turn=False)


def _stream_rows(lines: str, line_bytes: int) -> tuple[Row, Row]:
    """Not for the rivals: they never ask agy for its stream."""
    name, measure = f"200 MB stream, {lines} lines", partial(stream.flood, line_bytes)
    memory = 6 + 3 * line_bytes / MB.size
    return (
        Row(f"{name}: speed", MB_PER_SECOND, measure, (Ours, Floor), 5, 200, more_is_better=True),
        Row(f"{name}: peak memory", MB, measure, Ours, 5, memory, part=1),
    )


def _transcript_rows(lines: str) -> tuple[Row, Row]:
    name, measure = f"History: 50 MB, {lines} lines", partial(history.pages, lines)
    return Row(name, MS, measure, Ours, 7, 150), Row(name, MB, measure, Ours, 7, 16, part=1)


ROWS = (
    Row("Spawn to first reply", MS, measures.start_up, Server, 200, target=2, rival_samples=10),
    Row("Idle memory, server", MB, measures.idle_memory, Server, 20, target=3, rival_samples=3),
    Row("Idle memory, runner", MB, measures.runner_memory, Ours, 20, target=3),
    Row("Size on disk", MB, measures.size_on_disk, Server, 1, target=4),
    Row("Shared libraries loaded", COUNT, measures.shared_libraries, Server, 1, target=0),
    Row("ping round trip", FINE_MS, measures.ping, Server, 2000, target=0.15),
    Row(f"ping, {crowd.JOBS} jobs running", FINE_MS, crowd.ping, Server, 1000, target=5),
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
        over_floor=True,
        durable_floor=durability.durable_run,
    ),
    Row(
        "agy's exit to reply",
        MS,
        measures.exit_to_reply,
        Contender,
        100,
        target=1,
        allowance=_syncs(1),
        over_floor=True,
        rival_samples=50,
    ),
    Row(
        "Cancel to final state",
        MS,
        cancelling.obeyed,
        Contender,
        100,
        5,
        over_floor=True,
        rival_samples=25,
    ),
    Row("Cancel, SIGTERM ignored", SECONDS, cancelling.ignored, Server, 3, 2.5, warm_up=False),
    Row(
        "Cancel, SIGTERM ignored: processes left",
        COUNT,
        cancelling.ignored,
        Server,
        3,
        0,
        part=1,
        warm_up=False,
    ),
    *_stream_rows("300 B", 300),
    *_stream_rows("10 MB", 10_000_000),
    Row(
        f"{crowd.JOBS} jobs of {crowd.JOB_SECONDS} s",
        SECONDS,
        crowd.all_at_once,
        Contender,
        3,
        3.5,
        warm_up=False,
    ),
    Row(
        "Editing run, seen before",
        MS,
        editing.editing_run,
        (Ours, Floor),
        50,
        target=15,
        allowance=Allowance(4, "git status", editing.git_status),
        over_floor=True,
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
    *(row for lines in history.TEXT_BYTES for row in _transcript_rows(lines)),
)
