"""Scripts for the stand-in agy. tests/stand_in/main.rs describes the steps."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path

from lib.scratch import Scratch

Script = Sequence[Sequence[object]]


def environment(binary: Path, scratch: Scratch, script: Script) -> dict[str, str]:
    """A server's environment, in which each turn plays this script."""
    return {**scratch.environment(binary), "STAND_IN_SCRIPT": json.dumps(script, default=str)}


def prompt(script: Script) -> str:
    """A prompt whose turn plays this script instead."""
    return f"<script>{json.dumps(script, default=str)}</script>"
