"""An agy that plays captures byte for byte, and leaves every other call to the stand-in."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from shlex import quote

from lib.mcp_client import Json
from lib.scratch import Scratch

Captures = Mapping[str, Path]  # By file name.


class Invocation(Enum):
    """A way to call agy, as a shell pattern over its arguments."""

    TURN = '*" --input-format "*'
    HELP = '" --help "'
    MODELS = '*" models "'
    USAGE = '*" /usage "*'


@dataclass(frozen=True)
class Recording:
    stdout: str | None = None
    stderr: str | None = None
    exit_code: int = 0
    invocation: Invocation = Invocation.TURN
    error: str | None = None  # A capture of an error's text alone, played as a result.

    def files(self) -> list[str]:
        return [name for name in (self.stdout, self.stderr, self.error) if name]

    def result(self, captures: Captures) -> Json:
        """agy's own closing result, from a stream or bare."""
        if self.error:
            error = captures[self.error].read_text().strip()
            return {"status": "ERROR", "response": "", "error": error}
        if not self.stdout:
            return {}
        last = json.loads(captures[self.stdout].read_bytes().splitlines()[-1])
        result: Json = last.get("result", last)
        return result


def write_recorded_agy(
    path: Path,
    recordings: Sequence[Recording],
    captures: Captures,
    stand_in: Path,
    scratch: Scratch,
) -> None:
    lines = ["#!/bin/sh", 'case " $* " in']
    for recording in recordings:
        lines.append(f"{recording.invocation.value})")
        if recording.invocation is Invocation.TURN:
            lines.append("read -r prompt")
            lines += _store_conversation(recording.result(captures), scratch)
        if recording.error:
            event = json.dumps({"event": "result", "result": recording.result(captures)})
            lines.append(f"printf '%s\\n' {quote(event)}")
        if recording.stdout:
            lines.append(f"cat {quote(str(captures[recording.stdout]))}")
        if recording.stderr:
            lines.append(f"cat {quote(str(captures[recording.stderr]))} >&2")
        lines.append(f"exit {recording.exit_code};;")
    lines += ["esac", f'exec {quote(str(stand_in))} "$@"', ""]
    path.write_text("\n".join(lines))
    path.chmod(0o700)


def _store_conversation(result: Json, scratch: Scratch) -> list[str]:
    """A follow-up is refused unless agy's store has a file for the conversation."""
    if not result.get("conversation_id"):
        return []
    folder = scratch.home / ".gemini/antigravity-cli/conversations"
    database = folder / f"{result['conversation_id']}.db"
    return [f"mkdir -p {quote(str(folder))}", f"touch {quote(str(database))}"]
