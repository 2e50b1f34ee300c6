"""The benchmark's rows and their targets. To add one, write a measure and list it here."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Union

from lib.bench import (
    cancelling,
    crates,
    crowd,
    durability,
    editing,
    flushes,
    history,
    isolated,
    large,
    measures,
    phases,
    projects,
    stream,
)
from lib.bench.contenders import Contender, Floor, Ours, Server

Measure = Callable[[Any, measures.Rig], Union[measures.Samples, measures.Figures]]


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
    part: int = 0  # Which of a sample's figures. Rows with the same measure share its samples.
    rival_samples: int | None = None  # Fewer, where theirs take long.
    warm_up: bool = True  # Not where a sample takes seconds: the median drops a cold one.
    durable_floor: DurableFloor | None = None
    peer: Peer | None = None
    fetch: Callable[[], None] | None = None  # Runs first, while there is still a network.


@dataclass(frozen=True)
class DurableFloor:
    """On a slow disk, the target is `margin` over what `measure` takes."""

    measure: Measure
    margin: float


@dataclass(frozen=True)
class Peer:
    """The target is so many times another figure of the same sample, plus the margin."""

    times: float
    name: str
    part: int
    margin: float = 0  # In the row's unit.


@dataclass(frozen=True)
class Allowance:
    """The part of a target that depends on the machine: so many times what `measure` takes."""

    count: int
    name: str
    measure: Measure
    in_turn: bool = True  # Else it is sampled alone, before the row.


def _stream_rows(lines: str, line_bytes: int) -> tuple[Row, Row]:
    """Not for the rivals: they never ask agy for its stream."""
    name, measure = f"200 MB stream, {lines} lines", partial(stream.flood, line_bytes)
    memory = 8 + 3 * line_bytes / MB.size
    return (
        Row(f"{name}: speed", MB_PER_SECOND, measure, (Ours, Floor), 5, 50, more_is_better=True),
        Row(f"{name}: peak memory", MB, measure, Ours, 5, memory, part=1),
    )


def _transcript_rows(lines: str) -> tuple[Row, Row]:
    name, measure = f"History: 50 MB, {lines} lines", partial(history.pages, lines)
    return Row(name, MS, measure, Ours, 7, 400), Row(name, MB, measure, Ours, 7, 24, part=1)


def _peer_row(name: str, measure: Measure, part: int, peer: Peer, samples: int = 3) -> Row:
    return Row(name, MS, measure, Ours, samples, part=part, peer=peer, warm_up=False)


def _copy_rows() -> list[Row]:
    small, files, dependencies = (
        partial(isolated.copying, make)
        for make in (isolated.small_repository, isolated.many_files, isolated.many_dependencies)
    )
    many, much = f"{isolated.MANY_FILES:,} files", f"{projects.DEPENDENCY_BYTES / 1e9:g} GB"
    first, cp = "First isolated job to its prompt", Peer(1.5, "cp -a", 2)
    return [
        _peer_row(f"Repeated isolated job, {many}", files, 1, Peer(1 / 2, "git worktree add", 3)),
        _peer_row(f"Repeated isolated job, {much}", dependencies, 1, replace(cp, times=1 / 8)),
        _peer_row(f"{first}, small repository", small, 0, cp, samples=5),
        _peer_row(f"{first}, {many}", files, 0, cp),
        _peer_row(f"{first}, {much}", dependencies, 0, cp),
    ]


def _cargo_rows() -> list[Row]:
    peer = Peer(1 / 8, "new worktree", 2)
    return [
        replace(
            _peer_row(f"Isolated cargo test, {copy} copy", isolated.cargo_test, part, peer),
            fetch=crates.fetch,
        )
        for part, copy in enumerate(("new", "reused"))
    ]


def _large_rows(files: int, samples: int) -> list[Row]:
    restores, checkout = partial(large.restores, files), "git checkout and sync"
    return [
        _peer_row(f"Large {name}, {files:,} files", measure, part, peer, samples)
        for name, measure, part, peer in (
            ("undo", restores, 0, Peer(1.5, checkout, 2)),
            ("apply", restores, 1, Peer(1.5, checkout, 3)),
            ("diff", partial(large.diffs, files), 0, Peer(4, "git diff", 1)),
        )
    ]


def _big_file_rows() -> list[Row]:
    name, measure = f"Peak memory, {large.BIG_MIB} MiB file", large.big_file_memory
    return [
        Row(f"{name}: {step}", MB, measure, Ours, 1, target=64, part=part, warm_up=False)
        for part, step in enumerate(("job", "diff", "undo"))
    ]


def _phase_rows(measure: Measure, *names: str) -> list[Row]:
    return [
        Row(f"Cancel during {name}", SECONDS, measure, Ours, 3, target=1, part=part, warm_up=False)
        for part, name in enumerate(names)
    ]


def _flush_rows(name: str, measure: Measure, target: int) -> tuple[Row, Row]:
    return (
        Row(f"Flushes, {name}: full", COUNT, measure, Ours, 3, target),
        Row(f"Flushes, {name}: all syncs", COUNT, measure, Ours, 3, part=1),
    )


ROWS = (
    Row("Spawn to first reply", MS, measures.start_up, Server, 200, target=2, rival_samples=10),
    Row("Idle memory, server", MB, measures.idle_memory, Server, 20, target=3, rival_samples=3),
    Row("Idle memory, runner", MB, measures.runner_memory, Ours, 20, target=3.3),
    Row("Size on disk", MB, measures.size_on_disk, Server, 1, target=4),
    Row("Shared libraries loaded", COUNT, measures.shared_libraries, Server, 1, target=0),
    Row("ping round trip", FINE_MS, measures.ping, Server, 2000, target=0.15),
    Row(f"ping, {crowd.JOBS} jobs running", FINE_MS, crowd.ping, Server, 1000, target=5),
    Row("tools/list", KB, measures.tool_list, Server, 1, target=15.5),
    Row("tools/list: tools", COUNT, measures.tool_list, Server, 1, target=16, part=1),
    Row("Reply to a one-line task", BYTES, measures.reply_size, Server, 5, target=400),
    Row(
        "Instant read-only run",
        MS,
        measures.instant_run,
        Contender,
        200,
        target=5,
        durable_floor=DurableFloor(durability.durable_run, margin=3),
    ),
    Row(
        "agy's exit to reply",
        MS,
        measures.exit_to_reply,
        Contender,
        100,
        target=1,
        # A sync between jobs takes about twice as long, which would widen the target.
        allowance=Allowance(1, "durable result", durability.durable_result, in_turn=False),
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
        4,
        warm_up=False,
    ),
    Row(
        "Editing run, seen before",
        MS,
        editing.editing_run,
        (Ours, Floor),
        50,
        target=20,
        allowance=Allowance(5, "git status", editing.git_status),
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
    *_copy_rows(),
    *_cargo_rows(),
    *_large_rows(5_000, samples=5),
    *_large_rows(50_000, samples=1),
    *_big_file_rows(),
    *_phase_rows(phases.before_agy, "the first snapshot", "a copy", "one of three copies"),
    # The margin is for a turn on a core. Waiting for a copy would take seconds.
    _peer_row("Diff during three copies", phases.before_agy, 3, Peer(1, "idle", 4, margin=50)),
    *_phase_rows(phases.at_work, "agy's turn", "the check"),
    *_phase_rows(phases.after_numbers, f"closing, {phases.NUMBERS_MB} MB of numbers"),
    *_phase_rows(phases.after_big_file, f"closing, {large.BIG_MIB} MiB file"),
    *_phase_rows(phases.after_many_files, f"closing, {phases.REWRITTEN_FILES:,} files"),
    *_flush_rows("read job", flushes.read_job, 2),
    *_flush_rows("edit job", flushes.edit_job, 4),
    *_flush_rows(f"undo of {flushes.UNDONE_FILES} files", flushes.undo, 4),
    Row(f"History: {history.JOBS:,} jobs", MS, history.newest_jobs, Ours, 50, target=50),
    *(
        Row(
            f"History: {history.CONVERSATIONS:,} {name}",
            MS,
            partial(history.newest_conversations, indexed),
            Ours,
            50,
            target=50,
        )
        for name, indexed in (("conversations", True), ("with no index", False))
    ),
    *(row for lines in history.TEXT_BYTES for row in _transcript_rows(lines)),
)
