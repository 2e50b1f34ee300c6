"""Puts each sample of agy's files where agy keeps it, and checks what the server makes of it."""

from __future__ import annotations

import json
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from lib.agy_store import AgyStore
from lib.mcp_client import Json, Session, report_of
from lib.replay.store_transcripts import FIRST_ARGUMENTS, OUTLINES, THREE_TURNS, Outline
from lib.scratch import scratch_space

ID = "18ee78b4-4643-45db-85df-8abd89b51b1b"
DATABASE_SCHEMA, INDEX_SCHEMA = "schema-conversation-db.sql", "schema-conversation_summaries.sql"
Faults = Iterator[str]


@dataclass(frozen=True)
class Reader:
    sample: Path
    store: AgyStore
    session: Session

    def call(self, tool: str, arguments: Json) -> Json:
        return report_of(self.session.call(tool, arguments))

    def sessions(self, *fields: str) -> list[list[object]]:
        listed = self.call("antigravity_sessions", {})["sessions"]
        return [[entry.get(field) for field in fields] for entry in listed]

    def steps(self) -> list[Json]:
        reply = self.call("antigravity_transcript", {"conversation_id": ID, "full": True})
        steps: list[Json] = reply.get("steps", [])
        return steps


def _expect(what: str, found: object, expected: object) -> Faults:
    if found != expected:
        yield f"{what}: expected {expected!r}, got {found!r}"


def _create(database: Path, schema: Path) -> None:
    with closing(sqlite3.connect(database)) as connection:
        connection.executescript(schema.read_text())


def _reads_as(reader: Reader, outline: Outline) -> Faults:
    steps = reader.steps()
    order = [(step["index"], step["role"]) for step in steps]
    yield from _expect("steps", order, [(index, role) for index, role, _ in outline])
    for step, (index, _, start) in zip(steps, outline):
        text = step["tool_calls"][0]["name"] if "tool_calls" in step else step.get("text", "")
        yield from _expect(f"step {index}", text[: len(start)], start)
        if "USER_REQUEST>" in text or "ADDITIONAL_METADATA>" in text:
            yield f"step {index} keeps a wrapper"
    prompt = outline[0][2]
    titles = [str(title)[: len(prompt)] for (title,) in reader.sessions("title")]
    yield from _expect("titles", titles, [prompt])


def _transcript(reader: Reader) -> Faults:
    name = reader.sample.name
    reader.store.database(ID).touch()
    shutil.copyfile(reader.sample, reader.store.log(ID, name.split(".")[-2] + ".jsonl"))
    yield from _reads_as(reader, OUTLINES[name])
    first: Json = next(
        (step["tool_calls"][0] for step in reader.steps() if "tool_calls" in step), {}
    )
    for argument, value in FIRST_ARGUMENTS.get(name, {}).items():
        yield from _expect(argument, first.get("args", {}).get(argument), value)


def _database(reader: Reader) -> Faults:
    shutil.copyfile(reader.sample, reader.store.database(ID))
    yield from _reads_as(reader, THREE_TURNS)


def _database_schema(reader: Reader) -> Faults:
    _create(reader.store.database(ID), reader.sample)
    yield from _expect("sessions before a prompt", reader.sessions("title"), [])
    prompt = b"\x9a\x01\x07\x12\x05Hello"  # Protobuf field 19.2.
    with closing(sqlite3.connect(reader.store.database(ID))) as database, database:
        database.execute(
            "INSERT INTO steps (idx, step_type, step_payload) VALUES (0, 14, ?)", [prompt]
        )
    yield from _reads_as(reader, [(0, "user", "Hello")])


def _index(reader: Reader, rows: list[Json], expected: list[list[object]]) -> Faults:
    _create(reader.store.index, reader.sample.with_name(INDEX_SCHEMA))
    unset = {"last_user_input_time": "0001-01-01 00:00:00+00:00"}
    reader.store.add_to_index({**unset, **row} for row in rows)
    yield from _expect("sessions without files", reader.sessions("title"), [])
    for row in rows:
        _create(
            reader.store.database(row["conversation_id"]), reader.sample.with_name(DATABASE_SCHEMA)
        )
    yield from _expect("sessions", reader.sessions("title", "updated_at", "cwd", "steps"), expected)


def _index_schema(reader: Reader) -> Faults:
    row = {
        "conversation_id": ID,
        "preview": "Hello",
        "step_count": 2,
        "last_modified_time": "2026-10-03 16:43:44.002530482+00:00",
        "workspace_uris": '["file:///my%20project"]',
    }
    return _index(reader, [row], [["Hello", "2026-10-03T16:43:44Z", "/my project", 2]])


def _index_rows(reader: Reader) -> Faults:
    rows = json.loads(reader.sample.read_bytes())
    for row in rows:
        row.pop("raw_summary_bytes", None)  # Its publisher's note, not a column.
    expected: list[list[object]] = [
        ["[redacted conversation title]", "2026-10-03T11:33:59Z", None, 24],
        [None, "2026-10-03T00:16:19Z", "c:\\Example-Workspace\\Project", 40],
    ]
    return _index(reader, rows, expected)


def _ignored(place: str, reader: Reader) -> Faults:
    """It names conversations that have no file, and so cannot be resumed."""
    shutil.copyfile(reader.sample, reader.store.file(place))
    yield from _expect("sessions", reader.sessions("conversation_id"), [])


def _settings(reader: Reader) -> Faults:
    shutil.copyfile(reader.sample, reader.store.file("settings.json"))
    checks = {check["name"]: check for check in reader.call("antigravity_doctor", {})["checks"]}
    detail = checks["agy_settings"]["detail"]
    if "0 deny rules" not in detail or "8 command rules" not in detail:
        yield f"the rules were miscounted: {detail}"


CASES: dict[str, Callable[[Reader], Faults]] = {
    **{f"transcripts/{name}": _transcript for name in OUTLINES},
    "conversation-1.0.x-three-turns.db": _database,
    DATABASE_SCHEMA: _database_schema,
    INDEX_SCHEMA: _index_schema,
    "summaries-rows-windows-desktop.json": _index_rows,
    "history.jsonl": partial(_ignored, "history.jsonl"),
    "last_conversations-windows.json": partial(_ignored, "cache/last_conversations.json"),
    "settings.json": _settings,
}


def replay(samples: Path, name: str, server: Path, agy: Path) -> list[str]:
    if not (samples / name).is_file():
        return [f"missing: {name}"]
    with (
        scratch_space() as scratch,
        Session([server], scratch.environment(agy), scratch.project) as session,
    ):
        session.open()
        return list(CASES[name](Reader(samples / name, AgyStore(scratch.home), session)))
