"""Prints one line for each check, and the totals."""

from __future__ import annotations

from collections.abc import Sequence
from textwrap import indent


class Tally:
    def __init__(self) -> None:
        self._passed = 0
        self._failed = 0
        self._skipped = 0

    def record(self, name: str, faults: Sequence[str]) -> None:
        """A check passes when it found no fault."""
        print(f"{'FAIL' if faults else 'ok  '} {name}", flush=True)
        for fault in faults:
            print(indent(fault, " " * 7), flush=True)
        if faults:
            self._failed += 1
        else:
            self._passed += 1

    def skip(self, name: str, why: str) -> None:
        print(f"skip {name}: {why}", flush=True)
        self._skipped += 1

    def finish(self) -> int:
        """Returns the exit status. Having checked nothing is a failure too."""
        skipped = f", {self._skipped} skipped" if self._skipped else ""
        print(f"{self._passed} passed, {self._failed} failed{skipped}")
        return 0 if self._passed and not self._failed else 1
