"""Where agy keeps its files in a home folder, and a way to add to its index."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from lib.mcp_client import Json

FULL_LOG = "transcript_full.jsonl"


class AgyStore:
    """Asking for a path makes its folder."""

    def __init__(self, home: Path) -> None:
        self.root = home / ".gemini/antigravity-cli"
        self.index = self.file("conversation_summaries.db")

    def file(self, name: str) -> Path:
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def database(self, conversation: str) -> Path:
        return self.file(f"conversations/{conversation}.db")

    def log(self, conversation: str, name: str = FULL_LOG) -> Path:
        return self.file(f"brain/{conversation}/.system_generated/logs/{name}")

    def add_to_index(self, rows: Iterable[Json]) -> None:
        with closing(sqlite3.connect(self.index)) as index, index:
            for row in rows:
                columns, marks = ", ".join(row), ", ".join("?" * len(row))
                statement = f"INSERT INTO conversation_summaries ({columns}) VALUES ({marks})"
                index.execute(statement, list(row.values()))
